"""Finds the passage in a frame that a quoted one is a miscopy of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq, Levenshtein

from snapframes.activity.files import changes_files
from snapframes.misreads.citations import citations_of
from snapframes.misreads.sight import Drawn, Frames, Match, Sight, file_lines
from snapframes.misreads.terms import WORD
from snapframes.transcript.message import Part

# A shorter quote is near to too much.
_SHORTEST_CHARS = 12
_LEAST_SIMILARITY = 70
# Part of a longer line is not looked for, since that is slow.
_LONGEST_LINE_CHARS = 500
# So many of a quote's lines are looked for, at so many places each, and so many of those places are compared in full.
_MOST_ANCHORS, _MOST_NEAR_ANCHORS, _MOST_PLACES, _MOST_COMPARED = 40, 2, 50, 4
_SED = re.compile(r"\b(?:sed|perl) +-\w*i")


def misread_passages(quote: str, sight: Sight) -> Iterator[Match]:
    written = [line.rstrip() for line in quote.strip("\r\n").rstrip().split("\n")]
    if len(quote.strip()) < _SHORTEST_CHARS or _is_in(written, sight.texts):
        return
    if not (found := _nearest(written, sight.frames) or _line_around(written, sight.frames)):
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


def _line_around(written: list[str], frames: Frames) -> tuple[list[str], Drawn] | None:
    """Return the line of which a one-line quote is nearly a part. It has the quote's longest word."""
    quote = written[0].strip()
    if len(written) > 1 or not (word := max(WORD.findall(quote), key=len, default="")):
        return None
    lines = [line for line in frames.line_places if word in line and len(quote) < len(line) <= _LONGEST_LINE_CHARS]
    near = process.extractOne(quote, lines[-_MOST_PLACES:], scorer=fuzz.partial_ratio, score_cutoff=_LEAST_SIMILARITY)
    return ([near[0]], frames.drawn[frames.line_places[near[0]][-1][0]]) if near else None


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
    lines = [line.strip() for line in (*old, *new)]
    # A renaming, as by sed, need name only the words. Any other edit holds the lines.
    is_renaming = old_words - new_words and new_words - old_words
    changed = old_words ^ new_words if is_renaming else lines
    later = (block for block in sight.blocks if block.number > drawn.block.number and block.part.is_call)
    for block in (block for block in later if all(piece in block.text for piece in changed)):
        # Many an edit elsewhere holds two common words, or a bracket.
        holds_lines = bool(old_words or new_words) and all(line in block.text for line in lines)
        if _SED.search(block.text) or (changes_files(block.part) and (holds_lines or _quotes(block.part, around))):
            return True
    return False


def _quotes(edit: Part, lines: list[str]) -> bool:
    passage = "\n".join(lines)
    quoted = (line for citation in citations_of(edit) if citation.is_quote for line in citation.text.split("\n"))
    return any(WORD.search(line) and line.strip() in passage for line in quoted)
