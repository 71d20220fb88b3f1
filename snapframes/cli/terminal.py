"""Writing to the terminal. Transcript text must not be able to steer it."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import click

from snapframes.transcript.json_values import bytes_as_base64

if TYPE_CHECKING:
    from rich.console import Console

# A pipe has no width, and a row is easier to search if it is not wrapped.
_PIPE_COLUMNS = 400


@dataclass(slots=True)
class Said:
    """What one run has told the user. While `held` is a list, warnings go into it and not to the terminal."""

    held: list[str] | None = None
    warnings: set[str] = field(default_factory=set)
    printed_json: bool = False


_said = Said()


@contextmanager
def saying(said: Said) -> Iterator[None]:
    global _said
    earlier, _said = _said, said
    try:
        yield
    finally:
        _said = earlier


def printable(text: str) -> str:
    """One line, with control and invisible characters spelled out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def warn(warnings: Iterable[str], *, about: str = "") -> None:
    """Each warning is given once in a run, whatever it is `about`."""
    for warning in warnings:
        if warning not in _said.warnings:
            _said.warnings.add(warning)
            text = f"{about}: {warning}" if about else warning
            if _said.held is None:
                _print_notice("warning", "yellow", text)
            else:
                _said.held.append(text)


def print_error(message: str) -> None:
    _print_notice("error", "red", message)


def print_json(value: Any) -> None:
    text = json.dumps(value, indent=2, default=bytes_as_base64)
    _said.printed_json = True
    click.echo(text)


def print_exactly(text: str) -> None:
    """As UTF-8, since a text stream could change the encoding and line ends, and click would strip colour codes."""
    try:
        # Lone surrogates usually stand for bytes that were not UTF-8.
        data = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        data = text.encode("utf-8", "surrogatepass")
    click.echo(data, nl=False)


def print_lines(text: str) -> None:
    """Line breaks and tabs stay, and all else that could steer a terminal is spelled out."""
    lines = text.removesuffix("\n").split("\n")
    print_exactly("".join("\t".join(map(printable, line.split("\t"))) + "\n" for line in lines))


def print_paragraph(text: str, *, err: bool = False) -> None:
    """A terminal gets it broken between words, and a pipe on one line."""
    text = printable(text)
    if (sys.stderr if err else sys.stdout).isatty():
        text = textwrap.fill(text, shutil.get_terminal_size().columns, break_on_hyphens=False)
    click.echo(text, err=err)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: Sequence[int] = (0,)) -> None:
    """Columns other than `text_columns` hold numbers and are aligned right."""
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if index in text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = _console(stderr=False)
    console.width = console.width if console.is_terminal else _PIPE_COLUMNS
    console.print(table)


@contextmanager
def progress_bar(total: int, noun: str) -> Iterator[Callable[[], None]]:
    """Gives the function that counts one more as done. The bar is on standard error, if that is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), noun, TimeRemainingColumn()
    with Progress(*columns, console=_console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=total)
        yield lambda: progress.advance(task)


def _print_notice(kind: str, colour: str, text: str) -> None:
    prefix = click.style(f"{kind}:", fg=colour) if _has_colour() else f"{kind}:"
    click.echo(f"{prefix} {printable(text)}", err=True)


def _has_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, color_system="auto" if _has_colour() else None)
