"""From a plan to a pass: its frames are drawn, and it is stored before anything is sent under it."""

import hashlib
from dataclasses import replace

from snapframes.compaction.redaction import redacted_wire
from snapframes.compaction.situation import Situation
from snapframes.frames.draw import Frame
from snapframes.plan import wording
from snapframes.plan.planner import Plan
from snapframes.plan.state import Pass, Tail
from snapframes.plan.terms import Terms
from snapframes.transcript.message import Kind, history_digest
from snapframes.transcript.record import ending


def blank_pass(now: Situation) -> Pass:
    """One that changes nothing."""
    return Pass(0, history_digest(now.messages)[:12], now.reader, "", now.now, 0, "", Tail())


def seal(plan: Plan, terms: Terms, now: Situation) -> Pass:
    segments = (*plan.kept, plan.draft.sealed(terms.canvas)) if plan.draft else plan.kept
    guide = wording.guide(terms.recall_tool)
    pieces = [len(p.png) if isinstance(p, Frame) else p for segment in segments for p in segment.pieces]
    identity = history_digest(now.messages), now.reader, plan.tail.cut, guide, pieces, plan.closing
    ref = hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]
    gone = now.messages[: max(plan.tail.cut, plan.tail.stale_before)]
    sizes = (pair for message in gone for pair in zip(message.parts, now.meter.parts(message), strict=True))
    return replace(
        blank_pass(now),
        ref=ref,
        tail=plan.tail,
        segments=segments,
        guide=guide,
        legend=now.current.legend if now.current and plan.kept else wording.LEGEND,
        closing=f"{ending(plan.last_number, ref)}\n{plan.closing}",
        reasoning_tokens=sum(size.tokens for part, size in sizes if part.kind is Kind.REASONING),
    )


def commit(made: Pass, reason: str, now: Situation, *, store: bool) -> None:
    """Puts the pass in force."""
    request, conversation = now.request, now.conversation
    sent = conversation.assembler.assemble(request, now.messages, made)
    made = replace(
        made,
        sequence=0,
        reason=reason,
        time=now.now,
        seen=len(now.messages),
        digest=history_digest(now.messages),
        sent=tuple((origin, message.fingerprint) for origin, message in sent),
    )
    if store:
        envelope = {"body": request.settings, "preamble": [message.raw for message in request.preamble]}
        if now.settings.redact:
            envelope = redacted_wire(envelope, now.settings.redact)
        earlier = now.lineage.latest if now.current is now.lineage.base else now.current
        envelope |= {"format": request.codec.name}
        made = conversation.log.append(made, now.history.redacted, envelope, earlier, now.typed)
    now.current, now.sent = made, [message for _, message in sent]
    now.size = now.measure(now.sent)
