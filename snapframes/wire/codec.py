"""What a codec provides, and helpers that all of them use."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

from snapframes.transcript.message import Json, Kind, Media, Message, Part, Tool, standard_base64
from snapframes.transcript.parts import other_part

_SCALARS = (str, int, float, bool, bytes, type(None))


class Codec(ABC):
    name: str
    messages_key: str
    # Results must directly follow their calls.
    results_adjacent = True
    # The results of one round must share a message.
    results_together = False
    unique_call_ids = False
    # System messages may stand anywhere among the messages.
    free_system_messages = False
    # Keys of a request whose history the server holds.
    server_history_keys: tuple[str, ...] = ()
    cache_key = ""

    @abstractmethod
    def read(self, raw: Json) -> Message: ...

    @abstractmethod
    def write(self, message: Message) -> list[Json]: ...

    @abstractmethod
    def read_system(self, body: Json) -> str: ...

    @abstractmethod
    def read_tools(self, body: Json) -> list[Tool]:
        """The function tools. Others have no equal in another format."""

    @abstractmethod
    def write_tool(self, tool: Tool) -> Json: ...

    @abstractmethod
    def envelope(self, system: Any, tools: Any) -> Json:
        """A request body with only a system prompt and tools, each already in this format or None."""

    def raw_tools(self, body: Json) -> Any:
        return body.get("tools")

    def cache_marker(self, later_markers: Sequence[Json]) -> Json | None:
        """A marker that may stand before the given ones, or None if this format has none."""
        return None

    def blocks(self, message: Message, build: Callable[[Part], Iterable[Json]]) -> list[Json]:
        """The parts as wire blocks: as they came if they came in this format, else from `build`."""
        blocks: list[Json] = []
        for part in message.parts:
            if message.format != self.name or not isinstance(part.raw, dict):
                blocks.extend(build(part))
            elif part.edited:
                blocks.extend({**part.raw, **block} for block in build(part))
            else:
                blocks.append(part.raw)
        return blocks

    def kept_keys(self, message: Message) -> Json:
        return message.raw if message.raw and message.format == self.name else {}


def plain(value: Any) -> Any:
    """A deep copy in built-in types. SDK objects become what their SDK would send."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):
        # Google's SDK leaves out empty fields; the other two leave out those never set.
        google = type(value).__module__.startswith("google.")
        return value.model_dump(
            mode="json", by_alias=True, exclude_none=google, exclude_unset=not google, warnings=False
        )
    if isinstance(value, str):
        return str.__str__(value)
    raise TypeError(f"{type(value).__name__} is neither JSON data nor an SDK object")


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def base64_text(data: str | bytes) -> str:
    return base64.b64encode(data).decode() if isinstance(data, bytes) else str(data)


def data_url(media: Media) -> str:
    return media.url or f"data:{media.mime};base64,{standard_base64(media.data)}"


def unsent_note(media: Media) -> str:
    return (
        f"[snapframes] An attachment ({media.mime}{', ' + media.url[:200] if media.url else ''}) cannot be sent here."
    )


def content_list(content: Any, text_type: str) -> list[Any]:
    """Content as a list of blocks, whether it came as one, as a string or not at all."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}]
    if content is None:
        return []
    if not isinstance(content, list):
        raise TypeError(f"content must be a string or a list, not {type(content).__name__}")
    return [{"type": text_type, "text": block} if isinstance(block, str) else block for block in content]


def result_part(content: Iterable[Part], **facts: Any) -> Part:
    """One result from the parts of its content."""
    parts = list(content)
    text = "\n".join(part.text for part in parts if part.text)
    media = tuple(media for part in parts for media in part.media)
    return Part(Kind.RESULT, text, media=media, opaque_chars=sum(part.opaque_chars for part in parts), **facts)


def native_part(raw: Json, kind: Kind, call_id: str) -> Part:
    part = other_part(raw, kind, call_id)
    return replace(part, tool=str(raw.get("name") or part.tool))
