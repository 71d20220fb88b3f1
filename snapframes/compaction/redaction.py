"""Runs the user's redaction hook over a message, before any of it is drawn, listed or stored."""

import json
from collections.abc import Callable
from typing import Any

from snapframes.errors import InputError
from snapframes.transcript.message import Json, Message
from snapframes.wire.formats import CODECS

Redactor = Callable[[str], str]

# Outside a tool's own data, these hold structure or opaque values that a scanner would take for secrets and break.
_STRUCTURE = {"type", "role", "id", "call_id", "tool_use_id", "tool_call_id", "name", "signature", "encrypted_content"}
_STRUCTURE |= {"thoughtSignature", "thought_signature", "encrypted_index", "media_type", "mimeType", "mime_type"}
_TOOL_DATA = {"input", "args", "arguments", "response"}


def redacted_message(message: Message, redact: Redactor | None) -> Message:
    if redact is None or message.memo.get("archived"):
        return message
    if "redacted" not in message.memo:
        codec = CODECS[message.format]
        raw = message.raw if message.source is not None and message.raw else codec.write(message)[0]
        clean = codec.read(redacted_wire(raw, redact))
        clean.source, clean.memo["fingerprint"] = clean.raw, message.fingerprint
        message.memo["redacted"] = clean
    return message.memo["redacted"]  # type: ignore[no-any-return]


def redacted_wire(value: Any, redact: Redactor) -> Any:
    if isinstance(value, list):
        return [redacted_wire(inner, redact) for inner in value]
    if isinstance(value, dict):
        return {key: _field(value, key, redact) for key in value}
    if isinstance(value, str) and not (value.startswith("data:") and ";base64," in value[:200] and " " not in value):
        return _checked(redact(value))
    return value


def _field(holder: Json, key: str, redact: Redactor) -> Any:
    value = holder[key]
    if isinstance(value, str) and (key in _STRUCTURE or (key == "data" and holder.get("type") != "text")):
        return value
    if key == "arguments" and isinstance(value, str):
        try:
            parsed = json.loads(value)
        except ValueError:
            return _checked(redact(value))
        return value if (clean := _tool_data(parsed, "", redact)) == parsed else json.dumps(clean, ensure_ascii=False)
    is_tool_data = key in _TOOL_DATA and isinstance(value, dict)
    return _tool_data(value, "", redact) if is_tool_data else redacted_wire(value, redact)


def _tool_data(value: Any, name: str, redact: Redactor) -> Any:
    """Each string is also shown to the hook under its name, since `password: x` is a secret and `x` alone is not."""
    if isinstance(value, dict):
        return {_checked(redact(key)): _tool_data(inner, key, redact) for key, inner in value.items()}
    if isinstance(value, list):
        return [_tool_data(inner, name, redact) for inner in value]
    if not isinstance(value, str):
        return value
    return _checked(redact(f"{name}: {_checked(redact(value))}")).removeprefix(f"{name}: ")


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"the redact hook must return a string, not {type(text).__name__}")
    return text
