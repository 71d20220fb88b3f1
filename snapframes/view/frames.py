"""Each frame of a request as the page shows it, in the order in which they are sent."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import replace

from snapframes.compaction.report import Result
from snapframes.plan.state import Decision, Segment
from snapframes.profiles.profile import Profile
from snapframes.tokens.media import image_size, pixel_tokens
from snapframes.transcript.history import Block
from snapframes.transcript.message import Json, standard_base64
from snapframes.transcript.record import Record
from snapframes.view.frame_text import frame_texts


def frame_rows(result: Result, blocks: Mapping[int, Block], record: Record | None) -> list[Json]:
    """`record` is the one that the request opens with. Its first frames may be those of an earlier run."""
    profile, inherited_count = result.report.profile, result.report.frames - len(result.frames)
    rows = list(_inherited(record, inherited_count, profile)) if record else []
    attached = [(_of_one(e.attached, e.decision), e.decision.label) for e in result._edits if e.attached]
    for segment, owner in [*((segment, "") for segment in result._segments), *attached]:
        texts, is_exact = frame_texts(segment, blocks, profile)
        first = segment.last_frame - len(segment.frames) + 1
        for number, (frame, stretches) in enumerate(zip(segment.frames, texts, strict=True), first):
            rows.append(
                {
                    "name": f"Frame {number} of {owner}" if owner else f"Frame {number}",
                    "png": base64.b64encode(frame.png).decode(),
                    "width": frame.width,
                    "height": frame.height,
                    "tokens": frame.tokens,
                    "shape": frame.shape,
                    "is_exact": is_exact,
                    "stretches": [stretch._asdict() for stretch in stretches],
                }
            )
    return rows


def _of_one(segment: Segment, decision: Decision) -> Segment:
    """A result that was drawn before it was sent has frames of its own, numbered from 1, and its decision elsewhere."""
    return replace(segment, decisions=(replace(decision, frames=tuple(range(1, len(segment.frames) + 1))),))


def _inherited(record: Record, count: int, profile: Profile) -> Iterator[Json]:
    for number, image in list(record.frames.items())[:count]:
        width, height = image_size(image) or (0, 0)
        yield {
            "name": f"Frame {number}",
            "png": standard_base64(image.data),
            "width": width,
            "height": height,
            "tokens": pixel_tokens(image, profile),
            "shape": "",
            "is_exact": False,
            "stretches": [],
        }
