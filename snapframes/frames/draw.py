"""Pages to finished frames."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from snapframes.frames.atlas import Atlas
from snapframes.frames.layout import Page
from snapframes.frames.png import encode_png
from snapframes.frames.raster import scanlines

_MOST_THREADS = 8


@dataclass(frozen=True, slots=True)
class Frame:
    """One PNG of flowed text. `tokens` is what the model's provider bills for its pixels."""

    png: bytes = field(repr=False)
    width: int
    height: int
    tokens: int
    shape: str = field(default="", compare=False)
    shape_version: int = field(default=0, compare=False)
    # The height of a row of text, or 0 if that is not known.
    pitch_px: int = field(default=0, compare=False, repr=False)


def draw(pages: Sequence[Page], atlas: Atlas) -> list[Frame]:
    def frame(page: Page) -> Frame:
        png = encode_png(scanlines(page, atlas), page.width, atlas.shape.ink_bits)
        shape = atlas.shape
        return Frame(png, page.width, page.height, page.tokens, shape.name, shape.version, shape.pitch_px)

    threads = min(len(pages), os.cpu_count() or 1, _MOST_THREADS)
    if threads < 2:
        return [frame(page) for page in pages]
    # numpy and libdeflate both release the interpreter lock.
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(frame, pages))
