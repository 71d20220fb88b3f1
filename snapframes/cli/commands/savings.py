"""`snapframes savings`."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from snapframes import charts
from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.files import Inputs, check_free, write_file
from snapframes.cli.selection import Item, select
from snapframes.cli.terminal import printable, progress_bar, warn
from snapframes.errors import InputError, NoTranscriptError

# A simulation that is further than this from a log's own input tokens gets a warning.
_MOST_ERROR = 0.1


@click.command(
    "savings",
    epilog=options.examples(
        "snapframes savings ~/.claude/projects",
        "snapframes savings ~/.codex/sessions --chart savings.svg",
        "snapframes savings session.jsonl -m gemini-3.8-flash -b 100k --json",
    ),
)
@options.model_or_the_files
@click.option("--budget", "-b", type=options.count, metavar="N", help="The proxy's. [default: from the model's window]")
@click.option("--chart", type=click.Path(path_type=Path), help="Draw the bills in this .svg or .png file.")
@options.files
@options.force
@options.as_json
def command(
    files: tuple[str, ...], chart: Path | None, workers: int | None, force: bool, as_json: bool, **settings: Any
) -> None:
    """Simulate what your agent's logs would have cost with snapframes.

    FILE is a log or request in any supported format, a folder of them, or - for standard input. Each is replayed turn
    by turn against the provider's cache and list prices. No model is called.
    """
    from snapframes.cli.savings_tables import print_savings
    from snapframes.cli.session import check_settings
    from snapframes.replay.chart import savings_chart
    from snapframes.replay.savings import total_of

    if chart and chart.suffix.lower() not in charts.ENDINGS:
        raise click.UsageError(f"--chart needs a name ending in {' or '.join(charts.ENDINGS)}")
    also_read = check_settings(settings)
    items = select(files, [chart])
    if chart:
        Inputs([*(item.file for item in items), *also_read]).check_apart(chart)
        check_free(chart, force)

    def conclude(total: dict[str, Any], documents: list[dict[str, Any]]) -> None:
        replayed = {document["name"]: document for document in documents if "ways" in document}
        if not as_json:
            print_savings(total, replayed, len(items))
        if chart:
            write_file(chart, savings_chart(total, replayed, chart.suffix), force)
            click.echo(printable(f"Wrote {chart}."), err=as_json)

    def pool(documents: list[dict[str, Any]]) -> dict[str, Any]:
        if replayed := [document for document in documents if "ways" in document]:
            return total_of(replayed)
        if len(documents) == len(items):
            raise InputError("no file holds a reply of a model; name the folder in which your agent keeps its logs")
        return {}

    jobs = [Job(item, partial(_replay, item, **settings)) for item in items]
    run(jobs, workers=workers, as_json=as_json, pool=pool, conclude=conclude)


def _replay(item: Item, model: str | None, budget: int | None, **reading: bool) -> Outcome:
    from snapframes.cli.session import model_of, read_for
    from snapframes.profiles.resolve import profile_for
    from snapframes.replay.runs import runs_of
    from snapframes.replay.savings import WAYS, error_in, savings_of

    try:
        source = read_for(item.file, model, **reading)
        if not any(message.role == "assistant" for message in source.transcript.messages):
            raise NoTranscriptError(f"{source.document.name} holds no reply of a model (read as {source.format})")
    except NoTranscriptError:
        if not item.name:
            raise
        warn(["left out, since no reply of a model was found there"])
        return Outcome({"left_out": True})
    profile = profile_for(model_of(source, model))
    runs = list(runs_of(source, profile, overrides=bool(model), now=time.time()))
    # Many files share one bar, which counts files.
    turns = 0 if item.name else len(WAYS) * sum(len(each.calls) for each in runs)
    with progress_bar(turns, "turns") as advance, _without_the_compactors_warnings():
        document = savings_of(runs, budget, advance)
    if abs(error := error_in(document["check"], "input_tokens") or 0) > _MOST_ERROR:
        warn([f"the simulated input tokens are {error:+.0%} off those that {source.document.name} records"])
    return Outcome({"name": item.name or Path(source.document.name).name, **document})


@contextmanager
def _without_the_compactors_warnings() -> Iterator[None]:
    """They are about requests that nobody sends."""
    logger = logging.getLogger("snapframes")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
