"""A summary in a segment: the room that it needs, writing or drawing it there, and finding it again.

Archives depend on the label here.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from snapframes.frames.glyphs import glyph_run
from snapframes.frames.layout import Canvas, lay_out
from snapframes.plan import wording
from snapframes.plan.draft import Draft, Sheet
from snapframes.plan.record import ITEM_FORMAT, ITEM_MEDIA, item_messages, pieces_size
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Attachment, Fate, Segment, Step
from snapframes.transcript.history import History
from snapframes.transcript.message import Json

SUMMARY_LABEL = re.compile(r"\[#\d+-#(\d+) (summary|handoff)\]\n")
_IN_ITEM = "These blocks are in the compacted item that follows this message."
_IN_FRAMES = "It is drawn in the frames that follow."
# Plain prose has no more than this, so a summary of so many tokens is sure to fit the frames that were left for it.
_MOST_CHARS_PER_TOKEN = 5
_LINES_TOKENS = 60


@dataclass(frozen=True, slots=True)
class Summary:
    """What stands for the messages before `end`: `text`, or an `item` that only OpenAI's server can read."""

    end: int
    text: str = ""
    item: Json | None = field(default=None, repr=False)
    kind: str = "summary"


def summary_pieces(summary: Summary, history: History, files: str = "") -> list[str | Attachment]:
    """Return the summary as text."""
    numbers = f"#1-#{_last_number(summary, history)}"
    pieces: list[str | Attachment] = [wording.entry(f"{numbers} {summary.kind}", summary.text or _IN_ITEM)]
    if files:
        pieces.append(wording.entry(f"{numbers} files", files))
    if summary.item:
        pieces.append(Attachment(ITEM_MEDIA, summary.item, ITEM_FORMAT))
    return pieces


def room_for(text_tokens: int, canvas: Canvas | None) -> int:
    """Return the tokens that a summary of this length takes at most, drawn on `canvas` if that is cheaper."""
    if canvas is None:
        return text_tokens
    frames = text_tokens * _MOST_CHARS_PER_TOKEN / (canvas.chars_per_token * canvas.frame_tokens)
    return min(text_tokens, canvas.tokens_for(frames) + _LINES_TOKENS)


def longest_within(tokens: int, most_text_tokens: int, canvas: Canvas | None) -> int:
    """Return the length, in tokens of text, of the longest summary that is sure to fit in `tokens`."""
    return bisect_left(range(1, most_text_tokens + 1), True, key=lambda length: room_for(length, canvas) > tokens)


def with_summary(
    draft: Draft, summary: Summary, files: str, canvas: Canvas | None, history: History, settings: PassSettings
) -> Draft:
    """Return the draft with a summary after it. The blocks that it stands for share its cost."""
    versions = [draft.followed_by(*summary_pieces(summary, history, files))]
    last = _last_number(summary, history)
    if canvas and summary.text:
        label = f"#1-#{last} {summary.kind}"
        pages = lay_out([glyph_run(label, summary.text, canvas.atlas)], canvas, draft.last_frame + 1)
        pointer = summary_pieces(replace(summary, text=_IN_FRAMES), history, files)
        sheet = Sheet(canvas, pages, ((0, label, summary.text),))
        drawn = draft.followed_by(*pointer, wording.frames_line(1, last, pages, canvas), sheet)
        versions.append(replace(drawn, summary=summary.text))
    written = min(versions, key=lambda version: version.size(settings).tokens)

    replaced = [d for d in draft.decisions if d.is_gone and d.number <= last]
    price = written.size(settings).tokens - draft.size(settings).tokens
    ratio = price / max(1, sum(decision.tokens_before for decision in replaced))
    reason = "handed off" if summary.kind == "handoff" else "summarised"
    decisions = {decision.number: decision for decision in draft.decisions}
    for old in replaced:
        tokens = int(old.tokens_before * ratio)
        decisions[old.number] = replace(
            old, fate=Fate.SUMMARY, reason=reason, step=Step.SUMMARY, tokens_as_text=tokens, tokens_after=tokens
        )
    return replace(written, decisions=tuple(decisions.values()))


def summary_in(segments: Sequence[Segment], history: History) -> Summary | None:
    for segment in segments:
        if not any(decision.fate is Fate.SUMMARY for decision in segment.decisions):
            continue
        for piece in segment.pieces:
            if isinstance(piece, str) and (label := SUMMARY_LABEL.match(piece)):
                end = history.block(int(label[1])).message_index + 1
                end = next((cut for cut in history.cuts if cut >= end), end)
                item = next((message.raw for message in item_messages(segment.pieces)), None)
                return Summary(end, "" if item else segment.summary or piece[label.end() :], item, label[2])
    return None


def summary_tokens(summary: Summary, history: History, settings: PassSettings) -> int:
    """Return what the summary costs as text."""
    return pieces_size(summary_pieces(summary, history), settings).tokens


def _last_number(summary: Summary, history: History) -> int:
    return max(history.first_number, history.last_number(summary.end))
