"""OpenAI's clients, Azure's included. They take no middleware, so a copy gets its own `request` method.

That every request goes through that method is no promise of the SDK's, so `wrap` tries it out first.
"""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import openai

from snapframes.integrations.exchange import Binding, Exchange
from snapframes.integrations.internals import unsupported
from snapframes.integrations.replies import RefusedError, ainspect_response, inspect_response
from snapframes.transcript.message import Json
from snapframes.wire.formats import codec_named

_FORMATS = {"/chat/completions": "openai-chat", "/responses": "openai-responses"}
_REFUSALS = (RefusedError, openai.APIStatusError)


def wrapped(client: Any, binding: Binding) -> Any:
    _check_that_requests_reach_us(client)
    return _copied(client, binding)


def _copied(client: Any, binding: Any, **options: Any) -> Any:
    twin = type(client).copy(client, **options)
    twin.request = partial(_arequest if isinstance(twin, openai.AsyncOpenAI) else _request, twin.request, binding)
    twin.copy = twin.with_options = partial(_copied, twin, binding)
    return twin


class _ReachedError(Exception):
    """A trial request came to where a real one would be compacted."""


class _Trial:
    """Stands in for a binding, and ends a request as soon as it sees its history."""

    def exchange(self, body: Json, format: str, model: object) -> None:
        if body.get(codec_named(format).messages_key):
            raise _ReachedError


def _check_that_requests_reach_us(client: Any) -> None:
    """The trial is made on a copy whose transport is a function, so nothing is sent even if it passes us by."""
    is_async = isinstance(client, openai.AsyncOpenAI)
    try:
        import httpx2

        transport = httpx2.MockTransport(lambda request: httpx2.Response(400))
        http_client = (httpx2.AsyncClient if is_async else httpx2.Client)(transport=transport)
        twin = _copied(client, _Trial(), http_client=http_client)
        for resource, key in ((twin.chat.completions, "messages"), (twin.responses, "input")):
            # Tracing libraries wrap this method, and would record the trial as a call to a model.
            create = inspect.unwrap(type(resource).create)
            with suppress(_ReachedError):
                reply = create(resource, model="trial", **{key: [{"role": "user", "content": "trial"}]})
                if is_async:
                    # This thread may be running a loop already.
                    with ThreadPoolExecutor(1) as thread:
                        thread.submit(asyncio.run, reply).result()
                raise RuntimeError("the request was answered")
    except Exception as error:
        raise unsupported("openai", f"its requests do not go through {type(client).__name__}.request") from error


def _request(request: Any, binding: Binding, cast_to: Any, options: Any, **streaming: Any) -> Any:
    exchange = _exchange(binding, options)
    if exchange is None:
        return request(cast_to, options, **streaming)

    def send(body: Json) -> Any:
        reply = request(cast_to, _with_body(options, body), **streaming)
        if (response := _http_response(reply)) is not None:
            inspect_response(response, reply, exchange)
        else:
            exchange.observe(_unless_failed(reply))
        return reply

    try:
        return exchange.run(send, _REFUSALS)
    except RefusedError as refusal:
        return refusal.reply


async def _arequest(request: Any, binding: Binding, cast_to: Any, options: Any, **streaming: Any) -> Any:
    exchange = _exchange(binding, options)
    if exchange is None:
        return await request(cast_to, options, **streaming)

    async def send(body: Json) -> Any:
        reply = await request(cast_to, _with_body(options, body), **streaming)
        if (response := _http_response(reply)) is not None:
            await ainspect_response(response, reply, exchange)
        else:
            await exchange.aobserve(_unless_failed(reply))
        return reply

    try:
        return await exchange.arun(send, _REFUSALS)
    except RefusedError as refusal:
        return refusal.reply


def _exchange(binding: Binding, options: Any) -> Exchange | None:
    format = _FORMATS.get(options.url.partition("?")[0])
    if format is None or not isinstance(options.json_data, dict):
        return None
    merged = {**options.json_data, **(options.extra_json or {})}
    body = {key: value for key, value in merged.items() if not isinstance(value, openai.Omit)}
    return binding.exchange(body, format, body.get("model"))


def _with_body(options: Any, body: Json) -> Any:
    return options.model_copy(update={"json_data": body, "extra_json": None})


def _http_response(reply: Any) -> Any:
    """That of a stream or a raw response. A parsed response has none."""
    if isinstance(reply, openai.Stream | openai.AsyncStream):
        return reply.response
    return getattr(reply, "http_response", None)


def _unless_failed(reply: Any) -> Any:
    """A failed response, and a gateway's error, come with the status 200."""
    if error := getattr(reply, "error", None):
        raise RefusedError(error, 200, reply)
    return reply
