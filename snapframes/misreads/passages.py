"""Finds the passage in a frame that a quoted one is a miscopy of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq, Levenshtein

from snapframes.activity.files import changes_files
from snapframes.misreads.sight import Drawn, Frames, Match, Sight, file_lines
from snapframes.misreads.terms import WORD

# A shorter quote is near to too much.
_SHORTEST_CHARS = 12
_LEAST_SIMILARITY = 70
# So many of a quote's lines are looked for, at so many places each, and so many of those places are compared in full.
_MOST_ANCHORS, _MOST_NEAR_ANCHORS, _MOST_PLACES, _MOST_COMPARED = 40, 2, 50, 4
_SED = re.compile(r"\b(?:sed|perl) +-\w*i")


def misread_passages(quote: str, sight: Sight) -> Iterator[Match]:
    written = [line.rstrip() for line in quote.strip("\r\n").rstrip().split("\n")]
    if len(quote.strip()) < _SHORTEST_CHARS or _is_in(written, sight.texts):
        return
    if not (found := _nearest(written, sight.frames)):
        return
    exact, drawn = found
    for change in Levenshtein.opcodes(exact, written):
        if change.tag == "equal":
            continue
        old, new = exact[change.src_start : change.src_end], written[change.dest_start : change.dest_end]
        old_around = exact[max(0, change.src_start - 1) : change.src_end + 1]
        new_around = written[max(0, change.dest_start - 1) : change.dest_end + 1]
        if _is_in(new_around, sight.texts) or _is_in(old_around, sight.legible):
            continue
        if _was_edited(old, new, old_around, drawn, sight):
            continue
        if not ("".join(old) and "".join(new)):
            old, new = old_around, new_around
        yield Match("\n".join(new), "\n".join(old), drawn)


def _is_in(lines: list[str], texts: Sequence[str]) -> bool:
    passage, longest = "\n".join(lines), max(lines, key=len).strip()
    holders = (text for text in texts if longest in text)
    return any(passage in text or passage in "\n".join(file_lines(text)) for text in holders)


def _nearest(written: list[str], frames: Frames) -> tuple[list[str], Drawn] | None:
    """Each of the quote's lines votes for where the quote starts, and the likeliest places are compared with it."""
    anchors = sorted(enumerate(line.strip() for line in written), key=lambda anchor: -len(anchor[1]))[:_MOST_ANCHORS]
    votes: Counter[tuple[int, int]] = Counter()
    for rank, (offset, line) in enumerate(anchors):
        if line not in frames.line_places and rank < _MOST_NEAR_ANCHORS:
            near = process.extractOne(
                line, frames.line_places.keys(), scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY
            )
            line = near[0] if near else line
        for index, row in frames.line_places.get(line, [])[-_MOST_PLACES:]:
            votes[index, row - offset] += len(line)
    passages: dict[str, int] = {}
    for index, row in sorted(votes, key=lambda place: (votes[place], place), reverse=True)[:_MOST_COMPARED]:
        for start, end in ((row + a, row + len(written) + b) for a in (0, -1, 1) for b in (0, 1, -1, 2, -2)):
            if lines := frames.lines[index][max(0, start) : max(0, end)]:
                passages.setdefault("\n".join(_trimmed_like(written, lines)), index)
    alike = process.extract(
        "\n".join(written), passages.keys(), scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY, limit=None
    )
    # By characters alone, a quote that skips a long line would be nearer to a passage that stops short of it.
    best = max(
        (text for text, _, _ in alike), key=lambda text: LCSseq.similarity(text.split("\n"), written), default=""
    )
    return (best.split("\n"), frames.drawn[passages[best]]) if best else None


def _trimmed_like(written: list[str], lines: list[str]) -> list[str]:
    """A quote may start and end in the middle of a line."""
    if lines[0].endswith(written[0]):
        lines[0] = written[0]
    if lines[-1].startswith(written[-1]):
        lines[-1] = written[-1]
    return lines


def _was_edited(old: list[str], new: list[str], around: list[str], drawn: Drawn, sight: Sight) -> bool:
    """Return whether the model has itself made this change since, so that the frame is out of date."""
    old_words, new_words = (set(WORD.findall("\n".join(lines))) for lines in (old, new))
    # A renaming, as by sed, need name only the words. Any other edit holds the lines.
    is_renaming = old_words - new_words and new_words - old_words
    changed = old_words ^ new_words if is_renaming else [line.strip() for line in (*old, *new)]
    later = (block for block in sight.blocks if block.number > drawn.block.number and block.part.is_call)
    edits = (block.text for block in later if changes_files(block.part) or _SED.search(block.text))
    if not (old_words or new_words):
        # Nearly every edit holds a blank line or a bracket, so only a line beside it says that this is the place.
        beside = [line.strip() for line in around if WORD.search(line)]
        edits = (text for text in edits if not beside or any(line in text for line in beside))
    return any(all(piece in text for piece in changed) for text in edits)
