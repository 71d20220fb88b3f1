"""Decodes a request's images and bills them by the documented formulas."""

import base64
import io
import math
import re
from dataclasses import dataclass, field

import PIL.Image

from tests.loopback.models import version
from tests.loopback.rejection import Rejected, require


@dataclass(frozen=True)
class Image:
    width: int
    height: int
    data: bytes = field(default=b"", repr=False)

    @property
    def base64_bytes(self):
        return 4 * math.ceil(len(self.data) / 3)


# The server fetches nothing, so an image given by address is taken to be this one.
REMOTE = Image(1024, 1024)


def decode(encoded, media_type):
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError as error:
        raise Rejected("Could not process image: invalid base64 data") from error
    return load(data, media_type)


def load(data, media_type):
    try:
        with PIL.Image.open(io.BytesIO(data)) as image:
            image.load()
    except (ValueError, OSError, SyntaxError) as error:
        raise Rejected(f"Could not process image: {error}") from error
    actual = image.get_format_mimetype()
    require(actual == media_type, f"Image does not match the provided media type {media_type}: it is {actual}")
    return Image(*image.size, data)


def from_url(url):
    if url is None or url.startswith(("http://", "https://")):
        return REMOTE
    found = re.match(r"data:(image/[a-z]+);base64,", url)
    require(found, "Invalid image URL: expected a base64 data URL with an image MIME type")
    return decode(url[found.end() :], found[1])


def _cells(width, height, side):
    return math.ceil(width / side) * math.ceil(height / side)


def claude_size(image, model):
    side, budget = (2576, 4784) if version(model) >= (4, 7) else (1568, 1568)
    long, short = max(image.width, image.height), min(image.width, image.height)
    sizes = ((edge, max(1, round(edge / (long / short)))) for edge in range(min(long, side), 0, -1))
    return next(size for size in sizes if _cells(*size, 28) <= budget)


def claude_tokens(image, model):
    return _cells(*claude_size(image, model), 28) + 3


def _fit(width, height, side):
    scale = min(1, side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def openai_tokens(image, model, detail):
    number, detail = version(model), detail or "auto"
    small = "mini" in model or "nano" in model
    if "gpt" not in model:
        return _cells(image.width, image.height, 32)
    require(detail != "original" or number >= (5, 4), f"Invalid value: {model} does not take detail 'original'")
    if "gpt-4o" in model or (number < (5, 2) and not small):
        base, each = (2833, 5667) if small else (70, 140) if number >= (5, 0) else (85, 170)
        width, height = _fit(image.width, image.height, 2048)
        scale = min(1, 768 / min(width, height))
        return base + (0 if detail == "low" else each * _cells(int(width * scale), int(height * scale), 512))
    if detail == "auto":
        detail = "original" if number >= (5, 5) else "high"
    if number < (5, 4) or (number == (5, 4) and detail == "low"):
        side, budget = 2048, 6144
    elif detail == "original":
        side, budget = (65_535, math.inf) if number >= (5, 6) else (6000, 10_000)
    else:
        side, budget = 512 if detail == "low" else 65_535 if number >= (6, 0) else 2048, 2500
    width, height = _fit(image.width, image.height, side)
    if _cells(width, height, 32) > budget:
        scale = math.sqrt(1024 * budget / (width * height))
        scale *= min(max(1, math.floor(edge * scale / 32)) / (edge * scale / 32) for edge in (width, height))
        width, height = int(width * scale + 1e-9), int(height * scale + 1e-9)
    patches = _cells(width, height, 32)
    require(patches <= 30_000, f"The image needs {patches} patches, over the limit of 30000")
    multipliers = {"gpt-4.1-mini": 162, "gpt-4.1-nano": 246, "gpt-5-nano": 150}
    return math.ceil(patches * next((value for name, value in multipliers.items() if name in model), 120) / 100)


def gemini_tokens(image, model, level):
    if version(model) < (3, 0):
        return 258 * _cells(image.width, image.height, 768)
    budgets = {"LOW": 280, "MEDIUM": 560, "ULTRA_HIGH": 2240}
    budget = budgets.get((level or "").upper().removeprefix("MEDIA_RESOLUTION_"), 1120)
    across, down = budget * image.width // image.height, budget * image.height // image.width
    return min(budget, max(1, math.isqrt(across)) * max(1, math.isqrt(down)))
