"""What takes the place of the blocks that are gone: a digest, a note, or room for a summary yet to be written."""

from dataclasses import dataclass, replace

import numpy as np

from snapframes.frames.layout import Canvas
from snapframes.plan import wording
from snapframes.plan.digest import digest, facts_of
from snapframes.plan.draft import Draft
from snapframes.plan.options import SHARE, Options
from snapframes.plan.outlines import Outline
from snapframes.plan.settings import Allowed, PassSettings, Removal, StandIn
from snapframes.plan.solver import Room, Solution
from snapframes.plan.state import Decision, Fact, Fate, Step
from snapframes.plan.summaries import longest_within, room_for, summary_tokens, with_summary
from snapframes.transcript.history import History

_HEADING_TOKENS = 70
# A token of text takes at most about this many bytes on the wire.
_TOKEN_BYTES = 12


@dataclass(frozen=True, slots=True)
class Vacancy:
    """Room for a text of `text_tokens` that stands for the messages before `end`. It may be drawn on `canvas`."""

    end: int
    text_tokens: int
    canvas: Canvas | None

    @property
    def tokens(self) -> int:
        """The most that the text will cost."""
        return room_for(self.text_tokens, self.canvas)


class StandIns:
    """For one outline."""

    def __init__(
        self, history: History, outline: Outline, options: Options, room: Room, settings: PassSettings, allowed: Allowed
    ) -> None:
        self._history, self._outline, self._options = history, outline, options
        self._room, self._settings, self._allowed = room, settings, allowed
        self._canvas = options.ladder[-1].canvas if options.ladder and room.frames > 0 else None
        self._free_tokens = max(0.0, room.tokens - options.protected_tokens - _HEADING_TOKENS)
        # An earlier summary stays while no new one is written, unless it would crowd out everything else.
        earlier = outline.start.summary if allowed.stand_in is not StandIn.NOTE else None
        cost = summary_tokens(earlier, history, settings) if earlier else 0
        cost = room_for(cost, self._canvas if earlier and earlier.text else None)
        fits = cost <= self._free_tokens * settings.tuning.largest_share
        self._earlier, self._earlier_tokens = (earlier, cost) if fits else (None, 0)
        self._facts: list[Fact] | None = None

    def reserve(self, gone_tokens: float) -> int:
        """Return the tokens to set aside, given what the blocks that go in this pass would have cost."""
        tuning, start = self._settings.tuning, self._outline.start
        if not (gone_tokens or start.gone):
            return 0
        if self._allowed.stand_in is StandIn.NOTE:
            return _HEADING_TOKENS
        if self._allowed.stand_in is StandIn.WRITTEN:
            share = tuning.single_run_summary_share if self._settings.fill else tuning.summary_share
            most = max(tuning.shortest_summary_tokens, min(share * self._outline.goal, self._free_tokens))
            return max(self._earlier_tokens, min(room_for(self._allowed.written_tokens, self._canvas), int(most)))
        most = (self._free_tokens - self._earlier_tokens) * tuning.digest_share
        listed = most if start.gone else min(most, gone_tokens * tuning.digest_cost)
        return self._earlier_tokens + _HEADING_TOKENS + int(listed)

    def tokens_used(self, solution: Solution) -> int:
        """Return how much of its reserve a solution needs. A digest may have less to say than there is room for."""
        if self._allowed.stand_in is not StandIn.DIGEST or not solution.stand_in_tokens:
            return solution.stand_in_tokens
        return self._earlier_tokens + self._settings.meter.text(self._digest(solution)[0])

    def added_to(self, draft: Draft, solution: Solution, spare: Room) -> tuple[Draft, Vacancy | None]:
        """Return the draft with what stands for its gone blocks. `spare` is the room beyond the solution's reserve."""
        start, stand_in = self._outline.start, self._allowed.stand_in
        loses_more = not solution.choice[SHARE].all()
        if not (loses_more or start.gone):
            return draft, None
        earlier_gone = start.gone if self._earlier else map(_as_noted, start.gone)
        decisions = sorted((*earlier_gone, *draft.decisions), key=lambda decision: decision.number)
        draft = replace(draft, decisions=tuple(decisions))
        is_covered = self._earlier and not loses_more and self._allowed.removal is not Removal.ALL
        if stand_in is StandIn.WRITTEN and not is_covered:
            return self._with_vacancy(draft, spare._replace(tokens=solution.stand_in_tokens + max(0, spare.tokens)))
        if stand_in is StandIn.NOTE:
            noted = tuple(_as_folded(decision) if decision.is_gone else decision for decision in decisions)
            note = wording.folded_note([decision for decision in noted if decision.is_gone], self._settings.recall_tool)
            return replace(draft.followed_by(note), decisions=noted), None
        if self._earlier:
            draft = with_summary(draft, self._earlier, "", self._canvas, self._history, self._settings)
        text, facts = self._digest(solution)
        return replace(draft.followed_by(text), facts=facts), None

    def _digest(self, solution: Solution) -> tuple[str, tuple[Fact, ...]]:
        """Return the digest of the gone blocks that no summary stands for."""
        start, blocks = self._outline.start, self._options.blocks
        summarised_to = self._history.last_number(self._earlier.end) if self._earlier else 0
        newly_gone = [blocks[index].number for index in np.flatnonzero(solution.choice[SHARE] == 0).tolist()]
        gone = sorted(n for n in (*(decision.number for decision in start.gone), *newly_gone) if n > summarised_to)
        if not gone:
            return "", ()
        if self._facts is None:
            self._facts = facts_of(self._history, blocks, gone[-1])
        numbers = set(gone)
        facts = [fact for fact in (*start.facts, *self._facts) if fact.number in numbers]
        return digest(self._history, gone, facts, solution.stand_in_tokens - self._earlier_tokens, self._settings)

    def _with_vacancy(self, draft: Draft, spare: Room) -> tuple[Draft, Vacancy]:
        end = min(self._outline.cut, self._history.cuts[-1])
        # A summary stops before the last round, so it cannot stand for what was removed from that.
        summarised_to = self._history.last_number(end)
        later = [
            decision.number for decision in draft.decisions if decision.is_gone and decision.number > summarised_to
        ]
        heading = wording.digest_heading(later, self._settings.recall_tool) if later else ""
        canvas = self._canvas if draft.sheets and min(spare.images, spare.frames) > 1 else None
        # A text that is not much shorter than its source is not worth the loss.
        source_tokens = sum(decision.tokens_before for decision in draft.decisions if decision.is_gone)
        worthwhile = max(self._settings.tuning.shortest_summary_tokens, source_tokens // 2)
        most = min(self._allowed.written_tokens, worthwhile, max(0, spare.bytes) // _TOKEN_BYTES)
        text_tokens = longest_within(spare.tokens - self._settings.meter.text(heading), most, canvas)
        return draft.followed_by(heading), Vacancy(end, text_tokens, canvas)


def _as_noted(decision: Decision) -> Decision:
    """Return the decision on a block whose summary is no longer sent."""
    return _as_folded(decision) if decision.fate is Fate.SUMMARY else decision


def _as_folded(decision: Decision) -> Decision:
    reason = "oldest rounds folded"
    return replace(decision, fate=Fate.NOTE, reason=reason, step=Step.FOLDING, tokens_as_text=0, tokens_after=0)
