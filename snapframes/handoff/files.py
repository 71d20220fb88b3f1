"""Handoffs as JSON and as files."""

import base64
import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, cast

from snapframes.errors import InputError
from snapframes.frames.draw import Frame
from snapframes.handoff.markdown import markdown, read_markdown
from snapframes.handoff.record import FORMAT_VERSION, Contents
from snapframes.transcript.message import Json


def handoff_value(record: Contents) -> Json:
    frames = [
        {
            "width": frame.width,
            "height": frame.height,
            "tokens": frame.tokens,
            "png": base64.b64encode(frame.png).decode(),
        }
        for frame in record.frames
    ]
    return {"snapframes_handoff": FORMAT_VERSION, **asdict(replace(record, frames=())), "frames": frames}


def handoff_json(record: Contents) -> str:
    return json.dumps(handoff_value(record), indent=2) + "\n"


def files_for(record: Contents, path: Path) -> list[tuple[Path, bytes]]:
    """Return what saving to `path` writes, with that file last. Markdown cannot hold frames, so they go beside it."""
    if not is_markdown(path):
        return [(path, handoff_json(record).encode())]
    numbered = enumerate(record.frames, 1)
    frames = [(path.with_name(f"{path.stem}-frame-{number:04}.png"), frame.png) for number, frame in numbered]
    text = markdown(record, [frame.name for frame, _ in frames])
    return [*frames, (path, text.encode("utf-8", "backslashreplace"))]


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() == ".md"


def default_path(record: Contents) -> Path:
    """Outside the repository, where it cannot be committed by mistake."""
    import click

    digest = hashlib.sha256(handoff_json(record).encode()).hexdigest()[:8]
    return Path(click.get_app_dir("snapframes")) / "handoffs" / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{digest}.json"


def checkpoint_path(folder: str | os.PathLike[str], conversation: str) -> Path:
    """A name that is not a safe one on every file system gets a digest, so that two never share a file."""
    safe = re.sub(r"[^a-z0-9_-]", "_", conversation.lower())[:80]
    is_device = re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", safe)
    digest = (
        "" if safe == conversation and not is_device else f"-{hashlib.sha256(conversation.encode()).hexdigest()[:12]}"
    )
    return Path(folder).expanduser() / f"{safe}{digest}.json"


def save(record: Contents, path: str | os.PathLike[str] | None) -> Path:
    """A reader finds the old file or the new one, whenever the writer dies. Only its owner can read it."""
    target = default_path(record) if path is None else Path(path).expanduser()
    if "\0" in str(target):
        raise InputError(f"{str(target)!r} cannot be a file's name, since it holds a zero byte")
    for file, data in files_for(record, target):
        _replace(file, data)
    return target


def _replace(target: Path, data: bytes) -> None:
    import safer

    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{target} is not an ordinary file; name one to write the handoff to")
        # A new file is private, and one that replaces another takes its mode.
        with suppress(OSError):
            target.chmod(0o600)
        with safer.open(target, "wb", temp_file=True, make_parents=True) as file:
            file.write(data)
            file.flush()
            os.fsync(cast(IO[bytes], file).fileno())
    except OSError as error:
        raise InputError(f"cannot write the handoff {target}: {error.strerror}; write somewhere else") from error


def load(path: str | os.PathLike[str]) -> Contents:
    try:
        text = Path(path).expanduser().read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the handoff {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"the handoff {path} is not text in UTF-8") from error
    if not text.lstrip().startswith("{") and (found := read_markdown(text)):
        return found[0]
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a handoff in Markdown or JSON: {error}") from error
    version = stored.get("snapframes_handoff") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a handoff; `snapframes handoff FILE --goal TEXT` writes one")
    if version > FORMAT_VERSION:
        raise InputError(f"the handoff {path} has format {version}, newer than this snapframes reads; upgrade it")
    return _from_value(stored, path)


def _from_value(stored: Json, path: object) -> Contents:
    from pydantic import TypeAdapter, ValidationError

    known = {field.name: stored[field.name] for field in fields(Contents) if field.name in stored}
    try:
        drawn = known.pop("frames", ())
        frames = [Frame(base64.b64decode(f["png"], validate=True), f["width"], f["height"], f["tokens"]) for f in drawn]
        return replace(TypeAdapter(Contents).validate_python(known), frames=tuple(frames))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the handoff {path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the handoff {path} has a damaged frame: {error}") from error
