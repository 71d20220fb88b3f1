"""A frame in a fifth of its PNG's bytes, from which the very same PNG can be made again.

A PNG's lines cut across glyphs, so little in it repeats. With each row of text turned into its pixel columns, a word is
the same bytes wherever it stands. No font or layout is needed to turn it back, so an upgrade of those changes nothing.
"""

import hashlib
import struct
import zlib

import deflate
import numpy as np

from snapframes.frames.draw import Frame
from snapframes.frames.png import encode_png

_MAGIC = b"cols"
# The magic, the width, the height, the bits of a pixel, the lines of a row of text, and the PNG's SHA-256.
_HEADER = struct.Struct(">4sIIBB32s")
_PNG_SIZE_AND_BITS = struct.Struct(">16xIIB")
_LEVEL = 6


def by_columns(frame: Frame) -> bytes:
    """Return the PNG itself if it could not be made again, or if that is no larger."""
    if not frame.pitch_px:
        return frame.png
    width, height, bits = _PNG_SIZE_AND_BITS.unpack_from(frame.png)
    pixels = zlib.decompressobj().decompress(frame.png.partition(b"IDAT")[2])
    lines = np.frombuffer(pixels, np.uint8).reshape(height, -1)
    if encode_png(lines, width, bits) != frame.png:
        return frame.png
    pitch = frame.pitch_px
    # The first row of text starts on the second line, so blank lines above bring it into step.
    rows = np.pad(lines, ((pitch - 1, -(height - 1) % pitch), (0, 0)))
    ink = np.unpackbits(rows, axis=1).reshape(len(rows) // pitch, pitch, -1, bits)
    columns = np.packbits(ink.swapaxes(1, 2).reshape(-1, pitch * bits), axis=1)
    header = _HEADER.pack(_MAGIC, width, height, bits, pitch, hashlib.sha256(frame.png).digest())
    return min(frame.png, header + deflate.zlib_compress(columns.tobytes(), _LEVEL), key=len)


def png_in(stored: bytes) -> bytes:
    """Return the PNG that a frame's object holds, in either form."""
    if not stored.startswith(_MAGIC):
        return stored
    _, width, height, bits, pitch, digest = _HEADER.unpack_from(stored)
    line_bytes = 1 + -(-width * bits // 8)
    columns = np.frombuffer(zlib.decompress(stored[_HEADER.size :]), np.uint8).reshape(-1, -(-pitch * bits // 8))
    ink = np.unpackbits(columns, axis=1, count=pitch * bits).reshape(-1, line_bytes * 8 // bits, pitch, bits)
    rows = np.packbits(ink.swapaxes(1, 2).reshape(-1, line_bytes * 8), axis=1)
    png = encode_png(rows[pitch - 1 : pitch - 1 + height], width, bits)
    if hashlib.sha256(png).digest() != digest:
        raise ValueError("a frame does not come out as it was sent, so the `deflate` package must have changed")
    return png
