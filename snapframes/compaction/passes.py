"""Decides what one turn sends: under the pass in force, or under a new one if a pass is due."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from snapframes.archive.log import DamagedError
from snapframes.arguments import check_pins
from snapframes.compaction.condensing import Condenser
from snapframes.compaction.conversation import Conversation
from snapframes.compaction.due import has_unreadable_record, reason_to_pass, sizes_for
from snapframes.compaction.economics import plan_pays
from snapframes.compaction.learning import lesson_of
from snapframes.compaction.lineage import applied_to
from snapframes.compaction.projection import level_warnings
from snapframes.compaction.sealing import blank_pass, reasoning_tokens, seal
from snapframes.compaction.settings import Pins, pin_tests
from snapframes.compaction.strategies import Chain
from snapframes.compaction.turn import Sending, Turn
from snapframes.errors import CannotFitError
from snapframes.plan.drawn_results import drawable_results, drawn_result
from snapframes.plan.planner import Plan, plan_unchanged
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Pass
from snapframes.policies.policy import OFF
from snapframes.policies.reasons import COST_SAVING, UNHURRIED, Reason
from snapframes.policies.triggers import tokens_of
from snapframes.summary.calls import ModelCall
from snapframes.tokens.meter import Size
from snapframes.transcript.history import Block
from snapframes.wire.codec import Reasoning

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
        self.pins += pin_tests(pins)

    def veto(self) -> None:
        """If the request is then over the budget, `compact` raises `CannotFitError`."""
        self.vetoed = True


@dataclass(frozen=True, slots=True)
class Decided:
    """`is_new` says that the log does not have the pass yet. One with no `reason` only renews the tail."""

    sending: Sending
    is_new: bool = False
    reason: Reason | None = None
    strategy: str = ""
    warnings: tuple[str, ...] = ()
    model_calls: tuple[ModelCall, ...] = ()


def decide(
    turn: Turn,
    conversation: Conversation,
    demand: Reason | None,
    before_pass: Callable[[PendingPass], object] | None,
    *,
    dry: bool,
) -> Decided:
    """`demand` is the reason for a pass that must be made whatever the trigger says. A `dry` run calls no model."""
    if turn.request.held_by_server:
        return Decided(turn.under(None), warnings=(_HELD_BY_SERVER,))
    condenser = Condenser(turn, conversation, dry=dry)
    decided = _with_results_drawn(turn, _in_force(turn), conversation)
    ref = decided.sending.made.ref if decided.sending.made else ""
    reason = demand or reason_to_pass(turn, decided.sending, conversation.ledger.bill_error(ref))
    if reason is Reason.COST and _was_just_weighed(turn, decided.sending, conversation):
        reason = None
    if reason is Reason.STALE_REASONING and (renewed := _renewed(turn, decided.sending.made)):
        decided = replace(renewed, is_new=True, reason=reason)
    elif reason and not demand and (borrowed := _borrowed(turn, conversation)):
        decided = borrowed
    elif not _starts_summary_early(turn, decided.sending, reason, condenser) and reason:
        misreads = conversation.verifier.counts(turn.settings.profile.model) if conversation.log.passes else {}
        decided = _with_pass(turn, decided, reason, Chain(turn, condenser), before_pass, misreads)
        if not dry:
            was_declined = reason is Reason.COST and decided.reason is not Reason.COST
            conversation.unprofitable_tokens = decided.sending.size.tokens if was_declined else None
    warnings = (*turn.lineage.warnings, *decided.warnings, *condenser.warnings, *level_warnings(turn, decided.sending))
    return replace(decided, warnings=warnings, model_calls=tuple(condenser.calls))


def _was_just_weighed(turn: Turn, sending: Sending, conversation: Conversation) -> bool:
    """A plan takes far longer than a turn without one, and a turn later it comes to the same."""
    earlier = conversation.unprofitable_tokens
    if earlier is None or turn.turns_left is not None or turn.cache_is_cold:
        return False
    return 0 < sending.size.tokens - earlier < turn.sizes.tuning.growth_before_replanning_tokens


def _in_force(turn: Turn) -> Decided:
    """Return the request as it would be sent with no new pass."""
    lineage, base = turn.lineage, turn.lineage.base
    sending = turn.under(base)
    # A single run must not settle for what an earlier one made of the same history under a smaller budget.
    has_room = sending.size.tokens < turn.sizes.target * turn.sizes.tuning.full_enough
    could_show_more = turn.sizes.fill and not lineage.given and has_room
    is_outgrown = base and (base.tail.cut or base.tail.edits) and could_show_more and turn.sizes.budget != base.budget
    if is_outgrown or (base and not turn.settings.can_read(base, turn.sizes)):
        base, sending = None, turn.under(None)
    elif not lineage.has_foreign_reasoning:
        return Decided(sending)
    decided = _renewed(turn, base) or Decided(sending)
    if base is None and (lineage.given or lineage.base):
        # What was sealed goes out as the originals again, which the caller should hear of.
        made = decided.sending.made or blank_pass(turn)
        return Decided(turn.under(made), is_new=True, reason=Reason.NEW_READER)
    return decided


def _renewed(turn: Turn, base: Pass | None) -> Decided | None:
    """Keep what `base` sealed, and say afresh how this history's tail is sent. Return None if that does not fit."""
    plan = plan_unchanged(turn.history, base, turn.sizes)
    if plan is None:
        return None
    if base and base.tail.cut and base.closing.partition("\n")[2] != plan.closing:
        return Decided(turn.under(seal(plan, turn, base)), is_new=True)
    before = turn.under(base)
    made = replace(base or blank_pass(turn), tail=plan.tail, reasoning_tokens=reasoning_tokens(turn, plan.tail))
    after = turn.under(made)
    # With bound reasoning, the log must know from where on the model's thinking belongs to this prefix.
    is_new = after.size != before.size or turn.sizes.reasoning is Reasoning.STRIP
    return Decided(after, is_new=True) if is_new else Decided(before)


