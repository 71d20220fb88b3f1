"""What the bench's commands share: the options that choose suites, and the printing of scores."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from snapframes import charts
from snapframes.cli import options
from snapframes.cli.files import Inputs, check_free, write_files
from snapframes.cli.terminal import counted, print_json, print_table, printable, warn
from snapframes.errors import InputError, SnapframesError

if TYPE_CHECKING:
    from snapframes.bench.conditions import Condition
    from snapframes.bench.readings import Reading
    from snapframes.bench.suites.suite import Recipe, Suite
    from snapframes.bench.tallies import Tally
    from snapframes.profiles.profile import Profile
    from snapframes.transcript.message import Json

_DEFAULT_CHARS = 150_000
_MOST_SEEDS = 1000
_USUAL_FOR_A_QUIZ = (*(f"{method}@1/{part}" for part in (5, 12, 40) for method in ("product", "shake")), "none")

Made = TypeVar("Made")


def seed_list(value: str) -> list[int]:
    found: list[int] = []
    for piece in value.split(","):
        written = re.fullmatch(r"\s*([0-9]{1,18})(?:-([0-9]{1,18}))?\s*", piece)
        run = range(int(written[1]), int(written[2] or written[1]) + 1) if written else range(0)
        if not 0 < len(run) <= _MOST_SEEDS:
            raise ValueError(f"{value!r} is not a list of seeds, such as 7, 1-5 or 3,8")
        found += run
    return list(dict.fromkeys(found))


questions = click.option(
    "--questions", type=click.IntRange(1, 1000), default=60, show_default=True, help="For each suite."
)
language = click.option(
    "--language",
    type=click.Choice(("en", "zh", "ja", "zh-ja")),
    default="en",
    show_default=True,
    help="Of the generated history and the facts.",
)
suites = options.together(
    click.option(
        "--condition",
        "-c",
        "conditions",
        multiple=True,
        metavar="NAME",
        help="text, none, SHAPE[+folded][+strings][+recall]; or product[+summary][+recall][+turns], "
        "shake[+recall][+turns], truncate, policy:NAME or summary[:FILE] with @SHAPE, @TOKENS or a share such as @1/5. "
        "Repeat it for several. [default: text, each shape, shake, truncate and none; for a quiz, product and shake at "
        "1/5, 1/12 and 1/40, and none]",
    ),
    click.option(
        "--seeds", type=seed_list, default="1", metavar="LIST", help="One suite each: 7, 1-5 or 3,8. [default: 1]"
    ),
    questions,
    click.option("--chars", type=options.count, metavar="N", help="A history's size. [default: 150k, or the file's]"),
    click.option("--tokens", type=options.count, metavar="N", help="Its size in the model's tokens, as text."),
    language,
    click.option("--transcript", metavar="FILE", help="Plant the facts in this, not in a generated history."),
    click.option("--squad", type=click.Path(path_type=Path), help="Take passages and questions from a SQuAD file."),
    click.option("--quiz", type=click.Path(path_type=Path), help="A quiz from `bench write`, or a folder of them."),
)
reporting = options.together(
    click.option("--misses", is_flag=True, help="List every question that was not answered right."),
    click.option("--each", is_flag=True, help="A row for each reading, not for each condition."),
    click.option(
        "--chart", type=click.Path(path_type=Path), help="Draw recall against tokens in this .svg or .png file."
    ),
    click.option("--scores", type=click.Path(path_type=Path), help="Write quizzes' scores, quoting nothing, to this."),
    options.force,
    options.as_json,
)


def chosen_conditions(texts: Sequence[str], profile: "Profile", *, for_quiz: bool) -> list["Condition"]:
    from snapframes.bench.conditions import parse_condition
    from snapframes.frames.shapes import SHAPE_NAMES

    usual: Sequence[str] = ("text", *SHAPE_NAMES, "shake", "truncate", "none") if profile.billing else ("text", "none")
    if for_quiz:
        usual = _USUAL_FOR_A_QUIZ
    conditions = list(dict.fromkeys(parse_condition(text, profile.shape) for text in texts or usual))
    if len({condition.name for condition in conditions}) < len(conditions):
        raise click.UsageError("two summaries at one budget would be pooled; measure them one at a time")
    return conditions


def chosen_suites(
    profile: "Profile",
    *,
    seeds: Sequence[int],
    questions: int,
    chars: int | None,
    language: str,
    tokens: int | None = None,
    transcript: str | None = None,
    squad: Path | None = None,
    quiz: Path | None = None,
) -> Iterator["Suite"]:
    from snapframes.bench.showing import text_tokens
    from snapframes.bench.suites.suite import Recipe, sized_in_tokens

    if quiz:
        yield from _quizzes(quiz)
        return
    if (chars and tokens) or (transcript and squad):
        raise click.UsageError(
            f"give either {'--chars or --tokens' if chars and tokens else '--transcript or --squad'}"
        )
    make, count = _maker(profile, transcript, squad), partial(text_tokens, profile=profile)
    for seed in seeds:

        def of_size(size: int, seed: int = seed) -> "Suite":
            return make(Recipe(seed, size, questions, language))

        usual = 0 if transcript else _DEFAULT_CHARS
        suite = sized_in_tokens(of_size, tokens, count) if tokens else of_size(chars or usual)
        if suite.chars < (chars or 0) or (tokens and count(suite) < tokens):
            warn([f"{transcript or squad} is smaller than the size asked for, so all of it is used"])
        yield suite


def for_each(
    suites: Iterable["Suite"], conditions: Sequence["Condition"], make: Callable[["Suite", "Condition"], Made]
) -> tuple[list[Made], str]:
    """Return what `make` gives for each pair, and a message on those for which it failed. If all did, raise."""
    made: list[Made] = []
    errors: list[SnapframesError] = []
    for suite in suites:
        for condition in conditions:
            try:
                made.append(make(suite, condition))
            except SnapframesError as error:
                errors.append(error)
    if not made:
        raise errors[0] if errors else InputError("there are no questions to ask")
    warn(map(str, errors))
    left_out = f"{len(errors)} of {len(made) + len(errors)} readings could not be set up, and were left out"
    return made, left_out if errors else ""


def check_outputs(shown: dict[str, Any], inputs: Iterable[Path]) -> None:
    """`shown` has the values of `reporting`'s options."""
    if shown["chart"] and shown["chart"].suffix.lower() not in charts.ENDINGS:
        raise click.UsageError(f"--chart needs a name ending in {' or '.join(charts.ENDINGS)}")
    read = Inputs(map(str, inputs))
    for path in filter(None, (shown["chart"], shown["scores"])):
        read.check_apart(path)
        check_free(path, shown["force"])


