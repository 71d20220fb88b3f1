"""A segment before a pixel is drawn: its text, its laid-out pages, each block's fate and its exact cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from snapframes.frames.draw import draw
from snapframes.frames.layout import Canvas, Page, lay_out
from snapframes.frames.noise import noted_chars
from snapframes.plan import wording
from snapframes.plan.candidates import Candidate
from snapframes.plan.exact_strings import StringFinder
from snapframes.plan.state import Attachment, Decision, Fate, Piece, Segment
from snapframes.plan.terms import Terms
from snapframes.tokens.meter import PART_FRAMING_BYTES, Size, total
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind, Part
from snapframes.transcript.parts import sendable


@dataclass(frozen=True, slots=True)
class Draft:
    pieces: tuple[str | Page | Attachment, ...] = field(repr=False)
    decisions: tuple[Decision, ...] = field(repr=False)
    size: Size
    last_frame: int

    @property
    def pages(self) -> list[Page]:
        return [piece for piece in self.pieces if isinstance(piece, Page)]

    def sealed(self, canvas: Canvas | None) -> Segment:
        if not (canvas and self.pages):
            pieces = tuple(piece for piece in self.pieces if not isinstance(piece, Page))
            return Segment(pieces, self.decisions, self.last_frame)
        frames = iter(draw(self.pages, canvas.atlas))
        drawn: list[Piece] = [next(frames) if isinstance(piece, Page) else piece for piece in self.pieces]
        shape = canvas.atlas.shape
        return Segment(tuple(drawn), self.decisions, self.last_frame, shape.name, shape.version)


@dataclass(frozen=True, slots=True)
class Contents:
    """Every block of a segment, each in one of the first four lists."""

    written: Sequence[Candidate] = ()
    framed: Sequence[Candidate] = ()
    shaken: Sequence[tuple[Candidate, str]] = ()
    folded: Sequence[Candidate] = ()
    # Characters left, for a block that is cut.
    cut: Mapping[int, int] = field(default_factory=dict)
    with_media: Sequence[Block] = ()


def draft_segment(contents: Contents, terms: Terms, finder: StringFinder | None, last_frame: int) -> Draft:
    canvas, framed = terms.canvas, contents.framed
    pages = lay_out([candidate.run for candidate in framed if candidate.run], canvas, last_frame + 1) if canvas else []
    frame_tokens = sum(page.tokens + canvas.billing.per_image_tokens for page in pages) if canvas else 0

    before = [candidate.entry for candidate in contents.written]
    if folded := [candidate.block for candidate in contents.folded]:
        before.insert(0, wording.folded_note(folded[0].number, folded[-1].number, folded, terms.recall_tool))
    after = []
    if pages:
        before.append(wording.frames_line([c.block.number for c in framed], pages[0].number, pages[-1].number))
        if finder:
            after.append(_strings(framed, finder, int(frame_tokens * terms.strings_share), terms))
    if contents.shaken:
        after.append(wording.shaken_notes([candidate.block for candidate, _ in contents.shaken], terms.recall_tool))

    pieces: list[str | Page | Attachment] = ["\n".join(before), *pages, "\n".join(filter(None, after))]
    for block in contents.with_media:
        pieces += [f"[{block.label}, attachment]", *attachments(block, terms.codec.name)]
    pieces = [piece for piece in pieces if piece != ""]
    sizes = [piece_size(piece, terms) for piece in pieces if not isinstance(piece, Page)]
    frame_bytes = sum(int(len(page.ids) * terms.glyph_bytes) + PART_FRAMING_BYTES for page in pages)
    size = total([*sizes, Size(frame_tokens, frame_tokens, len(pages), frame_bytes)])
    decisions = sorted(_decisions(contents, pages, frame_tokens, terms), key=lambda decision: decision.number)
    return Draft(tuple(pieces), tuple(decisions), size, last_frame + len(pages))


def attachments(block: Block, format: str) -> list[Attachment]:
    raw = block.part.raw if block.kind is not Kind.RESULT and isinstance(block.part.raw, dict) else {}
    unmarked = {key: value for key, value in raw.items() if "cache" not in key} or None
    return [Attachment(media) if media.data else Attachment(media, unmarked, format) for media in block.part.media]


def piece_size(piece: str | Attachment, terms: Terms) -> Size:
    part = Part(Kind.CONTEXT, piece) if isinstance(piece, str) else Part(Kind.CONTEXT, media=(piece.media,))
    return terms.meter.part(part)


def _strings(framed: Sequence[Candidate], finder: StringFinder, allowance: int, terms: Terms) -> str:
    ranked = finder.ranked([(candidate.block, candidate.text) for candidate in framed]) if allowance else []
    count, listed = min(len(ranked), allowance // 3), ""
    while count:
        text = wording.strings_list(
            framed[0].block.number, framed[-1].block.number, ranked[:count], len(ranked) - count
        )
        heading, _, body = text.partition("\n")
        listed = sendable(f"{heading}\n{wording.defused(body)}")
        if (tokens := terms.meter.text(listed)) <= allowance:
            return listed
        count = min(count - 1, count * allowance // tokens)
    return ""


def _decisions(contents: Contents, pages: list[Page], frame_tokens: int, terms: Terms) -> list[Decision]:
    kept_media = {block.number: terms.meter.part(block.part).media_tokens for block in contents.with_media}

    def shown(candidate: Candidate, fate: Fate, reason: str, tokens: int, frames: tuple[int, ...] = ()) -> Decision:
        block, media = candidate.block, kept_media.get(candidate.block.number, 0)
        if block.number in contents.cut:
            fate, reason = Fate.CUT, "cut to its head and end"
        elif block.part.media and not media:
            fate, reason = Fate.CUT if block.text else Fate.NOTE, "attachment removed"
        elif candidate.step == "repeats":
            reason += ", repeats folded"
        if encoded := noted_chars(block.text, candidate.text):
            reason += ", encoded data noted"
        costs = candidate.tokens_before, candidate.text_tokens + media, tokens + media
        chars = len(block.text), contents.cut.get(block.number, len(block.text) - encoded)
        return Decision(block.number, block.label, fate, reason, candidate.step, *costs, *chars, frames)

    def noted(candidate: Candidate, reason: str, step: str, tokens: int) -> Decision:
        block, costs = candidate.block, (candidate.tokens_before, tokens, tokens)
        return Decision(block.number, block.label, Fate.NOTE, reason, step, *costs, len(block.text), 0)

    unframed = "frames would not be cheaper or allowed" if terms.canvas else "no frames"
    decisions = [shown(c, Fate.TEXT, c.protection or unframed, c.text_tokens) for c in contents.written]
    on_frames: list[list[int]] = [[] for _ in contents.framed]
    for page in pages:
        for index in page.runs:
            on_frames[index].append(page.number)
    areas = [candidate.run.area_px if candidate.run else 0 for candidate in contents.framed]
    per_px = frame_tokens / max(1, sum(areas))
    for candidate, area, frames in zip(contents.framed, areas, on_frames, strict=True):
        reason = "typed, over its budget" if candidate.block.kind is Kind.USER else "cheaper than text"
        decisions.append(shown(candidate, Fate.FRAME, reason, round(area * per_px), tuple(frames)))
    notes = "".join(wording.shaken_note(candidate.block) for candidate, _ in contents.shaken)
    note_tokens = terms.meter.text(notes) // max(1, len(contents.shaken))
    decisions += [noted(candidate, why, "shaking", note_tokens) for candidate, why in contents.shaken]
    return decisions + [noted(candidate, "oldest rounds folded", "folding", 0) for candidate in contents.folded]
