"""`snapframes compact`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.files import frame_name, frames_in
from snapframes.cli.selection import Item, is_standard_output, select
from snapframes.cli.terminal import counted, warn
from snapframes.transcript.json_values import bytes_as_base64


@click.command(
    "compact",
    epilog=options.examples(
        "snapframes compact session.jsonl -b 60k -o request.json --frames frames",
        "snapframes compact session.jsonl -m gpt-5.5 -b 60k --archive run.db --recall-tool -o -",
        "snapframes compact logs -m gemini-3.8-flash -b 60k --redact -o requests",
    ),
)
@options.budgeting
@click.option("--out", "-o", type=click.Path(), help="The request's file, or - to print it. For many files, a folder.")
@click.option("--frames", type=click.Path(path_type=Path), help="A folder for copies of the frames, to look at.")
@click.option("--archive", type=click.Path(), help="Keep the originals here: a SQLite file, s3:// or postgresql://.")
@click.option("--conversation", help="The conversation's name in the archive.")
@options.redact
@options.files
@options.force
@options.as_json
def command(
    files: tuple[str, ...],
    out: str | None,
    frames: Path | None,
    conversation: str | None,
    workers: int | None,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write a request that fits the budget, with old history in frames.

    FILE is a transcript in any supported format, plain text, a folder of them, or - for standard input.
    """
    from snapframes.cli.session import check_settings

    if not (out or frames or settings["archive"]):
        raise click.UsageError("Missing option '--out': name the request's file, or - to print it")
    if frames and str(frames) == "-":
        raise click.UsageError("--frames takes a folder; frames cannot be printed")
    if conversation and not settings["archive"]:
        raise click.UsageError("--conversation goes with --archive")
    items = select(files, [out, frames, settings["archive"]])
    if conversation and items[0].name:
        raise click.UsageError("--conversation goes with one file; with many, each is named after its file")
    piped = is_standard_output(out, items)
    also_read = check_settings(settings)
    if settings["recall_tool"] and not settings["archive"]:
        warn(["without --archive, there is nothing to answer the recall tool from"])

    def job(item: Item) -> Job:
        request = item.place(Path(out), ".json") if out and not piped else None
        folder = item.place(frames) if frames else None
        work = partial(_compact, item, request, folder, piped, conversation or item.name, force, settings)
        return Job(item, work, [*filter(None, [request]), *(frames_in(folder) if folder else ())])

    run([job(item) for item in items], workers=workers, as_json=as_json, force=force, also_read=also_read)


def _compact(
    item: Item,
    out: Path | None,
    folder: Path | None,
    piped: bool,
    conversation: str,
    force: bool,
    settings: dict[str, Any],
) -> Outcome:
    from snapframes.cli.session import compactor_for
    from snapframes.cli.telling import advice_for, summary_of

    session = compactor_for(item.file, **settings)
    with session.compactor.archive:
        if settings["archive"]:
            session.check_archive(conversation, force=force)
        result = session.compact(conversation, checkpoint=bool(settings["archive"]))
        document = {"out": out and str(out), **result.report.as_dict()}
    body = json.dumps(result.request, default=bytes_as_base64).encode() + b"\n"
    files = [(out, body)] if out else []
    wrote = [str(out)] if out else []
    if folder and result.frames:
        files += [(folder / frame_name(number), frame.png) for number, frame in enumerate(result.frames, 1)]
        wrote.append(f"{counted(len(result.frames), 'frame')} in {folder}")
    elif folder:
        warn(["the request has no frames, so --frames wrote none"])
    if conversation:
        document["conversation"] = conversation
    summary, advice = summary_of(result.report, wrote, briefly=bool(item.name)), advice_for(result.report)
    if piped:
        return Outcome(document | {"request": result.request}, summary, files, body, advice)
    return Outcome(document, summary, files, advice=advice)
