"""Finds where a history stands in the log, whichever way its host keeps it.

A pass applies to any history that agrees with what it sealed. Among those, branches are told apart by what the model
went on to say: hosts rewrite reminders and results in the tail, but not the model's own words.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from snapframes.archive.log import DamagedError, Log
from snapframes.compaction.host_edits import lacks_its_request, with_lost_request, with_sealed_originals
from snapframes.compaction.kept_results import expanded, given_pass
from snapframes.plan.state import Edit, Pass
from snapframes.transcript.message import Message, history_digest
from snapframes.wire.request import Request

# So many recent passes are compared with a history that agrees with none of them exactly.
_MOST_COMPARED = 3


@dataclass(frozen=True, slots=True)
class Lineage:
    # The original history.
    messages: list[Message]
    # The pass whose result the host gave us, if it gave one, and what that had saved.
    given: Pass | None = None
    given_savings: dict[str, int] = field(default_factory=dict)
    # The latest pass in this history's past, for any reader.
    latest: Pass | None = None
    # The pass to go on from.
    base: Pass | None = None
    # A later pass of another branch, whose sealed part this history has too. It can serve in place of a new one.
    sibling: Pass | None = None
    # Reasoning in the history may have been made under another prefix than `base` gives.
    has_foreign_reasoning: bool = False
    warnings: tuple[str, ...] = ()


def sealed_digest(messages: Sequence[Message], cut: int) -> str:
    return history_digest(messages[: max(1, cut)])


def course_of(messages: Sequence[Message], cut: int) -> tuple[int, str]:
    """Return how many messages there are up to the model's last, and the digest of the model's own in the tail."""
    replies = [index for index in range(cut, len(messages)) if messages[index].role == "assistant"]
    return replies[-1] + 1 if replies else 0, history_digest(messages[index] for index in replies)


def trace(request: Request, log: Log, is_own: Callable[[Pass], bool], *, as_given: bool = False) -> Lineage:
    """`is_own` says whether a pass was made for this reader. With `as_given`, the host's own edits are not undone."""
    given, matched = given_pass(request.messages, log.passes)
    messages = expanded(request, given, matched, log) if given else request.messages
    if not (given or as_given) and lacks_its_request(messages) and not _latest(messages, log, lambda _: True):
        messages = _with_request_restored(messages, log)
    latest, own = _latest(messages, log, lambda _: True), _latest(messages, log, is_own)
    if not given and (restored := _before_host_edits(messages, log, is_own, own)):
        latest = max(filter(None, (latest, restored[0])), key=lambda made: made.sequence)
        if not as_given:
            own, messages = restored
    # In a fork inside our own result the segments still stand, but what was said of the tail does not.
    is_fork = given is not None and not _is_in_past(given, messages)
    if given and is_own(given) and (own is None or own.sequence < given.sequence):
        own = given
    if given and (latest is None or latest.sequence < given.sequence):
        latest = given
    later = (made for made in reversed(log.passes) if is_own(made) and made.sequence > (own.sequence if own else 0))
    sibling = next((made for made in later if made.tail.cut and _has_sealed_part(made, messages)), None)
    try:
        base = applied_to(messages, log.whole(own), log) if own else None
        savings = log.savings(given) if given else {}
    except DamagedError as error:
        # Frames are derived from the originals, so they can be made again.
        warnings = (f"planning again, as {error}",)
        return Lineage(messages, given, latest=latest, has_foreign_reasoning=True, warnings=warnings)
    is_foreign = (is_fork and own is given) or (own is None and latest is not None)
    return Lineage(messages, given, savings, latest, base, sibling, is_foreign)


def applied_to(messages: Sequence[Message], made: Pass, log: Log) -> Pass:
    """Return the pass without its edits to whatever the host has since changed in the tail."""
    if not made.tail.edits or history_digest(messages[: made.seen]) == made.digest:
        return made
    stored = log.originals(made)

    def still_applies(edit: Edit) -> bool:
        if edit.message_index >= len(messages):
            return False
        now, then, place = messages[edit.message_index], stored[edit.message_index], slice(edit.part_index + 1)
        return now.fingerprint == then.fingerprint or now.parts[place] == then.parts[place]

    edits = tuple(filter(still_applies, made.tail.edits))
    return made if len(edits) == len(made.tail.edits) else replace(made, tail=replace(made.tail, edits=edits))


def _latest(messages: Sequence[Message], log: Log, wanted: Callable[[Pass], bool]) -> Pass | None:
    return next((made for made in reversed(log.passes) if wanted(made) and _is_in_past(made, messages)), None)


def _is_in_past(made: Pass, messages: Sequence[Message]) -> bool:
    if not made.sealed:
        # A pass of format 1 knows only the whole of its history.
        return made.seen <= len(messages) and history_digest(messages[: made.seen]) == made.digest
    return course_of(messages[: made.course[0]], made.tail.cut) == made.course and _has_sealed_part(made, messages)


def _has_sealed_part(made: Pass, messages: Sequence[Message]) -> bool:
    """A history that ends at the cut is an earlier request, whose last round the model has yet to see."""
    has_tail = len(messages) > made.tail.cut or len(messages) == made.seen
    return has_tail and sealed_digest(messages, made.tail.cut) == made.sealed


def _with_request_restored(messages: list[Message], log: Log) -> list[Message]:
    for made in islice((made for made in reversed(log.passes) if made.tail.cut), _MOST_COMPARED):
        with suppress(DamagedError):
            if restored := with_lost_request(messages, log.originals(made)):
                return restored
    return messages


def _before_host_edits(
    messages: Sequence[Message], log: Log, is_own: Callable[[Pass], bool], own: Pass | None
) -> tuple[Pass, list[Message]] | None:
    """Return a pass later than `own` whose sealed part the host has shortened, with the history as that pass saw it."""
    later = [made for made in log.passes if made.tail.cut and made.sequence > (own.sequence if own else 0)]
    said = {message.fingerprint for message in messages if message.role == "assistant"} if later else set()
    related = (m for m in reversed(later) if is_own(m) and not said.isdisjoint(sent for _, sent in m.sent))
    for made in islice(related, _MOST_COMPARED):
        try:
            restored = with_sealed_originals(messages, log.originals(made), made.tail.cut)
        except DamagedError:
            continue
        if restored and _is_in_past(made, restored) and restored[0].format == messages[0].format:
            return made, restored
    return None
