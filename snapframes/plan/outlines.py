"""Everything about a pass but its new segment: which sealed segments stay, where the tail starts, and the room left."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from snapframes.plan import wording
from snapframes.plan.protections import affordable, essentials
from snapframes.plan.record import (
    inherited_segments,
    last_output_entries,
    live_request_lines,
    pieces_size,
    todo_entries,
)
from snapframes.plan.settings import Allowed, PassSettings, Removal
from snapframes.plan.solver import Room
from snapframes.plan.state import Attachment, Decision, Fact, Fate, Origin, Pass, Protection, Segment, Tail
from snapframes.plan.summaries import Summary, summary_in
from snapframes.plan.tail import tail_from, tail_messages
from snapframes.tokens.meter import MESSAGE_FRAMING_TOKENS, Size, total
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind
from snapframes.transcript.record import ending

# No real reference is estimated higher than this one.
_COSTLY_REF = "0f" * 6


@dataclass(frozen=True, eq=False)
class Start:
    """The sealed segments to keep, and the first message that they do not cover.

    A rewrite takes over what earlier passes removed and what stands for it. That keeps its work in proportion to the
    budget, however long the history is.
    """

    kept: tuple[Segment, ...]
    index: int
    appends: bool = False
    gone: tuple[Decision, ...] = ()
    facts: tuple[Fact, ...] = ()
    summary: Summary | None = None

    @property
    def drops_a_record(self) -> bool:
        return not self.appends and bool(self.kept) and self.kept[0].origin is Origin.DROPPED


@dataclass(frozen=True, slots=True)
class Outline:
    """`goal` is the size that the whole request must not exceed."""

    start: Start
    cut: int
    goal: int
    # Whether to leave room for later passes to append.
    looks_ahead: bool = False
    # As a last resort, the closing lines do without the agent's plan and any excerpt.
    is_bare: bool = False


def _frame_count(segment: Segment) -> int:
    """The frames of a record whose archive is gone are known only as images."""
    if segment.origin is Origin.INHERITED:
        return sum(isinstance(piece, Attachment) and piece.media.is_image for piece in segment.pieces)
    return len(segment.frames)


class Surroundings:
    """Answers the planner's questions about one history. It changes nothing, and remembers what it has measured."""

    def __init__(self, history: History, base: Pass | None, settings: PassSettings, allowed: Allowed) -> None:
        self.history, self._base, self._settings, self._allowed = history, base, settings, allowed
        self._earlier_tail = base.tail if base else Tail()
        first = max(self._earlier_tail.cut, 1 if history.record else 0)
        self.cuts = [first, *history.cuts[bisect_left(history.cuts, first + 1) :]]
        self._tails: dict[int, tuple[Tail, Size]] = {}
        self.kept_size = cache(self._measure_kept)
        self._record_size = cache(self._measure_record)

    @cached_property
    def protections(self) -> dict[int, Protection]:
        history, settings = self.history, self._settings
        needed = essentials(history, settings)

        def is_old(block: Block) -> bool:
            return block.message_index < self.cuts[-1] and block.number not in needed

        room = settings.budget - self._record_size(self.cuts[-1]).tokens - settings.fixed.tokens - self._tokens(needed)
        typed_room = settings.typed_budget
        if self._allowed.removal is Removal.ALL:
            typed_room = min(typed_room, settings.target // 2)
        return affordable(history, is_old, settings, self._allowed, room, self._last_round_tokens, typed_room) | needed

    @cached_property
    def starts(self) -> list[Start]:
        """Return where a new segment can start, the one that keeps most of the cache first."""
        fresh, base = self._fresh_starts(), self._base
        if self._allowed.removal is Removal.ALL:
            return fresh[-1:]
        if base is None or not base.segments or self._lacks_an_essential(base):
            return fresh
        return [Start(base.segments, base.tail.cut, appends=True), *fresh]

    def cut_for(self, tail_tokens: int) -> int:
        """Return the cut that leaves the longest tail within this size and half of the route's limits."""

        def is_short(cut: int) -> bool:
            size, limits = self.tail(cut)[1], self._settings.limits
            crowds = size.images * 2 > self._settings.image_cap(size) or size.bytes * 2 > limits.request_bytes
            return size.tokens <= tail_tokens and not crowds and not self._settings.route_violation(size)

        # The search starts from the end, so that it never measures much more than the tail.
        reach = 1
        while reach < len(self.cuts) and is_short(self.cuts[-reach]):
            reach *= 2
        near = self.cuts[-reach:]
        return near[bisect_left(near, True, hi=len(near) - 1, key=is_short)]

    @cached_property
    def can_seal_last_round(self) -> bool:
        """A round whose calls are still running must stay where their results can follow it."""
        blocks = self.history.blocks_between(self.cuts[-1], len(self.history.messages))
        answered = {id(block.call) for block in blocks if not block.part.running}
        is_open = any(block.part.is_call and id(block.part) not in answered for block in blocks)
        return bool(self._last_round_output) and not is_open and self.history.messages[-1].role != "assistant"

    @cached_property
    def last_round_is_large(self) -> bool:
        """Whether sealing the last round could spare much of the history."""
        usual = max(self._settings.tuning.paste_tokens, self._settings.tuning.tail * self._settings.trigger)
        return self.can_seal_last_round and self._tokens(block.number for block in self._last_round_output) > usual

    @cached_property
    def last_round_is_oversized(self) -> bool:
        """Whether the last round must be sealed, since it breaks a limit or would crowd out the history."""
        settings, tuning = self._settings, self._settings.tuning
        if not self.can_seal_last_round:
            return False
        if settings.route_violation(total([settings.fixed, self.tail(self.cuts[-1])[1]])):
            return True
        output = self._tokens(block.number for block in self._last_round_output)
        room = settings.budget - self._floor - (self._last_round_tokens - output)
        if output > room * tuning.largest_share:
            return True
        # A run that goes on can raise its goal only so far. Beyond that, history would be deleted for good.
        can_be_drawn = self._allowed.draws and bool(settings.ladder) and not settings.fill and self.last_round_is_large
        extra = self.last_round_above(settings.short_tail or settings.tail)
        return can_be_drawn and self.goal(extra) < self.goal() + extra

    def last_round_above(self, tail_tokens: int) -> int:
        """Return by how much the last round exceeds a tail of this size. A tail of none is taken for a short one."""
        usual = tail_tokens or int(self._settings.tuning.short_tail * self._settings.trigger)
        return max(0, self._last_round_tokens - usual)

    def goal(self, extra_tokens: int = 0) -> int:
        """Return the target, raised where what cannot shrink would eat it, and by `extra_tokens` up to a limit.

        The model has not read the last round yet, so a large one gets such extra room.
        """
        settings, tuning = self._settings, self._settings.tuning
        # What can shrink keeps most of the target, or at least the target's share of all that the floor leaves.
        share_of_rest = (settings.trigger - self._floor) * settings.target / settings.trigger
        goal = max(settings.target, self._floor + min(settings.target * tuning.least_free_share, share_of_rest))
        goal = max(goal, min(goal + extra_tokens, tuning.raised_target * settings.trigger))
        return min(int(goal), settings.budget)

    def room(self, outline: Outline) -> Room:
        settings, around = self._settings, self.size_around(outline)
        if settings.route_violation(around):
            return Room(-1, -1, -1, -1)
        usable = 1 if settings.fill or outline.goal >= settings.budget else 1 - settings.tuning.limit_reserve
        images = max(0, round(settings.image_cap(around) * usable + 0.01) - around.images)
        frames = images
        if settings.max_frames is not None:
            frames = max(0, settings.max_frames - sum(map(_frame_count, outline.start.kept)))
        size_bytes = int(settings.limits.request_bytes * usable) - around.bytes
        return Room(outline.goal - around.tokens, images, size_bytes, frames)

    def size_around(self, outline: Outline) -> Size:
        """Return the size of the whole request but for the new segment."""
        start, cut, settings = outline.start, outline.cut, self._settings
        record = self._record_size(cut, is_bare=outline.is_bare) if cut else Size()
        return total([settings.fixed, self.tail(cut)[1], record, self.kept_size(start)])

    def tail(self, cut: int) -> tuple[Tail, Size]:
        if cut not in self._tails:
            settings, messages = self._settings, self.history.messages
            tail = tail_from(self.history, cut, self._earlier_tail, settings)
            sent = tail_messages(messages, tail, settings.codec, settings.frame_detail)
            self._tails[cut] = tail, settings.meter.messages(message for _, message in sent)
        return self._tails[cut]

    def closing(self, cut: int, *, is_bare: bool = False) -> str:
        """Return what follows the record's last line: the live request, and the agent's plan if it left the tail."""
        lines = live_request_lines(self.history, cut)
        if not is_bare:
            lines += [entry for number, entry in self._todo if number <= self.history.last_number(cut)]
        if not is_bare and cut > self.cuts[-1] and self._allowed.draws and self._settings.ladder:
            lines += self._last_output
        return "\n".join(lines)

    def undecided_blocks(self, start: Start) -> list[Block]:
        """Return the blocks from the start on, those of the tail included, that a new segment could show."""
        gone = {decision.number for decision in start.gone}
        blocks = self.history.blocks_between(start.index, len(self.history.messages))
        return [block for block in blocks if block.number not in gone and block.kind is not Kind.SYSTEM]

    @cached_property
    def _todo(self) -> list[tuple[int, str]]:
        return todo_entries(self.history, self._settings)

    @cached_property
    def _last_output(self) -> list[str]:
        return last_output_entries(self.history, len(self.history.messages), self._settings)

    @cached_property
    def _last_round_output(self) -> list[Block]:
        blocks = self.history.blocks_between(self.cuts[-1], len(self.history.messages))
        return [block for block in blocks if block.number not in self.protections and block.kind is not Kind.SYSTEM]

    @cached_property
    def _last_round_tokens(self) -> int:
        return self.tail(self.cuts[-1])[1].tokens

    @cached_property
    def _floor(self) -> int:
        """Return the tokens that no pass can shrink, leaving the tail aside."""
        last_number = self.history.last_number(self.cuts[-1])
        protected = self._tokens([number for number in self.protections if number <= last_number])
        return self._settings.fixed.tokens + self._record_size(self.cuts[-1]).tokens + protected

    def _tokens(self, numbers: Iterable[int]) -> int:
        blocks, meter = map(self.history.block, numbers), self._settings.meter
        return sum(meter.parts(self.history.messages[b.message_index])[b.part_index].tokens for b in blocks)

    def _measure_kept(self, start: Start) -> Size:
        legend = [wording.LEGEND] if any(segment.has_frames for segment in start.kept) else []
        return pieces_size([*legend, *(piece for segment in start.kept for piece in segment.pieces)], self._settings)

    def _measure_record(self, cut: int, *, is_bare: bool = False) -> Size:
        """Return the size of the record's guide and closing lines."""
        closing = f"{ending(self.history.last_number(cut), _COSTLY_REF)}\n{self.closing(cut, is_bare=is_bare)}"
        texts = pieces_size([wording.guide(self._settings.recall_tool), closing], self._settings)
        return total([texts, Size(MESSAGE_FRAMING_TOKENS + 2)])

    def _fresh_starts(self) -> list[Start]:
        base, record, meter = self._base, self.history.record, self._settings.meter
        segments = [segment for segment in base.segments if segment.origin is Origin.PLANNED] if base else []
        summary = summary_in(segments, self.history)
        gone, facts = [], []
        # With a larger budget than the last pass had, all of the history is weighed again.
        if base and self._settings.budget <= base.budget:
            decisions, protected = (
                (decision for segment in segments for decision in segment.decisions),
                self.protections,
            )
            gone = [decision for decision in decisions if decision.is_gone and decision.number not in protected]
            facts = [fact for segment in segments for fact in segment.facts]
        heads: list[tuple[Segment, ...]] = [()]
        if record:
            whole, dropped = inherited_segments(record, meter)
            is_readable = meter.profile.billing is not None or not any(part.media for part in record.sealed)
            may_drop = self._allowed.removal is not Removal.NOTHING or not is_readable
            heads = [(segment,) for segment, usable in ((whole, is_readable), (dropped, may_drop)) if usable]
        return [Start(kept, len(kept), False, tuple(gone), tuple(facts), summary) for kept in heads]

    def _lacks_an_essential(self, base: Pass) -> bool:
        """Return whether a block that must now be text, such as a new pin, was sealed in another form."""
        kinds = (Protection.PINNED, Protection.LATEST_REQUEST, Protection.INSTRUCTIONS)
        sealed = (base.decisions.get(number) for number, why in self.protections.items() if why in kinds)
        return any(decision and not decision.protection and decision.fate is not Fate.TEXT for decision in sealed)
