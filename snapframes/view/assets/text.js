// Builds elements. Transcript text only ever becomes text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const figure = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

// Controls, and characters that hide or reorder their neighbours.
const INVISIBLE =
  /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}\p{Cs}]/gu;
const MOST_MARKS = 1000;
const LONGEST_SHOWN = 60000;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

function visible(text) {
  return text.replace(INVISIBLE, (found) => `‹U+${found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);
}

// `hits` are the [start, end] of each stretch to mark, in order. Only the text from `from` to `to` is given.
function marked(text, hits, from = 0, to = text.length) {
  const nodes = [];
  let done = from;
  for (const [start, end] of hits.filter(([start, end]) => end > from && start < to).slice(0, MOST_MARKS)) {
    const [first, last] = [Math.max(start, from), Math.min(end, to)];
    nodes.push(visible(text.slice(done, first)), element("mark", "", visible(text.slice(first, last))));
    done = last;
  }
  return [...nodes, visible(text.slice(done, to))];
}

// Laying out megabytes would stall the page, so a very long text starts as the part around its first hit.
function passage(text, hits) {
  const start = hits.length && text.length > LONGEST_SHOWN ? Math.max(0, hits[0][0] - 2000) : 0;
  const shown = element("pre", "", ...marked(text, hits, start, start + LONGEST_SHOWN));
  if (text.length > LONGEST_SHOWN) {
    const showAll = () => shown.replaceChildren(...marked(text, hits));
    shown.prepend(button("all", showAll, "This is a part. Show all of it"));
  }
  return shown;
}

function scrollWithin(box, target = box.querySelector("mark")) {
  if (target) box.scrollTop += target.getBoundingClientRect().top - box.getBoundingClientRect().top - 60;
}
