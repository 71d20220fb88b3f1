"""Removes terminal noise, and replaces encoded data by a note of its size. The archive keeps the originals.

Each step first checks cheaply whether it has anything to do, and every pattern runs in linear time.
"""

import re
import string
from collections.abc import Callable
from functools import partial

from snapframes.frames.overwritten import after_backspaces, after_redraws, after_returns

_ESCAPE_CODE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}+[ -/]{0,4}+[@-~]|\][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])"
)
_TO_LINE_START = re.compile(r"\x1b\[(?:[01]?G|999D|[0-9]{4}D)")
_CURSOR_UP = re.compile(r"\x1b\[[0-9]{0,4}[AF]")

_SHORTEST_BASE64 = 200
_BASE64_LINE = b"\x01" * 60
_BASE64_FLAGS = bytes(chr(byte) in string.ascii_letters + string.digits + "+/_-" for byte in range(256))
_DATA_URL = re.compile(r"data:([\w.+-]{1,64}+/[\w.+-]{1,64}+)?(?:;[\w=.-]{1,64}){0,4};base64,[A-Za-z0-9+/_=-]{16,}+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{60,}+(?:\n[A-Za-z0-9+/_-]{60,}+)*+={0,2}")
_NOTE = re.compile(r"\[(?:base64 data|binary data|data URL, [^,\]]{1,130}), (\d[\d,]{0,14}) characters\]")

_BINARY_CHARACTERS = r"\x00-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd\udc80-\udcff"
_BINARY = re.compile(rf"[{_BINARY_CHARACTERS}](?:[^{_BINARY_CHARACTERS}]{{0,10}}+[{_BINARY_CHARACTERS}]){{31,}}+")


def clean(text: str) -> str:
    if "\x1b" in text:
        text, without_codes = _TO_LINE_START.sub("\r", text), partial(_ESCAPE_CODE.sub, "")
        text = after_redraws(text, without_codes) if _CURSOR_UP.search(text) else without_codes(text)
    if "\x00" in text or "\ufffd" in text or "\x01" in text:
        text = _BINARY.sub(_note_binary, text)
    if "\r" in text:
        text = _on_lines_with("\r", after_returns, text)
    if "\x08" in text:
        text = _on_lines_with("\x08", after_backspaces, text)
    if ";base64," in text:
        text = _DATA_URL.sub(lambda url: f"[data URL, {url[1] or 'untyped'}, {len(url[0]):,} characters]", text)
    return _without_base64(text) if len(text) >= _SHORTEST_BASE64 else text


def noted_chars(original: str, cleaned: str) -> int:
    """How much of `original` was encoded data that `cleaned` only notes."""
    if len(cleaned) >= len(original) or " characters]" not in cleaned:
        return 0
    return min(len(original), sum(int(size.replace(",", "")) for size in _NOTE.findall(cleaned)))


def _on_lines_with(mark: str, change: Callable[[str], str], text: str) -> str:
    pieces, done = [], 0
    while (found := text.find(mark, done)) >= 0:
        start = max(done, text.rfind("\n", done, found) + 1)
        end = line_end if (line_end := text.find("\n", found)) >= 0 else len(text)
        pieces += [text[done:start], change(text[start:end])]
        done = end
    return "".join(pieces) + text[done:]


def _without_base64(text: str) -> str:
    in_alphabet = text.encode("ascii", "replace").translate(_BASE64_FLAGS)
    pieces, done, looked = [], 0, 0
    while (start := in_alphabet.find(_BASE64_LINE, looked)) >= 0 and (found := _BASE64.match(text, start)):
        looked = found.end()
        if _is_base64(found[0]):
            pieces += [text[done:start], f"[base64 data, {len(found[0]):,} characters]"]
            done = looked
    return "".join(pieces) + text[done:]


def _note_binary(match: re.Match[str]) -> str:
    # Text with one kind of stray character stays, and is escaped: UTF-16 read as bytes, names that end in a zero
    # byte, accents lost in decoding.
    strays = set(re.findall(f"[{_BINARY_CHARACTERS}]", match[0][:4000]))
    if len(strays) == 1 and len(match[0].replace(strays.pop(), "")) * 3 > len(match[0]):
        return match[0]
    return f"[binary data, {len(match[0]):,} characters]"


def _is_base64(found: str) -> bool:
    """Hex digests, paths, long names and sequences share the alphabet, but not its mix of capitals and digits."""
    if len(found) < _SHORTEST_BASE64 or len({len(line) for line in found.split("\n", 8)[:-1]}) > 1:
        return False
    # Runs of A are zero bytes.
    sample = found[:4000].replace("AAAA", "") or found[:1]
    upper, lower, digits = (sum(map(test, sample)) / len(sample) for test in (str.isupper, str.islower, str.isdigit))
    return upper > 0.25 and lower > 0.15 and digits > 0.03
