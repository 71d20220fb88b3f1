"""A file as plain text or as JSON records, whichever it is."""

import io
import re
from dataclasses import dataclass
from typing import IO

from snapframes.errors import NoTranscriptError
from snapframes.logs.records import AS_TEXT, JSON_START, STATUS_CHARS, Problems, parse_records, records_amid_text
from snapframes.logs.saved_text import SavedText
from snapframes.logs.unpacking import opened
from snapframes.transcript.message import Json

# How JSON opens, be it sound, cut short, or written as Python or JavaScript would. `[12:00:01]`, `[a](b)`, `[ ] task`
# and `{{ name }}` are none of these.
_JSON_OPENING = re.compile(
    r"""[\s\[]*+\{\s*+(?:["'“] | // | /\* | \w++:\s*+["'\[{] | \}\s*+(?:[,\]{]|\Z) | \Z)
    | \s*+\[[\s\[]*+(?:"[^"\n]*+"\s*+, | (?://[^\n]*+\s*+)++\{ | (?:"[^"\n]*+")?[\s\]]*+\Z)""",
    re.VERBOSE | re.ASCII,
)
# A transcript behind a few lines of something else: a banner, a comment, or what is left of a line that was cut.
_LATE_OPENING = re.compile(r"""(?:[^\n]*+\n\s*+){1,5}?[\s\[]*+\{\s*+["]""")
_OPENS_MID_LINE = re.compile(r"[^{]{0,4000}?[^\s\[{][ \t]*+[\[{][ \t]*+\n")
_TRANSCRIPT_KEY = re.compile(
    r'"(?:role|messages|contents|parentUuid|session_id|sessionId|projectID|payload|trajectory|schema_version'
    r'|thread_id|llm_message|observation|additional_kwargs|lc)"\s*+:'
)
_FENCED = re.compile(r"\s*+(```\w*+)[ \t]*+\n\s*+[\[{]")
_SAMPLE_CHARS = 1 << 20
_HEAD_RECORDS = 500


@dataclass(frozen=True, slots=True)
class Document:
    """JSON has `records`: the objects on its lines, those in its list, or the one that it is. All else has `text`.

    `lines` has each record's line number, if they stood one a line. JSON amid a little text has both `records` and
    `text`, and is plain text unless the records are a transcript. `around` is then the text that is not JSON.
    """

    name: str
    problems: Problems
    text: str = ""
    records: tuple[Json, ...] = ()
    lines: tuple[int, ...] = ()
    around: str = ""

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
    with opened(path, name) as stream:
        return _document_in(stream, Problems(name, skip_broken), as_text)


def document_of(data: bytes, name: str, *, skip_broken: bool = False, as_text: bool = False) -> Document:
    return _document_in(io.BytesIO(data), Problems(name, skip_broken), as_text)


def _document_in(stream: IO[bytes], problems: Problems, as_text: bool) -> Document:
    name = problems.name
    saved = SavedText(stream, name, problems.notes)
    opening = _opening(saved)
    if not opening:
        raise NoTranscriptError(f"{name} is empty; give a transcript or a text file")
    if as_text:
        return Document(name, problems, saved.read())
    names_messages = bool(_TRANSCRIPT_KEY.search(opening))
    if names_messages and _FENCED.match(opening) and (inside := _inside_fence(saved.read())):
        saved = SavedText(io.BytesIO(inside.encode()), name, [])
        opening = _opening(saved)
    opens_late = names_messages and _LATE_OPENING.match(opening) and not _OPENS_MID_LINE.match(opening)
    if _opens_as_json(opening, saved) or (opens_late and _ends_as_json(saved)):
        records, lines, around = parse_records(saved, problems)
        if not records:
            raise NoTranscriptError(f"{name} holds no messages; {AS_TEXT}")
        return Document(name, problems, records=tuple(records), lines=tuple(lines), around=around)
    if names_messages and JSON_START.search(opening, 0, STATUS_CHARS):
        text, records, around = records_amid_text(saved, name)
        return Document(name, problems, text, tuple(records), around=around)
    return Document(name, problems, saved.read())


def _opening(saved: SavedText) -> str:
    """Return the first megabyte or so after any blank space."""
    opening = ""
    for chunk in saved.chunks():
        opening = (opening + chunk).lstrip()
        if len(opening) >= _SAMPLE_CHARS // 2:
            break
    return opening


def _opens_as_json(opening: str, saved: SavedText) -> bool:
    match = _JSON_OPENING.match(opening)
    # Where the opening is all brackets, only the end of the file tells.
    return bool(match) and (bool(opening.strip("[ \t\n")) or _ending(saved).endswith(("[", "]", "}")))


def _ends_as_json(saved: SavedText) -> bool:
    """Prose that quotes a transcript goes on after it, if only to close a code fence."""
    ending = _ending(saved)
    return ending.endswith(("}", "]")) or ending.rpartition("\n")[2].startswith('{"')


def _ending(saved: SavedText) -> str:
    ending = ""
    for chunk in saved.chunks():
        ending = ending if chunk.isspace() else ending[-_SAMPLE_CHARS:] + chunk
    return ending.rstrip()


def _inside_fence(text: str) -> str:
    """A transcript that was copied from a chat or a page comes as one block of code. Its lines keep their numbers."""
    fence = _FENCED.match(text)
    end = text.find("\n```", fence.end()) if fence else -1
    if not fence or end < 0 or text[end:].strip() != "```":
        return ""
    return text[: end + 1].replace(fence[1], "", 1)
