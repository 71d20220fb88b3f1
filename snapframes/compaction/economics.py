"""Whether a pass that the window does not demand would lower the bill."""

from datetime import UTC, datetime

from snapframes.compaction.situation import Situation
from snapframes.plan.planner import Plan
from snapframes.profiles.prices import prices_for
from snapframes.transcript.message import Kind

# The saving must be this many times the price of the rewrite. Passes that barely pay would crowd out better ones.
_RETURN_ON_REWRITE = 2.0
_LONGEST_HORIZON = 60
# A pass made to save money keeps a short tail, since all of the tail is written to the cache again.
_THRIFTY_TAIL_TOKENS = 6000


def thrifty_tail(now: Situation) -> int:
    return now.terms.tail if now.settings.tail is not None else min(now.terms.tail, _THRIFTY_TAIL_TOKENS)


def cache_is_cold(now: Situation) -> bool:
    last = now.conversation.time
    return last is not None and now.settings.trigger.cache_is_cold(now.now - last, now.settings.profile)


def might_pay(now: Situation, turns_left: int | None) -> bool:
    """A guess from the shape's density alone, so that most turns need no plan."""
    canvas, unsealed = now.settings.canvas, now.sent[bool(now.current and now.current.tail.cut) :]
    tokens = now.meter.messages(unsealed).tokens
    taken = tokens - thrifty_tail(now)
    if canvas is None or taken <= 0:
        return False
    chars = sum(len(part.text) for message in unsealed for part in message.parts if part.kind is not Kind.REASONING)
    frames = int(chars * taken / tokens / canvas.chars_per_token)
    after = now.size.tokens - taken + int(frames * (1 + now.terms.strings_share))
    return _pays(now, after, now.size.tokens - tokens, frames, turns_left)


def plan_pays(now: Situation, plan: Plan, turns_left: int | None) -> bool:
    frame_tokens = plan.draft.size.media_tokens if plan.draft else 0
    return _pays(now, plan.size.tokens, now.prefix_tokens(plan.kept), frame_tokens, turns_left)


def _pays(now: Situation, after: int, unchanged: int, frame_tokens: int, turns_left: int | None) -> bool:
    """`turns_left` counts the requests after this one. Prices go by each request's size, so tiers are counted."""
    trigger, messages, before = now.settings.trigger, now.messages, now.size.tokens
    when = datetime.fromtimestamp(now.now, UTC)
    old, new = prices_for(now.settings.profile, before, when), prices_for(now.settings.profile, after, when)
    if old is None or new is None:
        return False
    roles = ["", *(message.role for message in messages)]
    replies = [index for index in range(len(messages)) if roles[index] != roles[index + 1] == "assistant"]
    if turns_left is None:
        # A run that has lasted n turns lasts, at the median, about n more.
        turns_left = min(len(replies), _LONGEST_HORIZON) if trigger.horizon is None else trigger.horizon
    warm = bool(replies) and not cache_is_cold(now)
    cached = max(0, before - now.meter.messages(messages[replies[-1] :]).tokens) if warm else 0
    unchanged *= warm

    reading = frame_tokens * trigger.read_cost * new.output
    without = cached * old.cache_read + (before - cached) * old.cache_write
    rewrite = unchanged * new.cache_read + (after - unchanged) * new.cache_write + reading - without
    each_turn = before * old.cache_read - after * new.cache_read - reading
    return each_turn * turns_left > (rewrite * _RETURN_ON_REWRITE if rewrite > 0 else rewrite)
