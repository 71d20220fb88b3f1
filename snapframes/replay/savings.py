"""What a log's runs would have cost with and without snapframes, and how much of them would have stayed in sight."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from snapframes.compaction.compactor import Compactor
from snapframes.errors import InputError
from snapframes.policies.triggers import PROXY_TRIGGER, Trigger
from snapframes.replay.bill import Bill, Charge
from snapframes.replay.runs import Run
from snapframes.replay.turns import replayed
from snapframes.tokens.meter import Meter
from snapframes.transcript.history import History
from snapframes.transcript.message import Json

FORMAT_VERSION = 1
AS_IT_WAS, DEFAULTS, DENSE, SHAKING = "as_it_was", "defaults", "dense", "shaking"
# By their keys in the document, with what a person calls each.
WAYS = {AS_IT_WAS: "as it was", DEFAULTS: "defaults", DENSE: "dense", SHAKING: "shaking alone"}
COMPACTING = (DEFAULTS, DENSE, SHAKING)
# Less than this rounds to nothing.
_LEAST_LOSS_DOLLARS = 0.005


@dataclass(slots=True)
class Figures:
    """The figures of one replay, or of several together. Characters are counted at each run's last request."""

    dollars: float = 0.0
    input_tokens: int = 0
    peak_tokens: int = 0
    turns: int = 0
    passes: int = 0
    rewrites: int = 0
    unfit_turns: int = 0
    chars: int = 0
    removed_chars: int = 0

    @property
    def in_sight(self) -> float:
        return 1 - self.removed_chars / max(1, self.chars)

    @classmethod
    def pooled(cls, figures: Iterable[Self]) -> Self:
        listed = list(figures)
        sums = {each.name: sum(getattr(one, each.name) for one in listed) for each in fields(cls)}
        return cls(**sums | {"peak_tokens": max((one.peak_tokens for one in listed), default=0)})

    @classmethod
    def from_dict(cls, document: Json) -> Self:
        return cls(**{each.name: document[each.name] for each in fields(cls)})

    def as_dict(self) -> Json:
        return asdict(self) | {"in_sight": self.in_sight}


def simulated(
    run: Run,
    settings: dict[str, Any] | None,
    on_turn: Callable[[], object] = lambda: None,
    *,
    knows_turns_left: bool = False,
) -> tuple[Figures, list[Charge]]:
    """Replay the run through a `Compactor` with these settings, or with none. Return each call's charge as well."""
    compactor = None if settings is None else Compactor(run.profile, typed=run.typed, counter=run.counter, **settings)
    bill, figures, charges = Bill(Meter(run.profile, run.counter), run.caching), Figures(), []
    report = None
    for turn in replayed(run.body, run.profile.wire_format, compactor, run.calls, knows_turns_left=knows_turns_left):
        charge, report = bill.charge(turn), turn.report
        if charge.dollars is None:
            raise InputError(
                f"the prices of {run.profile.model} are not known; give another model with --model, or add them to "
                "its profile, which `snapframes models MODEL --save my.json` writes"
            )
        on_turn()
        charges.append(charge)
        figures.dollars += charge.dollars
        figures.input_tokens += charge.input_tokens
        figures.peak_tokens = max(figures.peak_tokens, charge.input_tokens)
        figures.turns += 1
        if not turn.fits:
            figures.unfit_turns += 1
        if report and report.compacted:
            figures.passes += 1
        if report and report.rewrote_sealed:
            figures.rewrites += 1
    if report:
        figures.chars, figures.removed_chars = sum(block.chars for block in report.blocks), report.lost_chars
    else:
        figures.chars = sum(len(block.text) for block in History(turn.sent).blocks)
    return figures, charges


def savings_of(runs: Sequence[Run], budget: int | None = None, on_turn: Callable[[], object] = lambda: None) -> Json:
    """Return the document for one log. `budget` is the proxy's, and by default comes from the model's window."""
    ways: dict[str, list[Figures]] = {way: [] for way in WAYS}
    checks = []
    for run in runs:
        as_it_was, charges = simulated(run, None, on_turn)
        checks.append(check_of(run, charges))
        proxy = {"budget": budget, "trigger": None if budget else PROXY_TRIGGER}
        defaults, _ = simulated(run, proxy, on_turn)
        # A model that cannot read images gets no frames, whatever their shape.
        dense = simulated(run, proxy | {"shape": "dense"}, on_turn)[0] if run.profile.billing else defaults
        # No pass pays for itself without frames, so shaking is given the room that the defaults took.
        same_room = {"budget": budget, "trigger": Trigger(tokens=defaults.peak_tokens), "max_frames": 0}
        shaking = simulated(run, same_room, on_turn)[0] if defaults.passes else defaults
        for way, figures in zip(WAYS, (as_it_was, defaults, dense, shaking), strict=True):
            ways[way].append(figures)
    return _document({way: Figures.pooled(figures) for way, figures in ways.items()}, checks) | {
        "models": list(dict.fromkeys(run.profile.model for run in runs)),
        "omitted": [asdict(run.omitted) for run in runs],
    }


def total_of(documents: Sequence[Json]) -> Json:
    """Return the document for several logs. Its `losses` are those of the logs that would have cost more."""
    ways = {way: Figures.pooled(Figures.from_dict(one["ways"][way]) for one in documents) for way in WAYS}
    losses = {}
    for way in COMPACTING:
        lost = [dollars for one in documents if (dollars := dollars_lost(one, way))]
        losses[way] = {"files": len(lost), "dollars": sum(lost)}
    return _document(ways, [one["check"] for one in documents]) | {"files": len(documents), "losses": losses}


def dollars_lost(document: Json, way: str) -> float:
    """Return how much more the log would have cost that way, or 0."""
    change: float = document["ways"][way]["dollars"] - document["dollars_before"]
    return change if change >= _LEAST_LOSS_DOLLARS else 0.0


def money(dollars: float) -> str:
    return f"${dollars:,.2f}"


def signed_share(change: float) -> str:
    """Return a change as a whole percentage, with no sign if it rounds to nothing."""
    return f"{change:+.0%}" if round(change, 2) else "0%"


def check_of(run: Run, charges: Sequence[Charge]) -> Json:
    """Compare the charges of a replay without compaction with the log's own, on the turns that it has a bill for."""
    pairs = [(recorded, ours) for recorded, ours in zip(run.recorded, charges, strict=True) if recorded]
    return {
        "turns": len(pairs),
        "recorded_input_tokens": sum(recorded.input_tokens for recorded, _ in pairs),
        "simulated_input_tokens": sum(ours.input_tokens for _, ours in pairs),
        "recorded_dollars": sum(recorded.dollars or 0 for recorded, _ in pairs),
        "simulated_dollars": sum(ours.dollars or 0 for _, ours in pairs),
    }


def pooled_check(checks: Sequence[Json]) -> Json:
    return {name: sum(check[name] for check in checks) for name in checks[0]}


def error_in(check: Json, unit: str) -> float | None:
    """Return by what share the simulation is above the logs in `input_tokens` or `dollars`, if they record any."""
    recorded = check[f"recorded_{unit}"]
    return check[f"simulated_{unit}"] / recorded - 1 if recorded else None


def _document(ways: dict[str, Figures], checks: Sequence[Json]) -> Json:
    return {
        "snapframes_savings": FORMAT_VERSION,
        "simulated": True,
        "dollars_before": ways[AS_IT_WAS].dollars,
        "dollars_after": ways[DEFAULTS].dollars,
        "ways": {way: figures.as_dict() for way, figures in ways.items()},
        "check": pooled_check(checks),
    }
