"""Makes a handoff: what can be extracted, what an earlier handoff carries over, and what a model can add."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from snapframes.activity.commands import runs_in
from snapframes.arguments import check_functions
from snapframes.errors import InputError
from snapframes.handoff.extraction import extract
from snapframes.handoff.failures import Passes, steps_of
from snapframes.handoff.handoff import Handoff
from snapframes.handoff.markdown import is_handoff, markdown, read_markdown, sections
from snapframes.handoff.opening import frames_of
from snapframes.handoff.record import LISTS, TEXTS, Contents, Entry
from snapframes.handoff.scrubbing import scrubber
from snapframes.handoff.shortening import shortened
from snapframes.hooks import named_hook
from snapframes.plan.summaries import Summary
from snapframes.profiles.resolve import Model, full_id, profile_for
from snapframes.redaction import Redactor
from snapframes.summary.calls import ModelCall, SummaryError
from snapframes.summary.prompts import HANDOFF_HEADINGS
from snapframes.summary.summarizer import Summarizer, summarizer_for
from snapframes.summary.writing import Task, summarise
from snapframes.tokens.estimator import estimate_tokens
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind
from snapframes.transcript.parts import sendable
from snapframes.wire.request import read_request

MOST_TOKENS = 5000
# A long original goal does not squeeze the rest below this.
_LEAST_TOKENS = 2000
_MODEL_SHARE = 0.4
_HEADING = re.compile(r"(?:#{1,6} |\*\*)?\W{0,3}([A-Za-z ]{4,40}?)[\s:*]*")
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,3}[.)]) +")


def hand_off(
    history: Any,
    goal: str = "",
    *,
    model: Model | None = None,
    summarizer: Model | Callable[[str], str] | Summarizer | None = None,
    frames: bool = False,
    shape: str | None = None,
    previous: Handoff | str | os.PathLike[str] | None = None,
    redact: Redactor | None = None,
    typed: Callable[[str], bool | None] | None = None,
    format: str | None = None,
) -> Handoff:
    """The record from which a fresh conversation can pursue `goal`. `history` is a request body or a list of messages.

    `model` is the one that will read it, and is needed for `frames` of the whole history. A `summarizer` adds
    decisions and refuted attempts. `previous` is the last handoff, if the history does not open with it.
    """
    if not isinstance(goal, str):
        raise InputError(f"goal must be text, not {type(goal).__name__}")
    check_functions(redact=redact, typed=typed)
    redact, typed = named_hook("redact", redact), named_hook("typed", typed)
    if frames and model is None:
        raise InputError("frames are drawn for one model: name the one that will read the handoff")
    profile, summarizer = profile_for(model) if model else None, summarizer_for(summarizer)
    read = History(read_request(history, profile.provider if profile else "", format=format).messages, typed)
    if read.record:
        raise InputError("this history is a compacted one; use Compactor.hand_off, or give the original history")
    if not read.blocks:
        raise InputError("the history is empty, so there is nothing to hand off")
    earlier = previous if previous is None or isinstance(previous, Handoff) else Handoff.load(previous)
    scrub = scrubber(redact)
    record = replace(_extracted(read.blocks, earlier, scrub), next_goal=sendable(scrub(goal)))
    if not record.original_goal:
        record = replace(record, warnings=("the history has no typed request, so the handoff has no original goal",))
    if frames and profile:
        record = replace(
            record, frames=frames_of(_scrubbed(read.blocks, scrub), profile, shape), frames_model=full_id(profile)
        )

    def tokens(text: str) -> int:
        return estimate_tokens(text, profile.tokenizer if profile else "claude-4.7")

    if summarizer:
        task = Task(read.blocks, len(read.messages), MOST_TOKENS, lambda s: tokens(s.text), focus=record.next_goal)
        record = _with_judgement(record, task, summarizer, scrub)
    most = max(MOST_TOKENS, tokens(record.original_goal) + tokens(record.next_goal) + _LEAST_TOKENS)
    return Handoff.of(shortened(record, lambda short: tokens(markdown(short)) <= most))


def handoff_text(task: Task, summarizer: Summarizer | None, calls: list[ModelCall], warnings: list[str]) -> str:
    """A handoff within a conversation. The user's words are left out, since they stand verbatim beside it."""
    blocks, scrub = [block for block in task.blocks if block.message_index < task.end], scrubber()
    record = replace(extract(blocks, scrub), original_goal="", user_words=(), plan="", next_goal=task.focus)
    if summarizer:
        record = _with_judgement(record, task, summarizer, scrub)
    calls += record.model_calls
    warnings += record.warnings

    def fits(text: str) -> bool:
        return task.cost(Summary(task.end, text, kind="handoff")) <= task.most_tokens

    text = sections(shortened(record, lambda short: fits(sections(short))))
    return (
        text if fits(text) else "There was no room for a record of these blocks. Check the workspace before going on."
    )


