"""What the caller passed, taken apart, and put together again around other messages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from snapframes.errors import InputError
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Message
from snapframes.transcript.record import record_in
from snapframes.wire.caching import markers_in, message_markers
from snapframes.wire.codec import Codec, plain
from snapframes.wire.formats import CODECS, codec_named, detect_codec

# What reading a malformed message raises. Codecs index freely and this module names the place.
MALFORMED = (KeyError, TypeError, ValueError, AttributeError, IndexError, RecursionError)


@dataclass(frozen=True)
class Request:
    codec: Codec
    # The caller's body; its list of messages holds only a system prompt that came as an argument.
    body: Json
    # Our copy of the system prompt, tools and settings in the body.
    settings: Json
    # Leading system messages. They may change from turn to turn without making another history.
    preamble: list[Message]
    messages: list[Message]
    # Every message as it was given, for the next turn to reuse.
    given: list[Message] = field(repr=False)
    # The caller's own object for each of those.
    sources: dict[Message, Any] = field(repr=False)

    @property
    def held_by_server(self) -> bool:
        return any(self.settings.get(key) for key in self.codec.server_history_keys)

    @property
    def tool_names(self) -> set[str]:
        return self.codec.tool_names(self.settings)

    def cache_seconds(self, profile: Profile) -> float:
        """Return how long the provider keeps this request's history in its cache."""
        return self.codec.cache_seconds(profile, self.settings, self._markers_from(self.messages, profile))

    def cache_marker(self, profile: Profile, tail: Sequence[Message]) -> Json | None:
        """Return the keys that mark a block before `tail`, if the provider has markers and the caller left a slot."""
        key = self.codec.marker_key(profile)
        if not (profile.cache_markers and key):
            return None
        earlier = [*markers_in(self.codec.leading_blocks(self.settings), key), *message_markers(self.preamble, key)]
        marker = self.codec.cache_marker(profile, earlier, self._markers_from(tail, profile))
        return marker and {key: marker}

    def wire_messages(self, messages: Sequence[Message]) -> list[Any]:
        """Return the caller's own object for each message that is unchanged, and a fresh one for each other."""
        wire: list[Any] = []
        previous = None
        for message in (*self.preamble, *messages):
            written = [self.sources[message]] if message in self.sources else plain(self.codec.written(message))
            if previous and self._must_join(previous, message):
                written[0] = self.codec.joined(wire.pop(), written[0])
            wire += written
            previous = message
        return wire

    def with_messages(self, wire_messages: list[Any]) -> Json:
        key = self.codec.messages_key
        return {**self.body, key: [*self.body.get(key, ()), *wire_messages]}

    def _must_join(self, first: Message, second: Message) -> bool:
        """Two messages of one role stay apart if the caller had them so, since its model must then take that."""
        if not self.codec.roles_alternate or first.role != second.role or first.role == "system":
            return False
        return (id(first.raw), id(second.raw)) not in self._neighbours

    @cached_property
    def _neighbours(self) -> set[tuple[int, int]]:
        return {(id(first.raw), id(second.raw)) for first, second in pairwise(self.given)}

    def _markers_from(self, messages: Sequence[Message], profile: Profile) -> list[Json]:
        """A marker on the request as a whole stands for one on its last block."""
        key = self.codec.marker_key(profile)
        return [*message_markers(messages, key), *markers_in({key: self.settings.get(key)}, key)]


def read_request(
    history: Any,
    provider: str,
    *,
    system: Any = None,
    tools: Any = None,
    format: str | None = None,
    previous: Request | None = None,
) -> Request:
    """Messages equal to those of the `previous` request are not read again."""
    is_body = isinstance(history, Mapping)
    if is_body and (system is not None or tools is not None):
        raise InputError("system= and tools= go with a list of messages; a request body carries its own")
    named = codec_named(format) if format else None
    items = _items(history, named)
    codec = named or detect_codec(history if is_body else {"tools": tools}, items, provider)
    if is_body and codec.messages_key not in history:
        raise InputError(f"a request in the {codec.name} format needs the key {codec.messages_key!r}")
    body = {**history, codec.messages_key: []} if is_body else codec.envelope(system, tools)
    if previous is None or previous.codec is not codec:
        previous = Request(codec, {}, {}, [], [], [], {})
    settings = previous.settings if body == previous.settings else _settings(body, codec)

    given = _read_all(items, codec, previous.given)
    start = codec.preamble_length(given)
    sources = dict(zip(given, items, strict=True))
    return Request(codec, body, settings, given[:start], _split_record(given[start:]), given, sources)


