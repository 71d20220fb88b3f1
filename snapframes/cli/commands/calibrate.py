"""`snapframes calibrate`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import asking_models, benching, options
from snapframes.cli.files import check_free, write_file
from snapframes.cli.terminal import print_json, print_table, printable, warn
from snapframes.errors import InputError, SnapframesError

if TYPE_CHECKING:
    from snapframes.bench.run import Job, Run
    from snapframes.bench.suites.suite import Suite
    from snapframes.profiles.profile import Profile

_PATH = click.Path(path_type=Path)


def _share(value: str) -> float:
    share = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
    if not 0 < share <= 1:
        raise ValueError(f"{value!r} is not a share, such as 95% or 0.95")
    return share


@click.command(
    "calibrate",
    epilog=options.examples(
        "snapframes calibrate -m gpt-5.5 -o gpt.json",
        "snapframes calibrate -m my-model --base-url http://localhost:8000/v1 --window 128k -o mine.json",
        "snapframes compact session.jsonl -m gpt.json -b 60k -o request.json",
    ),
)
@options.model
@click.option("--out", "-o", type=_PATH, help="Where the profile goes. [default: MODEL.json]")
@click.option("--accuracy", type=_share, default="95%", metavar="N%", help="Exact answers needed. [default: 95%]")
@click.option("--seeds", type=benching.seed_list, default="1-2", metavar="LIST", help="One suite each. [default: 1-2]")
@benching.questions
@click.option("--chars", type=options.count, default="60k", metavar="N", help="A history's size. [default: 60k]")
@benching.language
@click.option("--results", type=_PATH, help="Keep the answers in this file, and go on from those in it.")
@asking_models.connection
@options.force
@options.as_json
def command(out: Path | None, accuracy: float, results: Path | None, force: bool, as_json: bool, **given: Any) -> None:
    """Measure how well a model reads each shape, check its billing, and write its profile."""
    from dataclasses import asdict, replace
    from datetime import date

    from snapframes.bench.billing_check import check_billing, probe_sizes
    from snapframes.bench.calibration import calibrated, climb
    from snapframes.profiles.files import profile_json
    from snapframes.wire.reply import Usage

    connection = asking_models.Connection.taken_from(given)
    profile = connection.profile()
    billing = profile.billing
    if billing is None:
        raise InputError(f"the profile of {profile.model} has no images; if the model reads them, give --like MODEL")
    out = out or Path(re.sub(r"[^\w.-]", "-", profile.model) + ".json")
    if out.suffix != ".json" or (results and results.resolve() == out.resolve()):
        raise click.UsageError("--out needs a name that ends in .json, and is not that of --results")
    check_free(out, force or connection.dry_run)
    purse = connection.purse(profile)
    reader = connection.reader(purse)
    run = asking_models.resumed(reader, results)
    suites = list(benching.chosen_suites(profile, **given))
    probes = [Usage(), *(Usage(billing.tokens(*size)) for size in probe_sizes(profile))]
    everything = [job for rung in _rungs(run, suites, profile) for job in rung]
    estimate = asking_models.announce(everything, purse, reader.batch, probes)
    if connection.dry_run:
        return print_json({"estimate": estimate}) if as_json else None

    check = check_billing(reader, profile, billing)
    # Frames are sized by the billing, so the shapes are read under the formula that the profile will have.
    purse.profile = replace(profile, billing=check.billing)
    rungs = _rungs(run, suites, purse.profile)
    step = asking_models.progress([job for rung in rungs for job in rung], reader.batch, purse)

    def read(jobs: Sequence["Job"]) -> None:
        run.work(jobs, connection.requests_at_once, step)
        if run.given_up:
            raise SnapframesError(next(iter(run.given_up.values())))

    ladder = climb(rungs, read, accuracy)
    made = calibrated(profile, ladder, check, date.today())
    write_file(out, profile_json(made).encode(), force)

    warn(made.notes)
    compared = [{**asdict(probe), "predicted": probe.predicted(billing)} for probe in check.probes]
    facts: dict[str, Any] = {"out": str(out), "shape": ladder.shape or None, "evidence": made.shape_evidence}
    facts["estimate"] = estimate
    facts |= {"billing": {"verdict": check.verdict, "probes": compared}, "ladder": list(map(asdict, made.ladder))}
    readings = [reading for score in ladder.scores for reading in score.readings]
    benching.report(readings, as_json=as_json, more=facts | {"dollars": None if purse.cap is None else purse.spent})
    if not as_json:
        if compared:
            _print_probes(compared)
        if made.ladder:
            _print_ladder(made)
        well = f"was read at {accuracy * 100:g}% or better"
        verdict = f"{ladder.shape} {well}" if ladder.shape else f"no shape {well}, so this model gets no frames"
        click.echo(f"\n{check.summary}\n{printable(str(out))}: {verdict}; give this file as the model")
    return None


def _rungs(run: "Run", suites: Sequence["Suite"], profile: "Profile") -> list[list["Job"]]:
    from snapframes.bench.calibration import shapes_to_try
    from snapframes.bench.conditions import FRAMES, Condition

    conditions = [Condition(FRAMES, shape) for shape in shapes_to_try(profile)]
    return [[run.job(suite, one, profile) for suite in suites] for one in conditions]


def _print_ladder(profile: "Profile") -> None:
    rows, use = [], "if it is named"
    for grade in profile.ladder:
        if grade.shape == profile.shape:
            rows.append([grade.shape, f"{grade.fidelity:.2f}", "by default"])
            use = "in place of deleting"
        else:
            rows.append(
                [grade.shape, f"{grade.fidelity:.2f}", f"{use}, with the recall tool" if grade.needs_recall else use]
            )
    click.echo()
    print_table(("shape", "fidelity", "used"), rows, text_columns=(0, 2))


def _print_probes(compared: Sequence[dict[str, int]]) -> None:
    click.echo()
    rows = ([f"{row['width']}x{row['height']}", f"{row['predicted']:,}", f"{row['billed']:,}"] for row in compared)
    print_table(("image", "predicted", "billed"), rows)