def _extracted(blocks: Sequence[Block], earlier: Contents | None, scrub: Redactor) -> Contents:
    """A handoff counts only in the opening request: one that is pasted or printed later is just text."""
    typed = [block for block in blocks if block.kind is Kind.USER and block.text.strip()]
    spoken = next((block.number for block in blocks if block.kind in (Kind.ASSISTANT, Kind.CALL)), len(blocks) + 1)
    opening = next((block for block in typed if block.number < spoken and is_handoff(block.text)), None)
    if opening and (found := read_markdown(opening.text)):
        earlier = earlier or found[0]
        blocks = [replace(b, part=replace(b.part, text=found[1])) if b is opening else b for b in blocks]
    record = extract(blocks, scrub)
    if earlier is None:
        return replace(record, original_goal=sendable(record.original_goal))
    # What was asked first in this conversation is no longer the original goal.
    asked = [Entry(earlier.next_goal)] * bool(earlier.next_goal)
    asked += [Entry(record.original_goal)] * bool(record.original_goal and earlier.original_goal)
    record = replace(record, user_words=(*asked, *record.user_words))
    carried: dict[str, Any] = {}
    earlier = _without_mended(earlier, Passes(runs_in(blocks)))
    for name in LISTS:
        # Their block numbers are another conversation's.
        old = tuple(Entry(scrub(entry.text), scrub(entry.detail)) for entry in getattr(earlier, name))
        carried[name] = _joined(old, getattr(record, name))
    changed = {entry.text for entry in carried["files_changed"]}
    carried["files_read"] = tuple(entry for entry in carried["files_read"] if entry.text not in changed)
    return replace(
        record,
        **carried,
        original_goal=earlier.original_goal or sendable(record.original_goal),
        generation=earlier.generation + 1,
        state=record.state or scrub(earlier.state),
        plan=record.plan or scrub(earlier.plan),
        left_out=earlier.left_out,
    )


def _without_mended(earlier: Contents, passes: Passes) -> Contents:
    """Return an earlier handoff without the commands that have passed since."""

    def standing(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        return tuple(entry for entry in entries if not passes.cover(steps_of(entry.text, only_tests=True)))

    return replace(earlier, failed_commands=standing(earlier.failed_commands), tests=standing(earlier.tests))


def _with_judgement(record: Contents, task: Task, summarizer: Summarizer, scrub: Redactor) -> Contents:
    """If the model fails, the record stands without its part, and says so."""
    calls: list[ModelCall] = []
    most = max(min(task.most_tokens, 200), int(task.most_tokens * _MODEL_SHARE))
    focus = f"what the next goal needs, which is: {task.focus}" if task.focus else ""
    blocks = _scrubbed([block for block in task.blocks if block.message_index < task.end], scrub)
    task = replace(task, blocks=blocks, most_tokens=most, style="handoff", focus=focus, messages=None)
    try:
        judged = _read_reply(scrub(summarise(task, summarizer, calls).text))
    except SummaryError as error:
        warning = f"the handoff has no decisions or refuted attempts from a model: {scrub(str(error))}"
        return replace(record, model_calls=tuple(calls), warnings=(*record.warnings, warning))
    added: dict[str, Any] = {
        name: "\n".join(lines) if name in TEXTS else _joined(getattr(record, name), tuple(map(_entry, lines)))
        for name, lines in judged.items()
    }
    return replace(record, **added, model_calls=tuple(calls))


def _read_reply(text: str) -> dict[str, list[str]]:
    """The lines under each heading. Those under none describe the state, so a reply in prose is not wasted."""
    names = {heading.lower(): name for name, heading in HANDOFF_HEADINGS.items()}
    lines: dict[str, list[str]] = {}
    name = "state"
    for line in filter(str.strip, text.split("\n")):
        if (heading := _HEADING.fullmatch(line.strip())) and heading[1].lower() in names:
            name = names[heading[1].lower()]
        elif name in TEXTS or _BULLET.match(line) or name not in lines:
            if line.strip(" -*.()").lower() not in ("none", "n/a"):
                lines.setdefault(name, []).append(line)
        else:
            lines[name][-1] += f" {line.strip()}"
    return lines


def _entry(line: str) -> Entry:
    text, _, detail = (line[bullet.end() :] if (bullet := _BULLET.match(line)) else line).rpartition(" | ")
    return Entry(text.strip(), detail.strip()) if text else Entry(detail.strip())


def _joined(old: tuple[Entry, ...], new: tuple[Entry, ...]) -> tuple[Entry, ...]:
    again = {entry.text for entry in new}
    return (*(entry for entry in old if entry.text not in again), *new)


def _scrubbed(blocks: Sequence[Block], scrub: Redactor) -> list[Block]:
    return [replace(block, part=replace(block.part, text=scrub(block.text))) for block in blocks]
