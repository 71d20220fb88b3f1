"""A segment before a pixel is drawn: its text, its laid-out pages, each block's fate and its exact cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from snapframes.frames.draw import draw
from snapframes.frames.glyphs import Run, glyph_runs
from snapframes.frames.layout import Canvas, Page, lay_out
from snapframes.frames.noise import noted_chars
from snapframes.plan import wording
from snapframes.plan.exact_strings import ranked_strings, strings_list, strings_shares
from snapframes.plan.need import OUTPUT_KINDS
from snapframes.plan.options import ATTACHED, SHARE, Choice, Indexes, Options
from snapframes.plan.record import pieces_size
from snapframes.plan.settings import PassSettings
from snapframes.plan.state import Attachment, Decision, Fact, Fate, Piece, Segment, Step
from snapframes.tokens.meter import PART_FRAMING_BYTES, Size, total
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind


@dataclass(frozen=True, slots=True)
class Sheet:
    """Pages of one shape, and the text that they show, as (block number, label, text) for each of their runs."""

    canvas: Canvas
    pages: list[Page]
    texts: tuple[tuple[int, str, str], ...]

    @property
    def tokens(self) -> int:
        return sum(page.tokens + self.canvas.billing.per_image_tokens for page in self.pages)

    @property
    def frames_used(self) -> float:
        return len(self.pages) - 1 + sum(self.pages[-1].row_heights) / self.canvas.height


DraftPiece = str | Sheet | Attachment


@dataclass(frozen=True, slots=True)
class Draft:
    pieces: tuple[DraftPiece, ...] = field(repr=False)
    decisions: tuple[Decision, ...] = field(repr=False)
    last_frame: int
    facts: tuple[Fact, ...] = ()
    # The text of a summary that is drawn, for the next one to start from.
    summary: str = ""
    altered: tuple[tuple[int, str], ...] = field(default=(), repr=False)

    @property
    def sheets(self) -> list[Sheet]:
        return [piece for piece in self.pieces if isinstance(piece, Sheet)]

    def size(self, settings: PassSettings) -> Size:
        pages = [page for sheet in self.sheets for page in sheet.pages]
        tokens = sum(sheet.tokens for sheet in self.sheets)
        size_bytes = sum(int(len(page.ids) * settings.glyph_bytes) + PART_FRAMING_BYTES for page in pages)
        written = pieces_size([piece for piece in self.pieces if not isinstance(piece, Sheet)], settings)
        return total([written, Size(tokens, tokens, len(pages), size_bytes)])

    def followed_by(self, *pieces: DraftPiece) -> "Draft":
        frames = sum(len(piece.pages) for piece in pieces if isinstance(piece, Sheet))
        return replace(self, pieces=(*self.pieces, *filter(None, pieces)), last_frame=self.last_frame + frames)

    def sealed(self) -> Segment:
        """Draw the frames."""
        pieces: list[Piece] = []
        for piece in self.pieces:
            pieces += draw(piece.pages, piece.canvas.atlas) if isinstance(piece, Sheet) else [piece]
        return Segment(tuple(pieces), self.decisions, self.last_frame, self.facts, self.summary, altered=self.altered)


@dataclass(frozen=True, slots=True)
class Shown:
    """The blocks that a solution shows, laid out but not yet accounted for. Its draft has no decisions."""

    draft: Draft
    choice: Choice
    forms: Indexes
    # By each block's index, the tokens that it takes and the frames that it is on.
    places: dict[int, tuple[int, tuple[int, ...]]]


class Drafter:
    """Drafts solutions for one set of options. It keeps their glyphs, since the planner may ask more than once."""

    def __init__(self, options: Options, settings: PassSettings) -> None:
        self._options, self._settings = options, settings
        self._runs: dict[tuple[int, int, str], Run] = {}

    def lay_out(self, choice: Choice, forms: Indexes, last_frame: int) -> Shown:
        """Return the blocks that are shown, in this order: text, attachments, then frames from dense to sharp."""
        options = self._options
        by_form: list[dict[int, str]] = [{} for _ in range(len(options.ladder) + 1)]
        for index in choice[SHARE].nonzero()[0].tolist():
            by_form[forms[index]][index] = self._text(index, choice)
        entries = {
            i: wording.block_entry(options.blocks[i], text, options.protections[i]) for i, text in by_form[0].items()
        }
        places = {index: (self._settings.meter.text(entry + "\n"), ()) for index, entry in entries.items()}
        texts = ((options.blocks[index], text) for of_form in by_form for index, text in of_form.items())
        altered = tuple((block.number, text) for block, text in texts if text != block.text)
        shown = Shown(Draft((), (), last_frame, altered=altered), choice, forms, dict(places))
        draft = shown.draft.followed_by("\n".join(entries.values()))
        for index in choice[ATTACHED].nonzero()[0].tolist():
            block = options.blocks[index]
            draft = draft.followed_by(f"[{block.label}, attachment]", *attachments(block, self._settings.codec.name))
        for form in range(len(options.ladder), 0, -1):
            if by_form[form]:
                sheet = self._sheet(by_form[form], form, draft.last_frame, shown.places)
                line = wording.frames_line(sheet.texts[0][0], sheet.texts[-1][0], sheet.pages, sheet.canvas)
                draft = draft.followed_by(line, sheet)
        return replace(shown, draft=draft)

    def decisions(self, shown: Shown) -> tuple[Decision, ...]:
        shares, attached, forms = shown.choice[SHARE].tolist(), shown.choice[ATTACHED].tolist(), shown.forms.tolist()
        return tuple(
            self._shown(index, forms[index], shares[index], bool(attached[index]), *shown.places[index])
            if index in shown.places
            else self._gone(index)
            for index in range(len(shares))
        )

    def exact_strings(self, draft: Draft, spare_tokens: float, later: Sequence[Block]) -> str:
        """Return the list for the draft's frames. It takes its least share, and more as far as `spare_tokens` go."""
        settings, options = self._settings, self._options
        shares = [[sheet.tokens * share for share in strings_shares(sheet.canvas, settings)] for sheet in draft.sheets]
        least, most = sum(share[0] for share in shares), sum(share[1] for share in shares)
        if not (allowance := int(min(max(least, spare_tokens), most))):
            return ""
        texts = {number: text for sheet in draft.sheets for number, _, text in sheet.texts}
        needs = zip(options.blocks, options.need.tolist(), strict=True)
        drawn = [(block, texts[block.number], need) for block, need in needs if block.number in texts]
        ranked = ranked_strings(drawn, later, settings.tuning)
        return strings_list(min(texts), max(texts), ranked, allowance, settings.meter)

    def _text(self, index: int, choice: Choice) -> str:
        block, text = self._options.blocks[index], self._options.texts[index]
        if choice[SHARE, index] < 1:
            # It is cut from the unfolded text, since a note could point at the part that goes.
            kept_chars = int(len(text) * choice[SHARE, index])
            text = wording.cut_text(block, self._options.cleaned[index], kept_chars, self._settings.recall_tool)
        if not block.part.media:
            return text
        notes = (wording.media_note(media, kept=bool(choice[ATTACHED, index])) for media in block.part.media)
        return "\n".join(filter(None, (text, *notes)))

    def _sheet(
        self, texts: dict[int, str], form: int, last_frame: int, placed: dict[int, tuple[int, tuple[int, ...]]]
    ) -> Sheet:
        """Lay the texts out, and note each one's share of the price and its frames in `placed`."""
        canvas, blocks = self._options.ladder[form - 1].canvas, self._options.blocks
        new = [(index, form, text) for index, text in texts.items() if (index, form, text) not in self._runs]
        self._runs |= zip(new, glyph_runs([(blocks[i].label, text) for i, _, text in new], canvas.atlas), strict=True)
        runs = [self._runs[index, form, text] for index, text in texts.items()]
        labelled = tuple((blocks[index].number, blocks[index].label, text) for index, text in texts.items())
        sheet = Sheet(canvas, lay_out(runs, canvas, last_frame + 1), labelled)
        on_frames: list[list[int]] = [[] for _ in runs]
        for page in sheet.pages:
            for run in page.runs:
                on_frames[run].append(page.number)
        areas = (self._options.frames[form] / self._options.glyphs).tolist()
        weights = [len(run.ids) * areas[index] for run, index in zip(runs, texts, strict=True)]
        price = sheet.tokens / sum(weights)
        for index, weight, frames in zip(texts, weights, on_frames, strict=True):
            placed[index] = round(weight * price), tuple(frames)
        return sheet

    def _shown(
        self, index: int, form: int, share: float, is_attached: bool, tokens: int, frames: tuple[int, ...]
    ) -> Decision:
        options = self._options
        block, size = options.blocks[index], options.sizes[index]
        protection = None if form else options.protections[index]
        is_folded = options.texts[index] is not options.cleaned[index]
        fate, step = Fate.FRAME if form else Fate.TEXT, Step.REPEATS if is_folded else Step.CLEANING
        reason = protection.value if protection else self._why_this_form(index, form)
        if share < 1:
            fate, step, reason = Fate.CUT, Step.SHAKING, "cut to its head and end, being long for its need"
        elif block.part.media and not is_attached:
            fate, step, reason = Fate.CUT if block.text else Fate.NOTE, Step.SHAKING, "attachment removed"
        elif is_folded:
            reason += ", repeats folded"
        if options.unseen[index] and not protection:
            reason += ", in the last round"
        if encoded := noted_chars(block.text, options.cleaned[index]):
            reason += ", encoded data noted"
        media = size.media_tokens if is_attached else 0
        left = share * (len(options.texts[index]) + 1) / (len(block.text) + 1)
        as_text = round((size.tokens - size.media_tokens) * left) if form else tokens
        shown_chars = len(block.text) - encoded
        if share < 1:
            kept = wording.head_and_end(options.cleaned[index], int(len(options.texts[index]) * share))
            shown_chars = sum(map(len, kept))
        return Decision(
            *(block.number, block.label, fate, reason, step),
            *(size.tokens, as_text + media, tokens + media),
            *(len(block.text), shown_chars, frames),
            shape=options.ladder[form - 1].name if form else "",
            protection=protection,
        )

    def _why_this_form(self, index: int, form: int) -> str:
        if not form:
            return "frames would not be cheaper or allowed" if self._options.ladder else "no frames"
        if self._options.blocks[index].kind is Kind.USER:
            return "typed, over the room for typed text or repeated later"
        return "cheaper than text" if form == 1 else "drawn smaller, so that less is removed"

    def _gone(self, index: int) -> Decision:
        block, tokens = self._options.blocks[index], self._options.sizes[index].tokens
        if block.kind in OUTPUT_KINDS:
            step, reason = Step.SHAKING, "output of least need for its size"
        else:
            step, reason = Step.FOLDING, "old, and of least need for its size"
        return Decision(block.number, block.label, Fate.NOTE, reason, step, tokens, 0, 0, len(block.text), 0)


def attachments(block: Block, format: str) -> list[Attachment]:
    raw = block.part.raw if block.kind is not Kind.RESULT and isinstance(block.part.raw, dict) else {}
    unmarked = {key: value for key, value in raw.items() if "cache" not in key} or None
    return [Attachment(media) if media.data else Attachment(media, unmarked, format) for media in block.part.media]
