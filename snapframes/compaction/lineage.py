"""Finds where a history stands in the log, whichever way its host keeps it.

One kind of host passes its whole history each turn; the other passes our last result with new messages after it. The
second is turned into the first, so that everything else works on the original messages.
"""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from snapframes.archive.log import DamagedError, Log
from snapframes.plan.state import Pass
from snapframes.transcript.message import Kind, Message, history_digest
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
    given_savings: dict[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def trace(request: Request, log: Log, reader: str) -> Lineage:
    given, matched = _given_pass(request.messages, log.passes)
    messages, covered = _expanded(request, given, matched, log) if given else (request.messages, 0)
    extended = (made for made in reversed(log.passes) if _extends(messages, made))
    latest = next(extended, None)
    # In a fork inside our own result the segments still stand, but what was said of the tail does not.
    forked = given is not None and (latest is None or latest.sequence < given.sequence)
    latest = given if forked else latest
    usable = [latest] if forked else chain([latest], extended)
    own = next((made for made in usable if made and made.reader == reader), None)
    try:
        base = log.whole(own) if own else None
        savings = (base if base and given is own else log.read(given)).savings if given else {}
    except DamagedError as error:
        # Frames are derived from the originals, so they can be made again.
        return Lineage(messages, given, latest, None, needs_pass=True, warnings=(f"planning again, as {error}",))
    if base and forked:
        edits = tuple(edit for edit in base.tail.edits if edit.message_index < covered)
        base = replace(base, tail=replace(base.tail, edits=edits))
    return Lineage(messages, given, latest, base, forked or own is not latest, savings)


def _given_pass(messages: list[Message], passes: list[Pass]) -> tuple[Pass | None, int]:
    """The pass whose result these messages start with, and for how many messages."""
    fingerprints = [message.fingerprint for message in messages] if passes else []
    matches = [(matched, made) for made in passes if (matched := _matched(made, fingerprints))]
    if not matches:
        return None, 0
    matched, made = max(matches, key=lambda match: (match[0], match[0] == len(match[1].sent), match[1].sequence))
    return made, matched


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
            if origin == made.tail.cut and (opening := made.tail.reasoning_from) is not None:
                originals[opening] = _with_reasoning_of(message, originals[opening])
    return in_format(originals, request.codec) + request.messages[matched:], covered


def _with_reasoning_of(carrier: Message, stored: Message) -> Message:
    """Stored reasoning may have been redacted, which breaks its signature. The host still has it as it was sent."""
    carried = [part for part in carrier.parts if part.kind is Kind.REASONING]
    if not carried or carried == [part for part in stored.parts if part.kind is Kind.REASONING]:
        return stored
    message = stored.with_parts((*carried, *(part for part in stored.parts if part.kind is not Kind.REASONING)))
    message.memo["fingerprint"] = stored.fingerprint
    return message


def _unmarked(message: Message) -> Message:
    """A stored message without the cache markers that it had: sent again, they could exceed the provider's four."""
    if "unmarked" not in message.memo:
        codec = CODECS[message.format]
        raw = _without(message.raw, codec.cache_key)
        message.memo["unmarked"] = None if raw == message.raw else read_message(raw, codec, 0)
        if fresh := message.memo["unmarked"]:
            fresh.memo["fingerprint"] = message.fingerprint
    return message.memo["unmarked"] or message


def _without(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_without(inner, key) for inner in value]
    if isinstance(value, dict):
        return {k: _without(v, key) if k in ("content", "output") else v for k, v in value.items() if k != key}
    return value
