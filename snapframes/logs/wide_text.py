"""Tells UTF-16 and UTF-32 without a byte-order mark from text in bytes, and from binary data.

Almost any two bytes are some ideograph, so that bytes decode proves little. Real text in every script also has spaces,
line ends, punctuation or the letters of an alphabet, and those seldom come about by chance.
"""

import codecs
import re
import unicodedata

_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_TELLING = re.compile("[\t\n\r -\u1fff\u3001\u3002\u3041-\u30ff\uff01-\uff1f]")
_KANA = re.compile("[\u3041-\u30ff]")
_TERMINAL_CONTROLS = "\a\b\t\n\v\f\r\x1b"


def wide_encoding(sample: bytes, control_share: float) -> str | None:
    """`control_share` is the share of the sample's bytes that text in bytes hardly has."""
    is_utf8 = bool(_decoded(sample, "utf-8"))
    if not sample or (is_utf8 and control_share < 0.05):
        return None
    if is_utf8 or sum(byte > 127 for byte in sample) < 0.1 * len(sample):
        sign, needed = _TELLING if control_share >= 0.05 else _KANA, 0.6
    else:
        # Without control bytes it may be a legacy encoding.
        sign, needed = (_TELLING, 0.03) if control_share else (_KANA, 0.3)
    texts = {encoding: _decoded(sample, encoding) for encoding in _ENCODINGS}
    shares = {encoding: len(sign.findall(text)) / len(text) for encoding, text in texts.items() if _is_text(text)}
    return max((encoding for encoding in shares if shares[encoding] >= needed), key=shares.__getitem__, default=None)


def _decoded(sample: bytes, encoding: str) -> str:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(sample)
    except UnicodeError:
        return ""


def _is_text(text: str) -> bool:
    odd = sum(unicodedata.category(char) in ("Cc", "Cn", "Co") and char not in _TERMINAL_CONTROLS for char in text)
    return odd < 0.01 * len(text)
