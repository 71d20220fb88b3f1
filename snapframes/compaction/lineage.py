"""Finds where a history stands in the log, whichever way its host keeps it.

One kind of host passes its whole history each turn; the other passes our last result with new messages after it. The
second is turned into the first, so that everything else works on the original messages.
"""

from dataclasses import dataclass, replace
from typing import Any

from snapframes.archive.log import Log
from snapframes.plan.state import Pass
from snapframes.transcript.message import Message, history_digest
from snapframes.wire.convert import in_format
from snapframes.wire.formats import CODECS
from snapframes.wire.request import Request, read_message


@dataclass(frozen=True, slots=True)
class Lineage:
    messages: list[Message]
    # The pass whose result the host gave us, if it gave one.
    given: Pass | None
    # The latest pass that this history extends, for any reader: its stored originals can be shared.
    latest: Pass | None
    # The pass to go on from.
    base: Pass | None
    # The last request was made another way, so reasoning in the history may be bound to a prefix that is gone.
    needs_pass: bool


def trace(request: Request, log: Log, reader: str) -> Lineage:
    messages, given, covered = request.messages, None, 0
    if log.passes:
        fingerprints = [message.fingerprint for message in messages]
        matched, _, best = max(
            (_matched(made, fingerprints), made.sequence, index) for index, made in enumerate(log.passes)
        )
        if matched:
            given = log.passes[best]
            messages, covered = _expanded(request, given, matched, log)
    extended = (made for made in reversed(log.passes) if _extends(messages, made))
    latest = next(extended, None)
    if given and (latest is None or latest.sequence < given.sequence):
        # A fork inside our own result: its segments still stand, but what was said of the tail does not.
        edits = tuple(edit for edit in log.whole(given).tail.edits if edit.message_index < covered)
        base = replace(log.whole(given), tail=replace(given.tail, edits=edits)) if given.reader == reader else None
        return Lineage(messages, given, given, base, needs_pass=True)
    own = (
        latest if latest is None or latest.reader == reader else next((m for m in extended if m.reader == reader), None)
    )
    return Lineage(messages, given, latest, log.whole(own) if own else None, needs_pass=own is not latest)


def _extends(messages: list[Message], made: Pass) -> bool:
    return made.seen <= len(messages) and history_digest(messages[: made.seen]) == made.digest


def _matched(made: Pass, fingerprints: list[str]) -> int:
    """How many leading messages are what the pass sent, or 0 if none of those is of its making."""
    matched = 0
    for (_, sent), given in zip(made.sent, fingerprints, strict=False):
        if sent != given:
            break
        matched += 1
    edited = {edit.message_index for edit in made.tail.edits}
    is_ours = made.tail.cut > 0 or any(origin in edited for origin, _ in made.sent[:matched])
    return matched if is_ours else 0


def _expanded(request: Request, made: Pass, matched: int, log: Log) -> tuple[list[Message], int]:
    """The original history, and how much of it the pass accounts for."""
    covered = made.seen
    if matched < len(made.sent):
        while matched > 1 and made.sent[matched - 1][0] < 0:
            matched -= 1
        covered = max(made.tail.cut, *(origin + 1 for origin, _ in made.sent[:matched]))
    originals = [_unmarked(message) for message in log.originals(made)[:covered]]
    for (origin, fingerprint), message in zip(made.sent[:matched], request.messages, strict=False):
        if origin >= 0 and originals[origin].fingerprint == fingerprint:
            originals[origin] = message
    return in_format(originals, request.codec) + request.messages[matched:], covered


def _unmarked(message: Message) -> Message:
    """A stored message without the cache markers that it had: sent again, they could exceed the provider's four."""
    if "unmarked" not in message.memo:
        codec = CODECS[message.format]
        raw = _without(message.raw, codec.cache_key)
        message.memo["unmarked"] = None if raw == message.raw else read_message(raw, codec, 0)
        if fresh := message.memo["unmarked"]:
            fresh.memo.update(fingerprint=message.fingerprint, archived=True)
    return message.memo["unmarked"] or message


def _without(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_without(inner, key) for inner in value]
    if isinstance(value, dict):
        return {k: _without(v, key) if k in ("content", "output") else v for k, v in value.items() if k != key}
    return value
