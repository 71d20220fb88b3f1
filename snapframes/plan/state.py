"""What a pass leaves behind. These values are stored in archives, so fields may be added but not changed."""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from snapframes.frames.draw import Frame
from snapframes.transcript.message import Media


class Fate(StrEnum):
    TEXT = "text"
    FRAME = "frame"
    CUT = "cut"
    NOTE = "note"
    SUMMARY = "summary"


class Step(StrEnum):
    """What a saving is owed to. The values are the keys of a report's `savings`."""

    FRAMES = "frames"
    CLEANING = "cleaning"
    REPEATS = "repeats"
    SHAKING = "shaking"
    FOLDING = "folding"
    SUMMARY = "summary"


class Protection(StrEnum):
    """Why a block stays whole as text."""

    PINNED = "pinned"
    LATEST_REQUEST = "latest request"
    FIRST_REQUEST = "first request"
    TYPED = "typed"
    INSTRUCTIONS = "instructions"
    HEAD = "head"
    RECENT_FILE = "recent file"


class Origin(StrEnum):
    """Where a segment came from: a plan of ours, or a record whose archive is gone, kept whole or dropped."""

    PLANNED = "planned"
    INHERITED = "inherited"
    DROPPED = "dropped"


class Topic(StrEnum):
    """What a fact in the digest is, in the order in which a turn lists them."""

    ASKED = "asked"
    READ = "read"
    CHANGED = "changed"
    FAILED = "failed"
    COMMIT = "committed"
    ANSWER = "answered"


class Fact(NamedTuple):
    """What block `number` left in the digest. `turn` is the number of the request that it followed, or 0."""

    turn: int
    number: int
    topic: Topic
    text: str


@dataclass(frozen=True, slots=True)
class ShapeUse:
    """The frames of one shape in a request, their tokens, and the characters of history that they show."""

    frames: int
    tokens: int
    chars: int


@dataclass(frozen=True, slots=True)
class Decision:
    """One block's fate, with its estimated cost. `reason` is for people, and no code reads it.

    `step` took it from `tokens_before` to `tokens_as_text`. Frames of `shape` take it from there to `tokens_after`.
    """

    number: int
    label: str
    fate: Fate
    reason: str
    step: Step
    tokens_before: int
    tokens_as_text: int
    tokens_after: int
    chars: int
    shown_chars: int
    frames: tuple[int, ...] = ()
    shape: str = ""
    protection: Protection | None = None

    @property
    def is_gone(self) -> bool:
        """Whether nothing of the block is in the request, not even its label."""
        return self.fate is Fate.SUMMARY or (self.fate is Fate.NOTE and not self.tokens_after and not self.frames)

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
    # What its digest lists, and the text of a summary that it shows in frames. A rewrite goes on from these.
    facts: tuple[Fact, ...] = field(default=(), repr=False)
    summary: str = field(default="", repr=False)
    origin: Origin = Origin.PLANNED
    # The number and text of each block that it shows otherwise than as it came: cleaned, folded or cut.
    altered: tuple[tuple[int, str], ...] = field(default=(), repr=False)

    @property
    def has_frames(self) -> bool:
        return bool(self.frames) or (self.origin is Origin.INHERITED and self.last_frame > 0)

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
    # The messages before the cut that are still sent. None, in a pass of format 1, stands for every system message.
    carried: tuple[int, ...] | None = ()


@dataclass(frozen=True, slots=True)
class Chunk:
    """Original messages up to index `end`. They are those of the stored object `name`, from its `offset` on."""

    name: str
    end: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Pass:
    """One entry of the log: all that is needed to send the same bytes for any history that has what it sealed."""

    sequence: int
    ref: str
    # The format and the frames that it was made for. Another reader gets its own passes.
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
    # The rest are empty in a pass of format 1.
    model: str = ""
    budget: int = 0
    # The digest of the messages before the cut, or of the first one if it sealed none.
    sealed: str = ""
    # How many messages there were up to the model's last, and the digest of the course that they took.
    course: tuple[int, str] = (0, "")
    # Passes that follow one another in one history share this.
    branch: str = ""
    # Forks of one history share this: the fingerprint of its first message, and the branch of its first pass.
    root: tuple[str, str] = ("", "")

    @cached_property
    def decisions(self) -> dict[int, Decision]:
        """By block number."""
        sealed = (decision for segment in self.segments for decision in segment.decisions)
        return {decision.number: decision for decision in (*sealed, *(edit.decision for edit in self.tail.edits))}

    @cached_property
    def pinned(self) -> list[int]:
        return [number for number, decision in self.decisions.items() if decision.protection is Protection.PINNED]

    @cached_property
    def frames(self) -> list[Frame]:
        segments = (*self.segments, *(edit.attached for edit in self.tail.edits if edit.attached))
        return [frame for segment in segments for frame in segment.frames]

    @cached_property
    def shapes(self) -> dict[str, ShapeUse]:
        uses = {}
        for name in dict.fromkeys(frame.shape for frame in self.frames):
            tokens = [frame.tokens for frame in self.frames if frame.shape == name]
            chars = sum(decision.shown_chars for decision in self.decisions.values() if decision.shape == name)
            uses[name] = ShapeUse(len(tokens), sum(tokens), chars)
        return uses

    @cached_property
    def savings(self) -> dict[str, int]:
        """Against the original history, by step."""
        savings = savings_of(tuple(edit.decision for edit in self.tail.edits))
        for segment in self.segments:
            for step, tokens in segment.savings.items():
                savings[step] += tokens
        return savings | {"reasoning": self.reasoning_tokens}


def savings_of(decisions: tuple[Decision, ...]) -> dict[str, int]:
    savings = {step.value: 0 for step in Step}
    for decision in decisions:
        savings[decision.step] += decision.tokens_before - decision.tokens_as_text
        savings[Step.FRAMES] += decision.tokens_as_text - decision.tokens_after
    return savings
