"""Shaking by a fixed rule, with every message left in its place: what most agents do before they summarise."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from snapframes.activity.files import latest_file_blocks
from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.protections import essentials
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Decision, Edit, Fate, Pass, Step, Tail
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind
from snapframes.transcript.parts import looks_failed, sendable


@dataclass(frozen=True, slots=True)
class Clearing:
    """A result stays if either `keep_` rule keeps it; with neither rule, all stay and only long ones are cut."""

    keep_results: int | None = None
    keep_tokens: int | None = None
    # Characters to leave of a long result's head and end.
    cut_chars: tuple[int, int] | None = None
    store_bytes: int | None = None
    recent_files: int = 0


def clearing_edits(history: History, tail: Tail, settings: PassSettings, rule: Clearing) -> list[Edit]:
    """Return the edits that `tail` does not have yet. The last round is spared, since the model has yet to read it."""
    blocks = history.blocks_between(tail.cut, len(history.messages))
    last_round = history.cuts[-1] if history.cuts else 0
    spared = {
        *essentials(history, settings),
        *(block.number for block in history.first_request),
        *(block.number for block in latest_file_blocks(blocks, rule.recent_files)),
    }
    edited = {edit.decision.number: edit.decision for edit in tail.edits}
    clears = rule.keep_results is not None or rule.keep_tokens is not None
    edits, newer_results, newer_tokens = [], 0, 0
    for block in reversed(blocks):
        is_result = block.part.is_result or block.kind is Kind.OBSERVATION
        if not (is_result or (block.part.media and block.kind in (Kind.USER, Kind.CONTEXT))):
            continue
        before = settings.meter.parts(history.messages[block.message_index])[block.part_index].tokens
        newer_tokens += before if is_result else 0
        is_old = clears and newer_results >= (rule.keep_results or 0) and newer_tokens > (rule.keep_tokens or 0)
        newer_results += 1 if is_result else 0
        if block.message_index >= last_round or block.number in spared:
            continue
        if (shown := _shown(block, is_old, rule, settings.recall_tool)) is None:
            continue
        text, kept_chars, reason = shown
        after = settings.meter.part(block.part.with_text(text)).tokens
        if after < (edited[block.number].tokens_after if block.number in edited else before):
            sizes = before, after, after, len(block.text), kept_chars
            fate = Fate.CUT if kept_chars else Fate.NOTE
            decision = Decision(block.number, block.label, fate, reason, Step.SHAKING, *sizes)
            edits.append(Edit(block.message_index, block.part_index, text, decision))
    return edits[::-1]


def with_edits(base: Pass | None, edits: Iterable[Edit]) -> Pass:
    """Return `base` as if it had made these edits too."""
    base = base or Pass(0, "", "", "", 0, 0, "", Tail())
    by_place = {(edit.message_index, edit.part_index): edit for edit in (*base.tail.edits, *edits)}
    return replace(base, tail=replace(base.tail, edits=tuple(by_place[place] for place in sorted(by_place))))


def _shown(block: Block, is_old: bool, rule: Clearing, recall_tool: str) -> tuple[str, int, str] | None:
    """Return the text to send, how much of the original it shows, and why."""
    hint = f"; {recall_tool} returns it" if recall_tool else ""
    if block.kind in (Kind.USER, Kind.CONTEXT):
        notes = " ".join(wording.media_note(media, kept=False) for media in block.part.media)
        return (f"[snapframes] #{block.number}: {notes}", 0, "attachment removed") if is_old else None
    is_stored = rule.store_bytes is not None and len(block.text.encode("utf-8", "replace")) > rule.store_bytes
    if is_old or is_stored:
        what = f"{'Failed output' if looks_failed(block.part) else 'Output'} #{block.number}"
        size = f"{len(block.text):,} characters{' and attachments' if block.part.media else ''}"
        return f"[snapframes] {what} ({size}) was removed to save room{hint}.", 0, "cleared" if is_old else "stored"
    if rule.cut_chars is None or block.part.media or len(block.text) <= sum(rule.cut_chars):
        return None
    text, (head, end) = clean(block.text), rule.cut_chars
    if len(text) <= head + end:
        return None
    cut = wording.with_cut_note(text[:head], text[len(text) - end :], block.number, len(block.text), recall_tool)
    return sendable(cut), head + end, "cut by the rule"
