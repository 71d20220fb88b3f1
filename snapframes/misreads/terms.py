"""Splits text into the terms that a model may copy: names, paths, hashes and numbers, and the pieces of those."""

import re
from itertools import pairwise

WORD = re.compile(r"\w+", re.ASCII)
# A word, or words joined into a path, an address, a version or a dashed name.
NAME = re.compile(r"\w++(?:[./:@-]{1,3}+\w++)*+", re.ASCII)
HASH = re.compile(r"(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{7,}")
SHORTEST_TERM, LONGEST_TERM = 3, 200
_SHORT_HASH_LENGTHS = range(7, 13)


def terms_of(name: str) -> list[str]:
    """Return a name and its pieces, the largest first. The same file may be named from another folder, or not whole."""
    steps = name.split("/")
    pieces = dict.fromkeys((name, *name.split(":"), *map("/".join, pairwise(steps)), *steps, *WORD.findall(name)))
    return [piece for piece in pieces if SHORTEST_TERM <= len(piece) <= LONGEST_TERM]


def abbreviations(term: str) -> list[str]:
    """Return the short forms of a hash. Any other term has none."""
    return [term[:length] for length in _SHORT_HASH_LENGTHS] if HASH.fullmatch(term) else []
