"""The handoff that is kept up to date on disk, for whoever takes over if the run dies."""

import os

from snapframes.compaction.situation import Situation
from snapframes.errors import InputError
from snapframes.handoff.files import checkpoint_path
from snapframes.handoff.making import hand_off


def save_handoff(now: Situation, folder: str | os.PathLike[str]) -> list[str]:
    """Warnings: the request is good whether or not this can be written. No model is called."""
    request, settings = now.request, now.settings
    body = request.with_messages(request.wire_messages(now.messages))
    try:
        record = hand_off(
            body, model=settings.profile, redact=settings.redact, typed=settings.typed, format=request.codec.name
        )
        record.save(checkpoint_path(folder, now.conversation.log.conversation))
    except InputError as error:
        return [f"no handoff was written: {error}"]
    return []
