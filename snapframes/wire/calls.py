"""Finds the tool calls in whatever a host has at hand, and writes the result of one in that call's own format."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from snapframes.errors import InputError
from snapframes.transcript.message import Json, Kind, Media, Message, Part
from snapframes.wire.codec import Codec, plain
from snapframes.wire.formats import CODECS

# The keys that lead from a response, through its messages, to their calls.
_HOLDERS = ("choices", "candidates", "output", "message", "content", "parts", "tool_calls")


@dataclass(frozen=True, slots=True)
class WireCall:
    codec: Codec
    part: Part

    @property
    def takes_images(self) -> bool:
        """Whether the call's result can hold an image. In Chat Completions it would need a message of its own."""
        return self.codec.name != "openai-chat"

    def result(self, text: str, media: tuple[Media, ...] = (), *, is_error: bool = False) -> Json:
        """Return what goes back for this call: a content block, a message, an item or a part."""
        result = Part(Kind.RESULT, text, self.part.tool, self.part.call_id, is_error=is_error, media=media)
        written = self.codec.write(Message("user", (result,)))[0]
        if written.get("role") != "user":
            return written
        block: Json = (written.get("parts") or written["content"])[0]
        return block


def read_call(call: Any) -> WireCall | None:
    """Return None for anything but one tool call."""
    raw = _plain(call)
    return _call(raw) if isinstance(raw, dict) else None


def calls_in(given: Any) -> list[WireCall]:
    """`given` is a call, a message, a whole response or a list of any of those."""
    raw = _plain(given)
    if not isinstance(raw, dict | list):
        raise InputError(f"give a tool call or a response, as a dict or an SDK object, not {type(given).__name__}")
    return list(_calls(raw))


def _plain(given: Any) -> Any:
    try:
        return plain(given)
    except (TypeError, RecursionError) as error:
        raise InputError(f"a tool call must be a dict or an SDK object: {error}") from error


def _calls(value: Any) -> Iterator[WireCall]:
    if isinstance(value, dict) and (call := _call(value)):
        yield call
    elif isinstance(value, dict | list):
        for inner in value if isinstance(value, list) else map(value.get, _HOLDERS):
            yield from _calls(inner)


def _call(raw: Json) -> WireCall | None:
    if not (found := _in_a_message(raw)):
        return None
    codec = CODECS[found[0]]
    try:
        part = codec.read(found[1]).parts[0]
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"this {codec.name} tool call cannot be read: {error!r}") from error
    return WireCall(codec, part) if part.kind is Kind.CALL else None


def _in_a_message(raw: Json) -> tuple[str, Json] | None:
    """Return a call's format, and a message of that format that holds only the call."""
    kind = raw.get("type")
    if kind == "tool_use":
        return "anthropic", {"role": "assistant", "content": [{"id": "", "name": "", "input": {}} | raw]}
    if kind in ("function_call", "custom_tool_call", "shell_call", "local_shell_call", "apply_patch_call"):
        return "openai-responses", {"call_id": "", "name": ""} | raw
    if "id" in raw and isinstance(raw.get("function") or raw.get("custom"), dict):
        return "openai-chat", {"role": "assistant", "tool_calls": [raw]}
    if isinstance(use := raw.get("toolUse", raw), dict) and {"toolUseId", "name"} <= use.keys():
        return "bedrock-converse", {"role": "assistant", "content": [{"toolUse": use}]}
    # Gemini's call comes in a part or bare, and has none of the keys of a result or of another format's item.
    function = raw.get("functionCall") or raw.get("function_call") or raw
    if isinstance(function, dict) and "name" in function and not raw.keys() & {"type", "role", "response"}:
        return "gemini", {"role": "model", "parts": [{"functionCall": function}]}
    return None
