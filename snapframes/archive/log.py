"""One conversation in a store: its passes, and the originals and segments that they point to.

Objects are named by their hash and never changed, and a pass is written after all that it points to. So writers need
no lock between them, and one that dies leaves nothing half done.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby, takewhile
from typing import Any

from snapframes.archive.drawings import Drawings, allowance_bytes
from snapframes.archive.encoding import (
    MALFORMED,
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
from snapframes.archive.memory import MemoryStore
from snapframes.archive.store import OBJECTS, PASSES, Store, present
from snapframes.errors import ArchiveError, InputError
from snapframes.plan.state import Chunk, Pass, Segment
from snapframes.transcript.message import Json, Kind, Message, agreeing_length, history_digest
from snapframes.wire.formats import CODECS

DEFAULT_CONVERSATION = "default"
_LONGEST_NAME = 256
_LATEST_NOTES = 20
_logger = logging.getLogger("snapframes")

# Besides the chunks of the history in use, this many of other branches stay in memory.
_SPARE_CHUNKS = 256
# Each pass lists all its chunks. So that frequent passes do not fill the archive with those lists, a run of this many
# short chunks is stored once more, as one. That one is not short, so no message is stored a third time.
_CROWDED_CHUNKS, _SHORT_CHUNK_MESSAGES = 32, 16
# The last entries always stay, so that a reader finds those that it has just listed. Others go a batch at a time.
_NEWEST_ENTRIES, _CHECKPOINTS_AT_ONCE = 8, 16

# A chunk's name, and by how much a message's index in it exceeds its index in the history.
_Place = tuple[str, int]
Typed = Callable[[str], bool | None]


class DamagedError(ArchiveError):
    """An object is missing, or is not what was written."""


class GoneError(DamagedError):
    """An object was removed on purpose. Those who can do without a damaged one can do without this."""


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
        self._drawings = Drawings(store, conversation)
        # By name. None stands for a pass that cannot be read.
        self._entries: dict[str, Pass | None] = {}
        self._whole: Pass | None = None
        self._other: Pass | None = None
        self._segment_names: dict[int, tuple[Segment, str]] = {}
        self._chunks: dict[str, list[Message]] = {}
        self._verdicts: dict[str, bool] = {}
        self._damaged: set[str] = set()
        # Chunks that are in memory because we wrote them, and were never read back.
        self._unverified: set[str] = set()
        self._may_remove = True

    def refresh(self) -> None:
        """Takes in what other workers have written or deleted. A pass that cannot be read is left out."""
        names = self._store.names(self.conversation, PASSES)
        if names == list(self._entries):
            return
        # Checkpoints may go, but the first entry only with its conversation.
        if self._entries and next(iter(self._entries)) not in names:
            self._whole, self._other, self._segment_names, self._chunks = None, None, {}, {}
        new = [name for name in names if name not in self._entries]
        # One that was listed and is not there has been pruned since.
        read = present(self._store, self.conversation, new)
        entries = self._entries | {name: self._entry(name, data) for name, data in read.items()}
        names = [name for name in names if name in entries]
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
        if self._other is None or _key(self._other) != _key(made):
            self._other = self._load(made)[0]
        return self._other

    def savings(self, made: Pass) -> dict[str, int]:
        """Return what the pass saved by each step. That is known even if its frames were dropped."""
        totals = self._totals(made)
        return dict(totals["savings"]) if totals else self.read(made).savings

    def pinned(self, made: Pass) -> list[int]:
        totals = self._totals(made)
        return list(totals["pinned"]) if totals else self.read(made).pinned

    def knows(self, made: Pass) -> bool:
        return self._name(made) is not None

    def originals(self, made: Pass) -> list[Message]:
        """Return the history as it stood at the pass, each message in the format that it came in."""
        with self._reading():
            for name, data in self._get(c.name for c in made.chunks if c.name not in self._chunks).items():
                self._chunks[name] = self._read_chunk(data)
            messages: list[Message] = []
            for chunk in made.chunks:
                messages += self._chunks[chunk.name][chunk.offset : chunk.offset + chunk.end - len(messages)]
        if len(self._chunks) > len(made.chunks) + _SPARE_CHUNKS:
            self._chunks = {chunk.name: self._chunks[chunk.name] for chunk in made.chunks}
        return messages

    def verify(self, made: Pass) -> None:
        """Raise if the store has lost originals that memory still holds, so that the next pass stores them again."""
        self._unverified -= self._get(chunk.name for chunk in made.chunks if chunk.name in self._unverified).keys()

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
        """Stores the pass with whatever of `messages` the `earlier` pass has not stored, and drops spare frames."""
        name, made = self._write(made, messages, envelope, earlier, typed)
        held = set(self._store.names(self.conversation, OBJECTS))
        segments = self._drawings.outlines[name].segments
        needed = {made.envelope, *(chunk.name for chunk in made.chunks), *segments, *self._drawings.frames_of(segments)}
        if lost := needed - held:
            # They were removed while we wrote. Whoever removes any more will see the pass: see `retention.py`.
            self._damaged |= lost
            self._segment_names = {}
            del self._entries[name]
            self.passes = self.passes[:-1]
            hollow, (name, made) = name, self._write(made, messages, envelope, earlier, typed)
            if hollow != name:
                self._store.remove(self.conversation, [hollow])
        else:
            self._drawings.drop_spare(held, allowance_bytes(messages))
            if not made.reason and self._drop_old_checkpoints(made, messages):
                self.refresh()
                return replace(made, sequence=list(self._entries).index(name) + 1) if name in self._entries else made
        return made

    def notes(self, topic: str) -> Iterator[Any]:
        """Yield the latest values written under `topic`, newest first. A damaged one is only a hint lost."""
        for name in self._store.names(self.conversation, f"{topic}/")[: -_LATEST_NOTES - 1 : -1]:
            try:
                with self._reading():
                    value = self._value(name)
            except DamagedError as error:
                _logger.warning("%s", error)
            else:
                yield value

    def write_note(self, topic: str, value: Any) -> None:
        number = _next_number(self._store.names(self.conversation, f"{topic}/"))
        self._store.put(self.conversation, {f"{topic}/{number:08}": packed(value)})

    def _drop_old_checkpoints(self, made: Pass, messages: Sequence[Message]) -> bool:
        """Remove the entries that only repeat an earlier pass for a start of this history. Return whether any went."""
        firsts: dict[str, Pass] = {}
        repeats: dict[str, Pass] = {}
        for name, entry in list(self._entries.items())[:-_NEWEST_ENTRIES]:
            if entry and (entry.reader, entry.model, entry.branch) == (made.reader, made.model, made.branch):
                first = firsts.setdefault(entry.ref, entry)
                if first is not entry and not entry.reason and first.tail == entry.tail:
                    repeats[name] = entry
        if not self._may_remove or len(repeats) < _CHECKPOINTS_AT_ONCE:
            return False
        # Only the newest are compared, so that those which must stay are not weighed again on every turn for ever.
        newest = list(repeats.items())[-2 * _CHECKPOINTS_AT_ONCE :]
        spare = [name for name, entry in newest if history_digest(messages[: entry.seen]) == entry.digest]
        if len(spare) < _CHECKPOINTS_AT_ONCE:
            return False
        try:
            self._store.remove(self.conversation, spare)
        except ArchiveError as error:
            self._may_remove = False
            _logger.warning("old checkpoints stay in the archive: %s", error)
        return True

    def _write(
        self, made: Pass, messages: Sequence[Message], envelope: Json, earlier: Pass | None, typed: Typed | None
    ) -> tuple[str, Pass]:
        """Return the name that the pass is stored under, and the pass as it is stored."""
        objects: dict[str, bytes] = {}
        names: dict[int, tuple[Segment, str]] = {}

        # Memory is not worth the time that this takes.
        is_durable = not isinstance(self._store, MemoryStore)
        as_columns = is_durable and sum(len(frame.png) for frame in made.frames) > allowance_bytes(messages)

        def put(data: bytes) -> str:
            objects[name := object_name(data)] = data
            return name

        def name_of(segment: Segment) -> str:
            known = self._segment_names.get(id(segment))
            names[id(segment)] = known or (segment, put(packed(segment_value(segment, put, as_columns=as_columns))))
            return names[id(segment)][1]

        chunks: list[Chunk] = []
        runs: dict[str, list[Message]] = {}
        places = self._uncrowded(list(zip(messages, self._stored_places(messages, earlier), strict=True)))
        for (format, place), group in groupby(places, lambda pair: (pair[0].format, pair[1])):
            run, start = [message for message, _ in group], chunks[-1].end if chunks else 0
            if place is None:
                place = put(packed(_chunk_value(format, run, typed))), -start
                runs[place[0]] = run
            chunks.append(Chunk(place[0], start + len(run), start + place[1]))
        made = replace(made, sequence=len(self._entries) + 1, chunks=tuple(chunks), envelope=put(packed(envelope)))
        name, value = f"{PASSES}{_next_number(list(self._entries)):08}-{_key(made)}", pass_value(made, name_of)
        objects[name] = packed(value)
        self._store.put(self.conversation, objects)
        self._damaged -= objects.keys()
        self._chunks |= runs
        self._unverified |= runs.keys()
        self._entries[name] = entry = pass_from(value, None)
        self.passes = [*self.passes, entry]
        self._drawings.take_in(name, value)
        self._whole, self._segment_names = made, names
        return name, made

    def _stored_places(self, messages: Sequence[Message], earlier: Pass | None) -> list[_Place | None]:
        """Return where each message is stored already, so that a fork stores only what is new."""
        places: list[_Place | None] = [None] * len(messages)
        try:
            stored = self.originals(earlier) if earlier else []
        except DamagedError:
            return places
        where: list[_Place] = []
        for chunk in earlier.chunks if earlier else ():
            where += [(chunk.name, chunk.offset - len(where))] * (chunk.end - len(where))
        # What a host leaves out of old messages, such as reasoning, is kept as it was first seen.
        same = agreeing_length(messages, stored)
        places[:same] = where[:same]
        indexes = {stored[index].fingerprint: index for index in range(same, len(stored))}
        for index in range(same, len(messages)):
            found = indexes.get(messages[index].fingerprint)
            if found is not None and stored[found].raw == messages[index].raw:
                places[index] = where[found][0], where[found][1] + found - index
        return [None if place and place[0] in self._damaged else place for place in places] if self._damaged else places

    def _uncrowded(self, placed: list[tuple[Message, _Place | None]]) -> list[tuple[Message, _Place | None]]:
        """If the history ends in a crowd of short chunks, return their messages as stored, but with no place."""
        runs = [list(run) for _, run in groupby(range(len(placed)), lambda index: placed[index][1])]
        stored_runs = (run for run in reversed(runs) if placed[run[0]][1])
        crowd = list(takewhile(lambda run: len(run) < _SHORT_CHUNK_MESSAGES, stored_runs))
        if len(crowd) < _CROWDED_CHUNKS:
            return placed
        start = crowd[-1][0]
        return placed[:start] + [
            (self._chunks[place[0]][index + place[1]] if place else message, None)
            for index, (message, place) in enumerate(placed[start:], start)
        ]

    def _entry(self, name: str, data: bytes) -> Pass | None:
        try:
            self._drawings.take_in(name, value := unpacked(data))
            return pass_from(value, None)
        except MALFORMED:
            _logger.warning("%s", self._damage(f"{name} cannot be read"))
            return None

    def _name(self, made: Pass) -> str | None:
        key = _key(made)
        return next((name for name, entry in reversed(self._entries.items()) if entry and name.endswith(key)), None)

    def _totals(self, made: Pass) -> Json | None:
        name = self._name(made)
        return self._drawings.outlines[name].totals if name else None

    def _load(self, made: Pass) -> tuple[Pass, dict[int, tuple[Segment, str]]]:
        known = {name: segment for segment, name in self._segment_names.values()}
        with self._reading():
            value = self._value(self._name(made) or f"{PASSES}{made.sequence:08}-{_key(made)}")
            names = segment_names(value)
            unknown = self._get((name for name in names if name not in known), are_drawn=True)
            new = {name: unpacked(data) for name, data in unknown.items()}
            frames = self._get((name for segment in new.values() for name in frame_names(segment)), are_drawn=True)
            known |= {name: segment_from(segment, frames.__getitem__) for name, segment in new.items()}
            loaded = pass_from(value | {"sequence": made.sequence}, known.__getitem__)
        return loaded, {id(known[name]): (known[name], name) for name in names}

    def _read_chunk(self, data: bytes) -> list[Message]:
        value = unpacked(data)
        # What is stored may be redacted; the fingerprint is that of what was said.
        stored = zip(value["messages"], value["fingerprints"], strict=True)
        messages = [replace(CODECS[value["format"]].read(raw), stands_for=fingerprint) for raw, fingerprint in stored]
        self._verdicts |= {messages[message].parts[part].text: verdict for message, part, verdict in value["typed"]}
        return messages

    def _value(self, name: str) -> Any:
        return unpacked(self._get([name])[name])

    def _get(self, wanted: Iterable[str], *, are_drawn: bool = False) -> dict[str, bytes]:
        names, found = list(dict.fromkeys(wanted)), {}
        for name, data in zip(names, self._store.get(self.conversation, names) if names else (), strict=True):
            if data is None or (name.startswith(OBJECTS) and object_name(data) != name):
                self._damaged.add(name)
                if data is None and are_drawn and self._drawings.were_any_dropped():
                    raise GoneError("this history goes back to a pass whose frames are no longer kept")
                if data is None and not self._entries.keys() <= set(self._store.names(self.conversation, PASSES)):
                    raise GoneError(f"conversation {self.conversation!r} was deleted while it was being read")
                raise self._damage(f"{name} {'is missing' if data is None else 'does not match its checksum'}")
            found[name] = data
        return found

    def _damage(self, fault: object) -> DamagedError:
        return DamagedError(f"the archive is damaged: in conversation {self.conversation!r}, {fault}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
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
    raws = [CODECS[format].written(message)[0] for message in messages]
    said = [
        (index, position, typed(part.text))
        for index, message in enumerate(messages)
        if typed and message.role == "user"
        for position, part in enumerate(message.parts)
        if part.kind is not Kind.RESULT
    ]
    verdicts = [[index, position, bool(verdict)] for index, position, verdict in said if verdict is not None]
    return {"format": format, "messages": raws, "fingerprints": [m.fingerprint for m in messages], "typed": verdicts}
