"""The requests that an agent made in a recorded run, each as a compactor would have sent it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from snapframes.compaction.compactor import Compactor
from snapframes.compaction.report import Report
from snapframes.errors import CannotFitError
from snapframes.transcript.message import Json, Message
from snapframes.wire.request import Request, read_message, read_request


@dataclass(frozen=True, slots=True)
class Call:
    """One call to the model, which was sent the body's first `end` messages. What the log does not say is None."""

    end: int
    time: float
    output_tokens: int | None = None
    # Whether the provider's cache still held the request before this one.
    cache_was_warm: bool | None = None
    # What a cold cache served all the same, such as a system prompt that other conversations share.
    cold_cache_tokens: int = 0
    # How far a warm cache fell short of the request before. Gemini's grows in steps of thousands of tokens.
    cache_lag_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Turn:
    """One request and what the agent said to it. A request that cannot fit is `sent` as it came, with no `report`."""

    call: Call
    # How many messages the history had, leading system messages aside.
    length: int
    # The run's whole request. Its system prompt and tools were sent on every turn, and then the messages of `sent`.
    whole: Request
    sent: list[Message]
    report: Report | None
    reply: list[Message]
    fits: bool = True


def calls_in(whole: Request, now: float) -> list[Call]:
    """Return a call for each of the model's replies and one for the whole history, all made at the same moment."""
    roles = [message.role for message in whole.given]
    ends = [at for at in range(1, len(roles)) if roles[at] == "assistant" != roles[at - 1]]
    return [Call(end, now) for end in (*ends, len(roles))]


def reply_at(whole: Request, end: int) -> list[Message]:
    """Return what the model said after the first `end` messages."""
    stop = end
    while stop < len(whole.given) and whole.given[stop].role == "assistant":
        stop += 1
    return whole.given[end:stop]


def replayed(
    body: Json,
    format: str,
    compactor: Compactor | None,
    calls: Sequence[Call] | None = None,
    *,
    now: float = 0.0,
    knows_turns_left: bool = False,
) -> Iterator[Turn]:
    """The agent says what it said in the log, whatever it can see. Without `calls`, every turn is taken at `now`."""
    whole = read_request(body, "", format=format)
    key, reader = whole.codec.messages_key, _Reader(whole)
    calls = calls_in(whole, now) if calls is None else calls
    for number, call in enumerate(calls, 1):
        request, report, fits = body | {key: body[key][: call.end]}, None, True
        if compactor:
            turns_left = len(calls) - number if knows_turns_left else None
            try:
                result = compactor.compact(request, format=format, turns_left=turns_left, now=call.time)
                request, report = result.request, result.report
            except CannotFitError:
                fits = False
        start = len(whole.preamble)
        sent = reader.messages(request[key][start:])
        yield Turn(call, call.end - start, whole, sent, report, reply_at(whole, call.end), fits)


class _Reader:
    """Reads only what is new in each request. A compactor passes on the very objects that it leaves unchanged."""

    def __init__(self, whole: Request) -> None:
        self._codec = whole.codec
        self._originals = {id(item): message for message, item in whole.sources.items()}
        self._written: dict[int, tuple[Json, Message]] = {}

    def messages(self, items: Sequence[Json]) -> list[Message]:
        return [self._originals.get(id(item)) or self._rewritten(item, index) for index, item in enumerate(items)]

    def _rewritten(self, item: Json, index: int) -> Message:
        if index not in self._written or self._written[index][0] != item:
            self._written[index] = item, read_message(item, self._codec, index)
        return self._written[index][1]
