"""Every block's options, from dear to cheap, and the one order in which they are given up.

A block can be text, a frame at each rung of the ladder, an excerpt, or gone. The order depends on the history and
hardly at all on the budget, and a plan takes a prefix of it. That is why a larger budget never shows less.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from snapframes.frames.areas import estimated_frames, estimated_glyphs
from snapframes.frames.ladder import Rung
from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.need import OUTPUT_KINDS
from snapframes.plan.repeats import FEWEST_CHARS, folded_repeats
from snapframes.plan.settings import PassSettings, Removal
from snapframes.plan.state import Protection
from snapframes.plan.sums import weighted_sum
from snapframes.tokens.meter import Size
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

# A choice has a column for each block and these rows. FORM is 0 for text, and otherwise counts the ladder's rungs
# from 1. SHARE is how much of the block is shown. ATTACHED is 1 while its images and files are sent.
FORM, SHARE, ATTACHED = range(3)
Choice = Floats

# A label costs about this much, and tells that the block was there.
LABEL_TOKENS, _LABEL_CHARS = 8, 24


class _Turn(IntEnum):
    """When a loss is taken. Within one turn, the least need for each token saved goes first."""

    OVERSIZED = 0
    ORDINARY = 1
    INSTRUCTION = 2
    UNSEEN = 3


# Far above any difference between the logarithms of two needs.
_TURN_GAP = 1000.0
_JUST_BEFORE = 1e-9


@dataclass(frozen=True, slots=True)
class Downgrades:
    """Downgrade i sets `choice[rows[i], blocks[i]]` to `values[i]`."""

    rows: Indexes
    blocks: Indexes
    values: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def applied(self, choice: Choice, count: int) -> Choice:
        changed = choice.copy()
        # Where a cell is set twice, numpy keeps the later value.
        changed[self.rows[:count], self.blocks[:count]] = self.values[:count]
        return changed


class Options:
    """For the blocks of one new segment. Each array has an entry for each of `blocks`."""

    def __init__(
        self,
        history: History,
        blocks: Sequence[Block],
        need: Floats,
        protections: Mapping[int, Protection],
        ladder: Sequence[Rung],
        removal: Removal,
        settings: PassSettings,
    ) -> None:
        self.blocks, self.need, self.ladder = blocks, need, ladder
        self.protections = [protections.get(block.number) for block in blocks]
        self.unseen = np.array([block.message_index >= history.last_round for block in blocks], bool)
        self._removal, self._settings = removal, settings
        self._protected = np.array([protection is not None for protection in self.protections], bool)
        last_cut = history.cuts[-1] if history.cuts else 0
        is_old = np.array([block.message_index < last_cut for block in blocks], bool)
        # A summary stands for every old block, so nothing needs to be known of their texts.
        self._replaced = ~self._protected & is_old & (removal is Removal.ALL)
        self.sizes = [settings.meter.parts(history.messages[b.message_index])[b.part_index] for b in blocks]
        self.chars = np.array([len(block.text) for block in blocks], float)
        self.media = np.array([_media_cost(b, size) for b, size in zip(blocks, self.sizes, strict=True)], float)
        self.media = self.media.reshape(-1, 3).T

        as_is = (self._protected | self._replaced).tolist()
        self.cleaned = [
            block.text if keep else wording.without_false_notes(clean(block.text))
            for block, keep in zip(blocks, as_is, strict=True)
        ]
        self.texts, self._pointers = self._folded()
        self.text_tokens = np.array([self._text_tokens(index) for index in range(len(blocks))], float)
        self.text_bytes = np.array([_wire_bytes(text) for text in self.texts], float)
        self.glyphs = estimated_glyphs(self.texts if ladder else [""] * len(blocks))
        # In full frames, with a row for each form. Text takes none.
        rows = (estimated_frames(self.texts, self.glyphs, rung.canvas) for rung in ladder)
        self.frames = np.array([np.zeros(len(blocks)), *rows])

    @cached_property
    def densities(self) -> Floats:
        """Return what each form costs for a token of text."""
        text_tokens = max(1.0, self.text_tokens.sum())
        drawn = (self.frames[form].sum() * rung.canvas.frame_tokens for form, rung in enumerate(self.ladder, 1))
        return np.array([1.0, *(tokens / text_tokens for tokens in drawn)])

    @cached_property
    def protected_tokens(self) -> float:
        return weighted_sum(self.text_tokens, self._protected & ~self._pastes)

    @cached_property
    def fidelities(self) -> Floats:
        return np.array([1.0, *(rung.fidelity for rung in self.ladder)])

    @cached_property
    def best(self) -> Choice:
        """Every block at its best option. A frame at the top rung loses nothing worth the price of text."""
        choice = np.ones((3, len(self.blocks)))
        choice[FORM] = np.where(self._protected, 0, min(1, len(self.ladder)))
        choice[SHARE] = ~self._replaced
        choice[ATTACHED] = ~self._replaced & np.array(list(map(self._can_attach, range(len(self.blocks)))), bool)
        return choice

    def smaller(self, densest_form: int) -> Downgrades:
        """Return the downgrades that delete nothing: each step down the ladder, and last the drawing of long pastes.

        Need goes by age alone here, so that older history is always drawn denser than newer, and frames keep its order.
        """
        drawable = np.flatnonzero(~self._protected)
        by_age = self._settings.tuning.need.age * np.log(len(self.blocks) - drawable)
        forms, keys, loss_per_token = range(2, densest_form + 1), [], 1e-9
        for form in forms:
            lost = self.fidelities[form - 1] - self.fidelities[form]
            saved = max(1e-9, self.densities[form - 1] - self.densities[form])
            loss_per_token = max(loss_per_token, lost / saved)
            keys.append(math.log(loss_per_token) + np.maximum.accumulate(by_age))
        order = np.argsort(np.concatenate([np.empty(0), *keys]), kind="stable")
        blocks, values = np.tile(drawable, len(forms))[order], np.repeat(forms, len(drawable))[order]
        pastes = np.flatnonzero(self._pastes) if densest_form else drawable[:0]
        blocks, values = np.append(blocks, pastes), np.append(values, np.full(len(pastes), densest_form))
        return Downgrades(np.full(len(blocks), FORM), blocks, values.astype(float))

    @cached_property
    def losses(self) -> Downgrades:
        """Return the downgrades that cut a block, remove it or remove its attachments, least needed first."""
        tuning, count = self._settings.tuning, len(self.blocks)
        drawn = self.frames[-1] * self.ladder[-1].canvas.frame_tokens if self.ladder else np.inf
        tokens, chars = np.minimum(self.text_tokens, drawn) + 1e-9, np.array([len(text) + 1.0 for text in self.texts])
        instructs = np.array([block.kind is Kind.USER or bool(block.instruction) for block in self.blocks], bool)
        turns = np.select([self.unseen, instructs], [_Turn.UNSEEN, _Turn.INSTRUCTION], _Turn.ORDINARY) * _TURN_GAP
        whole = turns + np.log(self.need * (chars + _LABEL_CHARS) / tokens)

        # A block too large for the room is first cut down to its share of it. A long one is then cut to an excerpt.
        capped = tuning.largest_share * np.where(self.unseen, self._settings.budget, self._settings.target) / tokens
        excerpt = tuning.excerpt_chars / chars
        has_excerpt = excerpt * tuning.excerpt_gain < 0.5
        cap_keys = np.where(capped < 1, whole - turns + _Turn.OVERSIZED * _TURN_GAP, np.inf)
        excerpt_keys = np.where(has_excerpt & (excerpt < capped), whole, np.inf)
        gone_keys = whole + np.where(has_excerpt, math.log(tuning.excerpt_gain), 0)
        keys = np.array([cap_keys, excerpt_keys, gone_keys])
        keys[:, ~self._removable()] = np.inf
        self._keep_together(keys)

        detach_keys = np.minimum(turns + np.log(self.need * tuning.attachment_chars_per_token), keys[-1])
        detach_keys[~self.detachable] = np.inf
        all_keys = np.concatenate([detach_keys, keys.ravel()])
        is_call = np.tile([block.kind is Kind.CALL for block in self.blocks], 4)
        blocks = np.tile(np.arange(count), 4)
        order = np.lexsort((blocks, is_call, all_keys))[: np.isfinite(all_keys).sum()]
        values = np.concatenate([np.zeros(count), capped, excerpt, np.zeros(count)])
        return Downgrades(np.repeat([ATTACHED, SHARE, SHARE, SHARE], count)[order], blocks[order], values[order])

    @cached_property
    def detachable(self) -> NDArray[np.bool_]:
        """A pin keeps its attachments, and so does a request that the model has yet to see."""
        keeps = [
            protection is Protection.PINNED or (unseen and block.kind is Kind.USER)
            for block, protection, unseen in zip(self.blocks, self.protections, self.unseen.tolist(), strict=True)
        ]
        detachable: NDArray[np.bool_] = (self.media[0] > 0) & ~np.array(keeps, bool)
        return detachable & (self._removal is not Removal.NOTHING)

    def with_short_results(self, choice: Choice) -> Choice:
        """Return the choice with each short result shown if and only if its call is."""
        results, calls = self._ties
        choice[SHARE, results] = choice[SHARE, calls] > 0
        return choice

    def value(self, forms: Indexes, choice: Choice) -> float:
        """Return the sum of need times fidelity over what is shown."""
        attached = choice[ATTACHED] * self.media[0] * self._settings.tuning.attachment_chars_per_token
        return weighted_sum(self.need, self.chars * choice[SHARE] * self.fidelities[forms] + attached)

    @cached_property
    def _pastes(self) -> NDArray[np.bool_]:
        gives_way = self._settings.pastes_give_way and bool(self.ladder)
        is_typed = np.array([gives_way and protection is Protection.TYPED for protection in self.protections], bool)
        pastes: NDArray[np.bool_] = is_typed & (self.text_tokens > self._settings.tuning.paste_tokens)
        return pastes

    def _removable(self) -> NDArray[np.bool_]:
        kinds = {Removal.NOTHING: (), Removal.OUTPUT: OUTPUT_KINDS}.get(self._removal, tuple(Kind))
        of_kind = np.array([block.kind in kinds for block in self.blocks], bool)
        removable: NDArray[np.bool_] = of_kind & (~self._protected | self._pastes) & ~self._replaced
        return removable

    def _keep_together(self, keys: Floats) -> None:
        """Move blocks' turns to go, so that what is shown never refers to what is not."""
        # A folded block points at later ones, so it is gone before any of those is cut.
        for index, targets in self._pointers.items():
            _remove_before(keys, index, keys[:, targets].min())
        for result, call in self._calls.items():
            if call in self._pointers:
                _remove_before(keys, result, keys[-1, call])
            elif result not in self._short_results:
                keys[-1, call] = max(keys[-1, call], keys[-1, result])
        keys[:, list(self._short_results)] = np.inf

    @cached_property
    def _calls(self) -> dict[int, int]:
        """Return the index of each result's call, by the result's."""
        calls = {id(block.part): index for index, block in enumerate(self.blocks) if block.kind is Kind.CALL}
        return {index: calls[id(block.call)] for index, block in enumerate(self.blocks) if id(block.call) in calls}

    @cached_property
    def _short_results(self) -> dict[int, int]:
        """Return the results that stay or go with their calls. Removing one alone would save next to nothing."""
        most_chars = self._settings.tuning.short_result_chars
        is_short = (self.chars <= most_chars) & ~self._protected & ~self._replaced & (self.media[0] == 0)
        return {result: call for result, call in self._calls.items() if is_short[result]}

    @cached_property
    def _ties(self) -> tuple[Indexes, Indexes]:
        return np.array(list(self._short_results), np.intp), np.array(list(self._short_results.values()), np.intp)

    def _folded(self) -> tuple[list[str], dict[int, list[int]]]:
        """Return the texts with their repeats folded, and the indexes that each folded one points at, newest first."""
        shown = np.flatnonzero(~self._replaced).tolist()
        blocks, index_of = self.blocks, {self.blocks[index].number: index for index in shown}
        calls = self._foldable_calls()
        may_fold = [(blocks[i].kind in OUTPUT_KINDS or i in calls) and self.protections[i] is None for i in shown]
        folded = folded_repeats(
            [(blocks[i].number, self.cleaned[i], may) for i, may in zip(shown, may_fold, strict=True)]
        )
        texts = [folded[b.number].text if b.number in folded else t for b, t in zip(blocks, self.cleaned, strict=True)]
        pointing = ((number, fold.targets) for number, fold in folded.items() if fold.targets)
        return texts, {index_of[number]: [index_of[later] for later in targets] for number, targets in pointing}

    def _foldable_calls(self) -> set[int]:
        """Return the calls that can go early with their results, as edits can. Nothing points at so short a result."""
        if not self.ladder or self._removal is Removal.OUTPUT:
            return set()
        is_slight = (self.chars < FEWEST_CHARS) & ~self._protected & (self.media[0] == 0)
        return {call for result, call in self._calls.items() if is_slight[result]}

    def _text_tokens(self, index: int) -> float:
        block, size = self.blocks[index], self.sizes[index]
        if protection := self.protections[index]:
            return self._settings.meter.text(wording.block_entry(block, block.text, protection) + "\n")
        framing = self._settings.meter.tool_framing if block.kind in (Kind.CALL, Kind.RESULT) else 0
        return (size.tokens - size.media_tokens - framing) * (len(self.texts[index]) + 1) / (
            len(block.text) + 1
        ) + LABEL_TOKENS

    def _can_attach(self, index: int) -> bool:
        settings, size = self._settings, self.sizes[index]
        if not self.blocks[index].part.media:
            return False
        is_small = size.largest_side_px <= settings.limits.many_images_side_px
        is_sendable = settings.meter.profile.billing is not None and is_small and not settings.route_violation(size)
        # What the model has yet to see is never dropped in silence: if it cannot be sent, the pass fails.
        return is_sendable or bool(self.unseen[index] and self.blocks[index].kind is Kind.USER)


def _remove_before(keys: Floats, index: int, key: float) -> None:
    """Bring a block's turn to go before `key`, and drop the cuts that would come after that."""
    keys[-1, index] = min(keys[-1, index], key - _JUST_BEFORE)
    keys[:-1, index] = np.where(keys[:-1, index] < keys[-1, index], keys[:-1, index], np.inf)


def _media_cost(block: Block, size: Size) -> tuple[int, int, int]:
    """Return the tokens, images and bytes of a block's attachments."""
    if not block.part.media:
        return 0, 0, 0
    return size.media_tokens, size.images, size.bytes


def _wire_bytes(text: str) -> int:
    """Return about what a block takes in JSON, where a character outside ASCII may be escaped in six bytes."""
    escaped = 0 if text.isascii() else len(text) - len(text.encode("ascii", "ignore"))
    return len(text) * 21 // 20 + 24 + 5 * escaped
