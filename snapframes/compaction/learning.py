"""What a conversation's misreads do to the ladder of its later passes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from snapframes.frames.ladder import Rung

# These are judgements. A slip or two proves nothing, and one more should end the use of a rung that holds little more
# than the one above it.
_FORGIVEN_MISREADS = 2
_FIDELITY_LEFT_BY_A_MISREAD = 0.75
# The sharpest rung has none above it to be compared with, and is failing once this share of its fidelity is left.
_FAILING_SHARE = 0.5

Ladder = tuple[Rung, ...]


class Lesson(NamedTuple):
    ladder: Ladder
    warnings: tuple[str, ...]


def lesson_of(misreads: Mapping[str, int], ladder: Ladder, sharper: Ladder) -> Lesson:
    """`sharper` are the rungs above the ladder's first. One of them is used only if the whole ladder fails."""
    rungs = (*sharper, *ladder)
    trusted = _trusted(rungs, misreads)
    learnt = trusted[len(sharper) :] or trusted[-1:]
    warnings = []
    for rung in rungs:
        if (count := misreads.get(rung.name, 0)) > _FORGIVEN_MISREADS:
            if rung is rungs[0]:
                outcome = "no sharper shape is allowed; consider another shape=, or max_frames=0"
            elif any(rung.name == kept.name for kept in trusted):
                outcome = "passes now value that shape less"
            else:
                outcome = "passes no longer draw so small"
            warnings.append(f"the model has misread {rung.name} frames in {count} calls, and {outcome}")
    return Lesson(learnt, tuple(warnings))


def _trusted(rungs: Ladder, misreads: Mapping[str, int]) -> Ladder:
    """Return the rungs with less fidelity from each misread one down.

    They end before the first misread rung that gives back less for a token than the one above it.
    """
    trusted: list[Rung] = []
    share = 1.0
    for rung in rungs:
        counted = max(0, misreads.get(rung.name, 0) - _FORGIVEN_MISREADS)
        share *= _FIDELITY_LEFT_BY_A_MISREAD**counted
        lowered = replace(rung, fidelity=rung.fidelity * share)
        if not trusted and share < _FAILING_SHARE:
            return (rung,)
        if trusted and counted and _read_per_token(lowered) <= _read_per_token(trusted[-1]):
            break
        trusted.append(lowered)
    return tuple(trusted)


def _read_per_token(rung: Rung) -> float:
    return rung.fidelity * rung.canvas.chars_per_token
