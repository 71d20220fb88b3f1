"""One call to `compact`: what would be sent, whether a pass is due, and making it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from snapframes.compaction.conversation import Conversation
from snapframes.compaction.economics import Outlook, default_horizon, pays
from snapframes.compaction.lineage import Lineage, trace
from snapframes.compaction.redaction import redacted_message, redacted_wire
from snapframes.compaction.report import Report, Result, every_decision, frames_of
from snapframes.compaction.settings import Pins, Settings, pin_test
from snapframes.compaction.strategies import plan_pass
from snapframes.errors import CannotFitError
from snapframes.plan import wording
from snapframes.plan.last_round import SMALLEST_DRAWN_CHARS, drawn_results
from snapframes.plan.planner import Plan, Planner
from snapframes.plan.record import segment_parts
from snapframes.plan.state import STEPS, Pass, Tail
from snapframes.plan.terms import Terms
from snapframes.tokens.meter import Size, total
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind, Message, history_digest
from snapframes.transcript.record import ending
from snapframes.wire.request import Request

# A pass that is not needed to fit must free this share of the request, or it is not worth a cache miss.
_LEAST_GAIN = 0.03
# A pass made to save money keeps a short tail, since all of the tail is written to the cache again.
_THRIFTY_TAIL_TOKENS = 6000
_SEALING_ATTEMPTS = 6
_DRAWN = "a result drawn before it was sent"


@dataclass(slots=True)
class PendingPass:
    """Given to the `before_pass` hook, which may `pin` blocks or `veto` the pass."""

    conversation: str
    reason: str
    tokens: int
    blocks: list[Block] = field(repr=False)
    pins: list[Callable[[Block], bool]] = field(default_factory=list, repr=False)
    vetoed: bool = False

    def pin(self, pins: Pins) -> None:
        self.pins.append(pin_test(pins))

    def veto(self) -> None:
        """If the request is then over the budget, `compact` raises `CannotFitError`."""
        self.vetoed = True


class Turn:
    def __init__(
        self, conversation: Conversation, settings: Settings, request: Request, pins: Pins, now: float, *, store: bool
    ) -> None:
        self._conversation, self._settings, self._request = conversation, settings, request
        self._now, self._store = now, store
        self._meter = conversation.meter
        self.terms = settings.terms(request, self._meter, conversation.corrections, pin_test(pins))
        self.warnings: list[str] = []
        self._reader = settings.reader(request)
        self._reason = ""
        if request.held_by_server:
            self._lineage = Lineage(request.messages, None, None, None, needs_pass=False)
        else:
            self._lineage = trace(request, conversation.log, self._reader)
        self.current = self._lineage.base
        self.sent = request.messages if request.held_by_server else self._messages_under(self.current)
        self.size = self._measure(self.sent)

    @cached_property
    def history(self) -> History:
        messages, settings = self._lineage.messages, self._settings
        return History(messages, settings.typed, [redacted_message(message, settings.redact) for message in messages])

    def run(self, demand: str, turns_left: int | None, before_pass: Callable[[PendingPass], object] | None) -> None:
        if self._request.held_by_server:
            self.warnings.append(
                "the server holds this history and the request has only the new part, so it is left alone"
            )
            return
        if not self._lineage.needs_pass:
            self._draw_new_results()
        reason = demand or self._reason_to_pass(turns_left)
        if self._lineage.needs_pass and reason in ("", "cost", "idle"):
            if plan := Planner(self.history, self.current, self.terms).unchanged():
                self._commit(self._seal(plan, self.terms), "fork or new reader")
                return
            reason = "fork or new reader"
        if not reason:
            return
        terms = self._terms_for(reason)
        if before_pass:
            pending = PendingPass(self._conversation.log.conversation, reason, self.size.tokens, self.history.blocks)
            before_pass(pending)
            if pending.vetoed:
                return self._go_without_pass("the before_pass hook vetoed the pass")
            pinned = [terms.pinned, *pending.pins]
            terms = replace(terms, pinned=lambda block: any(test(block) for test in pinned))
        self._pass(reason, terms, turns_left)

    def checkpoint(self) -> None:
        """Stores the whole history as it stands, changing nothing that is sent."""
        if not (self._request.held_by_server or (self.current and self.current.seen == len(self._lineage.messages))):
            self._commit(self.current or self._blank_pass(), "")

    def result(self) -> Result:
        request, made, meter, profile = self._request, self.current, self._meter, self._settings.profile
        before, frames, canvas = meter.request(request).tokens, frames_of(made), self._settings.canvas
        given = self._lineage.given
        savings = dict.fromkeys((*STEPS, "reasoning"), 0)
        if made and not (given and given.sequence == made.sequence):
            earlier = self._given_savings
            savings = {step: tokens - earlier.get(step, 0) for step, tokens in made.savings.items()}
        savings["overhead"] = before - self.size.tokens - sum(savings.values())
        base = self._lineage.base
        kept = base.segments if base and made and made.segments[: len(base.segments)] == base.segments else ()
        report = Report(
            model=profile.model,
            format=request.codec.name,
            shape=canvas.atlas.shape.name if canvas else "",
            budget=self.terms.budget,
            tokens_before=before,
            tokens_after=self.size.tokens,
            frames=len(frames),
            frame_tokens=sum(frame.tokens for frame in frames),
            images=self.size.images,
            request_bytes=self.size.bytes,
            savings=savings,
            reason=self._reason,
            rewritten_tokens=self.size.tokens - self._unchanged_tokens(len(kept))
            if self._reason not in ("", _DRAWN)
            else 0,
            rewrote_sealed=bool(self._reason and not kept and (base.segments if base else given and given.tail.cut)),
            warnings=(*profile.notes, *self.warnings),
            _profile=profile,
            _list_blocks=lambda: every_decision(self.history, made, meter),
        )
        messages = request.wire_messages(self.sent)
        return Result(messages, request.with_messages(messages), report, frames)

    @property
    def _given_savings(self) -> dict[str, int]:
        given, base = self._lineage.given, self._lineage.base
        if given is None:
            return {}
        return (base if base and base.sequence == given.sequence else self._conversation.log.read(given)).savings

    def _messages_under(self, made: Pass | None) -> list[Message]:
        assembler, lineage = self._conversation.assembler, self._lineage
        if made and lineage.given and made.sequence == lineage.given.sequence and not lineage.needs_pass:
            return assembler.resend(self._request, made)
        return [message for _, message in assembler.assemble(self._request, lineage.messages, made)]

    def _measure(self, sent: list[Message]) -> Size:
        return total([self.terms.fixed, self._meter.messages(sent)])

    def _is_over(self) -> bool:
        return self.size.tokens > self.terms.budget or bool(self.terms.excess(self.size))

    def _reason_to_pass(self, turns_left: int | None) -> str:
        trigger, size, made, messages = self._settings.trigger, self.size, self.current, self._lineage.messages
        if excess := self.terms.excess(size):
            return f"limit on {excess[0]}"
        if size.tokens > self.terms.budget:
            return "threshold"
        if made and made.seen == len(messages) and made.reason not in ("", _DRAWN) and not self._lineage.needs_pass:
            return ""
        if size.tokens > self.terms.trigger:
            return "threshold"
        if trigger.messages is not None and len(messages) - (made.tail.cut if made else 0) > trigger.messages:
            return "messages"
        if trigger.request_bytes is not None and size.bytes > trigger.request_bytes:
            return "bytes"
        if trigger.idle and self._cache_is_cold():
            return "idle"
        return "cost" if trigger.cost and self._might_pay(turns_left) else ""

    def _terms_for(self, reason: str) -> Terms:
        terms, trigger = self.terms, self._settings.trigger
        if reason == "bytes" and trigger.request_bytes:
            return replace(terms, limits=replace(terms.limits, request_bytes=int(trigger.request_bytes * 0.75)))
        if reason == "messages" and trigger.messages is not None:
            recent = self._lineage.messages[-max(1, trigger.messages // 2) :]
            return replace(terms, tail=min(terms.tail, self._meter.messages(recent).tokens))
        if reason in ("cost", "idle"):
            # Nothing is given up for a pass that only saves money.
            return replace(terms, tail=self._thrifty_tail(), target=terms.trigger, may_shake=False, may_fold=False)
        if reason == "manual" and self._settings.tail is None:
            return replace(terms, tail=min(terms.tail, (self.size.tokens - terms.fixed.tokens) // 5))
        return terms

    def _thrifty_tail(self) -> int:
        return self.terms.tail if self._settings.tail is not None else min(self.terms.tail, _THRIFTY_TAIL_TOKENS)

    def _pass(self, reason: str, terms: Terms, turns_left: int | None) -> None:
        needed = self._is_over() or self._lineage.needs_pass or reason == "stale reasoning"
        for _ in range(_SEALING_ATTEMPTS):
            try:
                plan = plan_pass(self.history, self.current, terms)
            except CannotFitError:
                if self._is_over():
                    raise
                plan = None
            frees = self.size.tokens - plan.size.tokens if plan else 0
            if plan is None or not (needed or frees > (0 if reason == "bytes" else self.size.tokens * _LEAST_GAIN)):
                return self._go_without_pass("" if reason in ("cost", "idle") else "a pass would free too little")
            if reason == "cost" and not self._pays(plan, turns_left):
                return None
            made = self._seal(plan, terms)
            size = self._measure(self._messages_under(made))
            if size.tokens <= self.terms.budget and not self.terms.excess(size):
                return self._commit(made, reason)
            # A frame's bytes are known only once it is drawn.
            most_bytes = min(
                terms.limits.request_bytes, int(plan.size.bytes * 0.95 * self.terms.limits.request_bytes / size.bytes)
            )
            budget = terms.budget - max(0, size.tokens - self.terms.budget) * 2
            limits = replace(terms.limits, request_bytes=most_bytes)
            terms = replace(terms, limits=limits, budget=budget, target=min(terms.target, budget))
        return self._go_without_pass("no pass met the route's limits")

    def _go_without_pass(self, why: str) -> None:
        if self._is_over():
            unit, amount, limit = self.terms.excess(self.size) or ("tokens", self.size.tokens, self.terms.budget)
            raise CannotFitError({f"{why or 'no step applies'}, which leaves": amount}, limit, unit)
        self.warnings += [why] * bool(why)

    def _blank_pass(self) -> Pass:
        return Pass(0, history_digest(self._lineage.messages)[:12], self._reader, "", self._now, 0, "", Tail())

    def _seal(self, plan: Plan, terms: Terms) -> Pass:
        segments = (*plan.kept, plan.draft.sealed(terms.canvas)) if plan.draft else plan.kept
        messages = self._lineage.messages
        identity = [history_digest(messages), self._reader, plan.tail.cut, plan.size, plan.closing, terms.recall_tool]
        ref = hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]
        gone = messages[: max(plan.tail.cut, plan.tail.stale_before)]
        sizes = (pair for message in gone for pair in zip(message.parts, self._meter.parts(message), strict=True))
        return replace(
            self._blank_pass(),
            ref=ref,
            tail=plan.tail,
            segments=segments,
            guide=wording.guide(terms.recall_tool),
            legend=self.current.legend if self.current and plan.kept else wording.LEGEND,
            closing=f"{ending(plan.last_number, ref)}\n{plan.closing}",
            reasoning_tokens=sum(size.tokens for part, size in sizes if part.kind is Kind.REASONING),
        )

    def _commit(self, made: Pass, reason: str) -> None:
        """Nothing is sent under a pass until the archive has it."""
        conversation, request, messages = self._conversation, self._request, self._lineage.messages
        sent = conversation.assembler.assemble(request, messages, made)
        made = replace(
            made,
            reason=reason,
            time=self._now,
            seen=len(messages),
            digest=history_digest(messages),
            sent=tuple((origin, message.fingerprint) for origin, message in sent),
        )
        if self._store:
            envelope = {"body": request.settings, "preamble": [message.raw for message in request.preamble]}
            if redact := self._settings.redact:
                envelope = redacted_wire(envelope, redact)
            earlier = self.current if self.current and self.current is not self._lineage.base else self._lineage.latest
            made = conversation.log.append(
                made, self.history.redacted, envelope | {"format": request.codec.name}, earlier
            )
        self.current, self._reason = made, reason or self._reason
        self.sent = [message for _, message in sent]
        self.size = self._measure(self.sent)

    def _draw_new_results(self) -> None:
        tools, made, messages = self._settings.draw_tools, self.current, self._lineage.messages
        start = made.seen if made else 0
        unweighed = [message for message in messages[start:] if "not drawn" not in message.memo] if tools else ()
        if not any(part.is_result and len(part.text) >= SMALLEST_DRAWN_CHARS for m in unweighed for part in m.parts):
            return
        edits = drawn_results(self.history, start, tools, self.terms)
        if not edits:
            for message in unweighed:
                message.memo["not drawn"] = True
            return
        made = made or self._blank_pass()
        was_sent = any(message.role == "assistant" for message in messages[edits[0].message_index :])
        stale = len(messages) if was_sent and self.terms.strips_reasoning else made.tail.stale_before
        self._commit(
            replace(made, sequence=0, tail=replace(made.tail, edits=made.tail.edits + edits, stale_before=stale)),
            _DRAWN,
        )

    def _cache_is_cold(self) -> bool:
        last = self._conversation.time
        return last is not None and self._settings.trigger.cache_is_cold(self._now - last, self._settings.profile)

    def _unchanged_tokens(self, segment_count: int) -> int:
        """The prefix that a pass leaves as it was, if it keeps this many segments."""
        base, name, profile = self._lineage.base, self._request.codec.name, self._settings.profile
        parts = (p for s in (base.segments[:segment_count] if base else ()) for p in segment_parts(s, name, profile))
        return self.terms.fixed.tokens + sum(self._meter.part(part).tokens for part in parts)

    def _might_pay(self, turns_left: int | None) -> bool:
        """A guess from the shape's density alone, so that most turns need no plan."""
        canvas, has_record = self._settings.canvas, bool(self.current and self.current.tail.cut)
        unsealed = self._meter.messages(self.sent[has_record:])
        taken = unsealed.tokens - self._thrifty_tail()
        if canvas is None or taken <= 0:
            return False
        chars = sum(
            len(part.text) for m in self.sent[has_record:] for part in m.parts if part.kind is not Kind.REASONING
        )
        glyph_px = int(canvas.atlas.advance[ord("a")]) * canvas.atlas.shape.pitch_px
        frames = chars * taken / unsealed.tokens * glyph_px / (canvas.width * canvas.height) * canvas.frame_tokens
        after = self.size.tokens - taken + int(frames * (1 + self.terms.strings_share))
        return self._outlook_pays(after, self.size.tokens - unsealed.tokens, int(frames), turns_left)

    def _pays(self, plan: Plan, turns_left: int | None) -> bool:
        frame_tokens = plan.draft.size.media_tokens if plan.draft else 0
        return self._outlook_pays(plan.size.tokens, self._unchanged_tokens(len(plan.kept)), frame_tokens, turns_left)

    def _outlook_pays(self, after: int, unchanged: int, frame_tokens: int, turns_left: int | None) -> bool:
        trigger, messages = self._settings.trigger, self._lineage.messages
        replies = [
            i for i, m in enumerate(messages) if m.role == "assistant" and (not i or messages[i - 1].role != m.role)
        ]
        if turns_left is None:
            turns_left = default_horizon(len(replies)) if trigger.horizon is None else trigger.horizon
        warm = bool(replies) and not self._cache_is_cold()
        cached = self.size.tokens - self._meter.messages(messages[replies[-1] :]).tokens if warm else 0
        outlook = Outlook(self.size.tokens, cached, after, unchanged * warm, frame_tokens)
        return pays(
            outlook, turns_left, trigger.read_cost, self._settings.profile, datetime.fromtimestamp(self._now, UTC)
        )
