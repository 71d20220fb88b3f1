"""A file as plain text or as JSON records, whichever it is."""

import re
from dataclasses import dataclass

from snapframes.errors import InputError
from snapframes.logs.encodings import as_utf8
from snapframes.logs.records import AS_TEXT, Problems, parse_records
from snapframes.logs.unpacking import read_bytes
from snapframes.transcript.message import Json

_NOT_BLANK = re.compile(rb"\S")
# How JSON opens, be it sound, cut short, or written as Python or JavaScript would. `[12:00:01]`, `[a](b)`, `[ ] task`
# and `{{ name }}` are none of these.
_JSON_OPENING = re.compile(
    rb"""[\s\[]*+\{\s*+(?:["'] | \xe2\x80\x9c | // | /\* | \w++:\s*+["'\[{] | \}\s*+(?:[,\]{]|\Z) | \Z)
    | \s*+\[[\s\[]*+(?:"[^"\n]*+"\s*+, | (?://[^\n]*+\s*+)++\{ | (?:"[^"\n]*+")?[\s\]]*+\Z)""",
    re.VERBOSE,
)
# A transcript behind a few lines of something else: a banner, a comment, or what is left of a line that was cut.
_LATE_OPENING = re.compile(rb"""(?:[^\n]*+\n\s*+){1,5}?[\s\[]*+\{\s*+["]""")
_TRANSCRIPT_KEY = re.compile(
    rb'"(?:role|messages|contents|parentUuid|session_id|sessionId|projectID|payload|trajectory|schema_version)"\s*+:'
)
_FENCED = re.compile(rb"\s*+(```\w*+)[ \t]*+\n\s*+[\[{]")
_SAMPLE_BYTES = 1 << 20
_HEAD_RECORDS = 500


@dataclass(frozen=True, slots=True)
class Document:
    """JSON has `records`: the objects on its lines, those in its list, or the one that it is. All else has `text`.

    `lines` has each record's line number, if they stood one a line.
    """

    name: str
    problems: Problems
    text: str = ""
    records: tuple[Json, ...] = ()
    lines: tuple[int, ...] = ()

    @property
    def root(self) -> Json:
        """The object, if the file is a single one."""
        return self.records[0] if len(self.records) == 1 else {}

    @property
    def head(self) -> tuple[Json, ...]:
        """Enough records to tell the format by."""
        return self.records[:_HEAD_RECORDS]


def read_document(path: str, *, skip_broken: bool = False, as_text: bool = False) -> Document:
    name = "standard input" if path == "-" else path
    return document_of(read_bytes(path, name), name, skip_broken=skip_broken, as_text=as_text)


def document_of(data: bytes, name: str, *, skip_broken: bool = False, as_text: bool = False) -> Document:
    problems = Problems(name, skip_broken)
    data = as_utf8(data, name, problems.notes)
    if not _NOT_BLANK.search(data):
        raise InputError(f"{name} is empty; give a transcript or a text file")
    data = data if as_text else _unfenced(data)
    if as_text or not _is_json(data):
        return Document(name, problems, data.decode())
    records, lines = parse_records(data, problems)
    if not records:
        raise InputError(f"{name} holds no messages; {AS_TEXT}")
    return Document(name, problems, records=tuple(records), lines=tuple(lines))


def _unfenced(data: bytes) -> bytes:
    """A transcript that was copied from a chat or a page comes as one block of code."""
    fence = _FENCED.match(data)
    if not fence or not _TRANSCRIPT_KEY.search(data, 0, _SAMPLE_BYTES):
        return data
    end = data.find(b"\n```", fence.end())
    if end < 0 or _NOT_BLANK.search(data, end + len(b"\n```")):
        return data
    return data[: end + 1].replace(fence[1], b"", 1)


def _is_json(data: bytes) -> bool:
    if _JSON_OPENING.match(data):
        return True
    late = _LATE_OPENING.match(data, 0, _SAMPLE_BYTES)
    if not late or not _TRANSCRIPT_KEY.search(data, 0, _SAMPLE_BYTES):
        return False
    # Prose that quotes a transcript goes on after it, if only to close a code fence.
    ending = data[-_SAMPLE_BYTES:].rstrip()
    return ending.endswith((b"}", b"]")) or ending.rpartition(b"\n")[2].startswith(b'{"')
