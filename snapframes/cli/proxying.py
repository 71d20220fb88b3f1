"""What `proxy` and `run` share: their options, and their log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.terminal import printable

if TYPE_CHECKING:
    from snapframes.proxy.compactors import Choices
    from snapframes.proxy.server import Storage

proxy_options = options.together(
    click.option("--upstream", metavar="URL", help="A gateway to send every request to. [default: the provider]"),
    click.option(
        "--budget",
        "-b",
        type=options.count,
        metavar="N",
        help="Most input tokens. [default: from the model's window, with earlier passes where they pay]",
    ),
    options.shape,
    click.option(
        "--model",
        "-m",
        "models",
        multiple=True,
        metavar="NAME=KNOWN|FILE",
        help="Describe a model: one that it is like, or its .json profile.",
    ),
    click.option("--route", type=click.Choice(("direct", "bedrock", "vertex", "gateway")), help="Whose limits apply."),
    click.option("--redact", is_flag=True, help="Keep the secrets that a scanner finds out of frames and the archive."),
    click.option("--archive", metavar="PATH", help="A file or an address. [default: in your data folder]"),
    click.option(
        "--keep",
        metavar="AGE",
        help="How long a conversation is kept after its last pass. [default: 30d, or forever with --archive]",
    ),
)


def choices_and_storage(settings: dict[str, Any]) -> tuple["Choices", "Storage"]:
    from snapframes.proxy.compactors import Choices
    from snapframes.proxy.server import Storage
    from snapframes.redaction import default_redactor

    redact = default_redactor() if settings["redact"] else None
    choices = Choices(settings["budget"], settings["shape"], settings["route"], settings["models"], redact)
    return choices, Storage(settings["archive"], settings["keep"])


class _OneLine(logging.Formatter):
    """A message may quote a request, which must not be able to steer a terminal or forge a line."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


@contextmanager
def logging_to(handler: logging.Handler) -> Iterator[None]:
    """Only our own log is kept. Those of the libraries under it hold addresses, and an address may hold a key."""
    logger, silence = logging.getLogger("snapframes"), logging.NullHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logging.root.addHandler(silence)
    try:
        yield
    finally:
        logging.root.removeHandler(silence)
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.close()
