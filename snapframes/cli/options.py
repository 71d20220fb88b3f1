"""Options that several commands share."""

import glob
import os
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

import click

from snapframes.frames.shapes import SHAPE_NAMES

Command = TypeVar("Command", bound=Callable[..., Any])

# The formats in which snapframes can itself ask a model, and all that it reads and writes.
APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")
FORMATS = (*APIS, "bedrock-converse")

_COUNT = re.compile(r"([0-9]{1,15}(?:[,_][0-9]{3}){0,4}|[0-9]{1,9}\.[0-9]{1,6}(?=[km]))(?:([km])b?)?")
_SHARE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,6})?)%|0?\.[0-9]{1,6}")
_ON_WINDOWS = sys.platform == "win32"
_UNITS = {None: 1, "k": 1000, "m": 1_000_000}


def expanded_on_windows(_: click.Context, __: click.Parameter, paths: tuple[Any, ...]) -> tuple[Any, ...]:
    """A callback for a list of files. Windows shells leave `~` and wildcards to the program."""
    if not _ON_WINDOWS:
        return paths
    found = []
    for path in paths:
        matches = [] if os.path.lexists(path) else glob.glob(os.path.expanduser(path), recursive=True)  # noqa: PTH111, PTH207
        found += [type(path)(match) for match in sorted(matches)] or [path]
    return tuple(found)


def count(value: object) -> int:
    """An option's type: a positive count, as people write one."""
    written = _COUNT.fullmatch(str(value).strip().lower())
    number = int(Decimal(written[1].replace(",", "")) * _UNITS[written[2]]) if written else 0
    if number < 1:
        raise ValueError(f"{value!r} is not a positive count, such as 60000, 60k or 1.5M")
    return number


def count_or_share(value: object) -> int | float:
    if written := _SHARE.fullmatch(str(value)):
        share = float(written[1]) / 100 if written[1] else float(written[0])
        if share > 1:
            raise ValueError(f"{value} is more than the whole budget")
        return share
    return 0 if value == "0" else count(value)


def _model_ids(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from snapframes.profiles.catalogue import LISTED_MODELS

    return [name for name in LISTED_MODELS if name.startswith(incomplete)]


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def examples(*lines: str) -> str:
    """A command's epilog. The backspace tells click not to wrap it."""
    return "\n  ".join(("\b\nExamples:", *lines))


model = click.option(
    "--model", "-m", required=True, shell_complete=_model_ids, help="An id, NAME=KNOWN, or a .json profile."
)
model_or_the_files = click.option(
    "--model", "-m", shell_complete=_model_ids, help="An id, NAME=KNOWN, or a .json profile. [default: the file's]"
)
model_or_default = click.option(
    "--model", "-m", default="claude-opus-5", show_default=True, shell_complete=_model_ids, help="A model or a profile."
)
model_argument = click.argument("model", required=False, shell_complete=_model_ids)
shape = click.option("--shape", type=click.Choice(SHAPE_NAMES), help="How dense frames are. [default: the model's]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
force = click.option("--force", is_flag=True, help="Replace files that exist.")
redact = click.option("--redact", is_flag=True, help="Replace the keys, tokens and passwords that a scanner finds.")
policy = click.option(
    "--policy", metavar="NAME", help="A name from `snapframes policies`, strategies, or a .json file."
)
max_frames = click.option("--max-frames", type=click.IntRange(0), metavar="N", help="Most frames to send; 0 for none.")
recall_tool = click.option("--recall-tool", is_flag=True, help="Add the recall tool to the request's tools.")

# How one file is read: the options of `session.read`.
reading = together(
    click.option("--text", "as_text", is_flag=True, help="Read FILE as plain text, even if it is JSON."),
    click.option("--skip-broken-lines", "skip_broken", is_flag=True, help="Leave out a log's lines that are not JSON."),
)
archive_or_log = together(
    click.argument("archive", metavar="ARCHIVE_OR_LOG"),
    click.option("--model", "-m", help="Number a log's blocks as they are for this model. [default: the log's]"),
    reading,
)
files = together(
    click.argument(
        "files",
        metavar="FILE...",
        nargs=-1,
        required=True,
        type=click.Path(readable=False),
        callback=expanded_on_windows,
    ),
    reading,
    click.option(
        "--jobs", "-j", "workers", type=click.IntRange(1, 60), metavar="N", help="Files at once. [default: one a core]"
    ),
)
# The options of `session.compactor_for`.
budgeting = together(
    model_or_the_files,
    click.option(
        "--budget", "-b", type=count, metavar="N", help="Most input tokens. [default: from the model's window]"
    ),
    shape,
    click.option(
        "--to", type=click.Choice(FORMATS), help="The request's format. [default: the file's, or the model's]"
    ),
    click.option(
        "--tail",
        type=count_or_share,
        metavar="N|N%",
        help="Recent history to send as it came: tokens, or a share of the budget. [default: all that fits]",
    ),
    click.option("--pin", multiple=True, metavar="N|TEXT", help="Keep block N, or blocks holding TEXT, as text."),
    policy,
    click.option("--summarizer", metavar="MODEL", help="The model that writes summaries, if the policy has them."),
    click.option("--base-url", metavar="URL", help="The summarizer's server, if it is not its provider's."),
    click.option("--focus", metavar="TEXT", help="What a summary should dwell on."),
    recall_tool,
    click.option("--route", type=click.Choice(("direct", "bedrock", "vertex", "gateway")), help="Whose limits apply."),
    max_frames,
    click.option("--max-images", type=click.IntRange(0), metavar="N", help="Most images that your gateway takes."),
    click.option("--max-bytes", type=count, metavar="N", help="The largest body that your gateway takes."),
)
