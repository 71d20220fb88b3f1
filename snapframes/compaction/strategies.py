"""Runs a policy's strategies in turn, and returns the plan of the first that makes enough room."""

from contextlib import suppress
from dataclasses import replace

from snapframes.compaction import reasons
from snapframes.compaction.condensing import Condenser
from snapframes.compaction.situation import Situation
from snapframes.errors import CannotFitError
from snapframes.handoff.choice import choose
from snapframes.handoff.extraction import extract
from snapframes.plan.clearing import with_edits
from snapframes.plan.planner import Plan
from snapframes.plan.state import Pass
from snapframes.plan.summarised import SummaryKeepingPlanner, item_messages, summary_in
from snapframes.plan.terms import Terms
from snapframes.policies.policy import DROP, FRAMES, HANDOFF, OFF, SHAKE, SUMMARY
from snapframes.summary.calls import SummaryError
from snapframes.tokens.meter import total


class Chain:
    """For one turn. A local strategy may use all that the local ones before it did."""

    def __init__(self, now: Situation, focus: str = "", turns_left: int | None = None, *, dry: bool) -> None:
        self._now, self._policy, self._focus, self._turns_left = now, now.settings.policy, focus, turns_left
        self.condenser = Condenser(now, focus, dry=dry)
        # The strategy that made the last plan.
        self.strategy = ""
        # By strategy. One that failed is not tried again in this turn.
        self.failures: dict[str, str] = {}

    def plan(self, reason: str, terms: Terms, most_tokens: float) -> Plan | None:
        """A plan above `most_tokens` frees too little, so the next strategy is tried."""
        order, base = self._order(reason), self._now.current
        cannot_fit: CannotFitError | None = None
        for place, name in enumerate(order):
            if name == SHAKE and self._policy.clears_in_place:
                base = with_edits(base, self._now.clearing_edits(terms))
            # Frames and the shaking that follows them are weighed together, block by block.
            if name in self.failures or (order[place : place + 2] == [FRAMES, SHAKE] and self._shakes_by_need):
                continue
            try:
                plan = self._step(order[: place + 1], place == len(order) - 1, base, terms, most_tokens, reason)
            except SummaryError as error:
                self.failures[name] = f"the {name} failed: {error}"
            except CannotFitError as error:
                cannot_fit = error
            else:
                if plan and plan.size.tokens <= most_tokens:
                    self.strategy = FRAMES if name == SHAKE and plan.draft and plan.draft.pages else name
                    return plan
        if self._now.is_over and (plan := self._just_fitting(order, base, terms)):
            return plan
        if cannot_fit and not self.failures and self._now.is_over:
            raise cannot_fit
        return None

    @property
    def _shakes_by_need(self) -> bool:
        return not self._policy.clears_in_place

    def _order(self, reason: str) -> list[str]:
        order = list(self._policy.strategies)
        if reason == reasons.OLD_RESULTS:
            return [SHAKE]
        if reason in reasons.THRIFTY and (FRAMES in order or reason == reasons.COST):
            return [FRAMES] if FRAMES in order else []
        if self._policy.choose:
            places = sorted((order.index(SUMMARY), order.index(HANDOFF)))
            first = self._chosen()
            order[places[0]], order[places[1]] = first, SUMMARY if first == HANDOFF else HANDOFF
        if self._focus:
            # Whoever gives a focus is asking for a text that follows it.
            order.sort(key=lambda name: name not in (SUMMARY, HANDOFF))
        return order

    def _chosen(self) -> str:
        now = self._now
        again = summary_in(now.current, now.history) is not None
        if self._policy.choose == "hybrid":
            return HANDOFF if again else SUMMARY
        windows_left = None
        if self._turns_left is not None:
            turn_tokens = now.meter.messages(now.messages).tokens / max(1, len(now.history.cuts))
            windows_left = self._turns_left * turn_tokens / now.terms.trigger
        return choose(extract(now.history.blocks), windows_left, summarised_before=again)[0]

    def _step(
        self, tried: list[str], is_last: bool, base: Pass | None, terms: Terms, most_tokens: float, reason: str
    ) -> Plan | None:
        name, condenser = tried[-1], self.condenser
        if name in (SUMMARY, HANDOFF, DROP):
            step = {SUMMARY: condenser.summary, HANDOFF: condenser.handoff, DROP: condenser.drop}[name]
            return step(base, terms, most_tokens)
        if name == OFF:
            return None
        if name == FRAMES or self._shakes_by_need:
            return self._planner(tried, base, terms, may_fold=is_last).plan()
        planner = self._planner([], base, replace(terms, trigger=max(terms.trigger, terms.budget)), may_fold=False)
        plan = planner.unchanged()
        enough = reason == reasons.OLD_RESULTS or is_last or (plan and plan.size.tokens <= terms.target)
        return plan if enough else None

    def _planner(self, tried: list[str], base: Pass | None, terms: Terms, *, may_fold: bool) -> SummaryKeepingPlanner:
        may_shake = terms.may_shake and SHAKE in tried and self._shakes_by_need
        items = map(terms.meter.message, item_messages(base.segments if base else ()))
        terms = replace(
            terms,
            canvas=terms.canvas if FRAMES in tried else None,
            may_shake=may_shake,
            may_fold=terms.may_fold and may_shake and may_fold,
            fixed=total([terms.fixed, *items]),
        )
        return SummaryKeepingPlanner(self._now.history, base, terms)

    def _just_fitting(self, order: list[str], base: Pass | None, terms: Terms) -> Plan | None:
        """No strategy reached the goal, but a local one may still bring the request within the budget."""
        if order[-1] == SHAKE and self._shakes_by_need:
            return None
        roomy = replace(terms, trigger=terms.budget, target=terms.budget)
        for place, name in enumerate(order):
            if name in (FRAMES, SHAKE):
                with suppress(CannotFitError):
                    if plan := self._step(order[: place + 1], False, base, roomy, terms.budget, ""):
                        self.strategy = name
                        return plan
        return None
