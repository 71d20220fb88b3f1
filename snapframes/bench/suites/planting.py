"""Spreads facts evenly through a history, each line in a block where it looks at home."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from snapframes.bench.suites.facts import Fact, Line
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind, Message, Part
from snapframes.transcript.parts import call_part

# A line gets a message of its own if no block of its sort is within this share of the history, or this many characters.
_REACH_SHARE, _LEAST_REACH_CHARS = 0.04, 4000
_SENTENCE_END = re.compile(r"(?<=[a-z`)][.?!])(?= [A-Z`]|\n\n)|(?<=[。？])|\Z")
_GAPS = {
    "user": _SENTENCE_END,
    "assistant": _SENTENCE_END,
    "log": re.compile(r"(?=\n)|\Z"),
    "code": re.compile(r"(?=\n\n\S)|\Z"),
}
_LOG_PREFIX = re.compile(r"[\d:.,TZ -]{8,32} (?:INFO|DEBUG|WARN|WARNING) +")
_OWN_MESSAGE = -1


class Spot(NamedTuple):
    """Sorts in reading order. With `part` as `_OWN_MESSAGE`, it is before the message and not in it."""

    message: int
    part: int
    offset: int


def plant(
    messages: Sequence[Message], facts: Sequence[Fact], rng: Random, places: Mapping[str, str] | None = None
) -> list[Message]:
    """`places` says what each call's output may hold; without it, any output may hold logs and code."""
    ground = _Ground(History(messages), places)
    count = sum(len(fact.lines) for fact in facts)
    shares = [(index + rng.random()) / count for index in range(count)]
    rng.shuffle(shares)
    planted: dict[Spot, list[Line]] = defaultdict(list)
    for fact in facts:
        spots = [ground.spot(line.place, shares.pop()) for line in fact.lines]
        if len({line.place for line in fact.lines}) == 1:
            # Which value is the latest depends on it.
            spots.sort()
        for spot, line in zip(spots, fact.lines, strict=True):
            planted[spot].append(line)

    parts = [list(message.parts) for message in messages]
    added: dict[int, list[Message]] = {}
    # From the end, so that the offsets still to be used stay true.
    for spot, lines in sorted(planted.items(), reverse=True):
        if spot.part == _OWN_MESSAGE:
            added[spot.message] = list(_own_messages(lines, f"planted_{spot.message}"))
        else:
            part = parts[spot.message][spot.part]
            parts[spot.message][spot.part] = part.with_text(_inserted(part.text, spot.offset, lines))
    result: list[Message] = []
    for index, message in enumerate(messages):
        result += [*added.get(index, ()), Message(message.role, tuple(parts[index]))]
    return result + added.get(len(messages), [])


class _Ground:
    """Every gap where a line could go, by its distance in characters from the start."""

    def __init__(self, history: History, places: Mapping[str, str] | None) -> None:
        self._gaps: dict[str, list[tuple[int, Spot]]] = defaultdict(list)
        cuts, position = set(history.cuts), 0
        for index in range(len(history.messages)):
            if index in cuts:
                self._gaps[""].append((position, Spot(index, _OWN_MESSAGE, 0)))
            for block in history.blocks_between(index, index + 1):
                for place in _places_in(block, places):
                    offsets = (gap.start() for gap in _GAPS[place].finditer(block.text))
                    self._gaps[place] += [(position + at, Spot(index, block.part_index, at)) for at in offsets]
                position += len(block.text)
        self._gaps[""].append((position, Spot(len(history.messages), _OWN_MESSAGE, 0)))
        self._chars = position

    def spot(self, place: str, share: float) -> Spot:
        target = int(share * self._chars)
        between = self._nearest("", target)
        if not self._gaps[place]:
            return between[1]
        within = self._nearest(place, target)
        reach = max(self._chars * _REACH_SHARE, _LEAST_REACH_CHARS, between[0])
        return within[1] if within[0] <= reach else between[1]

    def _nearest(self, place: str, target: int) -> tuple[int, Spot]:
        gaps = self._gaps[place]
        after = bisect_left(gaps, target, key=lambda gap: gap[0])
        return min((abs(position - target), spot) for position, spot in gaps[max(0, after - 1) : after + 1])


def _places_in(block: Block, places: Mapping[str, str] | None) -> tuple[str, ...]:
    if block.kind in (Kind.USER, Kind.ASSISTANT):
        return (block.kind.value,)
    if block.kind not in (Kind.RESULT, Kind.OBSERVATION):
        return ()
    return ("log", "code") if places is None else tuple(filter(None, [places.get(block.part.call_id)]))


def _inserted(text: str, offset: int, lines: Sequence[Line]) -> str:
    prefix = _LOG_PREFIX.match(text, text.rfind("\n", 0, offset) + 1)
    pieces = []
    for place, line in lines:
        if place == "log":
            pieces.append(f"\n{prefix[0] if prefix else ''}{line}")
        else:
            pieces.append(f"\n\n{line}" if place == "code" else " " * line.isascii() + line)
    return text[:offset] + "".join(pieces) + text[offset:]


def _own_messages(lines: Sequence[Line], call_id: str) -> Iterator[Message]:
    for index, (place, text) in enumerate(lines):
        if place == "user":
            yield Message("user", (Part(Kind.USER, text),))
        elif place == "assistant":
            yield Message("assistant", (Part(Kind.ASSISTANT, text),))
        else:
            command = "tail -n 1 app.log" if place == "log" else "tail -n 9 jobs.py"
            yield Message("assistant", (call_part("Bash", f"{call_id}_{index}", {"command": command}),))
            yield Message("user", (Part(Kind.RESULT, text, "Bash", f"{call_id}_{index}"),))
