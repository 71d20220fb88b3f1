"""The first message of the next conversation, and the frames that it can carry."""

import base64
from collections.abc import Sequence

from snapframes.errors import CannotFitError, InputError
from snapframes.frames.draw import Frame, draw
from snapframes.frames.layout import canvas_for
from snapframes.handoff.markdown import FRAMES_LEGEND, markdown
from snapframes.handoff.record import Contents
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import Model, profile_for
from snapframes.rendering import lay_out_blocks
from snapframes.transcript.history import Block
from snapframes.transcript.message import Json, Kind, Media, Message, Part
from snapframes.transcript.parts import sendable
from snapframes.wire.formats import codec_named

# It starts as a harness's text does, so that a later pass does not take it for typed.
_FRAMES = f"[snapframes] The images hold the whole of the earlier conversation, as a past record.\n{FRAMES_LEGEND}"


def frames_of(blocks: Sequence[Block], profile: Profile, shape: str | None) -> tuple[Frame, ...]:
    """Of all the blocks, or an error: a part of the history would pass for the whole."""
    canvas = canvas_for(profile, shape)
    pages = lay_out_blocks([block for block in blocks if block.kind is not Kind.SYSTEM], canvas)
    _check(len(pages), profile.limits.images, "images")
    _check(sum(page.tokens for page in pages), profile.default_budget, "tokens")
    frames = tuple(draw(pages, canvas.atlas))
    _check(sum(len(frame.png) for frame in frames) * 4 // 3, profile.limits.request_bytes, "bytes")
    return frames


def first_message(record: Contents, model: Model | None, format: str | None) -> Json:
    profile = profile_for(model) if model else None
    if profile is None and (format is None or record.frames):
        if not record.frames_model:
            raise InputError("say whom the message is for: give a model, or format=")
        profile = profile_for(record.frames_model)
    if record.frames and profile and profile.model != record.frames_model and not _can_read(profile, record.frames):
        raise InputError(
            f"{profile.model} cannot read frames drawn for {record.frames_model}; make the handoff again for it"
        )
    codec = codec_named(format or (profile.wire_format if profile else ""))
    if profile:
        _check(len(record.frames), codec.limits(profile).images, "images")
    detail = (profile.detail if profile else "") or "auto"
    images = [Media("image/png", base64.b64encode(frame.png).decode(), detail=detail) for frame in record.frames]
    parts = [Part(Kind.CONTEXT, _FRAMES), *(Part(Kind.CONTEXT, media=(image,)) for image in images)] if images else []
    return codec.write(Message("user", (*parts, Part(Kind.USER, sendable(markdown(record)))), codec.name))[0]


def _can_read(profile: Profile, frames: Sequence[Frame]) -> bool:
    """A frame larger than the model's own would be scaled down, and its text blurred."""
    canvas = canvas_for(profile) if profile.billing else None
    fits = canvas and all(frame.width * frame.height <= canvas.width * canvas.height for frame in frames)
    return bool(fits) and len(frames) <= profile.limits.images


def _check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise CannotFitError({"frames of the whole history": amount}, limit, unit)