def _borrowed(turn: Turn, conversation: Conversation) -> Decided | None:
    """Return the request under another branch's pass, if that leaves no pass due. It costs no plan and no cache."""
    if turn.lineage.sibling is None:
        return None
    try:
        sibling = applied_to(turn.history.messages, conversation.log.whole(turn.lineage.sibling), conversation.log)
    except DamagedError:
        return None
    decided = _renewed(turn, sibling) if turn.settings.can_read(sibling, turn.sizes) else None
    return decided if decided and reason_to_pass(turn, decided.sending, 0) is None else None


def _with_results_drawn(turn: Turn, decided: Decided, conversation: Conversation) -> Decided:
    """Draw the new results of the tools that the caller named."""
    history, sizes, made = turn.history, turn.sizes, decided.sending.made
    if not (turn.settings.draw_tools and sizes.ladder):
        return decided
    new_blocks = history.blocks_between(min(made.seen if made else 0, len(history.messages)), len(history.messages))
    blocks = [
        block
        for block in drawable_results(new_blocks, turn.settings.draw_tools)
        if history.messages[block.message_index] not in conversation.undrawn and not sizes.is_pinned(block)
    ]
    edits = tuple(edit for block in blocks if (edit := drawn_result(history, block, sizes)))
    if not edits:
        conversation.undrawn.update(history.messages[block.message_index] for block in blocks)
        return decided
    made = made or blank_pass(turn)
    was_sent = any(message.role == "assistant" for message in history.messages[edits[0].message_index :])
    stale = len(history.messages) if was_sent and sizes.reasoning is Reasoning.STRIP else made.tail.stale_before
    tail = replace(made.tail, edits=made.tail.edits + edits, stale_before=stale)
    return Decided(turn.under(replace(made, tail=tail)), is_new=True, reason=decided.reason or Reason.DRAWN)


