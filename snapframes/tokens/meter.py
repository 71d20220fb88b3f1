"""The one ruler for a request, before and after a pass."""

import json
import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from snapframes.errors import InputError
from snapframes.hooks import named_hook
from snapframes.profiles.profile import Profile
from snapframes.tokens.estimator import PIECE_CHARS, estimate_tokens, pieces_of
from snapframes.tokens.media import image_size, media_tokens
from snapframes.transcript.carrying import has_expired
from snapframes.transcript.message import Json, Kind, Message, Part
from snapframes.transcript.parts import json_text
from snapframes.transcript.per_message import PerMessage
from snapframes.wire.codec import Codec, field_of
from snapframes.wire.request import Request

# Tokens around each tool result, from the bills of very short results. A call is taken to cost as much.
TOOL_FRAMING_TOKENS = {"claude": 16, "claude-4.7": 17, "gpt": 11, "gemini": 4, "qwen": 11}
MESSAGE_FRAMING_TOKENS = 4
# Anthropic adds a system prompt of its own when a request has tools.
_TOOL_PROMPT_TOKENS = {"anthropic": 350}
# Signed or encrypted reasoning is billed as the text inside it. In Claude Code's logs that is a quarter of its length.
_OPAQUE_CHARS_PER_TOKEN = 4
# Keys and punctuation around one part on the wire.
PART_FRAMING_BYTES = 200


class Size(NamedTuple):
    """`tokens` includes `media_tokens`. `largest_side_px` and `largest_image_bytes` are maxima, the rest are sums."""

    tokens: int = 0
    media_tokens: int = 0
    images: int = 0
    bytes: int = 0
    largest_side_px: int = 0
    largest_image_bytes: int = 0


def total(sizes: Iterable[Size]) -> Size:
    columns = list(zip(*sizes, strict=True))
    return Size(*map(sum, columns[:4]), *map(max, columns[4:])) if columns else Size()


def _counted(counter: Callable[[str], int], text: str) -> float:
    if not callable(counter):
        raise InputError(f"counter must be a function from a text to its number of tokens, not {counter!r:.60}")
    return checked_count("counter", named_hook("counter", counter)(text))


def checked_count(hook_name: str, tokens: object) -> float:
    if not (isinstance(tokens, numbers.Real) and 0 <= float(tokens) < math.inf):
        raise InputError(
            f"{hook_name} must return a number of tokens, not {tokens!r:.60}; for a list of them, use its len()"
        )
    return float(tokens)


def _json_length(text: str) -> int:
    quotes = len('""')
    if len(text) <= PIECE_CHARS:
        return len(json.dumps(text))
    return quotes + sum(len(json.dumps(piece)) - quotes for piece in pieces_of(text))


def _without_deferred(tools: Any, deferred: list[Json]) -> Any:
    """Return the tools that are in the prompt from the start, and add the others to `deferred`."""
    if isinstance(tools, dict) and "tools" in tools:
        return {**tools, "tools": _without_deferred(tools["tools"], deferred)}
    if not isinstance(tools, list):
        return tools
    deferred += [tool for tool in tools if field_of(tool, "defer_loading")]
    return [_without_deferred(tool, deferred) for tool in tools if not field_of(tool, "defer_loading")]


class Meter:
    """`scale` corrects text estimates by what the provider was seen to bill. Image prices need none."""

    def __init__(self, profile: Profile, counter: Callable[[str], int] | None = None, scale: float = 1.0) -> None:
        self.profile = profile
        self.counter = counter
        self.scale = scale
        self.tool_framing = TOOL_FRAMING_TOKENS[profile.tokenizer]
        self._measured = PerMessage(self._measure)
        self._last_envelope: tuple[Codec, Json, Size, list[Json]] | None = None

    def text(self, text: str) -> int:
        if not text:
            return 0
        tokens = _counted(self.counter, text) if self.counter else estimate_tokens(text, self.profile.tokenizer)
        return math.ceil(tokens * self.scale)

    def part(self, part: Part) -> Size:
        text = part.text
        if part.kind is Kind.CALL and part.arguments is not None:
            text = part.tool + (part.arguments if isinstance(part.arguments, str) else json_text(part.arguments))
        tokens, hidden = self.text(text), part.opaque_chars // _OPAQUE_CHARS_PER_TOKEN
        tokens = max(tokens, hidden) if part.kind is Kind.REASONING else tokens + hidden
        if part.kind in (Kind.CALL, Kind.RESULT):
            tokens += self.tool_framing
        size = _json_length(text) + part.opaque_chars + PART_FRAMING_BYTES
        if not part.media:
            return Size(tokens, 0, 0, size)
        media = sum(media_tokens(media, self.profile) for media in part.media)
        images = [media for media in part.media if media.is_image]
        later_media = len(part.media) - 1
        return Size(
            tokens + media,
            media,
            len(images),
            size + sum(len(media.data) + len(media.url) for media in part.media) + later_media * PART_FRAMING_BYTES,
            max((max(image_size(image) or (0,)) for image in images), default=0),
            max((len(image.data) for image in images), default=0),
        )

    def parts(self, message: Message) -> list[Size]:
        return self._measured(message)[0]

    def message(self, message: Message) -> Size:
        return self._measured(message)[1]

    def messages(self, messages: Iterable[Message]) -> Size:
        listed = list(messages)
        sizes = [self._measured(message)[1] for message in listed]
        for index, message in enumerate(listed):
            if message.role == "system" and has_expired(listed, index):
                sizes[index] = Size(bytes=sizes[index].bytes)
        return total(sizes)

    def fixed(self, request: Request) -> Size:
        """Return the size of what no pass touches: the system prompt, the tools and the leading system messages."""
        codec, settings = request.codec, request.settings
        known = self._last_envelope
        if known is None or known[0] is not codec or known[1] != settings:
            tokens = self.text(codec.read_system(settings))
            tokens += self.messages(map(codec.read, settings.get(codec.messages_key, ()))).tokens
            deferred: list[Json] = []
            if tools := _without_deferred(codec.raw_tools(settings), deferred):
                tokens += self.text(json_text(tools)) + _TOOL_PROMPT_TOKENS.get(self.profile.provider, 0)
            if schema := codec.reply_schema(settings):
                tokens += self.text(json_text(schema))
            size = Size(tokens, 0, 0, len(json.dumps(settings, default=repr)))
            known = self._last_envelope = codec, settings, size, deferred
        names = codec.loaded_tools(request.given) if known[3] else ()
        loaded = sum(self.text(json_text(tool)) for tool in known[3] if tool.get("name") in names)
        ignored = codec.ignored_length(request.preamble)
        unbilled = Size(bytes=self.messages(request.preamble[:ignored]).bytes)
        return total([known[2], Size(loaded), unbilled, self.messages(request.preamble[ignored:])])

    def request(self, request: Request) -> Size:
        return total([self.fixed(request), self.messages(request.messages)])

    def _measure(self, message: Message) -> tuple[list[Size], Size]:
        sizes = [self.part(part) for part in message.parts]
        # A call or result that is a message of its own has had its framing counted.
        framed = any(part.kind in (Kind.CALL, Kind.RESULT, Kind.REASONING) for part in message.parts)
        if framed and len(sizes) == 1:
            return sizes, sizes[0]
        return sizes, total([*sizes, Size(0 if framed else MESSAGE_FRAMING_TOKENS)])
