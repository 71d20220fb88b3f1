"""A request as it would be sent now, under the pass in force."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from snapframes.archive.log import DamagedError, Log
from snapframes.compaction.conversation import Conversation
from snapframes.compaction.lineage import Lineage, trace
from snapframes.compaction.redaction import redacted_message
from snapframes.compaction.settings import Pins, Settings, pin_test
from snapframes.plan.clearing import Clearing, clearing_edits
from snapframes.plan.record import segment_parts
from snapframes.plan.state import Edit, Pass, Segment, Tail
from snapframes.plan.terms import Terms
from snapframes.tokens.meter import Size, total
from snapframes.transcript.history import History
from snapframes.transcript.message import Message
from snapframes.transcript.record import record_in
from snapframes.wire.request import Request

_FULL_ENOUGH = 0.8


class Situation:
    def __init__(
        self, conversation: Conversation, settings: Settings, request: Request, pins: Pins, now: float
    ) -> None:
        self.conversation, self.settings, self.request, self.now = conversation, settings, request, now
        self.meter = conversation.meter
        self.reader = settings.reader(request)
        if request.held_by_server:
            self.lineage = Lineage(request.messages, None, None, None, needs_pass=False)
        else:
            self.lineage = trace(request, conversation.log, self.reader)
        pinned, earlier = pin_test(pins), _earlier_pins(self.lineage, conversation.log)
        self.terms = settings.terms(
            request, self.meter, conversation.corrections, lambda block: block.number in earlier or pinned(block)
        )
        # The original history, whichever way the host keeps it.
        self.messages = self.lineage.messages
        self.current = self.lineage.base
        self.sent = request.messages if request.held_by_server else self.messages_under(self.current)
        self.size = self.measure(self.sent)
        if self._could_show_more():
            self.lineage, self.current = replace(self.lineage, base=None, needs_pass=True), None
            self.sent = self.messages_under(None)
            self.size = self.measure(self.sent)

    def _could_show_more(self) -> bool:
        """A single run must not settle for what an earlier one made of the same history under a smaller budget."""
        if not (self.terms.fill and self.current and self.lineage.given is None):
            return False
        made_smaller = self.current.tail.cut or self.current.tail.edits
        return bool(made_smaller) and self.size.tokens < self.terms.target * _FULL_ENOUGH

    @cached_property
    def history(self) -> History:
        redacted = [redacted_message(message, self.settings.redact) for message in self.messages]
        return History(self.messages, self.typed, redacted)

    def typed(self, text: str) -> bool | None:
        """The caller's word; failing that, what was said of this text when it was archived."""
        verdict = self.settings.typed(text) if self.settings.typed else None
        return self.conversation.log.typed(text) if verdict is None else verdict

    @property
    def has_unreadable_record(self) -> bool:
        """Frames whose archive is gone, on their way to a model that cannot see."""
        record = record_in(self.sent[0]) if self.sent and not self.settings.profile.billing else None
        return record is not None and any(part.media for part in record.sealed)

    @property
    def is_over(self) -> bool:
        return self.breaks_a_limit(self.size)

    def breaks_a_limit(self, size: Size) -> bool:
        return size.tokens > self.terms.budget or bool(self.terms.excess(size))

    def messages_under(self, made: Pass | None) -> list[Message]:
        assembler, given = self.conversation.assembler, self.lineage.given
        if made and given and made.sequence == given.sequence and not self.lineage.needs_pass:
            return assembler.resend(self.request, made)
        return [message for _, message in assembler.assemble(self.request, self.messages, made)]

    def measure(self, sent: list[Message]) -> Size:
        return total([self.terms.fixed, self.meter.messages(sent)])

    def clearing_edits(self, terms: Terms) -> list[Edit]:
        """What the policy's rule for old results would do now."""
        policy = self.settings.policy
        rule = Clearing(
            policy.keep_results, policy.keep_result_tokens, policy.cut_results, policy.store_bytes, policy.recent_files
        )
        return clearing_edits(self.history, self.current.tail if self.current else Tail(), terms, rule)

    def prefix_tokens(self, kept: Sequence[Segment]) -> int:
        """What a pass that keeps these segments leaves as it was, for the cache to serve."""
        name, profile = self.request.codec.name, self.settings.profile
        parts = (part for segment in kept for part in segment_parts(segment, name, profile))
        return self.terms.fixed.tokens + sum(self.meter.part(part).tokens for part in parts)


def _earlier_pins(lineage: Lineage, log: Log) -> set[int]:
    """Each pass pins again what the last one did, so the latest has them all, even if it was for another reader."""
    base, latest = lineage.base, lineage.latest
    segments = base.segments if base else ()
    if latest and not (base and base.sequence == latest.sequence):
        with suppress(DamagedError):
            segments += log.read(latest).segments
    return {decision.number for segment in segments for decision in segment.decisions if decision.reason == "pinned"}
