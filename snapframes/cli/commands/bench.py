"""`snapframes bench`."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import asking_models, benching, hindsight, options, quizzing
from snapframes.cli.files import Inputs, check_free, write_file, write_files
from snapframes.cli.terminal import print_exactly, print_json, print_lines, print_table, warn
from snapframes.errors import InputError, SnapframesError

if TYPE_CHECKING:
    from snapframes.bench.conditions import Condition
    from snapframes.bench.readings import Reading
    from snapframes.bench.suites.suite import Suite

_PATH = click.Path(path_type=Path)


class _RunByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_run = args and args[0].startswith("-") and args[0] not in ctx.help_option_names
        return super().parse_args(ctx, ["run", *args] if is_run else args)


@click.group(
    "bench",
    cls=_RunByDefault,
    epilog=options.examples(
        "snapframes bench run -m claude-opus-5 --dry-run",
        "snapframes bench export -m claude-opus-5 -c dense --out sheets --keys keys",
        "snapframes bench grade sheets --keys keys",
        "snapframes bench write session.jsonl -m claude-opus-5 -o quizzes",
        "snapframes bench run -m claude-opus-5 --quiz quizzes -c product@1/5 -c shake@1/5",
        "snapframes bench hindsight logs",
    ),
)
def command() -> None:
    """Measure how much of a history a model recalls from frames, text and other ways of shrinking it."""


command.add_command(hindsight.command)
command.add_command(quizzing.write)
command.add_command(quizzing.mark)


@command.command(
    epilog=options.examples(
        "snapframes bench run -m claude-opus-5 --seeds 1-5 --dry-run",
        "snapframes bench run -m gpt-5.5 -c text -c dense -c shake@dense --max-dollars 3 --chart recall.svg",
        "snapframes bench run -m my-model --base-url http://localhost:8000/v1 --chars 40k",
        "snapframes bench run -m claude-opus-5 --ocr -c classic --chars 20k",
    )
)
@options.model
@benching.suites
@click.option(
    "--out",
    "-o",
    type=_PATH,
    default="bench-results.json",
    show_default=True,
    help="Answers are kept here, and resumed.",
)
@click.option("--ocr", is_flag=True, help="Read the model's frames with Tesseract, and ask no model.")
@asking_models.connection
@benching.reporting
def run(conditions: Sequence[str], out: Path, ocr: bool, **given: Any) -> None:
    """Ask a model, through its SDK or a compatible server. This is the default."""
    from snapframes.bench.ocr_reader import OcrReader

    connection = asking_models.Connection.taken_from(given)
    shown = {name: given.pop(name) for name in ("misses", "each", "chart", "scores", "force", "as_json")}
    benching.check_outputs(shown, [out])
    if shown["scores"] and not given["quiz"]:
        raise click.UsageError("--scores goes with --quiz")
    profile = connection.profile()
    chosen = benching.chosen_conditions(conditions, profile, for_quiz=bool(given["quiz"]))
    purse = None if ocr else connection.purse(profile)
    work = asking_models.resumed(connection.reader(purse) if purse else OcrReader(), out)
    suites = benching.chosen_suites(profile, **given)
    jobs, left_out = benching.for_each(suites, chosen, partial(work.job, profile=profile))
    warn(warning for job in jobs for warning in job.showing.warnings)
    estimate = asking_models.announce(jobs, purse, work.reader.batch) if purse else None
    if connection.dry_run:
        if left_out:
            raise InputError(left_out)
        return print_json({"estimate": estimate}) if shown["as_json"] else None

    step, stopped = asking_models.progress(jobs, work.reader.batch, purse), None
    try:
        work.work(jobs, connection.requests_at_once, step)
    except SnapframesError as error:
        stopped = error
    readings = [job.reading for job in jobs]
    if any(reading.is_begun for reading in readings):
        more = {"out": str(out), "estimate": estimate, "stopped": stopped and str(stopped)}
        unfinished = stopped or _errors(readings)
        # A chart of half a run would stand in the way of the run that finishes it.
        benching.report(readings, **(shown | {"chart": None, "scores": None} if unfinished else shown), more=more)
        if unfinished:
            going_on = "the same command goes on from them" + (" and then draws the chart" if shown["chart"] else "")
            raise SnapframesError(f"{unfinished}. The answers so far are in {out}, and {going_on}")
    if stopped:
        raise stopped
    if left_out:
        raise InputError(left_out)
    return None


def _errors(readings: Sequence["Reading"]) -> str:
    from snapframes.bench.readings import NOT_ASKED, REFUSED

    errors = [why for reading in readings for why in reading.failures.values() if why not in (REFUSED, NOT_ASKED)]
    return f"{len(errors)} of the questions met an error, such as: {errors[0]}" if errors else ""


@command.command(
    epilog=options.examples(
        "snapframes bench export -m claude-opus-5 -c dense -c shake@dense --seeds 1-5 --out sheets --keys keys",
        "snapframes bench export -m claude-opus-5 --quiz quizzes -c product+recall@1/12 --out sheets --keys keys",
    )
)
@options.model
@benching.suites
@click.option("--out", "-o", required=True, type=_PATH, help="The folder for the sheets, one folder each.")
@click.option("--keys", required=True, type=_PATH, help="The folder for their keys. Keep it from the reader.")
@options.force
@options.as_json
def export(
    model: str, conditions: Sequence[str], out: Path, keys: Path, force: bool, as_json: bool, **choice: Any
) -> None:
    """Write sheets: a history and questions about it, without the answers, for any reader."""
    from snapframes.bench.sheets import ANSWERS, OWN_FILE, Sheet, make_sheet
    from snapframes.bench.showing import show
    from snapframes.profiles.resolve import profile_for

    for option, path in (("--keys", keys), ("--quiz", choice["quiz"])):
        if path and path.resolve().is_relative_to(out.resolve()):
            raise click.UsageError(f"{option} must be outside --out, where a reader would find it")
    profile = profile_for(model)
    chosen = benching.chosen_conditions(conditions, profile, for_quiz=bool(choice["quiz"]))

    def made(suite: "Suite", condition: "Condition") -> tuple[Sheet, dict[str, Any]]:
        showing = show(suite, condition, profile)
        warn(showing.warnings)
        sheet = make_sheet(suite, condition, showing, profile)
        facts = {"sheet": str(out / sheet.name), "condition": condition.name, "seed": suite.recipe.seed}
        return sheet, facts | {"source_chars": suite.chars, "tokens": showing.tokens, "frames": len(showing.frames)}

    sheets, left_out = benching.for_each(benching.chosen_suites(profile, **choice), chosen, made)
    files: list[tuple[Path, bytes]] = []
    stale: list[Path] = []
    for sheet, _ in sheets:
        folder = out / sheet.name
        if (folder / ANSWERS).exists():
            raise InputError(f"{folder} has been answered, and is never replaced; move it or write somewhere else")
        files += [*((folder / name, data) for name, data in sheet.files.items()), (keys / sheet.key_name, sheet.key)]
        stale += [path for path in folder.glob("*") if force and OWN_FILE.fullmatch(path.name)]
    write_files(files, force, stale=stale)
    if as_json:
        print_json({"sheets": [facts for _, facts in sheets], "keys": str(keys)})
    else:
        sizes = ("source_chars", "tokens", "frames")
        rows = ([facts["sheet"], *(f"{facts[name]:,}" for name in sizes)] for _, facts in sheets)
        print_table(("sheet", "characters", "estimated tokens", "frames"), rows)
    if left_out:
        raise InputError(left_out)


@command.command(epilog=options.examples("snapframes bench recall --search 9f2c41d07b3e"))
@click.argument("sheet", type=_PATH, default=".")
@click.option("--search", "-s", metavar="TEXT", help="Find this text, or failing that something near it.")
@click.option("--block", metavar="N", help="Read block #N.")
@click.option("--lines", metavar="A-B", help="Only these lines of the block.")
@click.option("--page", metavar="N", help="The page of a long reply.")
def recall(sheet: Path, **arguments: str | None) -> None:
    """Call the recall tool of a sheet, by default this folder's. Calls and their replies' tokens are counted."""
    from snapframes.bench.sheets import recall_on_sheet

    reply = recall_on_sheet(sheet, {name: value for name, value in arguments.items() if value is not None})
    if sys.stdout.isatty():
        print_lines(reply)
    else:
        print_exactly(reply.removesuffix("\n") + "\n")


@command.command(
    epilog=options.examples(
        "snapframes bench grade sheets --keys keys --reader claude-opus-5 --save results.json",
        "snapframes bench grade results.json --misses --chart recall.svg",
        "snapframes bench grade results.json --scores scores.json",
    )
)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=_PATH, callback=options.expanded_on_windows)
@click.option("--keys", type=_PATH, help="The folder with the sheets' keys.")
@click.option("--reader", default="", metavar="NAME", help="Who answered the sheets.")
@click.option("--method", default="", metavar="TEXT", help="How they saw them.")
@click.option("--series", default="", metavar="NAME", help="Pool the sheets under this name. [default: the language]")
@click.option("--save", type=_PATH, help="Write the seeds and raw answers to this file, to grade again later.")
@benching.reporting
def grade(
    paths: Sequence[Path], keys: Path | None, reader: str, method: str, series: str, save: Path | None, **shown: Any
) -> None:
    """Grade answered sheets and files of results or scores, pooled by condition. A PATH is one, or a folder of them."""
    from snapframes.bench.readings import readings_json
    from snapframes.bench.tallies import MARKER, load_tallies

    found = list(dict.fromkeys(one.resolve() for path in paths for one in _gradable(path)))
    benching.check_outputs(shown, [*found, save] if save else found)
    if save:
        Inputs(map(str, found)).check_apart(save)
        check_free(save, shown["force"])
    labels = {"reader": reader, "method": method, "series": series}
    tallied = [path for path in found if _opens_with(path, MARKER)]
    tallies = [tally for path in tallied for tally in load_tallies(path)]
    readings = [reading for path in found if path not in tallied for reading in _readings(path, keys, labels)]
    if not (readings or tallies):
        raise InputError("there are no answers to grade; a reader writes them to answers.json in a sheet's folder")
    if save:
        if not readings:
            raise InputError("--save keeps answers, and files of scores hold none; --scores pools them into one file")
        write_file(save, readings_json(readings), shown["force"])
    benching.report(readings, tallies, **shown)


def _gradable(path: Path) -> Iterator[Path]:
    from snapframes.bench.readings import MARKER
    from snapframes.bench.sheets import KEY_ENDING, MANIFEST

    if not path.is_dir() or (path / MANIFEST).exists():
        yield path
        return
    for inner in sorted(path.iterdir()):
        if inner.is_dir():
            yield from _gradable(inner)
        # Scores are taken only from a file that is named, or they would be counted beside their own readings.
        elif inner.suffix == ".json" and not inner.name.endswith(KEY_ENDING) and _opens_with(inner, MARKER):
            yield inner


def _opens_with(path: Path, marker: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{marker}"'.encode() in file.read(200)


def _readings(path: Path, keys: Path | None, labels: dict[str, Any]) -> list["Reading"]:
    from dataclasses import replace

    from snapframes.bench.readings import load_readings
    from snapframes.bench.sheets import ANSWERS, KEY_ENDING, read_sheet

    if path.name.endswith(KEY_ENDING):
        raise InputError(f"{path} is a key; name the sheets, and give the keys' folder as --keys")
    if not path.is_dir():
        return load_readings(path)
    if keys is None:
        raise click.UsageError("sheets are graded with --keys, the folder that their keys were exported to")
    if not (path / ANSWERS).exists():
        warn([f"{path.name} has no {ANSWERS}, and is left out"])
        return []
    reading = read_sheet(path, keys)
    if missing := len(reading.key()) - len(reading.answers):
        warn([f"{path.name} leaves {missing} of its questions unanswered; they count as unknown"])
    return [replace(reading, **labels)]
