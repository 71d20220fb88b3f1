"""One conversation in a store: its passes, and the originals and segments that they point to.

Objects are named by their hash and never changed, and a pass is written after all that it points to. So writers need
no lock between them, and one that dies leaves nothing half done.
"""

import hashlib
import json
import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

from snapframes.archive.encoding import (
    frame_names,
    object_name,
    packed,
    pass_from,
    pass_value,
    segment_from,
    segment_names,
    segment_value,
    unpacked,
)
from snapframes.archive.store import PASSES, Store
from snapframes.errors import ArchiveError, InputError
from snapframes.plan.state import Chunk, Pass, Segment
from snapframes.transcript.message import Json, Kind, Message, history_digest
from snapframes.wire.codec import plain
from snapframes.wire.formats import CODECS

DEFAULT_CONVERSATION = "default"
_LONGEST_NAME = 256
_MALFORMED = (zlib.error, ValueError, KeyError, TypeError, IndexError)
_logger = logging.getLogger("snapframes")

Typed = Callable[[str], bool | None]


class DamagedError(ArchiveError):
    """An object is missing, or is not what was written."""


class Log:
    """Not thread-safe. `passes` are oldest first and come without their segments; `whole` adds them.

    A pass's `sequence` is its place in the log at the last `refresh`, so no two share one even if written at once.
    """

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
        # By name. None stands for a pass that cannot be read.
        self._entries: dict[str, Pass | None] = {}
        self._whole: Pass | None = None
        self._segment_names: dict[int, tuple[Segment, str]] = {}
        self._chunks: dict[str, list[Message]] = {}
        self._verdicts: dict[str, bool] = {}
        self._damaged: set[str] = set()

    def refresh(self) -> None:
        """Takes in what other workers have written or deleted. A pass that cannot be read is left out."""
        names = self._store.names(self.conversation, PASSES)
        if names == list(self._entries):
            return
        if not self._entries.keys() <= set(names):
            self._whole, self._segment_names, self._chunks = None, {}, {}
        new = [name for name in names if name not in self._entries]
        entries = self._entries | dict(
            zip(new, map(self._entry, new, self._store.get(self.conversation, new)), strict=True)
        )
        self._entries = {name: _placed(entries[name], place) for place, name in enumerate(names, 1)}
        self.passes = [made for made in self._entries.values() if made]

    def latest(self) -> Pass | None:
        """For those who must not take an earlier pass for the last."""
        name, made = next(reversed(self._entries.items()), ("", None))
        if name and made is None:
            raise self._damage(f"the latest pass, {name}, cannot be read")
        return made

    def whole(self, made: Pass) -> Pass:
        if self._whole is None or _key(self._whole) != _key(made):
            self._whole, self._segment_names = self._load(made)
        if self._whole.sequence != made.sequence:
            self._whole = replace(self._whole, sequence=made.sequence)
        return self._whole

    def read(self, made: Pass) -> Pass:
        """As `whole`, without displacing the pass that is in use."""
        return self._load(made)[0]

    def knows(self, made: Pass) -> bool:
        return self._name(made) is not None

    def originals(self, made: Pass) -> list[Message]:
        """The history as it stood at the pass, each message in the format that it came in."""
        with self._reading():
            new = self._get(chunk.name for chunk in made.chunks if chunk.name not in self._chunks)
            self._chunks = {c.name: self._chunks.get(c.name) or self._read_chunk(new[c.name]) for c in made.chunks}
        return [message for chunk in made.chunks for message in self._chunks[chunk.name]]

    def typed(self, text: str) -> bool | None:
        """What the host said of this text when it was stored. Known once `originals` has read it."""
        return self._verdicts.get(text)

    def envelope(self, made: Pass) -> Json:
        """`format`, the `body` without its history, and the `preamble` of leading system messages."""
        with self._reading():
            return dict(self._value(made.envelope))

    def append(
        self, made: Pass, messages: Sequence[Message], envelope: Json, earlier: Pass | None, typed: Typed | None = None
    ) -> Pass:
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
        while chunks and (
            any(chunk.name in self._damaged for chunk in chunks)
            or chunks[-1].digest != history_digest(messages[: chunks[-1].end])
        ):
            chunks.pop()
        end = chunks[-1].end if chunks else 0
        for format, group in groupby(messages[end:], lambda message: message.format):
            run = list(group)
            end += len(run)
            chunks.append(Chunk(put(packed(_chunk_value(format, run, typed))), end, history_digest(messages[:end])))
        made = replace(made, sequence=len(self._entries) + 1, chunks=tuple(chunks), envelope=put(packed(envelope)))
        name, value = f"{PASSES}{_next_number(list(self._entries)):08}-{_key(made)}", pass_value(made, name_of)
        objects[name] = packed(value)
        self._store.put(self.conversation, objects)
        self._damaged -= objects.keys()
        self._entries[name] = entry = pass_from(value, None)
        self.passes = [*self.passes, entry]
        self._whole, self._segment_names = made, names
        return made

    def latest_note(self, topic: str) -> Any:
        """The last value written under `topic`, or None. A note is a hint, so a damaged one is passed over."""
        names = self._store.names(self.conversation, f"{topic}/")
        try:
            with self._reading():
                return self._value(names[-1]) if names else None
        except DamagedError as error:
            _logger.warning("%s", error)
            return None

    def write_note(self, topic: str, value: Any) -> None:
        number = _next_number(self._store.names(self.conversation, f"{topic}/"))
        self._store.put(self.conversation, {f"{topic}/{number:08}": packed(value)})

    def _entry(self, name: str, data: bytes | None) -> Pass | None:
        try:
            return pass_from(unpacked(data or b""), None)
        except _MALFORMED:
            _logger.warning("%s", self._damage(f"{name} cannot be read"))
            return None

    def _name(self, made: Pass) -> str | None:
        key = _key(made)
        return next((name for name, entry in reversed(self._entries.items()) if entry and name.endswith(key)), None)

    def _load(self, made: Pass) -> tuple[Pass, dict[int, tuple[Segment, str]]]:
        known = {name: segment for segment, name in self._segment_names.values()}
        with self._reading():
            value = self._value(self._name(made) or f"{PASSES}{made.sequence:08}-{_key(made)}")
            names = segment_names(value)
            new = {name: unpacked(data) for name, data in self._get(n for n in names if n not in known).items()}
            frames = self._get(name for segment in new.values() for name in frame_names(segment))
            known |= {name: segment_from(segment, frames.__getitem__) for name, segment in new.items()}
            loaded = pass_from(value | {"sequence": made.sequence}, known.__getitem__)
        return loaded, {id(known[name]): (known[name], name) for name in names}

    def _read_chunk(self, data: bytes) -> list[Message]:
        value = unpacked(data)
        messages = [CODECS[value["format"]].read(raw) for raw in value["messages"]]
        for message, fingerprint in zip(messages, value["fingerprints"], strict=True):
            # What is stored may be redacted; the fingerprint is that of what was said.
            message.memo["fingerprint"] = fingerprint
            message.source = plain(message.raw)
        self._verdicts |= {messages[message].parts[part].text: verdict for message, part, verdict in value["typed"]}
        return messages

    def _value(self, name: str) -> Any:
        return unpacked(self._get([name])[name])

    def _get(self, wanted: Iterable[str]) -> dict[str, bytes]:
        names, found = list(dict.fromkeys(wanted)), {}
        for name, data in zip(names, self._store.get(self.conversation, names) if names else (), strict=True):
            if data is None or (name.startswith("objects/") and object_name(data) != name):
                self._damaged.add(name)
                raise self._damage(f"{name} {'is missing' if data is None else 'does not match its checksum'}")
            found[name] = data
        return found

    def _damage(self, fault: object) -> DamagedError:
        return DamagedError(f"the archive is damaged: in conversation {self.conversation!r}, {fault}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _MALFORMED as error:
            raise self._damage(error) from error


def _key(made: Pass) -> str:
    """Tells apart the passes that two workers write at the same place in the log."""
    identity = (
        made.ref,
        made.digest,
        made.reader,
        made.time,
        made.envelope,
        [c.name for c in made.chunks[-1:]],
        made.sent,
    )
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def _next_number(names: list[str]) -> int:
    return 1 + max((int(match[1]) for name in names if (match := re.search(r"/([0-9]{8})", name))), default=0)


def _placed(made: Pass | None, place: int) -> Pass | None:
    return replace(made, sequence=place) if made and made.sequence != place else made


def _chunk_value(format: str, messages: list[Message], typed: Typed | None) -> Json:
    raws = [_raw(message) for message in messages]
    said = [
        (index, position, typed(part.text))
        for index, message in enumerate(messages)
        if typed and message.role == "user"
        for position, part in enumerate(message.parts)
        if part.kind is not Kind.RESULT
    ]
    verdicts = [[index, position, bool(verdict)] for index, position, verdict in said if verdict is not None]
    return {"format": format, "messages": raws, "fingerprints": [m.fingerprint for m in messages], "typed": verdicts}


def _raw(message: Message) -> Json:
    """A message that we parted from another has no wire form of its own yet."""
    return message.raw if message.source is not None and message.raw else CODECS[message.format].write(message)[0]
