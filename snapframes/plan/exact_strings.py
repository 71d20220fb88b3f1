"""Picks the strings that a reader of frames cannot repair from context, most likely to be needed first."""

import re
import string
from collections.abc import Sequence

from snapframes.frames.layout import Canvas
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind

_WORD_BYTES = (string.ascii_letters + string.digits + "_-./:@~+%?&#").encode()
_SPLITTER = bytes(byte if byte in _WORD_BYTES else 0x20 for byte in range(256))
_LONGEST = 160

# By kind: the pattern of a whole word, and how likely it is to be both needed and misread.
_KINDS = {
    "hash": (r"(?:sha\d+:|0x)?(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,128}(?:\.\.\.?[0-9a-f]{7,40})?", 4),
    "uuid": (r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", 4),
    "address": (
        r"(?:(?:\d{1,3}\.){3}\d{1,3}|localhost|[a-z][\w-]*+(?:\.[a-z][\w-]*+)*\.(?:com|net|org|io|dev|local|internal))?:\d{4,5}|(?:\d{1,3}\.){3}\d{1,3}(?::\d+)?|localhost:\d+",
        3,
    ),
    "version": (r"(?:[\w@/.-]+[@:])?v?\d+\.\d+\.\d+(?:[-+][\w.]+)?", 2),
    "number": (r"#?[1-9]\d{4,19}", 3),
    "ticket": (r"[A-Z]{2,8}-\d{2,8}", 3),
    "id": (r"(?=.*\d[A-Za-z]+\d|.*[A-Z]\d{3}|.*[_-]\d{4})(?=.*[A-Za-z])(?!\d{4}-\d\d-)[\w-]{6,64}", 3),
    "path": (r"[\w@~./-]*/[\w@.-]*\w\.[A-Za-z]\w{0,7}", 0),
}
_CLASSIFIER = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, (pattern, _) in _KINDS.items()))
_COULD_MATTER = re.compile(r"[\d/]")
_URL = re.compile(r"\b[a-z]{2,10}://[!#-&*-;=?-Z_a-z~]{3,150}[\w/=](?![\w/=%&-])", re.ASCII)
_PORT = re.compile(r"ort[ :=\"]{1,3}(\d{2,4})\b")
_FILE_ARGUMENT = re.compile(
    r"^(?:(?:file_?path|path|file_?name|file|notebook_path|absolute_path):"
    r"|\*\*\* (?:Update|Add|Delete) File:) (\S[^\n]{0,200})$",
    re.MULTILINE | re.IGNORECASE,
)
_CHANGES_FILES = re.compile("edit|write|create|patch|replace|insert|delete", re.IGNORECASE)

_USED, _CHANGED, _READ = 6, 8, 5
_CROWD = 8
_FEW = 200
_SMALL_CHARS_PER_LIST_TOKEN, _LARGEST_DEFAULT_SHARE = 120, 0.15


def default_share(canvas: Canvas | None) -> float:
    """Of the frames' tokens. The need goes by how much text is drawn, and by how small."""
    if canvas is None:
        return 0.0
    chars_per_list_token = _SMALL_CHARS_PER_LIST_TOKEN * (1 if canvas.atlas.shape.code_face else 2)
    return round(min(_LARGEST_DEFAULT_SHARE, canvas.chars_per_token / chars_per_list_token), 3)


class StringFinder:
    """Remembers what it found in each block, since the planner asks again as it tries other choices."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._weights: dict[str, int | None] = {}
        self._found: dict[int, dict[str, int]] = {}
        self._spoken = [block for block in blocks if block.kind in (Kind.USER, Kind.ASSISTANT, Kind.CALL)]
        self._last_use: dict[str, int] = {}

    def ranked(self, framed: Sequence[tuple[Block, str]]) -> list[tuple[int, str]]:
        """(block number, string) for the given blocks and their drawn text. Each comes once, where first seen."""
        while self._spoken and self._spoken[-1].number > framed[0][0].number:
            block = self._spoken.pop()
            for word in self._in_block(block):
                self._last_use.setdefault(word, block.number)
        best: dict[str, tuple[float, int]] = {}
        for block, text in framed:
            found = self._in_block(block)
            # One of hundreds in a listing is seldom the one that is wanted.
            crowding = min(3.0, len(found) / _CROWD / 2)
            # Looking through a long text for each of its many strings would be quadratic.
            is_whole = len(text) >= len(block.text)
            shown = found if is_whole else text if len(found) <= _FEW else self._in_text(block, text)
            for word, weight in found.items():
                score, number = best.get(word, (-9.0, block.number))
                used = self._last_use.get(word, 0) > number
                if (weight or used) and (word in best or word in shown):
                    best[word] = max(score, weight + used * _USED - crowding - len(word) / 80), number
        order = sorted(best, key=lambda word: (-best[word][0], -best[word][1], word))
        return [(best[word][1], word) for word in order]

    def _in_block(self, block: Block) -> dict[str, int]:
        if block.number not in self._found:
            self._found[block.number] = self._in_text(block, block.text)
        return self._found[block.number]

    def _in_text(self, block: Block, text: str) -> dict[str, int]:
        found = {}
        words = set(text.encode("ascii", "replace").translate(_SPLITTER).decode().split())
        for word in filter(_COULD_MATTER.search, words):
            word = word.rstrip(".:-?").lstrip("+-")
            if word not in self._weights:
                match = _CLASSIFIER.fullmatch(word) if 4 < len(word) <= _LONGEST else None
                self._weights[word] = _KINDS[str(match.lastgroup)][1] if match else None
            if (weight := self._weights[word]) is not None:
                found[word] = weight
        if "://" in text:
            found |= dict.fromkeys(_URL.findall(text), 2)
        found |= dict.fromkeys(_PORT.findall(text), 3)
        if block.kind is Kind.CALL:
            found |= dict.fromkeys(_FILE_ARGUMENT.findall(text), _CHANGED if changes_files(block) else _READ)
        return found


def files_named(call: Block) -> list[str]:
    return _FILE_ARGUMENT.findall(call.text)


def changes_files(call: Block) -> bool:
    if "command: view" in call.text[:200]:
        return False
    return bool(_CHANGES_FILES.search(call.tool)) or "*** Begin Patch" in call.text[:200]
