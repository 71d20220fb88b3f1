"""Builds the result and the report of a turn."""

from collections.abc import Sequence
from dataclasses import replace

from snapframes.compaction.conversation import Conversation
from snapframes.compaction.ledger import Receipt
from snapframes.compaction.passes import Decided
from snapframes.compaction.report import Report, Result
from snapframes.compaction.turn import Sending, Turn
from snapframes.plan.state import Decision, Fate, Origin, Pass, Step
from snapframes.policies.reasons import Reason
from snapframes.tokens.media import pixel_tokens
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind, Life, Message

_DROPPED = (
    "an earlier record was dropped, but for the user's words: its archive is not at hand, so its frames could not be "
    "planned again, and their characters are not counted as lost"
)


def result_of(turn: Turn, decided: Decided, conversation: Conversation, receipt: Receipt | None) -> Result:
    made, messages = decided.sending.made, turn.request.wire_messages(decided.sending.messages)
    segments, edits = (made.segments, made.tail.edits) if made else ((), ())
    report = report_of(turn, decided, conversation)
    frames = list(made.frames) if made else []
    whole = report.tokens_before
    if turn.lineage.given:
        whole = turn.sizes.fixed.tokens + turn.sizes.meter.messages(turn.history.messages).tokens
    return Result(messages, turn.request.with_messages(messages), report, frames, receipt, segments, edits, whole)


def report_of(turn: Turn, decided: Decided, conversation: Conversation) -> Report:
    settings, sending, made = turn.settings, decided.sending, decided.sending.made
    base, given = turn.lineage.base, turn.lineage.given
    before, frames = turn.sizes.meter.request(turn.request).tokens, made.frames if made else []
    kept = base.segments if base and made and made.segments[: len(base.segments)] == base.segments else ()
    dropped_record = bool(made and made.segments and made.segments[0].origin is Origin.DROPPED)
    had_segments = bool(base.segments) if base else bool(given and given.tail.cut) or dropped_record
    edits_history = decided.reason not in (None, Reason.DRAWN)
    warnings = [*settings.notes, *decided.warnings]
    if dropped_record and edits_history and not kept:
        warnings.append(_DROPPED)
    if edits_history and made:
        warnings += _what_the_pass_could_not_do(turn, made)
    inherited = turn.history.record.frames if turn.history.record and not dropped_record else {}
    inherited_tokens = sum(pixel_tokens(media, settings.profile) for media in inherited.values())
    return Report(
        model=settings.profile.model,
        format=turn.request.codec.name,
        shape=turn.sizes.ladder[0].name if turn.sizes.ladder else "",
        budget=turn.sizes.budget,
        tokens_before=before,
        tokens_after=sending.size.tokens,
        frames=len(frames) + len(inherited),
        frame_tokens=sum(frame.tokens for frame in frames) + inherited_tokens,
        images=sending.size.images,
        request_bytes=sending.size.bytes,
        savings=_savings(turn, sending, before),
        reason=decided.reason.value if decided.reason else "",
        rewritten_tokens=sending.size.tokens - turn.prefix_tokens(kept) if edits_history else 0,
        rewrote_sealed=edits_history and had_segments and not kept,
        warnings=tuple(warnings),
        hint=settings.hint(made.shapes) if made and not (base and base.shapes) else "",
        policy=settings.policy.name,
        strategy=decided.strategy,
        model_calls=decided.model_calls,
        conversation=turn.conversation,
        shapes=dict(made.shapes) if made else {},
        lost_attachments=max(0, _media(turn.history.messages) - _media(sending.messages) + len(frames)) if made else 0,
        blocks=_every_decision(turn, made, conversation),
        profile=settings.profile,
        _rewrites_for_an_hour=edits_history and turn.caches_for_an_hour,
    )


def _what_the_pass_could_not_do(turn: Turn, made: Pass) -> list[str]:
    history, warnings = turn.history, []
    decisions = (made.decisions.get(block.number) for block in (*history.first_request, *history.instructions))
    if lost := [decision.label for decision in decisions if decision and decision.fate is not Fate.TEXT]:
        warnings.append(f"there was no room to keep these instructions as text: {', '.join(lost[:10])}")
    carried = (part for index in made.tail.carried or () for part in history.messages[index].parts)
    if unknown := sorted({part.tool[:40] for part in carried if part.life is Life.UNKNOWN}):
        warnings.append(f"items of an unknown type are sent as they came and cannot shrink: {unknown}")
    return warnings


def _savings(turn: Turn, sending: Sending, tokens_before: int) -> dict[str, int]:
    """Return the savings against what the caller gave, which may already hold those of an earlier pass."""
    made, earlier = sending.made, turn.lineage.given_savings
    savings = dict.fromkeys((*(step.value for step in Step), "reasoning"), 0)
    if made:
        savings = {step: tokens - earlier.get(step, 0) for step, tokens in made.savings.items()}
    return savings | {"overhead": tokens_before - sending.size.tokens - sum(savings.values())}


def _media(messages: Sequence[Message]) -> int:
    return sum([len(part.media) for message in messages for part in message.parts])


def _every_decision(turn: Turn, made: Pass | None, conversation: Conversation) -> list[Decision]:
    def as_it_came(block: Block) -> Decision:
        tokens = turn.sizes.meter.parts(turn.history.messages[block.message_index])[block.part_index].tokens
        reason = "instructions" if block.kind is Kind.SYSTEM else "tail"
        sizes = tokens, tokens, tokens, len(block.text), len(block.text)
        return Decision(block.number, block.label, Fate.TEXT, reason, Step.CLEANING, *sizes)

    decided = made.decisions if made else {}
    # A record that was dropped has one decision for all its blocks.
    dropped = decided.get(turn.history.first_number - 1)
    own = [decided.get(block.number) or conversation.unchanged(block, as_it_came) for block in turn.history.blocks]
    if made and made.tail.carried is not None:
        history, carried = turn.history, set(made.tail.carried)
        left_out = (index for index in history.stateful if index < made.tail.cut and index not in carried)
        for block in (block for index in left_out for block in history.blocks_between(index, index + 1)):
            place = block.number - history.first_number
            if block.kind is Kind.SYSTEM:
                gone = replace(own[place], tokens_as_text=0, tokens_after=0, shown_chars=0)
                own[place] = replace(gone, fate=Fate.NOTE, reason="expired, or replaced by a later one")
    return [dropped, *own] if dropped else own
