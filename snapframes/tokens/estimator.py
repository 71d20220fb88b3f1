"""Billed text tokens without a tokenizer: a weight for each pair of adjacent bytes, by their classes.

`benchmarks/fit_estimator.py` fits the weights. They are integers, so an estimate is the same on every machine.
"""

import json
import string
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHT_UNIT = 1000
PIECE_CHARS = 1 << 16

# Bytes that are in no class share the last one. Rare letters are apart because they mark random strings.
_CLASSES: tuple[bytes | range, ...] = (
    b"aeiou",
    b"bcdfghlmnprsty",
    b"jkqvwxz",
    string.ascii_uppercase.encode(),
    string.digits.encode(),
    b" ",
    b"\n",
    b"\t\r",
    b"._-/",
    b"\"'`,:;",
    bytes(set(string.punctuation.encode()) - set(b"._-/\"'`,:;")),
    range(0x80, 0xC0),  # The rest of a multi-byte character. Its first byte tells the script:
    range(0xC2, 0xCE),  # accented Latin
    range(0xCE, 0xD0),  # Greek
    range(0xD0, 0xD4),  # Cyrillic
    range(0xD4, 0xE2),  # Hebrew, Arabic, Indic, Thai
    b"\xe2",  # symbols
    b"\xe3\xef",  # kana and full-width punctuation
    range(0xE4, 0xEA),  # ideographs
    range(0xEA, 0xEE),  # Hangul
    range(0xF0, 0xF5),  # emoji
)
_CLASS_COUNT = len(_CLASSES) + 1
# A punctuation mark that repeats itself, as in a rule of dashes, merges into long tokens.
FEATURE_COUNT = _CLASS_COUNT**2 + 1


def estimate_tokens(text: str, family: str) -> int:
    weights = _pair_weights(family)
    total, last_byte = 0, b"\n"
    for piece in pieces_of(text):
        data = last_byte + piece.encode("utf-8", "surrogatepass")
        total += int(weights.take(byte_pairs(data)).sum(dtype=np.int64))
        last_byte = data[-1:]
    return max(1 if text else 0, (total + WEIGHT_UNIT // 2) // WEIGHT_UNIT)


def pieces_of(text: str) -> Iterator[str]:
    """Yield a text a piece at a time, so that a huge one is never copied whole."""
    for start in range(0, len(text), PIECE_CHARS):
        yield text[start : start + PIECE_CHARS]


def byte_pairs(data: bytes) -> NDArray[np.intp]:
    """Each byte and the next, as one number."""
    return np.ndarray((len(data) - 1,), "<u2", data, strides=(1,)).astype(np.intp)


@cache
def pair_features() -> NDArray[np.intp]:
    """The feature of every pair of bytes."""
    classes = np.full(256, _CLASS_COUNT - 1)
    for index, members in enumerate(_CLASSES):
        classes[list(members)] = index
    features = classes[None, :] * _CLASS_COUNT + classes[:, None]
    marks = list(b"-=_*#.~")
    features[marks, marks] = FEATURE_COUNT - 1
    return np.asarray(features.ravel(), np.intp)


@cache
def _pair_weights(family: str) -> NDArray[np.int32]:
    weights = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))[family]
    return np.array(weights, np.int32)[pair_features()]
