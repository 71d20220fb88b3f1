"""`snapframes render`."""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.files import frame_name, frames_in
from snapframes.cli.selection import STANDARD_STREAM, Item, select
from snapframes.cli.terminal import counted, warn

MANIFEST_VERSION = 1
_GUIDE, _MANIFEST = "guide.txt", "manifest.json"


@click.command(
    "render",
    epilog=options.examples(
        "snapframes render session.jsonl -m claude-opus-5 -o frames",
        "git log -p -20 | snapframes render - -m gemini-3.8-flash -o frames --force",
    ),
)
@options.model_or_the_files
@options.shape
@click.option("--out", "-o", required=True, type=click.Path(path_type=Path), help="The folder for the frames.")
@options.redact
@options.files
@options.force
@options.as_json
def command(
    files: tuple[str, ...], out: Path, workers: int | None, force: bool, as_json: bool, **settings: Any
) -> None:
    """Draw a whole transcript or text as frames, with no budget.

    FILE is a transcript in any supported format, plain text, a folder of them, or - for standard input.
    """
    from snapframes.cli.session import check_settings
    from snapframes.frames.layout import canvas_for
    from snapframes.profiles.resolve import profile_for

    if str(out) == STANDARD_STREAM:
        raise click.UsageError("--out takes a folder; frames cannot be printed, but --json prints their manifest")
    also_read = check_settings(settings)
    if settings["model"]:
        canvas_for(profile_for(settings["model"]), settings["shape"])

    def job(item: Item) -> Job:
        folder = item.place(out)
        claims = [folder / _MANIFEST, folder / _GUIDE, *frames_in(folder)]
        return Job(item, partial(_render, item.file, folder, bool(item.name), **settings), claims)

    run(
        [job(item) for item in select(files, [out])], workers=workers, as_json=as_json, force=force, also_read=also_read
    )


def _render(
    file: str, out: Path, many: bool, model: str | None, shape: str | None, redact: bool, **reading: bool
) -> Outcome:
    from snapframes.cli.session import model_of, read_for
    from snapframes.frames.draw import draw
    from snapframes.frames.layout import canvas_for
    from snapframes.logs.source import PLAIN_TEXT
    from snapframes.plan.wording import legend
    from snapframes.profiles.resolve import profile_for
    from snapframes.redaction import default_redactor, redacted_wire
    from snapframes.rendering import lay_out_blocks, render
    from snapframes.tokens.meter import Meter
    from snapframes.transcript.history import History

    source = read_for(file, model, **reading)
    profile = profile_for(model_of(source, model))
    canvas = canvas_for(profile, shape)
    is_plain = source.format == PLAIN_TEXT
    blocks = [] if is_plain else History(source.transcript.messages).blocks
    texts = [source.document.text] if is_plain else [block.text for block in blocks]
    if redact:
        texts = redacted_wire(texts, default_redactor())
    if is_plain:
        frames = render(texts[0], profile, shape)
    else:
        blocks = [replace(b, part=replace(b.part, text=text)) for b, text in zip(blocks, texts, strict=True)]
        frames = draw(lay_out_blocks(blocks, canvas), canvas.atlas)
    if not frames:
        warn(["there is no text to draw"])
    names = [frame_name(number) for number in range(1, len(frames) + 1)]
    text_tokens, frame_tokens = sum(map(Meter(profile).text, texts)), sum(frame.tokens for frame in frames)
    manifest = {
        "snapframes_manifest": MANIFEST_VERSION,
        "model": profile.model,
        "shape": canvas.atlas.shape.name,
        "source_chars": sum(map(len, texts)),
        "text_tokens": text_tokens,
        "frame_tokens": frame_tokens,
        "frames": [
            {"file": name, "width": frame.width, "height": frame.height, "tokens": frame.tokens}
            for name, frame in zip(names, frames, strict=True)
        ],
    }
    if frame_tokens > text_tokens:
        warn(
            [
                "the frames cost more tokens than the text, so send it as text; "
                "this happens when it is short, or in a script that is drawn as U+XXXX escapes"
            ]
        )
    files = [
        *((out / name, frame.png) for name, frame in zip(names, frames, strict=True)),
        (out / _GUIDE, _guide(legend(canvas), is_plain).encode() + b"\n"),
        (out / _MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n"),
    ]
    sizes = (
        "{source_chars:,} characters drawn for {frame_tokens:,} tokens, against an estimated {text_tokens:,} as text"
    )
    summary = [f"{sizes.format(**manifest)}.", f"Wrote {counted(len(frames), 'frame')} in {out}."]
    if many:
        return Outcome({"out": str(out), **manifest}, [" ".join(summary)], files)
    return Outcome(manifest, summary, files)


def _guide(legend: str, is_plain: bool) -> str:
    """The legend speaks of blocks and their labels, which plain text lacks. What it says of the marks holds for all."""
    from snapframes.plan.wording import guide

    if not is_plain:
        return f"{guide('')}\n\n{legend}"
    marks = (sentence for sentence in re.split(r"(?<=\.) ", legend) if "block" not in sentence.lower())
    return " ".join(("One text flows through the images. Each opens with its number, white on black.", *marks))
