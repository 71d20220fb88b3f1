"""One call to `compact`: makes the pass that is due, if one is."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from snapframes.compaction import reasons
from snapframes.compaction.economics import plan_pays
from snapframes.compaction.sealing import blank_pass, commit, seal
from snapframes.compaction.settings import Pins, pin_test
from snapframes.compaction.situation import Situation
from snapframes.compaction.strategies import plan_pass
from snapframes.errors import CannotFitError
from snapframes.plan.last_round import SMALLEST_DRAWN_CHARS, drawn_results
from snapframes.plan.planner import Plan, Planner
from snapframes.plan.state import Pass
from snapframes.plan.terms import Terms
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
        self.pins.append(pin_test(pins))

    def veto(self) -> None:
        """If the request is then over the budget, `compact` raises `CannotFitError`."""
        self.vetoed = True


class Turn:
    """Without `store`, a dry run."""

    def __init__(self, situation: Situation, *, store: bool) -> None:
        self.now, self._store = situation, store
        # Of the pass that was made, if one was.
        self.reason = ""
        self.warnings = list(situation.lineage.warnings)

    def run(self, demand: str, turns_left: int | None, before_pass: Callable[[PendingPass], object] | None) -> None:
        now = self.now
        if now.request.held_by_server:
            self.warnings.append(_HELD_BY_SERVER)
            return
        if not now.lineage.needs_pass:
            self._draw_new_results()
        reason = demand or reasons.reason_to_pass(now, turns_left)
        if now.lineage.needs_pass and reason in ("", *reasons.THRIFTY):
            reason = reasons.NEW_LINEAGE
        if reason in (reasons.NEW_LINEAGE, reasons.STALE_REASONING) and (
            plan := Planner(now.history, now.current, now.terms).unchanged()
        ):
            return self._commit(seal(plan, now.terms, now), reason)
        if not reason:
            return
        terms = reasons.terms_for(reason, now)
        if before_pass:
            pending = PendingPass(now.conversation.log.conversation, reason, now.size.tokens, now.history.blocks)
            before_pass(pending)
            if pending.vetoed:
                return self._go_without_pass("the before_pass hook vetoed the pass")
            pinned = [terms.pinned, *pending.pins]
            terms = replace(terms, pinned=lambda block: any(test(block) for test in pinned))
        self._pass(reason, terms, turns_left)

    def checkpoint(self) -> None:
        """Stores the whole history as it stands, changing nothing that is sent."""
        now = self.now
        if not (now.request.held_by_server or (now.current and now.current.seen == len(now.messages))):
            self._commit(now.current or blank_pass(now), "")

    def _pass(self, reason: str, terms: Terms, turns_left: int | None) -> None:
        now = self.now
        needed = now.is_over or now.lineage.needs_pass or reason == reasons.STALE_REASONING
        least_gain = 0 if reason == reasons.BYTES else now.size.tokens * _LEAST_GAIN
        for _ in range(_SEALING_ATTEMPTS):
            try:
                plan = plan_pass(now.history, now.current, terms)
            except CannotFitError:
                if now.is_over:
                    raise
                plan = None
            if plan is None or not (needed or now.size.tokens - plan.size.tokens > least_gain):
                return self._go_without_pass("" if reason in reasons.THRIFTY else "a pass would free too little")
            if reason == reasons.COST and not plan_pays(now, plan, turns_left):
                return None
            made = seal(plan, terms, now)
            size = now.measure(now.messages_under(made))
            if not now.breaks_a_limit(size) and (size.bytes <= terms.limits.request_bytes or not plan.draft):
                return self._commit(made, reason)
            terms = _corrected(terms, plan, size, now.terms.budget)
        return self._go_without_pass("no pass met the route's limits")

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
