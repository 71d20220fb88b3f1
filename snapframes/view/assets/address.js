// What the page is showing. It is kept in the address, so that a link to it, a reload and Back all work.

const TAB_NAMES = { frames: "Frames", blocks: "Blocks", removed: "Removed", request: "Request" };
const DEFAULTS = { tab: data.frames.length ? "frames" : "blocks", q: "", filter: "", frame: "" };
const state = { ...DEFAULTS };

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name in DEFAULTS) state[name] = given.get(name) ?? DEFAULTS[name];
  if (!Object.hasOwn(TAB_NAMES, state.tab)) state.tab = DEFAULTS.tab;
}

function addressFor(change) {
  const differing = Object.entries({ ...state, ...change }).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(differing)}`;
}

// Steps of one `kind` in a row, such as the letters of a query, are one step for Back.
function go(change, kind = "") {
  const address = addressFor(change);
  if (kind && history.state?.kind === kind) {
    history.replaceState({ kind }, "", address);
  } else if (address !== addressFor({})) {
    history.replaceState({ place: placeInList() }, "");
    history.pushState({ kind }, "", address);
  }
  show();
}

// It is a real link, so it can be copied or opened in another tab.
function link(change, ...children) {
  const made = Object.assign(element("a", "", ...children), { href: addressFor(change) });
  made.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
    if (byId("top").getBoundingClientRect().top < 0 || change.tab === "frames") byId("top").scrollIntoView();
  });
  return made;
}

const linkAfresh = (change, ...children) => link({ ...DEFAULTS, ...change }, ...children);
const blockLink = (number) => linkAfresh({ tab: "blocks", q: `#${number}` }, `#${number}`);
