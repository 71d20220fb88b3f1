"""Cache markers: finding them in a request, and each provider's rules for one more."""

from collections.abc import Iterator, Sequence
from typing import Any

from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Json, Message
from snapframes.transcript.per_message import PerMessage

CLAUDE_KEY, OPENAI_KEY, CONVERSE_KEY = "cache_control", "prompt_cache_breakpoint", "cachePoint"
_SLOTS = 4
_HOUR = 3600
# The keys under which a marked block may stand. Anything else, such as a call's arguments, is the user's own data.
_HOLDERS = ("content", "output")


def claude_marker(profile: Profile, earlier: Sequence[Json], later: Sequence[Json], kind: str) -> Json | None:
    """Return a marker of the type `kind` that may stand between the request's own, if they leave a slot."""
    if profile.provider != "anthropic" or len(earlier) + len(later) >= _SLOTS:
        return None
    # Longer lifetimes must come first.
    return {"type": kind, "ttl": "1h"} if _any_lasts_an_hour(later) else {"type": kind}


def openai_marker(profile: Profile, markers: int) -> Json | None:
    # OpenAI's implicit breakpoint takes a slot.
    return {"mode": "explicit"} if profile.provider != "anthropic" and markers + 1 < _SLOTS else None


def claude_cache_seconds(profile: Profile, markers: Sequence[Json]) -> float:
    return _HOUR if _any_lasts_an_hour(markers) else profile.cache_seconds


def openai_cache_seconds(profile: Profile, body: Json) -> float:
    return 24 * _HOUR if body.get("prompt_cache_retention") == "24h" else profile.cache_seconds


def markers_in(value: Any, key: str) -> list[Json]:
    return [marker for its_key, marker in _markers(value) if its_key == key]


def message_markers(messages: Sequence[Message], key: str) -> list[Json]:
    return [marker for message in messages for its_key, marker in _markers_of(message) if its_key == key]


def without_markers(value: Any, key: str) -> Any:
    if isinstance(value, list):
        # In Converse a marker is a block of its own.
        kept = (inner for inner in value if not (isinstance(inner, dict) and inner.keys() == {key}))
        return [without_markers(inner, key) for inner in kept]
    if isinstance(value, dict):
        return {k: without_markers(v, key) if k in _HOLDERS else v for k, v in value.items() if k != key}
    return value


@PerMessage
def _markers_of(message: Message) -> tuple[tuple[str, Json], ...]:
    return tuple(_markers(message.raw))


def _markers(value: Any) -> Iterator[tuple[str, Json]]:
    """Yield every provider's markers, each with its key."""
    if isinstance(value, list):
        for inner in value:
            yield from _markers(inner)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if key in _HOLDERS:
                yield from _markers(inner)
            elif key in (CLAUDE_KEY, OPENAI_KEY, CONVERSE_KEY) and isinstance(inner, dict):
                yield key, inner


def _any_lasts_an_hour(markers: Sequence[Json]) -> bool:
    return any(marker.get("ttl") == "1h" for marker in markers)
