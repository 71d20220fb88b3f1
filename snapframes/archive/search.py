"""Search over blocks. It falls back to near matches, because a model searches for what it misread."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise

from snapframes.errors import InputError
from snapframes.transcript.history import Block

MOST_HITS = 500
LONGEST_QUERY = 400
_CONTEXT_CHARS = 100
# For near matches: places tried for each piece of the query, and places compared in full.
_MOST_PLACES, _MOST_COMPARED = 4000, 4000
# Case is folded for ASCII alone and any white space becomes a space, so that offsets do not move.
_FOLD = bytes(32 if byte in b"\t\n\r" else byte for byte in bytes(range(256)).lower())


@dataclass(frozen=True, slots=True)
class Hit:
    """A matching line. `errors` counts the characters by which `matched` differs from the query, case aside."""

    block: int
    label: str
    line: int
    matched: str
    context: str
    errors: int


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
        if not query.strip() or len(query) > LONGEST_QUERY:
            raise InputError(f"search needs 1 to {LONGEST_QUERY} characters of text")
        wanted = query.encode("utf-8", "surrogatepass")
        for text, needle in ((self._text, wanted), (self._folded, wanted.translate(_FOLD))):
            if places := list(islice(_lines_with(text, needle, self._text), MOST_HITS)):
                return [self._hit(place, place + len(needle), 0) for place in places]
        return self._near(query.strip())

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
        found: dict[tuple[int, int], Hit] = {}
        for place, _ in votes.most_common(_MOST_COMPARED * 12 // max(12, len(query))):
            block = bisect_right(self._starts, min(place + len(needle) // 2, len(self._text) - 1)) - 1
            low = max(self._starts[block], place - slack)
            while low < len(self._text) and self._text[low] & 0xC0 == 0x80:
                low += 1
            window = self._folded[low : min(self._starts[block + 1] - 1, place + len(needle) + slack)]
            if window not in compared:
                compared[window] = _closest(pattern, _decoded(window), most_errors)
            errors, start, end = compared[window]
            if errors <= most_errors and len(found) < MOST_HITS:
                hit = self._hit(low + start, low + end, errors)
                found[hit.block, hit.line] = min(hit, found.get((hit.block, hit.line), hit), key=lambda h: h.errors)
        return sorted(found.values(), key=lambda hit: (hit.errors, hit.block, hit.line))

    def _hit(self, start: int, end: int, errors: int) -> Hit:
        index = bisect_right(self._starts, start) - 1
        text, low, high = self._text, self._starts[index], self._starts[index + 1] - 1
        left, right = max(low, start - _CONTEXT_CHARS), min(high, end + _CONTEXT_CHARS)
        left = text.rfind(b"\n", left, start) + 1 or left
        right = line_end if (line_end := text.find(b"\n", end, right)) >= 0 else right
        block, line = self._blocks[index], text.count(b"\n", low, start) + 1
        return Hit(block.number, block.label, line, _decoded(text[start:end]), _decoded(text[left:right]), errors)


def _folded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass").translate(_FOLD)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "ignore")


def _places(text: bytes, needle: bytes) -> Iterator[int]:
    place = text.find(needle)
    while place >= 0:
        yield place
        place = text.find(needle, place + 1)


def _lines_with(text: bytes, needle: bytes, original: bytes) -> Iterator[int]:
    """Places of `needle`, leaving out those that the context of the one before already shows."""
    place = text.find(needle)
    while place >= 0:
        yield place
        end = place + len(needle)
        breaks = [at for mark in (b"\n", b"\xff") if (at := original.find(mark, end, end + _CONTEXT_CHARS)) >= 0]
        place = text.find(needle, min(breaks, default=max(end, end + _CONTEXT_CHARS - len(needle))))


def _closest(pattern: str, window: str, most_errors: int) -> tuple[int, int, int]:
    """The edit distance from `pattern` to its closest stretch of `window`, and that stretch's offsets in bytes."""
    if sum(character not in window for character in pattern) > most_errors:
        return most_errors + 1, 0, 0
    errors, end = _best_end(pattern, window)
    if errors > most_errors:
        return errors, 0, 0
    start = end - _best_end(pattern[::-1], window[:end][::-1])[1]
    return errors, len(window[:start].encode()), len(window[:end].encode())


def _best_end(pattern: str, text: str) -> tuple[int, int]:
    """Myers' bit-parallel search: the least distance, and the last place where a stretch with that distance ends."""
    masks: dict[str, int] = {}
    for bit, character in enumerate(pattern):
        masks[character] = masks.get(character, 0) | 1 << bit
    full, top = (1 << len(pattern)) - 1, 1 << max(0, len(pattern) - 1)
    up, down, score, best = full, 0, len(pattern), (len(pattern), 0)
    for position, character in enumerate(text, 1):
        equal = masks.get(character, 0)
        diagonal = (((equal & up) + up) ^ up) | equal | down
        plus, minus = down | ~(diagonal | up), up & diagonal
        score += bool(plus & top) - bool(minus & top)
        up, down = (minus << 1 | ~(diagonal | plus << 1)) & full, plus << 1 & diagonal & full
        if score <= best[0]:
            best = score, position
    return best
