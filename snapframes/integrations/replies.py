"""Reads the bill or the refusal from an Anthropic or OpenAI HTTP response, and leaves it whole for the SDK to parse.

A stream is read ahead up to its first output, since a refusal may follow the opening events. Those are held back, so
that the caller sees one stream however many attempts it took.
"""

import asyncio
import json
import re
import sys
from collections import deque
from collections.abc import AsyncIterator, Iterator
from functools import cache
from typing import Any

from snapframes.integrations.exchange import Exchange, tokens_billed
from snapframes.transcript.message import Json

_OPENING_EVENTS = ("message_start", "ping", "response.created", "response.in_progress", "keepalive")
_CLOSING_EVENTS = ("message_delta", "response.completed", "response.incomplete")
_LAST_EVENT = re.compile(rb'^\[DONE\]$|"type": ?"(?:message_stop|response\.completed)"')


class RefusedError(Exception):
    """The provider's error, before the SDK has made its own of it. It never reaches the caller."""

    def __init__(self, said: object, status_code: int, reply: Any) -> None:
        super().__init__(said)
        self.status_code, self.reply = status_code, reply


def inspect_response(response: Any, reply: Any, exchange: Exchange) -> None:
    """Raises `RefusedError` with `reply`, which is what the SDK made of the HTTP `response`."""
    if not _is_stream(response):
        response.read()
        exchange.observe(_whole(response, reply))
    elif not exchange.body.get("background"):
        tap = _stream_class(_Tap, response, "SyncByteStream")(response, exchange)
        tap.read_ahead()
        tap.hand_over(response, reply)


async def ainspect_response(response: Any, reply: Any, exchange: Exchange) -> None:
    if not _is_stream(response):
        await response.aread()
        await exchange.aobserve(_whole(response, reply))
    elif not exchange.body.get("background"):
        tap = _stream_class(_AsyncTap, response, "AsyncByteStream")(response, exchange)
        await tap.read_ahead()
        tap.hand_over(response, reply)


def _is_stream(response: Any) -> bool:
    return bool(response.is_success and "event-stream" in response.headers.get("content-type", ""))


def _whole(response: Any, reply: Any) -> Json:
    if not response.is_success:
        raise RefusedError(response.text, response.status_code, reply)
    body = json_object(response.content)
    if body.get("error"):
        raise RefusedError(body["error"], response.status_code, reply)
    return body


def json_object(data: bytes) -> Json:
    try:
        value = json.loads(data)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


class Events:
    """Server-sent events as they pass. All the providers put an event's JSON on one line."""

    def __init__(self) -> None:
        self.has_output = False
        self.error: object = None
        self._unfinished = b""
        self._tokens, self._billed = 0, False
        self._unread: list[bytes] = []

    def bill(self, chunk: bytes) -> int | None:
        """The billed input tokens, once: from the first event that has them, or 0 at the end of a stream without.

        The first, because the last usage of an Anthropic stream adds in the requests of server-side tools.
        """
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        tokens = None
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            self._unread.append(data)
            is_last = data == b"[DONE]"
            if self.has_output and (self._billed or not (is_last or b'"usage"' in data)):
                continue
            event = json_object(data)
            inner = event.get("message") or event.get("response")
            holder = inner if isinstance(inner, dict) else event
            if not self.has_output and not self.error:
                self.error = holder.get("error") or (event if event.get("type") == "error" else None)
                self.has_output = not self.error and not _only_opens(event)
            self._tokens = self._tokens or tokens_billed(holder)
            is_last = is_last or event.get("type") in _CLOSING_EVENTS
            if self.has_output and not self._billed and (self._tokens or is_last):
                self._billed, tokens = True, self._tokens
        return tokens

    def all_if_ended(self) -> list[Json]:
        """Return every event, once, when the last has passed. An SDK may not read on to the end of the body."""
        if not (self._unread and _LAST_EVENT.search(self._unread[-1])):
            return []
        events, self._unread = list(map(json_object, self._unread)), []
        return events


def _only_opens(event: Json) -> bool:
    if not isinstance(choices := event.get("choices"), list):
        return event.get("type") in _OPENING_EVENTS
    said = (value for choice in choices for key, value in (choice.get("delta") or {}).items() if key != "role")
    return not any(said) and not any(choice.get("finish_reason") for choice in choices)


class _BaseTap:
    """Takes the place of a response's body. It holds no reference to the response, so a dropped one still closes."""

    def __init__(self, response: Any, exchange: Exchange) -> None:
        self._exchange, self._body = exchange, response.stream
        self._events = Events()
        self._held: deque[bytes] = deque()
        self._failure: Exception | None = None
        # A response of our own undoes the content encoding. A test's transport may have given the body whole.
        content = {"content": response.content} if response.is_stream_consumed else {"stream": response.stream}
        headers = None if response.is_stream_consumed else response.headers
        self._source = type(response)(200, headers=headers, request=response.request, **content)

    @property
    def elapsed(self) -> Any:
        return getattr(self._body, "elapsed", None)

    def hand_over(self, response: Any, reply: Any) -> None:
        if not response.is_stream_consumed:
            response.stream = self
            response.headers.pop("content-encoding", None)
        if self._events.error:
            raise RefusedError(self._events.error, response.status_code, reply)


class _Tap(_BaseTap):
    def read_ahead(self) -> None:
        """Up to the first output; after an error, to the end, which frees the connection."""
        self._chunks = self._source.iter_bytes()
        try:
            while not self._events.has_output and (chunk := next(self._chunks, None)) is not None:
                self._held.append(self._noted(chunk))
        except Exception as error:
            # It belongs to the reading of the stream, where the SDK gives it its own type.
            self._failure = error
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[bytes]:
        while self._held:
            yield self._held.popleft()
        if self._failure:
            raise self._failure
        yield from map(self._noted, self._chunks)

    def close(self) -> None:
        self._source.close()

    def _noted(self, chunk: bytes) -> bytes:
        if (tokens := self._events.bill(chunk)) is not None:
            self._exchange.observe(tokens)
        if events := self._events.all_if_ended():
            self._exchange.log_streamed_misreads(events)
        return chunk


class _AsyncTap(_BaseTap):
    async def read_ahead(self) -> None:
        self._chunks = self._source.aiter_bytes()
        try:
            while not self._events.has_output and (chunk := await anext(self._chunks, None)) is not None:
                self._held.append(await self._noted(chunk))
        except Exception as error:
            self._failure = error
        except BaseException:
            await self.aclose()
            raise

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._held:
            yield self._held.popleft()
        if self._failure:
            raise self._failure
        async for chunk in self._chunks:
            yield await self._noted(chunk)

    async def aclose(self) -> None:
        await self._source.aclose()

    async def _noted(self, chunk: bytes) -> bytes:
        if (tokens := self._events.bill(chunk)) is not None:
            await self._exchange.aobserve(tokens)
        if events := self._events.all_if_ended():
            await asyncio.to_thread(self._exchange.log_streamed_misreads, events)
        return chunk


def _stream_class(tap: Any, response: Any, base: str) -> Any:
    """httpx2 and httpx, which openai also takes, each insist on their own base class."""
    return _derived(tap, getattr(sys.modules[type(response).__module__.partition(".")[0]], base))


@cache
def _derived(*bases: type) -> type:
    return type(bases[0].__name__, bases, {})
