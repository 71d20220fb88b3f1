"""A simulation of a provider's prompt cache and list prices."""

from dataclasses import dataclass
from datetime import UTC, datetime

from snapframes.policies.triggers import Trigger
from snapframes.profiles.prices import HOUR_SECONDS, hour_write_price, prices_for
from snapframes.profiles.profile import Prices
from snapframes.replay.turns import Call, Turn
from snapframes.tokens.meter import Meter
from snapframes.transcript.message import Message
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


class _Prompt:
    """A request as the pieces that a cache compares: the fixed part, each message, and each part of our record."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._messages: list[Message] = []
        # How many pieces there are up to the end of each message.
        self._message_ends: list[int] = []
        self._pieces: list[object] = []
        # The tokens of the first 0, 1, 2, ... pieces.
        self.tokens_up_to = [0]
        # The counts of pieces that end at one of our cache markers or the agent's.
        self.markers: set[int] = set()

    def become(self, turn: Turn) -> int:
        """Take on the turn's request, measuring only what is new. Return how many leading pieces did not change."""
        pairs = enumerate(zip(self._messages, turn.sent, strict=False))
        same = next((at for at, (old, new) in pairs if old is not new), min(len(self._messages), len(turn.sent)))
        earlier, kept = self._pieces, self._message_ends[same - 1] if same else 0
        self._messages, self._pieces = turn.sent, earlier[:kept]
        del self._message_ends[same:], self.tokens_up_to[kept + 1 :]
        markers = {1}
        if not kept:
            self._add("the system prompt and tools", self._meter.fixed(turn.whole).tokens)
        for message in turn.sent[same:]:
            if message.stands_for and record_in(message):
                for part, size in zip(message.parts, self._meter.parts(message), strict=True):
                    self._add(part, size.tokens)
                markers.add(len(self._pieces) - 1)
            else:
                self._add(message.parts, self._meter.message(message).tokens)
            self._message_ends.append(len(self._pieces))
        common = kept
        while common < min(len(earlier), len(self._pieces)) and earlier[common] == self._pieces[common]:
            common += 1
        self.markers = {marker for marker in self.markers if marker <= common} | markers | {len(self._pieces)}
        return common

    def _add(self, piece: object, tokens: int) -> None:
        self._pieces.append(piece)
        self.tokens_up_to.append(self.tokens_up_to[-1] + tokens)


class Bill:
    """Prices one conversation's requests, which must come in order."""

    def __init__(self, meter: Meter, caching: Caching | None = None) -> None:
        self._meter, self._profile, self._caching = meter, meter.profile, caching or Caching()
        self._prompt = _Prompt(meter)
        self._previous_time = 0.0

    def charge(self, turn: Turn) -> Charge:
        call = turn.call
        tokens, cached = self._served(turn)
        prices = prices_for(self._profile, tokens, datetime.fromtimestamp(call.time, UTC))
        if prices is None:
            return Charge(tokens, None)
        output = self._meter.messages(turn.reply).tokens if call.output_tokens is None else call.output_tokens
        # Reading frames is charged as output at the cost trigger's rate, which is an assumption.
        # Frames that the log already held are left out, since its own output tokens cover them.
        drawn = turn.report.shapes.values() if turn.report else ()
        reading = sum(use.tokens for use in drawn) * Trigger().read_cost
        input_cost = cached * prices.cache_read + (tokens - cached) * self._caching.new_input_price(prices)
        return Charge(tokens, (input_cost + (output + reading) * prices.output) / 1e6)

    def _served(self, turn: Turn) -> tuple[int, int]:
        """Return the request's input tokens, and how many of them the cache had.

        OpenAI and Gemini serve any common prefix. Anthropic serves one only up to a marker of an earlier request.
        """
        call, prompt = turn.call, self._prompt
        earlier_tokens, earlier_markers = prompt.tokens_up_to[-1], prompt.markers
        common = prompt.become(turn)
        if self._profile.provider == "anthropic":
            common = max((marker for marker in earlier_markers if marker <= common), default=0)
        if self._is_warm(call):
            cached = min(prompt.tokens_up_to[common], earlier_tokens - call.cache_lag_tokens)
        else:
            cached = min(prompt.tokens_up_to[max(1, common)], call.cold_cache_tokens)
        self._previous_time = call.time
        is_cached = cached >= _SHORTEST_CACHED_TOKENS.get(self._profile.provider, 0)
        return prompt.tokens_up_to[-1], cached if is_cached else 0

    def _is_warm(self, call: Call) -> bool:
        if call.cache_was_warm is not None:
            return call.cache_was_warm
        lifetime = HOUR_SECONDS if self._caching.lasts_an_hour else self._profile.cache_seconds
        return call.time - self._previous_time <= lifetime