def read_message(item: Any, codec: Codec, index: int) -> Message:
    try:
        raw = codec.as_message(plain(item))
        if not isinstance(raw, dict):
            raise TypeError(f"it is a {type(raw).__name__}, not an object")
        message = codec.read(raw)
        record = record_in(message)
    except MALFORMED as error:
        raise InputError(f"message {index + 1} is not valid in the {codec.name} format: {cause(error)}") from error
    # Our record is known by its reference.
    return replace(message, stands_for=record.ref) if record else message


def cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, AttributeError):
        return "a value stands where an object belongs"
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


def _items(history: Any, named: Codec | None) -> Sequence[Any]:
    if isinstance(history, Mapping):
        keys = sorted({codec.messages_key for codec in CODECS.values() if codec.messages_key in history})
        if not keys:
            raise InputError("a request body needs its history under 'messages', 'input' or 'contents'")
        if len(keys) > 1 and not named:
            raise InputError(f"the request has both {keys[0]!r} and {keys[1]!r}; remove one, or pass format=")
        key = named.messages_key if named and named.messages_key in keys else keys[0]
        history = history[key]
        if isinstance(history, str) and key != "messages":
            return [{"role": "user", **({"content": history} if key == "input" else {"parts": [{"text": history}]})}]
        if key == "contents" and not isinstance(history, list | tuple):
            return [history]
    if isinstance(history, str | bytes) or not isinstance(history, Sequence):
        raise InputError(f"history must be a request body or a list of messages, not {type(history).__name__}")
    return history


def _settings(body: Json, codec: Codec) -> Json:
    settings = {key: _described(value) for key, value in body.items()}
    try:
        codec.read_system(settings)
        codec.reply_schema(settings)
        codec.raw_tools(settings)
        for system in settings.get(codec.messages_key, ()):
            codec.read(system)
        for tool in codec.read_tools(settings):
            if not (isinstance(tool.name, str) and isinstance(tool.description, str)):
                raise TypeError("a tool's name and description must be strings")
        codec.tool_names(settings)
    except MALFORMED as error:
        raise InputError(
            f"the system prompt, tools or reply format are not valid in the {codec.name} format: {cause(error)}"
        ) from error
    return settings


def _described(value: Any) -> Any:
    """As `plain`, but for arguments that are not data: clients' options, and functions given as tools."""
    try:
        return plain(value)
    except RecursionError as error:
        raise InputError("the request is nested too deeply") from error
    except (TypeError, ValueError):
        if hasattr(value, "model_dump") and not isinstance(value, type):
            value = {name: inner for name, inner in value if inner is not None}
        if isinstance(value, Mapping):
            return {key: _described(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [described for inner in value if (described := _described(inner)) is not None]
        return _function(value) if callable(value) else None


def _function(function: Callable[..., Any]) -> Json:
    """Near enough to the declaration that an SDK makes of it to be counted."""
    name = getattr(function, "__name__", None) or getattr(function, "name", "")
    hints = getattr(function, "__annotations__", None) or {}
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in hints if key != "return"}}
    declaration = {"name": str(name), "description": function.__doc__ or "", "parametersJsonSchema": schema}
    return {"functionDeclarations": [declaration]}


def _read_all(items: Sequence[Any], codec: Codec, earlier: list[Message]) -> list[Message]:
    messages = []
    for index, item in enumerate(items):
        if index < len(earlier) and _same(item, earlier[index]):
            messages.append(earlier[index])
        else:
            messages.append(read_message(item, codec, index))
    return messages


def _same(item: Any, message: Message) -> bool:
    try:
        return bool(item == message.raw or plain(item) == message.raw)
    except MALFORMED:
        return False


def _split_record(messages: list[Message]) -> list[Message]:
    """Part our record from a user message that the host merged into it."""
    record = record_in(messages[0]) if messages else None
    if record is None or record.length == len(messages[0].parts):
        return messages
    merged = messages[0]
    ours = replace(merged.with_parts(merged.parts[: record.length]), stands_for=record.ref)
    return [ours, merged.with_parts(merged.parts[record.length :]), *messages[1:]]
