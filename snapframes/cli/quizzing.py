"""`snapframes bench write` and `snapframes bench mark`: a model's work on a quiz, through an SDK or as sheets."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import asking_models, options
from snapframes.cli.failures import failure_of
from snapframes.cli.files import write_file, write_files
from snapframes.cli.terminal import counted, print_json, print_table, printable, warn
from snapframes.errors import InputError, SnapframesError

if TYPE_CHECKING:
    from fractions import Fraction

    from snapframes.bench.errands import Errand
    from snapframes.bench.suites.quiz import Order, Quiz
    from snapframes.profiles.profile import Profile

_PATH = click.Path(path_type=Path)
_COUNT = click.IntRange(0, 1000)
_MARKS_A_SHEET = 250
_LONGEST_STEM = 40

_sheets = options.together(
    click.option(
        "--sheets", type=_PATH, help="Ask no model: write sheets here. The same command then takes in their replies."
    ),
    click.option("--by", default="a model", metavar="NAME", help="Who answered the sheets."),
)


def _size(value: str) -> "int | Fraction":
    from snapframes.bench.conditions import parse_size

    if not (size := parse_size(value)):
        raise ValueError(f"{value!r} is not a count of tokens or a share of the text's, such as 4k or 1/12")
    return size


@click.command(
    epilog=options.examples(
        "snapframes bench write logs/*.jsonl -m claude-opus-5 -o quizzes",
        "snapframes bench write session.jsonl -m claude-opus-5 -o quizzes --summary 1/12 --sheets writers",
    )
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_PATH, callback=options.expanded_on_windows)
@options.model
@click.option("--out", "-o", required=True, type=_PATH, help="The folder for the quizzes. Keep it from the reader.")
@click.option("--questions", type=_COUNT, default=36, show_default=True, help="Natural questions for each file.")
@click.option("--copies", type=_COUNT, default=12, show_default=True, help="Demands to copy four lines.")
@click.option("--next-steps", type=_COUNT, default=12, show_default=True, help="These hold back a file's last tenth.")
@click.option("--summary", "sizes", type=_size, multiple=True, metavar="SIZE", help="Also a summary: 4k, 1/12 or 8%.")
@click.option("--chars", type=options.count, metavar="N", help="Take only this much of each file as its history.")
@options.reading
@_sheets
@asking_models.connection
@options.as_json
def write(
    files: Sequence[Path],
    out: Path,
    questions: int,
    sizes: Sequence["int | Fraction"],
    sheets: Path | None,
    by: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Make a quiz of each transcript: questions and summaries that are written once. What a quiz has is kept."""
    from snapframes.bench.suites.quiz import ENDING, Order, quiz_json
    from snapframes.bench.writing import writing_errands

    connection = asking_models.Connection.taken_from(given)
    profile, order = connection.profile(), Order(given["chars"] or 0, given["copies"], given["next_steps"])
    reading = {name: given[name] for name in ("as_text", "skip_broken")}
    quizzes, left_out = _quizzes(files, lambda file: _quiz(file, out, order, profile, **reading))

    def save() -> None:
        if not connection.dry_run:
            write_files([(out / f"{quiz.name}{ENDING}", quiz_json(quiz)) for quiz in quizzes], force=True)

    save()
    errands = [errand for quiz in quizzes for errand in writing_errands(quiz, profile, questions, sizes)]
    waiting, failures = _see_to(errands, sheets, by, connection, save)
    facts = [_described(quiz, profile) for quiz in quizzes]
    if as_json:
        print_json({"quizzes": facts, "sheets": list(map(str, waiting))})
    else:
        cells = ([f"{value:,}" if isinstance(value, int) else str(value) for value in one.values()] for one in facts)
        print_table([name.replace("_", " ") for name in facts[0]], cells)
        _print_waiting(waiting)
    _raise_any(failures)
    if left_out:
        raise InputError(f"{left_out} of {len(files)} files could not be used, and were left out")


@click.command(
    epilog=options.examples(
        "snapframes bench mark results.json -m claude-opus-5", "snapframes bench mark results.json --sheets marking"
    )
)
@click.argument("results", type=_PATH)
@click.option("--model", "-m", default="", help="The model that marks, unless there are --sheets.")
@_sheets
@asking_models.connection
@options.as_json
def mark(results: Path, sheets: Path | None, by: str, as_json: bool, **given: Any) -> None:
    """Have a model mark the natural questions' answers that are not exact. The marks are added to RESULTS."""
    from snapframes.bench.paraphrases import REPLY_FILE, Paraphrases
    from snapframes.bench.readings import load_readings, readings_json

    connection = asking_models.Connection.taken_from(given)
    if bool(sheets) == bool(connection.model):
        raise click.UsageError("give either --model or --sheets")
    readings = load_readings(results)
    paraphrases = Paraphrases(readings)
    before = len(paraphrases.unmarked)

    def save() -> None:
        if len(paraphrases.unmarked) < before and not connection.dry_run:
            write_file(results, readings_json(readings), force=True)

    replies = sorted(sheets.glob(f"*/{REPLY_FILE}")) if sheets else []
    failures = [failure for reply in replies if (failure := _take_in(reply, paraphrases.accept, by))]
    save()
    errands = paraphrases.errands(_MARKS_A_SHEET if sheets else connection.batch)
    waiting, more_failures = _see_to(errands, sheets, by, connection, save)
    left = len(paraphrases.unmarked)
    if as_json:
        print_json({"marked": before - left, "unmarked": left, "sheets": list(map(str, waiting))})
    else:
        click.echo(f"{counted(before - left, 'different answer')} marked, and {left:,} left to mark")
        _print_waiting(waiting)
    _raise_any(failures + more_failures)


