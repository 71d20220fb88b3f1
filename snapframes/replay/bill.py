"""A simulation of a provider's prompt cache and list prices."""

from dataclasses import dataclass
from datetime import UTC, datetime

from snapframes.policies.triggers import Trigger
from snapframes.profiles.prices import HOUR_SECONDS, hour_write_price, prices_for
from snapframes.profiles.profile import Prices
from snapframes.replay.turns import Call, Turn
from snapframes.tokens.meter import Meter
from snapframes.transcript.record import record_in

_SHORTEST_CACHED_TOKENS = {"anthropic": 1024, "openai": 1024, "google": 4096}


@dataclass(frozen=True, slots=True)
class Caching:
    """The shares of an agent's new input that it has cached for the usual time and for an hour. The rest is not."""

    usual_share: float = 1.0
    hour_share: float = 0.0

    @property
    def lasts_an_hour(self) -> bool:
        return self.hour_share > self.usual_share

    def new_input_price(self, prices: Prices) -> float:
        plain_share = 1 - self.usual_share - self.hour_share
        written = self.usual_share * prices.cache_write + self.hour_share * hour_write_price(prices)
        return written + plain_share * prices.input


@dataclass(frozen=True, slots=True)
class Charge:
    """What one request cost. `dollars` is None for a model whose prices are unknown."""

    input_tokens: int
    dollars: float | None


class Bill:
    """Prices one conversation's requests, which must come in order."""

    def __init__(self, meter: Meter, caching: Caching | None = None) -> None:
        self._meter, self._profile, self._caching = meter, meter.profile, caching or Caching()
        self._previous: list[tuple[object, int]] = []
        self._previous_time = 0.0
        self._markers: set[int] = set()

    def charge(self, turn: Turn) -> Charge:
        call = turn.call
        tokens, cached = self._served(turn)
        prices = prices_for(self._profile, tokens, datetime.fromtimestamp(call.time, UTC))
        if prices is None:
            return Charge(tokens, None)
        output = self._meter.messages(turn.reply).tokens if call.output_tokens is None else call.output_tokens
        # Reading frames is charged as output at the cost trigger's rate, which is an assumption.
        reading = turn.report.frame_tokens * Trigger().read_cost if turn.report else 0
        input_cost = cached * prices.cache_read + (tokens - cached) * self._caching.new_input_price(prices)
        return Charge(tokens, (input_cost + (output + reading) * prices.output) / 1e6)

    def _served(self, turn: Turn) -> tuple[int, int]:
        """Return the request's input tokens, and how many of them the cache had.

        OpenAI and Gemini serve any common prefix. Anthropic serves one only up to a marker of an earlier request.
        """
        call, (units, markers) = turn.call, self._units(turn)
        common = 0
        while common < min(len(units), len(self._previous)) and units[common] == self._previous[common]:
            common += 1
        self._markers = {marker for marker in self._markers if marker <= common}
        if self._profile.provider == "anthropic":
            common = max(self._markers, default=0)
        if self._is_warm(call):
            reach = sum(tokens for _, tokens in self._previous) - call.cache_lag_tokens
            cached = max(0, min(reach, sum(tokens for _, tokens in units[:common])))
        else:
            cached = min(call.cold_cache_tokens, sum(tokens for _, tokens in units[: max(1, common)]))
            self._markers = set()
        self._previous, self._previous_time = units, call.time
        self._markers |= {*markers, len(units)}
        is_cached = cached >= _SHORTEST_CACHED_TOKENS.get(self._profile.provider, 0)
        return sum(tokens for _, tokens in units), cached if is_cached else 0

    def _units(self, turn: Turn) -> tuple[list[tuple[object, int]], set[int]]:
        """Return the pieces that a cache compares, each with its tokens, and how many come before each marker."""
        meter = self._meter
        units: list[tuple[object, int]] = [("fixed", meter.fixed(turn.whole).tokens)]
        markers = {1}
        for message in turn.sent:
            if message.stands_for and record_in(message):
                units += zip(message.parts, (size.tokens for size in meter.parts(message)), strict=True)
                markers.add(len(units) - 1)
            else:
                units.append((message.parts, meter.message(message).tokens))
        return units, markers

    def _is_warm(self, call: Call) -> bool:
        if call.cache_was_warm is not None:
            return call.cache_was_warm
        lifetime = HOUR_SECONDS if self._caching.lasts_an_hour else self._profile.cache_seconds
        return call.time - self._previous_time <= lifetime
