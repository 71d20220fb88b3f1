"""What a codec provides, and helpers that all of them use."""

import base64
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any

from snapframes.profiles.profile import Limits, Profile
from snapframes.transcript.message import Json, Kind, Message, Part, Tool
from snapframes.transcript.per_message import PerMessage
from snapframes.wire.item_types import CONVERSE_BLOCKS
from snapframes.wire.reply import Outcome, Reply, Usage

_SCALARS = (str, int, float, bool, bytes, type(None))


# What a response holds: the reply as wire messages, how it ended, and its bill if it has one.
Answer = tuple[list[Json], Outcome, Usage | None]


class Reasoning(Enum):
    """What a pass must do to the reasoning in the tail."""

    KEEP = auto()
    # It is bound to the prefix that the pass changes, so it goes for good.
    STRIP = auto()
    # The open turn must start with its own, so that moves to the start of the tail.
    CARRY = auto()


class Codec(ABC):
    """All that is known of one wire format."""

    name: str
    messages_key: str
    model_key = "model"
    # Results must directly follow their calls.
    results_adjacent = True
    # The results of one round must share a message.
    results_together = False
    # Some of the provider's models refuse two messages of one role in a row.
    roles_alternate = False
    # Where a call and a result hold their id, if a call is known by its id alone. Dots part the keys of a path.
    call_id_keys: tuple[str, str] | None = None
    # An id need be unique only within its round.
    ids_may_recur = False
    reasoning_needs_successor = False
    # System messages may stand anywhere among the messages.
    free_system_messages = False
    # Keys of a request whose history the server holds.
    server_history_keys: tuple[str, ...] = ()
    # With these keys in a request, or these types in a reply, the server added to the input or edited it.
    server_input_keys: tuple[str, ...] = ()
    server_call_types: tuple[str, ...] = ()
    cache_key = ""

    def __init__(self) -> None:
        self._written = PerMessage(self.write)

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

    @abstractmethod
    def read_answer(self, response: Json) -> Answer: ...

    @abstractmethod
    def billed_input(self, usage: Any) -> int | None:
        """Return all the input tokens, cached or not, or None if `usage` is not in this format."""

    def read_reply(self, response: Any) -> Reply:
        messages, outcome, usage = self.read_answer(plain(response))
        parts = [part for message in messages for part in self.read(message).parts]
        text = "".join(part.text for part in parts if part.kind is Kind.ASSISTANT)
        return Reply(text, tuple(part for part in parts if part.is_call), outcome, usage, messages)

    def ran_server_tools(self, response: Any, usage: Any) -> bool:
        """Return whether the bill includes requests that the server made by itself."""
        items = field_of(response, "output") or field_of(response, "content")
        return isinstance(items, list) and any(field_of(item, "type") in self.server_call_types for item in items)

    def server_adds_input(self, body: Json) -> bool:
        """Return whether the server adds to this request or edits it, so that its bill is no measure of it."""
        return any(body.get(key) for key in self.server_input_keys)

    def joined(self, first: Json, second: Json) -> Json:
        """Return two wire messages of one role as one. It is asked only if `roles_alternate`."""
        raise NotImplementedError

    def completed(self, body: Json) -> Json:
        """Return a converted request with whatever the provider asks of it as a whole."""
        return body

    def addressed(self, body: Json, model: str) -> Json:
        """Return the request with what it needs to be sent to this model."""
        return {**body, self.model_key: model}

    def limits(self, profile: Profile) -> Limits:
        return profile.limits

    def written(self, message: Message) -> list[Json]:
        """Return the message's wire form, exactly as it came if it is unchanged. The result is shared: copy it."""
        is_intact = message.format == self.name and not message.edited
        return [message.raw] if is_intact and message.raw else self._written(message)

    def as_message(self, item: Any) -> Any:
        """Expand whatever shorthand the provider's SDK takes in place of a message."""
        return item

    def preamble_length(self, messages: Sequence[Message]) -> int:
        """Return how many leading messages must stay first, whatever a pass does."""
        return next((index for index, message in enumerate(messages) if message.role != "system"), len(messages))

    def ignored_length(self, preamble: Sequence[Message]) -> int:
        """Return how many leading messages the provider neither reads nor bills."""
        return 0

    def loaded_tools(self, messages: Sequence[Message]) -> frozenset[str]:
        """Return the names of deferred tools that these messages load without defining them."""
        return frozenset()

    def standing_alone(self, message: Message) -> Message:
        """Return a message as it can be sent without the rest of its round."""
        return message

    def marker_key(self, profile: Profile) -> str:
        return self.cache_key

    def reasoning_rule(self, body: Json, profile: Profile) -> Reasoning:
        return Reasoning.KEEP

    def frame_detail(self, body: Json, profile: Profile) -> str:
        """Return the detail that frames must ask for, so that the provider does not scale them down."""
        return profile.detail

    def tool_names(self, body: Json) -> set[str]:
        return {tool.name for tool in self.read_tools(body)}

    def raw_tools(self, body: Json) -> Any:
        return body.get("tools")

    def with_tool(self, body: Json, tool: Json) -> Json:
        return {**body, "tools": [*(self.raw_tools(body) or ()), tool]}

    def reply_schema(self, body: Json) -> Any:
        """The schema that the reply must follow, which is billed as input."""
        return None

    def refuses_text(self, text: str) -> bool:
        """Whether the provider rejects this text as empty."""
        return False

    def takes_more_results(self, call: Part) -> bool:
        return False

    def missing_result(self, call: Part, text: str) -> Part | None:
        """A result for a call that never got one, or None if there is no such thing."""
        return None if call.native else Part(Kind.RESULT, text, call.tool, call.call_id)

    def cache_marker(self, profile: Profile, earlier: Sequence[Json], later: Sequence[Json]) -> Json | None:
        """Return a marker that may stand between the request's own, or None if there is no such thing or slot."""
        return None

    def cache_seconds(self, profile: Profile, body: Json, markers: Sequence[Json]) -> float:
        """Return how long the provider keeps the history of a request with these settings and markers."""
        return profile.cache_seconds

    def leading_blocks(self, body: Json) -> list[Any]:
        """Return the lists that come before the history and may hold cache markers."""
        return [body.get("tools"), body.get("system"), body.get(self.messages_key)]

    def blocks(self, message: Message, build: Callable[[Part], Iterable[Json]]) -> list[Json]:
        """The parts as wire blocks: as they came if they came in this format, else from `build`."""
        blocks: list[Json] = []
        for part in message.parts:
            if message.format != self.name or not isinstance(part.raw, dict):
                blocks.extend(build(part))
            elif part.edited:
                blocks.extend(self._over(part.raw, block) for block in build(part))
            else:
                blocks.append(part.raw)
        return blocks

    def kept_keys(self, message: Message) -> Json:
        return message.raw if message.raw and message.format == self.name else {}

    def _over(self, raw: Json, block: Json) -> Json:
        """An edited block keeps its other keys, unless it has become a block of another type."""
        if raw.get("type") == block.get("type") and ("type" in raw or raw.keys() & block.keys()):
            return {**raw, **block}
        return {**block, **{key: value for key, value in raw.items() if key == self.cache_key}}


