"""The inputs of one call to `compact`, and the request as it would be sent under a given pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from snapframes.compaction.assembly import Assembler
from snapframes.compaction.lineage import Lineage
from snapframes.compaction.settings import Settings
from snapframes.plan.record import pieces_size
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Pass, Segment, Tail
from snapframes.tokens.meter import Size, total
from snapframes.transcript.history import History
from snapframes.transcript.message import Message
from snapframes.wire.request import Request


@dataclass(frozen=True, slots=True)
class Sending:
    """The request under the pass `made`, or under none."""

    made: Pass | None
    messages: list[Message]
    size: Size

    @property
    def unsealed(self) -> list[Message]:
        return self.messages[1:] if self.made and self.made.tail.cut else self.messages


@dataclass(frozen=True, slots=True)
class Turn:
    conversation: str
    request: Request
    lineage: Lineage
    history: History
    # Of the original history.
    digest: str
    settings: Settings
    sizes: PassSettings
    assembler: Assembler
    now: float
    focus: str = ""
    turns_left: int | None = None
    cache_is_cold: bool = False

    def under(self, made: Pass | None) -> Sending:
        given = self.lineage.given
        if self.request.held_by_server:
            messages = self.request.messages
        elif made and given and made.ref == given.ref and made.tail == self._given_tail:
            messages = self.assembler.resend(self.request, made)
        else:
            messages = [message for _, message in self.assembler.assemble(self.request, self.history.messages, made)]
        return Sending(made, messages, total([self.sizes.fixed, self.sizes.meter.messages(messages)]))

    def breaks_a_limit(self, sending: Sending) -> bool:
        return self.sizes.violation(sending.size) is not None

    @property
    def caches_for_an_hour(self) -> bool:
        """Whether the request asks for Anthropic's longer cache, which costs more to write."""
        profile = self.settings.profile
        return profile.provider == "anthropic" and self.request.cache_seconds(profile) > profile.cache_seconds

    def prefix_tokens(self, kept: Sequence[Segment]) -> int:
        """Return what a pass that keeps these segments leaves as it was, for the cache to serve."""
        return self.sizes.fixed.tokens + sum(pieces_size(segment.pieces, self.sizes).tokens for segment in kept)

    @property
    def _given_tail(self) -> Tail | None:
        """The log lists a pass without its frames, so the given one's tail is taken from the base, which has them."""
        base, given = self.lineage.base, self.lineage.given
        return base.tail if base and given and base.sequence == given.sequence else None
