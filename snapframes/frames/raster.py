"""A laid-out page as packed scanlines, with no Python loop over characters.

Glyphs are stored as pixel columns, a byte to a column and band. Setting a row of text is then a copy of each glyph's
bytes to its x position, and a scanline is one bit (or two) out of every byte.
"""

import numpy as np
from numpy.typing import NDArray

from snapframes.frames.atlas import Atlas
from snapframes.frames.fonts import BOX_PX
from snapframes.frames.layout import MARGIN_PX, Page

_BOX = np.dtype((np.void, BOX_PX))


def scanlines(page: Page, atlas: Atlas) -> NDArray[np.uint8]:
    """The PNG image data: `page.height` lines, each a zero filter byte and then the packed pixels."""
    bits = atlas.shape.ink_bits
    rows, tallest = len(page.row_heights), max(page.row_heights)
    line_bytes = -(-page.width * bits // 8)
    # The slack lets the last glyph's box overhang without reaching the next row.
    stride = -(-page.width // 8) * 8 + BOX_PX
    ids, offsets = _positions(page, atlas, stride)

    lines = np.zeros((rows, tallest, 1 + line_bytes), np.uint8)
    for band, boxes in enumerate(atlas.bands):
        top = band * atlas.rows_per_band + tallest - BOX_PX
        if top + atlas.rows_per_band <= 0:
            continue
        columns = np.zeros(rows * stride, np.uint8)
        # Boxes overlap their right-hand neighbours. They are written left to right, so only blank columns are lost.
        slots = np.ndarray((len(columns) - BOX_PX + 1,), _BOX, columns, strides=(1,))
        slots[offsets] = boxes.view(_BOX).ravel().take(ids)
        inked = int(np.bitwise_or.reduce(columns))
        for row in range(max(0, -top), atlas.rows_per_band):
            if inked >> row * bits & (1 << bits) - 1:
                lines[:, top + row, 1:] = _packed_row(columns, row, bits).reshape(rows, -1)[:, :line_bytes]

    image = np.zeros((page.height, 1 + line_bytes), np.uint8)
    if min(page.row_heights) < tallest:
        image[1 : 1 + sum(page.row_heights)] = lines[
            np.arange(tallest) >= tallest - np.array(page.row_heights)[:, None]
        ]
    else:
        image[1 : 1 + rows * tallest] = lines.reshape(-1, 1 + line_bytes)
    return image


def _positions(page: Page, atlas: Atlas, stride: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each glyph's id, and its offset when the rows are laid end to end, `stride` columns each."""
    ids = np.concatenate([page.header, page.ids]).astype(np.intp)
    starts = np.array(page.row_starts) + len(page.header)
    starts[0] = 0
    advances = atlas.advance.take(ids)
    offsets = np.cumsum(advances, dtype=np.intp)
    offsets -= advances
    row_origins = np.arange(len(starts) - 1) * stride + MARGIN_PX - offsets[starts[:-1]]
    offsets += np.repeat(row_origins, np.diff(starts))
    return ids, offsets


def _packed_row(columns: NDArray[np.uint8], row: int, bits: int) -> NDArray[np.uint8]:
    if bits == 1:
        return np.packbits(columns & np.uint8(1 << row))
    # Four columns to a word; the multiplication gathers their two bits each into the top byte, first column highest.
    words: NDArray[np.uint32] = columns.view("<u4") >> np.uint32(2 * row)
    words &= np.uint32(0x03030303)
    words *= np.uint32(0x40100401)
    words >>= np.uint32(24)
    return words.astype(np.uint8)
