"""What a compactor keeps of one conversation between calls. The log is the truth; the rest can be rebuilt from it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import asdict

from snapframes.archive.log import Log
from snapframes.archive.recall import Recall
from snapframes.compaction.assembly import Assembler
from snapframes.compaction.corrections import Corrections
from snapframes.compaction.settings import Settings
from snapframes.errors import ArchiveError
from snapframes.plan.state import Pass
from snapframes.summary.background import Preparation
from snapframes.tokens.meter import Meter, Size
from snapframes.wire.request import Request

logger = logging.getLogger("snapframes")

# A larger difference is a bill for something else, or one that the scale will take up.
_LARGEST_BILL_ERROR = 0.1

# The reasons for a pass that a refusal gives.
OVERFLOW, STALE_REASONING = "overflow", "stale reasoning"


class Conversation:
    def __init__(self, log: Log, settings: Settings, counter: Callable[[str], int] | None) -> None:
        self.log = log
        self.lock = threading.RLock()
        self.assembler = Assembler(settings.profile, settings.cache_marker)
        self.meter = Meter(settings.profile, counter)
        self.corrections = Corrections()
        self.loaded = False
        # The last call: what it was given, the pass in force, what it sent, and when.
        self.request: Request | None = None
        self.current: Pass | None = None
        self.sent: Size | None = None
        self.time: float | None = None
        # By how much that request's bill exceeded our estimate, even once corrected.
        self._bill_error = 0
        self._billed_under: Pass | None = None
        # How long the log was then. If it has grown, another worker has taken the conversation further.
        self.passes_seen = 0
        self.recoveries = 0
        # Whether one of those recoveries has already removed stale reasoning.
        self.tried_stale = False
        # What to go back to if the refusals that are being recovered from turn out to be beyond any pass.
        self.before_recovery = self.corrections
        # The reason for a pass that the next call must make.
        self.demand = ""
        self.recall: Recall | None = None
        self.preparation: Preparation | None = None

    def refresh(self) -> tuple[str, ...]:
        """Warnings. An archive that cannot be read is an error only until it has been read once."""
        try:
            self.log.refresh()
        except ArchiveError as error:
            if not self.loaded:
                raise
            return (f"going on from the passes already known: {error}",)
        if not self.loaded:
            note = self.log.latest_note("corrections")
            if note and note["model"] == self.meter.profile.model:
                self._apply(Corrections(**note["corrections"]))
            self.loaded = True
        return ()

    def observe(self, billed_tokens: int) -> None:
        sent, scale, self.sent = self.sent, self.meter.scale, None
        if sent and not (self.request and self.request.held_by_server):
            self.correct(self.corrections.after_bill(sent, billed_tokens))
            error = billed_tokens - sent.media_tokens - (sent.tokens - sent.media_tokens) * self.meter.scale / scale
            self._bill_error = round(error) if abs(error) <= sent.tokens * _LARGEST_BILL_ERROR else 0
            self._billed_under = self.current

    def bill_error(self, made: Pass | None) -> int:
        """To add to the estimate of a request that extends the last one billed, so that only its end is a guess."""
        billed = self._billed_under
        return self._bill_error if (made and made.sequence) == (billed and billed.sequence) else 0

    def recover(self, error: object, most_attempts: int) -> bool:
        """Whether a tighter pass could answer the provider's refusal. If so, the next call makes one."""
        if self.sent is None or self.recoveries >= most_attempts or (self.request and self.request.held_by_server):
            return False
        corrections = self.corrections.after_error(self.sent, error)
        stale = "bound to a different conversation" in str(error)
        tried_stale = self.tried_stale and self.recoveries > 0
        if corrections is None or (stale and tried_stale):
            return False
        if not self.recoveries:
            self.before_recovery = self.corrections
        self.correct(corrections)
        self.demand, self.sent = STALE_REASONING if stale else OVERFLOW, None
        self.recoveries += 1
        self.tried_stale = tried_stale or stale
        return True

    def correct(self, corrections: Corrections) -> None:
        if corrections != self.corrections:
            self._apply(corrections)
            try:
                self.log.write_note(
                    "corrections", {"model": self.meter.profile.model, "corrections": asdict(corrections)}
                )
            except ArchiveError as error:
                logger.warning("a correction holds in this process only: %s", error)

    def _apply(self, corrections: Corrections) -> None:
        self.corrections = corrections
        if corrections.scale != self.meter.scale:
            self.meter = Meter(self.meter.profile, self.meter.counter, corrections.scale)
