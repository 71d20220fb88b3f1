"""Writing a user's files: whole or not at all, and never over one that is there unless asked."""

import os
from pathlib import Path

from snapframes.errors import InputError


def check_free(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError(f"{path} exists; add --force to replace it")


def write_file(path: Path, data: bytes, force: bool) -> None:
    check_free(path, force)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
