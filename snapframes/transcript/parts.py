"""Builds parts, for codecs and log readers alike."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from snapframes.transcript.json_values import DECODER, MAX_NESTING, too_deep
from snapframes.transcript.message import Kind, Media, Part, Role

_HARNESS_TAGS = (
    "system-reminder|system_reminder|local-command-caveat|local-command-stdout|local-command-stderr|task-notification"
    "|ide_opened_file|ide_selection|ide_diagnostics|user-prompt-submit-hook|environment_context|environment_details"
    "|user_instructions|turn_aborted|subagent_notification|skill|session_context|permissions instructions"
    "|state_snapshot|teammate-message|user_action|INSTRUCTIONS"
)
_HARNESS_OPENING = re.compile(rf"\s*+<({_HARNESS_TAGS})(?: [^<>]{{0,300}})?>")
_HARNESS_TEXT = re.compile(
    r"\[Request interrupted by user|\[snapframes\]|\(no content\)\s*$|# AGENTS\.md instructions for "
    r"|This session is being continued from a previous conversation|Caveat: The messages below were generated"
    # A built-in command without arguments, such as /exit, asks nothing of the model.
    r"|<command-name>[^<]*</command-name>\s*<command-message>[^<]*</command-message>\s*<command-args></command-args>\s*$"
)
_OBSERVATION = re.compile(
    r"\s*+(<(returncode|output|tool_response|tool_result|function_results|observation|bash-stdout|bash-stderr"
    r"|user_shell_command)>"
    r"|(OBSERVATION|Observation|EXECUTION RESULT of \[\w+\]):|\[\w+ for '[^\n]{0,300}'\] Result:)"
)
_FAILED = re.compile(
    r'(?:<returncode>|[Ee]xit [Cc]ode:? |exited with code |"exit_code": ?)-?[1-9]|^(?:Error|ERROR|error|fatal)\b'
    r"|^Traceback \(most recent|^(?:--- )?FAIL(?:ED)?\b|<tool_use_error>",
    re.MULTILINE,
)
_BLOBS = ("encrypted_content", "encrypted_index", "signature", "thoughtSignature", "thought_signature")
_CACHE_KEYS = ("cache_control", "prompt_cache_breakpoint")
# A path is repeated for each field under it, so below a longer one the value stays JSON.
_LONGEST_PATH = 80


def text_part(role: Role, text: str, raw: Any = None) -> Part:
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    kind = user_text_kind(text) if role == "user" else Kind(role)
    return Part(kind, text, raw=raw)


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
    if _OBSERVATION.match(text):
        return Kind.OBSERVATION
    if _HARNESS_TEXT.match(text):
        return Kind.CONTEXT
    position = 0
    while (opening := _HARNESS_OPENING.match(text, position)) and (
        closing := text.find(f"</{opening[1]}>", opening.end())
    ) >= 0:
        position = closing + len(opening[1]) + 3
    return Kind.USER if text[position:].strip() else Kind.CONTEXT


def looks_failed(part: Part) -> bool:
    """Most formats have no error flag, so the two ends of the output are read too."""
    return part.is_error or bool(_FAILED.search(part.text[:300]) or _FAILED.search(part.text[-600:]))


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
