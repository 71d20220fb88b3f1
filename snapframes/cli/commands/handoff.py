"""`snapframes handoff`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.files import Inputs, check_free, frames_in, write_files
from snapframes.cli.terminal import counted, print_json, print_lines, printable, warn
from snapframes.transcript.json_values import bytes_as_base64

if TYPE_CHECKING:
    from snapframes.handoff.handoff import Handoff


@click.command(
    "handoff",
    epilog=options.examples(
        'snapframes handoff session.jsonl --goal "Get the tests passing"',
        'snapframes handoff session.jsonl --goal "Write the docs" -o handoff.md --summarizer claude-opus-5',
        'snapframes handoff session.jsonl --goal "Review it" -m gemini-3.8-flash --frames --message first.json',
    ),
)
@click.argument("file", type=click.Path(readable=False))
@click.option("--goal", default="", help="What the next conversation is to do.")
@click.option(
    "--out",
    "-o",
    "outs",
    multiple=True,
    type=click.Path(),
    help="A .json or .md file, or - to print the Markdown. [default: both, in your own snapframes folder]",
)
@click.option("--model", "-m", help="The model that will read it: an id, or a .json profile. [default: FILE's]")
@click.option("--frames", is_flag=True, help="Carry frames of the whole history. Beside Markdown, they are PNG files.")
@options.shape
@click.option("--message", type=click.Path(path_type=Path), help="Write the next conversation's first message here.")
@click.option("--to", type=click.Choice(options.FORMATS), help="That message's format. [default: the model's]")
@click.option("--summarizer", metavar="MODEL", help="Have this model add decisions and refuted attempts.")
@click.option("--base-url", metavar="URL", help="The summarizer's server, if it is not its provider's.")
@click.option("--previous", type=click.Path(), help="The last handoff, if FILE does not open with it.")
@options.reading
@options.force
@options.as_json
def command(
    file: str, outs: tuple[str, ...], message: Path | None, to: str | None, force: bool, as_json: bool, **settings: Any
) -> None:
    """Write a short record from which a fresh conversation can take over.

    FILE is a transcript in any supported format, or - for standard input. Secrets are scrubbed. No model is called
    unless --summarizer names one.
    """
    from snapframes.handoff.files import default_path, files_for, handoff_value, is_markdown

    _check_usage(settings, message, to)
    paths = [Path(out) for out in outs if out != "-"]
    inputs = Inputs(filter(None, (file, settings["previous"], settings["model"])))
    for path in filter(None, (*paths, message)):
        inputs.check_apart(path)
        check_free(path, force)
    record, model = _made(file, needs_model=bool(settings["frames"] or (message and not to)), **settings)
    warn(record.warnings)
    if record.frames and outs and not (paths or message or as_json):
        warn(["printed Markdown cannot hold the frames; write it to a .md file, and they are saved beside it"])
    if is_default := not (outs or message or as_json):
        paths = [default_path(record).with_suffix(suffix) for suffix in (".json", ".md")]
    files = [file for path in paths for file in files_for(record, path)]
    earlier_frames = [frame for path in filter(is_markdown, paths) for frame in frames_in(path.parent, f"{path.stem}-")]
    if message:
        files.append(
            (message, json.dumps(record.first_message(model, format=to), default=bytes_as_base64).encode() + b"\n")
        )
    if is_default:
        for path in paths:
            record.save(path)
    else:
        write_files(files, force, stale=earlier_frames if force else ())
    if as_json:
        print_json(handoff_value(record))
    elif "-" in outs:
        print_lines(record.to_markdown().replace("\r\n", "\n"))
    else:
        wrote = " and ".join(str(path) for path in filter(None, (*paths, message)))
        beside = ", with the frames beside the Markdown" if record.frames and any(map(is_markdown, paths)) else ""
        click.echo(printable(f"{_described(record)}; wrote {wrote}{beside}"))


def _check_usage(settings: dict[str, Any], message: Path | None, to: str | None) -> None:
    faults = {
        "--shape goes with --frames": settings["shape"] and not settings["frames"],
        "--to goes with --message": to and not message,
        "--base-url goes with --summarizer": settings["base_url"] and not settings["summarizer"],
    }
    for fault, holds in faults.items():
        if holds:
            raise click.UsageError(fault)


def _made(
    file: str,
    *,
    needs_model: bool,
    model: str | None,
    summarizer: str | None,
    base_url: str | None,
    as_text: bool,
    skip_broken: bool,
    **settings: Any,
) -> tuple["Handoff", str | None]:
    """Return the handoff, and the model that is to read it if one was named or is needed."""
    from snapframes.cli.session import likely_profile, model_of, read_for
    from snapframes.handoff.making import hand_off
    from snapframes.summary.summarizer import Summarizer

    writer = Summarizer(summarizer, base_url=base_url) if summarizer else None
    source = read_for(file, model, as_text=as_text, skip_broken=skip_broken)
    model = model_of(source, model) if needs_model else model
    profile = likely_profile(source, model)
    codec = source.codec_for(profile)
    body = source.body(codec, profile.model)
    record = hand_off(body, model=profile, summarizer=writer, typed=source.typed, format=codec.name, **settings)
    return record, model


def _described(record: "Handoff") -> str:
    from snapframes.summary.calls import spending

    def whole(name: str) -> int:
        return len(getattr(record, name)) + record.left_out.get(name, 0)

    facts = [f"{counted(whole('files_changed'), 'file')} changed", counted(whole("failed_commands"), "failed command")]
    facts += [counted(len(record.frames), "frame")] * bool(record.frames)
    facts += [spending(record.model_calls)] if record.model_calls else []
    return f"handoff {record.generation}: {', '.join(facts)}"
