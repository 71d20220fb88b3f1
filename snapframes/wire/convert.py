"""A transcript from a log or another format, as a request body that the provider accepts."""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from typing import Any

from snapframes.transcript.history import OpenCalls
from snapframes.transcript.message import Json, Kind, Message, Part, Role, Tool, Transcript
from snapframes.transcript.parts import arguments_object, sendable
from snapframes.wire.attachments import unsent_note, verified
from snapframes.wire.call_ids import fresh_id
from snapframes.wire.codec import Codec
from snapframes.wire.formats import CODECS
from snapframes.wire.repair import repaired
from snapframes.wire.request import Request, read_message

_NO_OPENING = Message("user", (Part(Kind.CONTEXT, "[snapframes] The opening prompt was not recorded."),))
CLOSING = Message("user", (Part(Kind.CONTEXT, "[snapframes] The recorded history ends here."),))
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
_HIDDEN_IN_JSON = re.compile(r"\\u[dD][89a-fA-F]|NaN|Infinity|\d[eE]\+?\d{3}")
# The shortest limits among the providers.
_LONGEST_ID, _LONGEST_NAME = 40, 64


def transcript_of(request: Request) -> Transcript:
    codec, settings = request.codec, request.settings
    tools = tuple(codec.read_tools(settings))
    listed = codec.raw_tools(settings)
    lost = len(listed) - len(tools) if isinstance(listed, list) and codec.name != "gemini" else 0
    warnings = (f"{lost} of the tools exist only in the {codec.name} format and were left out",) if lost else ()
    return Transcript([*request.preamble, *request.messages], codec.read_system(settings), tools, warnings)


def request_body(transcript: Transcript, codec: Codec) -> Json:
    """Reasoning is left out: it is signed for the request that it was made in."""
    messages = transcript.messages
    start = next((index for index, message in enumerate(messages) if message.role != "system"), len(messages))
    leading = [part.text for message in messages[:start] for part in message.parts if not part.native]
    system = sendable("\n\n".join(text for text in (transcript.system, *leading) if text.strip()))
    tools = {tool.name: tool for tool in map(_portable_tool, transcript.tools)}
    body = codec.envelope(system, [codec.write_tool(tool) for tool in tools.values()])

    portable = portable_messages(messages[start:], codec)
    if not portable or portable[0].role != "user":
        portable.insert(0, _NO_OPENING)
    if portable[-1].role != "user":
        portable.append(CLOSING)
    written = [raw for message in portable for raw in codec.write(message)]
    if codec.roles_alternate:
        written = [reduce(codec.joined, run) for _, run in groupby(written, lambda raw: raw["role"])]
    return codec.completed({**body, codec.messages_key: [*body.get(codec.messages_key, ()), *written]})


def portable_messages(messages: Sequence[Message], codec: Codec) -> list[Message]:
    """Messages that hold only what every format has, in an order that every provider accepts."""
    plain = [message for source in messages if (message := _portable(source, codec)).parts]
    joined: list[Message] = []
    for role, group in groupby(_with_unique_ids(plain), lambda message: message.role):
        run = list(group)
        if role == "assistant":
            # Words go before calls, since a result must follow its call directly.
            parts = sorted((part for message in run for part in message.parts), key=lambda part: part.is_call)
            run = [Message(role, tuple(parts))]
        joined += run
    # Gemini's pairing rules are the strictest.
    return repaired(joined, CODECS["gemini"], close_last=True)


def in_format(messages: Sequence[Message], codec: Codec) -> list[Message]:
    """`messages`, with each run that came in another format rewritten in this one."""
    converted: list[Message] = []
    for own, group in groupby(messages, lambda message: message.format == codec.name):
        run = list(group)
        raws = () if own else (raw for message in portable_messages(run, codec) for raw in codec.write(message))
        converted += run if own else [read_message(raw, codec, index) for index, raw in enumerate(raws)]
    return converted


def _portable_tool(tool: Tool) -> Tool:
    schema = _sendable_values(tool.parameters) if isinstance(tool.parameters, dict) else {}
    return Tool(_safe_name(tool.name), sendable(tool.description), {**schema, "type": "object"})


def _portable(message: Message, codec: Codec) -> Message:
    role: Role = "user" if message.role == "system" and not codec.free_system_messages else message.role
    parts = []
    for part in message.parts:
        arguments, media = _sendable_arguments(part.arguments), tuple(map(verified, part.media))
        part = replace(part, text=sendable(part.text), arguments=arguments, media=media, raw=None)
        if part.is_call or part.is_result:
            parts.append(replace(part, running=False))
        elif part.kind is not Kind.REASONING and (part.text.strip() or part.media):
            parts.append(_as_words(part, message.role, role))
    return Message(role, tuple(parts))


def _as_words(part: Part, was: Role, role: Role) -> Part:
    text, media = part.text, part.media
    if part.native:
        text = f"[snapframes] {part.kind.value} {part.tool}:\n{text}"
    elif was != role:
        text = f"<system-reminder>\n{text}\n</system-reminder>"
    if role != "user":
        text, media = "\n".join(filter(None, (text, *map(unsent_note, media)))), ()
    return Part(Kind.CONTEXT if part.native or was != role else part.kind, text, media=media)


def _with_unique_ids(messages: list[Message]) -> Iterator[Message]:
    awaited = OpenCalls()
    renamed: dict[int, Part] = {}
    used: set[str] = set()
    for index, message in enumerate(messages):
        parts = []
        for part in message.parts:
            if part.is_call:
                call_id = fresh_id(_UNSAFE.sub("_", part.call_id)[:_LONGEST_ID] or "call", used)
                awaited.open(part, index)
                renamed[id(part)] = replace(part, call_id=call_id, tool=_safe_name(part.tool))
                part = renamed[id(part)]
            elif part.is_result:
                call = renamed[id(answered[0])] if (answered := awaited.answer(part)) else Part(Kind.CALL, call_id="?")
                part = replace(part, call_id=call.call_id, tool=call.tool)
            parts.append(part)
        yield message.with_parts(tuple(parts))


def _safe_name(name: str) -> str:
    safe = _UNSAFE.sub("_", name)
    safe = safe if safe[:1].isalpha() or safe[:1] == "_" else f"_{safe}"
    if len(safe) <= _LONGEST_NAME and name.isascii():
        return safe
    # Cutting a name, or blanking its letters, could make two tools one.
    return f"{safe[: _LONGEST_NAME - 9]}_{zlib.crc32(sendable(name).encode()):08x}"


def _sendable_arguments(arguments: Any) -> Any:
    """Arguments in a JSON string may hide, behind its syntax, values that cannot be sent as an object."""
    if isinstance(arguments, str) and _HIDDEN_IN_JSON.search(arguments):
        arguments = arguments_object(arguments)
    return _sendable_values(arguments)


def _sendable_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {sendable(str(key)): _sendable_values(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_sendable_values(inner) for inner in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return sendable(value) if isinstance(value, str) else value
