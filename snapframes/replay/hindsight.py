"""Where each thing that the agent went on to use was when it used it: in text, in a frame, or removed."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from snapframes.compaction.compactor import Compactor
from snapframes.compaction.report import Report
from snapframes.frames.shapes import SHAPE_NAMES
from snapframes.plan import wording
from snapframes.replay.bill import Bill
from snapframes.replay.needs import Holders, NeedKind, needs_of
from snapframes.replay.turns import Turn, replayed
from snapframes.tokens.meter import Meter
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Json
from snapframes.wire.request import read_request

TEXT, REMOVED = "text", "removed"


@dataclass(slots=True)
class Hindsight:
    """The figures of one replay, or the sum of several. `places` counts needs by their kind and where they were."""

    places: Counter[tuple[NeedKind, str]] = field(default_factory=Counter)
    turns: int = 0
    unfit_turns: int = 0
    passes: int = 0
    rewrites: int = 0
    dollars: float | None = 0.0

    def as_dict(self) -> Json:
        needs = {
            kind.value: {place: self.places[kind, place] for place in (TEXT, *SHAPE_NAMES, REMOVED)}
            for kind in NeedKind
        }
        counts = {name: getattr(self, name) for name in ("turns", "unfit_turns", "passes", "rewrites", "dollars")}
        return {"needs": needs, **counts}


def hindsight(
    body: Json, format: str, compactor: Compactor, typed: Callable[[str], bool | None] | None, when: datetime
) -> Hindsight:
    history = History(read_request(body, "", format=format).messages, typed)
    holders, bill, figures = Holders(history.blocks), Bill(Meter(compactor.profile)), Hindsight()
    for turn in replayed(body, format, compactor, now=when.timestamp()):
        figures.turns += 1
        if turn.report is None:
            figures.unfit_turns += 1
        else:
            dollars = bill.charge(turn).dollars
            figures.dollars = None if dollars is None or figures.dollars is None else figures.dollars + dollars
            figures.passes += turn.report.compacted
            figures.rewrites += turn.report.rewrote_sealed
        figures.places.update(_places(turn, holders, len(history.blocks_between(0, turn.length))))
    return figures


def _places(turn: Turn, holders: Holders, earlier_blocks: int) -> Iterable[tuple[NeedKind, str]]:
    """A request that could not fit showed nothing, so all its needs are removed."""
    calls = [part for message in turn.reply for part in message.parts if part.is_call]
    needs = [need for call in calls for need in needs_of(call).items()]
    sent = turn.sent if turn.fits and needs else []
    text = "\0".join(part.text for message in sent for part in message.parts)
    for string, kind in needs:
        if next(holders.latest_first(string, earlier_blocks), None) is None:
            continue
        if string in text:
            yield kind, TEXT
            continue
        held_by = holders.latest_first(string, earlier_blocks)
        shapes = {_shape_showing(string, block, turn.report) for block in held_by} if turn.report else set()
        yield kind, next((shape for shape in SHAPE_NAMES if shape in shapes), REMOVED)


def _shape_showing(string: str, block: Block, report: Report) -> str | None:
    decision = report.blocks[block.number - report.blocks[0].number]
    if decision.shown_chars < decision.chars and string not in wording.cut_text(
        block, block.text, decision.shown_chars, ""
    ):
        return None
    return decision.shape
