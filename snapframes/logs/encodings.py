"""Text in whatever encoding it was saved, as UTF-8. As a `str`, one emoji would make a whole file four times as big."""

import codecs
import json
import re

from snapframes.errors import InputError
from snapframes.logs.wide_text import wide_encoding

_KNOWN_FILES = {
    b"SQLite format 3\0": "a SQLite database; for OpenCode's, save a session with `opencode export`",
    b"PK\x03\x04": "a ZIP archive or an Office document; unpack it, or save it as text",
    b"\xfd7zXZ\0": "packed with xz; unpack it first",
    b"BZh91AY&SY": "packed with bzip2; unpack it first",
    b"%PDF-": "a PDF; save it as text",
    b"\x89PNG": "an image; give a transcript or a text file",
    b"\xff\xd8\xff": "an image; give a transcript or a text file",
}
# Terminal output holds bells, backspaces and escapes, but hardly these.
_CONTROLS = bytes([*range(7), *range(16, 27), *range(28, 32)])
_STRAY = re.compile("[\udc80-\udcff]")
# Western text has an accented letter here and there. Other legacy encodings fill whole words with high bytes.
_STRAY_WORD = re.compile("[\udc80-\udcff]{4}")
_WESTERN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)}
_SAMPLE_BYTES = 8192
_CHUNK_BYTES = 1 << 20


def as_utf8(data: bytes, name: str, warnings: list[str]) -> bytes:
    """Without a byte-order mark, and with `\\n` for line ends."""
    for magic, what in _KNOWN_FILES.items():
        if data.startswith(magic):
            raise InputError(f"{name} is not text: it is {what}")
    encoding = _encoding_of(data[:_SAMPLE_BYTES])
    data = data if encoding.startswith("utf-8") else _transcoded(data, encoding, name)
    while data.startswith(codecs.BOM_UTF8):
        data = data[len(codecs.BOM_UTF8) :]
    sample = data[:_SAMPLE_BYTES]
    # A crash can leave a run of zeros in a log, which is then a broken line.
    if not sample.startswith(b'{"') and _control_share(sample) > 0.05:
        raise _binary(name)
    if not data.isascii() and not _is_utf8(data):
        data = _mended(data, name, warnings)
    return data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")


def _encoding_of(sample: bytes) -> str:
    """Without a mark, JSON's rule is right only for text that opens in ASCII."""
    guess = json.detect_encoding(sample)
    if guess in ("utf-8-sig", "utf-16", "utf-32"):
        return guess
    return wide_encoding(sample, _control_share(sample)) or guess


def _control_share(sample: bytes) -> float:
    return (len(sample) - len(sample.translate(None, _CONTROLS))) / (len(sample) or 1)


def _transcoded(data: bytes, encoding: str, name: str) -> bytes:
    # The decoder is never told that the data has ended, so a character that the writer had not finished is left out.
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        return b"".join(
            decoder.decode(data[start : start + _CHUNK_BYTES]).encode() for start in range(0, len(data), _CHUNK_BYTES)
        )
    except UnicodeError as error:
        if encoding.endswith(("-le", "-be")):
            raise _binary(name) from error
        raise InputError(f"{name} is marked as {encoding.upper()} but is not; save it as UTF-8") from error


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _CHUNK_BYTES):
            decoder.decode(data[start : start + _CHUNK_BYTES])
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _mended(data: bytes, name: str, warnings: list[str]) -> bytes:
    # A log that is still being written may end inside a character.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(data, final=not data.startswith(b"{"))
    if word := _STRAY_WORD.search(text):
        if "\0" in text:
            raise _binary(name)
        line = text.count("\n", 0, word.start()) + 1
        raise InputError(f"{name}, line {line}: the text is not in UTF-8, UTF-16 or UTF-32; save it as UTF-8")
    if stray := _STRAY.search(text):
        line = text.count("\n", 0, stray.start()) + 1
        warnings.append(f"bytes that are not UTF-8, the first on line {line}, were read as Windows-1252")
        text = text.translate(_WESTERN)
    return text.encode()


def _binary(name: str) -> InputError:
    return InputError(f"{name} is not text: it holds binary data; give a transcript or a text file")
