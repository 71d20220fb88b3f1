"""The messages that are sent after the sealed part."""

from collections.abc import Sequence
from dataclasses import replace

from snapframes.plan import wording
from snapframes.plan.record import piece_parts
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Edit, Tail
from snapframes.transcript.carrying import carried_before, state_of
from snapframes.transcript.history import History
from snapframes.transcript.message import Kind, Message, Part
from snapframes.transcript.per_message import PerMessage
from snapframes.wire.codec import Codec, Reasoning
from snapframes.wire.formats import CODECS
from snapframes.wire.repair import repaired

# A message with its index in the history, or -1 for one of our own making.
Sent = tuple[int, Message]


def tail_from(history: History, cut: int, earlier: Tail, settings: PassSettings) -> Tail:
    """Return how a new pass sends the messages from `cut` on."""
    carried = carried_before(history, cut)
    first = next((index for index in carried if history.messages[index].role == "assistant"), None)
    return Tail(
        cut=cut,
        stale_before=len(history.messages) if settings.reasoning is Reasoning.STRIP else earlier.stale_before,
        reasoning_from=_open_turn_reasoning(history, cut, first) if settings.reasoning is Reasoning.CARRY else None,
        edits=tuple(edit for edit in earlier.edits if edit.message_index >= cut),
        carried=carried,
    )


def tail_messages(messages: Sequence[Message], tail: Tail, codec: Codec, frame_detail: str) -> list[Sent]:
    edits: dict[int, list[Edit]] = {}
    for edit in tail.edits:
        edits.setdefault(edit.message_index, []).append(edit)
    carried = _system_messages(messages, tail.cut) if tail.carried is None else tail.carried
    sent = _state_items(messages, [index for index in carried if messages[index].role != "system"], codec)
    attachments: list[Sent] = []
    for index in range(tail.cut, len(messages)):
        message = messages[index]
        if attachments and not any(part.kind is Kind.RESULT for part in message.parts):
            sent, attachments = sent + attachments, []
        if index in edits:
            message, *attached = _edited(message, tuple(edits[index]), frame_detail)
            attachments += [(-1, frames) for frames in attached]
        if index < tail.stale_before and message.role == "assistant":
            message = _without_reasoning(message) or message
        if message.parts or message is messages[index]:
            sent.append((index, message))
    sent += attachments
    if tail.reasoning_from is not None and sent and sent[0][1].role == "assistant":
        sent[0] = sent[0][0], _with_reasoning(sent[0][1], messages[tail.reasoning_from])
    if instructions := [(index, messages[index]) for index in carried if messages[index].role == "system"]:
        # Anthropic takes a system message only just before an assistant turn, or last.
        speaks = (place for place, (_, message) in enumerate(sent) if message.role == "assistant")
        place = 0 if codec.free_system_messages else next(speaks, len(sent))
        sent[place:place] = instructions
    origins = {message: index for index, message in sent}
    return [(origins.get(message, -1), message) for message in repaired([message for _, message in sent], codec)]


def _state_items(messages: Sequence[Message], indexes: Sequence[int], codec: Codec) -> list[Sent]:
    """Return what the provider still needs of these sealed messages."""
    reduced = map(codec.standing_alone, state_of([messages[index] for index in indexes]))
    sent = list(zip(indexes, reduced, strict=True))
    if sent and sent[-1][1].role == "assistant" and codec.results_adjacent:
        sent.append((-1, Message("user", (Part(Kind.CONTEXT, wording.AFTER_CARRIED),), codec.name)))
    return sent


def _system_messages(messages: Sequence[Message], cut: int) -> tuple[int, ...]:
    return tuple(index for index, message in enumerate(messages[:cut]) if message.role == "system")


def _open_turn_reasoning(history: History, cut: int, first_carried: int | None) -> int | None:
    """Return where the open turn's first thinking is, if the cut would part the turn from it.

    Claude models that do not bind thinking reject an open turn that does not start with its own.
    """
    if first_carried is not None:
        return history.open_turn_reasoning
    if cut >= len(history.messages) or history.messages[cut].starts_with_reasoning:
        return None
    return history.open_turn_reasoning if (history.open_turn_reasoning or cut) < cut else None


@PerMessage
def _without_reasoning(message: Message) -> Message | None:
    """Return None for a message that has none."""
    parts = tuple(part for part in message.parts if part.kind is not Kind.REASONING)
    return None if len(parts) == len(message.parts) else message.with_parts(parts)


def _with_reasoning(message: Message, opening: Message) -> Message:
    if message.starts_with_reasoning:
        return message
    return message.with_parts((*(part for part in opening.parts if part.kind is Kind.REASONING), *message.parts))


@PerMessage
def _edited_versions(_: Message) -> dict[tuple[str, tuple[Edit, ...]], list[Message]]:
    return {}


def _edited(message: Message, edits: tuple[Edit, ...], frame_detail: str) -> list[Message]:
    """Return the message with its edits, then a message of frames for each edit that has some."""
    versions, key = _edited_versions(message), (frame_detail, edits)
    if key not in versions:
        parts, attached = list(message.parts), []
        for edit in edits:
            if edit.part_index < len(parts):
                part = parts[edit.part_index]
                edited = part.with_text(edit.text)
                # An image or document has no text to replace: its block gives way to a text block.
                is_attachment = part.media and part.kind is not Kind.RESULT
                parts[edit.part_index] = replace(edited, raw=None) if is_attachment else edited
            if edit.attached:
                frames = piece_parts(edit.attached.pieces, message.format, frame_detail)
                attached.append(Message("user", tuple(frames), message.format))
        if CODECS[message.format].roles_alternate:
            parts, attached = [*parts, *(part for frames in attached for part in frames.parts)], []
        versions[key] = [message.with_parts(tuple(parts)), *attached]
    return versions[key]
