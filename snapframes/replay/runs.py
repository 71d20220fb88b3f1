"""From a log to the runs to replay: histories that only grow, each with the calls that one model got."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache

from snapframes.errors import InputError
from snapframes.logs.recorded import LoggedCompaction, LoggedReply
from snapframes.logs.source import Source
from snapframes.profiles.prices import hour_write_price, prices_for
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import logged_profile
from snapframes.replay.bill import Caching, Charge
from snapframes.replay.omitted import Omitted, omitted_from, unlogged_compactions
from snapframes.replay.turns import Call, calls_in, reply_at
from snapframes.tokens.meter import Meter
from snapframes.transcript.message import Json
from snapframes.wire.request import Request, read_request

# A cache that served less than this share of the request before had lost it. Warm ones serve nearly all.
_LEAST_WARM_SHARE = 0.5
_HOUR_MARKER = {"type": "ephemeral", "ttl": "1h"}


@dataclass(frozen=True, slots=True)
class Run:
    """`recorded` has, for each of `calls`, the log's own bill at list prices, or None."""

    profile: Profile
    body: Json = field(repr=False)
    calls: Sequence[Call]
    recorded: Sequence[Charge | None]
    caching: Caching
    omitted: Omitted
    counter: Callable[[str], int]
    typed: Callable[[str], bool | None]


@dataclass(frozen=True, slots=True)
class _Logged:
    """A reply of the log. For a summary, which the body does not hold, `summary_tokens` is our estimate of it."""

    reply: LoggedReply
    summary_tokens: int | None = None


def runs_of(source: Source, profile: Profile, *, overrides: bool, now: float) -> Iterator[Run]:
    """Split the log at the agent's own compactions and by model, since each model has its own cache.

    `profile` is for replies that name no known model, or for all if it `overrides`. A log without times is set `now`.
    """

    @cache
    def known(name: str | None) -> Profile:
        with suppress(InputError):
            return logged_profile(name) if name else profile
        return profile

    compactions = sorted((*source.compactions, *unlogged_compactions(source)), key=lambda one: one.index)
    source = replace(source, compactions=tuple(compactions))
    for stretch, ending in zip(source.as_sent(), (*source.compactions, None), strict=True):
        if source.replies and not stretch.replies:
            continue
        by_model: dict[Profile, list[_Logged]] = {}
        for logged in _timed([*map(_Logged, stretch.replies), *_summary(source, stretch, ending, profile)], now):
            by_model.setdefault(known(logged.reply.model), []).append(logged)
        if overrides and by_model:
            # Only the bills of one tokenizer say how the history grew.
            billed = max(by_model, key=lambda model: len(by_model[model]))
            merged = (
                one if model == billed else replace(one, reply=replace(one.reply, usage=None))
                for model, replies in by_model.items()
                for one in replies
            )
            yield _run(stretch, sorted(merged, key=lambda one: one.reply.index), billed, profile, now)
        else:
            yield from (_run(stretch, replies, model, model, now) for model, replies in by_model.items())
        if not by_model:
            yield _run(stretch, [], profile, profile, now)


def _summary(source: Source, stretch: Source, compaction: LoggedCompaction | None, profile: Profile) -> list[_Logged]:
    """Return the call in which the agent had the stretch summarised. Most logs leave it out, but it was billed."""
    # Where a log has nothing but the place, another conversation starts, or only the bills show a compaction.
    if compaction is None or compaction == LoggedCompaction(compaction.index) or not stretch.replies:
        return []
    messages, index = stretch.transcript.messages, compaction.index
    earlier = {message.fingerprint for message in messages}
    # Claude Code logs the summary as the next message.
    summary = [one for one in compaction.kept if one.fingerprint not in earlier]
    summary = summary or source.transcript.messages[index : index + 1]
    reply = LoggedReply(len(messages), compaction.time, stretch.replies[-1].model, compaction.usage)
    return [_Logged(reply, Meter(profile).messages(summary).tokens)]


