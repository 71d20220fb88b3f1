"""Fits a stretch of blocks into a given room, giving up the least valuable thing first.

Frames come first, then folded repeats, then shaken output, then the oldest rounds. The search runs on estimates; each
choice is then laid out exactly, and the aim corrected by the difference.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from enum import Enum

import numpy as np

from snapframes.plan import wording
from snapframes.plan.candidates import SHAKEABLE, Candidate, Candidates, shaking_order
from snapframes.plan.costs import Choice, Costs
from snapframes.plan.draft import Contents, Draft, draft_segment
from snapframes.plan.exact_strings import StringFinder
from snapframes.plan.terms import Room, Terms
from snapframes.tokens.meter import Size, total

# A head and an end shorter than this say less than a note.
_SHORTEST_CUT_CHARS = 300
_FULL_ENOUGH = 0.97
_ATTEMPTS, _ATTEMPTS_TO_FILL = 14, 4
# Old images and files get what the text leaves, and at least this share; those in requests that stay whole, more.
_MEDIA_SHARE, _REQUEST_MEDIA_SHARE = 0.15, 0.6
# In a long run the calls alone would come to fill the room, so this much of it is held for the newest output.
_RECENT_OUTPUT_SHARE = 0.35
_TEXT_HEADROOM = 1.1


class Loss(Enum):
    NONE = 0
    SHAKE = 1
    # Folds only once all output is shaken.
    FOLD = 2
    # Folds the oldest rounds so that recent output can stay.
    FOLD_EARLY = 3


class Packer:
    def __init__(
        self, candidates: list[Candidate], maker: Candidates, finder: StringFinder, terms: Terms, last_frame: int
    ) -> None:
        self._plain, self._maker, self._finder, self._terms = candidates, maker, finder, terms
        self._last_frame = last_frame
        self._legend_tokens = 0 if last_frame else terms.meter.text(wording.LEGEND)

    def estimate(self, room: Room, loss: Loss) -> float:
        """The fewest tokens that these blocks can take without folding, in the room's images and bytes."""
        costs = Costs(self._plain, self._terms, room, self._legend_tokens)
        shares = np.ones(len(self._plain))
        if loss is not Loss.NONE:
            shares[self._worth_shaking(self._plain, costs, room)[0]] = 0
            return costs.tokens(Choice(shares))
        media = sum(self._terms.meter.part(c.block.part).media_tokens for c in self._plain if c.block.part.media)
        return costs.tokens(Choice(shares)) + media

    def compression(self) -> float:
        """Tokens with frames, for each token as text."""
        unlimited = Room(2**62, 2**62, 2**62)
        costs = Costs(self._plain, replace(self._terms, max_frames=None), unlimited, 0)
        return costs.tokens(Choice(np.ones(len(self._plain)))) / max(1.0, float(costs.text.sum()))

    def pack(self, room: Room, loss: Loss) -> Draft | None:
        if min(room) < 0:
            return None
        for repeats in (False, True):
            if draft := self._search(room, Loss.NONE, repeats):
                return draft
        draft = None if loss is Loss.NONE else self._search(room, loss, repeats=True)
        if draft is None and loss.value >= Loss.FOLD.value:
            has_pinned_media = any(c.protection == "pinned" and c.block.part.media for c in self._plain)
            barest = self.barest()
            return barest if room.holds(barest.size) and not has_pinned_media else None
        return draft

    def barest(self) -> Draft:
        """With all folded that may be, whatever the room."""
        contents = Contents(
            [c for c in self._plain if c.protection], folded=[c for c in self._plain if not c.protection]
        )
        return draft_segment(contents, self._terms, None, self._last_frame)

    def _search(self, room: Room, loss: Loss, repeats: bool) -> Draft | None:
        if (kept := self._keep_media(room, loss)) is None:
            return None
        candidates, with_media, media = kept
        weighed = self._maker.with_repeats_folded(candidates) if repeats else candidates
        costs = Costs(weighed, self._terms, room.less(media), self._legend_tokens)
        order = self._order(weighed, costs, room) if loss is not Loss.NONE else {}
        best: Draft | None = None
        # The estimate prices the exact strings in full, so a choice slightly over may still fit.
        aim = (room.tokens - media.tokens) * (1.08 if loss is Loss.NONE else 1.0)
        for attempt in range(_ATTEMPTS):
            choice, is_least = self._choose(costs, list(order), aim, loss)
            if choice is None:
                break
            _, framed, frames = costs.placed(choice)
            contents = self._contents(candidates, choice, set(framed.tolist()), order, with_media, repeats)
            draft = draft_segment(contents, self._terms, self._finder, self._last_frame)
            used = draft.size.tokens + (self._legend_tokens if draft.pages else 0)
            fits = room.holds(draft.size._replace(tokens=used))
            fits &= self._terms.max_frames is None or len(draft.pages) <= max(0, self._terms.max_frames)
            if fits and (best is None or _shown(draft) > _shown(best)):
                best = draft
            full = choice.shares.all() or used >= room.tokens * _FULL_ENOUGH
            if fits and (full or attempt >= _ATTEMPTS_TO_FILL):
                break
            if len(draft.pages) > frames and not fits:
                costs.waste *= 1.01 + 0.01 * attempt
            elif fits:
                aim += (room.tokens - used) * 0.9
            elif is_least or loss is Loss.NONE or (best and attempt >= _ATTEMPTS_TO_FILL):
                break
            else:
                aim = min(aim, costs.tokens(choice)) - max(0, used - room.tokens) - room.tokens * 0.002 * 2**attempt
        return best

    def _worth_shaking(self, candidates: list[Candidate], costs: Costs, room: Room) -> tuple[list[int], float]:
        """What may be shaken and costs more than its note; and the tokens of text that a token of room holds."""
        worth = costs.cheapest if room.images > 0 else costs.text
        shakeable = np.array([candidate.block.kind in SHAKEABLE for candidate in candidates], bool) & ~costs.protected
        return np.flatnonzero(shakeable & (worth > costs.note)).tolist(), costs.text.sum() / max(1.0, worth.sum())

    def _order(self, candidates: list[Candidate], costs: Costs, room: Room) -> dict[int, str]:
        indexes, text_per_token = self._worth_shaking(candidates, costs, room)
        order, worth_it = shaking_order(candidates, int(room.tokens * text_per_token / 3)), set(indexes)
        return {index: reason for index, reason in order.items() if index in worth_it}

    def _choose(self, costs: Costs, order: list[int], aim: float, loss: Loss) -> tuple[Choice | None, bool]:
        """The choice that loses least within `aim`; and whether nothing more could be given up."""
        count = len(costs.text)

        def choice(fold: int, shaken: list[int]) -> Choice:
            shares = np.ones(count)
            shares[shaken] = 0
            shares[:fold] = costs.protected[:fold]
            return Choice(shares, fold)

        def least(most: int, make: Callable[[int], Choice], limit: float) -> int:
            return bisect_left(range(most), True, key=lambda amount: costs.tokens(make(amount)) <= limit)

        whole, bare = costs.tokens(choice(0, [])), costs.tokens(choice(0, order))
        if whole <= aim or loss is Loss.NONE:
            return (choice(0, []) if whole <= aim else None), not order and loss.value < Loss.FOLD.value
        fold = 0
        if loss is Loss.FOLD_EARLY:
            floor = costs.tokens(choice(count, []))
            held = max(0.0, min((aim - floor) * _RECENT_OUTPUT_SHARE, whole - bare))
            fold = least(count, lambda fold: choice(fold, order), aim - held)
        elif loss is Loss.FOLD:
            fold = least(count, lambda fold: choice(fold, order), aim)
        order = [index for index in order if index >= fold]
        shaken = least(len(order), lambda amount: choice(fold, order[:amount]), aim)
        chosen = choice(fold, order[:shaken])
        if costs.tokens(chosen) > aim:
            return chosen, True
        # What was given up last is too large to keep, but its head and end can use the room that is left.
        marginal = order[shaken - 1] if shaken else fold - 1
        if marginal >= 0 and not costs.protected[marginal]:

            def trimmed(thousandths: int) -> Choice:
                chosen.shares[marginal] = 1 - thousandths / 1000
                return chosen

            trimmed(least(1000, trimmed, aim))
        return chosen, False

    def _contents(
        self,
        candidates: list[Candidate],
        choice: Choice,
        framed: set[int],
        order: dict[int, str],
        with_media: set[int],
        repeats: bool,
    ) -> Contents:
        whole = [candidate for candidate, share in zip(candidates, choice.shares, strict=True) if share == 1]
        # Folded again among the blocks that stay, so that no reference points at one that is gone.
        shown = {c.block.number: c for c in (self._maker.with_repeats_folded(whole) if repeats else whole)}
        written: list[Candidate] = []
        drawn: list[Candidate] = []
        shaken, folded, cut, attached = [], [], {}, []
        for index, (candidate, share) in enumerate(zip(candidates, choice.shares.tolist(), strict=True)):
            block, kept_chars = candidate.block, int(len(candidate.text) * share)
            if 0 < share < 1 and kept_chars >= _SHORTEST_CUT_CHARS:
                text = wording.cut_text(block, candidate.text, kept_chars, self._terms.recall_tool)
                shown[block.number], cut[block.number] = self._maker.with_text(candidate, text, "shaking"), kept_chars
            if block.number in shown:
                (drawn if index in framed else written).append(shown[block.number])
                attached += [block] * (block.number in with_media)
            elif index < choice.fold:
                folded.append(candidate)
            else:
                shaken.append((candidate, order[index]))
        return Contents(written, drawn, shaken, folded, cut, attached)

    def _keep_media(self, room: Room, loss: Loss) -> tuple[list[Candidate], set[int], Size] | None:
        """Old images and files stay, newest first, as far as their share of the room goes. None if any may not go."""
        kept: set[int] = set()
        terms, size = self._terms, Size()
        bearers = [candidate for candidate in self._plain if candidate.block.part.media]
        if not bearers:
            return self._plain, kept, size
        text_tokens, _, frames = Costs(self._plain, terms, room, self._legend_tokens).placed(
            Choice(np.ones(len(self._plain)))
        )
        spare_share = max(0.0, 1 - text_tokens * _TEXT_HEADROOM / max(1, room.tokens))
        for candidate in sorted(bearers, key=lambda c: (c.block.number not in self._maker.musts, -c.block.number)):
            one = terms.meter.part(replace(candidate.block.part, text="", arguments=None))
            more = total([size, one._replace(tokens=one.media_tokens + 16)])
            share = _REQUEST_MEDIA_SHARE if candidate.block.number in self._maker.musts else _MEDIA_SHARE
            share = 1 if loss is Loss.NONE or candidate.protection == "pinned" else share
            images = room.images if share == 1 else max(room.images // 2, room.images - frames - 1)
            share = max(share, min(spare_share, 0.99))
            allowed = Room(int(room.tokens * share), images, int(room.bytes * share))
            readable = terms.meter.profile.billing and one.largest_side_px <= terms.limits.many_images_side_px
            if readable and allowed.holds(more) and not terms.excess(one):
                kept.add(candidate.block.number)
                size = more
            elif share == 1 and readable:
                return None
        candidates = [
            self._maker.of(c.block, c.protection, media_kept=True) if c.block.number in kept else c for c in self._plain
        ]
        return candidates, kept, size


def _shown(draft: Draft) -> int:
    return sum(decision.shown_chars for decision in draft.decisions)
