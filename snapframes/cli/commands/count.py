"""`snapframes count`."""

import click

from snapframes.cli import options
from snapframes.cli.terminal import print_json, warn


@click.command("count")
@click.argument("file")
@options.model
@options.as_json
def command(file: str, model: str, as_json: bool) -> None:
    """Estimate the input tokens that a transcript or text is billed."""
    from snapframes.counting import count_tokens
    from snapframes.logs.source import PLAIN_TEXT, load_source
    from snapframes.profiles.resolve import profile_for

    profile = profile_for(model)
    source = load_source(file, profile)
    warn((*source.warnings, *profile.notes))
    codec = source.codec_for(profile)
    history = source.document.text if source.format == PLAIN_TEXT else source.body(codec, model)
    tokens = count_tokens(history, profile, format=codec.name)
    if as_json:
        print_json({"tokens": tokens, "estimated": True, "model": profile.model, "format": source.format})
    else:
        click.echo(f"{tokens:,} tokens on {profile.model} (estimated; read as {source.format})")
