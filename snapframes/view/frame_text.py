"""The text on each frame, found by laying a segment's text out again."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from snapframes.frames.atlas import Atlas
from snapframes.frames.draw import Frame
from snapframes.frames.glyphs import Run, glyph_run, glyph_runs
from snapframes.frames.layout import Page, canvas_for, lay_out
from snapframes.frames.marks import is_line_break
from snapframes.frames.noise import clean
from snapframes.frames.shapes import SHAPE_NAMES
from snapframes.plan.state import Decision, Fate, Segment, Step
from snapframes.plan.summaries import SUMMARY_LABEL
from snapframes.profiles.profile import Profile
from snapframes.transcript.history import Block


class Stretch(NamedTuple):
    """What one frame shows of a block, or of a summary if `number` is 0, and the rows of pixels that it takes."""

    number: int
    label: str
    text: str
    is_continued: bool = False
    top_px: int = 0
    bottom_px: int = 0


def frame_texts(segment: Segment, blocks: Mapping[int, Block], profile: Profile) -> tuple[list[list[Stretch]], bool]:
    """Return what each frame shows, and whether that is exact.

    It is not if this version, with this profile, would draw other frames. Each block is then given whole.
    """
    first = segment.last_frame - len(segment.frames) + 1
    drawn = sorted((each for each in segment.decisions if each.frames), key=lambda each: (each.frames[0], each.number))
    altered = dict(segment.altered)

    def whole(decision: Decision) -> Stretch:
        # A segment of format 1 has no altered texts, but cleaning can be done again.
        text = altered[decision.number] if decision.number in altered else clean(blocks[decision.number].text)
        return Stretch(decision.number, decision.label, text)

    sheets = [list(map(whole, of_shape)) for _, of_shape in groupby(drawn, lambda decision: decision.shape)]
    if segment.summary:
        labels = (SUMMARY_LABEL.match(piece) for piece in segment.pieces if isinstance(piece, str))
        sheets.append([Stretch(0, next(filter(None, labels))[0].strip("[]\n"), segment.summary)])
    shown: list[list[Stretch]] = []
    for texts in sheets:
        shown += _laid_out(texts, segment.frames[len(shown) :], first + len(shown), profile)
    is_known = all(decision.number in altered for decision in drawn if _was_shortened(decision))
    if is_known and len(shown) == len(segment.frames):
        return shown, True
    shown = [[] for _ in segment.frames]
    for decision in drawn:
        for number in decision.frames:
            shown[number - first].append(whole(decision)._replace(is_continued=number > decision.frames[0]))
    return shown, False


def _was_shortened(decision: Decision) -> bool:
    return decision.fate is not Fate.FRAME or decision.step is not Step.CLEANING


def _laid_out(texts: list[Stretch], frames: list[Frame], first_number: int, profile: Profile) -> list[list[Stretch]]:
    """Return the texts split among the first of `frames`, or nothing if they would not give those frames."""
    if not frames or frames[0].shape not in SHAPE_NAMES or profile.billing is None:
        return []
    canvas = canvas_for(profile, frames[0].shape)
    runs = glyph_runs([(text.label, text.text) for text in texts], canvas.atlas)
    pages = lay_out(runs, canvas, first_number)
    expected = [(page.width, page.height, canvas.atlas.shape.version) for page in pages]
    if expected != [(frame.width, frame.height, frame.shape_version) for frame in frames[: len(pages)]]:
        return []
    page_starts = [0, *accumulate(len(page.ids) for page in pages)]
    run_starts = [0, *accumulate(len(run.ids) for run in runs)]
    on_pages: list[list[Stretch]] = [[] for _ in pages]
    for text, run, start, end in zip(texts, runs, run_starts, run_starts[1:], strict=False):
        first, last = bisect_right(page_starts, start) - 1, bisect_right(page_starts, end - 1) - 1
        breaks = _offsets(text.text, run, [edge - start for edge in page_starts[first + 1 : last + 1]], canvas.atlas)
        edges = [0, *breaks, len(text.text)]
        for place, index in enumerate(range(first, last + 1)):
            rows = _rows_px(pages[index], start - page_starts[index], end - page_starts[index])
            part = text.text[edges[place] : edges[place + 1]]
            on_pages[index].append(Stretch(text.number, text.label, part, place > 0, *rows))
    return on_pages


def _rows_px(page: Page, start: int, end: int) -> tuple[int, int]:
    """Return the top of the row that holds the page's glyph `start`, and the bottom of the one before `end`."""
    first, last = max(0, bisect_right(page.row_starts, start) - 1), bisect_right(page.row_starts, end - 1)
    return sum(page.row_heights[:first]), sum(page.row_heights[:last])


def _offsets(text: str, run: Run, glyph_counts: Sequence[int], atlas: Atlas) -> list[int]:
    """How much of `text` the first so many glyphs of its run draw. Line breaks are glyphs, and locate the line."""
    if not glyph_counts:
        return []
    label_glyphs = len(glyph_run(run.label, "", atlas).ids)
    glyph_starts = [label_glyphs, *(np.flatnonzero(is_line_break(run.ids)) + 1).tolist()]
    glyph_starts.append(len(run.ids) + 1)
    lines = text.split("\n")
    char_starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def glyphs_alone(line: str) -> int:
        return len(glyph_run("", line, atlas).ids)

    def offset(glyphs: int) -> int:
        row = max(0, bisect_right(glyph_starts, glyphs) - 1)
        line, within = lines[row], glyphs - glyph_starts[row]
        if within <= 0:
            return char_starts[row]
        # A line's number or path may be drawn shorter because of the line above.
        within += glyphs_alone(line) - (glyph_starts[row + 1] - glyph_starts[row] - 1)
        return char_starts[row] + bisect_right(range(1, len(line) + 1), within, key=lambda n: glyphs_alone(line[:n]))

    return [offset(glyphs) for glyphs in glyph_counts]
