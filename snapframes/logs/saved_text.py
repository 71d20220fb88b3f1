"""A file's text, read a piece at a time and as often as needed, so that it is never in memory twice."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import chardet

from snapframes.errors import InputError

_CERTAIN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
_UNMARKED = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Given any other single-byte code page, the library picks it for some Western texts, and for UTF-8 with a stray byte.
_LEGACY = ("cp1252", "cp932", "euc-jp", "gb18030", "big5", "cp949")
_NOT_TEXT = {
    "application/x-sqlite3": "a SQLite database; for OpenCode's, save a session with `opencode export`",
    "application/zip": "a ZIP archive; unpack it first",
    "application/x-xz": "packed with xz; unpack it first",
    "application/x-bzip2": "packed with bzip2; unpack it first",
    "application/pdf": "a PDF; save it as text",
    "image/png": "an image; give a transcript or a text file",
    "image/jpeg": "an image; give a transcript or a text file",
}
# Terminal output holds bells, backspaces and escapes, but hardly these.
_CONTROLS = bytes([*range(7), *range(16, 27), *range(28, 32)])
# The sample is short, since one stray byte in it rules UTF-8 out for the whole file.
_PIECE_BYTES = 128
_PASSAGES = 8
_CHUNK_BYTES = 1 << 16


class SavedText:
    """The text of a seekable stream, with LF for line ends. A byte that fits no character becomes U+FFFD."""

    def __init__(self, stream: IO[bytes], name: str, warnings: list[str]) -> None:
        sample = _sample(stream)
        self._stream, self._is_json = stream, sample.lstrip(b"\0\xef\xbb\xbf\xfe\xff").startswith((b"{", b"["))
        found = chardet.detect(sample, include_encodings=_CERTAIN + _UNMARKED + _LEGACY, no_match_encoding="utf-8")
        if found["encoding"] is None:
            _refuse_binary(next(self._bytes()), found["mime_type"], name)
        guess = found["encoding"] or "utf-8"
        self._encoding = encoding = "utf-8" if guess == "ascii" else codecs.lookup(guess).name
        if not encoding.startswith("utf"):
            cause = f"line {self._first_misfit('utf-8') or 1} is not UTF-8"
            warnings.append(f"{cause}, so the whole file was read as {guess}; if that is wrong, save it as UTF-8")
        # UTF-16 or UTF-32 without a mark is a guess too, but not where JSON opens.
        elif encoding in _UNMARKED and not self._is_json:
            warnings.append(f"the file was read as {guess}; if that is wrong, save it as UTF-8")
        if line := self._first_misfit(encoding):
            warnings.append(f"bytes that are not {encoding.upper()}, the first on line {line}, were read as U+FFFD")
        # A lone carriage return is a line end only in a file that has no others. Progress bars print it too.
        self._line_end = "\r\n" if any(b"\n" in chunk for chunk in self._bytes()) else "\r"

    def chunks(self) -> Iterator[str]:
        pieces = codecs.iterdecode(self._bytes(), self._encoding, "replace")
        chunk = next(pieces, "").lstrip("\ufeff")
        for following in chain(pieces, [""]):
            if chunk.endswith("\r") and following.startswith("\n"):
                chunk = chunk[:-1]
            yield chunk.replace(self._line_end, "\n") if "\r" in chunk else chunk
            chunk = following

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, with its number."""
        number = 0
        begun: list[str] = []
        for chunk in chain(self.chunks(), "\n"):
            *ended, rest = chunk.split("\n")
            if ended:
                ended[0], begun = "".join([*begun, ended[0]]), []
            begun.append(rest)
            yield from ((number + n, line) for n, line in enumerate(ended, 1) if line and not line.isspace())
            number += len(ended)

    def is_one_line(self) -> bool:
        has_begun = has_ended = False
        for chunk in self.chunks():
            chunk = chunk if has_begun else chunk.lstrip()
            has_begun = has_begun or bool(chunk)
            if not has_ended:
                _, line_end, chunk = chunk.partition("\n")
                has_ended = bool(line_end)
            if chunk.strip():
                return False
        return True

    def read(self) -> str:
        # Joining strings would leave the allocator holding their memory, which is as much again.
        buffer = io.BytesIO()
        buffer.writelines(chunk.encode() for chunk in self.chunks())
        return str(buffer.getbuffer(), "utf-8")

    def _bytes(self) -> Iterator[bytes]:
        self._stream.seek(0)
        return iter(lambda: self._stream.read(_CHUNK_BYTES), b"")

    def _first_misfit(self, encoding: str) -> int | None:
        """Return the first line with bytes that `encoding` lacks."""
        decoder, line = codecs.getincrementaldecoder(encoding)(), 1
        try:
            for chunk in self._bytes():
                decoder.decode(chunk)
                line += chunk.count(b"\n")
            # A log that is still being written may end inside a character.
            decoder.decode(b"", final=not self._is_json)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
        return None


def text_of(data: bytes, name: str) -> str:
    return SavedText(io.BytesIO(data), name, []).read()


def _sample(stream: IO[bytes]) -> bytes:
    """Return the file's opening, and a passage with much outside ASCII, since ASCII reads alike in all encodings."""
    stream.seek(0)
    opening = stream.read(_PIECE_BYTES)
    if opening.isascii():
        passages = dict(islice(_passages_beyond_ascii(stream), _PASSAGES))
        # A log that is still being written may end in three bytes of a character, and those tell nothing.
        stream.seek(max(passages, key=lambda at: sum(byte > 127 for byte in passages[at][:-3]), default=len(opening)))
    sample = opening + stream.read(2 * _PIECE_BYTES)
    # The library rules out UTF-16 that stops after the first half of a pair of surrogates.
    return sample + stream.read(2) if any(0xD8 <= byte <= 0xDB for byte in sample[-2:]) else sample


def _passages_beyond_ascii(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each with its place, if it follows ASCII and so is sure to start with a whole character."""
    follows_ascii = True
    while chunk := stream.read(_CHUNK_BYTES):
        size = len(chunk) if chunk.isascii() else _PIECE_BYTES
        for start in range(0, len(chunk), size):
            piece = chunk[start : start + size]
            if follows_ascii and not piece.isascii():
                yield stream.tell() - len(chunk) + start, chunk[start : start + 2 * _PIECE_BYTES]
            follows_ascii = piece.isascii()


def _refuse_binary(sample: bytes, mime_type: str | None, name: str) -> None:
    """The library also calls it binary when text has colour codes, or opens like a file's signature, as `BMW` does."""
    if mime_type in _NOT_TEXT:
        raise InputError(f"{name} is not text: it is {_NOT_TEXT[mime_type]}")
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    # A crash can leave a run of zeros in a log, which is then a broken line.
    if controls > 0.05 * len(sample) and not sample.startswith(b'{"'):
        raise InputError(f"{name} is not text: it holds binary data; give a transcript or a text file")
