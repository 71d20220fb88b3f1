"""What `snapframes savings` prints."""

from collections.abc import Mapping

import click

from snapframes.cli.terminal import counted, print_paragraph, print_table
from snapframes.compaction.sentences import share
from snapframes.replay.savings import (
    AS_IT_WAS,
    COMPACTING,
    DEFAULTS,
    DENSE,
    WAYS,
    dollars_lost,
    error_in,
    money,
    signed_share,
)
from snapframes.transcript.message import Json

_LOSS_MARK = "!"


def print_savings(total: Json, documents: Mapping[str, Json], files_given: int) -> None:
    """`documents` are those of the files that were replayed, by name."""
    if len(documents) > 1:
        _print_files(documents)
    _print_total(total)
    print_paragraph("Shaking alone draws no frames, and removes history to stay as small as the defaults.")
    click.echo()
    method = _method(total, documents, files_given)
    for paragraph in filter(None, (_verdict(total), _unfit(total, documents), method, _check(total), _advice(total))):
        print_paragraph(paragraph)


def _print_files(documents: Mapping[str, Json]) -> None:
    def bill(document: Json, way: str) -> str:
        mark = _LOSS_MARK if dollars_lost(document, way) else ""
        return mark + money(document["ways"][way]["dollars"])

    dearest_last = sorted(documents.items(), key=lambda named: named[1]["dollars_before"])
    rows = [
        (
            name,
            *(bill(document, way) for way in WAYS),
            " ".join(f"{share(document['ways'][way]['in_sight']):>4}" for way in COMPACTING),
        )
        for name, document in dearest_last
    ]
    print_table(("file", "as it was", "defaults", "dense", "shaking", "in sight"), rows)
    print_paragraph(f"{_LOSS_MARK} marks a loss. In sight is for defaults, dense and shaking, in that order.")
    click.echo()


def _print_total(total: Json) -> None:
    before, has_many = total["dollars_before"], total["files"] > 1
    rows = []
    for way, name in WAYS.items():
        figures, lost = total["ways"][way], total["losses"].get(way)
        change = signed_share(figures["dollars"] / before - 1) if way != AS_IT_WAS and before else ""
        row = [name, money(figures["dollars"]), change, share(figures["in_sight"]), f"{figures['passes']:,}"]
        row.append(f"{figures['peak_tokens']:,}")
        if has_many:
            row.append(
                f"{money(lost['dollars'])} in {counted(lost['files'], 'file')}" if lost and lost["files"] else ""
            )
        rows.append(row)
    headings = ["simulated", "bill", "change", "in sight", "passes", "peak tokens"]
    print_table([*headings, "losses"] if has_many else headings, rows)


def _verdict(total: Json) -> str:
    # The difference is that of the figures in the table.
    before, after = round(total["dollars_before"], 2), round(total["dollars_after"], 2)
    defaults = total["ways"][DEFAULTS]
    if after <= before:
        verdict = f"The proxy's defaults would have saved {money(before - after)} of {money(before)}."
    else:
        verdict = f"The proxy's defaults would have cost {money(after - before)} more, on a bill of {money(before)}."
    if not defaults["passes"]:
        why = "" if defaults["unfit_turns"] else ": every request fitted, and no pass would have paid"
        verdict = f"The proxy's defaults would have changed nothing{why}."
    return verdict


def _unfit(total: Json, documents: Mapping[str, Json]) -> str:
    if not (turns := total["ways"][DEFAULTS]["unfit_turns"]):
        return ""
    unfit = (document for document in documents.values() if document["ways"][DEFAULTS]["unfit_turns"])
    fixed = max(omitted["fixed_tokens"] for document in unfit for omitted in document["omitted"])
    cause = f" The bills show up to {fixed:,} tokens, such as the system prompt and tools, that no pass can shrink."
    return f"{counted(turns, 'request')} could not fit the budget and went out unchanged.{cause if fixed else ''}"


def _method(total: Json, documents: Mapping[str, Json], files_given: int) -> str:
    models = list(dict.fromkeys(model for document in documents.values() for model in document["models"]))
    files = counted(files_given, "file")
    if len(documents) < files_given:
        files = f"{len(documents):,} of {files}"
    return (
        f"This is a simulation of {counted(total['ways'][AS_IT_WAS]['turns'], 'turn')} in {files}, at the list prices "
        f"of {models[0] if len(models) == 1 else counted(len(models), 'model')}. It assumes that the agent would have "
        "done the same with frames as with text."
    )


def _check(total: Json) -> str:
    check = total["check"]
    if (error := error_in(check, "dollars")) is None:
        return "There is no recorded usage for this model to check it against."
    recorded = f"the usage recorded for {counted(check['turns'], 'turn')} comes to {money(check['recorded_dollars'])}"
    simulated = f"{money(check['simulated_dollars'])} ({signed_share(error)})"
    return f"As a check, {recorded}, and their simulation to {simulated}."


def _advice(total: Json) -> str:
    if round(total["ways"][DENSE]["dollars"], 2) >= round(total["dollars_after"], 2):
        return ""
    return "Before you choose `--shape dense`, see how well your model reads it: `snapframes calibrate` measures that."
