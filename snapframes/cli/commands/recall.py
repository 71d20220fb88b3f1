"""`snapframes recall`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.terminal import print_exactly, print_json, print_lines, printable, warn

if TYPE_CHECKING:
    from snapframes.archive.search import Hit
    from snapframes.transcript.history import Block


@click.command(
    "recall",
    epilog=options.examples(
        "snapframes recall session.jsonl --search 9f2c41d07b3e",
        "snapframes recall run.db --block 12 --lines 40-80",
        "snapframes recall run.db --block 12 --conversation ticket-42 > output.txt",
    ),
)
@options.archive_or_log
@click.option("--search", "-s", metavar="TEXT", help="Find this text, or failing that something near it.")
@click.option("--block", type=int, metavar="N", help="Print block #N.")
@click.option("--lines", metavar="A-B", help="Only these lines of the block: 40, 40-80 or 40-.")
@click.option("--conversation", help="Its name, if the archive has several.")
@options.as_json
def command(
    archive: str,
    search: str | None,
    block: int | None,
    lines: str | None,
    conversation: str | None,
    as_json: bool,
    **log: Any,
) -> None:
    """Get exact text back from an archive or a log.

    An archive is a SQLite file, or an s3:// or postgresql:// address. A log is a transcript in any supported format.
    A block goes to a pipe or a file exactly as it was. On a terminal, its control characters are spelled out.
    """
    from snapframes.archive.archive import Archive, chosen_conversation
    from snapframes.cli.recalling import check_flags, is_log, log_recall

    if (search is None) == (block is None):
        raise click.UsageError("give either --search TEXT or --block N")
    if lines is not None and block is None:
        raise click.UsageError("--lines goes with --block")
    check_flags(archive, conversation, **log)
    if is_log(archive):
        recall = log_recall(archive, **log)
    else:
        with Archive(archive) as opened:
            recall = opened.recall(chosen_conversation(opened, conversation))
    if search is not None:
        _print_hits(recall.search(search), search, as_json)
    elif block is not None:
        _print_block(recall.block(block), lines, as_json)


def _print_hits(hits: "list[Hit]", query: str, as_json: bool) -> None:
    from snapframes.archive.search import MOST_HITS

    exact = bool(hits) and hits[0].matched == query
    if as_json:
        print_json({"exact": exact, "complete": len(hits) < MOST_HITS, "hits": [asdict(hit) for hit in hits]})
        return
    if not exact:
        warn(["no exact match; these are near" if hits else "no match, exact or near"])
    if len(hits) >= MOST_HITS:
        warn([f"only the first {MOST_HITS} matches are listed"])
    print_exactly("".join(f"{hit.label}, line {hit.line}: {printable(hit.context)}\n" for hit in hits))


def _print_block(block: "Block", wanted: str | None, as_json: bool) -> None:
    from snapframes.archive.recall import lines_of

    lines = lines_of(block.text, wanted)
    if as_json:
        facts = {"block": block.number, "label": block.label, "kind": block.kind, "tool": block.tool}
        span = {"first_line": lines.first, "last_line": lines.last, "total_lines": lines.total}
        attachments = [{"mime": media.mime, "data": media.data, "url": media.url} for media in block.part.media]
        print_json({**facts, **span, "text": lines.text, "attachments": attachments})
        return
    if block.part.media:
        warn([f"the block also has {len(block.part.media)} attachment(s), which --json includes"])
    if sys.stdout.isatty():
        print_lines(lines.text)
    else:
        print_exactly(lines.text)
