"""What one request cost, beside what it would have cost without us."""

from dataclasses import replace
from datetime import datetime

from snapframes.profiles.prices import prices_for
from snapframes.profiles.profile import Profile
from snapframes.wire.reply import Usage


def without_us(billed: Usage, saved_tokens: int, lost_cache_tokens: int, profile: Profile) -> Usage:
    """Return the bill for the whole history, or for as much of it as the window holds.

    `lost_cache_tokens` is what the cache would have served, if this request's pass broke a cache that was warm.
    """
    tokens = max(0, min(billed.input_tokens + saved_tokens, max(profile.window_tokens, billed.input_tokens)))
    # What we saved is old history, which the cache would have had if it had anything.
    added = tokens - billed.input_tokens
    cached = billed.cache_read_tokens + added if billed.cache_read_tokens else 0
    cached = max(0, min(tokens, max(cached, lost_cache_tokens)))
    plain = billed.input_tokens - billed.cache_read_tokens - billed.cache_write_tokens
    written = max(0, tokens - cached - plain) if billed.cache_write_tokens else 0
    return replace(billed, input_tokens=tokens, cache_read_tokens=cached, cache_write_tokens=written)


def dollars(usage: Usage, profile: Profile, when: datetime) -> float | None:
    prices = prices_for(profile, usage.input_tokens, when)
    return usage.dollars(prices) if prices else None
