// The tabs, their filters, and the line that says what a search found. Rows are made only as they are scrolled to.

const ROWS = {
  blocks: { batch: 150, make: (item) => blockRow(item, false) },
  removed: { batch: 150, make: (item) => blockRow(item, true) },
  request: { batch: 30, make: requestRow },
};
const list = { items: [], shown: 0 };

// What each tab has for the present query, before any filter.
function itemsByTab() {
  const all = data.blocks.map((block) => ({ block, found: findIn(block) }));
  const kept = (items, matches) => (isSearching() ? items.filter(matches) : items);
  const frames = kept(data.frames, (frame) => frame.stretches.some(isWanted));
  return {
    frames,
    blocks: kept(all, ({ found }) => found.inSight || found.removed || found.byName),
    removed: kept(all, ({ found }) => found.removed || found.byName).filter(({ block }) => hasLoss(block)),
    request: kept(data.request, (part) =>
      part.frame ? frames.includes(data.frames[part.frame - 1]) : holds(part.text) || opensEntry(part.text),
    ),
  };
}

const opensEntry = (text) => Boolean(query.block) && text.includes(`[#${query.block} `);

function requestRow(part) {
  const frame = data.frames[part.frame - 1];
  let body = passage(part.text, hitsIn(part.text));
  if (frame) body = link({ tab: "frames", frame: String(frame.place) }, frameImage(frame));
  if (part.image) body = Object.assign(element("img"), { alt: "Attached image", src: part.image });
  requestAnimationFrame(() => scrollWithin(body));
  return element("section", "part", element("span", "name", visible(frame?.name ?? part.label)), body);
}

function showMore() {
  if (list.shown < list.items.length) {
    const { batch, make } = ROWS[state.tab];
    byId("list").append(...list.items.slice(list.shown, (list.shown += batch)).map(make));
  }
  byId("more").hidden = list.shown >= list.items.length;
}

// Buttons are kept and not made again, so that the keyboard's focus stays on them.
function choices(parent, names, choose) {
  const made = Object.entries(names).map(([key, name]) => [
    key,
    button("", () => choose(key), name, element("span", "count")),
  ]);
  parent.append(...made.map(([, choice]) => choice));
  return (chosen, countOf) => {
    for (const [key, choice] of made) {
      choice.ariaPressed = key === chosen;
      choice.lastChild.textContent = figure(countOf(key));
    }
  };
}

function overview() {
  const { report, blocks, frames } = data;
  const lacking = ` An earlier run compacted the blocks before #${data.first_block}, and their originals are not here.`;
  const early = data.first_block > 1 ? lacking : "";
  if (state.tab === "blocks")
    return [`The original history: where each block went, why, and its tokens before and after.${early}`];
  if (state.tab === "request") return ["What is sent, in order."];
  if (state.tab === "frames") {
    if (!frames.length) return ["This request has no frames."];
    return ["Each frame as the model gets it. Use ← and → to step, and click a passage to find it on the frame."];
  }
  const losing = blocks.filter(hasLoss);
  const whole = losing.filter(KINDS.removed).length;
  const files = report.lost_attachments ? ` and ${counted(report.lost_attachments, "attachment")}` : "";
  const cut = losing.length - whole;
  const from = [whole && counted(whole, "whole block"), cut && counted(cut, "cut block")].filter(Boolean).join(" and ");
  const amount = counted(report.lost_chars, "character") + files;
  const words = [from ? `Removed: ${amount}, from ${from}.` : "No block was removed or cut.", early];
  if (report.savings.reasoning > 0)
    words.push(` Old reasoning, ${counted(report.savings.reasoning, "token")}, is not sent.`);
  const folded = blocks.filter((block) => block.kind === "folded").length;
  const foldedLink = linkAfresh({ tab: "blocks", filter: "folded" }, counted(folded, "block"));
  return folded ? [...words, " Repeats are folded in ", foldedLink, ", which loses nothing."] : words;
}

