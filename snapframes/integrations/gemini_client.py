"""google-genai's client. Its models get a stand-in for the transport, so chats and automatic calls are covered too."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from copy import copy
from functools import cache
from typing import Any

from google import genai
from google.genai.errors import APIError

from snapframes.errors import InputError
from snapframes.integrations.exchange import Binding, Exchange
from snapframes.transcript.message import Json

_GENERATION = re.compile(r"(?P<model>.+):(generateContent|streamGenerateContent)\b")


def wrapped(client: Any, binding: Binding) -> Any:
    if not isinstance(client, genai.Client):
        raise InputError("wrap the genai.Client itself, then use the result's .aio")
    client = getattr(client, "_unwrapped", client)
    client_class: Any = type(client)
    twin: Any = object.__new__(_borrowing(client_class))
    vars(twin).update(vars(client), _unwrapped=client, _models=copy(client.models), _aio=copy(client.aio))
    twin.aio._models = copy(client.aio.models)
    twin.models._api_client = twin.aio.models._api_client = _Transport(client, binding)
    return twin


@cache
def _borrowing(client_class: type) -> type:
    """A client closes its connections when it is collected, and these are the original's."""
    return type(client_class.__name__, (client_class,), {"__del__": lambda self: None})


class _Transport:
    def __init__(self, client: Any, binding: Binding) -> None:
        # The client is held so that it stays open for as long as a chat or a model of its copy lives.
        self._client, self._inner, self._binding = client, client._api_client, binding

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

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
