"""JSON as it is saved: one document, a record a line, or documents one after another."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from json import JSONDecodeError
from typing import Any

from snapframes.errors import InputError
from snapframes.logs import limits
from snapframes.transcript.json_values import DECODER, MAX_NESTING, too_deep
from snapframes.transcript.message import Json

AS_TEXT = "to read it as plain text, pass --text"
_LINE = re.compile(rb"\S[^\n]*+")
# An indented document has no object that both opens in the first column and closes on the same line.
_RECORD_LINE = re.compile(rb'^\{ ?"[^\n]*\}[ \t\r]*+$', re.MULTILINE)
_OPENS_LIST = re.compile(rb"\s*+\[\s*+\{")
_OPENS_INDENTED = re.compile(rb"\s*+\{[ \t]*+\n")
_DOCUMENT_START = re.compile(r"^[ \t]*+[\[{]", re.MULTILINE)
_SPACE = re.compile(r"[\s\ufeff]*+")
_CHUNK_BYTES = 1 << 20
_PLACES_LISTED = 5


@dataclass(slots=True)
class Problems:
    """What is wrong with a file. A broken record stops the reading, unless the user chose to skip those."""

    name: str
    skip_broken: bool = False
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def broken(self, place: str, reason: str) -> None:
        if not self.skip_broken:
            fix = "mend it, or pass --skip-broken-lines to go without it or --text to read the file as plain text"
            raise InputError(f"{self.name}, {place}: {reason}; {fix}")
        self.skipped.append(place)
        check_count(len(self.skipped), self.name)

    @property
    def warnings(self) -> tuple[str, ...]:
        more = len(self.skipped) - _PLACES_LISTED
        places = ", ".join(self.skipped[:_PLACES_LISTED]) + (f" and {more:,} more" if more > 0 else "")
        return (*self.notes, *([f"skipped as broken: {places}"] if places else ()))


def parse_records(data: bytes, problems: Problems) -> tuple[list[Json], list[int]]:
    """The records, and their line numbers if they have lines of their own."""
    _check_values(data, problems.name)
    try:
        if _is_one_a_line(data):
            return _line_records(data, problems)
        return _document_records(data.decode(), problems), []
    except RecursionError as error:
        raise InputError(f"{problems.name} is nested deeper than the limit of {MAX_NESTING} levels") from error


def check_count(count: int, name: str, what: str = "records") -> None:
    if count > limits.MAX_RECORDS:
        raise InputError(f"{name} is over the limit of {limits.MAX_RECORDS:,} {what}; split it")


def _check_values(data: bytes, name: str) -> None:
    if len(data) <= limits.MAX_VALUES or _separators(data) <= limits.MAX_VALUES:
        return
    # Only now is it worth leaving out the commas and brackets in strings.
    bare = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    values = in_string = 0
    for start in range(0, len(bare), _CHUNK_BYTES):
        pieces = bare[start : start + _CHUNK_BYTES].split(b'"')
        values += _separators(b"".join(pieces[in_string::2]))
        in_string = (in_string + len(pieces) - 1) % 2
        if values > limits.MAX_VALUES:
            raise InputError(f"{name} is over the limit of {limits.MAX_VALUES:,} JSON values; split it")


def _separators(data: bytes) -> int:
    return data.count(b",") + data.count(b"[") + data.count(b"{")


def _is_one_a_line(data: bytes) -> bool:
    lines = _LINE.finditer(data)
    first = next(lines)
    if next(lines, None) is None:
        return False
    try:
        return bool(_values(first[0].decode()))
    except ValueError:
        return not (_OPENS_LIST.match(data) or _OPENS_INDENTED.match(data)) and bool(_RECORD_LINE.search(data))


def _line_records(data: bytes, problems: Problems) -> tuple[list[Json], list[int]]:
    records: list[Json] = []
    numbers: list[int] = []
    for number, line, is_last in _lines(data):
        try:
            values = _values(line.decode())
        except ValueError as error:
            if is_last and records and _is_cut_off(line, error, data):
                problems.notes.append(f"line {number}, the last, is cut off and was left out")
            else:
                problems.broken(f"line {number}", f"broken JSON ({_reason(error)})")
            continue
        records += map(_record, values)
        numbers += [number] * len(values)
        check_count(len(records), problems.name)
    return records, numbers


def _lines(data: bytes) -> Iterator[tuple[int, bytes, bool]]:
    """Each line that is not blank, with its number and whether it is the last."""
    number, counted = 1, 0
    lines = _LINE.finditer(data)
    line = next(lines, None)
    while line:
        following = next(lines, None)
        number += data.count(b"\n", counted, line.start())
        counted = line.end()
        yield number, line[0].removeprefix(codecs.BOM_UTF8), following is None
        line = following


def _is_cut_off(line: bytes, error: ValueError, data: bytes) -> bool:
    if not isinstance(error, JSONDecodeError):
        return False
    ran_out = error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip())
    return line.startswith((b"{", b"\0")) and (ran_out or not (data.endswith(b"\n") or line.endswith(b"}")))


def _document_records(text: str, problems: Problems) -> list[Json]:
    opening = _DOCUMENT_START.search(text)
    start = opening.start() if opening else 0
    if text[:start].strip():
        problems.broken("line 1", "text stands before the JSON")
    try:
        values = _values(text, start)
    except ValueError as error:
        place = f", line {error.lineno}" if isinstance(error, JSONDecodeError) else ""
        raise InputError(f"{problems.name}{place}: broken JSON ({_reason(error)}); mend it or, {AS_TEXT}") from error
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    check_count(len(values), problems.name)
    if not any(isinstance(value, dict | list) for value in values):
        return []
    return [_record(value) for value in values]


def _values(text: str, position: int = 0) -> list[Any]:
    values = []
    while (position := _after_space(text, position)) < len(text):
        if text[position] not in "{[":
            raise JSONDecodeError("Expecting an object", text, position)
        value, end = DECODER.raw_decode(text, position)
        if end - position > 2 * MAX_NESTING and too_deep(value):
            raise RecursionError
        values.append(value)
        position = end
    return values


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _record(value: Any) -> Json:
    """A list among records can only be a conversation of its own."""
    return value if isinstance(value, dict) else {"messages": value}


def _reason(error: ValueError) -> str:
    if not isinstance(error, JSONDecodeError):
        return "a number is too long"
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "it is cut off"
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}"
