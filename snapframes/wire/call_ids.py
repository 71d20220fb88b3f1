"""Gives a call whose id is taken a fresh one, and its results with it. Nothing else in them changes."""

from collections.abc import Sequence
from dataclasses import replace

from snapframes.transcript.history import OpenCalls
from snapframes.transcript.message import Json, Message, Part
from snapframes.wire.codec import Codec


def with_fresh_ids(messages: Sequence[Message], codec: Codec, close_last: bool) -> Sequence[Message]:
    if codec.call_id_keys is None:
        return messages
    fresh: dict[tuple[int, int], str] = {}
    used: set[str] = set()
    for index, message in enumerate(messages):
        # The results of a call that is still running will come with the id that the caller knows.
        if message.role != "assistant" or (index == len(messages) - 1 and not close_last):
            continue
        if codec.ids_may_recur and index and messages[index - 1].role != "assistant":
            used.clear()
        for position, part in enumerate(message.parts):
            if part.call_id in used and part.is_call:
                fresh[index, position] = fresh_id(part.call_id, used)
            elif part.call_id and part.is_call:
                used.add(part.call_id)
    return _renamed(messages, fresh, *codec.call_id_keys) if fresh else messages


def fresh_id(call_id: str, used_ids: set[str]) -> str:
    fresh, attempt = call_id, len(used_ids)
    while fresh in used_ids:
        fresh, attempt = f"{call_id[:30]}_{attempt}", attempt + 1
    used_ids.add(fresh)
    return fresh


def _renamed(
    messages: Sequence[Message], fresh: dict[tuple[int, int], str], call_key: str, result_key: str
) -> list[Message]:
    awaited = OpenCalls()
    by_call: dict[int, str] = {}
    renamed, round_start = [], 0
    for index, message in enumerate(messages):
        round_start = round_start if message.role == "assistant" else index
        parts = list(message.parts)
        for position, part in enumerate(message.parts):
            if part.is_call:
                awaited.open(part, round_start)
                if call_id := fresh.get((index, position)):
                    by_call[id(part)] = call_id
                    parts[position] = _with_id(part, call_id, call_key)
            elif part.is_result and (answered := awaited.answer(part)) and id(answered[0]) in by_call:
                parts[position] = _with_id(part, by_call[id(answered[0])], result_key)
        renamed.append(message if tuple(parts) == message.parts else message.with_parts(tuple(parts)))
    return renamed


def _with_id(part: Part, call_id: str, key: str) -> Part:
    return replace(part, call_id=call_id, raw=_set(part.raw, key, call_id) if isinstance(part.raw, dict) else None)


def _set(holder: Json, path: str, value: str) -> Json:
    key, _, rest = path.partition(".")
    return {**holder, key: _set(holder[key], rest, value) if rest else value}
