"""`snapframes plan`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.terminal import print_json, print_table, warn

if TYPE_CHECKING:
    from snapframes.compaction.report import Report
    from snapframes.plan.state import Decision


@click.command("plan")
@click.argument("file")
@options.budgeting
@click.option("--blocks", is_flag=True, help="List every block.")
@options.as_json
def command(file: str, blocks: bool, as_json: bool, **settings: Any) -> None:
    """Show what compact would do: tokens, dollars, and what goes where and why."""
    from snapframes.cli.session import compactor_for

    session = compactor_for(file, **settings)
    report = session.compactor.plan(session.body, format=session.format)
    warn(report.warnings)
    if as_json:
        print_json({**report.as_dict(), "dollars": report.dollars()})
        return
    click.echo(f"{report.model}, budget {report.budget:,}, {report.frames} frames. All figures are estimates.\n")
    _print_totals(report)
    click.echo()
    _print_fates(report, blocks)
    if saved := ", ".join(f"{step} {tokens:,}" for step, tokens in report.savings.items() if tokens):
        click.echo(f"\nTokens saved: {saved}.")
    click.echo(
        f"Out of the model's sight: {report.lost_chars:,} of {sum(b.chars for b in report.blocks):,} characters."
    )


def _print_totals(report: "Report") -> None:
    rows = [("input tokens", f"{report.tokens_before:,}", f"{report.tokens_after:,}")]
    if dollars := report.dollars():
        rows.append(("a request, uncached", f"${dollars['before']:.4f}", f"${dollars['after']:.4f}"))
        rows.append(("a request, cached", f"${dollars['before_cached']:.4f}", f"${dollars['after_cached']:.4f}"))
        rows.append(("rewriting the cache, once", "", f"${dollars['cache_rewrite']:.4f}"))
    print_table(("", "before", "after"), rows)


def _print_fates(report: "Report", each_block: bool) -> None:
    groups: dict[tuple[str, ...], list[Decision]] = defaultdict(list)
    for block in report.blocks:
        groups[block.fate.value, block.reason, block.label * each_block].append(block)
    rows = [
        (
            fate,
            reason,
            label or (f"{len(blocks)} of #{blocks[0].number}-#{blocks[-1].number}" if blocks[1:] else blocks[0].label),
            f"{sum(block.chars for block in blocks):,}",
            f"{sum(block.tokens_before for block in blocks):,}",
            f"{sum(block.tokens_after for block in blocks):,}",
        )
        for (fate, reason, label), blocks in groups.items()
    ]
    print_table(("fate", "why", "blocks", "characters", "tokens before", "after"), rows, text_columns=(0, 1, 2))
