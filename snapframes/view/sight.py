"""Which stretches of a block are in sight, found by comparing the text that was sent with the block's own."""

import re
from enum import StrEnum
from typing import NamedTuple

from snapframes.frames.noise import clean
from snapframes.plan.wording import without_false_notes
from snapframes.transcript.parts import sendable

# These match the notes of `plan/wording.py`.
_CUT_NOTE = re.compile(r"\n\[\.\.\. [\d,]+ characters of #\d+ removed here to save room[^\n]*? \.\.\.\]\n")
_SAME_NOTE = re.compile(r"\[the same as #(\d+)\]")
_REPEAT_NOTE = re.compile(r"\[(\d+) lines as in #(\d+), ")


class Sight(StrEnum):
    IN_SIGHT = "in sight"
    # Left out here, because the same lines are in sight elsewhere.
    FOLDED = "folded"
    REMOVED = "removed"


class Span(NamedTuple):
    """`shown_in` is the number of the block that shows a folded span."""

    sight: Sight
    text: str
    shown_in: int = 0


def spans_of(original: str, sent: str, *, is_cut: bool, attachments: int = 0) -> list[Span]:
    """Return the block's cleaned text in spans. `sent` ends with a line about each of its `attachments`."""
    sent = "\n".join(sent.split("\n")[:-attachments]) if attachments else sent
    cleaned = clean(original)
    # A record escapes what could pass for its own notes, and the tail spells out lone surrogates.
    for whole in (without_false_notes(cleaned), sendable(cleaned)):
        if spans := (is_cut and _around_cut(whole, sent)) or _around_folds(whole, sent):
            return [span for span in spans if span.text]
    return []


def _around_cut(whole: str, sent: str) -> list[Span]:
    """The text may itself quote such a note, so each is tried."""
    for note in _CUT_NOTE.finditer(sent):
        head, end = sent[: note.start()], sent[note.end() :]
        if whole.startswith(head) and whole.endswith(end) and len(head) + len(end) <= len(whole):
            middle = whole[len(head) : len(whole) - len(end)]
            return [Span(Sight.IN_SIGHT, head), Span(Sight.REMOVED, middle), Span(Sight.IN_SIGHT, end)]
    return []


def _around_folds(whole: str, sent: str) -> list[Span]:
    if sent == whole:
        return [Span(Sight.IN_SIGHT, whole)]
    if same := _SAME_NOTE.fullmatch(sent):
        return [Span(Sight.FOLDED, whole, int(same[1]))]
    lines = [f"{line}\n" for line in whole.split("\n")]
    spans: list[Span] = []
    done = position = 0
    for line in sent.split("\n"):
        if lines[position : position + 1] == [f"{line}\n"]:
            position += 1
        elif repeat := _REPEAT_NOTE.search(line):
            spans.append(Span(Sight.IN_SIGHT, "".join(lines[done:position])))
            done = position + int(repeat[1])
            spans.append(Span(Sight.FOLDED, "".join(lines[position:done]), int(repeat[2])))
            position = done
        else:
            return []
    spans.append(Span(Sight.IN_SIGHT, "".join(lines[done:])))
    *earlier, last = (span for span in spans if span.text)
    return [*earlier, last._replace(text=last.text.removesuffix("\n"))]
