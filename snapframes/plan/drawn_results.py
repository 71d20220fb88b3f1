"""Draws large tool results before they are first sent. That edits nothing, so the cache and signed thinking hold."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from snapframes.plan import wording
from snapframes.plan.draft import Drafter
from snapframes.plan.options import FORM, Options
from snapframes.plan.settings import PassSettings, Removal
from snapframes.plan.state import Edit
from snapframes.plan.tuning import TUNING
from snapframes.transcript.history import Block, History


def drawable_results(blocks: list[Block], tools: Collection[str]) -> list[Block]:
    large = (block for block in blocks if len(block.text) >= TUNING.drawn_result_chars and not block.part.media)
    return [block for block in large if block.part.is_result and block.tool in tools]


def drawn_result(history: History, block: Block, settings: PassSettings) -> Edit | None:
    """Return the edit that sends a result as frames of the sharpest shape, or None if that saves too little."""
    options = Options(history, [block], np.ones(1), {}, settings.ladder[:1], Removal.NOTHING, settings)
    choice, drafter = options.best, Drafter(options, settings)
    shown = drafter.lay_out(choice, choice[FORM].astype(np.intp), 0)
    draft = shown.draft.followed_by(drafter.exact_strings(shown.draft, np.inf, ()))
    draft = replace(draft, pieces=(wording.legend(settings.ladder[0].canvas), *draft.pieces))
    text = f"[snapframes] This result, block #{block.number}, is drawn in the images that follow."
    cost = draft.size(settings).tokens + settings.meter.text(text)
    if cost > options.sizes[0].tokens * (1 - settings.tuning.drawn_result_saving):
        return None
    decision = replace(drafter.decisions(shown)[0], reason="drawn before it was sent", tokens_after=cost, frames=())
    return Edit(block.message_index, block.part_index, text, decision, draft.sealed())
