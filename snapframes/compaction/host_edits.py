"""For a host that saves room by itself: sees through the results that it shortened and the messages that it dropped.

The frames of those were paid for and are in the cache, so they stand, and recall keeps the full text.
"""

import os
import re
from collections.abc import Sequence

from snapframes.transcript.message import Kind, Message, Part
from snapframes.transcript.per_message import PerMessage

# A host's own words in a result that it has cut are no longer than this. They say so, or come with an excerpt.
_LONGEST_NOTICE_CHARS = 800
_NOTICE = re.compile(r"clear|remov|omit|truncat|elid|mask|prun|compact|collaps|shorten|redact|snip|\.\.\.|…", re.I)
# A host that cuts a result for the second time may change only this count, as Gemini CLI does.
_COUNT_LEFT_OUT = re.compile(r"\d[\d,]*(?= (?:bytes|chars|characters|lines|tokens) (?:omitted|truncated|elided))")
# A few words in place of much output are a placeholder, whatever they say.
_LONGEST_PLACEHOLDER_CHARS, _LEAST_SHRINKING = 100, 4
# So much must agree before a short history is taken for the end of a longer one. Greetings and menus are less.
_LEAST_REPLIES, _LEAST_CHARS, _LEAST_CHARS_WITH_CALLS = 3, 4000, 500


def with_sealed_originals(messages: Sequence[Message], stored: Sequence[Message], cut: int) -> list[Message] | None:
    """Return `messages` with the first `cut` as they were `stored`, or None if the host changed them in another way."""
    same = _matching(messages, 0, stored, 0, cut)
    if same == cut:
        return [*stored[:cut], *messages[cut:]]
    # The host may have dropped a run of the oldest. All that it has left, up to the model's last words, must agree.
    replied = max((index + 1 for index, message in enumerate(stored) if message.role == "assistant"), default=0)
    end = max(cut, replied)
    for start in range(same + 1, replied):
        if _matching(messages, same, stored, start, end) == end - start:
            is_evidence = _is_distinctive(messages[same : same + end - start])
            return [*stored[: max(cut, start)], *messages[same + max(0, cut - start) :]] if is_evidence else None
    return None


def lacks_its_request(messages: Sequence[Message]) -> bool:
    """Return whether the model's first reply follows nothing but a harness's own words."""
    roles = [message.role for message in messages[:2]]
    return roles == ["user", "assistant"] and all(part.kind is Kind.CONTEXT for part in messages[0].parts)


def with_lost_request(messages: Sequence[Message], stored: Sequence[Message]) -> list[Message] | None:
    """Return `messages` with the first request as it was `stored`, or None if they are another history.

    Gemini CLI loses that request when it resumes a session whose results it has cut, and renews the context before it.
    """
    typed = tuple(part for part in stored[0].parts if part.kind is Kind.USER)
    same = _matching(messages, 1, stored, 1, len(stored))
    if not (typed and stored[0].format == messages[0].format and _is_distinctive(messages[1 : 1 + same])):
        return None
    first = messages[0].with_parts((*messages[0].parts, *typed))
    return [stored[0] if first.parts == stored[0].parts else first, *messages[1:]]


def _is_distinctive(messages: Sequence[Message]) -> bool:
    """Return whether two users could not share these messages. A mistake would give one the other's history."""
    replies = [message for message in messages if message.role == "assistant"]
    chars = sum(len(part.text) for message in messages for part in message.parts)
    has_call = any(part.is_call and part.call_id for message in replies for part in message.parts)
    return len(replies) >= _LEAST_REPLIES and chars >= (_LEAST_CHARS_WITH_CALLS if has_call else _LEAST_CHARS)


def _matching(messages: Sequence[Message], first: int, stored: Sequence[Message], start: int, end: int) -> int:
    """Return how many messages from `first` on are those of `stored[start:end]`, whole or shortened."""
    count = 0
    while start + count < end and first + count < len(messages):
        message, original = messages[first + count], stored[start + count]
        if message.fingerprint != original.fingerprint and not _is_shortened(message, original):
            break
        count += 1
    return count


@PerMessage
def _verdicts(_: Message) -> dict[str, bool]:
    return {}


def _is_shortened(message: Message, original: Message) -> bool:
    if message.role != original.role or message.role == "assistant" or len(message.parts) != len(original.parts):
        return False
    verdicts = _verdicts(message)
    if original.fingerprint not in verdicts:
        verdicts[original.fingerprint] = all(map(_is_part_of, message.parts, original.parts))
    return verdicts[original.fingerprint]


def _is_part_of(part: Part, original: Part) -> bool:
    if part.call_id != original.call_id or not set(part.media) <= set(original.media):
        return False
    if part.text == original.text:
        return True
    if original.kind not in (Kind.RESULT, Kind.OBSERVATION):
        return False
    if len(part.text) <= min(_LONGEST_PLACEHOLDER_CHARS, len(original.text) // _LEAST_SHRINKING):
        return True
    if _COUNT_LEFT_OUT.sub("", part.text) == _COUNT_LEFT_OUT.sub("", original.text):
        return True
    notice = _not_in(part.text, original.text)
    is_excerpt = len(notice) * 2 <= len(part.text) <= len(original.text) / 2
    return not notice or (len(notice) <= _LONGEST_NOTICE_CHARS and (is_excerpt or bool(_NOTICE.search(notice))))


def _not_in(text: str, original: str) -> str:
    """Return the lines of `text` that `original` does not have, less what the two start and end with."""
    text = text[len(os.path.commonprefix([text, original])) :]  # noqa: RUF071 - by character is what is meant
    text = text[: len(text) - len(os.path.commonprefix([text[::-1], original[::-1]]))]  # noqa: RUF071
    lines = set(original.split("\n"))
    return "\n".join(line for line in text.split("\n") if line not in lines).strip()
