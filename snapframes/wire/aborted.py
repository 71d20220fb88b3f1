"""Clears away what an interrupted or empty reply leaves in a history, where the provider would reject it."""

from collections.abc import Sequence

from snapframes.transcript.message import Kind, Message, Part
from snapframes.wire.codec import Codec


def without_aborted(messages: Sequence[Message], codec: Codec, close_last: bool) -> list[Message]:
    kept: list[Message] = []
    for message in messages:
        if message.role != "assistant":
            # A summary by the provider may stand between reasoning and what it led to.
            if codec.reasoning_needs_successor and not (message.role == "system" and _is_native(message)):
                _drop_trailing_reasoning(kept)
            kept.append(message)
        elif (said := _without_blanks(message, codec)) is not None:
            kept.append(said)
    if close_last and codec.reasoning_needs_successor:
        _drop_trailing_reasoning(kept)
    return kept


def _is_native(message: Message) -> bool:
    return any(part.native for part in message.parts)


def _drop_trailing_reasoning(messages: list[Message]) -> None:
    while messages and len(messages[-1].parts) == 1 and messages[-1].parts[0].kind is Kind.REASONING:
        messages.pop()


def _without_blanks(message: Message, codec: Codec) -> Message | None:
    for part in message.parts:
        if part.kind is Kind.ASSISTANT and _is_blank(part, codec):
            parts = tuple(other for other in message.parts if not _is_blank(other, codec))
            return message.with_parts(parts) if parts else None
    # Chat's spoken replies have no content, only a reference to their audio.
    return message if message.parts or (message.raw or {}).get("audio") else None


def _is_blank(part: Part, codec: Codec) -> bool:
    return part.kind is Kind.ASSISTANT and not (part.media or part.opaque_chars) and codec.refuses_text(part.text)