def _starts_summary_early(turn: Turn, sending: Sending, reason: Reason | None, condenser: Condenser) -> bool:
    """If it does, a pass that is due waits for the next call."""
    policy = turn.settings.policy
    if policy.prepare_at is None or not policy.needs_model or turn.sizes.fill:
        return False
    if policy.prepare_at == "trigger":
        is_due = reason in UNHURRIED and not turn.breaks_a_limit(sending)
    else:
        is_due = not reason and sending.size.tokens > tokens_of(policy.prepare_at, turn.sizes.budget, "prepare_at")
    try:
        return is_due and condenser.prepare(sending.made, sizes_for(reason, turn, sending), sending.size.tokens)
    except CannotFitError:
        return False


def _with_pass(
    turn: Turn,
    decided: Decided,
    reason: Reason,
    chain: Chain,
    before_pass: Callable[[PendingPass], object] | None,
    misreads: Mapping[str, int],
) -> Decided:
    sending, sizes = decided.sending, sizes_for(reason, turn, decided.sending)
    lessons: tuple[str, ...] = ()
    if misreads:
        ladder, lessons = lesson_of(misreads, sizes.ladder, turn.settings.sharper_rungs)
        sizes = replace(sizes, ladder=ladder)
    if before_pass:
        pending = PendingPass(turn.conversation, reason.value, sending.size.tokens, list(turn.history.blocks))
        before_pass(pending)
        if pending.vetoed:
            return _without_pass(turn, decided, "the before_pass hook vetoed the pass")
        sizes = replace(sizes, pins=(*sizes.pins, *pending.pins))
    must_pass = turn.breaks_a_limit(sending) or has_unreadable_record(turn, sending)
    least_gain = 0 if reason in (Reason.BYTES, Reason.OLD_RESULTS) else sending.size.tokens * sizes.tuning.least_gain
    most_tokens = math.inf if must_pass else math.ceil(sending.size.tokens - least_gain) - 1
    for _ in range(_SEALING_ATTEMPTS):
        found = chain.plan(reason, sending, sizes, most_tokens)
        if found is None:
            return _without_pass(turn, decided, _why_no_plan(turn, sending, reason, chain))
        strategy, plan = found
        if reason is Reason.COST and not plan_pays(turn, sending, plan):
            return decided
        sealed = turn.under(seal(plan, turn, sending.made))
        if not turn.breaks_a_limit(sealed) and (sealed.size.bytes <= sizes.limits.request_bytes or not plan.draft):
            return Decided(sealed, True, reason, strategy, (*chain.failures.values(), *lessons))
        sizes = _corrected(sizes, plan, sealed.size, turn.sizes.budget)
    return _without_pass(turn, decided, "no pass met the route's limits")


def _why_no_plan(turn: Turn, sending: Sending, reason: Reason, chain: Chain) -> str:
    strategies, is_over = turn.settings.policy.strategies, turn.breaks_a_limit(sending)
    if chain.failures:
        return "; ".join(chain.failures.values())
    if strategies == (OFF,):
        return "compaction is off" if is_over else ""
    if is_over:
        return f"{' and '.join(strategies)} cannot free enough"
    return "" if reason in (*COST_SAVING, Reason.OLD_RESULTS) else "a pass would free too little"


def _without_pass(turn: Turn, decided: Decided, why: str) -> Decided:
    if violation := turn.sizes.violation(decided.sending.size):
        parts = {f"{why or 'no step applies'}, which leaves": violation.amount}
        raise CannotFitError(parts, violation.allowed, violation.limit.value)
    return replace(decided, warnings=(why,)) if why else decided


def _corrected(sizes: PassSettings, plan: Plan, size: Size, budget: int) -> PassSettings:
    """Return the settings for another attempt. A frame's bytes are known only once it is drawn."""
    glyphs = sum(len(page.ids) for sheet in plan.draft.sheets for page in sheet.pages) if plan.draft else 0
    glyph_bytes = (sizes.glyph_bytes + max(0, size.bytes - plan.size.bytes) / max(1, glyphs)) * 1.03
    budget = sizes.budget - max(0, size.tokens - budget) * 2
    return replace(
        sizes,
        glyph_bytes=glyph_bytes,
        budget=budget,
        target=min(sizes.target, budget),
        ceiling=min(sizes.ceiling, budget),
    )
