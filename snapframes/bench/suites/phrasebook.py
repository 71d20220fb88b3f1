"""A language's words and sentences, and random values in it."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from snapframes.errors import InputError

_ATTEMPTS = 2000
_ONSETS, _VOWELS = "b d f g h k l m n p r s t v z br cl dr st".split(), "aeiou"  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Phrasebook:
    """`letters` are the ideographs that names are made of; a language written in words has none."""

    joiner: str
    first: list[str]
    second: list[str]
    letters: str
    sentences: dict[str, list[str]]
    speakers: dict[str, str]
    facts: list[dict[str, Any]]

    @property
    def space(self) -> str:
        """What stands between two sentences."""
        return "" if self.letters else " "


@cache
def phrasebook(language: str) -> Phrasebook:
    stored = tomllib.loads((Path(__file__).with_name("phrases") / f"{language}.toml").read_text(encoding="utf-8"))
    sentences = {name: stored[name] for name in ("user", "assistant", "comments", "logs")}
    letters = "".join(stored.get("letters", "").split())
    words = stored["first"].split(), stored["second"].split()
    return Phrasebook(stored["joiner"], *words, letters, sentences, stored["speakers"], stored["facts"])


class Values:
    """Random values that are neither in `taken` nor in `text`. With `reserve`, each joins `taken`, and so is unique."""

    def __init__(self, rng: Random, taken: set[str], *, reserve: bool, text: str = "") -> None:
        self.rng, self.taken = rng, taken
        self._reserve, self._text = reserve, text

    def cue(self, book: Phrasebook) -> str:
        return self._free(lambda: self.rng.choice(book.first) + book.joiner + self.rng.choice(book.second))

    def of_form(self, form: str, book: Phrasebook) -> str:
        if form == "word" and not book.letters:
            return self.cue(book)
        return self._free(lambda: self._draw(form, book))

    def _draw(self, form: str, book: Phrasebook) -> str:
        rng = self.rng
        if form == "hash":
            return f"{rng.getrandbits(40):010x}"
        if form == "number":
            return str(rng.randrange(10_000, 65_536))
        if form == "path":
            return f"data/{rng.choice(book.second)}/{self._coined(book)}.{rng.choice(('json', 'csv', 'lock', 'db'))}"
        if book.letters:
            return self._coined(book)
        return (
            rng.choice(("run", "init", "serve", "boot")) + self._coined(book).title() + rng.choice(book.second).title()
        )

    def _coined(self, book: Phrasebook) -> str:
        if book.letters:
            return "".join(self.rng.sample(book.letters, 3))
        return "".join(self.rng.choice(_ONSETS) + self.rng.choice(_VOWELS) for _ in range(3))

    def _free(self, draw: Callable[[], str]) -> str:
        for _ in range(_ATTEMPTS):
            value = draw()
            if not (value in self.taken or value in self._text or as_identifier(value) in self._text):
                if self._reserve:
                    self.taken.add(value)
                return value
        raise InputError("there are not enough unused names for so many questions; ask fewer, over more seeds")


def as_identifier(name: str) -> str:
    return name.replace("-", "_")
