"""What a call to `compact` did. Token counts are estimates."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from snapframes.compaction import sentences
from snapframes.compaction.ledger import Receipt
from snapframes.frames.draw import Frame
from snapframes.plan.state import Decision, Edit, Segment, ShapeUse
from snapframes.profiles.prices import hour_write_price, prices_for
from snapframes.profiles.profile import Profile
from snapframes.summary.calls import ModelCall, dollars_of, spending
from snapframes.transcript.message import Json

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Report:
    """All token counts are estimates of what the provider will bill.

    `savings` splits `tokens_before - tokens_after` by cause; `overhead` is negative, being the guide, labels and notes.
    `reason` says why this call made a pass, and is empty if it made none. `rewritten_tokens` is the part of the
    request that the pass keeps the prompt cache from serving, and `rewrote_sealed` says that earlier segments changed.
    `strategy` is the one that made the pass, and `model_calls` are the requests to a summariser, failed ones included.
    """

    model: str
    format: str
    shape: str
    budget: int
    tokens_before: int
    tokens_after: int
    frames: int
    frame_tokens: int
    images: int
    request_bytes: int
    savings: dict[str, int]
    reason: str
    rewritten_tokens: int
    rewrote_sealed: bool
    warnings: tuple[str, ...]
    # Advice, given by the pass that draws a history's first frames.
    hint: str
    policy: str
    strategy: str
    model_calls: tuple[ModelCall, ...]
    conversation: str
    # By the name of each shape that has frames in the request.
    shapes: dict[str, ShapeUse]
    # Images and files that are no longer sent.
    lost_attachments: int
    # Every block of the original history, each with its one fate.
    blocks: list[Decision] = field(repr=False)
    profile: Profile = field(repr=False)
    _rewrites_for_an_hour: bool = field(default=False, repr=False)

    @property
    def compacted(self) -> bool:
        """Whether this call made a pass."""
        return bool(self.reason)

    @property
    def lost_chars(self) -> int:
        """Characters that were removed from the request. The archive has them."""
        return sum(block.chars - block.shown_chars for block in self.blocks)

    def dollars(self, when: datetime | None = None) -> dict[str, float] | None:
        """This request's input at list prices, before and after: uncached, and read from the cache. None if unknown."""
        when = when or datetime.now(UTC)
        old, new = (prices_for(self.profile, tokens, when) for tokens in (self.tokens_before, self.tokens_after))
        if old is None or new is None:
            return None
        write = hour_write_price(new) if self._rewrites_for_an_hour else new.cache_write
        summary = dollars_of(self.model_calls) if self.model_calls else None
        return ({} if summary is None else {"summary": summary}) | {
            "before": self.tokens_before * old.input / 1e6,
            "after": self.tokens_after * new.input / 1e6,
            "before_cached": self.tokens_before * old.cache_read / 1e6,
            "after_cached": self.tokens_after * new.cache_read / 1e6,
            "cache_rewrite": self.rewritten_tokens * (write - new.cache_read) / 1e6,
        }

    def as_dict(self) -> Json:
        apart = ("profile", "blocks", "_rewrites_for_an_hour")
        public = {name: value for name, value in vars(self).items() if name not in apart}
        return {
            "snapframes_report": FORMAT_VERSION,
            "estimated": True,
            **public,
            "model_calls": [asdict(call) for call in self.model_calls],
            "compacted": self.compacted,
            "lost_chars": self.lost_chars,
            "shapes": {name: asdict(use) for name, use in self.shapes.items()},
            "fates": dict(Counter(block.fate.value for block in self.blocks)),
            "blocks": [block.as_dict() for block in self.blocks],
        }

    def __str__(self) -> str:
        return "\n".join(filter(None, [*report_lines(self), self.hint]))


def report_lines(report: Report, *, briefly: bool = False) -> list[str]:
    """Return a few short sentences on the report, without its hint. `briefly` leaves out how the tokens were saved."""
    before, after, budget = report.tokens_before, report.tokens_after, report.budget
    if report.compacted or after != before:
        frames = f", with {report.frames:,} {'frame' if report.frames == 1 else 'frames'}" if report.frames else ""
        lines = [f"An estimated {before:,} tokens became {after:,}{frames}; the budget is {budget:,}."]
    else:
        lines = [f"Nothing changed: an estimated {before:,} tokens fit the budget of {budget:,}."]
    if report.frames or report.lost_chars or report.lost_attachments:
        chars = {block.number: block.chars for block in report.blocks}
        lines.append(sentences.in_sight(chars, report.lost_chars, report.lost_attachments))
    if not briefly and (saved := sentences.saved_by(report.savings)):
        lines.append(saved)
    if report.model_calls:
        lines.append(f"{spending(report.model_calls)}.")
    if report.rewrote_sealed:
        lines.append("What earlier passes had sealed was rewritten.")
    return lines


@dataclass(frozen=True, slots=True)
class Result:
    """`messages` are in the input's wire format, ready for the SDK; `request` is the whole body."""

    messages: list[Any] = field(repr=False)
    request: Json = field(repr=False)
    report: Report
    frames: list[Frame] = field(repr=False)
    # Give it to `observe` or `recover` when the conversation may have several requests in flight.
    receipt: Receipt | None = field(default=None, repr=False, compare=False)
    _segments: tuple[Segment, ...] = field(default=(), repr=False, compare=False)
    _edits: tuple[Edit, ...] = field(default=(), repr=False, compare=False)
    # The request's estimate without any pass. For a host that keeps our results, that is more than what it gave.
    _whole_tokens: int = field(default=0, repr=False, compare=False)
