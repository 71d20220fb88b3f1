"""Mends what a provider would reject: calls without results, results without calls, wrong order and reused ids.

A sound round comes back as the same objects. A round's repair depends only on it and what precedes it, so requests
still extend one another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from snapframes.transcript.history import OpenCalls
from snapframes.transcript.message import Kind, Message, Part
from snapframes.wire.codec import Codec

NO_RESULT = "[snapframes] No result was recorded for this call."
_STRAY = "[snapframes] Tool output whose call is not in this history:\n"


def repaired(messages: Sequence[Message], codec: Codec, *, close_last: bool = False) -> list[Message]:
    """Calls in the last round may still be running, and are left open unless `close_last`."""
    if not codec.results_adjacent:
        return _paired_anywhere(messages, close_last)
    mended: list[Message] = []
    used_ids: set[str] = set()
    still_running: set[str] = set()
    rounds = list(_rounds(messages))
    for said, answers in rounds:
        calls = [part for message in said for part in message.parts if part.is_call]
        pending = not close_last and said is rounds[-1][0] and _only_results(answers)
        ids = {call.call_id for call in calls}
        reused = codec.unique_call_ids and (len(ids) < len(calls) or not used_ids.isdisjoint(ids))
        if not reused and _sound(said, calls, answers, codec, still_running, pending):
            mended += said + answers
        else:
            mended += _rebuilt(said, answers, used_ids if codec.unique_call_ids else None, pending)
        used_ids |= ids
    return mended


def _rounds(messages: Sequence[Message]) -> Iterator[tuple[list[Message], list[Message]]]:
    """Each run of assistant messages, with all that follows up to the next."""
    said: list[Message] = []
    for is_assistant, group in groupby(messages, lambda message: message.role == "assistant"):
        if is_assistant:
            said = list(group)
        else:
            yield said, list(group)
            said = []
    if said:
        yield said, []


def _only_results(messages: Sequence[Message]) -> bool:
    return all(part.kind is Kind.RESULT for message in messages for part in message.parts)


def _sound(
    said: list[Message], calls: list[Part], answers: list[Message], codec: Codec, running: set[str], pending: bool
) -> bool:
    parts = [part for message in answers for part in message.parts]
    results = [part for part in parts if part.is_result]
    if not calls and not results:
        return True
    if any(part.is_call for message in said[:-1] for part in message.parts):
        return False
    if not all(part.kind is Kind.RESULT for part in parts[: len(results)]):
        return False
    if codec.results_together and results and len(answers[0].parts) < len(results):
        return False
    awaited = OpenCalls()
    for call in calls:
        awaited.open(call, 0)
    answered = 0
    for result in results:
        if result.call_id not in running:
            if not awaited.answer(result):
                return False
            answered += 1
        (running.add if result.running else running.discard)(result.call_id)
    return answered == len(calls) or pending


def _rebuilt(said: list[Message], answers: list[Message], used_ids: set[str] | None, pending: bool) -> list[Message]:
    parts = [part for message in said for part in message.parts]
    awaited = OpenCalls()
    for part in parts:
        if part.is_call:
            awaited.open(part, 0)
    found: dict[int, Part] = {}
    rest = []
    for message in answers:
        left = []
        for part in message.parts:
            if part.is_result and (answered := awaited.answer(part)) and id(answered[0]) not in found:
                found[id(answered[0])] = part
            else:
                left.append(_stray(part) if part.is_result else part)
        if not any(part.is_result for part in message.parts):
            rest.append(message)
        elif left:
            rest.append(Message("user", tuple(left), message.format))

    results, renamed = [], False
    for position, call in enumerate(parts):
        if call.is_call:
            result = found.get(id(call)) or _missing(call)
            if used_ids is not None and (fresh := fresh_id(call.call_id, used_ids)) != call.call_id:
                parts[position] = replace(call, call_id=fresh, edited=True)
                result, renamed = replace(result, call_id=fresh, edited=True), True
            if id(call) in found or not pending:
                results.append(result)
    if renamed or (results and len(said) > 1):
        said = [said[-1].with_parts(tuple(parts))]
    return [*said, *([Message("user", tuple(results), said[-1].format)] if results else []), *rest]


def _paired_anywhere(messages: Sequence[Message], close_last: bool) -> list[Message]:
    awaited = OpenCalls()
    unanswered: dict[int, Part] = {}
    mended = list(messages)
    for index, message in enumerate(messages):
        for part in message.parts:
            if part.is_call:
                awaited.open(part, index)
                unanswered[id(part)] = part
            elif part.is_result and (answered := awaited.answer(part)):
                del unanswered[id(answered[0])]
            elif part.is_result:
                mended[index] = Message("user", tuple(_stray(p) if p is part else p for p in mended[index].parts))
    if not unanswered:
        return mended
    rounds, mended = list(_rounds(mended)), []
    for said, answers in rounds:
        missing = tuple(_missing(part) for message in said for part in message.parts if id(part) in unanswered)
        pending = not close_last and said is rounds[-1][0] and _only_results(answers)
        mended += [*said, *([Message("user", missing, said[0].format)] if missing and not pending else []), *answers]
    return mended


def _missing(call: Part) -> Part:
    if isinstance(call.raw, dict) and call.raw.get("type") == "custom_tool_call":
        return Part(
            Kind.RESULT, NO_RESULT, call.tool, call.call_id, raw={"type": "custom_tool_call_output"}, edited=True
        )
    return Part(Kind.RESULT, NO_RESULT, call.tool, call.call_id)


def _stray(result: Part) -> Part:
    return Part(Kind.CONTEXT, _STRAY + result.text, media=result.media)


def fresh_id(call_id: str, used_ids: set[str]) -> str:
    fresh, attempt = call_id, len(used_ids)
    while fresh in used_ids:
        fresh, attempt = f"{call_id[:30]}_{attempt}", attempt + 1
    used_ids.add(fresh)
    return fresh
