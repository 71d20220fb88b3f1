"""What a model had before it when it wrote a call: which text in frames, which as text, and which not at all."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from snapframes.misreads.terms import NAME, abbreviations, blanks, terms_of
from snapframes.transcript.history import Block

# What a listing or a search puts before a file's line.
_GUTTER = re.compile(r"^(?: *+\d{1,7}+(?:[\t→]|$)|(?:[^\s:]{1,200}?[:-]| *+)\d{1,7}+[:|-])", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *+\d{1,4}+[\t→:|-]", re.MULTILINE)
_HUNK = re.compile(r"^(?:@@|\*\*\* Begin Patch)", re.MULTILINE)


class Drawn(NamedTuple):
    """`text` is what frames of `shape` show of a block."""

    block: Block
    shape: str
    text: str


class Match(NamedTuple):
    """What the model wrote, and the text in a frame that it nearly is."""

    written: str
    exact: str
    drawn: Drawn


class Frames:
    """The text in a request's frames, indexed as it is first needed. It lasts from one pass to the next."""

    def __init__(self, drawn: Sequence[Drawn]) -> None:
        self.drawn = drawn

    @cached_property
    def terms(self) -> dict[str, Drawn]:
        """Each term with the latest block that has it."""
        texts = ((drawn, _LINE_NUMBER.sub("", drawn.text)) for drawn in self.drawn)
        names = {name: drawn for drawn, text in texts for name in NAME.findall(text)}
        terms = {term: drawn for name, drawn in names.items() for term in terms_of(name)}
        return {short: drawn for term, drawn in terms.items() for short in abbreviations(term)} | terms

    def terms_of_length(self, least: int, most: int) -> list[str]:
        terms = self._terms_by_length
        return terms[bisect_left(terms, least, key=len) : bisect_right(terms, most, key=len)]

    @cached_property
    def _terms_by_length(self) -> list[str]:
        return sorted(self.terms, key=len)

    @cached_property
    def fillings(self) -> dict[str, list[str]]:
        """For each compound name with a word left out, the words that stand there."""
        fillings: dict[str, list[str]] = {}
        for term in self.terms:
            for blanked, word in blanks(term):
                fillings.setdefault(blanked, []).append(word)
        return fillings

    @cached_property
    def lines(self) -> list[list[str]]:
        """The lines of each of `drawn`, as a file would hold them."""
        return [file_lines(drawn.text) for drawn in self.drawn]

    @cached_property
    def line_places(self) -> dict[str, list[tuple[int, int]]]:
        """For each line without its indentation, the indexes in `lines` where it stands."""
        places: dict[str, list[tuple[int, int]]] = {}
        for index, lines in enumerate(self.lines):
            for row, line in enumerate(lines):
                places.setdefault(line.strip(), []).append((index, row))
        return places


@dataclass(frozen=True)
class Sight:
    frames: Frames
    # The whole history, whatever became of each block.
    blocks: Sequence[Block]
    # What the request shows of those blocks as text.
    legible: Sequence[str]
    # All else that the model may be copying from, such as the system prompt, the tools and a summary.
    other: Sequence[str] = ()
    # An archive lacks whatever was said after its last pass.
    is_up_to_date: bool = True

    @cached_property
    def texts(self) -> list[str]:
        """All that the model can have had from us, the latest first."""
        cleaned = (drawn.text for drawn in self.frames.drawn if drawn.text is not drawn.block.text)
        return [*(block.text for block in reversed(self.blocks)), *self.other, *cleaned]

    def holds(self, string: str) -> bool:
        return string in self.frames.terms or string in self._everything

    def shows_as_text(self, name: str) -> bool:
        # A short hash is shown by the whole one.
        ending = "" if abbreviations(name) else r"(?!\w)"
        whole_name = re.compile(rf"(?<!\w){re.escape(name)}{ending}", re.ASCII)
        return any(whole_name.search(text) for text in self.legible if name in text)

    @cached_property
    def _everything(self) -> str:
        return "\0".join(self.texts)


def file_lines(text: str) -> list[str]:
    """Return the lines without the numbers of a listing, and a diff as the file that it leads to."""
    lines = [line.rstrip() for line in text.split("\n")]
    if hunk := _HUNK.search(text):
        start = text.count("\n", 0, hunk.start())
        changed = (line[1:] if line[:1] in "+ " else line for line in lines[start:] if not line.startswith("-"))
        lines = [*lines[:start], *changed]
    gutters = [_GUTTER.match(line) for line in lines]
    # After "12:" a space belongs to the listing if every line has one.
    spaced = [gutter for gutter in gutters if gutter and gutter[0][-1] in ":|" and gutter.end() < len(gutter.string)]
    padding = 1 if all(gutter.string[gutter.end()] == " " for gutter in spaced) else 0
    return [
        line[gutter.end() + (padding if gutter[0][-1] in ":|" else 0) :] if gutter else line
        for line, gutter in zip(lines, gutters, strict=True)
    ]