def plain(value: Any) -> Any:
    """A deep copy in built-in types. SDK objects become what their SDK would send."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, bytearray):
        return bytes(value)
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):
        # Google's SDK leaves out empty fields; the other two leave out those never set.
        google = type(value).__module__.startswith("google.")
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(
            mode="json", by_alias=True, exclude=unsent, exclude_none=google, exclude_unset=not google, warnings=False
        )
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if type(value).__module__.startswith("PIL."):
        # Google's SDK takes a Pillow image as a part.
        file = io.BytesIO()
        (value if value.mode in ("1", "L", "P", "RGB", "RGBA") else value.convert("RGB")).save(file, "PNG")
        return {"inlineData": {"mimeType": "image/png", "data": base64.b64encode(file.getvalue()).decode()}}
    raise TypeError(f"{type(value).__name__} is neither JSON data nor an SDK object")


def field_of(holder: Any, name: str) -> Any:
    """Return a field of a dict or of an SDK's object, or None."""
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def content_list(content: Any, text_type: str) -> list[Any]:
    """Content as a list of blocks, whether it came as one, as a string or not at all."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}]
    if content is None:
        return []
    if not isinstance(content, list):
        raise TypeError(f"content must be a string or a list, not {type(content).__name__}")
    return [{"type": text_type, "text": block} if isinstance(block, str) else block for block in content]


def block_type(block: Json) -> str:
    if "type" not in block and block.keys() & CONVERSE_BLOCKS.keys():
        raise ValueError("a block has no type, as in the bedrock-converse format")
    return str(block.get("type", ""))


def result_part(content: Iterable[Part], **facts: Any) -> Part:
    """One result from the parts of its content."""
    parts = list(content)
    text = "\n".join(part.text for part in parts if part.text)
    media = tuple(media for part in parts for media in part.media)
    return Part(Kind.RESULT, text, media=media, opaque_chars=sum(part.opaque_chars for part in parts), **facts)
