"""`snapframes mcp`."""

import sys
from pathlib import Path
from typing import Any

import click

from snapframes import __version__
from snapframes.cli import options
from snapframes.cli.terminal import print_json


@click.command(
    "mcp",
    epilog=options.examples(
        "snapframes mcp run.db",
        "snapframes mcp session.jsonl",
        "snapframes mcp s3://bucket/agents --conversation ticket-42",
        "snapframes mcp run.db --json > .mcp.json",
    ),
)
@options.archive_or_log
@click.option("--conversation", help="The one to serve, if the archive has several.")
@click.option("--json", "as_json", is_flag=True, help="Print the entry for a client's settings, and do not serve.")
def command(archive: str, conversation: str | None, as_json: bool, **log: Any) -> None:
    """Serve recall and search on one conversation to an MCP client, over stdio.

    The conversation is in an archive, or is a log. A log is read again whenever it has changed.
    """
    from snapframes.archive.archive import Archive, chosen_conversation
    from snapframes.archive.mcp_server import one_conversation, serve
    from snapframes.cli.recalling import check_flags, is_log

    check_flags(archive, conversation, **log)
    if is_log(archive):
        _serve_log(archive, as_json, **log)
        return
    with Archive(archive) as opened:
        name = chosen_conversation(opened, conversation)
        if as_json:
            _print_entry(archive if "://" in archive else _absolute(archive), f"--conversation={name}")
        else:
            serve(one_conversation(opened, name), __version__)


def _serve_log(file: str, as_json: bool, model: str | None, as_text: bool, skip_broken: bool) -> None:
    from snapframes.archive.mcp_server import serve
    from snapframes.cli.recalling import GrowingLog

    path = Path(_absolute(file))
    if file == "-" or not path.is_file():
        raise click.UsageError("mcp needs the log in a file, which it can read again")
    log = GrowingLog(path, model, as_text=as_text, skip_broken=skip_broken)
    if not as_json:
        serve(log.recall_for, __version__)
        return
    named = _absolute(model) if model and model.endswith(".json") else model
    flags = {f"--model={named}": model, "--text": as_text, "--skip-broken-lines": skip_broken}
    _print_entry(str(path), *(flag for flag, is_given in flags.items() if is_given))


def _absolute(file: str) -> str:
    return str(Path(file).expanduser().absolute())


def _print_entry(*arguments: str) -> None:
    entry = {"command": sys.executable, "args": ["-m", "snapframes", "mcp", *arguments]}
    print_json({"mcpServers": {"snapframes": entry}})
