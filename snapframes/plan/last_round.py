"""What can be done to results that must stay in the tail: cut one that is oversized, or draw it before it is sent."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace

from snapframes.frames.noise import clean
from snapframes.plan import wording
from snapframes.plan.candidates import Candidates
from snapframes.plan.draft import Contents, draft_segment
from snapframes.plan.exact_strings import StringFinder
from snapframes.plan.state import Decision, Edit, Fate
from snapframes.plan.terms import Terms
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Kind
from snapframes.transcript.parts import sendable

_SHORTEST_CUT_CHARS = 200
# Smaller results are not worth an image of their own and a second copy of the legend.
SMALLEST_DRAWN_CHARS = 4000
_LEAST_SAVING = 0.2


def cut_results(blocks: Sequence[Block], terms: Terms, excess_tokens: int, *, drop_media: bool) -> tuple[Edit, ...]:
    """Edits that free `excess_tokens` if they can, by cutting every long result to one common length."""
    cuttable = [block for block in blocks if _is_editable(block) and not terms.pinned(block)]
    texts = {block.number: clean(block.text) for block in cuttable}
    before = {block.number: terms.meter.part(block.part).tokens for block in cuttable}

    def edits(most_chars: int, keep_media: bool) -> tuple[Edit, ...]:
        made = []
        for block in cuttable:
            text, kept = texts[block.number], min(most_chars, len(texts[block.number]))
            if kept < len(text):
                text = wording.cut_text(block, text, kept, terms.recall_tool)
            text = sendable(
                "\n".join(filter(None, (text, *(wording.media_note(m, kept=False) for m in block.part.media))))
            )
            after = terms.meter.part(block.part.with_text(text)).tokens
            if (not keep_media) if block.part.media else (after < before[block.number] and text.strip()):
                costs = before[block.number], after, after
                reason = "oversized, in the last round"
                decision = Decision(
                    block.number, block.label, Fate.CUT, reason, "shaking", *costs, len(block.text), kept
                )
                made.append(Edit(block.message_index, block.part_index, text, decision))
        return tuple(made)

    def frees_enough(made: tuple[Edit, ...]) -> bool:
        return sum(edit.decision.tokens_before - edit.decision.tokens_after for edit in made) >= excess_tokens

    keep_media = not drop_media and frees_enough(edits(_SHORTEST_CUT_CHARS, True))
    longest = max(map(len, texts.values()), default=0)
    lengths = range(max(longest, _SHORTEST_CUT_CHARS), _SHORTEST_CUT_CHARS, -max(1, longest // 4096))
    found = bisect_left(lengths, True, key=lambda length: frees_enough(edits(length, keep_media)))
    return edits(lengths[found] if found < len(lengths) else _SHORTEST_CUT_CHARS, keep_media)


def drawn_results(history: History, start: int, tools: Collection[str], terms: Terms) -> tuple[Edit, ...]:
    """Edits that send the large results of `tools`, from message `start` on, as frames."""
    edits = []
    maker = Candidates(history, terms)
    for block in history.blocks_between(start, len(history.messages)):
        large = len(block.text) >= SMALLEST_DRAWN_CHARS and not block.part.media
        if not (terms.canvas and large and block.part.is_result and block.tool in tools) or terms.pinned(block):
            continue
        candidate = maker.of(block)
        draft = draft_segment(Contents(framed=[candidate]), terms, StringFinder(()), 0)
        text = f"[snapframes] This result, block #{block.number}, is drawn in the images that follow."
        cost = draft.size.tokens + terms.meter.text(wording.LEGEND) + terms.meter.text(text)
        if cost <= candidate.tokens_before * (1 - _LEAST_SAVING):
            segment = draft.sealed(terms.canvas)
            segment = replace(segment, pieces=(wording.LEGEND, *segment.pieces), decisions=())
            decision = replace(draft.decisions[0], reason="drawn before it was sent", tokens_after=cost, frames=())
            edits.append(Edit(block.message_index, block.part_index, text, decision, segment))
    return tuple(edits)


def _is_editable(block: Block) -> bool:
    return block.part.is_result or block.kind in (Kind.OBSERVATION, Kind.CONTEXT)
