// Finds the query, and tells a hit that is in sight from one in removed text.

const blocksByNumber = new Map(data.blocks.map((block) => [block.number, block]));
for (const block of data.blocks) block.text = block.spans.map(([, text]) => text).join("");

// A query such as #12 names a block. Any other is literal, but for case and the kind of spacing.
const query = { pattern: null, block: null };

function setQuery(typed) {
  const text = typed.trim();
  const number = /^#\d+$/.test(text) ? Number(text.slice(1)) : null;
  query.block = blocksByNumber.has(number) ? number : null;
  const literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  query.pattern = text && !query.block ? new RegExp(literal, "giu") : null;
}

const isSearching = () => Boolean(query.pattern || query.block);
const holds = (text) => Boolean(query.pattern) && text.search(query.pattern) >= 0;

function hitsIn(text) {
  return Array.from(query.pattern ? text.matchAll(query.pattern) : [], (hit) => [hit.index, hit.index + hit[0].length]);
}

// Each span of a block, with the hits that touch it, counted from the span's own start.
function spansOf(block) {
  const hits = hitsIn(block.text);
  let offset = 0;
  return block.spans.map(([sight, text, shownIn]) => {
    const [from, to] = [offset, (offset += text.length)];
    const touching = hits.filter(([start, end]) => end > from && start < to);
    return { sight, text, shownIn, hits: touching.map(([start, end]) => [start - from, end - from]) };
  });
}

// Where a block holds the query. A hit is in sight only if none of it was removed.
function findIn(block) {
  const found = { inSight: null, removed: null, byName: block.number === query.block };
  if (!query.pattern) return found;
  found.byName = holds(block.label) || holds(block.reason);
  let offset = 0;
  const gaps = block.spans.flatMap(([sight, text]) => {
    const edges = [offset, (offset += text.length)];
    return sight === "removed" ? [edges] : [];
  });
  for (const hit of block.text.matchAll(query.pattern)) {
    const isRemoved = gaps.some(([from, to]) => hit.index + hit[0].length > from && hit.index < to);
    found[isRemoved ? "removed" : "inSight"] ??= { text: block.text, at: hit.index };
    if (block.spans.length === 1 || (found.inSight && found.removed)) break;
  }
  // Encoded data, and what a terminal wrote over, are in the original alone.
  if (!found.inSight && !found.removed && block.original && holds(block.original)) {
    found.removed = { text: block.original, at: block.original.search(query.pattern), isOriginal: true };
  }
  return found;
}
