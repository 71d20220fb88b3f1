"""Flows glyphs into rows and frames. The planner prices a layout and the rasteriser draws the same one."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from snapframes.errors import InputError
from snapframes.frames.atlas import Atlas, atlas_for
from snapframes.frames.glyphs import GlyphIds, Run, label_ids
from snapframes.frames.marks import LABEL_BASE, is_line_break
from snapframes.frames.shapes import shape_for
from snapframes.profiles.billing import Billing, cropped_frame, full_frame
from snapframes.profiles.profile import Profile

MARGIN_PX = 2
# A word longer than this is split at the row's end rather than leave a wide gap.
_LONGEST_WHOLE_WORD = 24
_SMALLEST_SIDE_PX = 256
# Enough for 100 million characters on the smallest frames of any known model.
MOST_FRAMES = 30_000


@dataclass(frozen=True)
class Canvas:
    """A shape as one model gets it: the full frame's size and its price."""

    atlas: Atlas
    billing: Billing
    width: int
    height: int

    @cached_property
    def frame_tokens(self) -> int:
        return self.billing.tokens(self.width, self.height) + self.billing.per_image_tokens

    @cached_property
    def chars_per_token(self) -> float:
        """Roughly, for English and code."""
        glyph_px = self.atlas.advance[list(b"the quick_fox(1)")].mean() * self.atlas.shape.pitch_px
        return float(self.width * self.height / glyph_px / self.frame_tokens)

    @cached_property
    def is_priced_flat(self) -> bool:
        """Whether a frame that is nearly empty costs as much as a full one."""
        return self.tokens_for(1 / self.height) == self.frame_tokens

    def tokens_for(self, frames: float) -> int:
        """Return the price of text that fills this many frames. The last one is cropped where that is cheaper."""
        whole = math.ceil(frames) - 1
        used = self.width, max(1, math.ceil((frames - whole) * self.height))
        last = self.billing.tokens(*cropped_frame(self.billing, (self.width, self.height), used))
        return whole * self.frame_tokens + last + self.billing.per_image_tokens


@dataclass(frozen=True, slots=True)
class Page:
    """A frame yet to be drawn. Row i holds `ids[row_starts[i]:row_starts[i + 1]]`; `runs` indexes what is on it."""

    number: int
    header: GlyphIds
    ids: GlyphIds
    row_starts: Sequence[int]
    row_heights: Sequence[int]
    width: int
    height: int
    tokens: int
    runs: range


def canvas_for(profile: Profile, shape_name: str | None = None) -> Canvas:
    if profile.billing is None:
        raise InputError(f"{profile.model} cannot read images, so it gets no frames; choose a vision model")
    shape = shape_for(shape_name or profile.shape, profile.provider)
    side = min(shape.side_px, profile.limits.side_px, profile.limits.many_images_side_px)
    width, height = full_frame(profile.billing, side)
    if min(width, height) < _SMALLEST_SIDE_PX:
        raise InputError(f"the profile of {profile.model} allows frames of {width}x{height} px, too small to use")
    return Canvas(atlas_for(shape), profile.billing, width, height)


def lay_out(runs: Sequence[Run], canvas: Canvas, first_number: int = 1) -> list[Page]:
    if not runs:
        return []
    _check_frame_count(runs, canvas)
    ids = np.concatenate([run.ids for run in runs]) if len(runs) > 1 else runs[0].ids
    run_starts = [0, *accumulate(len(run.ids) for run in runs)]
    pages: list[Page] = []
    position = 0
    while position < len(ids):
        first = bisect_right(run_starts, position) - 1
        number = first_number + len(pages)
        continued = runs[first].label if position > run_starts[first] else ""
        title = f"frame {number}, {continued} continued" if continued else f"frame {number}"
        header = np.append(label_ids(title), np.uint16(ord(" ")))
        header = header[: bisect_right(np.cumsum(canvas.atlas.advance[header]).tolist(), canvas.width * 3 // 4)]
        row_starts, row_heights, last_row_px = _fill(ids, position, header, canvas)
        end = position + row_starts[-1]
        size = canvas.width, canvas.height
        if end == len(ids):
            used_width = last_row_px + 2 * MARGIN_PX if len(row_heights) == 1 else canvas.width
            size = cropped_frame(canvas.billing, size, (used_width, sum(row_heights) + MARGIN_PX))
        on_page = range(first, bisect_left(run_starts, end))
        tokens = canvas.billing.tokens(*size)
        pages.append(Page(number, header, ids[position:end], row_starts, row_heights, *size, tokens, on_page))
        position = end
    return pages


def _check_frame_count(runs: Sequence[Run], canvas: Canvas) -> None:
    frames = int(sum(len(run.ids) for run in runs) / (canvas.chars_per_token * canvas.frame_tokens))
    if frames > MOST_FRAMES:
        raise InputError(f"this would take about {frames:,} frames and the limit is {MOST_FRAMES:,}; draw it in parts")


def _fill(ids: GlyphIds, position: int, header: GlyphIds, canvas: Canvas) -> tuple[Sequence[int], Sequence[int], int]:
    """The rows of one frame: where they start, how high they are, and how wide the last one is."""
    atlas = canvas.atlas
    pitch, row_px = atlas.shape.pitch_px, canvas.width - 2 * MARGIN_PX
    narrowest = atlas.shape.cell_px or 2
    window = ids[position : position + (canvas.height // pitch) * (row_px // narrowest) + 1]
    indices = window.astype(np.intp)
    right_edges = np.cumsum(atlas.advance.take(indices), dtype=np.int32).data
    heights = atlas.row_height.take(indices)
    tall = (heights > pitch).tobytes()
    in_label = (window >> 8 == LABEL_BASE >> 8).tobytes()
    ends_word = ((window == ord(" ")) | is_line_break(window)).tobytes()

    # Lists would take ten times the memory, and every page is held until the last is drawn.
    row_starts, row_heights = array("i", [0]), array("B")
    start, used_px, last_row_px, room_px = 0, 0, 0, canvas.height - MARGIN_PX
    indent_px = int(atlas.advance[header].sum())
    while start < len(window):
        end = bisect_right(right_edges, used_px + row_px - indent_px, start)
        if end < len(window):
            if in_label[end]:
                end = max(start, in_label.rfind(0, start, end)) + 1 if in_label.find(0, start, end) >= 0 else end
            elif (gap := ends_word.rfind(1, max(start, end - _LONGEST_WHOLE_WORD), end)) >= 0:
                end = gap + 1
        height = pitch if tall.find(1, start, end) < 0 else int(heights[start:end].max())
        if height > room_px:
            break
        room_px -= height
        row_starts.append(end)
        row_heights.append(height)
        last_row_px = indent_px + right_edges[end - 1] - used_px
        start, used_px, indent_px = end, right_edges[end - 1], 0
    return row_starts, row_heights, last_row_px