def report(
    readings: Sequence["Reading"],
    tallies: Sequence["Tally"] = (),
    *,
    misses: bool = False,
    each: bool = False,
    chart: Path | None = None,
    scores: Path | None = None,
    force: bool = False,
    as_json: bool = False,
    more: "Json | None" = None,
) -> None:
    """`tallies` are those of quizzes whose readings are not at hand. With any quiz, the chart shows only quizzes."""
    from snapframes.bench.chart import comparison_chart, scores_chart
    from snapframes.bench.scores import pooled, scores_json
    from snapframes.bench.suites.suite import QUIZ
    from snapframes.bench.tables import tables
    from snapframes.bench.tallies import rows_of, tallies_json, tally_of

    fresh = [tally_of(reading) for reading in readings if reading.recipe.source == QUIZ]
    # Scores may be named beside the results that they were made from.
    tallies = [*(tally for tally in tallies if tally not in fresh), *fresh]
    pools, rows = pooled(readings, each=each), rows_of(tallies, each=each)
    files = []
    if scores:
        if not tallies:
            raise InputError("--scores is for the readings of quizzes, and there are none")
        files.append((scores, tallies_json(tallies)))
    if chart:
        files.append((chart, comparison_chart(rows, chart.suffix) if rows else scores_chart(pools, chart.suffix)))
    write_files(files, force)
    if unmarked := sum(tally.unmarked for tally in tallies):
        warn([f"`snapframes bench mark` has yet to look for paraphrases in {counted(unmarked, 'answer')}"])
    if as_json:
        quizzes = {"quizzes": [row.as_dict() for row in rows]} if rows else {}
        print_json(scores_json(pools) | quizzes | (more or {}))
        return
    for index, table in enumerate(tables(pools, rows, misses=misses)):
        if index:
            click.echo()
        print_table(table.headings, table.rows, text_columns=range(table.text_columns))
    read: list[Reading | Tally] = [*readings, *tallies]
    if ways := dict.fromkeys((one.reader, one.method) for one in read if one.reader or one.method):
        click.echo()
        print_table(("reader", "how it read"), ways, text_columns=(0, 1))
    for work, names in (("wrote the natural questions", "writer"), ("marked the paraphrases", "marker")):
        if models := ", ".join(dict.fromkeys(filter(None, (getattr(tally, names) for tally in tallies)))):
            click.echo(f"{printable(models)} {work}")


def _quizzes(path: Path) -> Iterator["Suite"]:
    from snapframes.bench.suites.quiz import load_quizzes

    context = click.get_current_context()
    for name in ("seeds", "questions", "chars", "tokens", "language", "transcript", "squad"):
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"a quiz has its own history and questions, so --quiz takes no --{name}")
    for quiz in load_quizzes(path):
        if not quiz.natural:
            warn([f"{quiz.name} has no natural questions; `snapframes bench write` adds them"])
        if quiz.natural or quiz.scripted:
            yield quiz.suite()


def _maker(profile: "Profile", transcript: str | None, squad: Path | None) -> Callable[["Recipe"], "Suite"]:
    from snapframes.bench.suites.squad import load_squad, squad_suite
    from snapframes.bench.suites.suite import generated_suite, planted_suite
    from snapframes.cli.session import read

    if transcript:
        return partial(planted_suite, transcript=read(transcript, profile).transcript)
    return partial(squad_suite, passages=load_squad(squad)) if squad else generated_suite
