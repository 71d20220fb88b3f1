"""Finds a wire request in JSON, among whatever a logger put around it."""

from collections.abc import Iterator
from typing import Any

from snapframes.errors import InputError, NoTranscriptError
from snapframes.logs.document import Document
from snapframes.logs.limits import check_count
from snapframes.logs.reading import listed, shown
from snapframes.logs.records import AS_TEXT
from snapframes.logs.wire_keys import BODY_KEYS, LOGGED_ITEM_KEYS, MESSAGE_KEYS
from snapframes.profiles.profile import Profile
from snapframes.transcript.json_values import DECODER, too_deep
from snapframes.transcript.message import Json
from snapframes.wire.formats import CODECS, possible_formats
from snapframes.wire.request import Request, read_request

_WIRE_KEYS = ("messages", "input", "contents")
_ITEM_TYPES = ("message", "reasoning", "function_call", "function_call_output", "item_reference")
_DEEPEST_WRAPPING = 4
_RECORDS_SAMPLED = 20


def logged_request(document: Document, profile: Profile | None) -> Request:
    body, key = _located(document)
    items = body[key]
    # A list under a logger's own key says nothing of its format.
    settings = {name: value for name, value in body.items() if name not in (key, *_WIRE_KEYS)}
    keyed = {**settings, key: items} if key in _WIRE_KEYS else settings
    possible = possible_formats(keyed, items if isinstance(items, list) else ())
    preferred = (profile.wire_format, "openai-chat") if profile else ("openai-chat",)
    format = next((name for name in preferred if name in possible), min(possible))
    kept = {name: value for name, value in settings.items() if name in BODY_KEYS[format] and value is not None}
    dropped = {name for name in body.keys() - {key, *kept} if body[name] is not None}
    if isinstance(items, list):
        check_count(len(items), document.name)
        items = [_bare(item, format, dropped) for item in items]
        # OpenAI's listings give every message an id, but in a request only a reply has one.
        for item in items if body.get("object") == "list" else ():
            if isinstance(item, dict) and item.get("role") in ("user", "system", "developer"):
                item.pop("id", None)
    if dropped:
        keys = listed(map(shown, sorted(dropped)))
        document.problems.notes.append(
            f"keys that are no part of a request in the {format} format are left out: {keys}"
        )
    try:
        return read_request({**kept, CODECS[format].messages_key: items}, "", format=format)
    except InputError as error:
        raise InputError(f"{document.name}: {error}") from error


def holds_request(document: Document) -> bool:
    return _are_messages(list(document.head)) or any(map(_search, document.records))


def _located(document: Document) -> tuple[Json, str]:
    """The object that holds the messages, and their key."""
    records = list(document.records)
    if _are_messages(records) and not _holder(records[0]):
        return {"": records}, ""
    found = [holder for record in records for holder in _search(record)]
    if not found:
        keys = listed(map(shown, records[0])) or "none"
        raise NoTranscriptError(
            f"{document.name} is JSON, but no transcript that can be read (its keys: {keys}); {AS_TEXT}"
        )
    # The last record is the latest. Within one record, what follows the first list is mostly a copy or a response.
    chosen = next(holders[0] for record in reversed(records) if (holders := _search(record)))
    if len(found) > 1 and chosen[0] is found[-1][0] and chosen[1] == found[-1][1]:
        document.problems.notes.append(f"the file holds {len(found):,} requests; only the last was read")
    elif len(found) > 1:
        which = "the first" if len(records) == 1 else "the first in its last record"
        document.problems.notes.append(f"the file holds {len(found):,} lists of messages; only {which} was read")
    return chosen


def _search(record: Json) -> list[tuple[Json, str]]:
    """Return the outermost requests or, failing that, every list of messages, the outermost first."""
    objects, level = [], [record]
    for _ in range(_DEEPEST_WRAPPING):
        objects += level
        if holders := list(filter(None, map(_holder, level))):
            return holders
        level = [inner for outer in level for inner in _inner_objects(outer)]
    # A response holds messages too, but only the last of a conversation.
    return [(outer, key) for outer in objects for key in outer if key != "output" and _are_messages(outer[key])]


def _holder(value: Json) -> tuple[Json, str] | None:
    for key in _WIRE_KEYS:
        held = value.get(key)
        one_prompt = key != "messages" and isinstance(held, str) and "model" in value
        if _are_messages(held) or one_prompt or (key == "contents" and _are_messages([held])):
            return value, key
    return None


def _inner_objects(outer: Json) -> Iterator[Json]:
    for key, value in outer.items():
        # Proxies log the body as the string that was sent.
        if isinstance(value, str) and value.startswith("{") and ("body" in key.lower() or "request" in key.lower()):
            try:
                value = DECODER.decode(value)
            except (ValueError, RecursionError):
                continue
            value = None if too_deep(value) else value
        if isinstance(value, dict):
            yield value


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, value[:_RECORDS_SAMPLED]))


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "role" in item:
        return not item.keys().isdisjoint(("content", "parts", "tool_calls"))
    return item.keys() == {"parts"} or (item.get("type") in _ITEM_TYPES and "message" not in item)


def _bare(item: Any, format: str, dropped: set[str]) -> Any:
    if not isinstance(item, dict):
        return item
    is_message = "role" in item and (format != "openai-responses" or item.get("type", "message") == "message")
    foreign = item.keys() - MESSAGE_KEYS[format] if is_message else item.keys() & LOGGED_ITEM_KEYS
    # Without its words the message would pass for an empty one; with them, the codec says what is wrong.
    foreign -= {"content"}
    dropped.update(key for key in foreign if item[key])
    unset = {key for key in item if is_message and item[key] is None and key != "content"}
    return {key: value for key, value in item.items() if key not in foreign and key not in unset}
