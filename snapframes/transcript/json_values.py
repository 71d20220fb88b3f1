"""Parses other people's JSON into values that every later stage can walk and write back as JSON."""

import base64
import json
import math
from typing import Any

# Tool schemas reach about 30 levels. Later stages recurse, so this stays well below Python's own limit.
MAX_NESTING = 128


def _number(text: str) -> float | str:
    value = float(text)
    return value if math.isfinite(value) else text


# Python's loggers write NaN and Infinity, which no provider parses. They are kept as words.
DECODER = json.JSONDecoder(parse_constant=str, parse_float=_number)


def too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        if not level:
            return False
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
    return bool(level)


def bytes_as_base64(data: bytes) -> str:
    """Return bytes as a request holds them over HTTP. This is a `default` for `json.dumps`."""
    return base64.b64encode(data).decode()
