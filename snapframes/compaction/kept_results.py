"""For a host that keeps our result in place of its history: swaps what we sent for the originals behind it."""

from dataclasses import replace

from snapframes.archive.log import Log
from snapframes.plan.state import Pass
from snapframes.transcript.message import Kind, Message
from snapframes.transcript.per_message import PerMessage
from snapframes.wire.caching import without_markers
from snapframes.wire.convert import in_format
from snapframes.wire.formats import CODECS
from snapframes.wire.request import Request, read_message


def given_pass(messages: list[Message], passes: list[Pass]) -> tuple[Pass | None, int]:
    """Return the pass whose result these messages start with, and for how many messages."""
    fingerprints = [message.fingerprint for message in messages] if passes else []
    matches = [(matched, made) for made in passes if (matched := _matched(made, fingerprints))]
    if not matches:
        return None, 0
    matched, made = max(matches, key=lambda match: (match[0], match[0] == len(match[1].sent), match[1].sequence))
    return made, matched


def expanded(request: Request, made: Pass, matched: int, log: Log) -> list[Message]:
    """Return the original history."""
    covered = made.seen
    if matched < len(made.sent):
        while matched > 1 and made.sent[matched - 1][0] < 0:
            matched -= 1
        covered = max(made.tail.cut, *(origin + 1 for origin, _ in made.sent[:matched]))
    originals = log.originals(made)[:covered]
    for index in (*range(made.tail.cut, covered), *(made.tail.carried or ())):
        originals[index] = _unmarked(originals[index]) or originals[index]
    for (origin, fingerprint), message in zip(made.sent[:matched], request.messages, strict=False):
        if origin >= 0 and originals[origin].fingerprint == fingerprint:
            originals[origin] = message
            if origin == made.tail.cut and (opening := made.tail.reasoning_from) is not None:
                originals[opening] = _with_reasoning_of(message, originals[opening])
    # Past a change by the host, a message that we carried over from before the cut must not be taken for a new one.
    carried = {fingerprint for origin, fingerprint in made.sent[matched:] if 0 <= origin < made.tail.cut}
    rest = [message for message in request.messages[matched:] if message.fingerprint not in carried]
    return in_format(originals, request.codec) + rest


def _matched(made: Pass, fingerprints: list[str]) -> int:
    """Return how many leading messages are what the pass sent, or 0 if none of those is of its making."""
    matched = 0
    for (_, sent), given in zip(made.sent, fingerprints, strict=False):
        if sent != given:
            break
        matched += 1
    edited = {edit.message_index for edit in made.tail.edits}
    is_ours = made.tail.cut > 0 or any(origin in edited for origin, _ in made.sent[:matched])
    return matched if is_ours else 0


def _with_reasoning_of(carrier: Message, stored: Message) -> Message:
    """Stored reasoning may have been redacted, which breaks its signature. The host still has it as it was sent."""
    carried = [part for part in carrier.parts if part.kind is Kind.REASONING]
    if not carried or carried == [part for part in stored.parts if part.kind is Kind.REASONING]:
        return stored
    message = stored.with_parts((*carried, *(part for part in stored.parts if part.kind is not Kind.REASONING)))
    return replace(message, stands_for=stored.fingerprint)


@PerMessage
def _unmarked(message: Message) -> Message | None:
    """Return a stored message without its cache markers, if it has some. Sent again, they could exceed the limit."""
    codec = CODECS[message.format]
    raw = without_markers(message.raw, codec.cache_key)
    return None if raw == message.raw else replace(read_message(raw, codec, 0), stands_for=message.fingerprint)
