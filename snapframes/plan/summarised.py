"""A summary in a sealed segment: writing it there, and finding it again for the next pass.

Archives depend on the label and the media type here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from snapframes.plan import wording
from snapframes.plan.draft import piece_size
from snapframes.plan.planner import Planner, Start
from snapframes.plan.state import Attachment, Fate, Pass, Piece, Segment
from snapframes.plan.terms import Terms
from snapframes.tokens.meter import Size, total
from snapframes.transcript.history import History
from snapframes.transcript.message import Json, Media, Message
from snapframes.wire.formats import CODECS

ITEM_FORMAT = "openai-responses"
# The item is a message of its own, and is measured as one. This stands in its place among a segment's pieces.
_ITEM_MEDIA = Media("application/x-openai-compaction", "AAAA")
_LABEL = re.compile(r"\[#\d+-#\d+ (summary|handoff)\]\n")
_IN_ITEM = "These blocks are in the compacted item that follows this message."


@dataclass(frozen=True, slots=True)
class Summary:
    """What stands for the messages before `end`: `text`, or an `item` that only OpenAI's server can read."""

    end: int
    text: str = ""
    item: Json | None = field(default=None, repr=False)
    kind: str = "summary"


def summary_pieces(summary: Summary, history: History, files: str = "") -> list[str | Attachment]:
    blocks = history.blocks_between(0, summary.end)
    numbers = f"#1-#{blocks[-1].number if blocks else history.first_number}"
    pieces: list[str | Attachment] = [wording.entry(f"{numbers} {summary.kind}", summary.text or _IN_ITEM)]
    pieces += [wording.entry(f"{numbers} files", files)] if files else []
    return pieces + ([Attachment(_ITEM_MEDIA, summary.item, ITEM_FORMAT)] if summary.item else [])


def pieces_size(pieces: Sequence[str | Attachment], terms: Terms) -> Size:
    return total(
        terms.meter.message(item) if (item := _item_message(piece)) else piece_size(piece, terms) for piece in pieces
    )


def summary_in(base: Pass | None, history: History) -> Summary | None:
    for segment in base.segments if base else ():
        if not any(decision.fate is Fate.SUMMARY for decision in segment.decisions):
            continue
        end = history.blocks[segment.decisions[-1].number - history.first_number].message_index + 1
        end = next((cut for cut in history.cuts if cut >= end), end)
        item = next((message.raw for message in item_messages([segment])), None)
        for piece in segment.pieces:
            if isinstance(piece, str) and (label := _LABEL.match(piece)):
                return Summary(end, "" if item else piece[label.end() :], item, label[1])
    return None


def item_messages(segments: Sequence[Segment]) -> list[Message]:
    return [item for segment in segments for piece in segment.pieces if (item := _item_message(piece))]


def without_items(segment: Segment) -> Segment:
    pieces = tuple(piece for piece in segment.pieces if not _item_message(piece))
    return segment if len(pieces) == len(segment.pieces) else replace(segment, pieces=pieces)


class SummaryKeepingPlanner(Planner):
    """When sealed segments must give way, a summary is the last of them to go."""

    @cached_property
    def fresh_starts(self) -> list[Start]:
        starts = super().fresh_starts
        if self.base is None or (summary := summary_in(self.base, self.history)) is None:
            return starts
        for count, segment in enumerate(self.base.segments, 1):
            if gone := [decision.number for decision in segment.decisions if decision.fate is Fate.SUMMARY]:
                is_wanted = any(self.maker.musts.get(number) == "pinned" for number in gone)
                return starts if is_wanted else [Start(self.base.segments[:count], summary.end), *starts]
        return starts


def _item_message(piece: Piece) -> Message | None:
    is_item = isinstance(piece, Attachment) and piece.media.mime == _ITEM_MEDIA.mime
    return CODECS[ITEM_FORMAT].read(piece.raw) if isinstance(piece, Attachment) and is_item else None
