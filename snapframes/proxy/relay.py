"""Sends one request upstream, and its answer back as it arrives."""

import logging
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from starlette.types import Send

from snapframes.integrations.exchange import tokens_billed
from snapframes.integrations.replies import Events, RefusedError, json_object
from snapframes.proxy.access import TOKEN_HEADER
from snapframes.proxy.errors import NotForwardedError
from snapframes.proxy.turns import Errand
from snapframes.proxy.workers import Workers

RawHeaders = list[tuple[bytes, bytes]]

_logger = logging.getLogger("snapframes")
_OF_ONE_CONNECTION = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}
_NOT_FOR_UPSTREAM = {b"host", b"content-length", b"expect", b"proxy-authorization", b"proxy-connection"}
_NOT_FOR_UPSTREAM |= {TOKEN_HEADER.encode(), b"x-snapframes-conversation"}
_OF_THE_ENCODED_BODY = {b"content-length", b"content-encoding"}
# An answer is read as it passes, so it must come in an encoding that needs no further package.
_READABLE_ENCODINGS = (b"gzip", b"deflate", b"identity")
_AFTER_EVENT = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")
_EVENT_TYPE = re.compile(rb'"type": ?"([\w.]+)"')
# A model may think for as long as its client will wait.
_TIMEOUT = httpx2.Timeout(None, connect=30)


def upstream_client() -> httpx2.AsyncClient:
    """It follows the environment's proxy settings, but for this machine, and keeps no caller's cookies."""
    return httpx2.AsyncClient(
        timeout=_TIMEOUT,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        mounts=dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]")),
    )


@dataclass(frozen=True, slots=True)
class Outgoing:
    method: str
    url: httpx2.URL
    headers: RawHeaders
    content: bytes


@dataclass(frozen=True, slots=True)
class _Refusal:
    """An error that is held back while a tighter pass is tried."""

    error: RefusedError
    headers: RawHeaders
    body: bytes


