"""`snapframes count`."""

from functools import partial
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.selection import select


@click.command(
    "count",
    epilog=options.examples(
        "snapframes count session.jsonl",
        "git diff | snapframes count - -m gpt-5.5 --json",
    ),
)
@options.model_or_the_files
@options.files
@options.as_json
def command(files: tuple[str, ...], workers: int | None, as_json: bool, **settings: Any) -> None:
    """Estimate the input tokens that a transcript or text is billed.

    FILE is a transcript in any supported format, plain text, a folder of them, or - for standard input.
    """
    from snapframes.cli.session import check_settings

    check_settings(settings)
    jobs = [Job(item, partial(_count, item.file, **settings)) for item in select(files)]
    run(jobs, workers=workers, as_json=as_json, total="tokens")


def _count(file: str, model: str | None, **reading: bool) -> Outcome:
    from snapframes.cli.session import model_of, read_for
    from snapframes.counting import count_tokens
    from snapframes.logs.source import PLAIN_TEXT
    from snapframes.profiles.resolve import profile_for

    source = read_for(file, model, **reading)
    model = model_of(source, model)
    profile = profile_for(model)
    codec = source.codec_for(profile)
    history = source.document.text if source.format == PLAIN_TEXT else source.body(codec, model)
    tokens = count_tokens(history, profile, format=codec.name)
    return Outcome(
        {"tokens": tokens, "estimated": True, "model": profile.model, "format": source.format},
        [f"{tokens:,} tokens on {profile.model} (estimated; read as {source.format})"],
    )
