"""Why a pass is due, and what each reason asks of it."""

from dataclasses import replace

from snapframes.compaction.economics import cache_is_cold, might_pay, thrifty_tail
from snapframes.compaction.situation import Situation
from snapframes.plan.terms import Terms

THRESHOLD, MESSAGES, BYTES, IDLE, COST = "threshold", "messages", "bytes", "idle", "cost"
MANUAL, OVERFLOW, STALE_REASONING = "manual", "overflow", "stale reasoning"
NEW_LINEAGE, DRAWN = "fork or new reader", "a result drawn before it was sent"
# Passes that only save money.
THRIFTY = (IDLE, COST)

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
    if size.tokens > now.terms.trigger:
        return THRESHOLD
    if trigger.messages is not None and len(now.messages) - (made.tail.cut if made else 0) > trigger.messages:
        return MESSAGES
    if trigger.request_bytes is not None and size.bytes > trigger.request_bytes:
        return BYTES
    if trigger.idle and cache_is_cold(now):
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
    if reason in THRIFTY:
        return replace(terms, tail=thrifty_tail(now), target=terms.trigger, may_shake=False, may_fold=False)
    if reason == MANUAL and now.settings.tail is None:
        return replace(terms, tail=min(terms.tail, (now.size.tokens - terms.fixed.tokens) // 5))
    return terms
