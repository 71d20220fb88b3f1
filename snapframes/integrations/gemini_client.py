"""google-genai's client. Its models get a stand-in for the transport, so chats and automatic calls are covered too.

The SDK has no public hook that can change a request, so `wrap` checks each private name that it relies on.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from copy import copy
from functools import cache, partial
from inspect import ismethod, signature
from typing import Any

from google import genai
from google.genai.errors import APIError

from snapframes.errors import InputError
from snapframes.integrations.exchange import Binding, Exchange
from snapframes.integrations.internals import unsupported
from snapframes.transcript.message import Json

_GENERATION = re.compile(r"(?P<model>.+):(generateContent|streamGenerateContent)\b")
_SENDING_METHODS = ("request", "request_streamed", "async_request", "async_request_streamed")
_SENDING_PARAMETERS = ("http_method", "path", "request_dict", "http_options")


def wrapped(client: Any, binding: Binding) -> Any:
    if not isinstance(client, genai.Client):
        raise InputError("wrap the genai.Client itself, then use the result's .aio")
    client = getattr(client, "_unwrapped", client)
    _check_internals(client)
    client_class: Any = type(client)
    twin: Any = object.__new__(_borrowing(client_class))
    vars(twin).update(vars(client), _unwrapped=client, _models=copy(client.models), _aio=copy(client.aio))
    twin._aio._models = copy(client.aio.models)
    twin._models._api_client = twin._aio._models._api_client = _Transport(client, binding)
    if twin.models is not twin._models or twin.aio.models is not twin._aio._models:
        raise unsupported("google.genai", "a copy of its client cannot be given models of its own")
    return twin


def _check_internals(client: Any) -> None:
    transport = getattr(client, "_api_client", None)
    for models in (client.models, client.aio.models):
        holders = [name for name, value in vars(models).items() if value is transport]
        if transport is None or holders != ["_api_client"]:
            raise unsupported("google.genai", "its models no longer send through `_api_client`")
    for name in _SENDING_METHODS:
        method = getattr(transport, name, None)
        if not callable(method) or tuple(signature(method).parameters)[:4] != _SENDING_PARAMETERS:
            raise unsupported("google.genai", f"its `_api_client.{name}` is missing or takes other arguments")


@cache
def _borrowing(client_class: type) -> type:
    """A client closes its connections when it is collected, and these are the original's."""
    return type(client_class.__name__, (client_class,), {"__del__": lambda self: None})


class _Transport:
    def __init__(self, client: Any, binding: Binding) -> None:
        # The client is held so that it stays open for as long as a chat or a model of its copy lives.
        self._client, self._inner, self._binding = client, client._api_client, binding

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_inner"), name)
        return partial(_unless_generating, name, found) if ismethod(found) else found

    def request(self, http_method: str, path: str, request_dict: Json, http_options: Any = None) -> Any:
        def send(body: Json) -> Any:
            return self._inner.request(http_method, path, _own(body), http_options)

        exchange = self._exchange(path, request_dict)
        if exchange is None:
            return self._inner.request(http_method, path, request_dict, http_options)
        response = exchange.run(send, APIError)
        exchange.observe(_parsed(response))
        return response

    async def async_request(self, http_method: str, path: str, request_dict: Json, http_options: Any = None) -> Any:
        async def send(body: Json) -> Any:
            return await self._inner.async_request(http_method, path, _own(body), http_options)

        exchange = self._exchange(path, request_dict)
        if exchange is None:
            return await self._inner.async_request(http_method, path, request_dict, http_options)
        response = await exchange.arun(send, APIError)
        await exchange.aobserve(_parsed(response))
        return response

    def request_streamed(
        self, http_method: str, path: str, request_dict: Json, http_options: Any = None
    ) -> Iterator[Any]:
        def start(body: Json) -> tuple[Any, Any]:
            chunks = self._inner.request_streamed(http_method, path, _own(body), http_options)
            return next(chunks, None), chunks

        exchange = self._exchange(path, request_dict)
        if exchange is None:
            yield from self._inner.request_streamed(http_method, path, request_dict, http_options)
            return
        chunk, chunks = exchange.run(start, APIError)
        with closing(chunks):
            while chunk is not None:
                if _is_last(chunk):
                    exchange.observe(_parsed(chunk))
                elif _has_calls(chunk):
                    exchange.log_misreads(_parsed(chunk))
                yield chunk
                chunk = next(chunks, None)

    async def async_request_streamed(
        self, http_method: str, path: str, request_dict: Json, http_options: Any = None
    ) -> Any:
        async def start(body: Json) -> tuple[Any, Any]:
            chunks = await self._inner.async_request_streamed(http_method, path, _own(body), http_options)
            return await anext(chunks, None), chunks

        exchange = self._exchange(path, request_dict)
        if exchange is None:
            return await self._inner.async_request_streamed(http_method, path, request_dict, http_options)
        return _relayed(*await exchange.arun(start, APIError), exchange)

    def _exchange(self, path: str, request_dict: Json) -> Exchange | None:
        generation = _GENERATION.match(path)
        return self._binding.exchange(_own(request_dict), "gemini", generation["model"]) if generation else None


def _unless_generating(name: str, method: Any, /, *arguments: Any, **named: Any) -> Any:
    """A later SDK may send through a method that we do not know, and the request would go out uncompacted."""
    if any(isinstance(value, str) and _GENERATION.match(value) for value in (*arguments, *named.values())):
        raise unsupported("google.genai", f"it sends requests through `_api_client.{name}`")
    return method(*arguments, **named)


async def _relayed(chunk: Any, chunks: Any, exchange: Exchange) -> AsyncIterator[Any]:
    async with aclosing(chunks):
        while chunk is not None:
            if _is_last(chunk):
                await exchange.aobserve(_parsed(chunk))
            elif _has_calls(chunk):
                await asyncio.to_thread(exchange.log_misreads, _parsed(chunk))
            yield chunk
            chunk = await anext(chunks, None)


def _own(body: Json) -> Json:
    """A copy, since the SDK changes the body that it is given. Keys with an underscore are its notes to itself."""
    return {key: value for key, value in body.items() if not key.startswith("_")}


def _is_last(chunk: Any) -> bool:
    """Earlier chunks may count only a part of the prompt."""
    return '"finishReason"' in chunk.body


def _has_calls(chunk: Any) -> bool:
    return '"functionCall"' in chunk.body


def _parsed(response: Any) -> Any:
    return json.loads(response.body or "{}")