def _quizzes(files: Sequence[Path], quiz_of: Callable[[Path], "Quiz"]) -> tuple[list["Quiz"], int]:
    """Return the files' quizzes, and how many files gave none. If all failed, raise."""
    quizzes: dict[str, Quiz] = {}
    errors: list[SnapframesError | OSError] = []
    for file in files:
        try:
            quiz = quiz_of(file)
            quizzes[quiz.name] = quiz
        except (SnapframesError, OSError) as error:
            errors.append(error)
    if not quizzes:
        raise errors[0]
    warn(failure_of(error).message for error in errors)
    return list(quizzes.values()), len(errors)


def _quiz(file: Path, folder: Path, order: "Order", profile: "Profile", **reading: bool) -> "Quiz":
    """A quiz is named for its file and the content of that, so that a file that has grown gets another."""
    import hashlib

    from snapframes.bench.suites.quiz import ENDING, load_quiz, make_quiz
    from snapframes.cli.session import read

    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()[:6]
    stem = re.sub(r"[^\w-]", "-", file.stem)[:_LONGEST_STEM]
    name = f"{stem}-{digest}"
    path = folder / f"{name}{ENDING}"
    if not path.exists():
        return make_quiz(name, read(str(file), profile, **reading).transcript, order)
    quiz = load_quiz(path)
    if quiz.order != order:
        raise InputError(f"{path} was made with other --chars, --copies or --next-steps; give those, or another --out")
    quiz.name = name
    return quiz


def _described(quiz: "Quiz", profile: "Profile") -> dict[str, Any]:
    from snapframes.bench.showing import text_tokens
    from snapframes.bench.suites.question import COPY, NATURAL, NEXT_STEP
    from snapframes.tokens.meter import Meter

    suite = quiz.suite()
    forms = [question.form for question in suite.questions]
    return {
        "quiz": quiz.name,
        "characters": suite.chars,
        "tokens": text_tokens(suite, profile),
        "natural": forms.count(NATURAL),
        "copies": forms.count(COPY),
        "next_steps": forms.count(NEXT_STEP),
        "summary_tokens": sorted(map(Meter(profile).text, quiz.summaries.values())),
    }


def _see_to(
    errands: Sequence["Errand"],
    sheets: Path | None,
    by: str,
    connection: asking_models.Connection,
    save: Callable[[], None],
) -> tuple[list[Path], list[str]]:
    """Return the sheets that wait for a reply, and what went wrong. One errand's failure does not stop the others."""
    if sheets is None:
        return [], _ask(errands, connection, save) if errands else []
    waiting, failures = [], []
    for errand in errands:
        folder = sheets / errand.name
        if not (folder / errand.reply_file).exists():
            waiting.append(folder)
            if not connection.dry_run:
                write_files([(folder / name, data) for name, data in errand.sheet_files().items()], force=True)
        elif failure := _take_in(folder / errand.reply_file, errand.accept, by):
            failures.append(failure)
    save()
    return waiting, failures


def _take_in(reply: Path, accept: Callable[[str, str], None], by: str) -> str:
    """Return what is wrong with the reply, or nothing."""
    from snapframes.bench.sheets import read_reply

    try:
        accept(read_reply(reply), by)
    except ValueError as error:
        return f"{reply} cannot be used: {error}"
    return ""


def _ask(errands: Sequence["Errand"], connection: asking_models.Connection, save: Callable[[], None]) -> list[str]:
    from multiprocessing.pool import ThreadPool

    from snapframes.bench.run import is_hopeless
    from snapframes.tokens.meter import Meter
    from snapframes.wire.reply import Usage

    purse = connection.purse(connection.profile())
    model, meter = connection.reader(purse), Meter(purse.profile)
    asking_models.announce([], purse, 1, [Usage(meter.text(e.prompt), e.expected_reply_tokens) for e in errands])
    hopeless: list[SnapframesError] = []

    def ask(errand: "Errand") -> tuple["Errand", str | SnapframesError]:
        try:
            return errand, hopeless[0] if hopeless else model.write(errand.prompt, [])
        except SnapframesError as error:
            if is_hopeless(error):
                hopeless.append(error)
            return errand, error

    failures = []
    with ThreadPool(connection.requests_at_once) as pool:
        for done, (errand, reply) in enumerate(pool.imap_unordered(ask, [] if connection.dry_run else errands), 1):
            if isinstance(reply, SnapframesError):
                failures.append(str(reply) if hopeless else f"{errand.name}: {reply}")
                continue
            try:
                errand.accept(reply, model.name)
            except ValueError as error:
                failures.append(f"the reply for {errand.name} cannot be used: {error}")
            save()
            click.echo(f"[{done}/{len(errands)}] {printable(errand.name)}", err=True)
    return failures


def _print_waiting(sheets: Sequence[Path]) -> None:
    if sheets:
        click.echo("\nHave a model follow instructions.txt in each of these, and then run this command again:")
        click.echo("\n".join(printable(str(folder)) for folder in sheets))


def _raise_any(failures: Sequence[str]) -> None:
    if failures:
        first, *others = dict.fromkeys(failures)
        warn(others)
        raise SnapframesError(f"{first}. All else is saved, and the same command goes on from it")
