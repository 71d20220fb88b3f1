"""Dollar prices: the profile's own, else ours for models that genai-prices lacks, else genai-prices' bundled table."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from snapframes.profiles.profile import Prices, Profile

# From Anthropic's model pages and resellers' listings, 2026-12. Mythos 5.1 is assumed to cost what Fable 5.1 does.
_OWN_PRICES = {
    "claude-opus-5-6": Prices(input=4, cache_read=0.20, cache_write=5, output=20),
    "claude-sonnet-5-6": Prices(input=2, cache_read=0.10, cache_write=2.5, output=10),
    "claude-mythos-5-1": Prices(input=10, cache_read=0.25, cache_write=12.5, output=50),
}
HOUR_SECONDS = 3600


def prices_for(profile: Profile, input_tokens: int, when: datetime) -> Prices | None:
    """The rates for a request of this size on this date, or None if unknown. A tier reprices the whole request."""
    provider = None if profile.provider == "other" else profile.provider
    listed = (_listed(model, provider, input_tokens, when) for model in (profile.model, profile.like) if model)
    return profile.prices or next(filter(None, listed), None)


def hour_write_price(prices: Prices) -> float:
    """Return the rate for input that is cached for an hour. Only Anthropic offers that, at twice the plain rate."""
    return 2 * prices.input


def _listed(model: str, provider: str | None, input_tokens: int, when: datetime) -> Prices | None:
    if model in _OWN_PRICES:
        return _OWN_PRICES[model]
    entry = _entry(model, provider)
    if entry is None:
        return None
    rates = entry.get_prices(when)
    plain = _rate(rates.input_mtok, input_tokens)
    if plain is None:
        return None
    others = (_rate(rate, input_tokens) for rate in (rates.cache_read_mtok, rates.cache_write_mtok, rates.output_mtok))
    return Prices(plain, *(plain if rate is None else rate for rate in others))


@lru_cache(maxsize=256)
def _entry(model: str, provider: str | None) -> Any:
    """Return the model's entry in genai-prices. Finding it takes half a millisecond, and each turn asks for it."""
    from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(), model, provider_id=provider).model
    except LookupError:
        return None


def _rate(price: Any, input_tokens: int) -> float | None:
    if price is None:
        return None
    if not hasattr(price, "tiers"):
        return float(price)
    reached = [tier for tier in price.tiers if input_tokens > tier.start]
    return float(max(reached, key=lambda tier: tier.start).price if reached else price.base)
