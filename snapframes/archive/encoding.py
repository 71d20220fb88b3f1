"""Values to stored bytes and back. `docs/archive.md` describes the format."""

import base64
import hashlib
import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, fields
from operator import attrgetter
from typing import Any

import deflate

from snapframes.archive.columns import by_columns, png_in
from snapframes.archive.store import OBJECTS
from snapframes.archive.upgrades import upgraded_pass, upgraded_segment
from snapframes.frames.draw import Frame
from snapframes.plan.state import (
    DECISION_FIELDS,
    Attachment,
    Chunk,
    Decision,
    Edit,
    Fact,
    Fate,
    Origin,
    Pass,
    Piece,
    Protection,
    Segment,
    Step,
    Tail,
    Topic,
)
from snapframes.transcript.message import Json, Media

_DECISION_ROW = attrgetter(*DECISION_FIELDS)
_FRAME_FIELDS = ("width", "height", "tokens", "shape", "shape_version")

# What reading raises when the bytes are not what was written.
MALFORMED = (zlib.error, ValueError, KeyError, TypeError, IndexError)
# About what one decision takes in a stored segment.
_DECISION_BYTES = 20
_CHARS_PER_PACKED_BYTE = 3

# Each takes bytes to store and gives the object's name, or the reverse.
Put = Callable[[bytes], str]
Get = Callable[[str], bytes]


def object_name(data: bytes) -> str:
    return f"{OBJECTS}{hashlib.sha256(data).hexdigest()}"


def packed(value: Any) -> bytes:
    """JSON has no bytes, so they go under a key that the value has nowhere else, and a first line names that key."""
    found: list[bytes] = []
    text = _json(value, found.append)
    if found:
        key = "$bytes"
        while key in text:
            key += "$"
        text = f"{key}\n{_json(value, lambda data: {key: base64.b64encode(data).decode()})}"
    # JSON's own escapes would join two lone surrogates into one character.
    return bytes(deflate.zlib_compress(text.encode("utf-8", "surrogatepass"), 1))


def unpacked(data: bytes) -> Any:
    text = zlib.decompress(data).decode("utf-8", "surrogatepass")
    if not text.startswith("$"):
        return json.loads(text)
    key, _, text = text.partition("\n")
    return json.loads(text, object_hook=lambda value: base64.b64decode(value[key]) if key in value else value)


def _json(value: Any, for_bytes: Callable[[bytes], object]) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=for_bytes)


def segment_value(segment: Segment, put: Put, *, as_columns: bool = False) -> Json:
    def piece_value(piece: Piece) -> Json:
        if isinstance(piece, Frame):
            stored = by_columns(piece) if as_columns else piece.png
            return {"frame": put(stored), **{name: getattr(piece, name) for name in _FRAME_FIELDS}}
        return asdict(piece) if isinstance(piece, Attachment) else {"text": piece}

    return {
        "pieces": [piece_value(piece) for piece in segment.pieces],
        "decisions": [_DECISION_ROW(decision) for decision in segment.decisions],
        "last_frame": segment.last_frame,
        "facts": segment.facts,
        "summary": segment.summary,
        "origin": segment.origin,
        "altered": segment.altered,
    }


def frame_names(segment: Json) -> list[str]:
    return [piece["frame"] for piece in segment["pieces"] if "frame" in piece]


def segment_from(value: Json, get: Get) -> Segment:
    def piece_from(piece: Json) -> Piece:
        if "frame" in piece:
            return Frame(png_in(get(piece["frame"])), *(piece[name] for name in _FRAME_FIELDS))
        if "media" in piece:
            return Attachment(Media(**piece["media"]), piece["raw"], piece["format"])
        return str(piece["text"])

    value = upgraded_segment(value)
    pieces, decisions = map(piece_from, value["pieces"]), map(_decision_from, value["decisions"])
    facts = tuple(Fact(turn, number, Topic(topic), text) for turn, number, topic, text in value["facts"])
    altered = tuple((number, text) for number, text in value.get("altered", ()))
    return Segment(
        tuple(pieces), tuple(decisions), value["last_frame"], facts, value["summary"], Origin(value["origin"]), altered
    )


def pass_value(made: Pass, name_of: Callable[[Segment], str]) -> Json:
    edits = [
        [e.message_index, e.part_index, e.text, _DECISION_ROW(e.decision), e.attached and name_of(e.attached)]
        for e in made.tail.edits
    ]
    return {field.name: getattr(made, field.name) for field in fields(made)} | {
        "tail": {field.name: getattr(made.tail, field.name) for field in fields(made.tail)} | {"edits": edits},
        "segments": [name_of(segment) for segment in made.segments],
        "chunks": [[chunk.name, chunk.end, chunk.offset] for chunk in made.chunks],
        "totals": _totals(made),
    }


def _totals(made: Pass) -> Json:
    """Return what is still asked of a pass once its segments are dropped, and about how many bytes each of them has."""
    segments = (*made.segments, *(edit.attached for edit in made.tail.edits if edit.attached))
    return {"bytes": list(map(_bytes_of, segments)), "pinned": made.pinned, "savings": made.savings}


def _bytes_of(segment: Segment) -> int:
    frames = sum(len(frame.png) for frame in segment.frames)
    text = sum(len(piece) for piece in segment.pieces if isinstance(piece, str))
    text += sum(len(shown) for _, shown in segment.altered) // _CHARS_PER_PACKED_BYTE
    attachments = sum(len(piece.media.data) for piece in segment.pieces if isinstance(piece, Attachment))
    return frames + text + attachments + len(segment.decisions) * _DECISION_BYTES


def segment_names(made: Json) -> list[str]:
    return [*made["segments"], *(attached for *_, attached in made["tail"]["edits"] if attached)]


def pass_from(value: Json, segment: Callable[[str], Segment] | None) -> Pass:
    """Without `segment`, the pass comes without its segments: enough to match a history against it."""
    value = {name: field for name, field in upgraded_pass(value).items() if name != "totals"}
    edits = tuple(
        Edit(message, part, text, _decision_from(decision), segment(attached) if attached and segment else None)
        for message, part, text, decision, attached in value["tail"]["edits"]
    )
    carried = value["tail"]["carried"]
    rebuilt: Json = {
        "tail": Tail(**value["tail"] | {"edits": edits, "carried": None if carried is None else tuple(carried)}),
        "segments": tuple(map(segment, value["segments"])) if segment else (),
        "sent": tuple((origin, fingerprint) for origin, fingerprint in value["sent"]),
        "chunks": tuple(Chunk(*chunk) for chunk in value["chunks"]),
        "course": tuple(value["course"]),
        "root": tuple(value.get("root", ("", ""))),
    }
    return Pass(**value | rebuilt)


def _decision_from(row: list[Any]) -> Decision:
    number, label, fate, reason, step, *sizes, frames, shape, protection = row
    rest: list[Any] = [*sizes, tuple(frames), shape, protection and Protection(protection)]
    return Decision(number, label, Fate(fate), reason, Step(step), *rest)
