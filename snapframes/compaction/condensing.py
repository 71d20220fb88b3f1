"""Writes the summary or handoff that a plan has left room for."""

from dataclasses import replace

from snapframes.compaction.conversation import Conversation
from snapframes.compaction.turn import Turn
from snapframes.handoff.extraction import file_list
from snapframes.handoff.making import handoff_text
from snapframes.plan.planner import Plan, filled, plan_pass
from snapframes.plan.record import ITEM_FORMAT, pieces_size
from snapframes.plan.settings import Allowed, PassSettings, Removal, StandIn
from snapframes.plan.stand_ins import Vacancy
from snapframes.plan.state import Pass
from snapframes.plan.summaries import Summary, summary_in, summary_pieces, summary_tokens
from snapframes.policies.triggers import tokens_of
from snapframes.summary.background import Preparation
from snapframes.summary.calls import ModelCall, SummaryError
from snapframes.summary.writing import Task, summarise
from snapframes.transcript.message import Kind

_FILE_LIST_LABEL_TOKENS = 20
_DRY_RUN = "no model was called: the summary is counted at its limit of {:,} tokens"


class Condenser:
    """For one turn. Each method gives no plan, and calls no model, if the request would stay above `most_tokens`."""

    def __init__(self, turn: Turn, conversation: Conversation, *, dry: bool) -> None:
        self._turn, self._conversation, self._policy, self._dry = turn, conversation, turn.settings.policy, dry
        focus, redact = turn.focus or self._policy.focus, turn.settings.redact
        self._focus = redact(focus) if focus and redact else focus
        self.calls: list[ModelCall] = []
        self.warnings: list[str] = []
        # Kept in case the pass must be planned again, so that it is not paid for twice.
        self._written: Summary | None = None

    def summary(self, base: Pass | None, sizes: PassSettings, most_tokens: float, *, draws: bool) -> Plan | None:
        """With `draws`, the summary stands only for what frames cannot hold. Otherwise it replaces every old block."""
        ready = self._written or self._prepared()
        allowed = replace(self.replacing_all(self._policy.summary_tokens), written_to=ready.end if ready else None)
        if draws:
            allowed = replace(allowed, draws=True, removal=Removal.AS_NEEDED)
        plan = plan_pass(self._turn.history, base, sizes, allowed)
        if plan is None or plan.vacancy is None or plan.size.tokens > most_tokens:
            return plan
        files = self._files(plan.vacancy)
        task = self._task(plan.vacancy, base, ready, files)
        if task.earlier and task.earlier.end == task.end and task.cost(task.earlier) <= task.most_tokens:
            summary = replace(task.earlier, kind="summary")
        elif self._dry:
            summary = _filler(task)
            self.warnings.append(_DRY_RUN.format(plan.vacancy.text_tokens))
        else:
            assert self._turn.settings.summarizer is not None
            summary = self._written = summarise(task, self._turn.settings.summarizer, self.calls)
        return filled(plan, summary, files, self._turn.history, sizes)

    def handoff(self, base: Pass | None, sizes: PassSettings, most_tokens: float) -> Plan | None:
        """Plan a fresh window: the handoff record, and the last round so that the request stays valid."""
        sizes = replace(sizes, tail=0, fill=False)
        plan = plan_pass(self._turn.history, base, sizes, self.replacing_all(sizes.tuning.handoff_tokens))
        if plan is None or plan.vacancy is None or plan.size.tokens > most_tokens:
            return plan
        summarizer = None if self._dry else self._turn.settings.summarizer
        text = handoff_text(self._task(plan.vacancy, base, None, ""), summarizer, self.calls, self.warnings)
        return filled(plan, Summary(plan.vacancy.end, text, kind="handoff"), "", self._turn.history, sizes)

    def prepare(self, base: Pass | None, sizes: PassSettings, most_tokens: float) -> bool:
        """Start a summary in the background, unless one has been started. Return whether it did."""
        history, started = self._turn.history, self._conversation.preparation
        if started and started.is_of(history.messages):
            return False
        plan = plan_pass(history, base, sizes, self.replacing_all(self._policy.summary_tokens))
        if plan is None or plan.vacancy is None or plan.size.tokens > most_tokens:
            return False
        task = self._task(plan.vacancy, base, None, self._files(plan.vacancy))
        if task.earlier and task.earlier.end >= task.end:
            return False
        if not self._dry and (summarizer := self._turn.settings.summarizer):
            self.calls += started.calls if started else ()
            self._conversation.preparation = Preparation(task, summarizer, history.messages)
        return True

    def replacing_all(self, written_tokens: int) -> Allowed:
        """With no tokens to write, a note stands for the old blocks."""
        return Allowed(
            draws=False,
            removal=Removal.ALL,
            stand_in=StandIn.WRITTEN if written_tokens else StandIn.NOTE,
            written_tokens=written_tokens,
            head_messages=self._policy.head_messages,
            recent_files=self._policy.recent_files,
        )

    def _prepared(self) -> Summary | None:
        """Wait for it, so that what is sent does not depend on how fast the summariser was."""
        started = self._conversation.preparation
        if started is None or self._dry:
            return None
        self._conversation.preparation = None
        try:
            if started.is_of(self._turn.history.messages) and started.focus == self._focus:
                self._written = started.wait()
        except SummaryError as error:
            self.warnings.append(f"the summary in the background failed: {error}")
        self.calls += started.calls
        return self._written

    def _files(self, vacancy: Vacancy) -> str:
        """Return the list of files that follows a summary, if the policy has one. It needs no model, and is text."""
        if not self._policy.list_files:
            return ""
        most_tokens = int(vacancy.tokens * self._turn.sizes.tuning.file_list_share) - _FILE_LIST_LABEL_TOKENS
        return file_list(self._turn.history.blocks_between(0, vacancy.end), most_tokens, self._turn.sizes.meter.text)

    def _task(self, vacancy: Vacancy, base: Pass | None, ready: Summary | None, files: str) -> Task:
        turn, policy = self._turn, self._policy
        history, sizes = turn.history, turn.sizes
        summaries = summary_in(base.segments if base else (), history), ready
        known = [summary for summary in summaries if summary and summary.end <= vacancy.end]
        sealed = history.record.sealed if history.record else ()
        takes_item = sizes.codec.name == ITEM_FORMAT and turn.settings.profile.provider == "openai"
        files_tokens = pieces_size(summary_pieces(Summary(vacancy.end), history, files)[1:], sizes).tokens
        return Task(
            blocks=history.blocks,
            end=vacancy.end,
            most_tokens=vacancy.text_tokens - files_tokens * vacancy.text_tokens // max(1, vacancy.tokens),
            cost=lambda summary: summary_tokens(summary, history, sizes),
            earlier=max(reversed(known), key=lambda summary: summary.end, default=None),
            inherited="\n".join(part.text for part in sealed if part.text and part.kind is not Kind.REASONING),
            messages=history.redacted if takes_item else None,
            style=policy.style,
            focus=self._focus,
            notes_first=policy.notes_first,
            combine=policy.combine,
            chunk_tokens=None if policy.chunk is None else tokens_of(policy.chunk, sizes.budget, "chunk"),
            levels=policy.levels,
        )


def _filler(task: Task) -> Summary:
    """Return a text as long as the summary may be."""
    words = task.most_tokens
    while words > 1 and (tokens := task.cost(Summary(task.end, "summary " * words))) > task.most_tokens:
        words = min(words - 1, words * task.most_tokens // tokens)
    return Summary(task.end, "summary " * max(1, words))
