"""The bill and the tool calls of an answer that has passed through, whether whole or as a stream."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from snapframes.transcript.message import Json
from snapframes.wire.codec import Codec
from snapframes.wire.reply import Usage
from snapframes.wire.request import MALFORMED
from snapframes.wire.streamed_calls import streamed_calls

# With these, a codec takes a bill for a whole response.
_EMPTY_RESPONSE: Json = {"content": [], "output": [], "choices": [{"message": {}}]}
_BILL_KEYS = ("usage", "usageMetadata")


@dataclass(frozen=True, slots=True)
class Answer:
    usage: Usage | None
    # Objects that are tool calls or hold some, as `Compactor.verify` takes them.
    calls: list[Json]


def read_answer(data: bytes, codec: Codec) -> Answer:
    """An answer that was cut off gives what it had come to."""
    documents = list(_documents(data))
    usage = None
    with suppress(*MALFORMED):
        usage = codec.read_answer(_EMPTY_RESPONSE | _bill(documents))[2]
    return Answer(usage, streamed_calls(documents, codec.name) if _is_stream(data) else documents)


def _is_stream(data: bytes) -> bool:
    return not data.lstrip().startswith((b"{", b"["))


def _documents(data: bytes) -> Iterator[Json]:
    """Gemini streams a JSON list unless it is asked for events."""
    texts = [line[5:] for line in data.split(b"\n") if line.startswith(b"data:")] if _is_stream(data) else [data]
    for text in texts:
        with suppress(ValueError):
            value = json.loads(text)
            yield from (each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict))


def _bill(documents: list[Json]) -> Json:
    """A stream gives its bill in parts, and later figures replace earlier ones."""
    bill: dict[str, Json] = defaultdict(dict)
    for document in documents:
        inner = document.get("message") or document.get("response")
        holder = inner if isinstance(inner, dict) else document
        for key in _BILL_KEYS:
            bill[key] |= {name: count for name, count in (holder.get(key) or {}).items() if count is not None}
    return bill