def _timed(replies: Sequence[_Logged], now: float) -> Iterator[_Logged]:
    """A reply without a time is taken to follow the one before it at once."""
    time = next((one.reply.time for one in replies if one.reply.time), now)
    for one in replies:
        time = one.reply.time or time
        yield replace(one, reply=replace(one.reply, time=time))


def _run(stretch: Source, logged: Sequence[_Logged], billed: Profile, profile: Profile, now: float) -> Run:
    """`billed` is the model that the log's usage is for, and `profile` the one to simulate."""
    codec = stretch.codec_for(profile, profile.wire_format)
    stretch = replace(stretch, replies=tuple(one.reply for one in logged))
    body = stretch.body(codec, profile.model)
    whole, replies = read_request(body, "", format=codec.name), stretch.replies_in(body, codec)
    omitted = omitted_from(whole, [(one.index, one.usage.input_tokens) for one in replies if one.usage], billed)
    if omitted.fixed_tokens:
        stretch = replace(stretch, transcript=omitted.filled_in(stretch.transcript, profile))
        body = stretch.body(codec, profile.model)
        whole, replies = read_request(body, "", format=codec.name), stretch.replies_in(body, codec)

    # What the log says of the cache holds only for the provider that it is about.
    knows_cache = billed.provider == profile.provider
    caching = _caching(replies) if knows_cache else Caching()
    if caching.lasts_an_hour and codec.name == "anthropic":
        # The compactor reads the cache's lifetime from the request, as it would from the agent's.
        body["cache_control"] = _HOUR_MARKER
    placed = [replace(one, reply=reply) for one, reply in zip(logged, replies, strict=True)]
    calls = list(_calls(placed, whole, Meter(profile), knows_cache)) or calls_in(whole, now)
    recorded: list[Charge | None] = [None] * len(calls)
    if replies and billed.model == profile.model:
        recorded = [_recorded(reply, profile) for reply in replies]
    return Run(profile, body, calls, recorded, caching, omitted, omitted.counter(profile), stretch.typed)


def _calls(logged: Sequence[_Logged], whole: Request, meter: Meter, knows_cache: bool) -> Iterator[Call]:
    previous_tokens = 0
    for one in logged:
        reply, usage = one.reply, one.reply.usage
        call = Call(reply.index, reply.time or 0.0, usage.output_tokens if usage else one.summary_tokens)
        if usage and reply.output_is_partial:
            said = meter.messages(reply_at(whole, reply.index)).tokens
            call = replace(call, output_tokens=max(usage.output_tokens, said))
        if usage and knows_cache:
            served = usage.cache_read_tokens
            if previous_tokens and served >= previous_tokens * _LEAST_WARM_SHARE:
                call = replace(call, cache_was_warm=True, cache_lag_tokens=max(0, previous_tokens - served))
            else:
                call = replace(call, cache_was_warm=False, cold_cache_tokens=served)
            previous_tokens = usage.input_tokens
        yield call


def _caching(replies: Sequence[LoggedReply]) -> Caching:
    bills = [reply.usage for reply in replies if reply.usage]
    new_tokens = sum(usage.input_tokens - usage.cache_read_tokens for usage in bills)
    if not new_tokens:
        return Caching()
    written = sum(usage.cache_write_tokens for usage in bills)
    for_an_hour = min(written, sum(reply.hour_cache_write_tokens for reply in replies))
    return Caching((written - for_an_hour) / new_tokens, for_an_hour / new_tokens)


def _recorded(reply: LoggedReply, profile: Profile) -> Charge | None:
    if reply.usage is None:
        return None
    tokens = reply.usage.input_tokens
    prices = prices_for(profile, tokens, datetime.fromtimestamp(reply.time or 0.0, UTC))
    if prices is None:
        return Charge(tokens, None)
    premium = reply.hour_cache_write_tokens * (hour_write_price(prices) - prices.cache_write) / 1e6
    return Charge(tokens, reply.usage.dollars(prices) + premium)
