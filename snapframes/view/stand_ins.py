"""What the request holds in the place of each removed block."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from snapframes.compaction.report import Result
from snapframes.plan.state import Fate, Origin, Segment
from snapframes.tokens.meter import Meter

_HEADING = re.compile(r"\[(#\d+-#\d+ (digest|folded|summary|handoff))\]\n")
_WRITTEN = ("summary", "handoff")


@dataclass(frozen=True, slots=True)
class StandIn:
    """`opening` is how it starts in the request. `quotes` are the lines that a digest took from each block."""

    name: str
    opening: str
    tokens: int
    blocks: list[int]
    quotes: dict[int, list[str]] = field(default_factory=dict)


def stand_ins_of(result: Result) -> list[StandIn]:
    meter = Meter(result.report.profile)
    in_record = [stand_in for segment in result._segments for stand_in in _in_segment(segment, meter)]
    cleared = (edit for edit in result._edits if edit.decision.fate is Fate.NOTE)
    in_tail = (StandIn("a line saying so", e.text, e.decision.tokens_after, [e.decision.number]) for e in cleared)
    return [*in_record, *in_tail]


def _in_segment(segment: Segment, meter: Meter) -> Iterator[StandIn]:
    quotes: dict[int, list[str]] = {}
    for fact in segment.facts:
        quotes.setdefault(fact.number, []).append(f"{fact.topic}: {fact.text}")
    gone = [decision for decision in segment.decisions if decision.is_gone or segment.origin is Origin.DROPPED]
    for piece in segment.pieces:
        if isinstance(piece, str) and (heading := _HEADING.match(piece)):
            is_written = heading[2] in _WRITTEN
            blocks = [decision.number for decision in gone if (decision.fate is Fate.SUMMARY) == is_written]
            yield StandIn(heading[1], f"[{heading[1]}]", meter.text(piece), blocks, {} if is_written else quotes)
