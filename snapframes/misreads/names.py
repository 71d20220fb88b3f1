"""Finds the name, path, hash or number in a frame that a written one is a misreading of."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from snapframes.misreads.citations import Citation
from snapframes.misreads.sight import Match, Sight
from snapframes.misreads.slips import is_free, is_guess_at, is_slip, most_edits
from snapframes.misreads.terms import NAME, blanks, terms_of

# So many terms that no frame has are looked for, and so many of the nearest to each are weighed.
_MOST_LOOKED_FOR, _MOST_NEIGHBOURS = 300, 12
# A quote holds no names of the model's own, so there one that is far less alike is still a misreading.
_SHORTEST_QUOTED, _LEAST_QUOTED_SIMILARITY = 8, 75
# The likeliest name with another word is often the wrong one, so the model is given a few to choose from.
_MOST_OFFERED = 4
_DIGIT = re.compile(r"\d")


def misread_names(citations: Sequence[Citation], sight: Sight) -> Iterator[Match]:
    looked_for = 0
    names = {name: citation for citation in citations for name in NAME.findall(citation.text)}
    for name, citation in names.items():
        settled: list[str] = []
        for term in terms_of(name):
            if is_free(term) or any(term in larger for larger in settled):
                continue
            if term not in sight.frames.terms and (looked_for := looked_for + 1) > _MOST_LOOKED_FOR:
                return
            if sight.holds(term):
                settled.append(term)
            elif originals := _originals_of(term, citation, sight):
                settled.append(term)
                if not any(map(sight.shows_as_text, originals)):
                    yield from (Match(term, exact, sight.frames.terms[exact]) for exact in originals)


def _originals_of(written: str, citation: Citation, sight: Sight) -> list[str]:
    """Return the terms in frames that this one may be a misreading of, the likeliest first."""
    if exact := _slipped_from(written, sight) or (citation.is_quote and _misquoted_from(written, sight)):
        return [exact]
    # Names come in families. The model may be adding to one, or know it from a program's manual or from newer turns.
    is_relative = citation.may_coin or f"--{written}" in citation.text or not sight.is_up_to_date
    return [] if is_relative else _guessed_from(written, sight)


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


def _guessed_from(written: str, sight: Sight) -> list[str]:
    """Return the compound names that have another word in one place, as `highlightConfig` is to `highlightCode`."""
    likeness = {
        blanked.replace("*", exact): fuzz.ratio(word, exact)
        for blanked, word in blanks(written)
        for exact in sight.frames.fillings.get(blanked, ())
        if is_guess_at(word, exact)
    }
    return sorted(likeness, key=likeness.__getitem__, reverse=True)[:_MOST_OFFERED]


def _misquoted_from(written: str, sight: Sight) -> str | None:
    if len(written) < _SHORTEST_QUOTED:
        return None
    terms = sight.frames.terms_of_length(len(written) * 2 // 3, len(written) * 3 // 2)
    near = process.extractOne(written, terms, scorer=fuzz.ratio, score_cutoff=_LEAST_QUOTED_SIMILARITY)
    return near[0] if near else None


def _numberless(term: str) -> str:
    return _DIGIT.sub("0", term)
