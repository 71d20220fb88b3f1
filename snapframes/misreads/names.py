"""Finds the name, path, hash or number in a frame that a written one is a misreading of."""

import re
from collections.abc import Iterator, Mapping

from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from snapframes.misreads.sight import JOINED_WORDS, WORD, Drawn, Match, Sight

_NAME = re.compile(f"{JOINED_WORDS.pattern}|{WORD.pattern}", re.ASCII)
_HASH = re.compile(r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}")
_LOOK_ALIKES = (
    "0OoDQ",
    "1lIi",
    "17",
    "2Zz",
    "5Ss",
    "68B",
    "6Gb",
    "380",
    "9gq",
    "ceo",
    "ao",
    "uv",
    "nh",
    "mn",
    "ft",
    "ij",
)
_ALIKE = {(one, other) for group in _LOOK_ALIKES for one in group for other in group}
_MOST_NAMES, _LONGEST_NAME = 300, 200


def misread_names(text: str, sight: Sight) -> Iterator[Match]:
    for name in list(dict.fromkeys(_NAME.findall(text)))[:_MOST_NAMES]:
        if len(name) > _LONGEST_NAME or sight.holds(name):
            continue
        if match := _nearest(name, sight.frames.joined_words, sight):
            yield match
            continue
        for word in WORD.findall(name):
            if not sight.holds(word) and (match := _nearest(word, sight.frames.words, sight)):
                yield match


def _nearest(written: str, names: Mapping[str, Drawn], sight: Sight) -> Match | None:
    for exact, _, _ in process.extract(written, names.keys(), scorer=OSA.distance, score_cutoff=2):
        if _could_be_misread(written, exact):
            return None if sight.shows_as_text(exact) else Match(written, exact, names[exact])
    return None


def _could_be_misread(written: str, exact: str) -> bool:
    edits = Levenshtein.editops(exact, written)
    alike = all(e.tag == "replace" and (exact[e.src_pos], written[e.dest_pos]) in _ALIKE for e in edits)
    return bool(_HASH.fullmatch(exact)) or (alike and len(exact) >= 4 * len(edits))
