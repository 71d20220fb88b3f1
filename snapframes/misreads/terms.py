"""Splits text into the terms that a model may copy: names, paths, hashes and numbers, and the pieces of those."""

import re
from collections.abc import Iterator
from itertools import pairwise

WORD = re.compile(r"\w+", re.ASCII)
# A word, or words joined into a path, an address, a version or a dashed name.
NAME = re.compile(r"\w++(?:[./:@-]{1,3}+\w++)*+", re.ASCII)
# Words joined into one name, by humps, underscores or dashes.
_COMPOUND = re.compile(r"\w++(?:-\w++)*+", re.ASCII)
SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
HASH = re.compile(r"(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{7,}")
SHORTEST_TERM, LONGEST_TERM = 3, 200
_SHORTEST_BLANKED = 4
_SHORT_HASH_LENGTHS = range(7, 13)


def terms_of(name: str) -> list[str]:
    """Return a name and its pieces, the largest first. The same file may be named from another folder, or not whole."""
    steps = name.split("/")
    words = *_COMPOUND.findall(name), *WORD.findall(name)
    pieces = dict.fromkeys((name, *name.split(":"), *map("/".join, pairwise(steps)), *steps, *words))
    return [piece for piece in pieces if SHORTEST_TERM <= len(piece) <= LONGEST_TERM]


def blanks(term: str) -> Iterator[tuple[str, str]]:
    """Yield a compound name with each of its words left out in turn, and that word: `("*Config", "load")`."""
    if _COMPOUND.fullmatch(term) and not HASH.fullmatch(term):
        longest = sum(map(str.isalnum, term)) - SHORTEST_TERM
        for word in SYLLABLE.finditer(term):
            if _SHORTEST_BLANKED <= len(word[0]) <= longest and word[0].isalpha():
                yield f"{term[: word.start()]}*{term[word.end() :]}", word[0]


def abbreviations(term: str) -> list[str]:
    """Return the short forms of a hash. Any other term has none."""
    return [term[:length] for length in _SHORT_HASH_LENGTHS] if HASH.fullmatch(term) else []
