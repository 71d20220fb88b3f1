"""Writing a user's files: all of a set or none of it, and never over one that is there unless asked.

The libraries for atomic writes replace one file. None undoes a set of files when the last of them fails.
"""

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snapframes.errors import InputError

_FRAME_FILE = re.compile(r"frame-[0-9]{4,}\.png")


def frame_name(number: int) -> str:
    return f"frame-{number:04}.png"


def frames_in(folder: Path, prefix: str = "") -> list[Path]:
    """Return the frames that an earlier run left, whose names start with `prefix`."""
    try:
        named = (path for path in folder.iterdir() if path.name.startswith(prefix))
        return sorted(path for path in named if _FRAME_FILE.fullmatch(path.name, len(prefix)))
    except OSError:
        # If the folder cannot be used, writing to it will say why.
        return []


def check_free(path: Path, force: bool) -> None:
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise InputError(f"{path} is a folder; name a file to write")
    if os.path.lexists(path) and not force and not _is_stream(path):
        raise InputError(f"{path} exists; add --force to replace it")


class Inputs:
    """The files that a run reads, under whatever name or link. Not even --force writes over them."""

    def __init__(self, files: Iterable[str]) -> None:
        self._identities = {identity for file in files for identity in _identities(file)}

    def check_apart(self, path: Path) -> None:
        if not self._identities.isdisjoint(_identities(str(path))) and not _is_stream(path):
            raise InputError(f"{path} is an input of this run, and is never replaced; write somewhere else")


def write_file(path: Path, data: bytes, force: bool) -> None:
    write_files([(path, data)], force)


def write_files(files: Iterable[tuple[Path, bytes]], force: bool, *, stale: Iterable[Path] = ()) -> None:
    """Writes `files` and removes the `stale` ones that are not among them. On any failure all is left as it was."""
    contents: dict[Path, bytes] = {}
    targets: set[str] = set()
    for path, data in files:
        check_free(path, force)
        if (target := os.path.realpath(path)) in targets:
            raise InputError(f"two outputs would both be written to {path}; give each a name of its own")
        targets.add(target)
        # A link stays a link, and the file that it points to is replaced.
        contents[Path(target) if os.path.lexists(path) and not _is_stream(path) else path] = data
    _replace_all(contents, [path for path in stale if os.path.lexists(path) and os.path.realpath(path) not in targets])


@dataclass(frozen=True, slots=True)
class _Swap:
    """The new content waits under the name `new`, and the old is kept under `old` until all files are in place."""

    path: Path
    new: Path
    old: Path

    @classmethod
    def at(cls, path: Path) -> "_Swap":
        stem = f".snapframes-{os.urandom(6).hex()}"
        return cls(path, path.parent / f"{stem}.new", path.parent / f"{stem}.old")

    def stage(self, data: bytes) -> None:
        with self.new.open("xb") as file:
            # A private file stays private. Some file systems have no modes.
            with suppress(OSError):
                self.new.chmod(stat.S_IMODE(self.path.stat().st_mode))
            file.write(data)

    def undo(self) -> None:
        if os.path.lexists(self.old):
            self.old.replace(self.path)
        elif not self.new.exists():
            self.path.unlink()


def _replace_all(contents: Mapping[Path, bytes], stale: list[Path]) -> None:
    swaps = [_Swap.at(path) for path in (*stale, *contents) if path not in contents or not _is_stream(path)]
    missing = {folder for path in contents for folder in path.absolute().parents if not os.path.lexists(folder)}
    begun: list[_Swap] = []
    path = Path()
    try:
        for swap in swaps[len(stale) :]:
            path = swap.path
            path.parent.mkdir(parents=True, exist_ok=True)
            swap.stage(contents[path])
        for path in filter(_is_stream, contents):
            path.write_bytes(contents[path])
        for swap in swaps:
            path = swap.path
            check_free(path, force=True)
            if len(swaps) == 1 and path in contents:
                # One step, so that a reader never finds the file missing.
                swap.new.replace(path)
                break
            begun.append(swap)
            if os.path.lexists(path):
                path.replace(swap.old)
            if path in contents:
                swap.new.replace(path)
    except BaseException as error:
        for swap in reversed(begun):
            if swap.path in contents or os.path.lexists(swap.old):
                with suppress(OSError):
                    swap.undo()
        _remove(swap.new for swap in swaps)
        for folder in sorted(missing, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
            cause = "a file stands where a folder is needed" if in_the_way else error.strerror
            raise InputError(f"cannot write {path}: {cause}; write somewhere else") from error
        raise
    _remove(swap.old for swap in begun)


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as the null device, is written to and never replaced."""
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


def _identities(file: str) -> list[object]:
    """The path serves a file that is yet to be made, such as a new archive."""
    found: list[object] = [] if file == "-" else [os.path.normcase(os.path.realpath(file))]
    with suppress(OSError):
        status = os.fstat(0) if file == "-" else Path(file).stat()
        found += [(status.st_dev, status.st_ino)] * bool(status.st_ino)
    return found
