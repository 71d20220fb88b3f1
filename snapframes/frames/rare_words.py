"""Finds the words that are in no dictionary. A reader repairs `cache` from a glimpse, but not `zosuclo`."""

import gzip
import re
from collections.abc import Iterator
from functools import cache

from snapframes.frames.fonts import FONT_FOLDER

WORDS_FILE = "common-words.txt.gz"
# Six letters or more; each hump of a camelCase name is a word.
WORD = re.compile("[A-Za-z][a-z]{5,}+")


def rare_words(text: str) -> Iterator[tuple[int, int]]:
    """Where each first occurs. One clear sight of a word is enough to read its repeats."""
    common, position = _common_words(), 0
    for word in dict.fromkeys(WORD.findall(text)):
        if word.lower() not in common:
            start = text.find(word, position)
            while not _stands_alone(text, start, start + len(word)):
                start = text.find(word, start + 1)
            position = start + len(word)
            yield start, position


def _stands_alone(text: str, start: int, end: int) -> bool:
    before = text[start - 1] if start and text[start].islower() else ""
    return not ("a" <= text[end : end + 1] <= "z" or (before.isascii() and before.isalpha()))


@cache
def _common_words() -> frozenset[str]:
    return frozenset(gzip.decompress((FONT_FOLDER / WORDS_FILE).read_bytes()).decode().split())
