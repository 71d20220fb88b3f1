"""Whatever goes wrong, as one line and an exit status; and whatever libraries warn of, as our own warnings."""

import logging
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import click

from snapframes.cli.terminal import warn
from snapframes.errors import CannotFitError, SnapframesError

FAILED, USAGE, CANNOT_FIT, INTERRUPTED = 1, 2, 3, 130


@dataclass(frozen=True, slots=True)
class Failure:
    status: int
    message: str
    details: dict[str, Any] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        return {"error": self.message, "status": self.status, **self.details}


def failure_of(error: BaseException) -> Failure:
    match error:
        case CannotFitError():
            details = {"needed": error.needed, "limit": error.limit, "unit": error.unit, "parts": error.parts}
            return Failure(CANNOT_FIT, str(error), details)
        case SnapframesError():
            return Failure(FAILED, str(error))
        case click.UsageError():
            cause = " ".join(error.format_message().split()).removesuffix(".")
            return Failure(USAGE, f"{cause} (see `{error.ctx.command_path if error.ctx else 'snapframes'} --help`)")
        case click.ClickException():
            return Failure(error.exit_code, error.format_message())
        case click.Abort() | KeyboardInterrupt():
            return Failure(INTERRUPTED, "interrupted")
        case MemoryError():
            return Failure(FAILED, "out of memory; give a smaller file, or fewer at once with --jobs 1")
        case OSError(strerror=str(cause)):
            return Failure(FAILED, f"{error.filename}: {cause}" if error.filename else cause)
    if sys.flags.dev_mode:
        traceback.print_exception(error)
    return Failure(FAILED, f"a fault in snapframes, {error!r}; PYTHONDEVMODE=1 shows the traceback to report")


class _AsWarnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from snapframes.archive.log import DEFAULT_CONVERSATION

        # A compactor logs each of its report's warnings under the conversation's name.
        arguments = record.args if isinstance(record.args, tuple) else ()
        if record.name == "snapframes" and record.msg == "%s: %s":
            conversation, warning = map(str, arguments)
            warn([warning], about="" if conversation == DEFAULT_CONVERSATION else conversation)
        else:
            warn([record.getMessage()])


@contextmanager
def warnings_in_our_format() -> Iterator[None]:
    last_resort, logging.lastResort = logging.lastResort, _AsWarnings(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn([str(message)])
            yield
    finally:
        logging.lastResort = last_resort
