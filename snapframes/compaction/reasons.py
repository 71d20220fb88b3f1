"""Why a pass is due, and what each reason asks of it."""

from dataclasses import replace

from snapframes.compaction.economics import cache_is_cold, might_pay, thrifty_tail
from snapframes.compaction.situation import Situation
from snapframes.compaction.triggers import tokens_of
from snapframes.plan.terms import Terms
from snapframes.policies.policy import FRAMES

THRESHOLD, MESSAGES, BYTES, IDLE, COST = "threshold", "messages", "bytes", "idle", "cost"
UNSEALED, OLD_RESULTS, MANUAL = "unsealed history", "old results", "manual"
NEW_LINEAGE, DRAWN = "fork or new reader", "a result drawn before it was sent"
# Passes that only save money.
THRIFTY = (IDLE, COST)
# Passes that can be put off for a turn while their summary is written.
UNHURRIED = (THRESHOLD, MESSAGES, BYTES, UNSEALED)

_BYTES_AFTER_PASS = 0.75


def reason_to_pass(now: Situation, turns_left: int | None) -> str:
    """Empty if none is due."""
    trigger, size, made = now.settings.trigger, now.size, now.current
    if excess := now.terms.excess(size):
        return f"limit on {excess[0]}"
    if size.tokens > now.terms.budget:
        return THRESHOLD
    if made and made.seen == len(now.messages) and made.reason not in ("", DRAWN) and not now.lineage.needs_pass:
        # This very history has had its pass.
        return ""
    if size.tokens + now.conversation.bill_error(made) > now.terms.trigger:
        return THRESHOLD
    if trigger.messages is not None and len(now.messages) - (made.tail.cut if made else 0) > trigger.messages:
        return MESSAGES
    if trigger.request_bytes is not None and size.bytes > trigger.request_bytes:
        return BYTES
    if trigger.unsealed is not None:
        unsealed = now.meter.messages(now.sent[bool(made and made.tail.cut) :]).tokens
        if unsealed > tokens_of(trigger.unsealed, now.terms.budget, "unsealed"):
            return UNSEALED
    if _has_results_to_clear(now):
        return OLD_RESULTS
    # Frames lose nothing. The other strategies do, so idleness alone does not start them on a small history.
    if trigger.idle and cache_is_cold(now) and (_draws(now) or size.tokens > now.terms.target):
        return IDLE
    return COST if trigger.cost and might_pay(now, turns_left) else ""


def terms_for(reason: str, now: Situation) -> Terms:
    terms, trigger = now.terms, now.settings.trigger
    if reason == BYTES and trigger.request_bytes:
        return replace(
            terms, limits=replace(terms.limits, request_bytes=int(trigger.request_bytes * _BYTES_AFTER_PASS))
        )
    if reason == MESSAGES and trigger.messages is not None:
        recent = now.messages[-max(1, trigger.messages // 2) :]
        return replace(terms, tail=min(terms.tail, now.meter.messages(recent).tokens))
    if reason in THRIFTY and _draws(now):
        return replace(terms, tail=thrifty_tail(now), target=terms.trigger, may_shake=False, may_fold=False)
    if reason == MANUAL and now.settings.tail is None:
        return replace(terms, tail=min(terms.tail, (now.size.tokens - terms.fixed.tokens) // 5))
    return terms


def _draws(now: Situation) -> bool:
    return FRAMES in now.settings.policy.strategies


def _has_results_to_clear(now: Situation) -> bool:
    policy = now.settings.policy
    least = policy.least_cleared_tokens
    if least is None or now.size.tokens <= least:
        return False
    freed = sum(edit.decision.tokens_before - edit.decision.tokens_after for edit in now.clearing_edits(now.terms))
    return freed >= max(1, least)
