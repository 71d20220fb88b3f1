"""Estimated billed tokens of a text or a history."""

from collections.abc import Callable
from typing import Any

from snapframes.profiles.resolve import Model, profile_for
from snapframes.tokens.meter import Meter
from snapframes.wire.request import read_request


def count_tokens(
    text_or_history: Any,
    model: Model,
    *,
    system: Any = None,
    tools: Any = None,
    format: str | None = None,
    counter: Callable[[str], int] | None = None,
) -> int:
    """An offline estimate. A history's count includes its system prompt, tools, images and framing."""
    meter = Meter(profile_for(model), counter)
    if isinstance(text_or_history, str):
        return meter.text(text_or_history)
    # Messages that fit several formats count the same in each.
    request = read_request(text_or_history, "", system=system, tools=tools, format=format)
    return meter.request(request).tokens
