"""`snapframes plan`."""

from collections import defaultdict
from functools import partial
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.selection import select
from snapframes.cli.terminal import counted, print_table, printable


@click.command(
    "plan",
    epilog=options.examples(
        "snapframes plan session.jsonl -b 60k",
        "snapframes plan session.jsonl -m gemini-3.8-flash -b 60k --pin 12 --blocks",
        "snapframes plan logs -m gpt-5.5 -b 60k --json",
    ),
)
@options.budgeting
@click.option("--blocks", is_flag=True, help="List every block, and why it got its fate.")
@options.files
@options.as_json
def command(files: tuple[str, ...], blocks: bool, workers: int | None, as_json: bool, **settings: Any) -> None:
    """Show the tokens, the dollars, and what compact would put where.

    FILE is a transcript in any supported format, plain text, a folder of them, or - for standard input.
    """
    from snapframes.cli.session import check_settings

    check_settings(settings, dry_run=True)
    items = select(files)
    jobs = [Job(item, partial(_plan, item.file, settings)) for item in items]
    in_full = blocks or not items[0].name
    run(jobs, workers=workers, as_json=as_json, show=partial(_print_plan, each_block=blocks) if in_full else None)


def _plan(file: str, settings: dict[str, Any]) -> Outcome:
    from snapframes.cli.session import compactor_for
    from snapframes.cli.telling import advice_for, summary_of

    report = compactor_for(file, **settings).plan()
    document = {**report.as_dict(), "dollars": report.dollars()}
    return Outcome(document, summary_of(report, briefly=True), advice=advice_for(report))


def _print_plan(plan: dict[str, Any], *, each_block: bool) -> None:
    from snapframes.compaction import sentences

    frames = counted(plan["frames"], "frame")
    click.echo(f"{printable(plan['model'])}, budget {plan['budget']:,}, {frames}. All figures are estimates.\n")
    _print_totals(plan)
    click.echo()
    _print_fates(plan["blocks"], each_block)
    click.echo()
    if plan["shapes"]:
        rows = ((name, *(f"{figure:,}" for figure in use.values())) for name, use in plan["shapes"].items())
        print_table(("shape", "frames", "tokens", "characters"), rows)
        click.echo()
    if not plan["compacted"]:
        click.echo("Nothing would change: the request fits the budget.")
    if saved := sentences.saved_by(plan["savings"]):
        click.echo(saved)
    chars = {block["number"]: block["chars"] for block in plan["blocks"]}
    click.echo(sentences.in_sight(chars, plan["lost_chars"], plan["lost_attachments"]))


def _print_totals(plan: dict[str, Any]) -> None:
    rows = [("input tokens", f"{plan['tokens_before']:,}", f"{plan['tokens_after']:,}")]
    if dollars := plan["dollars"]:
        rows.append(("a request, uncached", f"${dollars['before']:.4f}", f"${dollars['after']:.4f}"))
        rows.append(("a request, cached", f"${dollars['before_cached']:.4f}", f"${dollars['after_cached']:.4f}"))
        rows.append(("rewriting the cache, once", "", f"${dollars['cache_rewrite']:.4f}"))
    print_table(("", "before", "after"), rows)


def _print_fates(blocks: list[dict[str, Any]], each_block: bool) -> None:
    groups: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for block in blocks:
        # A report stores a removed block's fate as `note`, after what may stand in its place.
        fate = "removed" if block["fate"] == "note" else str(block["fate"])
        if block["shape"]:
            fate += f" ({block['shape']})"
        groups[fate, block["reason"], block["label"] if each_block else ""].append(block)
    rows = [
        (
            fate,
            reason,
            f"{len(group)} of #{group[0]['number']}-#{group[-1]['number']}" if group[1:] else group[0]["label"],
            *(f"{sum(block[size] for block in group):,}" for size in ("chars", "tokens_before", "tokens_after")),
        )
        for (fate, reason, _), group in groups.items()
    ]
    print_table(("fate", "why", "blocks", "characters", "tokens before", "after"), rows, text_columns=(0, 1, 2))
