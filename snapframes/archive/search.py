"""Search over blocks. It falls back to near matches, because a model searches for what it misread."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise

from rapidfuzz import process
from rapidfuzz.distance import LCSseq, Levenshtein

from snapframes.errors import InputError
from snapframes.transcript.history import Block

MOST_HITS = 500
LONGEST_QUERY = 400
_CONTEXT_CHARS = 100
# For near matches: places tried for each piece of the query, and places compared in full.
_MOST_PLACES, _MOST_COMPARED = 4000, 4000
# For words in any order: blocks that are ranked, and places tried for each word in one.
_MOST_SCATTERED = 200
_PUNCTUATION = b"\"'`,;:.?!()"
# Case is folded for ASCII alone and any white space becomes a space, so that offsets do not move.
_FOLD = bytes(32 if byte in b"\t\n\v\f\r" else byte for byte in bytes(range(256)).lower())

# Gives the first match at or after an offset.
_Find = Callable[[int], tuple[int, int] | None]


@dataclass(frozen=True, slots=True)
class Hit:
    """A matching line. `errors` counts the edits from the query to `matched`, case and spacing aside.

    A `scattered` one is of a block that has all the query's words, in any order. Its line is the one with most of them.
    """

    block: int
    label: str
    line: int
    matched: str
    context: str
    errors: int
    scattered: bool = False


class Index:
    """All text as one run of UTF-8, so that a search is a few scans at the speed of C."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        texts = [block.text.encode("utf-8", "surrogatepass") for block in blocks]
        self._starts = [0, *accumulate(len(text) + 1 for text in texts)]
        # 0xFF is never part of UTF-8, so no literal match spans two blocks.
        self._text = b"\xff".join(texts)
        self._folded = self._text.translate(_FOLD)

    def search(self, query: str) -> list[Hit]:
        if not isinstance(query, str) or not query.strip() or len(query) > LONGEST_QUERY:
            raise InputError(f"search needs 1 to {LONGEST_QUERY} characters of text")
        wanted, words = query.encode("utf-8", "surrogatepass"), _folded(query).split()
        # Every way to match but the near one needs each word, so one scan often rules them all out.
        if max(words, key=len) in self._folded:
            literal, loose = _finder(self._text, [wanted]), _finder(self._folded, words)
            for find in (literal, loose):
                if spans := list(islice(self._spans(find), MOST_HITS)):
                    return self._hits((start, end, 0) for start, end in spans)
        return self._near(query.strip()) or self._scattered(words)

    def _scattered(self, words: list[bytes]) -> list[Hit]:
        """The block with most of the words on one line comes first, and of equals the latest."""
        words = sorted({word.strip(_PUNCTUATION) for word in words} - {b""}, key=lambda word: (-len(word), word))
        if len(words) < 2:
            return []
        bounds = reversed(list(pairwise(self._starts)))
        holders = (span for span in bounds if all(self._folded.find(word, *span) >= 0 for word in words))
        ranked = []
        for low, high in islice(holders, _MOST_SCATTERED):
            # By the offset of each line, where each word stands on it.
            lines: dict[int, dict[bytes, int]] = {}
            for word in words:
                for place in islice(_places(self._folded[low:high], word), _MOST_SCATTERED):
                    lines.setdefault(self._text.rfind(b"\n", low, low + place), {}).setdefault(word, low + place)
            best = max(lines.values(), key=len)
            longest, start = next(iter(best.items()))
            ranked.append((len(best), self._hits([(start, start + len(longest), 0)])[0]))
        return [replace(hit, scattered=True) for _, hit in sorted(ranked, key=lambda pair: -pair[0])]

    def _spans(self, find: _Find) -> Iterator[tuple[int, int]]:
        """Leaves out the matches that the context of the one before already shows."""
        span = find(0)
        while span:
            yield span
            start, end = span
            breaks = [at for mark in (b"\n", b"\xff") if (at := self._text.find(mark, end, end + _CONTEXT_CHARS)) >= 0]
            span = find(min(breaks, default=max(end, start + _CONTEXT_CHARS)))

    def _near(self, query: str) -> list[Hit]:
        """With at most k errors, one of k + 1 pieces of the query is intact; only places that have one are compared."""
        most_errors = (
            0 if len(query) < 4 else 1 if len(query) < 8 else 2 if len(query) < 24 else 3 if len(query) < 60 else 5
        )
        votes: Counter[int] = Counter()
        bounds = [len(query) * piece // (most_errors + 1) for piece in range(most_errors + 2)]
        for start, end in pairwise(bounds) if most_errors else ():
            offset, piece = len(_folded(query[:start])), _folded(query[start:end])
            places = list(islice(_places(self._folded, piece), _MOST_PLACES))
            # A rare piece says more than a common one.
            votes.update({max(0, place - offset): _MOST_PLACES // len(places) for place in places})
        needle = _folded(query)
        pattern, slack = _decoded(needle), most_errors * (1 if query.isascii() else 3)
        compared: dict[bytes, tuple[int, int, int]] = {}
        matches = []
        for place, _ in votes.most_common(_MOST_COMPARED * 12 // max(12, len(query))):
            block = bisect_right(self._starts, min(place + len(needle) // 2, len(self._text) - 1)) - 1
            low = self._boundary(max(self._starts[block], place - slack))
            window = self._folded[low : self._boundary(min(self._starts[block + 1] - 1, place + len(needle) + slack))]
            if window not in compared:
                compared[window] = _closest(pattern, _decoded(window), most_errors)
            errors, start, end = compared[window]
            if errors <= most_errors:
                matches.append((errors, low + start, low + end))
        hits = self._hits(sorted((start, end, errors) for errors, start, end in sorted(set(matches))[:MOST_HITS]))
        best: dict[tuple[int, int, str], Hit] = {}
        for hit in sorted(hits, key=lambda hit: hit.errors):
            best.setdefault((hit.block, hit.line, hit.matched), hit)
        return list(best.values())

    def _hits(self, matches: Iterable[tuple[int, int, int]]) -> list[Hit]:
        """`matches` are in the order of the text, so that each block's lines are counted once."""
        text, hits, counted, line = self._text, [], 0, 1
        for start, end, errors in matches:
            index = bisect_right(self._starts, start) - 1
            block, low, high = self._blocks[index], self._starts[index], self._starts[index + 1] - 1
            if counted < low:
                counted, line = low, 1
            counted, line = start, line + text.count(b"\n", counted, start)
            left, right = max(low, start - _CONTEXT_CHARS), min(high, end + _CONTEXT_CHARS)
            left = text.rfind(b"\n", left, start) + 1 or left
            right = line_end if (line_end := text.find(b"\n", end, right)) >= 0 else right
            hits.append(Hit(block.number, block.label, line, self._slice(start, end), self._slice(left, right), errors))
        return hits

    def _slice(self, start: int, end: int) -> str:
        return _decoded(self._text[self._boundary(start) : self._boundary(end)])

    def _boundary(self, offset: int) -> int:
        """The start of the character at or after `offset`."""
        while offset < len(self._text) and self._text[offset] & 0xC0 == 0x80:
            offset += 1
        return offset


def _finder(text: bytes, words: list[bytes]) -> _Find:
    """Finds the words in turn, with any run of spaces between them."""
    if len(words) == 1:
        return lambda start: (at, at + len(words[0])) if (at := text.find(words[0], start)) >= 0 else None
    pattern = re.compile(b" ++".join(map(re.escape, words)))
    return lambda start: match.span() if (match := pattern.search(text, start)) else None


def _folded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass").translate(_FOLD)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _places(text: bytes, needle: bytes) -> Iterator[int]:
    place = text.find(needle)
    while place >= 0:
        yield place
        place = text.find(needle, place + 1)


def _closest(pattern: str, window: str, most_errors: int) -> tuple[int, int, int]:
    """Return the edit distance from `pattern` to its closest stretch of `window`, and that stretch's byte offsets."""
    too_far = most_errors + 1, 0, 0
    if LCSseq.similarity(pattern, window) < len(pattern) - most_errors:
        return too_far
    # Of two that are equally close, the one whose length is nearer the pattern's comes first.
    lengths = (len(pattern) + extra for extra in sorted(range(most_errors, -most_errors - 1, -1), key=abs))
    spans = [(start, start + length) for length in lengths for start in range(len(window) - length + 1)]
    stretches = [window[start:end] for start, end in spans]
    closest = process.extractOne(pattern, stretches, scorer=Levenshtein.distance, score_cutoff=most_errors)
    if closest is None:
        return too_far
    start, end = spans[closest[2]]
    return closest[1], len(_folded(window[:start])), len(_folded(window[:end]))
