"""One conversation in a store: its passes, and the originals and segments that they point to.

Objects are named by their hash and never changed, and a pass is written after all that it points to. So writers need
no lock between them, and one that dies leaves nothing half done.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

from snapframes.archive.encoding import (
    object_name,
    packed,
    pass_from,
    pass_value,
    segment_from,
    segment_value,
    unpacked,
)
from snapframes.archive.store import Store
from snapframes.errors import ArchiveError, InputError
from snapframes.plan.state import Chunk, Pass, Segment
from snapframes.transcript.message import Json, Message, history_digest
from snapframes.wire.codec import plain
from snapframes.wire.formats import CODECS

DEFAULT_CONVERSATION = "default"
_LONGEST_NAME = 256


class DamagedError(ArchiveError):
    """An object is missing, or is not what was written."""


class Log:
    """Not thread-safe. `passes` are oldest first and come without their segments; `whole` adds them."""

    def __init__(self, store: Store, conversation: str) -> None:
        if (
            not isinstance(conversation, str)
            or not 0 < len(conversation) <= _LONGEST_NAME
            or not conversation.isprintable()
        ):
            raise InputError(
                f"a conversation's name must be 1 to {_LONGEST_NAME} printable characters, not {conversation!r}"
            )
        self._store, self.conversation = store, conversation
        self.passes: list[Pass] = []
        self._by_name: dict[str, Pass] = {}
        self._whole: Pass | None = None
        self._segment_names: dict[int, tuple[Segment, str]] = {}
        self._chunks: dict[str, list[Message]] = {}

    def refresh(self) -> None:
        """Takes in what other workers have written or deleted."""
        names = self._store.names(self.conversation, "passes/")
        if names != list(self._by_name):
            if not self._by_name.keys() <= set(names):
                self._whole, self._segment_names, self._chunks = None, {}, {}
            with self._reading():
                self._by_name = {n: self._by_name.get(n) or pass_from(unpacked(self._get(n)), None) for n in names}
            self.passes = list(self._by_name.values())

    def whole(self, made: Pass) -> Pass:
        if self._whole is None or _name(self._whole) != _name(made):
            known = {name: segment for segment, name in self._segment_names.values()}

            def segment(name: str) -> Segment:
                loaded = known.get(name) or segment_from(unpacked(self._get(name)), self._get)
                names[id(loaded)] = loaded, name
                return loaded

            names: dict[int, tuple[Segment, str]] = {}
            with self._reading():
                self._whole = pass_from(unpacked(self._get(_name(made))), segment)
            self._segment_names = names
        return self._whole

    def read(self, made: Pass) -> Pass:
        """As `whole`, without displacing the pass that is in use."""
        with self._reading():
            return pass_from(
                unpacked(self._get(_name(made))), lambda name: segment_from(unpacked(self._get(name)), self._get)
            )

    def knows(self, made: Pass) -> bool:
        return _name(made) in self._by_name

    def originals(self, made: Pass) -> list[Message]:
        """The history as it stood at the pass, each message in the format that it came in."""
        with self._reading():
            self._chunks = {c.name: self._chunks.get(c.name) or self._read_chunk(c.name) for c in made.chunks}
        return [message for chunk in made.chunks for message in self._chunks[chunk.name]]

    def envelope(self, made: Pass) -> Json:
        """`format`, the `body` without its history, and the `preamble` of leading system messages."""
        with self._reading():
            return dict(unpacked(self._get(made.envelope)))

    def append(self, made: Pass, messages: Sequence[Message], envelope: Json, earlier: Pass | None) -> Pass:
        """Stores the pass with whatever of `messages` the `earlier` pass has not stored."""
        objects: dict[str, bytes] = {}
        names: dict[int, tuple[Segment, str]] = {}

        def put(data: bytes) -> str:
            objects[name := object_name(data)] = data
            return name

        def name_of(segment: Segment) -> str:
            known = self._segment_names.get(id(segment))
            names[id(segment)] = known or (segment, put(packed(segment_value(segment, put))))
            return names[id(segment)][1]

        chunks = list(earlier.chunks if earlier else ())
        while chunks and chunks[-1].digest != history_digest(messages[: chunks[-1].end]):
            chunks.pop()
        end = chunks[-1].end if chunks else 0
        for format, group in groupby(messages[end:], lambda message: message.format):
            run = list(group)
            end += len(run)
            value = {"format": format, "messages": [_raw(m) for m in run], "fingerprints": [m.fingerprint for m in run]}
            chunks.append(Chunk(put(packed(value)), end, history_digest(messages[:end])))
        sequence = self.passes[-1].sequence + 1 if self.passes else 1
        made = replace(made, sequence=sequence, chunks=tuple(chunks), envelope=put(packed(envelope)))
        value = pass_value(made, name_of)
        objects[_name(made)] = packed(value)
        self._store.put(self.conversation, objects)
        self._by_name[_name(made)] = pass_from(value, None)
        self.passes = list(self._by_name.values())
        self._whole, self._segment_names = made, names
        return made

    def latest_note(self, topic: str) -> Any:
        """The last value written under `topic`, or None."""
        names = self._store.names(self.conversation, f"{topic}/")
        with self._reading():
            return unpacked(self._get(names[-1])) if names else None

    def write_note(self, topic: str, value: Any) -> None:
        sequence = len(self._store.names(self.conversation, f"{topic}/")) + 1
        self._store.put(self.conversation, {f"{topic}/{sequence:08}": packed(value)})

    def _read_chunk(self, name: str) -> list[Message]:
        value = unpacked(self._get(name))
        messages = [CODECS[value["format"]].read(raw) for raw in value["messages"]]
        for message, fingerprint in zip(messages, value["fingerprints"], strict=True):
            # What is stored may be redacted; the fingerprint is that of what was said.
            message.memo.update(fingerprint=fingerprint, archived=True)
            message.source = plain(message.raw)
        return messages

    def _get(self, name: str) -> bytes:
        data = self._store.get(self.conversation, name)
        if data is None or (name.startswith("objects/") and object_name(data) != name):
            fault = "is missing" if data is None else "does not match its checksum"
            raise DamagedError(f"the archive is damaged: in conversation {self.conversation!r}, {name} {fault}")
        return data

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zlib.error, ValueError, KeyError, TypeError, IndexError) as error:
            raise DamagedError(f"the archive is damaged: in conversation {self.conversation!r}, {error}") from error


def _name(made: Pass) -> str:
    return f"passes/{made.sequence:08}-{made.ref}"


def _raw(message: Message) -> Json:
    """A message that we parted from another has no wire form of its own yet."""
    return message.raw if message.source is not None and message.raw else CODECS[message.format].write(message)[0]
