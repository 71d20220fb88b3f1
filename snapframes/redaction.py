"""Runs the user's redaction hook over a message, before any of it is drawn, listed or stored."""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from snapframes.errors import InputError
from snapframes.extras import needs_extra
from snapframes.frames.noise import clean
from snapframes.transcript.message import Json, Message, standard_base64
from snapframes.wire.converse_files import read_file
from snapframes.wire.formats import CODECS

Redactor = Callable[[str], str]

_PLACEHOLDER = "<REDACTED>"
# Outside a tool's own data, these hold structure or opaque values that a scanner would take for secrets and break.
_STRUCTURE = {"type", "role", "id", "call_id", "tool_use_id", "tool_call_id", "signature", "encrypted_content"}
_MIME_KEYS = ("media_type", "mimeType", "mime_type")
_STRUCTURE |= {"thoughtSignature", "thought_signature", "encrypted_index", "toolUseId", "redactedContent", *_MIME_KEYS}
_TOOL_DATA = {"input", "args", "arguments", "response", "metadata", "structuredContent", "json"}
_PROSE = {"text", "content", "output", "thinking", "system", "instructions"}
_FIELD_NAME = re.compile(r"[A-Za-z_]{1,32}")
_DATA_URL = re.compile(r"data:([\w.+/-]*)(?:;[\w=.-]+)*;base64,(?=[\w+/=-]*+\Z)", re.ASCII)
_TEXT_MIME = re.compile(r"text/|application/(x-)?(json|xml|yaml|toml|javascript|sh)\b")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


def default_redactor() -> Redactor:
    """A hook that replaces the keys, tokens and passwords that the redact-secret library finds."""
    with needs_extra("redact", "redaction"):
        import redact_secret

    def redact(text: str) -> str:
        # The library refuses lone surrogates, and misses a key that follows the `\n` of a JSON string. Both views
        # keep every offset.
        view = _SURROGATE.sub("\ufffd", text)
        limits = redact_secret.WholeInputLimits(max_input_bytes=4 * len(text) + 1, max_findings=len(text) + 1)
        try:
            # Every finding counts: the library's own policy only warns of a password that it is less sure of.
            views = {view, _ESCAPED_SPACE.sub(" \n", view)}
            spans = sorted((found.start, found.end) for v in views for found in redact_secret.scan(v, limits=limits))
        except redact_secret.SecretScanError as error:
            raise InputError(f"the text could not be scanned for secrets, so it was not used: {error}") from error
        pieces, position = [], 0
        for start, end in spans:
            if start >= position:
                pieces += [text[position:start], _PLACEHOLDER]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    return redact


def redacted_message(message: Message, redact: Redactor) -> Message:
    """One that comes from the archive is scanned too, since it may have been stored without this hook."""
    codec = CODECS[message.format]
    safe = codec.read(redacted_wire(codec.written(message)[0], redact))
    return replace(safe, stands_for=message.fingerprint)


def redacted_wire(value: Any, redact: Redactor) -> Any:
    """A copy of a request body, or of any part of one, that is still valid in its format."""
    if isinstance(value, list):
        return [redacted_wire(inner, redact) for inner in value]
    if isinstance(value, dict):
        safe: Json = {}
        for key in value:
            name = key if _FIELD_NAME.fullmatch(str(key)) else _free_key(key, safe, redact)
            safe[name] = _field(value, key, redact)
        return safe
    return _string(value, "", redact) if isinstance(value, str) else value


def _field(holder: Json, key: str, redact: Redactor) -> Any:
    value = holder[key]
    if key == "data" and isinstance(value, str | bytes) and holder.get("type") != "text":
        mime = next((holder[name] for name in _MIME_KEYS if name in holder), None)
        if mime or "format" in holder or holder.get("type") in ("base64", "redacted_thinking", "reasoning.encrypted"):
            return _file(value, str(mime), redact)
    if key == "source" and isinstance(value, dict) and isinstance(value.get("bytes"), str | bytes):
        return {"bytes": _converse_file(value["bytes"], holder, redact)}
    if not isinstance(value, str):
        is_tool_data = key in _TOOL_DATA and isinstance(value, dict)
        return _tool_data(value, "", redact) if is_tool_data else redacted_wire(value, redact)
    if key in _STRUCTURE:
        return value
    return _arguments(value, redact) if key == "arguments" else _string(value, "" if key in _PROSE else key, redact)


def _arguments(text: str, redact: Redactor) -> str:
    """JSON in a string is scanned as data, so that it stays JSON and its escapes hide nothing."""
    try:
        parsed = json.loads(text)
        safe = _tool_data(parsed, "", redact)
    except (json.JSONDecodeError, RecursionError):
        return _scanned(text, redact)
    # The text can hold more than the data does, when a key is repeated.
    return text if safe == parsed and _scanned(text, redact) == text else json.dumps(safe, ensure_ascii=False)


def _tool_data(value: Any, name: str, redact: Redactor) -> Any:
    if isinstance(value, dict):
        safe: Json = {}
        for key, inner in value.items():
            safe_key = _free_key(key, safe, redact)
            safe[safe_key] = _tool_data(inner, str(safe_key), redact)
        return safe
    if isinstance(value, list):
        return [_tool_data(inner, name, redact) for inner in value]
    if type(value) in (int, float):
        return value if (text := _string(str(value), name, redact)) == str(value) else text
    return _string(value, name, redact) if isinstance(value, str) else value


def _free_key(key: Any, taken: Json, redact: Redactor) -> Any:
    """Two secrets may get one placeholder, and neither's value should be lost."""
    safe = _scanned(key, redact) if isinstance(key, str) else key
    return f"{safe} {len(taken) + 1}" if safe in taken else safe


def _string(text: str, name: str, redact: Redactor) -> str:
    """It is also shown to the hook under its name, since `password: x` is a secret and `x` alone is not."""
    if url := _DATA_URL.match(text):
        return f"{url[0]}{_file(text[url.end() :], url[1], redact)}"
    text = _scanned(text, redact)
    if not name or (named := _scanned(f"{name}: {text}", redact)).endswith(f": {text}"):
        return text
    return named.removeprefix(f"{name}: ")


def _converse_file(data: str | bytes, file: Json, redact: Redactor) -> Any:
    """Only a document can be a text file. One that is given as a string may be its very text, and not base64."""
    media = read_file("document", file)
    return _scanned(data, redact) if isinstance(data, str) and data != media.data else _file(data, media.mime, redact)


def _file(data: str | bytes, mime: str, redact: Redactor) -> Any:
    """Only a text file can be scanned. `data` is base64 or raw bytes."""
    if not _TEXT_MIME.match(mime):
        return data
    try:
        content = data if isinstance(data, bytes) else base64.b64decode(standard_base64(data) + "==")
    except ValueError:
        return _scanned(str(data), redact)
    text = content.decode("utf-8", "surrogateescape")
    safe = _scanned(text, redact).encode("utf-8", "surrogateescape")
    return data if safe == content else safe if isinstance(data, bytes) else base64.b64encode(safe).decode()


def _scanned(text: str, redact: Redactor) -> str:
    """Colour codes can hide a secret from the hook, and frames are drawn without them. Where they do, they go."""
    safe = _checked(redact(text))
    if "\x1b" not in text and "\x08" not in text:
        return safe
    without_codes = _checked(redact(_without_codes(text)))
    return safe if _without_codes(safe) == without_codes else without_codes


def _without_codes(text: str) -> str:
    return "\n".join(clean(line) if "\x1b" in line or "\x08" in line else line for line in text.split("\n"))


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"the redact hook must return a string, not {type(text).__name__}")
    return text
