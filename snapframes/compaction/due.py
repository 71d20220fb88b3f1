"""Whether a pass is due, and what each reason asks of it."""

from dataclasses import replace

from snapframes.compaction.economics import cost_saving_tail, might_pay
from snapframes.compaction.turn import Sending, Turn
from snapframes.plan.clearing import Clearing, clearing_edits
from snapframes.plan.settings import Limit, PassSettings
from snapframes.plan.state import Edit, Pass, Tail
from snapframes.policies.policy import FRAMES
from snapframes.policies.reasons import COST_SAVING, Reason
from snapframes.policies.triggers import tokens_of
from snapframes.transcript.record import record_in

_BY_LIMIT = {
    Limit.TOKENS: Reason.THRESHOLD,
    Limit.IMAGES: Reason.IMAGE_LIMIT,
    Limit.BYTES: Reason.BYTE_LIMIT,
    Limit.SIDE: Reason.SIDE_LIMIT,
    Limit.IMAGE_BYTES: Reason.IMAGE_BYTE_LIMIT,
}


def reason_to_pass(turn: Turn, sending: Sending, bill_error: int) -> Reason | None:
    trigger, sizes, size, made = turn.settings.trigger, turn.sizes, sending.size, sending.made
    if violation := sizes.violation(size):
        return _BY_LIMIT[violation.limit]
    if has_unreadable_record(turn, sending):
        return Reason.NEW_READER
    if made and made.digest == turn.digest and made.reason not in ("", Reason.DRAWN):
        # This very history has had its pass.
        return None
    if size.tokens + bill_error > sizes.trigger:
        return Reason.THRESHOLD
    if trigger.messages is not None and len(turn.history.messages) - (made.tail.cut if made else 0) > trigger.messages:
        return Reason.MESSAGES
    if trigger.request_bytes is not None and size.bytes > trigger.request_bytes:
        return Reason.BYTES
    if trigger.unsealed is not None:
        unsealed = sizes.meter.messages(sending.unsealed).tokens
        if unsealed > tokens_of(trigger.unsealed, sizes.budget, "unsealed"):
            return Reason.UNSEALED
    if _has_results_to_clear(turn, sending):
        return Reason.OLD_RESULTS
    # Frames lose nothing. The other strategies do, so idleness alone does not start them on a small history.
    if trigger.idle and turn.cache_is_cold and (_draws(turn) or size.tokens > sizes.target):
        return Reason.IDLE
    return Reason.COST if trigger.cost and might_pay(turn, sending) else None


def sizes_for(reason: Reason | None, turn: Turn, sending: Sending) -> PassSettings:
    sizes, trigger = turn.sizes, turn.settings.trigger
    if reason is Reason.BYTES and trigger.request_bytes:
        return replace(
            sizes,
            limits=replace(sizes.limits, request_bytes=int(trigger.request_bytes * sizes.tuning.bytes_after_pass)),
        )
    if reason is Reason.MESSAGES and trigger.messages is not None:
        recent = turn.history.messages[-max(1, trigger.messages // 2) :]
        return replace(sizes, tail=min(sizes.tail, sizes.meter.messages(recent).tokens))
    if reason in COST_SAVING and _draws(turn):
        return replace(sizes, tail=cost_saving_tail(turn), target=sizes.trigger)
    if reason is Reason.MANUAL and turn.settings.tail is None:
        history_tokens = sending.size.tokens - sizes.fixed.tokens
        return replace(sizes, tail=min(sizes.tail, int(history_tokens * sizes.tuning.tail)))
    return sizes


def has_unreadable_record(turn: Turn, sending: Sending) -> bool:
    """Return whether frames whose archive is gone are on their way to a model that cannot see."""
    record = record_in(sending.messages[0]) if sending.messages and not turn.settings.profile.billing else None
    return record is not None and any(part.media for part in record.sealed)


def results_to_clear(turn: Turn, made: Pass | None, sizes: PassSettings) -> list[Edit]:
    """Return what the policy's rule for old results would do now."""
    policy = turn.settings.policy
    rule = Clearing(
        policy.keep_results, policy.keep_result_tokens, policy.cut_results, policy.store_bytes, policy.recent_files
    )
    return clearing_edits(turn.history, made.tail if made else Tail(), sizes, rule)


def _draws(turn: Turn) -> bool:
    return FRAMES in turn.settings.policy.strategies


def _has_results_to_clear(turn: Turn, sending: Sending) -> bool:
    least = turn.settings.policy.least_cleared_tokens
    if least is None or sending.size.tokens <= least:
        return False
    edits = results_to_clear(turn, sending.made, turn.sizes)
    return sum(edit.decision.tokens_before - edit.decision.tokens_after for edit in edits) >= max(1, least)
