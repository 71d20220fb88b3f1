"""Palette PNGs, written directly: Pillow takes several times as long, and providers are known to accept this form."""

import struct

import deflate
import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PALETTE_COLOUR = 3
_GREYS = {1: (255, 0), 2: (255, 170, 85, 0)}
# Higher levels take half as long again to save under 1%. Fixed, since other bytes could miss a prompt cache.
_LEVEL = 3


def encode_png(scanlines: NDArray[np.uint8], width: int, bits: int) -> bytes:
    header = struct.pack(">IIBBBBB", width, len(scanlines), bits, _PALETTE_COLOUR, 0, 0, 0)
    palette = bytes(grey for grey in _GREYS[bits] for _ in "rgb")
    pixels = deflate.zlib_compress(scanlines.reshape(-1).data, _LEVEL)
    chunks = _chunk(b"IHDR", header), _chunk(b"PLTE", palette), _chunk(b"IDAT", pixels), _chunk(b"IEND", b"")
    return b"".join((_SIGNATURE, *chunks))


def _chunk(kind: bytes, data: bytes | bytearray) -> bytes:
    return b"".join(
        (struct.pack(">I", len(data)), kind, data, struct.pack(">I", deflate.crc32(data, deflate.crc32(kind))))
    )
