"""Works out what the model saw from a request or from the archive, checks its calls, and keeps count."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from snapframes.archive.misread_log import MisreadLog
from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.compaction import telemetry
from snapframes.errors import ArchiveError
from snapframes.frames.noise import clean
from snapframes.misreads.check import Misread, misreads_in
from snapframes.misreads.sight import Drawn, Frames, Sight
from snapframes.plan.state import Decision, Fate, Pass
from snapframes.redaction import redacted_wire
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind, Part
from snapframes.transcript.parts import arguments_object, call_part, json_text

_logger = logging.getLogger("snapframes")
# The replies to so many of a conversation's requests can be awaited at once, and still be checked against their own.
_MOST_IN_FLIGHT = 8


@dataclass(frozen=True)
class Shown:
    """A history as it was sent under the pass `made`. `digest` is empty if all that is known of it is archived."""

    made: Pass | None
    blocks: Sequence[Block]
    # The system prompt, the tools and the other settings, as JSON data.
    envelope: object
    digest: str = ""

    @cached_property
    def answered(self) -> list[Block]:
        """The blocks without any that the model ends with, since those may be the very calls to be checked."""
        return list(dropwhile(lambda block: block.kind in (Kind.CALL, Kind.ASSISTANT), reversed(self.blocks)))[::-1]


class Verifier:
    """The misread check of one conversation. Not thread-safe."""

    def __init__(self, log: MisreadLog, redact: Callable[[str], str] | None) -> None:
        self._log, self._redact = log, redact
        self._served: OrderedDict[str, Shown] = OrderedDict()
        self._frames: tuple[object, Frames] = None, Frames(())
        self._sight: tuple[Shown, Sight] | None = None

    def remember(self, shown: Shown) -> None:
        self._served.pop(shown.digest, None)
        self._served[shown.digest] = shown
        if len(self._served) > _MOST_IN_FLIGHT:
            self._served.popitem(last=False)

    def served(self, digest: str | None) -> Shown | None:
        """Return the request for the history with this digest, or else the last one."""
        return next(reversed(self._served.values()), None) if digest is None else self._served.get(digest)

    def counts(self, model: str) -> dict[str, int]:
        with _only_warning():
            return self._log.counts(model)
        return {}

    def check(self, call: Part, shown: Shown, *, tells: bool) -> list[Misread]:
        """With `tells`, the caller is about to tell the model of what is found."""
        # A search of the archive is how a model checks what it may have misread.
        if not (shown.made and shown.made.frames) or call.tool.endswith(RECALL_TOOL.name):
            return []
        if self._redact and not call.native:
            call = call_part(call.tool, call.call_id, redacted_wire(arguments_object(call.arguments), self._redact))
        attempt = call.call_id or shown.digest
        with _only_warning():
            if self._log.accept_if_repeated(call, attempt):
                return []
        misreads = misreads_in(call, self._sight_of(shown, shown.made))
        if misreads:
            # Of several texts that one name may stand for, only the likeliest, which comes first, is blamed.
            shapes = {misread.written: misread.shape for misread in reversed(misreads)}
            with _only_warning():
                if self._log.add(call, shown.made.model, sorted(set(shapes.values()))):
                    telemetry.count_misread(shown.made.model)
                if tells:
                    self._log.note_told(call, attempt)
        return misreads

    def _sight_of(self, shown: Shown, made: Pass) -> Sight:
        if self._sight and self._sight[0] is shown:
            return self._sight[1]
        segments = (*made.segments, *(edit.attached for edit in made.tail.edits if edit.attached))
        altered = {edit.decision.number: edit.text for edit in made.tail.edits if not edit.attached}
        altered.update(pair for segment in segments for pair in segment.altered)
        fates = [(block, made.decisions.get(block.number)) for block in shown.answered]
        texts = [(block, fate.shape if fate else "", _part_shown(block, fate, altered)) for block, fate in fates]
        drawing = made.ref, [edit.decision for edit in made.tail.edits]
        if self._frames[0] != drawing:
            self._frames = drawing, Frames([Drawn(block, shape, clean(text)) for block, shape, text in texts if shape])
        legible = [text for _, shape, text in texts if not shape]
        record = [piece for segment in made.segments for piece in (*segment.pieces, segment.summary)]
        other = [json_text(shown.envelope), made.closing, *(piece for piece in record if isinstance(piece, str))]
        self._sight = shown, Sight(self._frames[1], shown.answered, legible, other, is_up_to_date=bool(shown.digest))
        return self._sight[1]


def _part_shown(block: Block, decision: Decision | None, altered: Mapping[int, str]) -> str:
    """Lines that were folded into a note count as shown, since the note says where they are."""
    if decision is None or decision.fate in (Fate.TEXT, Fate.FRAME):
        return block.text
    return altered.get(block.number, block.text) if decision.fate is Fate.CUT else ""


@contextmanager
def _only_warning() -> Iterator[None]:
    try:
        yield
    except ArchiveError as error:
        _logger.warning("going on without the count of misreads: %s", error)
