"""The messages to send for a history under a pass: the record, then the tail."""

from collections.abc import Sequence
from dataclasses import replace

from snapframes.plan.record import item_messages, record_message
from snapframes.plan.state import Pass, Tail
from snapframes.plan.tail import Sent, tail_messages
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Message
from snapframes.wire.repair import repaired
from snapframes.wire.request import Request


class Assembler:
    """Keeps the last record that it built, since that is the same for every turn between two passes."""

    def __init__(self, profile: Profile, cache_marker: bool) -> None:
        self._profile, self._cache_marker = profile, cache_marker
        self._key: object = None
        self._record: Message | None = None

    def assemble(self, request: Request, messages: Sequence[Message], made: Pass | None) -> list[Sent]:
        detail = request.codec.frame_detail(request.settings, self._profile)
        tail = tail_messages(messages, made.tail if made else Tail(), request.codec, detail)
        if made is None or not made.tail.cut:
            return tail
        record = self._record_for(request, made, [message for _, message in tail])
        items = item_messages(piece for segment in made.segments for piece in segment.pieces)
        return [*((-1, message) for message in (record, *items)), *tail]

    def resend(self, request: Request, made: Pass) -> list[Message]:
        """For a host that gave us this very pass's result: its tail goes back as it came."""
        if not made.tail.cut:
            return repaired(request.messages, request.codec)
        given, tail = request.messages[0], repaired(request.messages[1:], request.codec)
        record = self._record_for(request, made, tail)
        is_intact = not given.edited and [given.raw] == request.codec.written(record)
        return [given if is_intact else record, *tail]

    def _record_for(self, request: Request, made: Pass, tail: list[Message]) -> Message:
        codec = request.codec
        detail = codec.frame_detail(request.settings, self._profile)
        marker = request.cache_marker(self._profile, tail) if self._cache_marker else None
        key = made.ref, made.closing, codec.name, marker, detail
        if self._record is None or key != self._key:
            record = record_message(made.segments, made.guide, made.legend, made.closing, codec, detail, marker)
            self._key, self._record = key, replace(record, stands_for=made.ref)
        return self._record
