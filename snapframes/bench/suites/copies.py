"""Demands to copy the four lines that follow a given line of tool output, as an edit needs them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random

from snapframes.bench.suites.question import COPY, Question
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind

_LINES = 4
_SHORTEST_GIVEN_CHARS, _SHORTEST_COPY_CHARS, _LONGEST_LINE_CHARS = 20, 60, 160
LINE_NUMBER = re.compile(r" *(\d{1,7})(?:[\t→:|-]|$)")
_QUESTION = (
    "Copy the four lines that follow this line of tool output, with their indentation and without a listing's line "
    "numbers, as one string with \\n between them. The line: {}"
)


def copy_questions(blocks: Sequence[Block], count: int, rng: Random) -> list[Question]:
    """Return up to `count`, spread evenly over the output. Each given line has the same sequel wherever it stands."""
    places: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for block in blocks:
        if block.kind in (Kind.RESULT, Kind.OBSERVATION):
            for given, copies in _sequels(block.text):
                places[given].append(copies)
    lines = [given for given, found in places.items() if _is_fair(given, found)]
    everything = " ".join(" ".join(block.text for block in blocks).split())
    bounds = [len(lines) * stretch // max(1, count) for stretch in range(count + 1)]
    stretches = [rng.sample(lines[start:end], end - start) for start, end in pairwise(bounds)]
    questions: list[Question] = []
    # Where a stretch has nothing to give, the others give more.
    while len(questions) < count and any(stretches):
        for stretch in stretches:
            while stretch and len(questions) < count:
                given = stretch.pop()
                answers = tuple(dict.fromkeys(copy for copies in places[given] for copy in copies))
                # A line that also stands inside another, or in a call, may have another sequel there.
                if everything.count(given) == len(places[given]) and not _overlaps(given, answers[0], questions):
                    questions.append(Question("", COPY, COPY, _QUESTION.format(given), answers, given))
                    break
    return questions


def _sequels(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each line with its spaces collapsed, and the ways to copy the lines after it. The first is the key."""
    lines = [line.rstrip() for line in text.split("\n")]
    numbers = _listing_numbers(lines)
    for start in range(len(lines)):
        window, written = lines[start : start + _LINES + 1], numbers[start : start + _LINES + 1]
        bare = [line.removeprefix(number) for line, number in zip(window, written, strict=True)]
        forms = [bare, window]
        # After "12:" a space may belong to the listing or to the line.
        spaced = [number + " " if number.endswith((":", "|")) else number for number in written]
        if all(map(str.startswith, window, spaced)):
            forms.append(list(map(str.removeprefix, window, spaced)))
        yield " ".join(bare[0].split()), tuple(dict.fromkeys("\n".join(form[1:]) for form in forms))


def _listing_numbers(lines: Sequence[str]) -> list[str]:
    """Return each line's number as it is written, or nothing unless the line next to it continues the count."""
    numbers = [""] * len(lines)
    for index, (one, other) in enumerate(pairwise(map(LINE_NUMBER.match, lines))):
        if one and other and int(other[1]) == int(one[1]) + 1:
            numbers[index : index + 2] = one[0], other[0]
    return numbers


def _is_fair(given: str, found: list[tuple[str, ...]]) -> bool:
    copy = found[0][0]
    lines = copy.split("\n")
    return (
        len(given) >= _SHORTEST_GIVEN_CHARS
        and len(copy) >= _SHORTEST_COPY_CHARS
        and len(lines) == _LINES
        and all(0 < len(line) <= _LONGEST_LINE_CHARS for line in (given, *lines))
        and "".join((given, *lines)).replace("\t", "").isprintable()
        and all(other[0] == copy for other in found)
    )


def _overlaps(given: str, copy: str, earlier: Sequence[Question]) -> bool:
    """Return whether one question would give away a line of another's answer."""
    return any(q.cue in " ".join(copy.split()) or given in " ".join(q.answers[0].split()) for q in earlier)
