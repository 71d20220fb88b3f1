"""The one solver: start with every block at its best option, and take downgrades in order until the segment fits.

It works on estimates. `draft.py` then prices a solution exactly, and the difference comes back as a `Correction`.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from snapframes.plan.exact_strings import strings_shares
from snapframes.plan.options import ATTACHED, FORM, SHARE, Choice, Downgrades, Indexes, Options
from snapframes.plan.settings import PassSettings
from snapframes.plan.sums import weighted_sum

# Rows end short, and frames have headers.
_LAYOUT_WASTE = 1.04
_FRAMES_LINE_TOKENS = 20
# The last block to be cut is cut to within this many characters.
_CUT_STEP_CHARS = 64


class Room(NamedTuple):
    """What a new segment may take. `frames` counts towards `images` too."""

    tokens: int
    images: int
    bytes: int
    frames: int


@dataclass(frozen=True, slots=True)
class Correction:
    """By how much exact prices exceeded the estimates: a factor for each form's frames, and sums for the text."""

    frames: Mapping[int, float] = field(default_factory=dict)
    tokens: int = 0
    bytes: int = 0


@dataclass(frozen=True, slots=True)
class Task:
    """What to fit, and into what."""

    options: Options
    room: Room
    # What stands for the blocks that are gone, in tokens, given what those would have cost.
    stand_in_tokens: Callable[[float], int]
    legend_tokens: int
    # The history that later passes should be able to append, in tokens of text.
    ahead_tokens: int
    # An appended segment may not be denser than the frames before it, or older history would be the sharper.
    densest_form: int


@dataclass(frozen=True, slots=True)
class Solution:
    """`forms` are those of `choice`, but for the blocks that are cheaper as text or have no frame left."""

    choice: Choice
    forms: Indexes
    # For each form, the frames that it should take before any correction.
    frames: list[float]
    # The blocks that are sent as text, and the lines that announce frames.
    written_tokens: float
    stand_in_tokens: int
    tokens: float
    ahead_tokens: float
    images: int
    bytes: float

    def fits(self, room: Room) -> bool:
        return (
            self.tokens + self.ahead_tokens <= room.tokens and self.images <= room.images and self.bytes <= room.bytes
        )


