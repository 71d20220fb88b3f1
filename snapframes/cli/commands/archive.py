"""`snapframes archive`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.files import Inputs, check_free, write_file
from snapframes.cli.terminal import print_json, print_table, printable
from snapframes.transcript.json_values import bytes_as_base64

if TYPE_CHECKING:
    from snapframes.archive.archive import Archive


def _age(value: str) -> str:
    from snapframes.archive.retention import seconds_of

    seconds_of(value)
    return value


@click.group(
    "archive",
    epilog=options.examples(
        "snapframes archive list run.db",
        "snapframes archive restore run.db --out original.json",
        "snapframes archive delete run.db --conversation ticket-42",
        "snapframes archive prune run.db --older-than 30d",
    ),
)
def command() -> None:
    """List, restore, delete and prune an archive's conversations.

    ARCHIVE is a SQLite file, s3://bucket/prefix or postgresql://host/database.
    """


@command.command(
    "list",
    epilog=options.examples("snapframes archive list run.db", "snapframes archive list s3://bucket/agents --json"),
)
@click.argument("archive")
@options.as_json
def list_conversations(archive: str, as_json: bool) -> None:
    """Show each conversation, with its messages, its passes and the time of the last."""
    from snapframes.archive.archive import Archive

    with Archive(archive) as opened:
        rows = [_summary(opened, name) for name in opened.conversations()]
    if as_json:
        print_json({"conversations": rows})
    else:
        cells = [["unreadable" if value is None else str(value) for value in row.values()] for row in rows]
        print_table(("conversation", "messages", "passes", "updated"), cells, text_columns=(0, 3))


@command.command(
    "restore",
    epilog=options.examples(
        "snapframes archive restore run.db --out original.json",
        "snapframes archive restore run.db --conversation ticket-42 | jq .messages",
    ),
)
@click.argument("archive")
@click.option("--conversation", help="Its name, if the archive has several.")
@click.option("--out", "-o", type=click.Path(path_type=Path), help="Where the body goes. [default: standard output]")
@options.force
@options.as_json
def restore(archive: str, conversation: str | None, out: Path | None, force: bool, as_json: bool) -> None:
    """Write the original request body, as it stood at the last pass."""
    from snapframes.archive.archive import Archive, chosen_conversation

    if out:
        Inputs([archive]).check_apart(out)
        check_free(out, force)
    with Archive(archive) as opened:
        name = chosen_conversation(opened, conversation)
        body = json.dumps(opened.restore(name), default=bytes_as_base64)
    if out is None:
        click.echo(body)
        return
    write_file(out, body.encode(), force)
    if as_json:
        print_json({"conversation": name, "out": str(out)})
    else:
        click.echo(printable(f"{out}: the original history of {name!r}"))


@command.command(
    "delete",
    epilog=options.examples(
        "snapframes archive delete run.db --conversation ticket-42",
        "snapframes archive delete s3://bucket/agents --conversation ticket-42 --json",
    ),
)
@click.argument("archive")
@click.option("--conversation", required=True, help="The one to delete. It must be named, even if it is the only one.")
@options.as_json
def delete(archive: str, conversation: str, as_json: bool) -> None:
    """Delete a conversation's originals, frames and passes, for good."""
    from snapframes.archive.archive import Archive

    with Archive(archive) as opened:
        opened.delete(conversation)
    if as_json:
        print_json({"deleted": conversation})
    else:
        click.echo(printable(f"deleted {conversation!r}"))


@command.command(
    "prune",
    epilog=options.examples(
        "snapframes archive prune run.db --older-than 30d",
        "snapframes archive prune postgresql://db.internal/agents --older-than 12h --dry-run",
    ),
)
@click.argument("archive")
@click.option("--older-than", required=True, type=_age, metavar="AGE", help="Such as 90min, 12h, 30d or 8w.")
@click.option("--dry-run", is_flag=True, help="Name the conversations, and delete nothing.")
@options.as_json
def prune(archive: str, older_than: str, dry_run: bool, as_json: bool) -> None:
    """Delete, for good, the conversations whose last pass is older than AGE. Others may go on writing."""
    from snapframes.archive.archive import Archive

    with Archive(archive) as opened:
        names = opened.prune(older_than, dry_run=dry_run)
    if as_json:
        print_json({"pruned": names, "dry_run": dry_run})
        return
    for name in names:
        click.echo(printable(f"{'would delete' if dry_run else 'deleted'} {name!r}"))
    if not names:
        click.echo(printable(f"no conversation is older than {older_than}"))


def _summary(archive: "Archive", name: str) -> dict[str, Any]:
    from snapframes.archive.log import Log

    log = Log(archive.store, name)
    log.refresh()
    made = log.passes[-1] if log.passes else None
    updated = made and datetime.fromtimestamp(made.time, UTC).isoformat(timespec="seconds")
    return {"name": name, "messages": made and made.seen, "passes": len(log.passes), "updated": updated}
