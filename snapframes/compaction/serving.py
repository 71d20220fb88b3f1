"""One call to `compact`, from end to end: load the state, decide what to send, store it, and report."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from snapframes.archive.log import DamagedError, Log
from snapframes.compaction.checkpoints import save_handoff
from snapframes.compaction.conversation import Conversation
from snapframes.compaction.ledger import Receipt, Retry
from snapframes.compaction.lineage import Lineage, trace
from snapframes.compaction.outcome import report_of, result_of
from snapframes.compaction.passes import Decided, PendingPass, decide
from snapframes.compaction.report import Report, Result
from snapframes.compaction.sealing import blank_pass, stored
from snapframes.compaction.settings import PinTests, Settings, pin_tests
from snapframes.compaction.turn import Turn
from snapframes.compaction.verifying import Shown
from snapframes.errors import CannotFitError
from snapframes.plan.state import Pass
from snapframes.policies.reasons import Reason
from snapframes.transcript.message import history_digest
from snapframes.wire.request import Request


@dataclass(frozen=True, slots=True)
class Call:
    """The arguments of `Compactor.compact`. `retry` is one that this request has already had its pass for."""

    request: Request
    pins: PinTests
    now: float
    force: bool = False
    focus: str = ""
    turns_left: int | None = None
    checkpoint: bool = False
    retry: Retry | None = None


def served(
    call: Call,
    conversation: Conversation,
    settings: Settings,
    before_pass: Callable[[PendingPass], object] | None,
    handoffs: str | os.PathLike[str] | None,
) -> Result:
    warnings, ledger, log = conversation.refresh(), conversation.ledger, conversation.log
    lineage = _lineage(call, log, settings)
    warnings += conversation.fork_warnings(lineage.messages, lineage.base)
    if lineage.messages and len(ledger.openings) < 2:
        ledger.openings.add(lineage.messages[0].fingerprint)
    digest = history_digest(lineage.messages)
    pending = ledger.take_pending_retry(digest)
    retry = pending or call.retry
    turn = _turn(call, lineage, digest, conversation, settings, pending)
    demand = pending.reason if pending else Reason.MANUAL if call.force else None
    try:
        decided = decide(turn, conversation, demand, before_pass, dry=False)
    except CannotFitError:
        if retry:
            ledger.corrections = retry.corrections_before
            conversation.store_corrections()
        raise

    made = decided.sending.made
    lacks_checkpoint = call.checkpoint and not call.request.held_by_server and not (made and made.digest == digest)
    if decided.is_new or lacks_checkpoint:
        made = stored(made or blank_pass(turn), decided.reason or "", turn, log, conversation.typed)
    if handoffs is not None and (call.checkpoint or decided.reason not in (None, Reason.DRAWN)):
        warnings += save_handoff(turn, handoffs)
    decided = replace(decided, sending=replace(decided.sending, made=made), warnings=(*warnings, *decided.warnings))

    size = None if call.request.held_by_server else decided.sending.size
    receipt = Receipt(log.conversation, digest, made.ref if made else "", size, turn.sizes.meter.scale, retry)
    ledger.last_receipt, ledger.last_request_at = receipt, call.now
    conversation.current, conversation.passes_seen = made, len(log.passes)
    envelope = call.request.settings, [message.raw for message in call.request.preamble]
    conversation.verifier.remember(Shown(made, turn.history.blocks, envelope, digest))
    return result_of(turn, decided, conversation, receipt)


def planned(call: Call, conversation: Conversation, settings: Settings) -> Report:
    """Return what `served` would report, with nothing stored, and no hook or model called."""
    conversation.refresh()
    lineage = _lineage(call, conversation.log, settings)
    turn = _turn(call, lineage, history_digest(lineage.messages), conversation, settings, None)
    decided = decide(turn, conversation, Reason.MANUAL if call.force else None, None, dry=True)
    return report_of(turn, decided, conversation)


def as_stored(request: Request, made: Pass, conversation: Conversation, settings: Settings) -> tuple[Result, Turn]:
    """Return the result that a stored pass gave for `request`, its original history. Nothing is planned or written."""
    lineage = Lineage(request.messages, latest=made, base=made)
    turn = _turn(Call(request, (), made.time), lineage, made.digest, conversation, settings, None)
    return result_of(turn, Decided(turn.under(made)), conversation, None), turn


def _lineage(call: Call, log: Log, settings: Settings) -> Lineage:
    if call.request.held_by_server:
        return Lineage(call.request.messages)
    return trace(call.request, log, settings.is_own(call.request), as_given=call.force)


def _turn(
    call: Call, lineage: Lineage, digest: str, conversation: Conversation, settings: Settings, retry: Retry | None
) -> Turn:
    ledger, pins = conversation.ledger, (*call.pins, *pin_tests(_earlier_pins(lineage, conversation.log)))
    idle_seconds = 0.0 if ledger.last_request_at is None else call.now - ledger.last_request_at
    lifetime = (
        call.request.cache_seconds(settings.profile)
        if settings.trigger.idle or settings.trigger.cost
        else settings.profile.cache_seconds
    )
    return Turn(
        conversation=conversation.log.conversation,
        request=call.request,
        lineage=lineage,
        history=conversation.history_of(lineage.messages),
        digest=digest,
        settings=settings,
        sizes=settings.for_pass(
            call.request, lineage.messages, conversation.meter, ledger.corrections_for(retry), pins
        ),
        assembler=conversation.assembler,
        now=call.now,
        focus=call.focus,
        turns_left=call.turns_left,
        cache_is_cold=settings.trigger.cache_is_cold(idle_seconds, lifetime),
    )


def _earlier_pins(lineage: Lineage, log: Log) -> list[int]:
    """Each pass pins again what the last one did, so the latest has them all, even if it was for another reader."""
    base, latest = lineage.base, lineage.latest
    pinned = list(base.pinned) if base else []
    if latest and not (base and base.sequence == latest.sequence):
        with suppress(DamagedError):
            pinned += log.pinned(latest)
    return pinned
