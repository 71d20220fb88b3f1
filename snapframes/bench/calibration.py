"""Walks the shapes from sparse to dense, and writes the ladder that a model's readings earn into its profile."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto

from snapframes.bench.billing_check import BillingCheck
from snapframes.bench.marking import Verdict
from snapframes.bench.run import Job
from snapframes.bench.scores import Score, pooled
from snapframes.errors import SnapframesError
from snapframes.frames.ladder import ladder_for
from snapframes.frames.shapes import SHAPE_NAMES
from snapframes.profiles.profile import Grade, Profile

# Judgement: a shape that is read this well is better than deleting. Less will do if a misread can be looked up.
_LEAST_FIDELITY, _LEAST_FIDELITY_WITH_RECALL = 0.7, 0.4
# A profile takes no fidelity of zero, which a shape could have if the accuracy asked for is very low.
_SMALLEST_FIDELITY = 0.01


class _Place(Enum):
    """What a shape's readings earn it."""

    USUAL = auto()
    IN_PLACE_OF_DELETING = auto()
    WITH_RECALL = auto()
    NONE = auto()


@dataclass(frozen=True, slots=True)
class Ladder:
    """`scores` are those of the shapes tried, in order, and `grades` those of the shapes that earned a place.

    `shape` is the densest that met the accuracy, and is empty if none did.
    """

    scores: list[Score]
    grades: tuple[Grade, ...]
    shape: str
    accuracy: float


def shapes_to_try(profile: Profile) -> list[str]:
    """Return the shapes that could be on this model's ladder, from sparse to dense.

    Under a flat price a smaller face on a smaller frame can cost more. That is judged by full frames, as a compactor
    does, since a short suite takes one frame in any shape.
    """
    every_shape = replace(profile, shape=SHAPE_NAMES[0], ladder=tuple(Grade(name, 1.0) for name in SHAPE_NAMES))
    return [rung.name for rung in ladder_for(every_shape, None, has_recall=True)]


def climb(rungs: Sequence[Sequence[Job]], work: Callable[[Sequence[Job]], object], accuracy: float) -> Ladder:
    """Each rung is one shape's jobs. The climb stops at the first that earns no place."""
    scores: list[Score] = []
    grades: list[Grade] = []
    shape, above = "", _Place.USUAL
    for jobs in rungs:
        work(jobs)
        (score,) = pooled([job.reading for job in jobs])
        scores.append(score)
        # A denser shape is never read better than a sparser one but by chance, so it earns no more.
        place = max(above, _place(score, accuracy), key=lambda place: place.value)
        if place is _Place.USUAL:
            shape = score.condition
        if place is _Place.NONE or not shape:
            break
        fidelity = min(_fidelity(score), grades[-1].fidelity if grades else 1.0)
        grades.append(Grade(score.condition, max(_SMALLEST_FIDELITY, round(fidelity, 3)), place is _Place.WITH_RECALL))
        above = place
    return Ladder(scores, tuple(grades), shape, accuracy)


def calibrated(profile: Profile, ladder: Ladder, check: BillingCheck, today: date) -> Profile:
    recipe = ladder.scores[0].readings[0].recipe
    seeds = ", ".join(str(reading.recipe.seed) for reading in ladder.scores[0].readings)
    results = "; ".join(
        f"{score.readings[0].shape}: {score.exact.right}/{len(score.marks)} exact, hashes and numbers "
        f"{score.hashes_and_numbers.right}/{sum(mark.question.is_hash_or_number for mark in score.marks)}"
        for score in ladder.scores
    )
    evidence = (
        f"snapframes calibrate, {today}, read by {ladder.scores[0].reader}, aiming at {ladder.accuracy * 100:g}% "
        f"(suite v{recipe.version}, {recipe.language}, {recipe.chars:,} characters, seeds {seeds}). {results}"
    )
    notes = list(profile.notes)
    if check.verdict in ("bounded", "unchecked"):
        notes.append(check.summary)
    if not ladder.shape:
        notes.append(f"{profile.model} read no shape well enough when it was calibrated, so it gets no frames")
    return replace(
        profile,
        billing=check.billing if ladder.shape else None,
        shape=ladder.shape or profile.shape,
        shape_evidence=evidence,
        ladder=ladder.grades,
        source="; ".join(filter(None, (profile.source, f"on {today} {check.summary}"))),
        notes=tuple(dict.fromkeys(notes)),
    )


def _place(score: Score, accuracy: float) -> _Place:
    """A refusal counts against a shape, since frames that are refused are of no use. An error counts neither way."""
    errors = [mark.given for mark in score.marks if mark.verdict is Verdict.ERROR]

    def place_with(right: int) -> _Place:
        if right / len(score.marks) >= accuracy:
            return _Place.USUAL
        fidelity = (right - _confident_misreads(score)) / len(score.marks)
        if fidelity >= _LEAST_FIDELITY:
            return _Place.IN_PLACE_OF_DELETING
        return _Place.WITH_RECALL if fidelity >= _LEAST_FIDELITY_WITH_RECALL else _Place.NONE

    worst, best = place_with(score.exact.right), place_with(score.exact.right + len(errors))
    if worst is not best:
        raise SnapframesError(
            f"{len(errors)} questions on {score.condition} got no answer, so it cannot be judged: {errors[0]}"
        )
    return worst


def _fidelity(score: Score) -> float:
    """Return the share that was read right, less the share that was misread with confidence."""
    answered = sum(mark.verdict is not Verdict.ERROR for mark in score.marks)
    return (score.exact.right - _confident_misreads(score)) / answered


def _confident_misreads(score: Score) -> int:
    return sum(mark.sure for mark in score.marks if mark.verdict is Verdict.WRONG)
