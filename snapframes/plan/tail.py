"""The messages that are sent after the sealed part."""

from collections.abc import Sequence
from dataclasses import replace

from snapframes.plan.record import segment_parts
from snapframes.plan.state import Edit, Tail
from snapframes.profiles.profile import Profile
from snapframes.transcript.message import Kind, Message
from snapframes.wire.codec import Codec
from snapframes.wire.repair import repaired


def tail_messages(messages: Sequence[Message], tail: Tail, codec: Codec, profile: Profile) -> list[tuple[int, Message]]:
    """Each message with its index in `messages`, or -1 for one of our own making."""
    edits: dict[int, list[Edit]] = {}
    for edit in tail.edits:
        edits.setdefault(edit.message_index, []).append(edit)
    sent: list[tuple[int, Message]] = []
    attachments: list[tuple[int, Message]] = []
    for index in range(tail.cut, len(messages)):
        message = messages[index]
        if attachments and not any(part.kind is Kind.RESULT for part in message.parts):
            sent, attachments = sent + attachments, []
        if index in edits:
            message, attached = _edited(message, tuple(edits[index]), profile)
            attachments += attached
        if index < tail.stale_before and message.role == "assistant":
            message = _without_reasoning(message)
        if message.parts or message is messages[index]:
            sent.append((index, message))
    sent += attachments
    if tail.reasoning_from is not None and sent:
        sent[0] = sent[0][0], _with_reasoning(sent[0][1], messages[tail.reasoning_from])
    if instructions := [
        (index, message) for index, message in enumerate(messages[: tail.cut]) if message.role == "system"
    ]:
        # Anthropic takes a system message only just before an assistant turn, or last.
        speaks = (place for place, (_, message) in enumerate(sent) if message.role == "assistant")
        place = 0 if codec.free_system_messages else next(speaks, len(sent))
        sent[place:place] = instructions
    origins = {id(message): index for index, message in sent}
    return [(origins.get(id(message), -1), message) for message in repaired([message for _, message in sent], codec)]


def open_turn_reasoning(messages: Sequence[Message], cut: int) -> int | None:
    """Where the open turn's first thinking is, if the cut would part the turn from it.

    Claude models that do not bind thinking reject an open turn that does not start with its own.
    """
    if cut >= len(messages) or _starts_with_reasoning(messages[cut]):
        return None
    start = len(messages)
    while start and not _ends_turn(messages[start - 1]):
        start -= 1
    return next((index for index in range(start, cut) if _starts_with_reasoning(messages[index])), None)


def _ends_turn(message: Message) -> bool:
    return message.role == "user" and not any(part.kind is Kind.RESULT for part in message.parts)


def _starts_with_reasoning(message: Message) -> bool:
    return bool(message.parts) and message.parts[0].kind is Kind.REASONING


def _without_reasoning(message: Message) -> Message:
    if "without reasoning" not in message.memo:
        parts = tuple(part for part in message.parts if part.kind is not Kind.REASONING)
        message.memo["without reasoning"] = None if len(parts) == len(message.parts) else message.with_parts(parts)
    return message.memo["without reasoning"] or message


def _with_reasoning(message: Message, opening: Message) -> Message:
    if _starts_with_reasoning(message):
        return message
    return message.with_parts((*(part for part in opening.parts if part.kind is Kind.REASONING), *message.parts))


def _edited(message: Message, edits: tuple[Edit, ...], profile: Profile) -> tuple[Message, list[tuple[int, Message]]]:
    if message.memo.get("edits") != edits:
        parts, attached = list(message.parts), []
        for edit in edits:
            if edit.part_index < len(parts):
                part = parts[edit.part_index]
                edited = part.with_text(edit.text)
                # An image or document has no text to replace: its block gives way to a text block.
                parts[edit.part_index] = (
                    edited if part.kind is Kind.RESULT or not part.media else replace(edited, raw=None)
                )
            if edit.attached:
                frames = segment_parts(edit.attached, message.format, profile)
                attached.append((-1, Message("user", frames, message.format)))
        message.memo.update(edits=edits, edited=(message.with_parts(tuple(parts)), attached))
    return message.memo["edited"]  # type: ignore[no-any-return]
