// Builds elements. Transcript text only ever becomes text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const figure = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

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

// The query is literal, but for case and the kind of spacing.
function patternFor(query) {
  return new RegExp(query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+"), "giu");
}

function marked(text, pattern) {
  const nodes = [];
  let done = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    nodes.push(visible(text.slice(done, match.index)), element("mark", "", visible(match[0])));
    done = match.index + match[0].length;
    if (nodes.length >= 2 * MOST_MARKS) break;
  }
  return [...nodes, visible(text.slice(done))];
}

// The start of a text, or what surrounds its first match.
function excerpt(text, pattern) {
  const start = pattern ? Math.max(0, text.search(pattern) - 24) : 0;
  return marked((start ? "…" : "") + text.slice(start, start + 240), pattern);
}

// Laying out megabytes would stall the page, so a very long text starts as the part around its first match.
function passage(text, pattern) {
  const start = pattern && text.length > LONGEST_SHOWN ? Math.max(0, text.search(pattern) - 2000) : 0;
  const shown = element("pre", "", ...marked(text.slice(start, start + LONGEST_SHOWN), pattern));
  if (text.length > LONGEST_SHOWN) {
    const showAll = () => shown.replaceChildren(...marked(text, pattern));
    shown.prepend(button("all", showAll, `This is a part. Show all ${figure(text.length)} characters`));
  }
  return shown;
}

function scrollToMatch(box) {
  requestAnimationFrame(() => {
    const mark = box.querySelector("mark");
    if (mark) box.scrollTop += mark.getBoundingClientRect().top - box.getBoundingClientRect().top - 80;
  });
}
