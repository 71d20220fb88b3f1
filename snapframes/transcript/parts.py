"""Builds parts, for codecs and log readers alike."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from snapframes.transcript.harnesses import is_notification, text_framing
from snapframes.transcript.json_values import DECODER, MAX_NESTING, too_deep
from snapframes.transcript.message import Kind, Media, Part, Role

# Each choice starts with a plain letter or sign, which lets the search skip ahead.
_FAILED = re.compile(
    r'<returncode>-?[1-9]|Exit [Cc]ode:? -?[1-9]|exit(?: [Cc]ode:?|ed with code) -?[1-9]|"exit_code": ?-?[1-9]'
    r"|\n(?:(?:Error|ERROR|error|fatal|(?:--- )?FAIL(?:ED)?)\b|Traceback \(most recent)|<tool_use_error>"
)
_HEAD_CHARS, _END_CHARS = 300, 600
_BLOBS = ("encrypted_content", "encrypted_index", "signature", "thoughtSignature", "thought_signature")
_CACHE_KEYS = ("cache_control", "prompt_cache_breakpoint")
# A path is repeated for each field under it, so below a longer one the value stays JSON.
_LONGEST_PATH = 80


def text_part(role: Role, text: str, raw: Any = None) -> Part:
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    if role == "system" and is_notification(text):
        return Part(Kind.CONTEXT, text, raw=raw)
    return Part(user_text_kind(text) if role == "user" else Kind(role), text, raw=raw)


def media_part(role: Role, media: Media, raw: Any = None) -> Part:
    return Part(Kind(role), media=(media,), raw=raw)


def marked_part(text: str, kind: Kind) -> Part:
    """Text of a kind that the log itself gives, so that none has to be guessed from its form."""
    return replace(text_part("assistant", text), kind=kind)


def call_part(tool: str, call_id: str, arguments: Any, *, native: bool = False, raw: Any = None) -> Part:
    return Part(Kind.CALL, _arguments_text(arguments), str(tool), str(call_id), arguments, native=native, raw=raw)


def other_part(raw: Any, kind: Kind = Kind.OTHER, call_id: str = "") -> Part:
    """A block that we cannot interpret, shown as its JSON without the encrypted parts."""
    blobs: list[str] = []
    text = json_text(_readable(raw, blobs))
    tool = str(raw.get("type", "")) if isinstance(raw, dict) else ""
    return Part(kind, text, tool, call_id, native=True, opaque_chars=sum(map(len, blobs)), raw=raw)


def user_text_kind(text: str) -> Kind:
    """Text in the user role is taken as typed unless all of it is in a form that harnesses use."""
    framed = text_framing(text)
    return framed.meaning.kind if framed else Kind.USER


def looks_failed(part: Part) -> bool:
    """Most formats have no error flag, so the two ends of the output are read too."""
    text = part.text
    ends = text if len(text) <= _END_CHARS else f"{text[:_HEAD_CHARS]}\n{text[-_END_CHARS:]}"
    return part.is_error or _FAILED.search(f"\n{ends}") is not None


def arguments_object(arguments: Any) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            parsed = DECODER.decode(arguments or "{}")
        except (ValueError, RecursionError):
            parsed = None
        usable = isinstance(parsed, dict) and (len(arguments) < 2 * MAX_NESTING or not too_deep(parsed))
        return parsed if usable else {"input": arguments}
    return arguments if isinstance(arguments, dict) else {} if arguments is None else {"input": arguments}


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda data: f"[{len(data):,} bytes]")


def sendable(text: str) -> str:
    """Lone surrogates cannot be encoded for the wire, so they are spelled out."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def data_url_media(url: str, detail: str = "auto", mime: str = "image/*") -> Media:
    if not isinstance(detail, str):
        raise TypeError(f"an image's detail must be a string, not {type(detail).__name__}")
    if url.startswith("data:") and (comma := url.find(";base64,", 0, 200)) > 0:
        return Media(url[5:comma].split(";")[0] or mime, url[comma + 8 :], detail=detail)
    return Media(mime, url=url, detail=detail)


def _arguments_text(arguments: Any) -> str:
    """One `name: value` after another, with strings as they are: JSON's escapes would hide lines and indentation."""
    return "\n".join(_fields(arguments_object(arguments), ""))


def _fields(value: Any, path: str) -> Iterator[str]:
    text = value if isinstance(value, str) else None if not path else json_text(value)
    if isinstance(value, dict | list) and (text is None or ("\\n" in text and len(path) <= _LONGEST_PATH)):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _fields(inner, f"{path}.{key}" if path else str(key) or '""')
    elif text is not None:
        yield f"{path}:\n{text}" if "\n" in text else f"{path}: {text}"


def _readable(value: Any, blobs: list[str]) -> Any:
    if isinstance(value, list):
        return [_readable(inner, blobs) for inner in value]
    if not isinstance(value, dict):
        return value
    blobs.extend(value[key] for key in _BLOBS if isinstance(value.get(key), str))
    return {key: _readable(inner, blobs) for key, inner in value.items() if key not in _BLOBS + _CACHE_KEYS}
