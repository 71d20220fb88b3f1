"""What a conversation has learnt from its provider's bills and refusals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from snapframes.errors import InputError
from snapframes.tokens.meter import Size
from snapframes.wire.codec import plain

# In a smaller request the provider's fixed overhead would pass for an error of scale.
_SMALLEST_TELLING_TOKENS = 1500
# Further off than this, the bill covers something else, such as a server-side tool's own requests.
_PLAUSIBLE_SCALES = (0.5, 2.5)
_NOISE = 0.02
_TOKENS_AFTER_OVERFLOW, _BYTES_AFTER_OVERFLOW = 0.85, 0.6

_TOO_MANY_TOKENS = re.compile(
    r"prompt is too long|exceed context limit|input is too long for requested model|context_length_exceeded"
    r"|maximum context length is|exceed the configured limit|exceeds the context window|model_context_window_exceeded"
    r"|input token count.{0,40}exceeds the maximum|exceeds the available context size|greater than the context length",
    re.IGNORECASE,
)
_TOO_MANY_BYTES = re.compile(
    r"request_too_large|payload size exceeds|(request entity|payload) too large", re.IGNORECASE
)
_TOO_MANY_IMAGES = re.compile(r"too many (images|media)|too much media|(at most|maximum of) \d+ image", re.IGNORECASE)
_STALE_REASONING = re.compile(r"bound to a different conversation")
_COUNT_AND_LIMIT = (
    re.compile(r"(?P<count>\d+) tokens > (?P<limit>\d+)"),
    re.compile(r"token count \((?P<count>\d+)\) exceeds[^(]*\((?P<limit>\d+)\)"),
    re.compile(r"(?:length is|limit of) (?P<limit>\d+) tokens\D{0,60}(?P<count>\d+) tokens"),
)


@dataclass(frozen=True, slots=True)
class Corrections:
    """Stored in archives. `scale` multiplies text estimates; the `most_` fields lower the budget and the limits."""

    scale: float = 1.0
    most_tokens: int | None = None
    most_bytes: int | None = None
    most_images: int | None = None
    binds_reasoning: bool = False

    def after_bill(self, sent: Size, billed_tokens: int) -> "Corrections":
        """A low estimate is corrected at once, since it risks an overflow; a high one by halves."""
        text_tokens = sent.tokens - sent.media_tokens
        if text_tokens < _SMALLEST_TELLING_TOKENS:
            return self
        seen = self.scale * (billed_tokens - sent.media_tokens) / text_tokens
        if not _PLAUSIBLE_SCALES[0] <= seen <= _PLAUSIBLE_SCALES[1] or abs(seen / self.scale - 1) < _NOISE:
            return self
        return replace(self, scale=round(seen if seen > self.scale else (seen + self.scale) / 2, 3))

    def after_error(self, sent: Size, error: object) -> "Corrections | None":
        """None if a pass cannot help with this error."""
        said = " ".join(str(getattr(error, name, "")) for name in ("code", "type", "stop_reason")) + f" {error}"
        if _TOO_MANY_TOKENS.search(said):
            share = _TOKENS_AFTER_OVERFLOW
            if (stated := next(filter(None, (p.search(said) for p in _COUNT_AND_LIMIT)), None)) and int(
                stated["count"]
            ):
                share = min(share, 0.95 * int(stated["limit"]) / int(stated["count"]))
            return replace(self, most_tokens=max(1, int(sent.tokens * share)))
        if _TOO_MANY_BYTES.search(said) or 413 in (getattr(error, "status_code", None), getattr(error, "code", None)):
            return replace(self, most_bytes=int(sent.bytes * _BYTES_AFTER_OVERFLOW))
        if _TOO_MANY_IMAGES.search(said) and sent.images > 1:
            return replace(self, most_images=sent.images // 2)
        return replace(self, binds_reasoning=True) if _STALE_REASONING.search(said) else None


def billed_input_tokens(usage: Any) -> int:
    """All input tokens, cached or not, from any provider's response, its usage, or a plain count."""
    if isinstance(usage, int):
        return usage
    for name in ("usage", "usage_metadata", "usageMetadata"):
        usage = (usage.get(name) if isinstance(usage, Mapping) else getattr(usage, name, None)) or usage
    fields = (
        plain(usage) if isinstance(usage, Mapping) or hasattr(usage, "model_dump") else getattr(usage, "__dict__", {})
    )
    for name in ("input_tokens", "prompt_tokens", "promptTokenCount", "prompt_token_count"):
        if isinstance(fields.get(name), int):
            # Only Anthropic counts cached tokens apart. Gateways that repeat its fields include them in prompt_tokens.
            apart = ("cache_creation_input_tokens", "cache_read_input_tokens") if name == "input_tokens" else ()
            return int(fields[name] + sum(fields.get(part) or 0 for part in apart))
    raise InputError(f"no count of input tokens in this {type(usage).__name__}; pass a response or its usage")
