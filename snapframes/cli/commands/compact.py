"""`snapframes compact`."""

import json
from pathlib import Path
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.files import check_free, write_file
from snapframes.cli.terminal import print_json, warn


@click.command("compact")
@click.argument("file")
@options.budgeting
@click.option("--out", "-o", required=True, type=click.Path(path_type=Path), help="Where the request body goes.")
@click.option("--frames", type=click.Path(path_type=Path), help="A folder for copies of the frames, to look at.")
@click.option("--archive", metavar="PATH", help="Keep the originals here: a SQLite file or s3://bucket/prefix.")
@click.option("--conversation", help="The conversation's name in the archive.")
@options.force
@options.as_json
def command(
    file: str, out: Path, frames: Path | None, conversation: str | None, force: bool, as_json: bool, **settings: Any
) -> None:
    """Write a request that fits the budget, with old history in frames."""
    from snapframes.archive.log import DEFAULT_CONVERSATION
    from snapframes.cli.session import compactor_for

    if conversation and not settings["archive"]:
        raise click.UsageError("--conversation goes with --archive")
    check_free(out, force)
    session = compactor_for(file, **settings)
    result = session.compactor.compact(
        session.body,
        format=session.format,
        conversation=conversation or DEFAULT_CONVERSATION,
        checkpoint=bool(settings["archive"]),
    )
    for number, frame in enumerate(result.frames if frames else (), 1):
        write_file(Path(frames or "", f"frame-{number:04}.png"), frame.png, force)
    write_file(out, json.dumps(result.request).encode(), force)
    warn(session.compactor.profile.notes)
    if as_json:
        print_json({"out": str(out), **result.report.as_dict()})
    else:
        click.echo(f"{out}: {result.report}")
