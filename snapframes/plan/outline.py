"""Plans a pass in which one text stands for the old blocks: a summary, a handoff, or a note that they were dropped.

The outline is made before that text is, so that its writer can be told how much room there is.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

from snapframes.errors import CannotFitError
from snapframes.plan.candidates import Candidate
from snapframes.plan.clearing import latest_file_blocks, with_edits
from snapframes.plan.draft import Draft
from snapframes.plan.exact_strings import StringFinder
from snapframes.plan.last_round import cut_results
from snapframes.plan.packer import Loss, Packer
from snapframes.plan.planner import Plan, Planner
from snapframes.plan.state import Attachment, Decision, Fate, Pass
from snapframes.plan.terms import Room, Terms
from snapframes.tokens.meter import Size, total
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind

# With its label, nothing useful is shorter.
SHORTEST_TEXT_TOKENS = 150
# The tail gives way until the text can have this share of the goal.
_TEXT_SHARE, _TEXT_SHARE_OF_SINGLE_RUN = 0.1, 0.33
# A token of text takes at most about this many bytes on the wire.
_TOKEN_BYTES = 12


@dataclass(frozen=True, slots=True)
class Wishes:
    text_tokens: int
    head_messages: int = 0
    recent_files: int = 0
    # Where a text that is already written ends.
    cut: int | None = None


@dataclass(frozen=True, slots=True)
class Outline:
    planner: Planner
    cut: int
    # What stays verbatim.
    kept: Draft
    replaced: list[Block]
    text_tokens: int

    def plan(self, pieces: Sequence[str | Attachment], size: Size, fate: Fate, reason: str) -> Plan:
        """`pieces`, of this `size`, stand for the replaced blocks and share their cost among them."""
        meter, messages = self.planner.terms.meter, self.planner.history.messages
        before = [meter.parts(messages[block.message_index])[block.part_index].tokens for block in self.replaced]
        ratio, step = size.tokens / max(1, sum(before)), "summary" if fate is Fate.SUMMARY else "folding"
        decisions = list(self.kept.decisions)
        for block, tokens in zip(self.replaced, before, strict=True):
            sizes = tokens, int(tokens * ratio), int(tokens * ratio), len(block.text), 0
            decisions.append(Decision(block.number, block.label, fate, reason, step, *sizes))
        decisions.sort(key=lambda decision: decision.number)
        draft = Draft((*self.kept.pieces, *pieces), tuple(decisions), total([self.kept.size, size]), 0)
        return self.planner.finish(self.planner.fresh_starts[-1], self.cut, draft)


def outline(history: History, base: Pass | None, terms: Terms, wishes: Wishes) -> Outline:
    """The first of: within the goal; below the trigger; within the budget; without typed text that may go."""
    terms = replace(terms, canvas=None, may_shake=True, may_fold=True)
    planner = Planner(history, base, terms)
    goal, budget = planner.goal(), terms.budget
    share = _TEXT_SHARE_OF_SINGLE_RUN if terms.fill else _TEXT_SHARE
    least = min(wishes.text_tokens, max(SHORTEST_TEXT_TOKENS, int(goal * share)))
    typed, shortest = min(terms.typed_budget, goal // 2), min(least, SHORTEST_TEXT_TOKENS)
    attempts = (
        _Attempt(goal, typed, least, goal // 4),
        _Attempt(max(goal, terms.trigger), typed, least, goal // 4),
        _Attempt(budget, typed, shortest, 0),
        _Attempt(budget, 0, shortest, 0),
    )
    for attempt in attempts if planner.cuts[-1] else ():
        if found := attempt.longest_tail(planner, wishes) or attempt.cutting_last_round(planner, wishes):
            return found
    raise _failure(planner, shortest)


def _failure(planner: Planner, text_tokens: int) -> CannotFitError:
    history, terms = planner.history, planner.terms
    last_round = history.blocks_between(planner.cuts[-1], len(history.messages))
    edits = cut_results(last_round, terms, terms.budget * 1000, drop_media=False)
    error = Planner(history, with_edits(planner.base, edits), terms).failure()
    if error.unit != "tokens":
        return error
    return CannotFitError(error.parts | {"the least that can stand for the old blocks": text_tokens}, error.limit)


@dataclass(frozen=True, slots=True)
class _Attempt:
    goal: int
    typed_budget: int
    least_text_tokens: int
    least_last_round_tokens: int

    def longest_tail(self, planner: Planner, wishes: Wishes) -> Outline | None:
        if wishes.cut and wishes.cut in planner.cuts and (found := self._at(planner, wishes.cut, wishes)):
            return found
        first = max(1, 0 if planner.terms.fill else planner.preferred_cut())
        cuts = [cut for cut in planner.cuts if cut >= first]
        if found := self._at(planner, cuts[0], wishes):
            return found
        place = bisect_left(cuts, True, hi=len(cuts) - 1, key=lambda cut: bool(self._at(planner, cut, wishes)))
        return self._at(planner, cuts[place], wishes)

    def cutting_last_round(self, planner: Planner, wishes: Wishes) -> Outline | None:
        history, terms, cut = planner.history, planner.terms, planner.cuts[-1]
        whole = Planner(history, with_edits(planner.base, (), keep_before=cut), terms)
        around = whole.finish(whole.fresh_starts[-1], cut, None).size
        protected = [candidate for candidate in self._candidates(planner, cut) if candidate.protection]
        pinned_media = [c.block.part for c in protected if c.protection == "pinned" and c.block.part.media]
        kept = sum(c.text_tokens for c in protected) + sum(terms.meter.part(p).media_tokens + 30 for p in pinned_media)
        over = around.tokens + int(kept * 1.02) + self.least_text_tokens + 20 - self.goal
        size, excess = whole.tail_size(cut), terms.excess(around)
        if excess and excess[0] == "bytes":
            over = max(over, size.tokens - size.tokens * terms.limits.request_bytes // (2 * size.bytes))
        if self.least_last_round_tokens and size.tokens - over < self.least_last_round_tokens:
            return None
        edits = cut_results(history.blocks_between(cut, len(history.messages)), terms, over, drop_media=bool(excess))
        return self._at(Planner(history, with_edits(whole.base, edits), terms), cut, wishes) if edits else None

    def _candidates(self, planner: Planner, cut: int) -> list[Candidate]:
        return planner.maker.between(planner.fresh_starts[-1].index, cut, self.typed_budget)

    def _at(self, planner: Planner, cut: int, wishes: Wishes) -> Outline | None:
        room = planner.room(planner.fresh_starts[-1], cut, self.goal)
        least = self.least_text_tokens
        spare = Room(room.tokens - least, room.images, room.bytes - least * _TOKEN_BYTES)
        if min(spare) < 0:
            return None
        candidates = self._candidates(planner, cut)
        kept = [candidate for candidate in candidates if candidate.protection]
        left = spare.tokens - sum(candidate.text_tokens for candidate in kept)
        kept += _wished_for(planner, [c.block for c in candidates if not c.protection], wishes, left // 2)
        kept.sort(key=lambda candidate: candidate.block.number)
        # None of these can be folded; that loss only lets a request's attachments go.
        draft = Packer(kept, planner.maker, StringFinder(()), planner.terms, 0).pack(spare, Loss.FOLD)
        if draft is None:
            return None
        shown = {candidate.block.number for candidate in kept}
        replaced = [candidate for candidate in candidates if candidate.block.number not in shown]
        # A text that is not much shorter than its source is not worth the loss.
        worthwhile = max(SHORTEST_TEXT_TOKENS, sum(candidate.text_tokens for candidate in replaced) // 2)
        left_over = room.less(draft.size)
        tokens = min(wishes.text_tokens, worthwhile, left_over.tokens, left_over.bytes // _TOKEN_BYTES)
        return Outline(planner, cut, draft, [candidate.block for candidate in replaced], tokens)


def _wished_for(planner: Planner, blocks: list[Block], wishes: Wishes, room_tokens: int) -> list[Candidate]:
    """The conversation's head and the latest files, as far as the room goes."""
    wished = {block.number: (block, "head") for block in blocks if block.message_index < wishes.head_messages}
    old = {block.number for block in blocks}
    for block in latest_file_blocks(planner.history.blocks, wishes.recent_files):
        if block.number in old:
            wished.setdefault(block.number, (block, "recent file"))
    kept = []
    for block, why in wished.values():
        candidate = planner.maker.of(block, why)
        if candidate.text_tokens <= room_tokens and block.kind is not Kind.OTHER:
            room_tokens -= candidate.text_tokens
            kept.append(candidate)
    return kept
