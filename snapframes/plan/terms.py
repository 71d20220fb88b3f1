"""The settings as they stand for one pass, and the room that they leave."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from snapframes.frames.layout import Canvas
from snapframes.profiles.profile import Limits
from snapframes.tokens.meter import Meter, Size
from snapframes.transcript.history import Block
from snapframes.wire.codec import Codec


class Room(NamedTuple):
    tokens: int
    images: int
    bytes: int

    def less(self, size: Size) -> "Room":
        return Room(self.tokens - size.tokens, self.images - size.images, self.bytes - size.bytes)

    def holds(self, size: Size) -> bool:
        return min(self.less(size)) >= 0


@dataclass(frozen=True, slots=True)
class Terms:
    """Sizes are in tokens."""

    meter: Meter
    codec: Codec
    limits: Limits
    # None when there are to be no frames.
    canvas: Canvas | None
    fixed: Size
    budget: int
    trigger: int
    target: int
    tail: int
    # The tail takes all the room that the target leaves: for a single run, where no later turn needs any.
    fill: bool
    typed_budget: int
    strings_share: float
    pinned: Callable[[Block], bool]
    # The recall tool's name if the request has it.
    recall_tool: str
    strips_reasoning: bool
    carries_reasoning: bool
    max_frames: int | None = None
    # Base64 bytes for a glyph of English or code. Raised when frames come out larger.
    glyph_bytes: float = 8
    may_shake: bool = True
    may_fold: bool = True

    def image_cap(self, size: Size) -> int:
        """One large image lowers the cap, since above `many_images` each must be small."""
        limits = self.limits
        return (
            min(limits.images, limits.many_images)
            if size.largest_side_px > limits.many_images_side_px
            else limits.images
        )

    def excess(self, size: Size) -> tuple[str, int, int] | None:
        """The first of the route's limits that a request of this size breaks: unit, amount and limit."""
        checks = (
            ("images", size.images, self.image_cap(size)),
            ("bytes", size.bytes, self.limits.request_bytes),
            ("pixels a side", size.largest_side_px, self.limits.side_px),
            ("bytes an image", size.largest_image_bytes, self.limits.image_bytes),
        )
        return next((check for check in checks if check[1] > check[2]), None)