class Solver:
    def __init__(self, task: Task, settings: PassSettings, correction: Correction) -> None:
        self._task, self._options, self._settings, self._correction = task, task.options, settings, correction
        ladder = task.options.ladder
        self._waste = np.array([correction.frames.get(form, _LAYOUT_WASTE) for form in range(len(ladder) + 1)])
        self._with_strings = [1.0, *(1 + strings_shares(rung.canvas, settings)[0] for rung in ladder)]
        self._frame_tokens = np.array([0, *(rung.canvas.frame_tokens for rung in ladder)]) * self._with_strings
        self._best = task.options.best
        self._smaller = task.options.smaller(task.densest_form)

    def at_best(self) -> Solution | None:
        """Return every block at its best option, if that fits."""
        return self._if_it_fits(self._best)

    def whole(self) -> Solution | None:
        """Return the sharpest solution that deletes nothing, if one fits."""
        return self.at_best() or self._first_fit(self._best, self._smaller)

    def smallest_whole(self) -> Solution | None:
        return self._if_it_fits(self._smallest())

    def smallest(self) -> Solution:
        """Return the smallest solution that deletes nothing, whether or not it fits."""
        return self._priced(self._smallest())

    def lossy(self) -> Solution | None:
        """Return the solution that loses least, once everything is drawn as small as it may be."""
        start = self._within_route(self._smallest())
        return self._if_it_fits(start) or self._first_fit(start, self._options.losses)

    def barest(self) -> Solution:
        """Return what is left after every downgrade, whether or not it fits."""
        losses = self._options.losses
        return self._priced(losses.applied(self._smallest(), len(losses)))

    def _smallest(self) -> Choice:
        return self._smaller.applied(self._best, len(self._smaller))

    def _if_it_fits(self, choice: Choice) -> Solution | None:
        solution = self._priced(choice)
        return solution if solution.fits(self._task.room) else None

    def _first_fit(self, start: Choice, downgrades: Downgrades) -> Solution | None:
        if not (len(downgrades) and self._if_it_fits(downgrades.applied(start, len(downgrades)))):
            return None
        count = _least(len(downgrades), lambda count: self._if_it_fits(downgrades.applied(start, count)))
        choice, last = downgrades.applied(start, count), max(0, count - 1)
        if downgrades.rows[last] != SHARE:
            return self._priced(choice)

        # The last downgrade need not be taken in full: a head and an end of its block can use the room that is left.
        block = downgrades.blocks[last]
        before, after = downgrades.applied(start, last)[SHARE, block], choice[SHARE, block]
        chars = max(1, len(self._options.texts[block]))
        shortest, most_steps = self._settings.tuning.shortest_excerpt_chars / chars, math.ceil(chars / _CUT_STEP_CHARS)

        def partly(steps: int) -> Choice:
            share = before + (after - before) * steps / most_steps
            choice[SHARE, block] = share if share >= shortest and steps < most_steps else after
            return choice

        return self._priced(partly(_least(most_steps, lambda steps: self._if_it_fits(partly(steps)))))

    def _within_route(self, choice: Choice) -> Choice:
        """Remove the oldest attachments that break the route's limits. Removing text first would not mend those."""
        options, room = self._options, self._task.room
        attached = choice[ATTACHED] * options.media[1:]
        for_frames = math.ceil((options.frames[-1] * choice[SHARE]).sum() * _LAYOUT_WASTE)
        for_text = weighted_sum(options.text_bytes, choice[SHARE])
        limits = max(room.images // 2, room.images - for_frames), max(room.bytes // 2, room.bytes - for_text)
        from_newest = np.cumsum(attached[:, ::-1], axis=1)[:, ::-1]
        choice[ATTACHED, (from_newest > np.array(limits)[:, None]).any(axis=0) & options.detachable] = 0
        return choice

    def _priced(self, choice: Choice) -> Solution:
        """Under a flat price, what would spill into one more frame may be cheaper as text; and so may all of it."""
        options, room = self._options, self._task.room
        choice = options.with_short_results(choice)
        attached_images = int(weighted_sum(options.media[1], choice[ATTACHED]))
        solutions = [self._with_frames(choice, min(room.frames, room.images - attached_images))]
        frames, fewer = solutions[0].images - attached_images, set()
        if any(rung.canvas.is_priced_flat for rung in options.ladder):
            fewer.add(frames - 1)
        as_text = weighted_sum(options.text_tokens, choice[SHARE]) + self._correction.tokens
        if as_text < solutions[0].tokens or solutions[0].bytes > room.bytes:
            fewer.add(0)
        solutions += [self._with_frames(choice, count) for count in sorted(fewer) if 0 <= count < frames]
        return min(solutions, key=lambda solution: (solution.bytes > room.bytes, solution.tokens))

    def _with_frames(self, choice: Choice, most_frames: int) -> Solution:
        """Draw the oldest blocks first, as far as the frames and the bytes go. The rest of what is shown is text."""
        options, task, correction = self._options, self._task, self._correction
        shares, forms = choice[SHARE], choice[FORM].astype(np.intp)
        as_text, text_bytes = options.text_tokens * shares, options.text_bytes * shares
        unit_frames = options.frames[forms, np.arange(len(forms))]
        frames = unit_frames * shares * self._waste[forms]
        media_tokens, images, media_bytes = (weighted_sum(amounts, choice[ATTACHED]) for amounts in options.media)
        drawn_tokens = unit_frames * self._waste[forms] * self._frame_tokens[forms]
        is_cheaper = (forms > 0) & (drawn_tokens * self._settings.tuning.frame_margin < options.text_tokens)
        gone_tokens = weighted_sum(np.where(is_cheaper, drawn_tokens, options.text_tokens), shares == 0)

        drawn = is_cheaper & (shares > 0)
        size_bytes = text_bytes.sum() + media_bytes + correction.bytes
        added_bytes = np.where(drawn, options.glyphs * shares * self._settings.glyph_bytes - text_bytes, 0)
        drawn &= np.maximum.accumulate(np.cumsum(added_bytes)) <= task.room.bytes - size_bytes
        tokens, written_tokens, by_form = media_tokens, 0.0, [0.0] * len(self._waste)
        for form in range(len(options.ladder), 0, -1):
            wanted = drawn & (forms == form)
            drawn &= ~wanted | (np.cumsum(frames * wanted) <= most_frames)
            if used := weighted_sum(frames, drawn & wanted):
                tokens += options.ladder[form - 1].canvas.tokens_for(used) * self._with_strings[form]
                written_tokens += _FRAMES_LINE_TOKENS
                by_form[form] = used / self._waste[form]
                most_frames, images = most_frames - math.ceil(used), images + math.ceil(used)
        if drawn.any():
            tokens += task.legend_tokens

        written_tokens += weighted_sum(as_text, ~drawn)
        stand_in_tokens = task.stand_in_tokens(gone_tokens)
        newest_form = forms[forms > 0][-1] if forms.any() else 0
        return Solution(
            choice=choice,
            forms=np.where(drawn, forms, 0),
            frames=by_form,
            written_tokens=written_tokens,
            stand_in_tokens=stand_in_tokens,
            tokens=tokens + written_tokens + stand_in_tokens + correction.tokens,
            ahead_tokens=task.ahead_tokens * options.densities[newest_form],
            images=int(images),
            bytes=float(size_bytes) + weighted_sum(added_bytes, drawn),
        )


def _least(most: int, holds: Callable[[int], object]) -> int:
    """Return the least count that `holds`, given that `most` does."""
    return bisect_left(range(most), True, key=lambda count: bool(holds(count)))
