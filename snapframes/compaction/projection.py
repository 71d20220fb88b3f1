"""Tells the host that the request is growing towards the trigger, once for each level that the policy names."""

from snapframes.compaction.situation import Situation


def level_warnings(now: Situation) -> list[str]:
    levels, tokens, terms = now.settings.policy.warn_at, now.size.tokens, now.terms
    if not levels:
        return []
    roles = ["", *(message.role for message in now.sent)]
    replies = [index for index in range(len(now.sent)) if roles[index] != roles[index + 1] == "assistant"]
    if not replies:
        return []
    previous = tokens - now.meter.messages(now.sent[replies[-1] :]).tokens
    if not any(previous < level * terms.budget <= tokens for level in levels):
        return []
    each_turn = now.meter.messages(now.sent[replies[0] :]).tokens / len(replies)
    turns = max(1, round((terms.trigger - tokens) / max(1, each_turn)))
    return [
        f"the request is at an estimated {tokens / terms.budget:.0%} of the budget; "
        f"at this rate the next pass is about {turns} turn{'s' * (turns > 1)} away"
    ]
