"""From the paths that a user gives to the files to work on, each with an output name of its own."""

# The checks in os.path never raise, and abspath follows no link, so names stay as they were given.
# ruff: noqa: PTH100, PTH112, PTH113
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import click

from snapframes.cli.terminal import counted, warn
from snapframes.errors import InputError

STANDARD_STREAM = "-"
# What agents keep beside their logs, and what we write ourselves.
_NOT_TRANSCRIPTS = frozenset(
    {".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".html", ".zip", ".db", ".sqlite", ".sqlite3", ".pyc", ".lock"}
)
# Aider's history is a hidden file.
_READ_THOUGH_HIDDEN = (".history.md", ".jsonl")
# File systems allow 255, and a number and a suffix are added.
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True, slots=True)
class Item:
    """`name` is empty for a file that was given alone."""

    file: str
    name: str = ""

    def place(self, out: Path, suffix: str = "") -> Path:
        """`out` is the output itself for a file given alone, and otherwise the folder for all outputs."""
        return out / f"{self.name}{suffix}" if self.name else out


def select(paths: Sequence[str], outputs: Iterable[str | Path | None] = ()) -> list[Item]:
    """A folder stands for the files under it, but for those in `outputs`, so that a second run finds the same ones."""
    folders = [path for path in paths if path != STANDARD_STREAM and os.path.isdir(path)]
    if len(paths) == 1 and not folders:
        return [Item(paths[0])]
    written = {os.path.realpath(path) for path in outputs if path}
    unique: dict[str, str] = {}
    for path in paths:
        for file in _files_under(path, written) if path in folders else [path]:
            unique.setdefault(os.path.realpath(file), file)
    if not unique:
        raise InputError(f"there are no transcripts in {', '.join(folders)}; name a file, or a folder that has some")
    files = list(unique.values())
    shared = _shared_depth([_parts(p) if p in folders else _parts(p)[:-1] for p in paths if p != STANDARD_STREAM])
    return [Item(file, name) for file, name in zip(files, _names(files, shared), strict=True)]


def is_standard_output(out: str | None, items: Sequence[Item]) -> bool:
    if out == STANDARD_STREAM and items[0].name:
        raise click.UsageError("--out - prints the output of one file; for many, name a folder")
    return out == STANDARD_STREAM


def _files_under(top: str, written: set[str]) -> Iterator[str]:
    def unreadable(error: OSError) -> None:
        warn([f"skipped the folder {error.filename}: {error.strerror}"])

    skipped = []
    for folder, folders, names in os.walk(top, onerror=unreadable):
        folders[:] = sorted(n for n in folders if n[0] != "." and os.path.realpath(Path(folder, n)) not in written)
        for path in (Path(folder, name) for name in sorted(names)):
            hidden = path.name[0] == "." and not path.name.endswith(_READ_THOUGH_HIDDEN)
            if hidden or os.path.realpath(path) in written or not os.path.isfile(path):
                continue
            if path.suffix.lower() in _NOT_TRANSCRIPTS:
                skipped.append(path.suffix.lower())
            else:
                yield str(path)
    if skipped:
        kinds = ", ".join(sorted(set(skipped)))
        warn([f"skipped {counted(len(skipped), 'file')} in {top} ({kinds}); name a file to have it read"])


def _parts(path: str) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts[1:]


def _shared_depth(folders: Sequence[tuple[str, ...]]) -> int:
    levels = list(zip(*folders, strict=False))
    return next((depth for depth, names in enumerate(levels) if len(set(names)) > 1), len(levels))


def _names(files: Sequence[str], shared_depth: int) -> Iterator[str]:
    """Each file's path below the folder that all share, as one word. Names must differ in more than case."""
    taken: set[str] = set()
    for file in files:
        parts = ("stdin",) if file == STANDARD_STREAM else _parts(file)[shared_depth:] or ("file",)
        stem = "-".join((*parts[:-1], Path(re.sub(r"\.(gz|zst)$", "", parts[-1])).stem)).strip(". ") or "file"
        stem = stem.encode("utf-8", "replace")[-_LONGEST_NAME_BYTES:].decode("utf-8", "ignore")
        for number in count(1):
            name = stem if number == 1 else f"{stem}-{number}"
            if (key := unicodedata.normalize("NFD", name).casefold()) not in taken:
                taken.add(key)
                yield name
                break
