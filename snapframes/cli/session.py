"""From a file and the budgeting options to a compactor and the request to give it."""

from dataclasses import dataclass

from snapframes.cli.terminal import warn
from snapframes.compaction.compactor import Compactor
from snapframes.logs.source import Source, load_source
from snapframes.profiles.resolve import profile_for
from snapframes.transcript.message import Json


@dataclass(frozen=True, slots=True)
class Session:
    source: Source
    compactor: Compactor
    body: Json
    format: str


def compactor_for(
    file: str,
    *,
    model: str,
    budget: int | None,
    shape: str | None,
    to: str | None,
    route: str | None,
    pin: tuple[str, ...],
    max_frames: int | None,
    archive: str | None = None,
) -> Session:
    profile = profile_for(model, route)
    source = load_source(file, profile)
    warn(source.warnings)
    codec = source.codec_for(profile, to)
    pins = [int(text.lstrip("#")) if text.removeprefix("#").isdecimal() else text for text in pin]
    compactor = Compactor(
        profile, budget, archive, shape=shape, tail="fill", pin=pins, typed=source.typed, max_frames=max_frames
    )
    body = source.body(codec, profile.model if model.endswith(".json") else model)
    return Session(source, compactor, body, codec.name)
