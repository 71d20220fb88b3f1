"""Keeps the segments and frames of the passes that are likely to be sent again, and drops the rest.

They are most of an archive's bytes, and can be made again from the originals. The passes themselves always stay, so
an old result is still recognised, restored and recalled.
"""

import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from snapframes.archive.encoding import MALFORMED, frame_names, segment_names, unpacked
from snapframes.archive.retention import remove_if_idle
from snapframes.archive.store import PASSES, Store, present
from snapframes.errors import ArchiveError
from snapframes.transcript.message import Json, Message

# Passes that a later one has replaced keep their frames, newest first, within this many bytes for each character of
# the history, and a pass with more than that stores its new frames by columns. With the originals, that aims at an
# archive under three times its history (`benchmarks/archive_size.py`).
_BYTES_PER_CHAR = 1.5
_LEAST_BYTES = 2_000_000
# A branch that has had no pass for so long, while others have, is taken to be abandoned.
_ABANDONED_SECONDS = 7 * 86_400
# A store may allow no deleting at all, so after a failure this many passes go by without another try.
_PASSES_BETWEEN_TRIES = 20
# This object is written before anything is first dropped. From then on, a missing frame is no sign of damage.
_MARKER = "dropped/frames"

_logger = logging.getLogger("snapframes")


@dataclass(frozen=True, slots=True)
class Outline:
    """What is known of a pass without its segments. One of format 1 has no `totals`, and always keeps its frames."""

    # Its reader, model and branch. A pass replaces the earlier ones of its line.
    line: tuple[str, str, str]
    time: float
    segments: list[str]
    totals: Json | None

    @property
    def bytes_by_segment(self) -> dict[str, int]:
        return dict(zip(self.segments, self.totals["bytes"], strict=True)) if self.totals else {}


class Drawings:
    """The segments and frames of one conversation. Not thread-safe."""

    def __init__(self, store: Store, conversation: str) -> None:
        self._store, self._conversation = store, conversation
        # By the name of the pass.
        self.outlines: dict[str, Outline] = {}
        self._frames: dict[str, list[str]] = {}
        self._passes_until_next_try = 0

    def take_in(self, name: str, stored_pass: Json) -> None:
        line = stored_pass["reader"], stored_pass.get("model", ""), stored_pass.get("branch", "")
        self.outlines[name] = Outline(line, stored_pass["time"], segment_names(stored_pass), stored_pass.get("totals"))

    def frames_of(self, segments: Collection[str]) -> set[str]:
        """Return the names of the frames in those of the segments that can be read."""
        for name, data in self._read(name for name in segments if name not in self._frames):
            with suppress(*MALFORMED):
                self._frames[name] = frame_names(unpacked(data))
        return {frame for name in segments for frame in self._frames.get(name, ())}

    def were_any_dropped(self) -> bool:
        return self._store.get(self._conversation, [_MARKER]) != [None]

    def drop_spare(self, held: set[str], most_bytes: float) -> None:
        """`held` names the objects that the store has. A failure is only a warning, since no history depends on it."""
        if self._passes_until_next_try:
            self._passes_until_next_try -= 1
            return
        try:
            self._drop_spare(held, most_bytes)
        except ArchiveError as error:
            self._passes_until_next_try = _PASSES_BETWEEN_TRIES
            _logger.warning("old frames stay in the archive for now: %s", error)

    def _drop_spare(self, held: set[str], most_bytes: float) -> None:
        passes = self._store.names(self._conversation, PASSES)
        for name, data in self._read(name for name in passes if name not in self.outlines):
            with suppress(*MALFORMED):
                self.take_in(name, unpacked(data))
        outlines = [self.outlines[name] for name in reversed(passes) if name in self.outlines]
        kept = _kept_segments(outlines, most_bytes) & held
        spare = {name for outline in outlines for name in outline.segments if name in held} - kept
        if not spare:
            return
        frames = self.frames_of(spare) - self.frames_of(kept)
        if not self.were_any_dropped():
            self._store.put(self._conversation, {_MARKER: b""})
        # The frames go first, since only their segments say which they are.
        remove_if_idle(self._store, self._conversation, passes, sorted(frames), sorted(spare))
        self._frames = {name: frames for name, frames in self._frames.items() if name in kept}

    def _read(self, wanted: Iterable[str]) -> Iterable[tuple[str, bytes]]:
        return present(self._store, self._conversation, list(wanted)).items()


def allowance_bytes(history: Sequence[Message]) -> float:
    """Return how many bytes of frames an archive may hold as they are, for this history."""
    return max(_LEAST_BYTES, sum(len(part.text) for message in history for part in message.parts) * _BYTES_PER_CHAR)


def _kept_segments(newest_first: Sequence[Outline], most_bytes: float) -> set[str]:
    """Return the segments of the last pass of each line in use, and of as many other passes as `most_bytes` holds."""
    kept: set[str] = set()
    lines: set[tuple[str, str, str]] = set()
    counted: set[str] = set()
    counted_bytes = 0
    for outline in newest_first:
        is_in_use = outline.line not in lines and newest_first[0].time - outline.time < _ABANDONED_SECONDS
        lines.add(outline.line)
        if counted_bytes <= most_bytes:
            counted_bytes += sum(size for name, size in outline.bytes_by_segment.items() if name not in counted)
            counted.update(outline.segments)
        if is_in_use or counted_bytes <= most_bytes or outline.totals is None:
            kept.update(outline.segments)
    return kept
