"""Plans one pass: where the tail starts, which sealed segments stay, and how much room the new one gets."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

from snapframes.errors import CannotFitError
from snapframes.plan import wording
from snapframes.plan.candidates import Candidates
from snapframes.plan.draft import Draft, piece_size
from snapframes.plan.exact_strings import StringFinder
from snapframes.plan.last_round import cut_results, drawn_results
from snapframes.plan.packer import Loss, Packer
from snapframes.plan.record import has_frames, inherited_segments, segment_parts
from snapframes.plan.state import Edit, Fate, Pass, Segment, Tail
from snapframes.plan.tail import open_turn_reasoning, tail_messages
from snapframes.plan.terms import Room, Terms
from snapframes.plan.todo import latest_plan
from snapframes.tokens.meter import MESSAGE_FRAMING_TOKENS, Size, total
from snapframes.transcript.history import History
from snapframes.transcript.record import ending

# When sealed segments must give way they shrink to this share of their room, so that later passes can append again.
_REWRITE_SHARE = 0.8
# A pass appends, shaking if it must, while the new blocks would get this share of the room that they need.
_APPEND_SHARE = 0.7
_PLAN_SHARE = 0.08
# Of the route's limits, this much is left for the turns before the next pass.
_LIMIT_RESERVE = 0.1
# No real reference is estimated higher than this one.
_COSTLY_REF = "0f" * 6


@dataclass(frozen=True, slots=True)
class Plan:
    """Each block's fate, before a pixel is drawn. `size` is the whole request's."""

    tail: Tail
    kept: tuple[Segment, ...]
    draft: Draft | None
    # What follows the closing line's reference: the live request and the agent's plan.
    closing: str
    last_number: int
    size: Size


@dataclass(frozen=True, slots=True)
class Start:
    """Sealed segments to keep, and the first message that they do not cover."""

    kept: tuple[Segment, ...]
    index: int


class Planner:
    def __init__(self, history: History, base: Pass | None, terms: Terms) -> None:
        self.history, self.base, self.terms = history, base, terms
        self.maker = Candidates(history, terms)
        self._finder = StringFinder(history.blocks)
        self._plan = latest_plan(history.blocks)
        self._edits = base.tail.edits if base else ()
        self._sizes: dict[int, Size] = {}
        self._first = 1 if history.record else 0
        sealed_to = base.tail.cut if base else 0
        self.cuts = sorted(
            {cut for cut in (*history.cuts, sealed_to, self._first) if cut >= max(sealed_to, self._first)}
        )

    def plan(self) -> Plan | None:
        """None if the steps allowed cannot reach the goal; with folding allowed, an error instead."""
        terms = self.terms
        goal = self.goal()
        self._cut_last_round(goal)
        plan = self._append(goal) or self._rewrite(goal)
        if plan or not terms.may_fold:
            return plan
        for typed_budget in (terms.typed_budget, 0):
            self._cut_last_round(terms.budget, for_old=False)
            for start in self.fresh_starts:
                if plan := self._attempt(start, self.cuts[-1], terms.budget, Loss.FOLD, typed_budget):
                    return plan
        self._edits = self._cut(terms.budget * 1000)
        self._plan = None
        start = self.fresh_starts[-1]
        plan = self._attempt(start, self.cuts[-1], terms.budget, Loss.FOLD, 0) or self._headless(terms.budget)
        if plan is None:
            raise self.failure()
        return plan

    def unchanged(self) -> Plan | None:
        """Takes no new blocks: for a history that is small enough, but whose last pass no longer applies as it is."""
        if self.base and self.base.segments:
            plan = self.finish(Start(self.base.segments, self.base.tail.cut), self.base.tail.cut, None)
            return plan if plan.size.tokens <= self.terms.trigger and not self.terms.excess(plan.size) else None
        return self._headless(self.terms.trigger)

    def goal(self) -> int:
        """The target, raised where what cannot shrink, or a last result that the model has yet to see, would eat it."""
        terms = self.terms
        floor = self._floor()
        oversize = self.tail_size(self.cuts[-1]).tokens - max(terms.tail, terms.budget // 5)
        roomy = min(terms.target + oversize, terms.trigger - terms.budget // 20)
        squeezed = floor + (terms.trigger - floor) // 2 if floor > terms.target * 2 // 3 else 0
        return min(terms.budget, max(terms.target, roomy, squeezed))

    def preferred_cut(self) -> int:
        cuts = self.cuts
        return cuts[bisect_left(cuts, True, hi=len(cuts) - 1, key=lambda cut: self._tail_is_short(cut))]

    @cached_property
    def fresh_starts(self) -> list[Start]:
        """Where a pass that keeps none of the log's segments can start, best first."""
        if (record := self.history.record) is None:
            return [Start((), 0)]
        whole, dropped = inherited_segments(record, self.terms.meter)
        readable = self.terms.meter.profile.billing or not any(part.media for part in record.sealed)
        may_drop = self.terms.may_shake or not readable
        return [Start((whole,), 1)] * bool(readable) + [Start((dropped,), 1)] * may_drop

    def room(self, start: Start, cut: int, goal: int) -> Room:
        """What is left for a new segment."""
        terms, around = self.terms, self._around(start, cut)
        if terms.excess(around):
            return Room(-1, -1, -1)
        keep = 1 if terms.fill or goal >= terms.budget else 1 - _LIMIT_RESERVE
        images = max(around.images, round(terms.image_cap(around) * keep + 0.01))
        return Room(goal, images, int(terms.limits.request_bytes * keep)).less(around)

    def finish(self, start: Start, cut: int, draft: Draft | None) -> Plan:
        sizes = [self._around(start, cut)]
        if draft:
            needs_legend = draft.pages and not any(map(has_frames, start.kept))
            sizes += [draft.size, piece_size(wording.LEGEND, self.terms) if needs_legend else Size()]
        kept_draft = draft if draft and draft.pieces else None
        return Plan(self.tail(cut), start.kept, kept_draft, self._closing(cut), self._last_number(cut), total(sizes))

    def tail(self, cut: int) -> Tail:
        messages, terms = self.history.messages, self.terms
        stale = len(messages) if terms.strips_reasoning else self.base.tail.stale_before if self.base else 0
        reasoning_from = open_turn_reasoning(messages, cut) if terms.carries_reasoning else None
        return Tail(cut, stale, reasoning_from, tuple(edit for edit in self._edits if edit.message_index >= cut))

    def tail_size(self, cut: int) -> Size:
        terms = self.terms
        sent = tail_messages(self.history.messages, self.tail(cut), terms.codec, terms.meter.profile)
        return terms.meter.messages(message for _, message in sent)

    def failure(self) -> CannotFitError:
        terms, cut = self.terms, self.cuts[-1]
        start = self.fresh_starts[-1]
        if excess := terms.excess(self._around(start, cut)):
            return CannotFitError({"the system prompt, tools and last round": excess[1]}, excess[2], excess[0])
        parts = {"system prompt and tools": terms.fixed.tokens, "last round": self.tail_size(cut).tokens}
        for block in self.history.blocks_between(0, cut):
            if why := self.maker.musts.get(block.number):
                media = terms.meter.part(block.part).media_tokens if why == "pinned" else 0
                parts[why] = parts.get(why, 0) + self.maker.of(block, why).text_tokens + media
        least = self._attempt(start, cut, terms.budget, Loss.FOLD, 0, unchecked=True)
        if least and least.size.tokens <= terms.budget and (excess := terms.excess(least.size)):
            return CannotFitError({"the requests, pins and last round": excess[1]}, excess[2], excess[0])
        parts["guide and notes"] = max(0, (least.size.tokens if least else 0) - sum(parts.values()))
        return CannotFitError(parts, terms.budget)

    def _append(self, goal: int) -> Plan | None:
        if not (self.base and self.base.segments) or self._a_pin_is_sealed_away():
            return None
        start, cut = Start(self.base.segments, self.base.tail.cut), self.preferred_cut()
        if plan := self._lossless(start, cut, goal):
            return plan
        room, whole_room = self.room(start, cut, goal), self.room(Start((), 0), cut, goal)
        needed = self._packer(start, cut).estimate(room, Loss.NONE)
        worth_keeping = room.tokens >= min(needed * _APPEND_SHARE, whole_room.tokens / 2)
        frames_left = (self.terms.max_frames or math.inf) - sum(len(segment.frames) for segment in start.kept)
        out_of_images = self.terms.canvas and min(room.images, frames_left) <= 0 < whole_room.images
        if self.terms.may_shake and worth_keeping and not out_of_images:
            return self._attempt(start, cut, goal, Loss.SHAKE)
        return None

    def _rewrite(self, goal: int) -> Plan | None:
        terms, cut = self.terms, self.preferred_cut()
        for start in self.fresh_starts:
            if start.kept and start.kept[0].last_frame and self._around(start, cut).tokens > goal * 0.85:
                continue
            if self.base and self.base.segments and terms.may_fold and not terms.fill:
                share = self._rewrite_share(start, cut, goal)
                floor = max(self._floor() + self.tail_size(cut).tokens, self._around(start, cut).tokens)
                low = int(floor + (goal - floor) * share)
                if plan := self._attempt(start, cut, low, Loss.FOLD_EARLY, limit_share=_REWRITE_SHARE):
                    return plan
            if plan := self._lossless(start, cut, goal) or self._lossy(start, cut, goal):
                return plan
        return self._headless(goal)

    def _rewrite_share(self, start: Start, cut: int, goal: int) -> float:
        """Of the sealed part's room. Some is left free only if that would let the next pass append.

        Where frames save little, one pass's new blocks need most of the room, and leaving any would only lose history.
        """
        freed = self.room(start, cut, goal).tokens * (1 - _REWRITE_SHARE)
        next_segment = (self.terms.trigger - goal + freed) * self._packer(start, cut).compression()
        return _REWRITE_SHARE if next_segment <= freed else 1

    def _lossless(self, start: Start, preferred: int, goal: int) -> Plan | None:
        if not self.terms.fill and self.terms.may_shake:
            return self._attempt(start, preferred, goal, Loss.NONE)
        cuts = [cut for cut in self.cuts if self.terms.fill or cut >= preferred]
        return self._first_fit(start, cuts, goal, Loss.NONE)

    def _lossy(self, start: Start, preferred: int, goal: int) -> Plan | None:
        if not self.terms.may_shake:
            return None
        plan = self._first_fit(start, [cut for cut in self.cuts if cut >= preferred], goal, Loss.SHAKE)
        if plan is None and self.terms.may_fold:
            return self._attempt(start, self.cuts[-1], goal, Loss.FOLD)
        return plan

    def _first_fit(self, start: Start, cuts: list[int], goal: int, loss: Loss) -> Plan | None:
        """With the longest tail that leaves room. Estimates find it; if it fails exactly, later cuts are tried."""

        def fits(cut: int) -> bool:
            room = self.room(start, cut, goal)
            return min(room) >= 0 and self._packer(start, cut).estimate(room, loss) <= room.tokens

        place = 0 if fits(cuts[0]) else bisect_left(cuts, True, hi=len(cuts) - 1, key=fits)
        for step in (0, 1, 3, 8, len(cuts)):
            plan = self._attempt(start, cuts[min(place + step, len(cuts) - 1)], goal, loss)
            if plan or place + step >= len(cuts) - 1:
                break
        return plan

    def _attempt(
        self,
        start: Start,
        cut: int,
        goal: int,
        loss: Loss,
        typed_budget: int | None = None,
        *,
        limit_share: float = 1,
        unchecked: bool = False,
    ) -> Plan | None:
        if cut == 0:
            return self._headless(goal)
        room, packer = self.room(start, cut, goal), self._packer(start, cut, typed_budget)
        room = Room(room.tokens, round(room.images * limit_share), int(room.bytes * limit_share))
        draft = packer.barest() if unchecked else packer.pack(room, loss)
        return self.finish(start, cut, draft) if draft else None

    def _headless(self, goal: int) -> Plan | None:
        """No record at all, where the edits to the tail are enough."""
        size = total([self.terms.fixed, self.tail_size(0)])
        fits = self.cuts[0] == 0 and size.tokens <= goal and not self.terms.excess(size)
        return Plan(self.tail(0), (), None, "", 0, size) if fits else None

    def _packer(self, start: Start, cut: int, typed_budget: int | None = None) -> Packer:
        typed_budget = self.terms.typed_budget if typed_budget is None else typed_budget
        candidates = self.maker.between(start.index, cut, typed_budget)
        last_frame = max((segment.last_frame for segment in start.kept), default=0)
        terms = self.terms
        if terms.max_frames is not None:
            terms = replace(terms, max_frames=terms.max_frames - sum(len(segment.frames) for segment in start.kept))
        return Packer(candidates, self.maker, self._finder, terms, last_frame)

    def _cut_last_round(self, goal: int, *, for_old: bool = True) -> None:
        """The last round may have what old history does not need once shaken, and always half of the room."""
        terms, cut = self.terms, self.cuts[-1]
        if not terms.may_shake:
            return
        self._edits = self.base.tail.edits if self.base else ()
        size, room = self.tail_size(cut), goal - self._floor()
        excess = terms.excess(total([terms.fixed, size]))
        if size.tokens <= room // 2 and not excess:
            return
        start = self.fresh_starts[-1]
        old = self._packer(start, cut).estimate(Room(room, terms.limits.images, terms.limits.request_bytes), Loss.SHAKE)
        old_need = min(max(0.0, old - self._must_tokens()) * 1.05, room / 2) if for_old else 0
        over = size.tokens - (room - int(old_need))
        if excess and excess[0] == "bytes":
            over = max(over, size.tokens - size.tokens * terms.limits.request_bytes // (2 * size.bytes))
        if excess or (over > 0 and not self._draw_last_round(size.tokens - over)):
            self._edits = self._cut(over, drop_media=bool(excess))

    def _draw_last_round(self, most_tokens: int) -> bool:
        """Sends the last round's large results as frames, if that makes it small enough without a cut."""
        terms, cut, earlier = self.terms, self.cuts[-1], self._edits
        blocks = self.history.blocks_between(cut, len(self.history.messages))
        if not terms.canvas or terms.max_frames is not None or any(edit.message_index >= cut for edit in earlier):
            return False
        if sum(len(block.text) for block in blocks) / terms.canvas.chars_per_token > most_tokens:
            return False
        self._edits += drawn_results(self.history, cut, {block.tool for block in blocks}, terms)
        size = self.tail_size(cut)
        if size.tokens > most_tokens or terms.excess(total([terms.fixed, size, size])):
            self._edits = earlier
        return self._edits is not earlier

    def _cut(self, excess_tokens: int, *, drop_media: bool = False) -> tuple[Edit, ...]:
        cut = self.cuts[-1]
        earlier = self.base.tail.edits if self.base else ()
        # Results edited earlier are cut afresh from their originals, so what those edits saved must be saved again.
        saved = sum(e.decision.tokens_before - e.decision.tokens_after for e in earlier if e.message_index >= cut)
        blocks = self.history.blocks_between(cut, len(self.history.messages))
        edits = cut_results(blocks, self.terms, excess_tokens + saved, drop_media=drop_media)
        return (*(edit for edit in earlier if edit.message_index < cut), *edits)

    def _tail_is_short(self, cut: int) -> bool:
        size = self.tail_size(cut)
        crowded = size.images * 2 > self.terms.image_cap(size) or size.bytes * 2 > self.terms.limits.request_bytes
        return size.tokens <= self.terms.tail and not crowded and not self.terms.excess(size)

    def _floor(self) -> int:
        """What no pass can shrink, leaving the tail aside."""
        start, cut = self.fresh_starts[-1], self.cuts[-1]
        folded_note = 80
        return self._around(start, cut).tokens - self.tail_size(cut).tokens + self._must_tokens() + folded_note

    def _must_tokens(self) -> int:
        blocks, musts = self.history.blocks_between(0, self.cuts[-1]), self.maker.musts
        return sum(self.maker.of(block, musts[block.number]).text_tokens for block in blocks if block.number in musts)

    def _around(self, start: Start, cut: int) -> Size:
        """The whole request but for the new segment."""
        terms = self.terms
        texts = [
            wording.guide(terms.recall_tool),
            f"{ending(self._last_number(cut), _COSTLY_REF)}\n{self._closing(cut)}",
        ]
        texts += [wording.LEGEND] * any(map(has_frames, start.kept))
        own = [Size(MESSAGE_FRAMING_TOKENS + 2), *(piece_size(text, terms) for text in texts)]
        return total([terms.fixed, self.tail_size(cut), *own, *map(self._segment_size, start.kept)])

    def _segment_size(self, segment: Segment) -> Size:
        meter, key = self.terms.meter, id(segment)
        if key not in self._sizes:
            self._sizes[key] = total(map(meter.part, segment_parts(segment, self.terms.codec.name, meter.profile)))
        return self._sizes[key]

    def _last_number(self, cut: int) -> int:
        return self.history.first_number - 1 + len(self.history.blocks_between(0, cut))

    def _closing(self, cut: int) -> str:
        latest, record = self.maker.latest_request, self.history.record
        if latest:
            lines = [wording.live_request(latest.number if latest.message_index < cut else None)]
        else:
            lines = [wording.live_request(max(record.entries("user"), default=None) if record else None)]
        if self._plan and self._plan[0] <= self._last_number(cut):
            number, text = self._plan
            most_chars = max(400, int(self.terms.budget * _PLAN_SHARE * 2))
            if len(text) > most_chars:
                block = self.history.blocks[number - self.history.first_number]
                text = wording.cut_text(block, text, most_chars, self.terms.recall_tool)
            age = ", from before the live request" if latest and latest.number > number else ""
            lines.append(wording.entry(f"#{number} plan, the agent's latest{age}", text))
        elif record and not self._plan:
            lines += record.entries("plan").values()
        return "\n".join(lines)

    def _a_pin_is_sealed_away(self) -> bool:
        decisions = (
            decision for segment in (self.base.segments if self.base else ()) for decision in segment.decisions
        )
        return any(self.maker.musts.get(d.number) == "pinned" and d.fate is not Fate.TEXT for d in decisions)
