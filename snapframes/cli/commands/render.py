"""`snapframes render`."""

import json
from pathlib import Path

import click

from snapframes.cli import options
from snapframes.cli.files import check_free, write_file
from snapframes.cli.terminal import print_json, warn

MANIFEST_VERSION = 1


@click.command("render")
@click.argument("file")
@options.model
@options.shape
@click.option("--out", "-o", required=True, type=click.Path(path_type=Path), help="The folder for the frames.")
@options.force
@options.as_json
def command(file: str, model: str, shape: str | None, out: Path, force: bool, as_json: bool) -> None:
    """Draw a whole transcript or text as frames, with no budget."""
    from snapframes.frames.draw import draw
    from snapframes.frames.layout import canvas_for
    from snapframes.logs.source import PLAIN_TEXT, load_source
    from snapframes.plan.wording import LEGEND, guide
    from snapframes.profiles.resolve import profile_for
    from snapframes.rendering import lay_out_blocks, render
    from snapframes.tokens.meter import Meter
    from snapframes.transcript.history import History

    profile = profile_for(model)
    canvas = canvas_for(profile, shape)
    check_free(out / "manifest.json", force)
    source = load_source(file, profile)
    warn((*source.warnings, *profile.notes))
    if source.format == PLAIN_TEXT:
        texts, frames = [source.document.text], render(source.document.text, profile, shape)
    else:
        blocks = History(source.transcript.messages).blocks
        texts, frames = [block.text for block in blocks], draw(lay_out_blocks(blocks, canvas), canvas.atlas)
    listed = [
        {"file": f"frame-{number:04}.png", "width": frame.width, "height": frame.height, "tokens": frame.tokens}
        for number, frame in enumerate(frames, 1)
    ]
    manifest = {
        "snapframes_manifest": MANIFEST_VERSION,
        "model": profile.model,
        "shape": canvas.atlas.shape.name,
        "source_chars": sum(map(len, texts)),
        "text_tokens": sum(map(Meter(profile).text, texts)),
        "frame_tokens": sum(frame.tokens for frame in frames),
        "frames": listed,
    }
    for entry, frame in zip(listed, frames, strict=True):
        write_file(out / str(entry["file"]), frame.png, force)
    write_file(out / "guide.txt", f"{guide('')}\n\n{LEGEND}\n".encode(), force)
    write_file(out / "manifest.json", json.dumps(manifest, indent=2).encode(), force)
    if as_json:
        print_json(manifest)
    else:
        sizes = "{source_chars:,} characters for {frame_tokens:,} tokens, against an estimated {text_tokens:,} as text"
        click.echo(f"{out}: {len(frames)} frames hold {sizes.format(**manifest)}")
