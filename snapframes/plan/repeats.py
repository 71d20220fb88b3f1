"""Folds runs of lines that a later block shows again. The latest copy stays whole, as it is the last to be shaken."""

from collections.abc import Iterator, Sequence

from snapframes.plan.wording import repeat_note

_FEWEST_LINES = 6
_FEWEST_CHARS = 200
# Lines further apart than this are never on show together, and remembering them would take gigabytes.
_MOST_REMEMBERED = 200_000

# A stretch of lines that is shown: its block, its lines, and where in them a window starts.
_Place = tuple[int, list[str], int]


def folded_repeats(texts: Sequence[tuple[int, str, bool]]) -> dict[int, str]:
    """From (number, text, may be folded) in order, to the new text of each block that repeats another."""
    shown: dict[tuple[str, ...], _Place] = {}
    whole: dict[str, int] = {}
    folded = {}
    for number, text, may_fold in reversed(texts):
        if len(text) < _FEWEST_CHARS:
            continue
        if may_fold and text in whole:
            folded[number] = f"[the same as #{whole[text]}]"
            continue
        whole.setdefault(text, number)
        if text.count("\n") > _MOST_REMEMBERED:
            continue
        if len(shown) > _MOST_REMEMBERED:
            shown.clear()
        lines = text.split("\n")
        pieces = list(_pieces(lines, shown)) if may_fold else [lines]
        if any(isinstance(piece, str) for piece in pieces):
            folded[number] = "\n".join(piece if isinstance(piece, str) else "\n".join(piece) for piece in pieces)
        for piece in pieces:
            if isinstance(piece, list):
                for start, window in enumerate(_windows(piece)):
                    shown.setdefault(window, (number, piece, start))
    return folded


def _windows(lines: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(lines[offset:] for offset in range(_FEWEST_LINES)), strict=False)


def _pieces(lines: list[str], shown: dict[tuple[str, ...], _Place]) -> Iterator[list[str] | str]:
    """Stretches of lines to keep, and notes for the runs between them."""
    done = looked = 0
    for start, window in enumerate(_windows(lines)):
        if start < looked or window not in shown:
            continue
        number, other, offset = shown[window]
        length, most = _FEWEST_LINES, min(len(lines) - start, len(other) - offset)
        while length < most and lines[start + length] == other[offset + length]:
            length += 1
        run, looked = lines[start : start + length], start + length
        if sum(map(len, run)) >= _FEWEST_CHARS:
            if start > done:
                yield lines[done:start]
            yield repeat_note(run, number)
            done = looked
    if done < len(lines):
        yield lines[done:]
