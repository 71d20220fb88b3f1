// The three lists and their search. Rows are made only as they are scrolled to, so thousands cost nothing.

const FATES = {
  text: "sent as text",
  frame: "drawn",
  cut: "cut short",
  note: "replaced by a note",
  summary: "summarised",
};
const blocksByNumber = new Map(data.blocks.map((block) => [block.number, block]));
const state = {
  tab: data.frames.length ? "Frames" : "Blocks",
  fate: "",
  pattern: null,
  block: null,
  items: [],
  shown: 0,
};

// Numbers go on from those of an earlier record, whose frames are shown only in the request.
const firstFrame = data.report.frames - data.frames.length + 1;
data.frames.forEach((frame, index) => (frame.number = firstFrame + index));

const holds = (text) => !state.pattern || text.search(state.pattern) >= 0;
const TABS = {
  Frames: {
    items: data.frames,
    noun: "frame",
    batch: 4,
    row: frameRow,
    matches: (frame) => frame.stretches.some(([number, text]) => (state.block ? number === state.block : holds(text))),
  },
  Blocks: {
    items: data.blocks,
    noun: "block",
    batch: 150,
    row: blockRow,
    matches: (block) =>
      state.block ? block.number === state.block : [block.text, block.label, block.reason].some(holds),
  },
  Request: {
    items: data.request,
    noun: "part",
    batch: 30,
    row: requestRow,
    matches: (part) => (part.frame ? TABS.Frames.matches(data.frames[part.frame - firstFrame]) : holds(part.text)),
  },
};

function framePicture({ png, width, height, number }) {
  return picture({ width, height, alt: `Frame ${number}`, src: `data:image/png;base64,${png}` });
}

function picture(attributes) {
  const image = Object.assign(element("img"), attributes);
  const enlarge = () => {
    byId("zoom").querySelector("img").src = image.src;
    byId("zoom").showModal();
  };
  return Object.assign(button("picture", enlarge, image), { title: "Show at full size" });
}

function frameRow(frame) {
  const source = element("div", "source");
  for (const [number, text] of frame.stretches) {
    const block = blocksByNumber.get(number);
    if (block) {
      const label = marked(block.label, state.block === number ? /.+/g : null);
      const continued = block.frames[0] < frame.number ? " continued" : "";
      source.append(button("label", () => go("Blocks", `#${number}`), ...label, continued));
    }
    source.append(passage(text, state.block ? null : state.pattern));
  }
  scrollToMatch(source);
  const [first, last] = [frame.stretches[0]?.[0], frame.stretches.at(-1)?.[0]];
  const blocks = first === 0 ? "summary" : first === last ? `block #${first}` : `blocks #${first}–#${last}`;
  const facts = `${blocks} · ${frame.width}×${frame.height} px · ${counted(frame.tokens, "token")}`;
  const heading = element("h2", "", `Frame ${frame.number}`, element("span", "quiet", facts));
  return element("section", "card frame", heading, framePicture(frame), source);
}

function blockRow(block) {
  const pattern = state.block ? null : state.pattern;
  const cells = [
    element("span", "name", ...marked(block.label, pattern)),
    element("span", `fate ${block.group}`, block.fate),
    element("span", "reason", ...marked(block.reason, pattern)),
    element("span", "excerpt", ...excerpt(block.text, pattern)),
    element("span", "cost", `${figure(block.tokens_before)} → ${figure(block.tokens_after)}`),
  ];
  const row = element("details", "block", element("summary", "", ...cells));
  const fill = () => {
    const sight = `${figure(block.shown_chars)} of ${counted(block.chars, "character")} in sight`;
    const about = element(
      "p",
      "quiet",
      `${block.label}: ${FATES[block.fate] ?? block.fate} (${block.reason}); ${sight}.`,
    );
    if (block.frames.length) {
      const frames =
        block.frames.length > 1 ? `frames ${block.frames[0]}–${block.frames.at(-1)}` : `frame ${block.frames[0]}`;
      about.append(button("link", () => go("Frames", `#${block.number}`), `See ${frames}`));
    }
    row.append(about, passage(block.text, pattern));
    scrollToMatch(row.lastChild);
  };
  row.addEventListener("toggle", fill, { once: true });
  row.open = block.number === state.block;
  return row;
}

