"""The user message that holds the sealed segments: guide, segments, closing line."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import replace

from snapframes.activity.todo import latest_plan
from snapframes.frames.draw import Frame
from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Attachment, Decision, Fate, Origin, Piece, Segment, Step
from snapframes.tokens.meter import Meter, Size, total
from snapframes.transcript.harnesses import Meaning
from snapframes.transcript.history import History
from snapframes.transcript.message import Json, Kind, Media, Message, Part
from snapframes.transcript.record import Record
from snapframes.wire.codec import Codec
from snapframes.wire.formats import CODECS

ITEM_FORMAT = "openai-responses"
# OpenAI's encrypted summary is a message of its own. This stands in its place among a segment's pieces.
ITEM_MEDIA = Media("application/x-openai-compaction", "AAAA")
_SHORTEST_TODO_CHARS = 400
_CHARS_PER_TOKEN = 2


def record_message(
    segments: Sequence[Segment], guide: str, legend: str, closing: str, codec: Codec, detail: str, marker: Json | None
) -> Message:
    """`marker` has the keys that mark the last sealed block for the cache.

    The legend comes just before the first segment with frames, so that adding one changes nothing before it.
    """
    sealed = [Part(Kind.CONTEXT, guide)]
    for segment in segments:
        if legend and segment.has_frames:
            sealed.append(Part(Kind.CONTEXT, legend))
            legend = ""
        sealed += piece_parts(segment.pieces, codec.name, detail)
    if marker:
        block = codec.write(Message("user", (sealed[-1], sealed[0]), codec.name))[0]["content"][0]
        sealed[-1] = replace(sealed[-1], raw={**block, **marker})
    return Message("user", (*sealed, Part(Kind.CONTEXT, closing)), codec.name)


def piece_parts(pieces: Iterable[Piece], format: str, detail: str) -> list[Part]:
    return [_part(piece, format, detail) for piece in pieces if not _is_item(piece)]


def item_messages(pieces: Iterable[Piece]) -> list[Message]:
    return [
        CODECS[ITEM_FORMAT].read(piece.raw) for piece in pieces if isinstance(piece, Attachment) and _is_item(piece)
    ]


def pieces_size(pieces: Sequence[Piece], settings: PassSettings) -> Size:
    parts = piece_parts(pieces, settings.codec.name, settings.frame_detail)
    return total([*map(settings.meter.part, parts), *map(settings.meter.message, item_messages(pieces))])


def live_request_lines(history: History, cut: int) -> list[str]:
    """Return the lines that say what the agent is to do now."""
    if history.latest_request:
        request = history.latest_request[0]
        lines = [wording.live_request(request.number if request.message_index < cut else None)]
    elif summaries := [b for b in history.instructions if b.instruction and b.instruction.meaning is Meaning.SUMMARY]:
        is_sealed = summaries[-1].message_index < cut
        lines = [wording.summarised_task(summaries[-1].number) if is_sealed else wording.live_request(None)]
    else:
        lines = [wording.live_request(max(history.record.entries("user"), default=None) if history.record else None)]
    unseen = history.blocks_between(history.last_round, cut)
    if any(block.kind in (Kind.CALL, Kind.ASSISTANT) for block in unseen):
        lines.append(wording.last_round_line(unseen[0].number, unseen[-1].number))
    return lines


def last_output_entries(history: History, cut: int, settings: PassSettings) -> list[str]:
    """Return the head and end of a last result that is sealed in frames. How a command ended should be exact."""
    unseen = [block for block in history.blocks_between(history.last_round, cut) if block.kind is Kind.RESULT]
    longest, chars = max(unseen, key=lambda block: len(block.text), default=None), settings.tuning.excerpt_chars
    if longest is None or len(text := clean(longest.text)) <= chars:
        return []
    excerpt = wording.cut_text(longest, text, chars, settings.recall_tool)
    return [wording.entry(f"{longest.label}, its head and end again as text", excerpt)]


def todo_entries(history: History, settings: PassSettings) -> list[tuple[int, str]]:
    """Return the agent's latest plan as an entry, with the number of the block that it stands for."""
    found = latest_plan(history.blocks)
    if found is None:
        return list(history.record.entries("plan").items()) if history.record else []
    number, text = found
    most_chars = max(_SHORTEST_TODO_CHARS, int(settings.budget * settings.tuning.todo_share * _CHARS_PER_TOKEN))
    if len(text) > most_chars:
        text = wording.with_cut_note(*wording.head_and_end(text, most_chars), number, len(text), settings.recall_tool)
    is_older = bool(history.latest_request) and history.latest_request[0].number > number
    age = ", from before the live request" if is_older else ""
    return [(number, wording.entry(f"#{number} plan, the agent's latest{age}", text))]


def inherited_segments(record: Record, meter: Meter) -> tuple[Segment, Segment]:
    """Return a record whose archive is gone, whole and with only its requests. Its frames cannot be drawn again."""
    pieces = tuple(Attachment(part.media[0]) if part.media else part.text for part in record.sealed)
    kept, last = record.entries("user") | record.entries("pinned") | record.entries("instructions"), record.last_number
    text = "\n".join([wording.dropped_record_note(last), *(kept[number] for number in sorted(kept))])
    costs = total(map(meter.part, record.sealed)).tokens, meter.text(text), meter.text(text)
    chars = sum(len(part.text) for part in record.sealed)
    reason = "an earlier record, whose archive is gone"
    gone = Decision(last, f"#1-#{last} record", Fate.NOTE, reason, Step.FOLDING, *costs, chars, min(chars, len(text)))
    whole = Segment(pieces, (), record.last_frame, origin=Origin.INHERITED)
    return whole, Segment((text,), (gone,), origin=Origin.DROPPED)


def _is_item(piece: Piece) -> bool:
    return isinstance(piece, Attachment) and piece.media.mime == ITEM_MEDIA.mime


def _part(piece: Piece, format: str, detail: str) -> Part:
    if isinstance(piece, Frame):
        media = Media("image/png", base64.b64encode(piece.png).decode(), detail=detail or "auto")
        return Part(Kind.CONTEXT, media=(media,))
    if isinstance(piece, Attachment):
        return Part(Kind.CONTEXT, media=(piece.media,), raw=piece.raw if piece.format == format else None)
    return Part(Kind.CONTEXT, piece)
