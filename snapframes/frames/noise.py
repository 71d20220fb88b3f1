"""Removes terminal noise, and replaces encoded data by a note of its size. The archive keeps the originals.

Each step first checks cheaply whether it has anything to do, and every pattern runs in linear time.
"""

import re
import string

_ESCAPE_CODE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}+[ -/]{0,4}+[@-~]|\][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])"
)
_LINE_END = re.compile(r"(?<!\r)\r++\n")
_OVERSTRIKE = re.compile(r"[^\n\x08]\x08")
_PROGRESS = re.compile(r"\d ?%|\d/\d+ *[\[(|]|[(\[] *\d+/\d+|[#=]{3}|[\u2580-\u259f\u2800-\u28ff━]|B/s|it/s|^\W*$")
_SPINNER_AND_NUMBERS = re.compile(r"[\W\d_]+")

_SHORTEST_BASE64 = 200
_BASE64_LINE = 60
_BASE64_FLAGS = bytes(chr(byte) in string.ascii_letters + string.digits + "+/_-" for byte in range(256))
_DATA_URL = re.compile(r"data:([\w.+-]{1,64}+/[\w.+-]{1,64}+)?(?:;[\w=.-]{1,64}){0,4};base64,[A-Za-z0-9+/_=-]{16,}+")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/_-])[A-Za-z0-9+/_-]{60,}+(?:\n[A-Za-z0-9+/_-]{60,}+)*+={0,2}")
_CASE_CHANGE = re.compile(r"[a-z][A-Z0-9]|[A-Z][0-9]")

_BINARY_CHARACTERS = r"\x00-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd\udc80-\udcff"
_BINARY = re.compile(rf"(?:[{_BINARY_CHARACTERS}][^{_BINARY_CHARACTERS}]{{0,5}}+(?=[{_BINARY_CHARACTERS}])){{31,}}+.")


def clean(text: str) -> str:
    if "\x1b" in text:
        text = _ESCAPE_CODE.sub("", text)
    if "\r" in text:
        text = "\n".join(map(_last_states, _LINE_END.sub("\n", text).split("\n")))
    if "\x00" in text or "\ufffd" in text or "\x01" in text:
        text = _BINARY.sub(_note_binary, text)
    if "\x08" in text:
        text = _OVERSTRIKE.sub("", text)
    if ";base64," in text:
        text = _DATA_URL.sub(lambda url: f"[data URL, {url[1] or 'untyped'}, {len(url[0]):,} characters]", text)
    if b"\x01" * _BASE64_LINE in text.encode("ascii", "replace").translate(_BASE64_FLAGS):
        text = _BASE64.sub(_note_base64, text)
    return text


def _last_states(line: str) -> str:
    """Drops the states of a progress display that a later one overwrote.

    Other text before a carriage return stays: it may be a file with old Mac line ends.
    """
    if "\r" not in line:
        return line
    states = [state for state in line.split("\r") if state.strip()]
    words = [_SPINNER_AND_NUMBERS.sub(" ", state).strip() for state in states]
    kept = [
        state
        for state, these, following in zip(states, words, words[1:], strict=False)
        if not (_PROGRESS.search(state[:400]) or (" " in these and these == following))
    ]
    return "\r".join(kept + states[-1:])


def _note_binary(match: re.Match[str]) -> str:
    # UTF-16 read as bytes is text with a zero after each letter. It stays, and is escaped.
    letters = match[0].replace("\x00", "")
    if len(letters) * 3 > len(match[0]) and "\ufffd" not in letters and letters.replace("\n", "").isprintable():
        return match[0]
    return f"[binary data, {len(match[0]):,} characters]"


def _note_base64(match: re.Match[str]) -> str:
    """Hex digests, paths, long names and sequences share the alphabet, but do not mix case and digits as densely."""
    found = match[0]
    sample = found[:2000].replace("AAAA", "")
    mixed = (
        len(_CASE_CHANGE.findall(sample)) * 8 > len(sample) and sample != sample.lower() and sample != sample.upper()
    )
    wrapped_evenly = len({len(line) for line in found.split("\n", 8)[:-1]}) <= 1
    if len(found) < _SHORTEST_BASE64 or not mixed or not wrapped_evenly:
        return found
    return f"[base64 data, {len(found):,} characters]"
