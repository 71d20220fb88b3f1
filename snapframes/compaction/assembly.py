"""The messages to send for a history under a pass: the record, then the tail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from snapframes.plan.record import record_message, sealed_parts
from snapframes.plan.state import Pass, Tail
from snapframes.plan.summarised import item_messages, without_items
from snapframes.plan.tail import tail_messages
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Message
from snapframes.wire.gemini import setting
from snapframes.wire.repair import repaired
from snapframes.wire.request import Request

_CACHE_SLOTS = 4


class Assembler:
    """Keeps the last record that it built, since that is the same for every turn between two passes."""

    def __init__(self, profile: Profile, cache_marker: bool) -> None:
        self._profile, self._cache_marker = profile, cache_marker
        self._key: object = None
        self._record: Message | None = None

    def assemble(self, request: Request, messages: Sequence[Message], made: Pass | None) -> list[tuple[int, Message]]:
        """Each message with its index in `messages`, or -1 for one of our own making."""
        tail = tail_messages(messages, made.tail if made else Tail(), request.codec, self._profile_for(request))
        if made is None or not made.tail.cut:
            return tail
        record = self._record_for(request, made, [message for _, message in tail])
        return [*((-1, message) for message in (record, *item_messages(made.segments))), *tail]

    def resend(self, request: Request, made: Pass) -> list[Message]:
        """For a host that gave us this very pass's result: its tail goes back as it came."""
        tail = repaired(request.messages[bool(made.tail.cut) :], request.codec)
        if not made.tail.cut:
            return tail
        record, given = self._record_for(request, made, tail), request.messages[0]
        if "written" not in record.memo:
            record.memo["written"] = request.codec.write(record)
        return [given if given.source is not None and [given.raw] == record.memo["written"] else record, *tail]

    def _record_for(self, request: Request, made: Pass, tail: list[Message]) -> Message:
        profile, codec = self._profile_for(request), request.codec
        marker = self._marker(request, tail)
        key = made.ref, made.closing, codec.name, marker, profile.detail
        if self._record is None or key != self._key:
            segments = [without_items(segment) for segment in made.segments]
            sealed = sealed_parts(segments, made.guide, made.legend, codec.name, profile)
            self._key, self._record = key, record_message(sealed, made.closing, codec, marker)
            self._record.memo["fingerprint"] = made.ref
        return self._record

    def _marker(self, request: Request, tail: list[Message]) -> Json | None:
        """One cache marker after the sealed part, if the provider has them and the caller has left a slot."""
        codec, is_claude = request.codec, self._profile.provider == "anthropic"
        if not (self._cache_marker and self._profile.cache_markers and codec.cache_key):
            return None
        if is_claude != (codec.name == "anthropic"):
            return None
        later = [marker for message in tail for marker in _markers_in(message, codec.cache_key)]
        later += [top_level] if isinstance(top_level := request.settings.get(codec.cache_key), dict) else []
        earlier = [*_markers([request.settings.get("system"), request.settings.get("tools")], codec.cache_key)]
        earlier += [marker for message in request.preamble for marker in _markers_in(message, codec.cache_key)]
        # OpenAI's implicit breakpoint takes a slot.
        return codec.cache_marker(later) if len(earlier) + len(later) + (not is_claude) < _CACHE_SLOTS else None

    def _profile_for(self, request: Request) -> Profile:
        """A low media resolution for the whole request would make frames unreadable, so they then ask for their own."""
        if request.codec.name != "gemini":
            return self._profile
        lowered = str(setting(request.settings, "mediaResolution")).upper().endswith(("LOW", "MEDIUM"))
        return replace(self._profile, detail="high" if lowered else "")


def _markers_in(message: Message, key: str) -> list[Json]:
    if "markers" not in message.memo:
        message.memo["markers"] = list(_markers([part.raw for part in message.parts], key))
    return message.memo["markers"]  # type: ignore[no-any-return]


def _markers(value: Any, key: str) -> Iterator[Json]:
    if isinstance(value, list):
        for inner in value:
            yield from _markers(inner, key)
    elif isinstance(value, dict):
        if isinstance(value.get(key), dict):
            yield value[key]
        yield from _markers([value.get("content"), value.get("output")], key)
