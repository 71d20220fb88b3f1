"""Anthropic's clients, Bedrock's and Vertex's included, through their middleware."""

from typing import Any

from snapframes.integrations.exchange import Binding, Exchange
from snapframes.integrations.internals import unsupported
from snapframes.integrations.replies import RefusedError, ainspect_response, inspect_response
from snapframes.transcript.message import Json

try:
    from anthropic import APIRequest, Middleware
except ImportError as error:
    raise unsupported("anthropic", "it has no middleware") from error


def wrapped(client: Any, binding: Binding) -> Any:
    others = [middleware for middleware in client.middleware if not isinstance(middleware, _Compaction)]
    twin = client.copy(middleware=[*others, compaction := _Compaction(binding)])
    if compaction not in twin.middleware:
        raise unsupported("anthropic", f"a copy of {type(client).__name__} does not take middleware")
    return twin


class _Compaction(Middleware):
    """A refusal that stands is returned, and the SDK raises its own error for it."""

    def __init__(self, binding: Binding) -> None:
        self._binding = binding

    def handle(self, request: APIRequest, call_next: Any) -> Any:
        exchange = self._exchange(request)
        if exchange is None:
            return call_next(request)

        def send(body: Json) -> Any:
            reply = call_next(request.copy(body=dict(body)))
            if hasattr(reply, "http_response"):
                inspect_response(reply.http_response, reply, exchange)
            return reply

        try:
            return exchange.run(send, RefusedError)
        except RefusedError as refusal:
            return refusal.reply

    async def handle_async(self, request: APIRequest, call_next: Any) -> Any:
        exchange = self._exchange(request)
        if exchange is None:
            return await call_next(request)

        async def send(body: Json) -> Any:
            reply = await call_next(request.copy(body=dict(body)))
            if hasattr(reply, "http_response"):
                await ainspect_response(reply.http_response, reply, exchange)
            return reply

        try:
            return await exchange.arun(send, RefusedError)
        except RefusedError as refusal:
            return refusal.reply

    def _exchange(self, request: APIRequest) -> Exchange | None:
        if request.path != "/v1/messages" or not isinstance(request.json, dict):
            return None
        return self._binding.exchange(request.json, "anthropic", request.json.get("model"))
