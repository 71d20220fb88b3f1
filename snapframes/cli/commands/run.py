"""`snapframes run`."""

import logging
import os
import shutil
import tempfile
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapframes.cli import options
from snapframes.cli.proxying import choices_and_storage, logging_to, proxy_options
from snapframes.cli.terminal import counted, printable, warn
from snapframes.errors import InputError

if TYPE_CHECKING:
    from snapframes.proxy.tallies import Totals

_AGENTS = ("claude", "codex", "gemini", "opencode")
_MOST_LOG_BYTES = 5_000_000


@click.command(
    "run",
    context_settings={"allow_interspersed_args": False},
    epilog=options.examples(
        "snapframes run -- claude",
        'snapframes run --budget 100k -- codex exec "Make the tests pass"',
    ),
)
@proxy_options
@click.argument("words", metavar=f"-- {'|'.join(_AGENTS)} [ARGS]", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...], upstream: str | None, **settings: Any) -> int:
    """Start a coding agent through the proxy, with the recall tool and the misread check.

    None of the agent's settings is edited. A gateway that they name stays the upstream.
    """
    name = Path(words[0]).stem.lower()
    if name not in _AGENTS:
        raise InputError(f"run starts {', '.join(_AGENTS)}; point {words[0]!r} at `snapframes proxy` yourself")
    if not (program := shutil.which(words[0])):
        raise InputError(f"{words[0]} was not found; install it, or give its path")

    from snapframes.proxy.access import Access, Caller
    from snapframes.proxy.agents import AGENTS
    from snapframes.proxy.agents.launch import Invocation
    from snapframes.proxy.agents.process import run_in_our_place
    from snapframes.proxy.server import Proxy, address_of, data_folder, listen
    from snapframes.proxy.tallies import total
    from snapframes.proxy.upstreams import checked_upstream

    # The agent has the terminal, so the log goes to a file.
    log = _CountingFile(data_folder() / "run.log", maxBytes=_MOST_LOG_BYTES, backupCount=1, encoding="utf-8")
    with listen("127.0.0.1", 0) as listener, tempfile.TemporaryDirectory(prefix="snapframes-") as folder:
        upstream = None if upstream is None else checked_upstream(upstream)
        invocation = Invocation(program, words[1:], dict(os.environ), address_of(listener), upstream, Path(folder))
        with AGENTS[name](invocation) as launch, logging_to(log):
            proxy = Proxy(Access(invocation.callers), *choices_and_storage(settings), checks_calls=False)
            with proxy.archive:
                with proxy.serving(listener):
                    _say(f"{name} runs through the proxy, whose page is {invocation.own_url}/")
                    status = run_in_our_place([program, *launch.arguments], invocation.environment_for(launch))
                served = proxy.tallies.own(Caller())
    _say(_summary(total(served.values())) if served else f"no turn of {name} for a known model came through the proxy")
    if log.warnings:
        warn([f"{counted(log.warnings, 'warning')} went to {log.baseFilename}"])
    return status


class _CountingFile(RotatingFileHandler):
    warnings = 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warnings += 1
        super().emit(record)


def _say(text: str) -> None:
    click.echo(f"snapframes: {printable(text)}", err=True)


def _summary(totals: "Totals") -> str:
    if not totals.turns:
        return "no turn that came through the proxy got an answer"
    turns = counted(totals.turns, "turn")
    if totals.tokens_before == totals.tokens_after and not totals.passes:
        return f"{turns} went out unchanged" + ("" if totals.failures else ", as no pass was due")
    tokens = f"{totals.tokens_after:,} input tokens in place of about {totals.tokens_before:,}"
    saved = totals.dollars_before - totals.dollars_after
    dollars = f"; about ${abs(saved):,.2f} {'lost' if saved < 0 else 'saved'} at list prices"
    passes = f"{totals.passes:,} {'pass' if totals.passes == 1 else 'passes'}"
    return f"{turns} with {passes} sent {tokens}{dollars if totals.dollars_before else ''}"
