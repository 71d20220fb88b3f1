"""`snapframes bench hindsight`."""

from collections import Counter
from functools import partial
from typing import Any

import click

from snapframes.cli import options
from snapframes.cli.batch import Job, Outcome, run
from snapframes.cli.selection import select
from snapframes.cli.terminal import counted, print_table

# No model is called, so a summary shows nothing, and a policy that writes one gets a lower bound.
_NO_SUMMARY = "A summary would stand here."


@click.command(
    "hindsight",
    epilog=options.examples(
        "snapframes bench hindsight logs",
        "snapframes bench hindsight logs -m gpt-5.5 -b 10% --shape dense --min-tokens 80k",
        "snapframes bench hindsight session.jsonl -b 60k --policy qwen --json",
    ),
)
@options.model_or_default
@click.option(
    "--budget",
    "-b",
    type=options.count_or_share,
    default="20%",
    show_default=True,
    metavar="N|N%",
    help="Tokens, or a share of each file's size.",
)
@options.shape
@options.policy
@options.max_frames
@options.recall_tool
@click.option("--tail", type=options.count_or_share, metavar="N|N%", help="Recent history to send as it came.")
@click.option("--min-tokens", type=options.count, metavar="N", help="Leave out files that are smaller.")
@options.files
@options.as_json
def command(files: tuple[str, ...], workers: int | None, as_json: bool, **settings: Any) -> None:
    """Replay logs with no model, and count what the agent went on to use that was still in sight.

    A need is a name, path or hash of eight characters or more, or a line of an edit, that a tool call uses and an
    earlier block held.
    """
    from snapframes.cli.session import check_settings

    check_settings(settings, dry_run=True)
    jobs = [Job(item, partial(_replay, item.file, **settings)) for item in select(files)]
    run(jobs, workers=workers, as_json=as_json, pool=_pooled, conclude=None if as_json else _print_pooled)


def _replay(
    file: str,
    *,
    model: str,
    budget: int | float,
    recall_tool: bool,
    min_tokens: int | None,
    as_text: bool,
    skip_broken: bool,
    **settings: Any,
) -> Outcome:
    from datetime import UTC, datetime

    from snapframes import Compactor, Policy, count_tokens, profile_for
    from snapframes.cli.session import read, with_tool
    from snapframes.replay.hindsight import hindsight

    profile = profile_for(model)
    source = read(file, profile, as_text=as_text, skip_broken=skip_broken)
    codec = source.codec_for(profile, profile.wire_format)
    body = source.body(codec, profile.model)
    tokens = count_tokens(body, profile, format=codec.name)
    if tokens < (min_tokens or 0):
        return Outcome({"tokens": tokens, "left_out": True}, [f"{tokens:,} tokens; left out"])
    budget = max(1, int(tokens * budget)) if isinstance(budget, float) else budget
    summarizer = (lambda _: _NO_SUMMARY) if Policy.load(settings["policy"] or "default").needs_model else None
    compactor = Compactor(profile, budget, typed=source.typed, summarizer=summarizer, **settings)
    if recall_tool:
        body = with_tool(body, codec, compactor.recall_tool(codec.name))
    figures = hindsight(body, codec.name, compactor, source.typed, datetime.now(UTC)).as_dict()
    names = figures["needs"]["names"]
    summary = f"{names['removed']:,} of {sum(names.values()):,} names removed within {budget:,} tokens"
    return Outcome({"tokens": tokens, "budget": budget, **figures}, [summary])


def _pooled(documents: list[dict[str, Any]]) -> dict[str, Any]:
    replayed = [document for document in documents if "needs" in document]
    needs: dict[str, Counter[str]] = {}
    for document in replayed:
        for kind, places in document["needs"].items():
            needs.setdefault(kind, Counter()).update(places)
    counts = {name: sum(each[name] for each in replayed) for name in ("turns", "unfit_turns", "passes", "rewrites")}
    bills = [document["dollars"] for document in replayed]
    return {"files": len(replayed), "needs": needs, **counts, "dollars": None if None in bills else sum(bills)}


def _print_pooled(total: dict[str, Any], _: object) -> None:
    needs = total["needs"].values()
    places = [place for place in next(iter(needs), ()) if place == "removed" or any(n[place] for n in needs)]
    rows = [
        (place, *(f"{count[place]:,} ({count[place] / max(1, count.total()):.2%})" for count in needs))
        for place in places
    ]
    if rows:
        print_table(("where it was", "names, paths and hashes", "lines of edits"), rows)
    click.echo(f"{counted(total['files'], 'file')}, {counted(total['turns'], 'turn')}.", nl=False)
    click.echo(f" Passes: {total['passes']:,}, of which {total['rewrites']:,} rewrote sealed history.")
    if total["unfit_turns"]:
        click.echo(f"{counted(total['unfit_turns'], 'turn')} could not fit; their needs count as removed.")
    if total["dollars"]:
        click.echo(f"The simulated bill is ${total['dollars']:,.2f}.")
