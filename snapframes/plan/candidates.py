"""A block as the planner weighs it: what it costs as text, in a frame and as a note, and how soon it is given up."""

from collections.abc import Sequence
from dataclasses import dataclass

from snapframes.frames.glyphs import Run, glyph_run
from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.exact_strings import changes_files, files_named
from snapframes.plan.repeats import folded_repeats
from snapframes.plan.terms import Terms
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind

SHAKEABLE = (Kind.RESULT, Kind.OBSERVATION, Kind.CONTEXT, Kind.OTHER)


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    block: Block
    text: str
    tokens_before: int
    text_tokens: int
    text_bytes: int
    # None for a block that stays text whatever a frame would cost.
    run: Run | None
    # Why it must stay whole as text, if it must.
    protection: str = ""
    step: str = "cleaning"

    @property
    def entry(self) -> str:
        return _entry(self.block, self.text, self.protection)


class Candidates:
    """Makes each block's candidates once for a pass."""

    def __init__(self, history: History, terms: Terms) -> None:
        self._history = history
        self._terms = terms
        self._made: dict[tuple[int, str, bool], Candidate] = {}
        self._folded: dict[tuple[int, str], Candidate] = {}
        # The longest list folded so far, and the result: the planner asks for it again and again.
        self._longest_fold: tuple[list[Candidate], list[Candidate]] = [], []
        typed = [block for block in history.blocks if block.kind is Kind.USER]
        self.latest_request = next((b for b in typed if b.message_index == typed[-1].message_index), None)
        # What always stays whole: every typed part of the first and latest requests, and the pins.
        self.musts = {block.number: "pinned" for block in history.blocks if terms.pinned(block)}
        for block in typed:
            if block.message_index == typed[-1].message_index:
                self.musts.setdefault(block.number, "latest request")
            elif block.message_index == typed[0].message_index and not history.record:
                self.musts.setdefault(block.number, "first request")

    def between(self, start: int, end: int, typed_budget: int) -> list[Candidate]:
        """For `messages[start:end]`. Typed text is protected up to its budget, shortest first, as rules are short."""
        blocks = [block for block in self._history.blocks_between(start, end) if block.kind is not Kind.SYSTEM]
        protections = dict(self.musts)
        typed = [
            self.of(block, "typed") for block in blocks if block.kind is Kind.USER and block.number not in protections
        ]
        for candidate in sorted(typed, key=lambda candidate: (candidate.text_tokens, -candidate.block.number)):
            typed_budget -= candidate.text_tokens
            if typed_budget >= 0:
                protections[candidate.block.number] = "typed"
        return [self.of(block, protections.get(block.number, "")) for block in blocks]

    def of(self, block: Block, protection: str = "", *, media_kept: bool = False) -> Candidate:
        key = block.number, protection, media_kept
        if key not in self._made:
            message = self._history.messages[block.message_index]
            before = self._terms.meter.parts(message)[block.part_index].tokens
            notes = [wording.media_note(media, kept=media_kept) for media in block.part.media]
            text = "\n".join(filter(None, (block.text if protection else clean(block.text), *notes)))
            step = "shaking" if notes and not media_kept else "cleaning"
            self._made[key] = self.with_text(Candidate(block, text, before, 0, 0, None, protection), text, step)
        return self._made[key]

    def with_text(self, candidate: Candidate, text: str, step: str) -> Candidate:
        canvas = self._terms.canvas
        run = glyph_run(candidate.block.label, text, canvas.atlas) if canvas and not candidate.protection else None
        block, protection = candidate.block, candidate.protection
        tokens = self._terms.meter.text(_entry(block, text, protection) + "\n")
        return Candidate(block, text, candidate.tokens_before, tokens, _wire_bytes(text), run, protection, step)

    def with_repeats_folded(self, candidates: list[Candidate]) -> list[Candidate]:
        if candidates == self._longest_fold[0]:
            return self._longest_fold[1]
        texts = folded_repeats(
            [(c.block.number, c.text, c.block.kind in SHAKEABLE and not c.protection) for c in candidates]
        )
        folded = []
        for candidate in candidates:
            key = candidate.block.number, texts.get(candidate.block.number, "")
            if key[1] and key not in self._folded:
                self._folded[key] = self.with_text(candidate, key[1], "repeats")
            folded.append(self._folded.get(key, candidate))
        if len(candidates) >= len(self._longest_fold[0]):
            self._longest_fold = candidates, folded
        return folded


def _entry(block: Block, text: str, protection: str) -> str:
    label = block.label + (", pinned" if protection == "pinned" else "")
    return wording.entry(label, text, verbatim=bool(protection) and block.kind is Kind.USER)


def _wire_bytes(text: str) -> int:
    """About what a block takes in JSON, where a character outside ASCII may be escaped in six bytes."""
    return len(text) * 21 // 20 + 24 + (0 if text.isascii() else 5 * (len(text) - len(text.encode("ascii", "ignore"))))


def shaking_order(candidates: Sequence[Candidate], oversized_tokens: int) -> dict[int, str]:
    """Indexes of what may be shaken, least valuable first, each with the reason. Within a rank the oldest go first."""
    ranked = []
    later_texts: set[str] = set()
    later_calls: set[tuple[str, str]] = set()
    later_changed: set[str] = set()
    for index in reversed(range(len(candidates))):
        block = candidates[index].block
        if block.kind is Kind.CALL and changes_files(block):
            later_changed.update(files_named(block))
        if block.kind not in SHAKEABLE or candidates[index].protection:
            continue
        call = (block.tool, block.call.text) if block.call else None
        read = files_named(Block(0, block.call, 0, 0)) if block.call and "read" in block.tool.lower() else ()
        if block.text in later_texts:
            rank = 0, "duplicate"
        elif candidates[index].text_tokens > oversized_tokens:
            rank = 2, "oversized"
        elif block.failed:
            rank = 4, "old error"
        elif call in later_calls or later_changed.intersection(read):
            rank = 1, "superseded"
        else:
            rank = 3, "old output"
        ranked.append((rank[0], index, rank[1]))
        later_texts.add(block.text)
        if call:
            later_calls.add(call)
    return {index: reason for _, index, reason in sorted(ranked)}
