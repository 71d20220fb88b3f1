"""The `snapframes` group: finds a command's module, and turns our errors into one line and an exit status."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from snapframes import __version__
from snapframes.cli import commands
from snapframes.cli.terminal import printable
from snapframes.errors import CannotFitError, SnapframesError

_FAILED, _CANNOT_FIT = 1, 3


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{commands.__name__}.{cmd_name}").command if cmd_name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SnapframesError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            ctx.exit(_CANNOT_FIT if isinstance(error, CannotFitError) else _FAILED)


@click.group(cls=_Group, name="snapframes", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="snapframes")
def main() -> None:
    """Fit a long agent transcript into a token budget by drawing its old part as dense PNG frames."""
