// A block's row, in the list of all blocks and in the list of what was removed.

const removedChars = (block) => block.chars - block.shown_chars;
const hasLoss = (block) => removedChars(block) > 0 || block.lost_attachments || block.place === "removed";
const isCut = (block) => hasLoss(block) && block.place !== "removed";
const foldTargets = (block) => [...new Set(block.spans.filter(([sight]) => sight === "folded").map((span) => span[2]))];

// The kinds of block that a list can be narrowed to. A block is of the first kind that it fits.
const KINDS = {
  removed: (block) => block.place === "removed",
  cut: isCut,
  folded: (block) => foldTargets(block).length > 0,
  frame: (block) => block.place === "frames",
  text: () => true,
};
for (const block of data.blocks) block.kind = Object.keys(KINDS).find((kind) => KINDS[kind](block));

const listed = (nodes) => nodes.flatMap((node, index) => (index ? [", ", node] : [node]));

function whatWent(block) {
  const chars = removedChars(block);
  const share = chars < block.chars ? `${figure(chars)} of ` : "";
  const attachments = block.lost_attachments ? counted(block.attachments.length, "attachment") : "";
  const text = chars || !attachments ? share + counted(block.chars, "character") : "";
  return [text, attachments].filter(Boolean).join(" and ");
}

// What the model has instead of what this block no longer shows, as a short phrase with links.
function inItsPlace(block) {
  const { stand_in: standIn, replaced_by: replacedBy } = block;
  if (replacedBy) return ["replaced by ", blockLink(replacedBy)];
  if (standIn) return ["replaced by ", linkAfresh({ tab: "request", q: standIn.opening }, standIn.name)];
  if (block.kind === "folded") return ["repeats are in ", ...listed(foldTargets(block).map(blockLink))];
  if (block.kind !== "cut") return [];
  return [block.spans.some(([sight]) => sight === "removed") ? "head and end are in sight" : "the rest is in sight"];
}

// What surrounds the hit that matters to this list, or else the start of the text that does.
function excerpt(block, found, isLossList) {
  const hit = isLossList ? found.removed : (found.inSight ?? found.removed);
  const gap = isLossList && block.spans.find(([sight]) => sight === "removed");
  const whole = hit?.text ?? (gap ? gap[1] : block.text);
  const start = hit ? Math.max(0, hit.at - 16) : 0;
  const text = (start ? "…" : "") + whole.slice(start, start + 240);
  if (!hit || hit !== found.removed) return element("span", "excerpt", ...marked(text, hitsIn(text)));
  const tag = block.place === "removed" ? "" : element("b", "", "removed");
  return element("span", "excerpt gone", tag, ...marked(text, hitsIn(text)));
}

function blockRow({ block, found }, isLossList) {
  const instead = inItsPlace(block);
  const cells = [
    element("span", "name", ...marked(block.label, hitsIn(block.label))),
    element("span", `fate ${block.kind}`, block.kind === "frame" && block.shape ? block.shape : block.kind),
    element("span", "reason", ...(instead.length ? instead : marked(block.reason, hitsIn(block.reason)))),
    excerpt(block, found, isLossList),
    element(
      "span",
      "cost",
      isLossList ? whatWent(block) : `${figure(block.tokens_before)} → ${figure(block.tokens_after)}`,
    ),
  ];
  const row = element("details", "block", element("summary", "", ...cells));
  row.dataset.number = block.number;
  row.fill = () => {
    if (row.children.length > 1) return;
    const body = blockText(block, Boolean(found.removed?.isOriginal));
    row.append(...aboutBlock(block, body), body);
    body.querySelectorAll(".span pre").forEach((text) => scrollWithin(text));
    scrollWithin(body, body.querySelector(".span:has(mark)") ?? body.querySelector("mark"));
  };
  row.addEventListener("toggle", row.fill);
  row.open = block.number === query.block;
  return row;
}

function aboutBlock(block, body) {
  const form = { text: "Sent as text", frames: `Drawn in the ${block.shape} shape`, removed: "Removed" }[block.place];
  const sight = `${figure(block.shown_chars)} of ${counted(block.chars, "character")} in sight`;
  const about = element("p", "quiet", `${form} (${block.reason}); ${sight}.`);
  if (block.attachments.length) {
    about.append(` Attached: ${visible(block.attachments.join(", "))}${block.lost_attachments ? ", removed" : ""}.`);
  }
  if (!block.is_marked) about.append(" The archive does not say which part went.");
  const frame = data.frames.find((each) => each.stretches.some(({ number }) => number === block.number));
  if (frame) about.append(linkAfresh({ tab: "frames", q: `#${block.number}` }, `See ${frame.name.toLowerCase()}`));
  if (block.original) {
    const showOriginal = () => body.replaceChildren(...blockText(block, true).children);
    about.append(button("link", showOriginal, "Show the original, before cleaning"));
  }
  const quotes = block.stand_in?.quotes ?? [];
  return [about, ...quotes.map((quote) => element("p", "quote", `The digest keeps: ${visible(quote)}`))];
}

function blockText(block, asOriginal) {
  const box = (className, text, hits, ...caption) =>
    element("div", `span ${className}`, element("p", "", ...caption), passage(text, hits));
  if (asOriginal) {
    const caption = "The original. Its terminal codes and encoded data are not in sight";
    return element("div", "body", box("gone", block.original, hitsIn(block.original), caption));
  }
  const shown = spansOf(block).map(({ sight, text, shownIn, hits }) => {
    if (sight === "removed") return box("gone", text, hits, `${counted(removedChars(block), "character")} removed`);
    if (sight === "folded")
      return box("repeat", text, hits, "Folded: these lines are in sight in ", blockLink(shownIn));
    return passage(text, hits);
  });
  return element("div", "body", ...shown);
}
