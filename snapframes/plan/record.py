"""The user message that holds the sealed segments: guide, segments, closing line."""

import base64
from collections.abc import Sequence
from dataclasses import replace

from snapframes.frames.draw import Frame
from snapframes.plan import wording
from snapframes.plan.state import Attachment, Decision, Fate, Piece, Segment
from snapframes.profiles.profile import Profile
from snapframes.tokens.meter import Meter, total
from snapframes.transcript.message import Json, Kind, Media, Message, Part
from snapframes.transcript.record import Record
from snapframes.wire.codec import Codec

# In place of a shape's name, for segments that we did not draw.
INHERITED_RECORD, DROPPED_RECORD = "inherited", "dropped"


def segment_parts(segment: Segment, format: str, profile: Profile) -> tuple[Part, ...]:
    return tuple(_part(piece, format, profile) for piece in segment.pieces)


def sealed_parts(segments: Sequence[Segment], guide: str, legend: str, format: str, profile: Profile) -> list[Part]:
    """The legend comes just before the first segment with images, so adding one changes nothing before it."""
    parts = [Part(Kind.CONTEXT, guide)]
    for segment in segments:
        if legend and has_frames(segment):
            parts.append(Part(Kind.CONTEXT, legend))
            legend = ""
        parts += segment_parts(segment, format, profile)
    return parts


def record_message(sealed: list[Part], closing: str, codec: Codec, cache_marker: Json | None) -> Message:
    if cache_marker:
        block = codec.write(Message("user", (sealed[-1], sealed[0]), codec.name))[0]["content"][0]
        sealed = [*sealed[:-1], replace(sealed[-1], raw={**block, codec.cache_key: cache_marker})]
    return Message("user", (*sealed, Part(Kind.CONTEXT, closing)), codec.name)


def has_frames(segment: Segment) -> bool:
    return bool(segment.frames) or (segment.shape == INHERITED_RECORD and segment.last_frame > 0)


def inherited_segments(record: Record, meter: Meter) -> tuple[Segment, Segment]:
    """A record whose archive is gone. Its frames cannot be drawn again, so it stays whole, or only its requests do."""
    pieces = tuple(Attachment(part.media[0]) if part.media else part.text for part in record.sealed)
    kept, last = record.entries("user") | record.entries("pinned"), record.last_number
    text = "\n".join([wording.dropped_record_note(last), *(kept[number] for number in sorted(kept))])
    costs = total(map(meter.part, record.sealed)).tokens, meter.text(text), meter.text(text)
    chars = sum(len(part.text) for part in record.sealed)
    reason = "an earlier record, whose archive is gone"
    dropped = Decision(last, f"#1-#{last} record", Fate.NOTE, reason, "folding", *costs, chars, min(chars, len(text)))
    return Segment(pieces, (), record.last_frame, INHERITED_RECORD), Segment((text,), (dropped,), 0, DROPPED_RECORD)


def _part(piece: Piece, format: str, profile: Profile) -> Part:
    if isinstance(piece, Frame):
        media = Media("image/png", base64.b64encode(piece.png).decode(), detail=profile.detail or "auto")
        return Part(Kind.CONTEXT, media=(media,))
    if isinstance(piece, Attachment):
        return Part(Kind.CONTEXT, media=(piece.media,), raw=piece.raw if piece.format == format else None)
    return Part(Kind.CONTEXT, piece)
