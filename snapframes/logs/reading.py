"""What readers share: a transcript in the making, and the line to blame for a record that cannot be read."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from snapframes.errors import InputError
from snapframes.logs.document import Document
from snapframes.logs.records import check_count
from snapframes.transcript.message import Json, Kind, Message, Part, Role, Tool, Transcript
from snapframes.transcript.parts import marked_part
from snapframes.wire.request import MALFORMED, cause

_NAMES_LISTED = 8


class Reading:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.messages: list[Message] = []
        self.system = ""
        self.tools: list[Tool] = []
        self.left_on_branches = 0
        self._unknown: Counter[str] = Counter()
        self._lines: dict[int, int] = {}

    def each(self, records: Iterable[Json], read: Callable[[Json], None]) -> None:
        for number, record in enumerate(records, 1):
            check_count(number, self.document.name)
            try:
                read(record)
            except InputError:
                raise
            except MALFORMED as error:
                self.document.problems.broken(self._place(record, number), f"not a valid record ({cause(error)})")

    def add(self, role: Role, *parts: Part) -> None:
        if parts:
            self.messages.append(Message(role, parts))

    def add_context(self, text: str) -> None:
        if text:
            self.add("user", marked_part(text, Kind.CONTEXT))

    def skip_unknown(self, kind: Any) -> None:
        self._unknown[str(kind)] += 1

    def warn(self, warning: str) -> None:
        self.document.problems.notes.append(warning)

    def transcript(self) -> Transcript:
        if not isinstance(self.system, str):
            raise TypeError("the system prompt must be a string")
        if not all(isinstance(tool.name, str) and isinstance(tool.description, str) for tool in self.tools):
            raise TypeError("a tool's name and description must be strings")
        if self.left_on_branches:
            self.warn(f"messages that were rewound or on abandoned branches are left out: {self.left_on_branches:,}")
        if self._unknown:
            kinds = listed(f"{shown(kind)} ({count:,})" for kind, count in self._unknown.most_common())
            self.warn(f"records of unknown kinds were skipped: {kinds}")
        return Transcript(self.messages, self.system, tuple(self.tools))

    def _place(self, record: Json, number: int) -> str:
        self._lines = self._lines or dict(zip(map(id, self.document.records), self.document.lines, strict=False))
        return f"line {self._lines[id(record)]}" if id(record) in self._lines else f"entry {number}"


def untyped(parts: Iterable[Part], kind: Kind = Kind.CONTEXT) -> tuple[Part, ...]:
    """`parts`, which the log says that no person typed."""
    return tuple(replace(part, kind=kind) if part.kind is Kind.USER else part for part in parts)


def shown(name: str) -> str:
    """A name from the file, safe to print."""
    return repr(name[:40])


def listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_NAMES_LISTED]) + (" and more" if len(every) > _NAMES_LISTED else "")
