"""Plans one pass, as a pure function that draws nothing.

The solver is asked for a few outlines: appending or rewriting, and with a long tail or a short one. The first that
deletes nothing wins. If each must delete, the one of most value wins, after the price of the cache that it breaks.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from snapframes.errors import CannotFitError
from snapframes.plan import wording
from snapframes.plan.draft import Draft, Drafter, Shown
from snapframes.plan.exact_strings import strings_shares
from snapframes.plan.need import need_per_char
from snapframes.plan.options import ATTACHED, SHARE, Floats, Options
from snapframes.plan.outlines import Outline, Start, Surroundings
from snapframes.plan.record import pieces_size
from snapframes.plan.settings import Allowed, Limit, PassSettings, Removal, StandIn
from snapframes.plan.solver import Correction, Room, Solution, Solver, Task
from snapframes.plan.stand_ins import StandIns, Vacancy
from snapframes.plan.state import Fate, Origin, Pass, Segment, Tail
from snapframes.plan.summaries import Summary, with_summary
from snapframes.plan.sums import weighted_sum
from snapframes.tokens.meter import Size, total
from snapframes.transcript.history import Block, History

# Estimates are corrected by exact prices up to this many times, or until they would change what is shown by less than
# this share and this many characters.
_ATTEMPTS, _ATTEMPTS_TO_FILL = 12, 3
_SETTLED_SHARE, _SETTLED_CHARS = 0.01, 8000
# After each attempt that turns out too large, the next aims lower by this share, doubling each time.
_MARGIN = 0.001
_FAR_ABOVE = 1.5


@dataclass(frozen=True, slots=True)
class Plan:
    """Each block's fate, before a pixel is drawn. `size` is the whole request's, with any vacancy filled."""

    tail: Tail
    kept: tuple[Segment, ...]
    draft: Draft | None
    # What follows the closing line's reference: the live request and the agent's plan.
    closing: str
    last_number: int
    size: Size
    vacancy: Vacancy | None = None


@dataclass(frozen=True, slots=True)
class _Candidate:
    outline: Outline
    solution: Solution
    is_lossy: bool = False
    # It exceeds the target in place of deleting, so nothing else may use the room up to its goal.
    is_stretched: bool = False


@dataclass(frozen=True, slots=True)
class _Trial:
    """A candidate laid out. `spare` is the room left for its exact strings, and `chars` is how much it shows."""

    candidate: _Candidate
    shown: Shown
    chars: float
    spare: Room
    fits: bool
    correction: Correction

    def is_settled(self, chars: float, candidate: _Candidate) -> bool:
        """Return whether another candidate, which shows `chars`, is too like this one to be worth laying out."""
        return candidate.is_lossy and abs(chars - self.chars) <= min(self.chars * _SETTLED_SHARE, _SETTLED_CHARS)


def plan_pass(history: History, base: Pass | None, settings: PassSettings, allowed: Allowed) -> Plan | None:
    """Return None if the options allowed cannot reach the goal. If they allow removing anything, raise instead."""
    return _Planner(history, base, settings, allowed).plan()


def plan_unchanged(history: History, base: Pass | None, settings: PassSettings) -> Plan | None:
    """Return a plan that takes no new blocks and only renews the tail, or None if that breaks a limit."""
    around = Surroundings(history, base, settings, Allowed())
    if history.record and not (base and base.segments):
        return None
    outline = Outline(Start(base.segments if base else (), around.cuts[0], appends=True), around.cuts[0], 0)
    size, cut = around.size_around(outline), outline.cut
    plan = Plan(around.tail(cut)[0], outline.start.kept, None, around.closing(cut), history.last_number(cut), size)
    return None if settings.violation(size) else plan


def filled(plan: Plan, summary: Summary, files: str, history: History, settings: PassSettings) -> Plan:
    """Return the plan with a summary, and a list of files, in its vacancy."""
    assert plan.draft and plan.vacancy
    draft = with_summary(plan.draft, summary, files, plan.vacancy.canvas, history, settings)
    before, after = plan.draft.size(settings), draft.size(settings)
    unused = Size(-plan.vacancy.tokens)
    size = total([plan.size, unused, after, Size(*(-amount for amount in before[:4]))])
    return replace(plan, draft=draft, size=size, vacancy=None)


class _Planner:
    def __init__(self, history: History, base: Pass | None, settings: PassSettings, allowed: Allowed) -> None:
        self._history, self._settings, self._allowed = history, settings, allowed
        self._around = Surroundings(history, base, settings, allowed)
        self._has_sealed = bool(base and base.segments)
        self._ladder = settings.ladder if allowed.draws else ()
        self._is_last_resort = allowed.removal in (Removal.AS_NEEDED, Removal.ALL)
        self._needs = cache(self._weigh)
        self._options = cache(self._list_options)
        self._stand_ins = cache(self._list_stand_ins)
        self._drafter = cache(lambda start, cut: Drafter(self._options(start, cut), settings))

    def plan(self) -> Plan | None:
        correction, misses = Correction(), 0
        best: _Trial | None = None
        for attempt in range(_ATTEMPTS):
            candidate = self._whole(correction) or self._lossy(correction)
            if candidate is None or (best and best.is_settled(self._chars(candidate), candidate)):
                break
            trial = self._try(candidate, correction)
            correction = trial.correction
            if not trial.fits:
                correction, misses = _with_margin(correction, candidate.outline.goal, _MARGIN * 2**misses), misses + 1
            elif best is None or trial.chars > best.chars:
                best = trial
            if best and (not best.candidate.is_lossy or attempt >= _ATTEMPTS_TO_FILL):
                break
        if best:
            return self._finished(best)
        return self._barest() if self._is_last_resort else None

    def _whole(self, correction: Correction) -> _Candidate | None:
        """Return the first outline in which nothing more is deleted."""
        hopeless: set[Start] = set()
        for outline, ask in self._whole_outlines():
            if outline.start in hopeless or min(self._around.room(outline)) < 0:
                continue
            if solution := self._solve(outline, correction, ask):
                candidate = _Candidate(outline, solution, is_stretched=ask is Solver.smallest_whole)
                return self._with_longest_tail(candidate, correction)
            # Weighing the blocks again for another cut takes long, and cannot help if they exceed the whole budget.
            smallest = self._solve(outline, correction, Solver.smallest)
            if smallest and smallest.tokens > self._settings.budget * _FAR_ABOVE:
                hopeless.add(outline.start)
        return None

    def _whole_outlines(self) -> Iterator[tuple[Outline, Callable[[Solver], Solution | None]]]:
        around, settings, end = self._around, self._settings, len(self._history.messages)
        starts = [start for start in around.starts if not start.drops_a_record] or around.starts
        has_lost = bool(starts[-1].gone) and self._allowed.removal is not Removal.ALL
        if has_lost and self._has_sealed:
            # What did not all fit before will not now, so only appending can delete nothing.
            starts = [start for start in starts if start.appends]
        cuts = [around.cut_for(settings.tail), around.cut_for(self._short_tail)]
        if self._allowed.written_to in around.cuts:
            cuts.insert(0, self._allowed.written_to)
        gives_way = self._allowed.removal is Removal.ALL or (settings.short_tail is not None and bool(self._ladder))
        raised_goal = around.goal(around.last_round_above(settings.tail))
        rounds = [(cuts, [cuts[-1], around.cuts[-1]] if gives_way else cuts[-1:], raised_goal)]
        if around.last_round_is_oversized or (self._ladder and around.last_round_is_large and not has_lost):
            rounds.append(([end], [end], around.goal()))
        for usual_cuts, shortest_cuts, goal in rounds:
            for start, cut in product(starts, dict.fromkeys(usual_cuts)):
                yield Outline(start, cut, goal, looks_ahead=self._has_sealed), Solver.whole
                if self._has_sealed:
                    yield Outline(start, cut, goal), Solver.smallest_whole
            # Once a run has outgrown its budget, a pass above the target would only bring the next one closer.
            for cut, start in product(dict.fromkeys(shortest_cuts), () if has_lost else starts):
                if self._densest_form(start) == len(self._ladder):
                    yield Outline(start, cut, max(goal, settings.ceiling)), Solver.smallest_whole

    def _with_longest_tail(self, found: _Candidate, correction: Correction) -> _Candidate:
        """A single run gives the tail all the room that the sharpest frames leave."""
        outline = found.outline
        if not (self._settings.fill and self._solve(outline, correction, Solver.at_best)):
            return found
        longer = [replace(outline, cut=cut) for cut in self._around.cuts if 0 < cut <= outline.cut] or [outline]
        place = bisect_left(
            longer, True, hi=len(longer) - 1, key=lambda each: bool(self._solve(each, correction, Solver.at_best))
        )
        solution = self._solve(longer[place], correction, Solver.at_best)
        return _Candidate(longer[place], solution) if solution else found

    def _lossy(self, correction: Correction) -> _Candidate | None:
        """Return the outline of most value, at the first cut and goal where any fits."""
        starts = self._around.starts
        if self._allowed.stand_in is StandIn.WRITTEN:
            # There is one summary, of everything, so it cannot be appended.
            starts = starts[-1:]
        frameless: _Candidate | None = None
        for shape in self._lossy_outlines():
            if frameless and shape.goal >= self._settings.budget:
                break
            outlines = [replace(shape, start=s, looks_ahead=shape.looks_ahead and not s.appends) for s in starts]
            solved = [(outline, self._solve(outline, correction, Solver.lossy)) for outline in outlines]
            if candidates := [_Candidate(outline, found, is_lossy=True) for outline, found in solved if found]:
                best = self._most_valuable(candidates)
                if not self._ladder or best.outline.start.kept or best.solution.forms.any():
                    return best
                # Under a flat price, a shorter tail may be all that one frame needs.
                frameless = frameless or best
        return frameless

    def _lossy_outlines(self) -> Iterator[Outline]:
        around, settings, end = self._around, self._settings, len(self._history.messages)
        start, cut = around.starts[-1], around.cut_for(self._short_tail)
        extra = around.last_round_above(self._short_tail)
        goal = around.goal(extra)
        if around.last_round_is_oversized:
            yield Outline(start, end, around.goal(int(extra * self._options(start, end).densities[-1])))
        else:
            # The short tail's room is set aside in full. Otherwise a budget that is just large enough for one more
            # round of it would have less for the frames.
            unused = max(0, (settings.short_tail or 0) - around.tail(cut)[1].tokens) if self._ladder else 0
            yield Outline(start, cut, goal - unused, looks_ahead=True)
            yield Outline(start, around.cuts[-1], goal)
        if self._is_last_resort:
            yield Outline(start, around.cuts[-1], settings.budget)
            yield self._barest_outline()

    def _most_valuable(self, candidates: list[_Candidate]) -> _Candidate:
        if len(candidates) == 1:
            return candidates[0]
        tuning = self._settings.tuning
        values = [self._value(candidate) for candidate in candidates]
        # The last one keeps least, so its segment shows what a token is worth.
        token_value = values[-1] / max(1.0, candidates[-1].solution.tokens)

        def worth(place: int) -> float:
            start = candidates[place].outline.start
            inherited = [piece for kept in start.kept if kept.origin is Origin.INHERITED for piece in kept.pieces]
            cached_worth = self._around.kept_size(start).tokens * tuning.cache_price
            inherited_worth = pieces_size(inherited, self._settings).tokens * tuning.inherited_worth
            return values[place] + token_value * (cached_worth + inherited_worth)

        return candidates[max(range(len(candidates)), key=worth)]

    def _value(self, candidate: _Candidate) -> float:
        """Return the need times fidelity of all that the record would show."""
        outline, solution = candidate.outline, candidate.solution
        value = self._options(outline.start, outline.cut).value(solution.forms, solution.choice)
        if not outline.start.appends:
            return value
        everything = self._options(self._around.starts[-1], outline.cut)
        sealed = {decision.number: decision for segment in outline.start.kept for decision in segment.decisions}
        form_of = {rung.name: form for form, rung in enumerate(self._ladder, 1)}
        choice, forms = np.zeros((3, len(everything.blocks))), np.zeros(len(everything.blocks), np.intp)
        for index, block in enumerate(everything.blocks):
            if decision := sealed.get(block.number):
                choice[SHARE, index] = decision.shown_chars / max(1, decision.chars)
                choice[ATTACHED, index] = decision.fate in (Fate.TEXT, Fate.FRAME)
                forms[index] = form_of.get(decision.shape, 0)
        return value + everything.value(forms, choice)

    def _solve(
        self, outline: Outline, correction: Correction, ask: Callable[[Solver], Solution | None]
    ) -> Solution | None:
        room = self._around.room(outline)
        return None if min(room) < 0 else ask(Solver(self._task(outline, room), self._settings, correction))

    def _task(self, outline: Outline, room: Room) -> Task:
        settings, tuning, options = self._settings, self._settings.tuning, self._options(outline.start, outline.cut)
        ahead_tokens = 0.0
        if outline.looks_ahead and not settings.fill and 0 < options.densities[-1] <= tuning.ahead_density:
            growth = max(0, settings.trigger - self._around.goal())
            ahead_tokens = min(growth * tuning.appends_ahead, room.tokens * tuning.ahead_share / options.densities[-1])
        return Task(
            options=options,
            room=room,
            stand_in_tokens=self._stand_ins(outline).reserve,
            legend_tokens=self._legend_size(outline).tokens,
            ahead_tokens=int(ahead_tokens),
            densest_form=self._densest_form(outline.start),
        )

    def _densest_form(self, start: Start) -> int:
        last_shape = next((segment.frames[-1].shape for segment in reversed(start.kept) if segment.frames), None)
        forms = (form for form, rung in enumerate(self._ladder, 1) if rung.name == last_shape)
        return next(forms, len(self._ladder))

    def _chars(self, candidate: _Candidate) -> float:
        options = self._options(candidate.outline.start, candidate.outline.cut)
        return weighted_sum(options.chars, candidate.solution.choice[SHARE])

    def _try(self, candidate: _Candidate, correction: Correction) -> _Trial:
        """Lay a candidate out, to learn its exact price and what the estimates got wrong."""
        outline, solution, settings = candidate.outline, candidate.solution, self._settings
        last_frame = max((segment.last_frame for segment in outline.start.kept), default=0)
        shown = self._drafter(outline.start, outline.cut).lay_out(solution.choice, solution.forms, last_frame)
        sheets, size = shown.draft.sheets, self._size(outline, shown.draft)
        stand_in = self._stand_ins(outline).tokens_used(solution)
        strings = sum(int(sheet.tokens * strings_shares(sheet.canvas, settings)[0]) for sheet in sheets)
        left = _left(self._around.room(outline), size, shown.draft)
        spare = left._replace(tokens=int(left.tokens - solution.ahead_tokens) - stand_in)

        form_of = {rung.canvas: form for form, rung in enumerate(self._ladder, 1)}
        factors = {form_of[s.canvas]: s.frames_used / solution.frames[form_of[s.canvas]] for s in sheets}
        written = pieces_size([piece for piece in shown.draft.pieces if isinstance(piece, str)], settings).tokens
        corrected = Correction(
            frames={**correction.frames, **factors},
            tokens=round(written + stand_in - solution.written_tokens - solution.stand_in_tokens),
            bytes=round(size.bytes - solution.bytes + correction.bytes),
        )
        return _Trial(
            candidate, shown, self._chars(candidate), spare, min(spare) >= 0 and spare.tokens >= strings, corrected
        )

    def _finished(self, trial: _Trial) -> Plan:
        """Return the trial as a plan, with each block's fate, the exact strings, and what stands for the rest."""
        outline, solution, spare = trial.candidate.outline, trial.candidate.solution, trial.spare
        drafter, history = self._drafter(outline.start, outline.cut), self._history
        later = history.blocks_between(outline.cut, len(history.messages))
        strings = drafter.exact_strings(trial.shown.draft, 0 if trial.candidate.is_stretched else spare.tokens, later)
        draft = replace(trial.shown.draft.followed_by(strings), decisions=drafter.decisions(trial.shown))
        spare = spare._replace(tokens=spare.tokens - self._settings.meter.text(strings))
        draft, vacancy = self._stand_ins(outline).added_to(draft, solution, spare)
        sizes = self._around.size_around(outline), self._size(outline, draft), Size(vacancy.tokens if vacancy else 0)
        return Plan(
            tail=self._around.tail(outline.cut)[0],
            kept=outline.start.kept,
            draft=draft if draft.pieces or vacancy else None,
            closing=self._around.closing(outline.cut, is_bare=outline.is_bare),
            last_number=history.last_number(outline.cut),
            size=total(sizes),
            vacancy=vacancy,
        )

    def _size(self, outline: Outline, draft: Draft) -> Size:
        return total([draft.size(self._settings), self._legend_size(outline) if draft.sheets else Size()])

    def _list_stand_ins(self, outline: Outline) -> StandIns:
        options, room = self._options(outline.start, outline.cut), self._around.room(outline)
        return StandIns(self._history, outline, options, room, self._settings, self._allowed)

    def _barest_outline(self) -> Outline:
        around = self._around
        cut = len(self._history.messages) if around.can_seal_last_round else around.cuts[-1]
        return Outline(around.starts[-1], cut, self._settings.budget, is_bare=True)

    def _barest(self) -> Plan:
        """Return the plan that gives up all that it may, or raise an error that names what cannot shrink."""
        settings, outline = self._settings, self._barest_outline()
        task = self._task(outline, self._around.room(outline))
        candidate = _Candidate(outline, Solver(task, settings, Correction()).barest())
        plan = self._finished(self._try(candidate, Correction()))
        violation = settings.violation(plan.size)
        if violation is None:
            return plan
        if violation.limit is not Limit.TOKENS:
            what = "the system prompt, tools, requests, pins and last round"
            raise CannotFitError({what: violation.amount}, violation.allowed, violation.limit.value)
        parts = {
            "system prompt and tools": settings.fixed.tokens,
            "last round": self._around.tail(outline.cut)[1].tokens,
        }
        for decision in plan.draft.decisions if plan.draft else ():
            if decision.protection:
                parts[decision.protection.value] = parts.get(decision.protection, 0) + decision.tokens_after
        if plan.vacancy:
            parts["the least that can stand for the old blocks"] = plan.vacancy.text_tokens
        parts["guide and notes"] = max(0, plan.size.tokens - sum(parts.values()))
        raise CannotFitError(parts, settings.budget)

    @property
    def _short_tail(self) -> int:
        short = self._settings.short_tail
        return self._settings.tail if short is None or not self._ladder else min(short, self._settings.tail)

    def _legend_size(self, outline: Outline) -> Size:
        """Room is left to explain every rung, since a summary may yet be drawn on the last."""
        canvases = (rung.canvas for rung in self._ladder)
        legend = [] if any(segment.has_frames for segment in outline.start.kept) else [wording.LEGEND]
        return pieces_size([*legend, *wording.missing_legend(outline.start.kept, canvases)], self._settings)

    def _weigh(self, start: Start) -> tuple[list[Block], Floats]:
        blocks, last_number = (
            self._around.undecided_blocks(start),
            self._history.last_number(len(self._history.messages)),
        )
        return blocks, need_per_char(blocks, last_number, self._settings.tuning.need)

    def _list_options(self, start: Start, cut: int) -> Options:
        blocks, need = self._needs(start)
        count = bisect_left(blocks, cut, key=lambda block: block.message_index)
        protections, removal = self._around.protections, self._allowed.removal
        return Options(self._history, blocks[:count], need[:count], protections, self._ladder, removal, self._settings)


def _left(room: Room, size: Size, draft: Draft) -> Room:
    frames = sum(len(sheet.pages) for sheet in draft.sheets)
    return Room(room.tokens - size.tokens, room.images - size.images, room.bytes - size.bytes, room.frames - frames)


def _with_margin(correction: Correction, goal: int, share: float) -> Correction:
    frames = {form: factor * (1 + share) for form, factor in correction.frames.items()}
    return Correction(frames, correction.tokens + int(goal * share) + 1, correction.bytes)
