"""The record of what summaries cost."""

from collections.abc import Iterable
from dataclasses import dataclass

from snapframes.errors import SnapframesError


@dataclass(frozen=True, slots=True)
class ModelCall:
    """One request to a summariser. `outcome` is "complete", or what was wrong.

    Tokens are as billed, unless `estimated`. `dollars` is at list prices, and None if those are unknown.
    """

    model: str
    outcome: str
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    dollars: float | None = None


class SummaryError(SnapframesError):
    """No usable summary came back."""


class InputTooLargeError(SummaryError):
    """The summariser could take a smaller request."""


def spending(calls: Iterable[ModelCall]) -> str:
    listed = list(calls)
    tokens = sum(call.input_tokens for call in listed), sum(call.output_tokens for call in listed)
    about = "an estimated " * any(call.estimated for call in listed)
    dollars = dollars_of(listed)
    price = "" if dollars is None else f" (${dollars:.4f})"
    count = f"{len(listed)} model call{'s' * (len(listed) != 1)}"
    return f"{count} took {about}{tokens[0]:,} tokens in and {tokens[1]:,} out{price}"


def dollars_of(calls: Iterable[ModelCall]) -> float | None:
    prices = [call.dollars for call in calls if call.input_tokens or call.output_tokens]
    return None if None in prices else sum(price or 0.0 for price in prices)
