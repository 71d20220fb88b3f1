"""What `recall` and `mcp` read from: an archive, or a log as the agent saved it."""

import os
from pathlib import Path

import click

from snapframes.archive.recall import Recall
from snapframes.cli.session import likely_profile, read_for
from snapframes.transcript.history import History
from snapframes.wire.request import read_request

_SQLITE_OPENING = b"SQLite format 3\0"


def is_log(location: str) -> bool:
    """Whatever cannot be read as a file is left to the archive, whose errors explain an address or a missing file."""
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path's raises for an unknown user
    try:
        if location == "-" or path.is_fifo():
            return True
        with path.open("rb") as file:
            return not _SQLITE_OPENING.startswith(file.read(len(_SQLITE_OPENING)))
    except (OSError, ValueError):
        return False


def check_flags(location: str, conversation: str | None, model: str | None, **reading: bool) -> None:
    if not is_log(location) and (model or any(reading.values())):
        raise click.UsageError("--model, --text and --skip-broken-lines go with a log, not an archive")
    if is_log(location) and conversation:
        raise click.UsageError("--conversation goes with an archive, not a log")


def log_recall(file: str, model: str | None, **reading: bool) -> Recall:
    """Return a log's blocks, numbered as `plan`, `view` and `handoff` number them for the same model."""
    source = read_for(os.path.expanduser(file), model, **reading)  # noqa: PTH111
    profile = likely_profile(source, model)
    codec = source.codec_for(profile)
    request = read_request(source.body(codec, profile.model), "", format=codec.name)
    return Recall(History(request.messages, source.typed).blocks, "the log")


class GrowingLog:
    """A log that an agent may still be writing. It is read again whenever it has changed."""

    def __init__(self, path: Path, model: str | None, **reading: bool) -> None:
        self._path, self._model, self._reading = path, model, reading
        self._latest = self._version(), log_recall(str(path), model, **reading)

    def recall_for(self, ref: str) -> Recall:
        """A log is one history, so no reference is needed to choose it."""
        version = self._version()
        if version != self._latest[0]:
            self._latest = version, log_recall(str(self._path), self._model, **self._reading)
        return self._latest[1]

    def _version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            # Reading it will say why.
            return None
        return status.st_mtime_ns, status.st_size
