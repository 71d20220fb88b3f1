"""Builds the result and the report of a turn."""

from snapframes.compaction import reasons
from snapframes.compaction.report import Report, Result
from snapframes.compaction.situation import Situation
from snapframes.compaction.turn import Turn
from snapframes.frames.draw import Frame
from snapframes.plan.record import DROPPED_RECORD
from snapframes.plan.state import STEPS, Decision, Fate, Pass
from snapframes.transcript.message import Kind, Message
from snapframes.transcript.record import record_in

_DROPPED = (
    "an earlier record was dropped, but for the user's words: its archive is not at hand, so its frames could not be "
    "planned again, and their characters are not counted as lost"
)


def result_of(turn: Turn) -> Result:
    now, made = turn.now, turn.now.current
    settings, base, given = now.settings, now.lineage.base, now.lineage.given
    before, frames = now.meter.request(now.request).tokens, _frames(made)
    kept = base.segments if base and made and made.segments[: len(base.segments)] == base.segments else ()
    dropped_record = bool(made and made.segments and made.segments[0].shape == DROPPED_RECORD)
    had_segments = base.segments if base else (given and given.tail.cut) or dropped_record
    edits_history = turn.reason not in ("", reasons.DRAWN)
    report = Report(
        model=settings.profile.model,
        format=now.request.codec.name,
        shape=settings.canvas.atlas.shape.name if settings.canvas else "",
        budget=now.terms.budget,
        tokens_before=before,
        tokens_after=now.size.tokens,
        frames=len(frames) + _inherited_frames(now),
        frame_tokens=sum(frame.tokens for frame in frames),
        images=now.size.images,
        request_bytes=now.size.bytes,
        savings=_savings(now, before),
        reason=turn.reason,
        rewritten_tokens=now.size.tokens - now.prefix_tokens(kept) if edits_history else 0,
        rewrote_sealed=bool(edits_history and had_segments and not kept),
        warnings=(*settings.notes, *turn.warnings, *[_DROPPED] * (dropped_record and edits_history and not kept)),
        hint=settings.hint if frames else "",
        policy=settings.policy.name,
        strategy=turn.strategy,
        model_calls=tuple(turn.model_calls),
        _count_lost_attachments=lambda: _lost_attachments(now, len(frames)),
        _profile=settings.profile,
        _list_blocks=lambda: _every_decision(now, made),
    )
    messages = now.request.wire_messages(now.sent)
    return Result(messages, now.request.with_messages(messages), report, frames)


def _savings(now: Situation, tokens_before: int) -> dict[str, int]:
    """Against what the caller gave, which may already hold the savings of an earlier pass."""
    made, given, earlier = now.current, now.lineage.given, now.lineage.given_savings
    savings = dict.fromkeys((*STEPS, "reasoning"), 0)
    if made and not (given and given.sequence == made.sequence):
        savings = {step: tokens - earlier.get(step, 0) for step, tokens in made.savings.items()}
    return savings | {"overhead": tokens_before - now.size.tokens - sum(savings.values())}


def _frames(made: Pass | None) -> list[Frame]:
    segments = (*made.segments, *(edit.attached for edit in made.tail.edits if edit.attached)) if made else ()
    return [frame for segment in segments for frame in segment.frames]


def _inherited_frames(now: Situation) -> int:
    """Frames of an earlier record that is sent on as it came."""
    record = record_in(now.messages[0]) if now.messages else None
    dropped = now.current and now.current.segments and now.current.segments[0].shape == DROPPED_RECORD
    return 0 if record is None or dropped else record.last_frame


def _lost_attachments(now: Situation, new_frames: int) -> int:
    def media(messages: list[Message]) -> int:
        return sum(len(part.media) for message in messages for part in message.parts)

    return max(0, media(now.messages) - (media(now.sent) - new_frames))


def _every_decision(now: Situation, made: Pass | None) -> list[Decision]:
    decided = {d.number: d for segment in (made.segments if made else ()) for d in segment.decisions}
    decided |= {edit.decision.number: edit.decision for edit in (made.tail.edits if made else ())}
    for block in now.history.blocks:
        if block.number not in decided:
            tokens = now.meter.parts(now.messages[block.message_index])[block.part_index].tokens
            reason = "instructions" if block.kind is Kind.SYSTEM else "tail"
            sizes = tokens, tokens, tokens, len(block.text), len(block.text)
            decided[block.number] = Decision(block.number, block.label, Fate.TEXT, reason, "cleaning", *sizes)
    return sorted(decided.values(), key=lambda decision: decision.number)
