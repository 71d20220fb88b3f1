"""The strategies that put one text in place of the old blocks: summary, handoff and drop."""

from dataclasses import replace

from snapframes.compaction.situation import Situation
from snapframes.compaction.triggers import tokens_of
from snapframes.handoff.extraction import file_list
from snapframes.handoff.making import handoff_text
from snapframes.plan import wording
from snapframes.plan.outline import SHORTEST_TEXT_TOKENS, Outline, Wishes, outline
from snapframes.plan.planner import Plan
from snapframes.plan.state import Fate, Pass
from snapframes.plan.summarised import ITEM_FORMAT, Summary, pieces_size, summary_in, summary_pieces
from snapframes.plan.terms import Terms
from snapframes.summary.background import Preparation
from snapframes.summary.calls import ModelCall, SummaryError
from snapframes.summary.writing import Task, summarise
from snapframes.tokens.meter import Size
from snapframes.transcript.message import Kind

_FILE_LIST_SHARE = 0.25
_HANDOFF_TOKENS = 5000
_DRY_RUN = "no model was called: the summary is counted at its limit of {:,} tokens"


class Condenser:
    """For one turn. Each method gives no plan, and calls no model, if the request would stay above `most_tokens`."""

    def __init__(self, now: Situation, focus: str, *, dry: bool) -> None:
        self._now, self._policy, self._dry = now, now.settings.policy, dry
        focus = focus or self._policy.focus
        self._focus = now.settings.redact(focus) if focus and now.settings.redact else focus
        self.calls: list[ModelCall] = []
        self.warnings: list[str] = []
        # Kept in case the pass must be planned again, so that it is not paid for twice.
        self._written: Summary | None = None

    def summary(self, base: Pass | None, terms: Terms, most_tokens: float) -> Plan | None:
        ready = self._written or self._prepared()
        found = self._outline(base, terms, self._policy.summary_tokens, ready.end if ready else None)
        if not found.replaced:
            return found.plan((), Size(), Fate.SUMMARY, "")
        if not _frees_enough(found, most_tokens):
            return None
        files, task = self._task(found, base, ready)
        if task.earlier and task.earlier.end == task.end and task.cost(task.earlier) <= task.most_tokens:
            summary = replace(task.earlier, kind="summary")
        elif self._dry:
            summary = _filler(task)
            self.warnings.append(_DRY_RUN.format(found.text_tokens))
        else:
            assert self._now.settings.summarizer is not None
            summary = self._written = summarise(task, self._now.settings.summarizer, self.calls)
        return self._plan(found, summary, files)

    def handoff(self, base: Pass | None, terms: Terms, most_tokens: float) -> Plan | None:
        """A fresh window: the handoff record, and the last round so that the request stays valid."""
        found = self._outline(base, replace(terms, tail=0, fill=False), _HANDOFF_TOKENS)
        if not found.replaced:
            return found.plan((), Size(), Fate.SUMMARY, "")
        if not _frees_enough(found, most_tokens):
            return None
        task = self._task(found, base, None, with_files=False)[1]
        summarizer = None if self._dry else self._now.settings.summarizer
        text = handoff_text(task, summarizer, self.calls, self.warnings)
        return self._plan(found, Summary(found.cut, text, kind="handoff"), "")

    def drop(self, base: Pass | None, terms: Terms, most_tokens: float) -> Plan | None:
        found = self._outline(base, terms, SHORTEST_TEXT_TOKENS)
        gone = found.replaced
        pieces = [wording.folded_note(gone[0].number, gone[-1].number, gone, terms.recall_tool)] if gone else []
        return found.plan(pieces, pieces_size(pieces, terms), Fate.NOTE, "oldest rounds folded")

    def prepare(self, terms: Terms) -> bool:
        """Starts a summary in the background, unless one has been started. Says whether it did."""
        now, started = self._now, self._now.conversation.preparation
        if started and started.is_of(now.messages):
            return False
        found = self._outline(now.current, terms, self._policy.summary_tokens)
        task = self._task(found, now.current, None)[1]
        if not (found.replaced and _frees_enough(found, now.size.tokens)) or (
            task.earlier and task.earlier.end >= task.end
        ):
            return False
        if not self._dry and now.settings.summarizer:
            self.calls += started.calls if started else ()
            now.conversation.preparation = Preparation(task, now.settings.summarizer, now.messages)
        return True

    def _prepared(self) -> Summary | None:
        """Waits for it, so that what is sent does not depend on how fast the summariser was."""
        now, started = self._now, self._now.conversation.preparation
        if started is None or self._dry:
            return None
        now.conversation.preparation = None
        try:
            if started.is_of(now.messages) and started.focus == self._focus:
                self._written = started.wait()
        except SummaryError as error:
            self.warnings.append(f"the summary in the background failed: {error}")
        self.calls += started.calls
        return self._written

    def _outline(self, base: Pass | None, terms: Terms, text_tokens: int, cut: int | None = None) -> Outline:
        wishes = Wishes(text_tokens, self._policy.head_messages, self._policy.recent_files, cut)
        return outline(self._now.history, base, terms, wishes)

    def _task(
        self, found: Outline, base: Pass | None, ready: Summary | None, *, with_files: bool = True
    ) -> tuple[str, Task]:
        """The list of files, which needs no model, and the task for the room that is left."""
        now, policy, terms = self._now, self._policy, found.planner.terms
        history, files = now.history, ""
        if policy.list_files and with_files:
            blocks = history.blocks_between(0, found.cut)
            files = file_list(blocks, int(found.text_tokens * _FILE_LIST_SHARE) - 20, terms.meter.text)
        known = [summary for summary in (summary_in(base, history), ready) if summary and summary.end <= found.cut]
        sealed = history.record.sealed if history.record else ()
        takes_item = now.request.codec.name == ITEM_FORMAT and now.settings.profile.provider == "openai"
        return files, Task(
            blocks=history.blocks,
            end=found.cut,
            most_tokens=found.text_tokens
            - pieces_size(summary_pieces(Summary(found.cut), history, files)[1:], terms).tokens,
            cost=lambda summary: pieces_size(summary_pieces(summary, history), terms).tokens,
            earlier=max(reversed(known), key=lambda summary: summary.end, default=None),
            inherited="\n".join(part.text for part in sealed if part.text and part.kind is not Kind.REASONING),
            messages=history.redacted if takes_item else None,
            style=policy.style,
            focus=self._focus,
            notes_first=policy.notes_first,
            combine=policy.combine,
            chunk_tokens=None if policy.chunk is None else tokens_of(policy.chunk, terms.budget, "chunk"),
            levels=policy.levels,
        )

    def _plan(self, found: Outline, summary: Summary, files: str) -> Plan:
        pieces = summary_pieces(summary, self._now.history, files)
        reason = "handed off" if summary.kind == "handoff" else "summarised"
        return found.plan(pieces, pieces_size(pieces, found.planner.terms), Fate.SUMMARY, reason)


def _frees_enough(found: Outline, most_tokens: float) -> bool:
    return found.plan((), Size(found.text_tokens), Fate.SUMMARY, "").size.tokens <= most_tokens


def _filler(task: Task) -> Summary:
    """As long as the summary may be."""
    words = task.most_tokens
    while words > 1 and (tokens := task.cost(Summary(task.end, "summary " * words))) > task.most_tokens:
        words = min(words - 1, words * task.most_tokens // tokens)
    return Summary(task.end, "summary " * max(1, words))
