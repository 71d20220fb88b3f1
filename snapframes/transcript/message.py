"""Messages and their parts, in no provider's format."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

Json = dict[str, Any]
Role = Literal["system", "user", "assistant"]


class Kind(StrEnum):
    # Typed by a person.
    USER = "user"
    # In the user role, but put there by the harness: reminders, environment, its own summaries.
    CONTEXT = "context"
    # Tool output that an agent sends as user text.
    OBSERVATION = "observation"
    ASSISTANT = "assistant"
    CALL = "call"
    RESULT = "result"
    SYSTEM = "system"
    REASONING = "reasoning"
    # A block of a type that we do not know. It passes through the tail untouched.
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Media:
    """An image, document or other file: inline as base64 `data`, or by `url` or file id."""

    mime: str
    data: str = field(default="", repr=False)
    url: str = ""
    detail: str = "auto"

    @property
    def is_image(self) -> bool:
        return self.mime.startswith("image/")


@dataclass(frozen=True, slots=True)
class Part:
    """`raw` is the wire block that the part was read from; a codec of the same format writes that back."""

    kind: Kind
    text: str = ""
    tool: str = ""
    call_id: str = ""
    # A call's arguments as they came: an object, a JSON string or free text.
    arguments: Any = None
    is_error: bool = False
    # A result that leaves its call open for further results.
    running: bool = False
    # A call or result that only its own provider understands, such as a server-side search.
    native: bool = False
    media: tuple[Media, ...] = ()
    # Signatures and encrypted content: billed, but not readable.
    opaque_chars: int = 0
    raw: Any = field(default=None, repr=False, compare=False)
    # The text no longer matches `raw`, whose other keys still hold.
    edited: bool = False

    @property
    def is_call(self) -> bool:
        return self.kind is Kind.CALL and not self.native

    @property
    def is_result(self) -> bool:
        return self.kind is Kind.RESULT and not self.native

    def with_text(self, text: str) -> "Part":
        return replace(self, text=text, media=(), edited=True)


@dataclass(eq=False, slots=True)
class Message:
    """One wire message or item. Tool results have the role `user`, in every format.

    `source` is the caller's own object and `raw` our copy of it. A message that we made or changed has no `source`.
    `memo` keeps what has been worked out about the message, so that a turn costs only its new messages.
    """

    role: Role
    parts: tuple[Part, ...]
    format: str = ""
    raw: Json | None = field(default=None, repr=False)
    source: Any = field(default=None, repr=False)
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    def with_parts(self, parts: tuple[Part, ...]) -> "Message":
        return Message(self.role, parts, self.format, self.raw)

    @property
    def fingerprint(self) -> str:
        """What was said, leaving out what hosts change between turns: cache markers, reasoning and encodings."""
        if "fingerprint" not in self.memo:
            digest = hashlib.sha256(self.role.encode())
            for part in self.parts:
                if part.kind is not Kind.REASONING:
                    said = (part.call_id, part.text, "error" * part.is_error, *map(_media_identity, part.media))
                    for piece in (str(len(said)), part.tool if part.kind is Kind.CALL else "", *said):
                        digest.update(f"{len(piece)}:{piece}".encode("utf-8", "surrogatepass"))
            self.memo["fingerprint"] = digest.hexdigest()[:24]
        return str(self.memo["fingerprint"])


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Transcript:
    """What a log reader returns. `warnings` are for the person who gave the file."""

    messages: list[Message]
    system: str = ""
    tools: tuple[Tool, ...] = ()
    warnings: tuple[str, ...] = ()


def history_digest(messages: Iterable[Message]) -> str:
    return hashlib.sha256("".join([message.fingerprint for message in messages]).encode()).hexdigest()[:32]


def _media_identity(media: Media) -> str:
    return media.url or standard_base64(media.data)


def standard_base64(data: str) -> str:
    """Google's SDK writes the URL-safe alphabet, which other providers refuse."""
    return data.replace("-", "+").replace("_", "/")
