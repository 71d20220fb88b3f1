"""The providers' prefix caches."""

import itertools

from tests.loopback import models
from tests.loopback.exchange import Usage
from tests.loopback.prompt import digest, extend

LOOKBACK_BLOCKS = 20
LIFETIME_SECONDS = {"5m": 300, "1h": 3600, "anthropic": 300, "gemini": 300, "openai": 1800}


class PrefixCache:
    def __init__(self, clock):
        self._clock = clock
        self._entries = {}

    def use(self, request, prompt):
        if request.format in ("anthropic", "bedrock-converse"):
            return self._use_breakpoints(request, prompt)
        return self._use_longest_prefix(request, prompt)

    def _is_warm(self, prefix, now):
        used, lifetime = self._entries.get(prefix, (now, 0))
        return now < used + lifetime

    def _use_longest_prefix(self, request, prompt):
        now, units = self._clock(), prompt.head + prompt.units
        prefixes = list(itertools.accumulate(units, extend, initial=digest(request.format, request.model)))[1:]
        warm = sum(1 for _ in itertools.takewhile(lambda prefix: self._is_warm(prefix, now), prefixes))
        cached, total = sum(unit.tokens for unit in units[:warm]), prompt.tokens
        minimum = models.cache_minimum_tokens(request.model)
        if total < minimum:
            return Usage(total)
        self._entries.update(dict.fromkeys(prefixes, (now, LIFETIME_SECONDS[request.format.partition("-")[0]])))
        cached = cached if cached >= minimum else 0
        bills_writes = "gpt" in request.model and models.version(request.model) >= (5, 6)
        return Usage(total, cached, total - cached if bills_writes else 0)

    def _use_breakpoints(self, request, prompt):
        now, body, units = self._clock(), request.body, prompt.head + prompt.units
        head = list(itertools.accumulate(prompt.head, extend, initial=digest(request.model)))
        body = body.get("additionalModelRequestFields", body)
        # These void the messages level, and spare the tools and the system prompt.
        thinking = {key: value for key, value in (body.get("thinking") or {}).items() if key != "block_binding"}
        level = digest(head[-1].hex(), body.get("tool_choice"), thinking, bool(prompt.images))
        prefixes = head[1:] + list(itertools.accumulate(prompt.units, extend, initial=level))[1:]
        totals = list(itertools.accumulate(unit.tokens for unit in units))
        marked = {index: unit.markers[-1] for index, unit in enumerate(units) if unit.markers}
        if body.get("cache_control"):
            marked.setdefault(len(units) - 1, body["cache_control"].get("ttl") or "5m")
        minimum = models.cache_minimum_tokens(request.model)
        marked = {index: ttl for index, ttl in marked.items() if totals[index] >= minimum}
        reached = (at for index in marked for at in range(max(0, index - LOOKBACK_BLOCKS + 1), index + 1))
        hit = max((at for at in reached if self._is_warm(prefixes[at], now)), default=None)
        cached = 0
        if hit is not None:
            cached = totals[hit]
            self._entries[prefixes[hit]] = (now, self._entries[prefixes[hit]][1])
        for index, ttl in marked.items():
            self._entries[prefixes[index]] = (now, LIFETIME_SECONDS[ttl])
        written = max([cached, *(totals[index] for index in marked)]) - cached
        for_an_hour = max([cached, *(totals[index] for index, ttl in marked.items() if ttl == "1h")]) - cached
        return Usage(totals[-1], cached, written, written_for_an_hour_tokens=for_an_hour)
