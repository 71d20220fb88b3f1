"""What the page shows, as JSON data."""

from collections.abc import Iterator, Mapping, Sequence

from snapframes.compaction.report import Report, Result
from snapframes.compaction.sentences import share
from snapframes.transcript.history import Block
from snapframes.transcript.message import Json, Kind, standard_base64
from snapframes.transcript.parts import json_text
from snapframes.transcript.record import record_in
from snapframes.view.blocks import block_rows
from snapframes.view.frames import frame_rows
from snapframes.view.stand_ins import StandIn, stand_ins_of
from snapframes.wire.request import Request, read_request

FORMAT_VERSION = 2
# Other attachments, and any that is given by address, are only named.
_RASTER_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def page_contents(title: str, result: Result, history: Sequence[Block]) -> Json:
    """`history` is the blocks of the request that was compacted."""
    report, blocks = result.report, {block.number: block for block in history}
    sent = read_request(result.request, "", format=report.format)
    frames = frame_rows(result, blocks, record_in(sent.messages[0]) if sent.messages else None)
    stand_ins = stand_ins_of(result)
    rows = block_rows(result, blocks, stand_ins)
    return {
        "snapframes_view": FORMAT_VERSION,
        "title": title,
        "report": {name: value for name, value in report.as_dict().items() if name != "blocks"},
        "dollars": report.dollars(),
        "in_sight": share(1 - report.lost_chars / max(1, sum(row["chars"] for row in rows))),
        "split": _split(report, rows, frames[: len(frames) - len(result.frames)], stand_ins),
        # The originals of the blocks before this one are in an archive that is not at hand.
        "first_block": history[0].number if history else 1,
        "blocks": rows,
        "frames": frames,
        "request": list(_parts(sent, {frame["png"]: place for place, frame in enumerate(frames, 1)})),
    }


def _split(report: Report, blocks: Sequence[Json], inherited: Sequence[Json], stand_ins: Sequence[StandIn]) -> Json:
    """Return tokens before and after, by where the blocks went. `other` is the rest, so the columns add up."""
    split = {place: {"blocks": 0, "before": 0, "after": 0} for place in ("text", "frames", "removed")}
    for block in blocks:
        row = split[block["place"]]
        row["blocks"] += 1
        row["before"] += block["tokens_before"]
        row["after"] += block["tokens_after"]
    # Blocks have only shares of what frames and stand-ins cost, and the shares are rounded.
    split["frames"]["before"] += sum(frame["tokens"] for frame in inherited)
    split["frames"]["after"] = report.frame_tokens
    split["removed"]["after"] = sum(stand_in.tokens for stand_in in stand_ins)
    split["other"] = {
        "blocks": 0,
        "before": report.tokens_before - sum(row["before"] for row in split.values()),
        "after": report.tokens_after - sum(row["after"] for row in split.values()),
    }
    return split


def _parts(request: Request, frame_places: Mapping[str, int]) -> Iterator[Json]:
    """The request in the order that the model gets it."""
    codec = request.codec
    if tools := codec.raw_tools(request.settings):
        yield {"label": "tools", "text": json_text(tools)}
    if system := codec.read_system(request.settings):
        yield {"label": "system", "text": system}
    for message in (*request.preamble, *request.messages):
        for part in message.parts:
            is_speech = part.kind in (Kind.USER, Kind.CONTEXT, Kind.ASSISTANT, Kind.SYSTEM)
            label = message.role if is_speech else f"{part.kind.value} {part.tool}".rstrip()
            if part.text or not part.media:
                yield {"label": label, "text": part.text}
            for media in part.media:
                if place := frame_places.get(standard_base64(media.data)):
                    yield {"label": label, "text": "", "frame": place}
                elif media.data and media.mime in _RASTER_IMAGES:
                    yield {
                        "label": label,
                        "text": "",
                        "image": f"data:{media.mime};base64,{standard_base64(media.data)}",
                    }
                else:
                    yield {"label": label, "text": f"[attachment: {media.mime}]"}
