"""Finds the name, path, hash or number in a frame that a written one is a misreading of."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from snapframes.misreads.sight import Match, Sight
from snapframes.misreads.slips import is_free, is_slip, most_edits
from snapframes.misreads.terms import NAME, terms_of

# So many terms that no frame has are looked for, and so many of the nearest to each are weighed.
_MOST_LOOKED_FOR, _MOST_NEIGHBOURS = 300, 12
# A quote holds no names of the model's own, so there one that is far less alike is still a misreading.
_SHORTEST_QUOTED, _LEAST_QUOTED_SIMILARITY = 8, 75
_DIGIT = re.compile(r"\d")


def misread_names(text: str, sight: Sight, *, is_quote: bool) -> Iterator[Match]:
    looked_for = 0
    for name in dict.fromkeys(NAME.findall(text)):
        settled: list[str] = []
        for term in terms_of(name):
            if is_free(term) or any(term in larger for larger in settled):
                continue
            if term not in sight.frames.terms and (looked_for := looked_for + 1) > _MOST_LOOKED_FOR:
                return
            if sight.holds(term):
                settled.append(term)
            elif exact := _slipped_from(term, sight) or (is_quote and _misquoted_from(term, sight)):
                settled.append(term)
                if not sight.shows_as_text(exact):
                    yield Match(term, exact, sight.frames.terms[exact])


def _slipped_from(written: str, sight: Sight) -> str | None:
    edits = most_edits(written)
    near = process.extract(
        written,
        sight.frames.terms_of_length(len(written) - edits, len(written) + edits),
        scorer=OSA.distance,
        score_cutoff=edits,
        limit=_MOST_NEIGHBOURS,
    )
    terms = [term for term, _, _ in sorted(near, key=lambda found: (found[1], len(found[0]) != len(written)))]
    # Among step3 and step4, step8 is one more of a series.
    series = [
        term for term, distance, _ in near if distance == near[0][1] and _numberless(term) == _numberless(written)
    ]
    return next((term for term in terms if is_slip(written, term) and not (term in series and len(series) > 1)), None)


def _misquoted_from(written: str, sight: Sight) -> str | None:
    if len(written) < _SHORTEST_QUOTED:
        return None
    terms = sight.frames.terms_of_length(len(written) * 2 // 3, len(written) * 3 // 2)
    near = process.extractOne(written, terms, scorer=fuzz.ratio, score_cutoff=_LEAST_QUOTED_SIMILARITY)
    return near[0] if near else None


def _numberless(term: str) -> str:
    return _DIGIT.sub("0", term)
