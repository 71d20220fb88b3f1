"""What a test scripts, and what the server logs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Call:
    name: str
    # In the Responses format, a string is the input of a custom tool, and a tool may be in a namespace.
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None
    namespace: str | None = None


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    thinking: str | None = None
    stop: str = "end"


@dataclass(frozen=True)
class Fault:
    kind: str
    in_stream: bool = False
    retry_after: float | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    written_for_an_hour_tokens: int = 0


@dataclass
class Request:
    format: str
    model: str
    kind: str
    stream: bool
    body: Any
    headers: dict
    size_bytes: int
    status: int = 200
    prompt: Any = None
    rejected: Exception | None = None
    fault: Fault | None = None
    reply: Reply | None = None
    usage: Usage | None = None
    dropped: Sequence[str] = ()
