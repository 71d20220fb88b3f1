"""What a conversation has learnt from its provider's bills and refusals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from snapframes.errors import InputError
from snapframes.tokens.meter import Size

# In a smaller request the provider's fixed overhead would pass for an error of scale.
_SMALLEST_TELLING_TOKENS = 1500
# Further off than this, the bill covers something else, such as a server-side tool's own requests.
_PLAUSIBLE_SCALES = (0.5, 2.5)
_NOISE = 0.02
_TOKENS_AFTER_OVERFLOW, _BYTES_AFTER_OVERFLOW = 0.85, 0.6

_TOO_MANY_TOKENS = re.compile(
    r"prompt is too long|exceed context limit|input is too long for requested model|context_length_exceeded"
    r"|maximum context length is|exceed the configured limit|exceeds the context window|model_context_window_exceeded"
    r"|input token count.{0,40}exceeds the maximum|exceeds the available context size|greater than the context length"
    # The names of LangChain's and pydantic-ai's errors.
    r"|ContextOverflowError|ContextWindowExceededError",
    re.IGNORECASE,
)
_TOO_MANY_BYTES = re.compile(
    r"request_too_large|payload size exceeds|(request entity|payload) too large", re.IGNORECASE
)
_TOO_MANY_IMAGES = re.compile(r"too many (images|media)|too much media|(at most|maximum of) \d+ image", re.IGNORECASE)
_STALE_REASONING = re.compile(r"bound to a different conversation")
_COUNT_AND_LIMIT = (
    re.compile(r"\b(?P<count>\d+) tokens > (?P<limit>\d+)"),
    re.compile(r"context limit: (?P<count>\d+) \+ (?P<output>\d+) > (?P<limit>\d+)"),
    re.compile(r"token count \((?P<count>\d+)\) exceeds[^(]*\((?P<limit>\d+)\)"),
    re.compile(r"length is (?P<limit>\d+) tokens.{0,60}\((?P<count>\d+) in the messages, (?P<output>\d+) in the"),
    re.compile(r"(?:length is|limit of) (?P<limit>\d+) tokens\D{0,60}(?P<count>\d+) tokens"),
)
# With these in a request, the server adds to the input or edits it.
_SERVER_SIDE_INPUT = ("cachedContent", "prompt", "context_management", "mcp_servers")
_SERVER_SIDE_CALLS = (
    "server_tool_use",
    "mcp_tool_use",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "mcp_call",
    "mcp_list_tools",
)


@dataclass(frozen=True, slots=True)
class Corrections:
    """Stored in archives. `scale` multiplies text estimates; the `most_` fields lower the budget and the limits.

    A first overflow may have a passing cause: a low estimate, which the next bill corrects, or a gateway's fallback.
    So its `most_tokens` lasts only until a request is accepted. That of a second one stays.
    """

    scale: float = 1.0
    most_tokens: int | None = None
    most_bytes: int | None = None
    most_images: int | None = None
    binds_reasoning: bool = False
    overflows: int = 0

    def after_bill(self, sent: Size, billed_tokens: int) -> "Corrections":
        """A low estimate is corrected at once, since it risks an overflow; a high one by halves."""
        settled = replace(self, most_tokens=None) if self.overflows == 1 else self
        text_tokens = sent.tokens - sent.media_tokens
        if text_tokens < _SMALLEST_TELLING_TOKENS:
            return settled
        seen = self.scale * (billed_tokens - sent.media_tokens) / text_tokens
        if not _PLAUSIBLE_SCALES[0] <= seen <= _PLAUSIBLE_SCALES[1] or abs(seen / self.scale - 1) < _NOISE:
            return settled
        scale = round(seen if seen > self.scale else (seen + self.scale) / 2, 3)
        # The ceiling was measured with the old ruler.
        ceiling = settled.most_tokens and round(settled.most_tokens * _rescaled(sent, scale / self.scale))
        return replace(settled, scale=scale, most_tokens=ceiling)

    def after_error(self, sent: Size, error: object) -> "Corrections | None":
        """None if a pass cannot help with this error."""
        said = _said(error)
        if _TOO_MANY_TOKENS.search(said):
            return self._after_overflow(sent, said)
        if _TOO_MANY_BYTES.search(said) or 413 in (getattr(error, "status_code", None), getattr(error, "code", None)):
            return replace(self, most_bytes=int(sent.bytes * _BYTES_AFTER_OVERFLOW))
        if _TOO_MANY_IMAGES.search(said) and sent.images > 1:
            return replace(self, most_images=sent.images // 2)
        return replace(self, binds_reasoning=True) if _STALE_REASONING.search(said) else None

    def _after_overflow(self, sent: Size, said: str) -> "Corrections":
        share = _TOKENS_AFTER_OVERFLOW
        if stated := next(filter(None, (pattern.search(said) for pattern in _COUNT_AND_LIMIT)), None):
            count, room = int(stated["count"]), int(stated["limit"]) - int(stated.groupdict().get("output", 0))
            if 0 < room < count:
                share = min(share, 0.95 * room / count)
        return replace(self, most_tokens=max(1, int(sent.tokens * share)), overflows=self.overflows + 1)


def _rescaled(sent: Size, factor: float) -> float:
    """How a request's estimate changes when that of its text changes by `factor`."""
    return ((sent.tokens - sent.media_tokens) * factor + sent.media_tokens) / sent.tokens


def _said(error: object) -> str:
    """Of a response only the reason for stopping counts, since a model may write of any error."""
    if stop_reason := _field(error, "stop_reason"):
        return str(stop_reason)
    facts = (getattr(error, name, None) or "" for name in ("code", "type", "__cause__"))
    return " ".join(map(str, (*(base.__name__ for base in type(error).__mro__), *facts, error)))


def bill_covers_more(body: Mapping[str, Any]) -> bool:
    """Whether the bill for this request is no measure of it."""
    return any(map(body.get, _SERVER_SIDE_INPUT))


def billed_input_tokens(response: Any) -> int:
    """All input tokens, cached or not, from any provider's response, its usage, or a plain count.

    0, which corrects nothing, if the count has the requests of server-side tools in it.
    """
    if isinstance(response, int):
        return response
    usage = response
    for name in ("usage", "usage_metadata", "usageMetadata"):
        usage = _field(usage, name) or usage
    if _ran_server_tools(response, usage):
        return 0
    for name in ("input_tokens", "prompt_tokens", "promptTokenCount", "prompt_token_count"):
        if isinstance(count := _field(usage, name), int):
            # Only Anthropic counts cached tokens apart. Gateways that repeat its fields include them in prompt_tokens.
            apart = ("cache_creation_input_tokens", "cache_read_input_tokens") if name == "input_tokens" else ()
            return count + sum(_field(usage, part) or 0 for part in apart)
    raise InputError(f"no count of input tokens in this {type(usage).__name__}; pass a response or its usage")


def _ran_server_tools(response: Any, usage: Any) -> bool:
    items = _field(response, "output") or _field(response, "content")
    kinds = [_field(item, "type") for item in items] if isinstance(items, list) else []
    return (
        any(kind in _SERVER_SIDE_CALLS for kind in kinds)
        or any(isinstance(count, int) and count for count in dict(_field(usage, "server_tool_use") or ()).values())
        or len(_field(usage, "iterations") or ()) > 1
    )


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
