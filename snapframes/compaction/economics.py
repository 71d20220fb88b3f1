"""Whether a pass that the window does not demand would lower the bill."""

from collections.abc import Sequence
from datetime import UTC, datetime

from snapframes.compaction.turn import Sending, Turn
from snapframes.plan.exact_strings import strings_shares
from snapframes.plan.planner import Plan
from snapframes.plan.tuning import TUNING
from snapframes.profiles.prices import hour_write_price, prices_for
from snapframes.transcript.message import Kind, Message


def cost_saving_tail(turn: Turn) -> int:
    return turn.sizes.tail if turn.settings.tail is not None else min(turn.sizes.tail, TUNING.cost_saving_tail_tokens)


def reply_starts(messages: Sequence[Message]) -> list[int]:
    """Return the index at which each of the model's replies starts."""
    roles = ["", *(message.role for message in messages)]
    return [index for index in range(len(messages)) if roles[index] != roles[index + 1] == "assistant"]


def might_pay(turn: Turn, sending: Sending) -> bool:
    """Guess from the shape's density alone, so that most turns need no plan."""
    sizes, unsealed = turn.sizes, sending.unsealed
    tokens = sizes.meter.messages(unsealed).tokens
    taken = tokens - cost_saving_tail(turn)
    if not sizes.ladder or taken < TUNING.least_cost_saving_tokens:
        return False
    canvas = sizes.ladder[0].canvas
    chars = sum(len(part.text) for message in unsealed for part in message.parts if part.kind is not Kind.REASONING)
    frames = int(chars * taken / tokens / canvas.chars_per_token)
    after = sending.size.tokens - taken + int(frames * (1 + strings_shares(canvas, sizes)[1]))
    return _pays(turn, sending.size.tokens, after, sending.size.tokens - tokens, frames)


def plan_pays(turn: Turn, sending: Sending, plan: Plan) -> bool:
    frame_tokens = sum(sheet.tokens for sheet in plan.draft.sheets) if plan.draft else 0
    return _pays(turn, sending.size.tokens, plan.size.tokens, turn.prefix_tokens(plan.kept), frame_tokens)


def _pays(turn: Turn, before: int, after: int, unchanged: int, frame_tokens: int) -> bool:
    """Prices go by each request's size, so tiers are counted."""
    trigger, messages, when = turn.settings.trigger, turn.history.messages, datetime.fromtimestamp(turn.now, UTC)
    old, new = prices_for(turn.settings.profile, before, when), prices_for(turn.settings.profile, after, when)
    if old is None or new is None:
        return False
    replies, turns_left = reply_starts(messages), turn.turns_left
    if turns_left is None:
        # A run that has lasted n turns lasts, at the median, about n more.
        turns_left = min(len(replies), TUNING.longest_horizon) if trigger.horizon is None else trigger.horizon
    if replies and not turn.cache_is_cold:
        cached = max(0, before - turn.sizes.meter.messages(messages[replies[-1] :]).tokens)
    else:
        cached = unchanged = 0

    old_write, new_write = (
        hour_write_price(prices) if turn.caches_for_an_hour else prices.cache_write for prices in (old, new)
    )
    reading = frame_tokens * trigger.read_cost * new.output
    without = cached * old.cache_read + (before - cached) * old_write
    rewrite = unchanged * new.cache_read + (after - unchanged) * new_write + reading - without
    each_turn = before * old.cache_read - after * new.cache_read - reading
    return each_turn * turns_left > (rewrite * TUNING.return_on_rewrite if rewrite > 0 else rewrite)
