"""One call to `compact`: makes the pass that is due, if one is."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from snapframes.compaction import reasons
from snapframes.compaction.arguments import check_pins
from snapframes.compaction.conversation import STALE_REASONING
from snapframes.compaction.economics import plan_pays
from snapframes.compaction.projection import level_warnings
from snapframes.compaction.sealing import blank_pass, commit, seal
from snapframes.compaction.settings import Pins, pin_test
from snapframes.compaction.situation import Situation
from snapframes.compaction.strategies import Chain
from snapframes.compaction.triggers import tokens_of
from snapframes.errors import CannotFitError
from snapframes.plan.last_round import SMALLEST_DRAWN_CHARS, drawn_results
from snapframes.plan.planner import Plan, Planner
from snapframes.plan.state import Pass
from snapframes.plan.terms import Terms
from snapframes.policies.policy import OFF
from snapframes.summary.calls import ModelCall
from snapframes.tokens.meter import Size
from snapframes.transcript.history import Block

# A pass that is not needed to fit must free this share of the request, or it is not worth a cache miss.
_LEAST_GAIN = 0.03
_SEALING_ATTEMPTS = 6
_HELD_BY_SERVER = "the server holds this history and the request has only the new part, so it is left alone"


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
        check_pins(pins)
        self.pins.append(pin_test(pins))

    def veto(self) -> None:
        """If the request is then over the budget, `compact` raises `CannotFitError`."""
        self.vetoed = True


class Turn:
    """Without `store`, a dry run."""

    def __init__(self, situation: Situation, *, store: bool, focus: str = "", turns_left: int | None = None) -> None:
        self.now, self._store, self._turns_left = situation, store, turns_left
        self._chain = Chain(situation, focus, turns_left, dry=not store)
        # Of the pass that was made, if one was.
        self.reason = self.strategy = ""
        self.model_calls: list[ModelCall] = self._chain.condenser.calls
        self.warnings = list(situation.lineage.warnings)

    def run(self, demand: str, before_pass: Callable[[PendingPass], object] | None) -> None:
        if self.now.request.held_by_server:
            self.warnings.append(_HELD_BY_SERVER)
            return
        self._make_pass_if_due(demand, before_pass)
        self.warnings += self._chain.condenser.warnings + level_warnings(self.now)

    def _make_pass_if_due(self, demand: str, before_pass: Callable[[PendingPass], object] | None) -> None:
        now = self.now
        if not now.lineage.needs_pass:
            self._draw_new_results()
        reason = demand or reasons.reason_to_pass(now, self._turns_left)
        if (now.lineage.needs_pass or now.has_unreadable_record) and reason in ("", *reasons.THRIFTY):
            reason = reasons.NEW_LINEAGE
        if reason in (reasons.NEW_LINEAGE, STALE_REASONING) and (
            plan := Planner(now.history, now.current, now.terms).unchanged()
        ):
            return self._commit(seal(plan, now.terms, now), reason)
        if self._starts_summary_early(reason) or not reason:
            return
        terms = reasons.terms_for(reason, now)
        if before_pass:
            pending = PendingPass(now.conversation.log.conversation, reason, now.size.tokens, now.history.blocks)
            before_pass(pending)
            if pending.vetoed:
                return self._go_without_pass("the before_pass hook vetoed the pass")
            pinned = [terms.pinned, *pending.pins]
            terms = replace(terms, pinned=lambda block: any(test(block) for test in pinned))
        self._pass(reason, terms)

    def checkpoint(self) -> None:
        """Stores the whole history as it stands, changing nothing that is sent."""
        now = self.now
        if not (now.request.held_by_server or (now.current and now.current.seen == len(now.messages))):
            self._commit(now.current or blank_pass(now), "")

    def _starts_summary_early(self, reason: str) -> bool:
        """If it does, a pass that is due waits for the next call."""
        now, policy = self.now, self.now.settings.policy
        if policy.prepare_at is None or not policy.needs_model or now.terms.fill or now.lineage.needs_pass:
            return False
        if policy.prepare_at == "trigger":
            is_due = reason in reasons.UNHURRIED and not now.is_over
        else:
            is_due = not reason and now.size.tokens > tokens_of(policy.prepare_at, now.terms.budget, "prepare_at")
        try:
            return is_due and self._chain.condenser.prepare(reasons.terms_for(reason, now))
        except CannotFitError:
            return False

    def _pass(self, reason: str, terms: Terms) -> None:
        now, chain = self.now, self._chain
        is_stale = now.lineage.needs_pass or now.has_unreadable_record or reason == STALE_REASONING
        least_gain = 0 if reason in (reasons.BYTES, reasons.OLD_RESULTS) else now.size.tokens * _LEAST_GAIN
        most_tokens = math.inf if now.is_over or is_stale else math.ceil(now.size.tokens - least_gain) - 1
        for _ in range(_SEALING_ATTEMPTS):
            plan = chain.plan(reason, terms, most_tokens)
            if plan is None and is_stale:
                # The history stays as it is, but for reasoning that the provider would refuse.
                plan = Planner(now.history, now.current, replace(terms, trigger=terms.budget)).unchanged()
            if plan is None:
                return self._go_without_pass(self._why_no_plan(reason))
            if reason == reasons.COST and not plan_pays(now, plan, self._turns_left):
                return None
            made = seal(plan, terms, now)
            size = now.measure(now.messages_under(made))
            if not now.breaks_a_limit(size) and (size.bytes <= terms.limits.request_bytes or not plan.draft):
                self.strategy = chain.strategy
                self.warnings += chain.failures.values()
                return self._commit(made, reason)
            terms = _corrected(terms, plan, size, now.terms.budget)
        return self._go_without_pass("no pass met the route's limits")

    def _why_no_plan(self, reason: str) -> str:
        if self._chain.failures:
            return "; ".join(self._chain.failures.values())
        if self.now.settings.policy.strategies == (OFF,):
            return "compaction is off" * self.now.is_over
        if self.now.is_over:
            return f"{' and '.join(self.now.settings.policy.strategies)} cannot free enough"
        return "" if reason in (*reasons.THRIFTY, reasons.OLD_RESULTS) else "a pass would free too little"

    def _commit(self, made: Pass, reason: str) -> None:
        commit(made, reason, self.now, store=self._store)
        self.reason = reason or self.reason

    def _go_without_pass(self, why: str) -> None:
        now = self.now
        if now.is_over:
            unit, amount, limit = now.terms.excess(now.size) or ("tokens", now.size.tokens, now.terms.budget)
            raise CannotFitError({f"{why or 'no step applies'}, which leaves": amount}, limit, unit)
        self.warnings += [why] * bool(why)

    def _draw_new_results(self) -> None:
        now = self.now
        start = now.current.seen if now.current else 0
        tools = now.settings.draw_tools
        unweighed = [message for message in now.messages[start:] if "not drawn" not in message.memo] if tools else []
        if not any(part.is_result and len(part.text) >= SMALLEST_DRAWN_CHARS for m in unweighed for part in m.parts):
            return
        edits = drawn_results(now.history, start, tools, now.terms)
        if not edits:
            for message in unweighed:
                message.memo["not drawn"] = True
            return
        made = now.current or blank_pass(now)
        was_sent = any(message.role == "assistant" for message in now.messages[edits[0].message_index :])
        stale = len(now.messages) if was_sent and now.terms.strips_reasoning else made.tail.stale_before
        tail = replace(made.tail, edits=made.tail.edits + edits, stale_before=stale)
        self._commit(replace(made, tail=tail), reasons.DRAWN)


def _corrected(terms: Terms, plan: Plan, size: Size, budget: int) -> Terms:
    """Terms for another attempt. A frame's bytes are known only once it is drawn."""
    glyphs = sum(len(page.ids) for page in plan.draft.pages) if plan.draft else 0
    glyph_bytes = (terms.glyph_bytes + max(0, size.bytes - plan.size.bytes) / max(1, glyphs)) * 1.03
    budget = terms.budget - max(0, size.tokens - budget) * 2
    return replace(terms, glyph_bytes=glyph_bytes, budget=budget, target=min(terms.target, budget))
