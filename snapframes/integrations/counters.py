"""The providers' token counters, as functions for `Compactor(request_counter=...)`."""

import inspect
from collections.abc import Callable
from typing import Any

from snapframes.compaction.conversation import logger
from snapframes.errors import InputError
from snapframes.integrations.clients import sdk_of
from snapframes.transcript.message import Json, Kind
from snapframes.transcript.parts import json_text
from snapframes.wire.codec import plain
from snapframes.wire.convert import request_body, transcript_of
from snapframes.wire.formats import codec_named
from snapframes.wire.request import read_request

_REASONING_CHARS_PER_TOKEN = 4
_CONVERSE_COUNTS = ("messages", "system", "toolConfig", "additionalModelRequestFields")


def request_counter(client: Any, model: str) -> Callable[[Json], int]:
    """A function that asks the provider how many input tokens a request has for `model`.

    `client` is a synchronous one even in an async program, where compaction runs in a thread. If the provider does
    not answer, the function logs a warning and gives 0, which leaves the estimate as it was.
    """
    count, format = _COUNTERS[sdk_of(client)]
    if hasattr(client, "__aenter__"):
        raise InputError(
            f"request_counter needs a synchronous client, not {type(client).__name__}; it runs in a thread"
        )

    def counter(body: Json) -> int:
        try:
            countable, left_out_tokens = _countable(body, format)
            return int(count(client, model, countable)) + left_out_tokens
        # The count is advice, and each SDK's transport has errors of its own.
        except Exception as error:
            logger.warning("going on with the estimate, as the provider's token counter failed: %.300s", error)
            return 0

    return counter


def _anthropic(client: Any, model: str, body: Json) -> Any:
    count = client.messages.count_tokens
    return count(**_accepted(count, body) | {"model": model}).input_tokens


def _openai(client: Any, model: str, body: Json) -> Any:
    """Chat Completions has no counter, so such a request is counted as its equal in Responses."""
    count = client.responses.input_tokens.count
    return count(**_accepted(count, body) | {"model": model}).input_tokens


def _gemini(client: Any, model: str, body: Json) -> Any:
    """The Gemini API counts only contents, so the system prompt and the tools are counted as text among them."""
    codec = codec_named("gemini")
    tools = codec.raw_tools(body)
    fixed = [{"text": text} for text in (codec.read_system(body), json_text(tools) if tools else "") if text]
    contents = [{"role": "user", "parts": fixed}] * bool(fixed) + body["contents"]
    return client.models.count_tokens(model=model, contents=contents).total_tokens


def _bedrock(client: Any, model: str, body: Json) -> Any:
    counted = {key: body[key] for key in _CONVERSE_COUNTS if key in body}
    return client.count_tokens(modelId=model, input={"converse": counted})["inputTokens"]


def _countable(body: Json, format: str) -> tuple[Json, int]:
    """The request for the counter, and an estimate of the reasoning that had to be left out of it.

    A body with no model, such as a framework's, is not the request that its thinking was signed for.
    """
    request = read_request(body, "anthropic" if format == "anthropic" else "")
    if request.codec.name == format and (format == "gemini" or request.codec.model_key in body):
        return {**request.settings, request.codec.messages_key: plain([message.raw for message in request.given])}, 0
    reasoning = (part for message in request.messages for part in message.parts if part.kind is Kind.REASONING)
    chars = sum(max(len(part.text), part.opaque_chars) for part in reasoning)
    return request_body(transcript_of(request), codec_named(format)), chars // _REASONING_CHARS_PER_TOKEN


def _accepted(count: Callable[..., Any], body: Json) -> Json:
    parameters = inspect.signature(count).parameters
    return {key: value for key, value in body.items() if key in parameters and value is not None}


_COUNTERS = {
    "anthropic": (_anthropic, "anthropic"),
    "openai": (_openai, "openai-responses"),
    "gemini": (_gemini, "gemini"),
    "bedrock": (_bedrock, "bedrock-converse"),
}
