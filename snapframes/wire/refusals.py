"""The errors with which providers and gateways refuse a request that a pass could mend.

A gateway passes on its upstream's words in any wire format, so these belong to no single codec.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from snapframes.wire.codec import field_of


class Cause(Enum):
    TOKENS = auto()
    BYTES = auto()
    IMAGES = auto()
    STALE_REASONING = auto()


@dataclass(frozen=True, slots=True)
class Refusal:
    """`sent` and `allowed` are in the provider's own count, where its message states them."""

    cause: Cause
    sent: int | None = None
    allowed: int | None = None


_SIGNS = {
    Cause.TOKENS: (
        "prompt is too long",
        "exceed context limit",
        "input is too long for requested model",
        "context_length_exceeded",
        "maximum context length is",
        "exceed the configured limit",
        "exceeds the context window",
        "model_context_window_exceeded",
        "input token count.{0,40}exceeds the maximum",
        "exceeds the available context size",
        "greater than the context length",
        "is longer than the (maximum model|model's context) length",
        "range of input length should be",
        "exceeds the model's maximum context length",
        "exceeded max context length",
        r"prompt token count of \d+ exceeds the limit",
        "reduce the length of the messages",
        "input tokens exceeded",
        # The names of LangChain's and pydantic-ai's errors.
        "ContextOverflowError",
        "ContextWindowExceededError",
    ),
    Cause.BYTES: (
        "request_too_large",
        "payload size exceeds",
        "(request entity|payload) too large",
        r"\Astatus 413\b",
        "exceeded limit on max bytes to request body",
        "too many total text bytes",
        r"An error occurred \(413\)",
    ),
    Cause.IMAGES: (
        "too many (images|media)",
        "too much media",
        r"(at most|maximum of) \d+ image",
        "exceeded maximum number of images",
        r"exceeding the maximum of \d+ allowed per request",
        "image inputs but this model supports at most",
    ),
    Cause.STALE_REASONING: ("bound to a different conversation",),
}
_PATTERNS = {cause: re.compile("|".join(signs), re.IGNORECASE) for cause, signs in _SIGNS.items()}
_TOKEN_COUNTS = (
    re.compile(r"\b(?P<sent>\d+) tokens > (?P<limit>\d+)"),
    re.compile(r"context limit: (?P<sent>\d+) \+ (?P<output>\d+) > (?P<limit>\d+)"),
    re.compile(r"token count \((?P<sent>\d+)\) exceeds[^(]*\((?P<limit>\d+)\)"),
    re.compile(r"length is (?P<limit>\d+) tokens.{0,60}\((?P<sent>\d+) in the messages, (?P<output>\d+) in the"),
    re.compile(r"token count of (?P<sent>\d+) exceeds the limit of (?P<limit>\d+)"),
    re.compile(r"\((?:length )?(?P<sent>\d+)(?: tokens)?\) is longer than\D{0,50}(?P<limit>\d+)"),
    re.compile(r"(?:length is|limit of) (?P<limit>\d+) tokens\D{0,60}(?P<sent>\d+) tokens"),
)


def classify_refusal(error: object) -> Refusal | None:
    """Return None for an error that no pass could mend. `error` may also be a message, or a response that stopped."""
    said = _said(error)
    cause = next((cause for cause, pattern in _PATTERNS.items() if pattern.search(said)), None)
    if cause is Cause.TOKENS and (stated := next(filter(None, (count.search(said) for count in _TOKEN_COUNTS)), None)):
        return Refusal(cause, int(stated["sent"]), int(stated["limit"]) - int(stated.groupdict().get("output", 0)))
    return Refusal(cause) if cause else None


def _said(error: object) -> str:
    """Of a response only the reason for stopping counts, since a model may write of any error."""
    if stop_reason := field_of(error, "stop_reason") or field_of(error, "stopReason"):
        return str(stop_reason)
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    facts = (getattr(error, name, None) or "" for name in ("code", "type", "__cause__"))
    return " ".join(map(str, ("status", status, *(base.__name__ for base in type(error).__mro__), *facts, error)))
