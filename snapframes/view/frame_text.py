"""The text on each frame. A result keeps only pixels, so the text is laid out again and checked against them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from snapframes.frames.atlas import Atlas
from snapframes.frames.draw import Frame, draw
from snapframes.frames.glyphs import Run, glyph_run
from snapframes.frames.layout import Canvas, lay_out
from snapframes.frames.marks import LINE_BREAK
from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.candidates import SHAKEABLE
from snapframes.plan.repeats import folded_repeats
from snapframes.plan.state import Decision, Fate
from snapframes.transcript.history import Block

# A block's number, and the stretch of its text that is on one frame.
Stretch = tuple[int, str]

_VERBATIM = ("pinned", "typed", "first request", "latest request")
_NOT_IN_A_SEGMENT = ("tail", "instructions")


def frame_texts(
    frames: Sequence[Frame],
    blocks: Mapping[int, Block],
    decisions: Sequence[Decision],
    canvas: Canvas,
    recall_tool: str,
) -> list[list[Stretch]] | None:
    """What each frame shows. None unless that text, drawn again, gives the very same frames."""
    framed = [decision for decision in decisions if decision.frames]
    texts = _texts_as_sent(blocks, decisions, recall_tool)
    runs = [glyph_run(decision.label, texts[decision.number], canvas.atlas) for decision in framed]
    pages = lay_out(runs, canvas)
    if draw(pages, canvas.atlas) != list(frames):
        return None
    run_starts = [0, *accumulate(len(run.ids) for run in runs)]
    page_ends = list(accumulate(len(page.ids) for page in pages))
    shown: list[list[Stretch]] = [[] for _ in pages]
    for decision, run, start, end in zip(framed, runs, run_starts, run_starts[1:], strict=False):
        first, last = bisect_right(page_ends, start), bisect_right(page_ends, end - 1)
        text = texts[decision.number]
        edges = [0, *_offsets(text, run, [edge - start for edge in page_ends[first:last]], canvas.atlas), len(text)]
        for index in range(last - first + 1):
            shown[first + index].append((decision.number, text[edges[index] : edges[index + 1]]))
    return shown


def _texts_as_sent(blocks: Mapping[int, Block], decisions: Sequence[Decision], recall_tool: str) -> dict[int, str]:
    texts, whole = {}, []
    for decision in decisions:
        if not decision.frames and (decision.reason in _NOT_IN_A_SEGMENT or decision.fate is not Fate.TEXT):
            continue
        block, verbatim = blocks[decision.number], decision.reason in _VERBATIM
        notes = [wording.media_note(media, kept=decision.fate in (Fate.TEXT, Fate.FRAME)) for media in block.part.media]
        text = "\n".join(filter(None, (block.text if verbatim else clean(block.text), *notes)))
        if decision.shown_chars != decision.chars:
            text = wording.cut_text(block, text, decision.shown_chars, recall_tool)
        else:
            whole.append((block.number, text, block.kind in SHAKEABLE and not verbatim))
        texts[block.number] = text
    return texts | folded_repeats(whole) if any(decision.step == "repeats" for decision in decisions) else texts


def _offsets(text: str, run: Run, glyph_counts: Sequence[int], atlas: Atlas) -> list[int]:
    """How much of `text` the first so many glyphs of its run draw. Line breaks are glyphs, and locate the line."""
    if not glyph_counts:
        return []
    label_glyphs = len(glyph_run(run.label, "", atlas).ids)
    glyph_starts = [label_glyphs, *(np.flatnonzero(run.ids == ord(LINE_BREAK)) + 1).tolist()]
    lines = text.split("\n")
    char_starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def offset(glyphs: int) -> int:
        row = max(0, bisect_right(glyph_starts, glyphs) - 1)
        line, within = lines[row], glyphs - glyph_starts[row]
        if line.isascii() and line.isprintable() and "  " not in line:
            return char_starts[row] + max(0, within)
        lengths = range(1, len(line) + 1)
        return char_starts[row] + bisect_right(lengths, within, key=lambda n: len(glyph_run("", line[:n], atlas).ids))

    return [offset(glyphs) for glyphs in glyph_counts]