function searchResult(found, shown) {
  const { blocks, frames, request } = data;
  const totals = { frames, blocks, request, removed: blocks.filter(hasLoss) };
  const noun = { frames: "frame", blocks: "block", request: "part", removed: "removed or cut block" }[state.tab];
  const words = [`Found in ${figure(found[state.tab].length)} of ${counted(totals[state.tab].length, noun)}.`];
  if (shown.length < found[state.tab].length) {
    words.push(
      ` The filter hides ${figure(found[state.tab].length - shown.length)} of them. `,
      link({ filter: "" }, "Show all"),
      ".",
    );
  }
  const onlyRemoved = found.blocks.filter((item) => item.found.removed && !item.found.inSight).length;
  if (onlyRemoved && state.tab !== "removed") {
    words.push(
      " In ",
      link({ tab: "removed", filter: "" }, counted(onlyRemoved, "block")),
      " it is only in removed text.",
    );
  }
  const isHere = {
    frames: ({ block }) =>
      found.frames.some((frame) => frame.stretches.some((each) => each.number === block.number && isWanted(each))),
    removed: (item) => found.removed.includes(item),
  }[state.tab];
  const elsewhere = isHere
    ? found.blocks.filter((item) => (item.found.inSight || !item.found.removed) && !isHere(item))
    : [];
  if (elsewhere.length) {
    words.push(
      " It is also in ",
      link({ tab: "blocks", filter: "" }, counted(elsewhere.length, "block")),
      " that this tab does not show.",
    );
  }
  return words;
}

function placeInList() {
  const open = Array.from(byId("list").querySelectorAll("details[open]"), (row) => row.dataset.number);
  return { y: scrollY, rows: list.shown, open };
}

function returnTo({ y, rows, open }) {
  while (list.shown < Math.min(rows, list.items.length)) showMore();
  for (const row of byId("list").querySelectorAll("details")) {
    row.open = open.includes(row.dataset.number);
    if (row.open) row.fill();
  }
  scrollTo(0, y);
}

function show() {
  readAddress();
  if (byId("search").value !== state.q) byId("search").value = state.q;
  setQuery(state.q);
  const found = itemsByTab();
  const filter = state.tab === "blocks" && Object.hasOwn(KINDS, state.filter) ? state.filter : "";
  const ofKind = (kind) => found.blocks.filter(({ block }) => !kind || block.kind === kind);
  const shown = state.tab === "blocks" ? ofKind(filter) : found[state.tab];
  showTabs(state.tab, (tab) => found[tab].length);
  showFilters(filter, (kind) => ofKind(kind).length);
  byId("filters").hidden = state.tab !== "blocks";
  byId("status").replaceChildren(...(isSearching() ? searchResult(found, shown) : overview()));
  byId("viewer").hidden = state.tab !== "frames" || !shown.length;
  if (!byId("viewer").hidden) showViewer(shown);
  Object.assign(list, { items: state.tab === "frames" ? [] : shown, shown: 0 });
  byId("list").replaceChildren();
  showMore();
  if (byId("top").getBoundingClientRect().top < 0) byId("top").scrollIntoView();
}

const presentKinds = Object.keys(KINDS).filter((kind) => data.blocks.some((block) => block.kind === kind));
const filterNames = { "": "all", ...Object.fromEntries(presentKinds.reverse().map((kind) => [kind, kind])) };
const showFilters = choices(byId("filters"), filterNames, (filter) => go({ filter }));
const showTabs = choices(byId("tabs"), TAB_NAMES, (tab) => {
  go({ tab });
  if (!byId("viewer").hidden) byId("top").scrollIntoView();
});

let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => go({ q: byId("search").value, frame: "" }, "typing"), 120);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").select();
  }
});
// Leaving the field gives the arrows back to the frames.
byId("search").addEventListener(
  "keydown",
  (event) => event.key === "Enter" && !event.isComposing && byId("search").blur(),
);
byId("more").addEventListener("click", showMore);
new IntersectionObserver((seen) => seen.at(-1).isIntersecting && showMore(), { rootMargin: "600px" }).observe(
  byId("more"),
);
history.scrollRestoration = "manual";
addEventListener("popstate", () => {
  clearTimeout(typing);
  show();
  if (history.state?.place) returnTo(history.state.place);
});
show();
if (location.hash.length > 1) byId("top").scrollIntoView();
