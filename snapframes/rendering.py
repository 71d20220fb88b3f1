"""Frames for a text or a whole history, with no budget."""

from collections.abc import Sequence
from typing import Any

from snapframes.frames.draw import Frame, draw
from snapframes.frames.glyphs import glyph_run
from snapframes.frames.layout import Canvas, Page, canvas_for, lay_out
from snapframes.frames.noise import clean
from snapframes.plan.wording import media_note
from snapframes.profiles.resolve import Model, profile_for
from snapframes.transcript.history import Block, History
from snapframes.wire.request import read_request


def render(text: Any, model: Model, shape: str | None = None, *, format: str | None = None) -> list[Frame]:
    """Draws `text`, or every block of a history, into frames sized for `model`."""
    profile = profile_for(model)
    canvas = canvas_for(profile, shape)
    if isinstance(text, str):
        runs = [glyph_run("", clean(text), canvas.atlas)]
        return draw(lay_out(runs, canvas), canvas.atlas)
    # No message is written, so any format that the messages fit will do.
    request = read_request(text, "", format=format)
    return draw(lay_out_blocks(History(request.messages).blocks, canvas), canvas.atlas)


def lay_out_blocks(blocks: Sequence[Block], canvas: Canvas) -> list[Page]:
    """A page's `runs` index `blocks`."""
    return lay_out([glyph_run(block.label, drawn_text(block), canvas.atlas) for block in blocks], canvas)


def drawn_text(block: Block) -> str:
    return "\n".join(filter(None, (clean(block.text), *(media_note(media, kept=False) for media in block.part.media))))
