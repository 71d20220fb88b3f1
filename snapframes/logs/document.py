"""A file's text, and the JSON in it if it is JSON."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snapframes.errors import InputError


@dataclass(frozen=True, slots=True)
class Document:
    """`records` has one value for a JSON document, one a line for JSON Lines, and none for other text."""

    text: str
    records: list[Any]
    warnings: tuple[str, ...] = ()


def read_document(path: str, *, skip_broken: bool = False) -> Document:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    if not text.lstrip().startswith(("{", "[{", "[\n")):
        return Document(text, [])
    try:
        return Document(text, [json.loads(text)])
    except ValueError:
        pass
    records = []
    warnings = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except ValueError as error:
            if not skip_broken:
                raise InputError(f"{path}, line {number}: broken JSON") from error
            warnings.append(f"skipped line {number}: broken JSON")
    return Document(text, records, tuple(warnings))
