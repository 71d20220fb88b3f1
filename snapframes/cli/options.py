"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from snapframes.frames.shapes import SHAPE_NAMES

Command = TypeVar("Command", bound=Callable[..., Any])

FORMATS = ("anthropic", "openai-chat", "openai-responses", "gemini")

model = click.option("--model", "-m", required=True, help="A model id, or a profile ending in .json.")
shape = click.option("--shape", type=click.Choice(SHAPE_NAMES), help="How dense frames are. [default: the model's]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
force = click.option("--force", is_flag=True, help="Replace files that exist.")


def budgeting(command: Command) -> Command:
    """The options of `session.compactor_for`."""
    options = (
        model,
        click.option(
            "--budget", "-b", type=click.IntRange(1), help="Most input tokens. [default: from the model's window]"
        ),
        shape,
        click.option(
            "--to", type=click.Choice(FORMATS), help="The request's format. [default: the file's, or the model's]"
        ),
        click.option(
            "--route", type=click.Choice(("direct", "bedrock", "vertex", "gateway")), help="Whose limits apply."
        ),
        click.option("--pin", multiple=True, metavar="N|TEXT", help="Keep block N, or blocks holding TEXT, as text."),
        click.option("--max-frames", type=click.IntRange(0), help="Most frames to send; 0 for none."),
    )
    for option in reversed(options):
        command = option(command)
    return command