function requestRow(part) {
  const image = part.frame
    ? framePicture(data.frames[part.frame - firstFrame])
    : part.image && picture({ alt: "Attached image", src: part.image });
  const body = image || passage(part.text, state.pattern);
  scrollToMatch(body);
  return element("section", "part", element("span", "name", visible(part.label)), body);
}

function showMore() {
  const { batch, row } = TABS[state.tab];
  byId("list").append(...state.items.slice(state.shown, (state.shown += batch)).map(row));
  byId("more").hidden = state.shown >= state.items.length;
}

// Buttons are kept and not made again, so that the keyboard's focus stays on them.
function choices(parent, names, choose) {
  const made = names.map((name) => [name, button("", () => choose(name), name || "all", element("span", "count"))]);
  parent.append(...made.map(([, choice]) => choice));
  return (chosen, countOf) => {
    for (const [name, choice] of made) {
      choice.setAttribute("aria-pressed", name === chosen);
      choice.lastChild.textContent = figure(countOf(name));
    }
  };
}

const showTabs = choices(byId("tabs"), Object.keys(TABS), (tab) => update({ tab }));
const showFates = choices(byId("filters"), ["", ...Object.keys(data.report.fates)], (fate) => update({ fate }));

function update(change) {
  const query = byId("search").value.trim();
  const number = /^#\d+$/.test(query) ? Number(query.slice(1)) : null;
  Object.assign(state, change, { pattern: query ? patternFor(query) : null, shown: 0 });
  state.block = blocksByNumber.has(number) ? number : null;
  const found = Object.fromEntries(Object.entries(TABS).map(([name, tab]) => [name, tab.items.filter(tab.matches)]));
  const withFate = (fate) => found.Blocks.filter((block) => !fate || block.fate === fate);
  state.items = state.tab === "Blocks" ? withFate(state.fate) : found[state.tab];
  showTabs(state.tab, (name) => found[name].length);
  showFates(state.fate, (fate) => withFate(fate).length);
  byId("filters").hidden = state.tab !== "Blocks";
  byId("status").textContent = statusLine(query, found);
  byId("list").className = state.tab.toLowerCase() + "-list";
  byId("list").replaceChildren();
  showMore();
  if (byId("top").getBoundingClientRect().top < 0) byId("top").scrollIntoView();
}

function statusLine(query, found) {
  const { items, noun } = TABS[state.tab];
  if (query) {
    const elsewhere = !state.items.length && state.tab !== "Blocks" && found.Blocks.length;
    const hint = elsewhere ? ` It is in ${counted(found.Blocks.length, "block")}: see Blocks.` : "";
    return `Found in ${figure(state.items.length)} of ${counted(items.length, noun)}.${hint}`;
  }
  if (state.tab === "Blocks")
    return "The original history: each block's fate, the reason, and its tokens before and after.";
  if (state.tab === "Request") return "What is sent, in order.";
  if (!items.length) return "This request has no frames.";
  return data.exact
    ? "Each frame, beside the text that is drawn on it."
    : "Each frame, beside the originals of the blocks that start on it.";
}

function go(tab, query) {
  byId("search").value = query;
  update({ tab, fate: "" });
}

let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(update, 120);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
byId("zoom").addEventListener("click", () => byId("zoom").close());
byId("more").addEventListener("click", showMore);
new IntersectionObserver((seen) => seen.at(-1).isIntersecting && showMore(), { rootMargin: "600px" }).observe(
  byId("more"),
);
update();
