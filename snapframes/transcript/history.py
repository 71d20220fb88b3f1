"""A list of messages as numbered blocks, with calls paired to results and the places where it may be cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from snapframes.transcript.message import Kind, Message, Part
from snapframes.transcript.parts import looks_failed, user_text_kind
from snapframes.transcript.record import Record, record_in

_LABELS = {Kind.RESULT: "output", Kind.OBSERVATION: "output"}
_LONGEST_TOOL_LABEL = 40


@dataclass(frozen=True)
class Block:
    """One thing said. `number` never changes; `kind` is user, context, assistant, call, result and so on."""

    number: int
    part: Part = field(repr=False)
    message_index: int
    part_index: int
    # For a result, the call that it answers.
    call: Part | None = field(default=None, repr=False)

    @property
    def kind(self) -> Kind:
        return self.part.kind

    @property
    def text(self) -> str:
        return self.part.text

    @property
    def tool(self) -> str:
        return self.call.tool if self.call else self.part.tool

    @cached_property
    def failed(self) -> bool:
        return looks_failed(self.part)

    @cached_property
    def label(self) -> str:
        # A tool's name is the agent's data, and must not be able to close a label or add words to one.
        tool = "".join(c if c.isalnum() or c in "_-.:/" else "_" for c in self.tool[-_LONGEST_TOOL_LABEL:])
        role = "error" if self.part.is_error else _LABELS.get(self.kind, self.kind.value)
        return f"#{self.number} {role} {tool}".rstrip()


class History:
    """`cuts` are the message indexes at which a tail may start: no call is open there, and a round begins.

    `redacted` are the same messages without their secrets. Blocks are read from them, if they are given.
    """

    def __init__(
        self,
        messages: Sequence[Message],
        typed: Callable[[str], bool | None] | None = None,
        redacted: Sequence[Message] | None = None,
    ) -> None:
        self.messages = messages
        self.redacted = redacted or messages
        # An earlier result of ours whose archive is gone. Numbering goes on from it.
        self.record: Record | None = record_in(self.redacted[0]) if messages else None
        self.first_number = self.record.last_number + 1 if self.record else 1
        self.blocks: list[Block] = []
        self._first_blocks: list[int] = []
        self.cuts: list[int] = []
        self._index(typed)

    def blocks_between(self, start: int, end: int) -> list[Block]:
        """The blocks of `messages[start:end]`."""
        return self.blocks[self._first_blocks[start] : self._first_blocks[end]]

    def _index(self, typed: Callable[[str], bool | None] | None) -> None:
        calls = OpenCalls()
        open_until = [0] * len(self.messages)
        has_replied = has_called = False
        for index, message in enumerate(self.redacted):
            self._first_blocks.append(len(self.blocks))
            for position, part in enumerate(() if self.record and index == 0 else message.parts):
                call = None
                has_replied, has_called = has_replied or message.role == "assistant", has_called or part.is_call
                if part.kind is Kind.OBSERVATION and user_text_kind(part.text) is Kind.OBSERVATION:
                    # It only looks like output if nothing has been run yet, or is plain words where tools have a role.
                    is_words = part.text.lstrip()[:1].isalpha()
                    part = replace(part, kind=Kind.USER) if not has_replied or (has_called and is_words) else part
                if part.kind is Kind.CALL:
                    calls.open(part, index)
                elif part.kind is Kind.RESULT and (answered := calls.answer(part)):
                    call, open_until[answered[1]] = answered[0], index
                elif part.kind is Kind.REASONING or not (part.text or part.media or part.kind is Kind.RESULT):
                    continue
                elif typed and message.role == "user" and not part.native and (verdict := typed(part.text)) is not None:
                    part = _retyped(part, verdict)
                self.blocks.append(Block(self.first_number + len(self.blocks), part, index, position, call))
        self._first_blocks.append(len(self.blocks))

        reach, previous_role = 0, "user"
        for index, message in enumerate(self.messages):
            if index > reach and _opens_round(message, previous_role):
                self.cuts.append(index)
            reach = max(reach, open_until[index])
            previous_role = previous_role if message.role == "system" else message.role
        if self.messages and all(message.role != "assistant" for message in self.messages):
            # A document, not a dialogue: there is no last round to keep.
            self.cuts.append(len(self.messages))


class OpenCalls:
    """Pairs results with calls. Ids get reused and Gemini's are optional, so the nearest earlier round wins."""

    def __init__(self) -> None:
        self._calls: dict[str, list[tuple[Part, int]]] = {}

    def open(self, call: Part, place: int) -> None:
        self._calls.setdefault(call.call_id or f"tool {call.tool}", []).append((call, place))

    def answer(self, result: Part) -> tuple[Part, int] | None:
        """The call that `result` answers and its place. The call closes unless the result says it is still running."""
        key = result.call_id if result.call_id in self._calls else f"tool {result.tool}"
        if key not in self._calls and not result.call_id:
            named = [(calls[-1][1], key) for key, calls in self._calls.items() if calls[-1][0].tool == result.tool]
            key = max(named, key=lambda found: found[0])[1] if named else key
        if not (calls := self._calls.get(key)):
            return None
        first = len(calls) - 1
        while first and calls[first - 1][1] == calls[-1][1]:
            first -= 1
        found = calls[first] if result.running else calls.pop(first)
        if not calls:
            del self._calls[key]
        return found


def _opens_round(message: Message, previous_role: str) -> bool:
    if message.role == "assistant":
        return previous_role != "assistant"
    return message.role == "user" and not any(part.kind in (Kind.RESULT, Kind.OBSERVATION) for part in message.parts)


def _retyped(part: Part, typed: bool) -> Part:
    if part.kind is Kind.RESULT or typed == (part.kind is Kind.USER):
        return part
    return replace(part, kind=Kind.USER if typed else Kind.CONTEXT)