class Relay:
    def __init__(self, client: httpx2.AsyncClient, workers: Workers, outgoing: Outgoing, send: Send) -> None:
        self._client, self._workers, self._outgoing, self._send = client, workers, outgoing, send
        self._has_started = False
        # The types of the events with which the client has seen a stream open.
        self._opened_with: set[bytes] = set()

    async def run(self, errand: Errand | None) -> None:
        try:
            await (self._exchange(errand) if errand else self._pass_through())
        except httpx2.RequestError as error:
            cause = f"the upstream {self._outgoing.url.host} failed: {type(error).__name__} {error}".rstrip()
            _logger.warning("%s", cause)
            # Once the answer has begun, the client can only be told by our leaving it unfinished.
            if not self._has_started:
                raise NotForwardedError(502, "api_error", cause) from error
        else:
            await self._send({"type": "http.response.body"})

    async def _pass_through(self) -> None:
        async with self._answer_to(self._outgoing.headers, self._outgoing.content) as response:
            await self._start(response.status_code, response.headers.raw)
            async for chunk in response.aiter_raw():
                await self._write(chunk)

    async def _exchange(self, errand: Errand) -> None:
        shown = None
        while refusal := await self._attempt(errand):
            # A stream that has begun can only end with an error event.
            if shown is None or not self._has_started or refusal.error.status_code == 200:
                shown = refusal
            if await self._workers.run(errand.mend, refusal.error):
                continue
            # If the original fares no better, the first error is the one that tells what is wrong.
            if not (errand.fall_back(refusal.error) and await self._attempt(errand) is None):
                await self._start(shown.error.status_code, shown.headers)
                await self._write(shown.body)
            return

    async def _attempt(self, errand: Errand) -> _Refusal | None:
        """Pass on the answer, unless it is an error."""
        headers, content = _with_readable_encodings(self._outgoing.headers), self._outgoing.content
        if errand.content is not None:
            headers, content = _without(headers, _OF_THE_ENCODED_BODY), errand.content
        async with self._answer_to(headers, content) as response:
            headers = _without(response.headers.raw, _OF_THE_ENCODED_BODY)
            if not (response.is_success and errand.streams):
                return await self._whole(response, headers, errand)
            await self._start(response.status_code, headers)
            chunks: list[bytes] = []
            refusal = None
            try:
                refusal = await self._stream(response, chunks, errand)
            finally:
                # An answer that the client left half read was billed too.
                if refusal is None:
                    self._workers.submit(errand.finish, b"".join(chunks))
            return refusal

    async def _whole(self, response: httpx2.Response, headers: RawHeaders, errand: Errand) -> _Refusal | None:
        body = await response.aread()
        headers = [*headers, (b"content-length", str(len(body)).encode())]
        document = json_object(body)
        # Some gateways report an error under a good status.
        if error := (document.get("error") if response.is_success else response.text or "no reason was given"):
            return _Refusal(RefusedError(error, response.status_code, None), headers, body)
        self._workers.submit(errand.observe, tokens_billed(document))
        self._workers.submit(errand.finish, body)
        await self._start(response.status_code, headers)
        await self._write(body)
        return None

    async def _stream(self, response: httpx2.Response, chunks: list[bytes], errand: Errand) -> _Refusal | None:
        """Until the model's first output the stream is passed on in whole events, since the next may be a refusal."""
        events, source, unfinished = Events(), response.aiter_bytes(), b""
        is_events = "json" not in response.headers.get("content-type", "")

        def note(data: bytes) -> None:
            chunks.append(data)
            if (tokens := events.bill(data)) is not None:
                self._workers.submit(errand.observe, tokens)

        while is_events and not events.has_output and (chunk := await anext(source, None)) is not None:
            *whole, unfinished = _AFTER_EVENT.split(unfinished + chunk)
            passing: list[bytes] = []
            opening: set[bytes] = set()
            for event in whole:
                note(event)
                kind = None if events.has_output or events.error else _EVENT_TYPE.search(event)
                # The client sees one stream, however many attempts it took.
                if kind is None or kind[1] == b"ping" or kind[1] not in self._opened_with:
                    passing.append(event)
                    opening.update(kind.groups() if kind else ())
            if events.error:
                rest = [chunk async for chunk in source]
                return _Refusal(RefusedError(events.error, 200, None), [], b"".join([*passing, unfinished, *rest]))
            self._opened_with |= opening
            await self._write(b"".join(passing))
        note(unfinished)
        await self._write(unfinished)
        async for chunk in source:
            note(chunk)
            await self._write(chunk)
        return None

    @asynccontextmanager
    async def _answer_to(self, headers: RawHeaders, content: bytes) -> AsyncIterator[httpx2.Response]:
        # A request that the client does not build gets none of its default headers.
        request = httpx2.Request(
            self._outgoing.method,
            self._outgoing.url,
            headers=_without(headers, _NOT_FOR_UPSTREAM),
            content=content,
            extensions={"timeout": _TIMEOUT.as_dict()},
        )
        response = await self._client.send(request, stream=True)
        try:
            yield response
        finally:
            await response.aclose()

    async def _start(self, status: int, headers: RawHeaders) -> None:
        if not self._has_started:
            self._has_started = True
            await self._send({"type": "http.response.start", "status": status, "headers": _without(headers)})

    async def _write(self, data: bytes) -> None:
        if data:
            await self._send({"type": "http.response.body", "body": data, "more_body": True})


def _without(headers: RawHeaders, names: Iterable[bytes] = ()) -> RawHeaders:
    unwanted = {*names, *_OF_ONE_CONNECTION}
    return [(name, value) for name, value in headers if name.lower() not in unwanted]


def _with_readable_encodings(headers: RawHeaders) -> RawHeaders:
    def readable(accepted: bytes) -> bytes:
        encodings = (each.strip() for each in accepted.split(b","))
        return b", ".join(each for each in encodings if each.startswith(_READABLE_ENCODINGS)) or b"identity"

    return [(name, readable(value) if name == b"accept-encoding" else value) for name, value in headers]
