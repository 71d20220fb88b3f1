"""The `snapframes` group: finds a command's module, and ends every run with a fitting message and exit status."""

import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from typing import Any, NoReturn

import click

from snapframes import __version__
from snapframes.cli import commands, options
from snapframes.cli.failures import FAILED, USAGE, failure_of, warnings_in_our_format
from snapframes.cli.terminal import Said, print_error, print_json, saying


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{commands.__name__}.{cmd_name}").command if cmd_name in self.list_commands(ctx) else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = "".join(f" Did you mean {name}?" for name in get_close_matches(args[0], names, 1))
            ctx.fail(f"No such command {args[0]!r}.{near}")
        return super().resolve_command(ctx, args)

    def main(self, args: Sequence[str] | None = None, *positional: Any, **named: Any) -> NoReturn:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # A console that lacks a character shows its code, and the run goes on.
                stream.reconfigure(errors="backslashreplace")
        said, named["standalone_mode"] = Said(), False
        # Click would expand wildcards and variables in every word, a search or a goal included.
        named["windows_expand_args"] = False
        with saying(said), warnings_in_our_format():
            try:
                status: int | None = super().main(args, *positional, **named)
            except click.exceptions.NoArgsIsHelpError as error:
                error.show()
                status = USAGE
            except (Exception, KeyboardInterrupt) as error:
                # Read from the words themselves, since the failure may be that they cannot be parsed.
                wants_json = "--json" in takewhile("--".__ne__, sys.argv[1:] if args is None else args)
                status = _fail(error, as_json=wants_json and not said.printed_json)
        sys.exit(status if _flushed() else status or FAILED)


def _fail(error: BaseException, *, as_json: bool) -> int:
    failure = failure_of(error)
    with suppress(OSError):
        print_error(failure.message)
    if as_json:
        with suppress(OSError):
            print_json(failure.as_dict())
    return failure.status


def _flushed() -> bool:
    """Output that cannot be written is dropped, or the interpreter would try again and complain as it exits."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return False
    return True


@click.group(
    cls=_Group,
    name="snapframes",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=options.examples(
        "snapframes savings ~/.claude/projects",
        "snapframes plan session.jsonl -b 60k",
        "snapframes compact session.jsonl -b 60k -o request.json",
        "snapframes view session.jsonl -b 60k -o page.html",
        'eval "$(_SNAPFRAMES_COMPLETE=bash_source snapframes)"   # completion; or zsh_source',
    )
    + "\n\nExit status: 0 done, 1 bad input or failure, 2 usage, 3 cannot fit.",
)
@click.version_option(__version__, prog_name="snapframes")
def main() -> None:
    """Fit a long agent transcript into a token budget by drawing its old part as dense PNG frames."""
