"""A quick estimate of what a segment would cost, for searching among choices. `draft.py` prices one exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from snapframes.plan import wording
from snapframes.plan.candidates import Candidate
from snapframes.plan.terms import Room, Terms
from snapframes.profiles.billing import cropped_frame

Shares = NDArray[np.float64]

# Frames must beat text by this much: reading them is less sure and costs some output.
_FRAME_MARGIN = 1.05
_FILLING_ROUNDS = 4
# The heading of the notes, the folded note, and a line before the frames.
_NOTES_TOKENS, _FOLDED_TOKENS, _FRAMES_LINE_TOKENS = 70, 60, 16


@dataclass(frozen=True, slots=True)
class Choice:
    """`shares[i]` is how much of block i is shown: all, none, or a head and an end. Before `fold`, none gets a note."""

    shares: Shares
    fold: int = 0


class Costs:
    def __init__(self, candidates: Sequence[Candidate], terms: Terms, room: Room, legend_tokens: int) -> None:
        self._terms, self._room, self._legend_tokens = terms, room, legend_tokens
        self._most_frames = room.images if terms.max_frames is None else min(room.images, terms.max_frames)
        # Rows end short and frames have headers. Raised when a layout shows more waste.
        self.waste = 1.035
        self.text = np.array([candidate.text_tokens for candidate in candidates], float)
        self.protected = np.array([bool(candidate.protection) for candidate in candidates], bool)
        note_tokens = terms.meter.text(wording.shaken_note(candidates[-1].block)[:-1] + "000") if candidates else 0
        self.note = float(note_tokens)
        self._bytes = np.array([candidate.text_bytes for candidate in candidates], float)
        self._area = np.zeros(len(candidates))
        self._best_first = np.empty(0, np.intp)
        self.cheapest = self.text
        if canvas := terms.canvas:
            runs = [candidate.run for candidate in candidates]
            self._area = np.array([run.area_px / (canvas.width * canvas.height) if run else np.inf for run in runs])
            self._frame_tokens = canvas.frame_tokens * (1 + terms.strings_share)
            self.cheapest = np.minimum(self.text, self._area * canvas.frame_tokens)
            gain = self.text / (self._area * self.waste * self._frame_tokens)
            order = np.argsort(-gain, kind="stable")
            self._best_first = order[gain[order] > _FRAME_MARGIN]
            glyphs = sum(len(run.ids) for run in runs if run)
            self._frame_bytes = (
                terms.glyph_bytes * max(1, glyphs) / max(1e-9, self._area[np.isfinite(self._area)].sum())
            )

    def tokens(self, choice: Choice) -> float:
        return self.placed(choice)[0]

    def placed(self, choice: Choice) -> tuple[float, NDArray[np.intp], int]:
        """The cost, the indexes to draw, and the frames that they should take. The rest of what is shown is text."""
        shares = choice.shares
        shaken = np.count_nonzero(shares[choice.fold :] == 0)
        notes = (shaken * self.note + _NOTES_TOKENS if shaken else 0) + (_FOLDED_TOKENS if choice.fold else 0)
        as_text = notes + float((self.text * shares).sum())
        spare_bytes = self._room.bytes - float((self._bytes * shares).sum())
        best = (as_text if spare_bytes >= 0 else math.inf), self._best_first[:0], 0
        drawable = self._best_first[shares[self._best_first] > 0]
        if not len(drawable):
            return best
        areas = self._area[drawable] * shares[drawable] * self.waste
        # Drawing a block adds its frame's bytes and takes away its text's.
        added_bytes = np.cumsum(areas * self._frame_bytes - self._bytes[drawable] * shares[drawable])
        affordable = float(areas[np.maximum.accumulate(added_bytes) <= spare_bytes].sum())
        most = min(affordable + 1e-9, self._most_frames)
        # Under a flat price, what would spill into one more frame may be cheaper as text.
        fillings = [_filling(areas, most), _filling(areas, math.floor(most))]
        if areas.sum() - math.floor(most) < 1:
            # With little to leave out, it should be small blocks, even if a large one gains less for its area.
            largest_first = np.argsort(-areas, kind="stable")
            fillings.append(_filling(areas[largest_first], math.floor(most))[np.argsort(largest_first)])
        for fits in fillings:
            if fits.any():
                framed, area = drawable[fits], float(areas[fits].sum())
                saved = float((self.text[framed] * shares[framed]).sum())
                cost = as_text - saved + self._frames_cost(area) * _FRAME_MARGIN
                if cost < best[0]:
                    best = as_text - saved + self._frames_cost(area), np.sort(framed), math.ceil(area)
        return best

    def _frames_cost(self, area: float) -> float:
        canvas = self._terms.canvas
        assert canvas is not None
        whole = math.ceil(area) - 1
        used = canvas.width, max(1, math.ceil((area - whole) * canvas.height))
        last = canvas.billing.tokens(*cropped_frame(canvas.billing, (canvas.width, canvas.height), used))
        frames = whole * self._frame_tokens + last * (1 + self._terms.strings_share)
        return frames + self._legend_tokens + _FRAMES_LINE_TOKENS


def _filling(areas: NDArray[np.float64], capacity: float) -> NDArray[np.bool_]:
    """Takes blocks in order while they fit, passing over one that does not for smaller ones after it."""
    taken = np.zeros(len(areas), bool)
    for _ in range(_FILLING_ROUNDS):
        small_enough = ~taken & (areas <= capacity)
        if not small_enough.any():
            break
        more = small_enough & (np.cumsum(areas * small_enough) <= capacity)
        capacity -= float(areas[more].sum())
        taken |= more
    return taken
