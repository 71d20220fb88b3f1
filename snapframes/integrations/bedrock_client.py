"""boto3's client for bedrock-runtime. A copy gets its own `converse` and `converse_stream`, which call the original's.

botocore's event hooks would not do: they belong to the original too, and cannot send another request after a refusal.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from botocore.exceptions import ClientError

from snapframes.errors import InputError
from snapframes.integrations.exchange import Binding, Exchange
from snapframes.integrations.internals import unsupported
from snapframes.transcript.message import Json
from snapframes.wire.refusals import classify_refusal


def wrapped(client: Any, binding: Binding) -> Any:
    service = client.meta.service_model.service_name
    if service != "bedrock-runtime":
        raise InputError(f"of boto3's clients only that of bedrock-runtime can be wrapped, not that of {service}")
    if hasattr(client, "__aenter__"):
        raise InputError("an aiobotocore client cannot be wrapped; await Compactor.acompact before each request")
    if not hasattr(client, "converse_stream"):
        raise unsupported("botocore", "it is older than the Converse API")
    original = vars(client).get("_unwrapped", client)
    twin = object.__new__(type(original))
    vars(twin).update(
        vars(original),
        _unwrapped=original,
        converse=partial(_converse, original, binding),
        converse_stream=partial(_converse_stream, original, binding),
    )
    return twin


def _converse(client: Any, binding: Binding, /, **request: Any) -> Any:
    exchange = binding.exchange(request, "bedrock-converse", request.get("modelId"))
    if exchange is None:
        return client.converse(**request)
    response = exchange.run(lambda body: client.converse(**body), ClientError)
    exchange.observe(response)
    return response


def _converse_stream(client: Any, binding: Binding, /, **request: Any) -> Any:
    exchange = binding.exchange(request, "bedrock-converse", request.get("modelId"))
    if exchange is None:
        return client.converse_stream(**request)

    def start(body: Json) -> Json:
        response = client.converse_stream(**body)
        return {**response, "stream": _Stream(response["stream"], exchange)}

    return exchange.run(start, ClientError)


class _Stream:
    """Stands in for botocore's `EventStream`. It reads ahead to the first output, since a refusal may come before."""

    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._stream, self._events, self._exchange = stream, iter(stream), exchange
        self._held: deque[Json] = deque()
        self._passed: list[Json] = []
        self._failure: Exception | None = None
        try:
            for event in self._events:
                self._held.append(event)
                if "messageStart" not in event:
                    break
        except BaseException as error:
            self.close()
            if not isinstance(error, Exception) or classify_refusal(error):
                raise
            # Any other error comes when the stream is read, as it does from the original.
            self._failure = error

    def __iter__(self) -> Iterator[Json]:
        while self._held:
            yield self._noted(self._held.popleft())
        if self._failure:
            raise self._failure
        yield from map(self._noted, self._events)

    def close(self) -> None:
        self._stream.close()

    def _noted(self, event: Json) -> Json:
        self._passed.append(event)
        if "messageStop" in event:
            self._exchange.log_streamed_misreads(self._passed)
        if "metadata" in event:
            self._exchange.observe(event["metadata"])
        return event
