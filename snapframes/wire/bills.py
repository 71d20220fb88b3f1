"""Reads the input tokens that a provider billed, from a response in any format."""

from typing import Any

from snapframes.errors import InputError
from snapframes.wire.codec import field_of
from snapframes.wire.formats import CODECS


def billed_input_tokens(response: Any) -> int:
    """Return all input tokens, cached or not, from a response, its usage, or a plain count.

    The result is 0, which corrects nothing, if the count has the requests of server-side tools in it.
    """
    if isinstance(response, int):
        return response
    usage = response
    for name in ("usage", "usage_metadata", "usageMetadata"):
        usage = field_of(usage, name) or usage
    if any(codec.ran_server_tools(response, usage) for codec in CODECS.values()):
        return 0
    for codec in CODECS.values():
        if (tokens := codec.billed_input(usage)) is not None:
            return tokens
    raise InputError(f"no count of input tokens in this {type(usage).__name__}; pass a response or its usage")
