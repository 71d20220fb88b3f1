"""Reads each format's response into a reply."""

from collections.abc import Callable
from typing import Any

from snapframes.providers.reply import Outcome, Reply, Usage
from snapframes.transcript.message import Json, Kind
from snapframes.wire.codec import Codec, plain

_Read = tuple[list[Json], Outcome, Usage | None]
_GEMINI_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE")


class FailedResponseError(Exception):
    """A response that came with a good HTTP status and reports an error."""


def read_reply(response: Any, codec: Codec) -> Reply:
    messages, outcome, usage = _READERS[codec.name](plain(response))
    parts = [part for message in messages for part in codec.read(message).parts]
    text = "".join(part.text for part in parts if part.kind is Kind.ASSISTANT)
    return Reply(text, tuple(part for part in parts if part.is_call), outcome, usage, messages)


def _outcome(*, refused: object, cut_off: object) -> Outcome:
    return Outcome.REFUSED if refused else Outcome.CUT_OFF if cut_off else Outcome.COMPLETE


def _anthropic(response: Json) -> _Read:
    stop, billed = response.get("stop_reason"), response.get("usage") or {}
    read, written = billed.get("cache_read_input_tokens") or 0, billed.get("cache_creation_input_tokens") or 0
    usage = Usage(billed["input_tokens"] + read + written, billed["output_tokens"], read, written) if billed else None
    cut_off = stop in ("max_tokens", "model_context_window_exceeded", "pause_turn")
    outcome = _outcome(refused=stop == "refusal", cut_off=cut_off)
    return [{"role": "assistant", "content": response["content"]}], outcome, usage


def _openai_usage(response: Json, input_name: str, output_name: str) -> Usage | None:
    billed = response.get("usage") or {}
    if not billed.get(input_name):
        return None
    details = billed.get(f"{input_name}_details") or {}
    cached = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(billed[input_name], billed.get(output_name) or 0, *cached)


def _openai_responses(response: Json) -> _Read:
    if response.get("error") or response.get("status") == "failed":
        raise FailedResponseError(response.get("error") or "the response has the status 'failed'")
    items, why = response["output"], (response.get("incomplete_details") or {}).get("reason")
    refusal = any(block.get("type") == "refusal" for item in items for block in item.get("content") or ())
    outcome = _outcome(refused=refusal or why == "content_filter", cut_off=response.get("status") == "incomplete")
    return items, outcome, _openai_usage(response, "input_tokens", "output_tokens")


def _openai_chat(response: Json) -> _Read:
    if response.get("error"):
        raise FailedResponseError(response["error"])
    choice = response["choices"][0]
    message = {"role": "assistant", **{name: value for name, value in choice["message"].items() if value}}
    stop = choice.get("finish_reason")
    outcome = _outcome(refused=message.get("refusal") or stop == "content_filter", cut_off=stop == "length")
    return [{"content": None, **message}], outcome, _openai_usage(response, "prompt_tokens", "completion_tokens")


def _gemini(response: Json) -> _Read:
    candidate = (response.get("candidates") or [{}])[0]
    stop, billed = str(candidate.get("finishReason", "STOP")), response.get("usageMetadata") or {}
    refused = (response.get("promptFeedback") or {}).get("blockReason") or stop.endswith(_GEMINI_REFUSALS)
    output = billed.get("candidatesTokenCount", 0) + billed.get("thoughtsTokenCount", 0)
    usage = Usage(billed.get("promptTokenCount", 0), output, billed.get("cachedContentTokenCount", 0))
    message = {"role": "model", "parts": (candidate.get("content") or {}).get("parts") or []}
    return [message], _outcome(refused=refused, cut_off=stop != "STOP"), usage if usage.input_tokens else None


_READERS: dict[str, Callable[[Json], _Read]] = {
    "anthropic": _anthropic,
    "openai-responses": _openai_responses,
    "openai-chat": _openai_chat,
    "gemini": _gemini,
}
