"""Fits entries into a summariser's window: in several chunks, or in one with the least valuable text cut."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

Counter = Callable[[str], int]

_SHORTEST_ENTRY_CHARS = 240


def chunked(entries: Sequence[str], room_tokens: int, tokens: Counter) -> list[list[str]]:
    """All of the text, in order. An entry that is larger than a chunk goes on in the next."""
    chunks: list[list[str]] = [[]]
    used = 0
    for entry in entries:
        for text, size in _slices(entry, room_tokens, tokens):
            if chunks[-1] and used + size > room_tokens:
                chunks.append([])
                used = 0
            chunks[-1].append(text)
            used += size
    return chunks


def trimmed(entries: Sequence[str], room_tokens: int, tokens: Counter) -> list[str]:
    """Long entries are cut to one common length; if that is not enough, the oldest are left out."""

    def cut_to(chars: int) -> list[str]:
        return [_ends(entry, chars) for entry in entries]

    longest = max(map(len, entries), default=0)
    lengths = range(longest, _SHORTEST_ENTRY_CHARS, -max(1, longest // 256))
    place = bisect_left(lengths, True, key=lambda chars: tokens("\n".join(cut_to(chars))) <= room_tokens)
    if place < len(lengths):
        return cut_to(lengths[place])
    short = cut_to(_SHORTEST_ENTRY_CHARS)
    first = bisect_left(range(len(short)), True, key=lambda first: tokens("\n".join(short[first:])) <= room_tokens)
    return [f"[the {first} oldest blocks are left out]"] * bool(first) + short[first:]


def _slices(entry: str, room_tokens: int, tokens: Counter) -> Iterator[tuple[str, int]]:
    if (size := tokens(entry) + 1) <= room_tokens:
        yield entry, size
        return
    label, _, text = entry.partition("\n")
    # At a line's end where one is near, so that an identifier is not parted.
    middle = len(text) // 2
    middle = line_end if (line_end := text.rfind("\n", 0, middle)) > middle * 3 // 4 else middle
    if not middle:
        yield entry, size
        return
    yield from _slices(f"{label}\n{text[:middle]}", room_tokens, tokens)
    later = label.removesuffix("]").removesuffix(", continued")
    yield from _slices(f"{later}, continued]\n{text[middle:]}", room_tokens, tokens)


def _ends(entry: str, chars: int) -> str:
    if len(entry) <= chars:
        return entry
    return f"{entry[: chars * 2 // 3]}\n[... {len(entry) - chars:,} characters left out ...]\n{entry[-chars // 3 :]}"
