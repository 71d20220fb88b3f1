"""Whether the difference between two terms is a slip of the eye, or one that a writer would make on purpose."""

import re

from rapidfuzz.distance import OSA, LCSseq, Levenshtein

from snapframes.frames.rare_words import rare_words
from snapframes.misreads.terms import HASH, SYLLABLE, WORD

_LOOK_ALIKES = """
0OoDQ 1lIi 1lt 17 ij 2Zz 27 5Ss 56 6Gb 3689B 0689 08 9gq 4A 49 ceo ao ae uv vy nh mn nu hb ft rn CG Cc EF Kk Pp Uu UV
Vv Ww Xx MN HN _-
"""
_ALIKE = {(one, other) for group in _LOOK_ALIKES.split() for one in group for other in group}
_RUN_TOGETHER = {"rn": "m", "cl": "d", "vv": "w"}
_LETTERS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_MIXED = re.compile(r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]+[A-Z]")
# A number with a unit, or with under four digits before its last zeros.
_AMOUNT = re.compile(r"\d{1,3}0*|\d{1,4}[a-z]{1,2}")
_SHORTEST_RANDOM, _SHORTEST_NUMBER = 6, 5
# Two random strings are hardly ever this near by chance.
_RANDOM_CHARS_PER_EDIT = 3
# A word that is guessed from a blur takes about the room of the true one, and keeps some of its letters.
_MOST_LENGTH_CHANGE, _FEWEST_LETTERS_KEPT = 2, 2


def most_edits(term: str) -> int:
    """Return how far a misreading of a term may be from it."""
    return 1 if len(term) < 4 else 2 if len(term) < 8 else 3


def is_free(term: str) -> bool:
    """Return whether a model would write this without having read it: a common word, a small or a round amount."""
    is_common_word = bool(_LETTERS.fullmatch(term)) and not any(rare_words(term.lower()))
    return is_common_word or bool(_AMOUNT.fullmatch(term))


def is_slip(written: str, exact: str) -> bool:
    if _looks_the_same(written, exact):
        return True
    edits = OSA.distance(written, exact)
    changed_words = set(WORD.findall(exact)) - set(WORD.findall(written))
    if any(_is_random(word) and edits <= len(word) // _RANDOM_CHARS_PER_EDIT for word in changed_words):
        return True
    if edits >= most_edits(written):
        return False
    # A lone word may be any that the writer knows, so only its look can give it away.
    old, new = (SYLLABLE.findall(term) for term in (exact, written))
    if len(old) != len(new) or (len(new) == 1 and written.isalpha()):
        return False
    changes = [(one.lower(), other.lower()) for one, other in zip(new, old, strict=True) if one != other]
    return bool(changes) and all(_is_garbled(*change) for change in changes)


def is_guess_at(written: str, exact: str) -> bool:
    """Return whether one word of a name could be what a reader made of another that was too small to spell out."""
    return (
        abs(len(written) - len(exact)) <= _MOST_LENGTH_CHANGE
        and LCSseq.similarity(written, exact) >= _FEWEST_LETTERS_KEPT
        and not _is_other_form(written.lower(), exact.lower())
    )


def _looks_the_same(written: str, exact: str) -> bool:
    if len(written) != len(exact):
        for pair, letter in _RUN_TOGETHER.items():
            written, exact = written.replace(pair, letter), exact.replace(pair, letter)
    edits = Levenshtein.editops(exact, written)
    return all(edit.tag == "replace" and (exact[edit.src_pos], written[edit.dest_pos]) in _ALIKE for edit in edits)


def _is_random(word: str) -> bool:
    return bool(HASH.fullmatch(word)) or (len(word) >= _SHORTEST_RANDOM and bool(_MIXED.search(word)))


def _is_garbled(written: str, exact: str) -> bool:
    """Another word, another ending, another extension or the next number in a row is a choice."""
    return len(written) >= _SHORTEST_NUMBER and not is_free(written) and not _is_other_form(written, exact)


def _is_other_form(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)
