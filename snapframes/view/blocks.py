"""Each block as the page shows it: where it went, what of it is in sight, and what stands for the rest."""

from collections.abc import Mapping, Sequence

from snapframes.compaction.report import Result
from snapframes.plan.state import Decision, Fate, Step
from snapframes.transcript.harnesses import text_framing
from snapframes.transcript.history import Block
from snapframes.transcript.message import Json, Kind
from snapframes.view.sight import Sight, Span, spans_of
from snapframes.view.stand_ins import StandIn

_NO_ORIGINALS = "[the record of an earlier run: the file does not hold its originals]"
# Shorter texts, such as "ok", are often equal by chance.
_SHORTEST_COPY_CHARS = 40


def block_rows(result: Result, blocks: Mapping[int, Block], stand_ins: Sequence[StandIn]) -> list[Json]:
    """`blocks` is the history that was compacted, by number."""
    in_record = {number: text for segment in result._segments for number, text in segment.altered}
    in_tail = {edit.decision.number: edit.text for edit in result._edits if edit.decision.fate is Fate.CUT}
    in_tail |= {number: text for edit in result._edits if edit.attached for number, text in edit.attached.altered}
    standing = {number: stand_in for stand_in in stand_ins for number in stand_in.blocks}
    whole = (blocks.get(each.number) for each in result.report.blocks if each.shown_chars == each.chars)
    in_sight = {_subject(block): block.number for block in whole if block}

    rows = []
    for decision in result.report.blocks:
        number, block = decision.number, blocks.get(decision.number)
        original, media = (block.text, block.part.media) if block else (_NO_ORIGINALS, ())
        if _place(decision) == "removed":
            spans = [Span(Sight.REMOVED, original)]
        elif (sent := in_record.get(number, in_tail.get(number))) is not None:
            notes = len(media) if number in in_record else 0
            spans = spans_of(original, sent, is_cut=decision.fate is Fate.CUT, attachments=notes)
        else:
            # A pass of format 1 does not say which part of a cut block it kept.
            spans = [Span(Sight.IN_SIGHT, original)] if decision.fate is not Fate.CUT else []
        row = decision.as_dict() | {
            "place": _place(decision),
            "spans": spans or [Span(Sight.IN_SIGHT, original)],
            "is_marked": bool(spans) or not original,
            "attachments": [each.mime for each in media],
            "lost_attachments": bool(media) and not _has_attachments(decision, in_record.get(number)),
        }
        if spans and "".join(span.text for span in spans) != original:
            row["original"] = original
        if stand_in := standing.get(number):
            quotes = stand_in.quotes.get(number, [])
            row["stand_in"] = {"name": stand_in.name, "opening": stand_in.opening, "quotes": quotes}
        if block and decision.shown_chars < decision.chars and _can_be_replaced(block):
            row["replaced_by"] = in_sight.get(_subject(block))
        rows.append(row)
    return rows


def _place(decision: Decision) -> str:
    if decision.shape or decision.frames:
        return "frames"
    return "removed" if decision.fate in (Fate.NOTE, Fate.SUMMARY) else "text"


def _has_attachments(decision: Decision, sent: str | None) -> bool:
    """A cut block may keep its attachments. The last line of its entry says whether it did."""
    if decision.fate is Fate.CUT and sent is not None:
        return sent.endswith(", attached]")
    return decision.fate in (Fate.TEXT, Fate.FRAME) and decision.step is not Step.SHAKING


def _can_be_replaced(block: Block) -> bool:
    return block.kind is Kind.SYSTEM or len(block.text) >= _SHORTEST_COPY_CHARS


def _subject(block: Block) -> object:
    """Return what a block has in common with one that replaces it: its text, or what a system message is about."""
    framed = text_framing(block.text) if block.kind is Kind.SYSTEM else None
    return framed.subject if framed else block.text
