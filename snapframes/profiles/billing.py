"""How providers resize and bill an image. This is the only place that prices pixels."""

import math
from dataclasses import dataclass, replace
from typing import Literal

Size = tuple[int, int]


def _cells(pixels: int, cell: int) -> int:
    return -(-pixels // cell)


@dataclass(frozen=True, slots=True)
class ClaudePatches:
    """One token per 28 px patch, after a downscale to the tier's side and token limits."""

    max_side: int
    max_tokens: int
    per_image_tokens: int = 3
    kind: Literal["claude-patches"] = "claude-patches"

    @property
    def grid(self) -> int:
        return 28

    def seen(self, width: int, height: int) -> Size:
        if self._fits(width, height):
            return width, height
        long, short = max(width, height), min(width, height)
        for side in range(min(long, self.max_side), 0, -1):
            other = max(1, round(side * short / long))
            if self._fits(side, other):
                break
        return (side, other) if width >= height else (other, side)

    def tokens(self, width: int, height: int) -> int:
        width, height = self.seen(width, height)
        return _cells(width, 28) * _cells(height, 28)

    def _fits(self, width: int, height: int) -> bool:
        across, down = _cells(width, 28), _cells(height, 28)
        return max(across, down) * 28 <= self.max_side and across * down <= self.max_tokens


@dataclass(frozen=True, slots=True)
class OpenAIPatches:
    """32 px patches times a multiplier. The limits are those of `high`; `original` ones apply to that detail."""

    multiplier: float
    max_side: int = 2048
    max_patches: int = 2500
    original_side: int = 0
    original_patches: int = 0
    auto_is_original: bool = False
    low_side: int = 512
    low_patches: int = 6144
    per_image_tokens: int = 0
    kind: Literal["openai-patches"] = "openai-patches"

    @property
    def grid(self) -> int:
        return 32

    def seen(self, width: int, height: int, detail: str = "high") -> Size:
        side, patches = self._limits(detail)
        if max(width, height) > side:
            scale = side / max(width, height)
            width, height = max(1, round(width * scale)), max(1, round(height * scale))
        if _cells(width, 32) * _cells(height, 32) <= patches:
            return width, height
        scale = math.sqrt(1024 * patches / (width * height))
        across, down = width * scale / 32, height * scale / 32
        scale *= min(max(1, math.floor(across + 1e-9)) / across, max(1, math.floor(down + 1e-9)) / down)
        return max(1, math.floor(width * scale + 1e-6)), max(1, math.floor(height * scale + 1e-6))

    def tokens(self, width: int, height: int, detail: str = "high") -> int:
        width, height = self.seen(width, height, detail)
        return math.ceil(round(_cells(width, 32) * _cells(height, 32) * self.multiplier, 6))

    def _limits(self, detail: str) -> Size:
        if detail == "low":
            return self.low_side, self.low_patches
        if self.original_side and (detail == "original" or (detail != "high" and self.auto_is_original)):
            return self.original_side, self.original_patches
        return self.max_side, self.max_patches


@dataclass(frozen=True, slots=True)
class OpenAITiles:
    """A base price plus 512 px tiles, after fitting 2048 px and bringing the short side down to 768."""

    base_tokens: int
    tile_tokens: int
    per_image_tokens: int = 0
    kind: Literal["openai-tiles"] = "openai-tiles"

    @property
    def grid(self) -> int:
        return 512

    def seen(self, width: int, height: int) -> Size:
        scale = min(1.0, 2048 / max(width, height), 768 / min(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def tokens(self, width: int, height: int) -> int:
        width, height = self.seen(width, height)
        return self.base_tokens + self.tile_tokens * _cells(width, 512) * _cells(height, 512)


@dataclass(frozen=True, slots=True)
class GeminiBudget:
    """A fixed budget per image, laid out as a grid of the image's aspect: size does not change the bill.

    Google publishes only the budget. The grid rule reproduces every billed size known to us.
    """

    budget_tokens: int = 1120
    per_image_tokens: int = 0
    kind: Literal["gemini-budget"] = "gemini-budget"

    @property
    def grid(self) -> int:
        return 8

    def seen(self, width: int, height: int) -> Size:
        return width, height

    def tokens(self, width: int, height: int) -> int:
        across = math.isqrt(self.budget_tokens * width // height)
        down = math.isqrt(self.budget_tokens * height // width)
        return across * down or self.budget_tokens


@dataclass(frozen=True, slots=True)
class QwenPatches:
    """Each side resampled to a multiple of the patch, then scaled into a range of pixels."""

    patch: int = 32
    min_pixels: int = 65_536
    max_pixels: int = 16_777_216
    per_image_tokens: int = 2
    kind: Literal["qwen-patches"] = "qwen-patches"

    @property
    def grid(self) -> int:
        return self.patch

    def seen(self, width: int, height: int) -> Size:
        patch = self.patch
        across, down = max(1, round(width / patch)), max(1, round(height / patch))
        if across * down * patch**2 > self.max_pixels:
            step = math.sqrt(width * height / self.max_pixels) * patch
            across, down = max(1, math.floor(width / step)), max(1, math.floor(height / step))
        elif across * down * patch**2 < self.min_pixels:
            step = math.sqrt(width * height / self.min_pixels) * patch
            across, down = math.ceil(width / step), math.ceil(height / step)
        return across * patch, down * patch

    def tokens(self, width: int, height: int) -> int:
        width, height = self.seen(width, height)
        return width * height // self.patch**2


Billing = ClaudePatches | OpenAIPatches | OpenAITiles | GeminiBudget | QwenPatches

_GEMINI_LEVELS = {"low": 280, "medium": 560, "high": 1120, "ultra_high": 2240}


def image_tokens(billing: Billing, width: int, height: int, detail: str = "auto") -> int:
    """The whole price of an image that the caller sent at the given detail."""
    if isinstance(billing, OpenAIPatches):
        return billing.tokens(width, height, detail) + billing.per_image_tokens
    if isinstance(billing, OpenAITiles) and detail == "low":
        return billing.base_tokens + billing.per_image_tokens
    if isinstance(billing, GeminiBudget) and detail in _GEMINI_LEVELS:
        billing = replace(billing, budget_tokens=_GEMINI_LEVELS[detail])
    return billing.tokens(width, height) + billing.per_image_tokens


def full_frame(billing: Billing, side: int) -> Size:
    """The largest frame within `side` that sits on the billing grid and is not resized."""
    grid = billing.grid
    side = max(grid, side // grid * grid)
    if isinstance(billing, OpenAITiles):
        return min(side, 2048), grid
    while side > grid and billing.seen(side, side) != (side, side):
        side -= grid
    return side, side


def cropped_frame(billing: Billing, full: Size, used: Size) -> Size:
    """The cheapest unresized frame that holds `used`. Under a flat price that is the full one."""
    if isinstance(billing, GeminiBudget):
        return full
    grid = billing.grid
    width, height = (min(whole, _cells(part, grid) * grid) for whole, part in zip(full, used, strict=True))
    while height < full[1] and billing.seen(width, height) != (width, height):
        height += grid
    return (width, height) if billing.seen(width, height) == (width, height) else full
