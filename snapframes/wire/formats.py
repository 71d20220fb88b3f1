"""The codecs by name, and which of them a history is written for."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from snapframes.errors import InputError
from snapframes.wire.anthropic import Anthropic
from snapframes.wire.bedrock_converse import BedrockConverse
from snapframes.wire.caching import CONVERSE_KEY
from snapframes.wire.codec import Codec, plain
from snapframes.wire.gemini import Gemini
from snapframes.wire.item_types import CONVERSE_BLOCKS
from snapframes.wire.openai_chat import OpenAIChat
from snapframes.wire.openai_responses import OpenAIResponses

CODECS: dict[str, Codec] = {
    codec.name: codec for codec in (Anthropic(), OpenAIChat(), OpenAIResponses(), Gemini(), BedrockConverse())
}

_ANTHROPIC, _CHAT, _RESPONSES, _GEMINI, _CONVERSE = CODECS
_BY_PROVIDER = {"anthropic": {_ANTHROPIC}, "openai": {_CHAT, _RESPONSES}, "google": {_CHAT}, "other": {_CHAT}}
_BY_BLOCK_TYPE = {
    **dict.fromkeys(("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"), (_ANTHROPIC,)),
    **dict.fromkeys(("server_tool_use", "mcp_tool_use", "search_result", "compaction"), (_ANTHROPIC,)),
    **dict.fromkeys(("image_url", "file", "input_audio"), (_CHAT,)),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), (_RESPONSES,)),
    "text": (_ANTHROPIC, _CHAT),
}
_CONVERSE_KEYS = {*CONVERSE_BLOCKS, CONVERSE_KEY}
_GEMINI_PART_KEYS = {"text", "uri", "inlineData", "fileData", "functionCall", "functionResponse"}
_GEMINI_PART_KEYS |= {"inline_data", "file_data", "function_call", "function_response"}


def codec_named(name: str) -> Codec:
    if not isinstance(name, str) or name not in CODECS:
        raise InputError(f"unknown format {name!r}; use one of {', '.join(CODECS)}")
    return CODECS[name]


def detect_codec(body: Mapping[str, Any], messages: Iterable[Any], provider: str) -> Codec:
    """From the content; failing that, from the model's provider. With no provider, any format that fits."""
    possible = possible_formats(body, messages)
    if not provider:
        return CODECS[min(possible)]
    if len(possible) > 1:
        possible = possible & _BY_PROVIDER[provider] or possible
    if len(possible) > 1:
        choices = " or ".join(f'format="{name}"' for name in sorted(possible))
        raise InputError(f"these messages fit more than one format, and images differ between them; pass {choices}")
    return CODECS[possible.pop()]


def possible_formats(body: Mapping[str, Any], messages: Iterable[Any]) -> set[str]:
    possible = set(CODECS)
    for clue in _clues(body, messages):
        possible = possible.intersection(clue) or possible
        if len(possible) == 1:
            break
    return possible


def _clues(body: Mapping[str, Any], messages: Iterable[Any]) -> Iterator[tuple[str, ...]]:
    """Each clue is the formats in which something that we see is legal. The first ones weigh most."""
    if keyed := tuple(name for name, codec in CODECS.items() if codec.messages_key in body):
        yield keyed
    for index, message in enumerate(messages):
        if isinstance(message, str | list):
            yield (_GEMINI,)
        yield from _message_clues(message if isinstance(message, Mapping) else _fields_of(message), index)
    if "modelId" in body:
        yield (_CONVERSE,)
    if "system" in body and "messages" in body:
        yield (_ANTHROPIC,)
    tools = body.get("tools")
    for tool in tools if isinstance(tools, list | tuple) else ():
        if isinstance(tool, Mapping):
            for key, name in (("input_schema", _ANTHROPIC), ("function", _CHAT), ("parameters", _RESPONSES)):
                if key in tool:
                    yield (name,)


def _fields_of(message: Any) -> Mapping[str, Any]:
    try:
        fields = plain(message)
    except (TypeError, ValueError, RecursionError):
        # Reading the message will say what is wrong with it.
        return {}
    return fields if isinstance(fields, dict) else {}


def _message_clues(message: Mapping[str, Any], index: int) -> Iterator[tuple[str, ...]]:
    role, content = message.get("role"), message.get("content")
    if (
        "parts" in message
        or role == "model"
        or (message.keys() & _GEMINI_PART_KEYS and not (role or "type" in message))
    ):
        yield (_GEMINI,)
    elif role in ("tool", "function") or message.keys() & {"tool_calls", "function_call", "refusal"}:
        yield (_CHAT,)
    elif role is None and "type" in message:
        yield (_RESPONSES,)
    elif role is not None and isinstance(content, list | tuple) and any(map(_is_converse_block, content)):
        yield (_CONVERSE,)
    elif role is not None:
        yield (_ANTHROPIC, _CHAT, _RESPONSES)
        for block in content if isinstance(content, list) else ():
            kind = block.get("type") if isinstance(block, Mapping) else getattr(block, "type", None)
            if isinstance(kind, str) and kind in _BY_BLOCK_TYPE:
                yield _BY_BLOCK_TYPE[kind]
        if role == "developer" or (role == "system" and index == 0):
            yield (_CHAT, _RESPONSES)
        if message.get("phase"):
            yield (_RESPONSES,)
        if message.get("type") == "message":
            yield (_ANTHROPIC, _RESPONSES)


def _is_converse_block(block: Any) -> bool:
    return isinstance(block, Mapping) and "type" not in block and not _CONVERSE_KEYS.isdisjoint(block)
