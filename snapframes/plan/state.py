"""What a pass leaves behind. These values are stored in archives, so fields may be added but not changed."""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cached_property
from typing import Any

from snapframes.frames.draw import Frame
from snapframes.transcript.message import Media


class Fate(StrEnum):
    TEXT = "text"
    FRAME = "frame"
    CUT = "cut"
    NOTE = "note"
    SUMMARY = "summary"


@dataclass(frozen=True, slots=True)
class Decision:
    """One block's fate, with its estimated cost and the reason.

    `step` names what took it from `tokens_before` to `tokens_as_text`: cleaning, repeats, shaking, folding or summary.
    Frames take it from there to `tokens_after`.
    """

    number: int
    label: str
    fate: Fate
    reason: str
    step: str
    tokens_before: int
    tokens_as_text: int
    tokens_after: int
    chars: int
    shown_chars: int
    frames: tuple[int, ...] = ()

    def as_dict(self) -> dict[str, Any]:
        # `asdict` copies deeply, which takes long for thousands of blocks.
        return {name: getattr(self, name) for name in DECISION_FIELDS}


DECISION_FIELDS = tuple(each.name for each in fields(Decision))


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or file kept from old history. One given by address keeps its wire block, valid in `format` only."""

    media: Media
    raw: Any = None
    format: str = ""


Piece = str | Frame | Attachment


@dataclass(frozen=True)
class Segment:
    """What one pass made of the blocks that it took. Sealed: its bytes never change."""

    pieces: tuple[Piece, ...] = field(repr=False)
    decisions: tuple[Decision, ...] = field(repr=False)
    last_frame: int = 0
    shape: str = ""
    shape_version: int = 0

    @cached_property
    def frames(self) -> list[Frame]:
        return [piece for piece in self.pieces if isinstance(piece, Frame)]

    @cached_property
    def savings(self) -> dict[str, int]:
        return savings_of(self.decisions)


@dataclass(frozen=True, slots=True)
class Edit:
    """A part of the tail that is sent as other text, and perhaps as a segment of its own after its round's results."""

    message_index: int
    part_index: int
    text: str
    decision: Decision
    attached: Segment | None = None


@dataclass(frozen=True, slots=True)
class Tail:
    """How the messages from `cut` on are sent."""

    cut: int = 0
    # Messages before this index lose their reasoning.
    stale_before: int = 0
    # The message, before the cut, whose reasoning opens the turn that the tail continues.
    reasoning_from: int | None = None
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True, slots=True)
class Chunk:
    """Original messages up to index `end`, stored as the object `name`."""

    name: str
    end: int
    digest: str


@dataclass(frozen=True, eq=False)
class Pass:
    """One entry of the log: all that is needed to send the same bytes again, for any history that extends `digest`."""

    sequence: int
    ref: str
    # Who the pass was made for. Another reader gets its own passes.
    reader: str
    reason: str
    time: float
    # The number of messages that the history had, and their digest.
    seen: int
    digest: str
    tail: Tail
    segments: tuple[Segment, ...] = ()
    guide: str = ""
    legend: str = ""
    closing: str = ""
    # For each message sent: its index in the history or -1, and its fingerprint. A host that keeps our result in
    # place of its history is recognised by these.
    sent: tuple[tuple[int, str], ...] = ()
    chunks: tuple[Chunk, ...] = ()
    envelope: str = ""
    reasoning_tokens: int = 0

    @cached_property
    def savings(self) -> dict[str, int]:
        """Against the original history, by step."""
        savings = savings_of(tuple(edit.decision for edit in self.tail.edits))
        for segment in self.segments:
            for step, tokens in segment.savings.items():
                savings[step] += tokens
        return savings | {"reasoning": self.reasoning_tokens}


STEPS = ("frames", "cleaning", "repeats", "shaking", "folding", "summary")


def savings_of(decisions: tuple[Decision, ...]) -> dict[str, int]:
    savings = dict.fromkeys(STEPS, 0)
    for decision in decisions:
        savings[decision.step] += decision.tokens_before - decision.tokens_as_text
        savings["frames"] += decision.tokens_as_text - decision.tokens_after
    return savings
