"""Drops the states of a progress display that a later one overwrote. Other overwritten text stays."""

import re
from collections.abc import Callable
from itertools import pairwise

_PROGRESS = re.compile(r"\d ?%|\d/\d+ *[\[(|]|[(\[] *\d+/\d+|[#=]{3}|[\u2580-\u259f\u2800-\u28ff━]|B/s|it/s|^\W*$")
_SPINNER_AND_NUMBERS = re.compile(r"[\W\d_]+")
_BACKSPACES = re.compile(r"((?:\x08 \x08)++|\x08++)")
_ROW_CHANGE = re.compile(r"(\n|\x1b\[[0-9]{0,4}[ABEF])")
_MOVE_RIGHT = re.compile(r"\x1b\[[0-9]{0,4}[CG]")


def after_returns(line: str) -> str:
    """Other text before a carriage return stays: it may be a file with old Mac line ends."""
    line = line.rstrip("\r")
    if "\r" not in line:
        return line
    states = [state for state in line.split("\r") if state.strip()]
    kept = [state for state, following in pairwise(states) if not _is_state(state, following)]
    return "\r".join(kept + states[-1:])


def after_backspaces(line: str) -> str:
    """One backspace strikes over a character. A run that covers other text than progress is left as it is."""
    first, *rest = _BACKSPACES.split(line)
    shown = list(first)
    for run, following in zip(rest[::2], rest[1::2], strict=True):
        erased = run.count(" ")
        start = max(0, len(shown) - (erased or len(run)))
        if erased or len(run) == 1:
            del shown[start:]
        elif following:
            covered = "".join(shown[start:])
            # Less text in the middle of a number changes only some of its digits.
            is_whole = len(following) >= len(covered) or not (start and shown[start - 1].isalnum())
            if is_whole and (_words(covered) in ("", _words(following)) or _is_state(covered, following)):
                del shown[start:]
            else:
                shown += run
        shown += following
    return "".join(shown)


def after_redraws(text: str, without_codes: Callable[[str], str]) -> str:
    """Follows the cursor up and down. What is left of the lines stays in the order in which it was written."""
    pieces = _ROW_CHANGE.split(text)
    lines: list[str] = []
    on_row: dict[int, tuple[int, str]] = {}
    row = 0
    for piece, move in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        line = without_codes(piece)
        shown = after_returns(line).strip()
        if shown and row in on_row and not _MOVE_RIGHT.search(piece):
            index, earlier = on_row[row]
            if earlier == shown or ("\r" not in earlier and _is_state(earlier, shown)):
                lines[index] = ""
        if shown or (move == "\n" and row not in on_row):
            on_row[row] = len(lines), shown
            lines.append(line + "\n" * bool(move))
        row += (int(move[2:-1] or 1) or 1) * (-1 if move.endswith(("A", "F")) else 1)
    return "".join(lines)


def _is_state(state: str, following: str) -> bool:
    return bool(_PROGRESS.search(state[:400])) or (" " in (words := _words(state)) and words == _words(following))


def _words(state: str) -> str:
    return _SPINNER_AND_NUMBERS.sub(" ", state).strip()
