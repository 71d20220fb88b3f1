"""Lists, as text, the strings in frames that a reader cannot repair from context, most needed first."""

import re
import string
from bisect import bisect_left
from collections.abc import Sequence

from snapframes.activity.files import files_named
from snapframes.frames.layout import Canvas
from snapframes.plan import wording
from snapframes.plan.settings import PassSettings
from snapframes.plan.tuning import TUNING, Tuning
from snapframes.tokens.meter import Meter
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind

_WORD_BYTES = (string.ascii_letters + string.digits + "_-./:@~+%?&#").encode()
_SPLITTER = bytes(byte if byte in _WORD_BYTES else 0x20 for byte in range(256))
_LONGEST = 160

# By kind, the pattern of a whole word.
_KINDS = {
    "hash": r"(?:sha\d+:|0x)?(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,128}(?:\.\.\.?[0-9a-f]{7,40})?",
    "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "address": (
        r"(?:(?:\d{1,3}\.){3}\d{1,3}|localhost|[a-z][\w-]*+(?:\.[a-z][\w-]*+)*\.(?:com|net|org|io|dev|local|internal))?"
        r":\d{4,5}|(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?|localhost:\d+"
    ),
    "version": r"(?:[\w@/.-]+[@:])?v?\d+\.\d+\.\d+(?:[-+][\w.]+)?",
    "number": r"#?[1-9]\d{4,19}",
    "ticket": r"[A-Z]{2,8}-\d{2,8}",
    "id": r"(?=.*\d[A-Za-z]+\d|.*[A-Z]\d{3}|.*[_-]\d{4})(?=.*[A-Za-z])(?!\d{4}-\d\d-)[\w-]{6,64}",
    "path": r"[\w@~./-]*/[\w@.-]*\w\.[A-Za-z]\w{0,7}",
}
_CLASSIFIER = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_COULD_MATTER = re.compile(r"[\d/]")
_URL = re.compile(r"\b[a-z]{2,10}://[!#-&*-;=?-Z_a-z~]{3,150}[\w/=](?![\w/=%&-])", re.ASCII)
_PORT = re.compile(r"ort[ :=\"]{1,3}(\d{2,4})\b")
_SPOKEN = (Kind.USER, Kind.ASSISTANT, Kind.CALL)
_SHORTEST_STRING_TOKENS = 3

# A block, the text that is drawn of it, and its need for each character.
Drawn = tuple[Block, str, float]


def default_share(canvas: Canvas, tuning: Tuning) -> float:
    """Return the list's share of the frames' tokens. The need goes by how much text is drawn, and by how small."""
    is_small = bool(canvas.atlas.shape.code_face)
    chars_per_string_token = tuning.small_chars_per_string_token if is_small else tuning.large_chars_per_string_token
    return round(min(tuning.most_strings, canvas.chars_per_token / chars_per_string_token), 3)


def strings_shares(canvas: Canvas, settings: PassSettings) -> tuple[float, float]:
    """Return the least and the most that the list takes, as shares of the frames' tokens."""
    if settings.strings_share is not None:
        return min(settings.strings_share, settings.tuning.most_strings), settings.strings_share
    most = default_share(canvas, settings.tuning)
    return most * settings.tuning.least_strings, most


def ranked_strings(drawn: Sequence[Drawn], later: Sequence[Block], tuning: Tuning) -> list[tuple[int, str]]:
    """Return (block number, string) by need for each token. Each string comes once, where it was first seen.

    A block's need is shared among its strings, so one of hundreds in a listing ranks low. A string that the agent or
    the user went on to say, there or in the `later` blocks, ranks high.
    """
    risks: dict[str, float] = {}
    said = {word for block in later if block.kind in _SPOKEN for word in _strings_in(block, block.text, risks)}
    worth: dict[str, float] = {}
    first_seen: dict[str, int] = {}
    for block, text, need in drawn:
        found = _strings_in(block, text, risks)
        if block.kind in _SPOKEN:
            said.update(found)
        for word, risk in found.items():
            first_seen.setdefault(word, block.number)
            worth[word] = max(worth.get(word, 0.0), need * risk / len(found) ** 0.5 / (len(word) + 10))
    for word in said.intersection(worth):
        worth[word] *= tuning.said_string_gain
    return [(first_seen[word], word) for word in sorted(worth, key=lambda word: (-worth[word], word))]


def strings_list(first: int, last: int, ranked: Sequence[tuple[int, str]], most_tokens: int, meter: Meter) -> str:
    """Return as much of the list as fits, for the blocks from `first` to `last`."""

    def listed(count: int) -> str:
        return wording.strings_list(first, last, ranked[:count], len(ranked) - count)

    counts = range(1, min(len(ranked), most_tokens // _SHORTEST_STRING_TOKENS) + 1)
    count = bisect_left(counts, True, key=lambda count: meter.text(listed(count)) > most_tokens)
    return listed(count) if count else ""


def _strings_in(block: Block, text: str, risks: dict[str, float]) -> dict[str, float]:
    """Return each string with its risk. `risks` remembers the words that were classified before."""
    found, risk_of = {}, TUNING.string_risk
    words = set(text.encode("ascii", "replace").translate(_SPLITTER).decode().split())
    for word in filter(_COULD_MATTER.search, words):
        word = word.rstrip(".:-?").lstrip("+-")
        if word not in risks:
            match = _CLASSIFIER.fullmatch(word) if 4 < len(word) <= _LONGEST else None
            risks[word] = risk_of[str(match.lastgroup)] if match else 0.0
        if risks[word]:
            found[word] = risks[word]
    if "://" in text:
        found |= dict.fromkeys(_URL.findall(text), risk_of["version"])
    found |= dict.fromkeys(_PORT.findall(text), risk_of["number"])
    if block.kind is Kind.CALL:
        found |= dict.fromkeys(files_named(block.part), risk_of["path"])
    return found
