"""The providers' token counters, as functions for `Compactor(request_counter=...)`."""

import inspect
from collections.abc import Callable
from typing import Any

from snapframes.compaction.conversation import logger
from snapframes.errors import InputError
from snapframes.integrations.clients import sdk_of
from snapframes.transcript.message import Json
from snapframes.transcript.parts import json_text
from snapframes.wire.codec import plain
from snapframes.wire.convert import request_body, transcript_of
from snapframes.wire.formats import codec_named
from snapframes.wire.request import Request, read_request


def request_counter(client: Any, model: str) -> Callable[[Json], int]:
    """A function that asks the provider how many input tokens a request has for `model`.

    `client` is a synchronous one even in an async program, where compaction runs in a thread. If the provider does
    not answer, the function logs a warning and gives 0, which leaves the estimate as it was.
    """
    count, provider = _COUNTERS[sdk_of(client)]
    if hasattr(client, "__aenter__"):
        raise InputError(
            f"request_counter needs a synchronous client, not {type(client).__name__}; it runs in a thread"
        )

    def counter(body: Json) -> int:
        try:
            return int(count(client, model, read_request(body, provider)))
        # The count is advice, and each SDK's transport has errors of its own.
        except Exception as error:
            logger.warning("going on with the estimate, as the provider's token counter failed: %.300s", error)
            return 0

    return counter


def _anthropic(client: Any, model: str, request: Request) -> Any:
    count = client.messages.count_tokens
    return count(**_accepted(count, _in_format(request, "anthropic")) | {"model": model}).input_tokens


def _openai(client: Any, model: str, request: Request) -> Any:
    """Chat Completions has no counter, so such a request is counted as its equal in Responses."""
    count = client.responses.input_tokens.count
    return count(**_accepted(count, _in_format(request, "openai-responses")) | {"model": model}).input_tokens


def _gemini(client: Any, model: str, request: Request) -> Any:
    """The Gemini API counts only contents, so the system prompt and the tools are counted as text among them."""
    body, codec = _in_format(request, "gemini"), codec_named("gemini")
    tools = codec.raw_tools(body)
    fixed = [{"text": text} for text in (codec.read_system(body), json_text(tools) if tools else "") if text]
    contents = [{"role": "user", "parts": fixed}] * bool(fixed) + body["contents"]
    return client.models.count_tokens(model=model, contents=contents).total_tokens


def _in_format(request: Request, format: str) -> Json:
    if request.codec.name != format:
        return request_body(transcript_of(request), codec_named(format))
    return {**request.settings, request.codec.messages_key: plain([message.raw for message in request.given])}


def _accepted(count: Callable[..., Any], body: Json) -> Json:
    parameters = inspect.signature(count).parameters
    return {key: value for key, value in body.items() if key in parameters and value is not None}


_COUNTERS = {"anthropic": (_anthropic, "anthropic"), "openai": (_openai, ""), "gemini": (_gemini, "google")}
