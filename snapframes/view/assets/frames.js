// One frame at a time, at its real size, beside its text.

data.frames.forEach((frame, index) => (frame.place = index + 1));
const viewer = { frames: [], current: null };

const isWanted = ({ number, text }) => number === query.block || holds(text);
const shapeName = (frame) => frame.shape || "earlier run";

function frameImage({ png, width, height, name }) {
  return Object.assign(element("img"), { width, height, alt: name, src: `data:image/png;base64,${png}` });
}

// `frames` are those that the search leaves.
function showViewer(frames) {
  const frame = frames.find(({ place }) => String(place) === state.frame) ?? frames[0];
  Object.assign(viewer, { frames, current: frame });
  byId("previous").ariaDisabled = frame === frames[0];
  byId("next").ariaDisabled = frame === frames.at(-1);
  byId("frame-name").textContent = frame.name;
  const numbers = frame.stretches.map(({ number }) => number).filter(Boolean);
  const blocks = numbers.length > 1 ? `#${numbers[0]}–#${numbers.at(-1)}` : frame.stretches[0]?.label;
  const facts = [frame.shape, blocks, `${frame.width}×${frame.height} px`, counted(frame.tokens, "token")];
  byId("frame-facts").textContent = facts.filter(Boolean).join(" · ");
  for (const choice of byId("strip").querySelectorAll("button")) {
    choice.ariaPressed = choice.frame === frame;
    choice.disabled = !frames.includes(choice.frame);
    if (choice.frame === frame) byId("strip").scrollLeft = choice.offsetLeft - byId("strip").clientWidth / 2;
  }
  byId("sheet").replaceChildren(frameImage(frame), element("i", "band"));
  const sections = frame.stretches.map(stretchSection);
  byId("source").replaceChildren(...caveat(frame), ...sections);
  byId("picture").scrollTo(0, 0);
  byId("source").scrollTo(0, 0);
  const wanted = sections[frame.stretches.findIndex(isWanted)];
  if (wanted) {
    scrollWithin(byId("source"), wanted.querySelector("mark") ?? wanted);
    wanted.click();
  }
}

function caveat(frame) {
  if (frame.is_exact) return [];
  const words = frame.stretches.length
    ? "The exact text of this frame is not at hand, so each block on it is given whole."
    : "An earlier run drew this frame, and its text is not in this file. To see it, view the original history.";
  return [element("p", "quiet", words)];
}

function stretchSection(stretch) {
  const block = blocksByNumber.get(stretch.number);
  const label = stretch.label + (stretch.is_continued ? " continued" : "");
  const name = block ? linkAfresh({ tab: "blocks", q: `#${block.number}` }, label) : element("span", "", label);
  name.className = "label";
  const section = element("section", "stretch", name);
  if (block?.kind === "cut") section.append(element("span", "remark cut", `${whatWent(block)} removed`));
  if (block?.kind === "folded") section.append(element("span", "remark folded", ...inItsPlace(block)));
  section.append(passage(stretch.text, hitsIn(stretch.text)));
  for (const event of ["click", "focusin"]) section.addEventListener(event, () => pointAt(stretch, section));
  return section;
}

// Marks the rows of the frame that show a stretch, in the margin so that no pixel of it is covered.
function pointAt({ top_px: top, bottom_px: bottom }, section) {
  byId("source").querySelector(".chosen")?.classList.remove("chosen");
  section.classList.add("chosen");
  const band = byId("sheet").querySelector(".band");
  band.style.top = `${(100 * top) / viewer.current.height}%`;
  band.style.height = `${(100 * (bottom - top)) / viewer.current.height}%`;
  scrollWithin(byId("picture"), band);
}

function step(by) {
  const frame = viewer.frames[viewer.frames.indexOf(viewer.current) + by];
  if (frame) go({ frame: String(frame.place) }, "frame");
}

function buildStrip() {
  const runs = [];
  for (const frame of data.frames) {
    if (runs.at(-1)?.[0].shape === frame.shape) runs.at(-1).push(frame);
    else runs.push([frame]);
  }
  for (const run of runs) {
    const choices = run.map((frame) => {
      const choice = button("", () => go({ frame: String(frame.place) }, "frame"), String(frame.place));
      return Object.assign(choice, { frame, title: frame.name, tabIndex: -1 });
    });
    const about = `${shapeName(run[0])}, ${counted(
      sum(run, (frame) => frame.tokens),
      "token",
    )}`;
    byId("strip").append(element("div", "", element("span", "quiet", about), ...choices));
  }
}

buildStrip();
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
byId("fit").addEventListener("click", () => (byId("fit").ariaPressed = byId("picture").classList.toggle("fitted")));
document.addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  // With Alt or Command, the arrows are the browser's Back and Forward.
  if (!by || byId("viewer").hidden || event.target === byId("search") || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (event.shiftKey) byId("picture").scrollBy(by * 200, 0);
  else step(by);
});
