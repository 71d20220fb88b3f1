"""What a compactor keeps of one conversation between calls. The log is the truth; the rest can be rebuilt from it."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from weakref import WeakSet, WeakValueDictionary

from snapframes.archive.log import Log
from snapframes.archive.misread_log import MisreadLog
from snapframes.archive.recall import PassRecall, Recall, UnknownRecordError, meant_pass
from snapframes.archive.store import Store
from snapframes.compaction.assembly import Assembler
from snapframes.compaction.corrections import Corrections
from snapframes.compaction.ledger import Ledger, Receipt
from snapframes.compaction.settings import Settings
from snapframes.compaction.verifying import Shown, Verifier
from snapframes.errors import ArchiveError, InputError
from snapframes.plan.state import Decision, Pass
from snapframes.redaction import redacted_message
from snapframes.summary.background import Preparation
from snapframes.tokens.meter import Meter
from snapframes.transcript.history import Block, History
from snapframes.transcript.message import Message, agreeing_length
from snapframes.transcript.per_message import PerMessage
from snapframes.wire.request import Request

logger = logging.getLogger("snapframes")

# So many conversations keep their histories in memory; the others are read from the archive again when next used.
_WARM_CONVERSATIONS = 64
# So many keep their ledger, which is small.
_KNOWN_CONVERSATIONS = 20_000
_WRONG_NAME = "recall was asked of the conversation %r, %s; give it the same conversation= as compact"
_UNCHECKED = "a call was not checked for misreads, as it is not known which history of %r it is from; give its receipt="


@dataclass(eq=False)
class _Account:
    lock: threading.RLock = field(default_factory=threading.RLock)
    ledger: Ledger = field(default_factory=Ledger)
    # The corrections that the archive has. None until it has been read.
    stored: Corrections | None = None


class Conversation:
    """Only the holder of its lock may use it: see `Conversations.open`."""

    def __init__(self, log: Log, misreads: MisreadLog, account: _Account, settings: Settings) -> None:
        self.log, self.ledger, self._account, self._settings = log, account.ledger, account, settings
        self.assembler = Assembler(settings.profile, settings.cache_marker)
        self._meter = Meter(settings.profile, settings.counter)
        redact = settings.redact
        self._redacted = PerMessage(lambda message: redacted_message(message, redact)) if redact else None
        self._has_read_log = False
        self._forks = 0
        self._history: History | None = None
        self._as_text: dict[int, tuple[Block, Decision]] = {}
        # The last call: what it was given, the pass in force, and how long the log was then.
        self.request: Request | None = None
        self.current: Pass | None = None
        self.passes_seen = 0
        # Messages whose results were weighed for drawing and left as text.
        self.undrawn: WeakSet[Message] = WeakSet()
        # The size of the last request for which a pass was planned to save money, and would not have.
        self.unprofitable_tokens: int | None = None
        self._recall: PassRecall | None = None
        self._archived: Shown | None = None
        self.preparation: Preparation | None = None
        self.verifier = Verifier(misreads, redact)

    @property
    def meter(self) -> Meter:
        if self._meter.scale != self.ledger.corrections.scale:
            self._meter = Meter(self._meter.profile, self._meter.counter, self.ledger.corrections.scale)
            self._as_text = {}
        return self._meter

    def refresh(self) -> tuple[str, ...]:
        """Return warnings. An archive that cannot be read is an error only until it has been read once."""
        try:
            self.log.refresh()
        except ArchiveError as error:
            if not self._has_read_log:
                raise
            return (f"going on from the passes already known: {error}",)
        self._has_read_log = True
        self.load_corrections()
        return ()

    def history_of(self, messages: Sequence[Message]) -> History:
        redacted = list(map(self._redacted, messages)) if self._redacted else None
        self._history = History(messages, self.typed, redacted, self._history)
        return self._history

    def typed(self, text: str) -> bool | None:
        """Return the caller's word on a text; failing that, what was said of it when it was archived."""
        verdict = self._settings.typed(text) if self._settings.typed else None
        return self.log.typed(text) if verdict is None else verdict

    def recall_for(self, ref: str) -> Recall:
        log = self.log
        try:
            made = self._meant_pass(ref)
        except UnknownRecordError:
            logger.warning(_WRONG_NAME, log.conversation, "which does not have the record that the model means")
            raise
        if not (log.passes or self.ledger.openings):
            logger.warning(_WRONG_NAME, log.conversation, "which has never been compacted")
        return self._recall_of(made)

    def shown_for(self, receipt: Receipt | None) -> Shown | None:
        """Return the request with this receipt, or else the last: from memory, or as far as it is archived."""
        if receipt and ((shown := self.verifier.served(receipt.history)) or not receipt.ref):
            return shown
        self.refresh()
        if not self.log.passes:
            return None
        try:
            made = self._meant_pass(receipt.ref if receipt else "")
        except InputError:
            logger.warning(_UNCHECKED, self.log.conversation)
            return None
        if receipt is None and self._served_last and (shown := self.verifier.served(None)):
            return shown
        if made is None:
            return None
        if self._archived is None or not self._archived.made or self._archived.made.sequence != made.sequence:
            self._archived = Shown(self.log.read(made), self._recall_of(made).blocks, self.log.envelope(made))
        return self._archived

    @property
    def _served_last(self) -> bool:
        """Whether this process has served a request, and no other has written a pass since."""
        return self.request is not None and self.passes_seen == len(self.log.passes)

    def _meant_pass(self, ref: str) -> Pass | None:
        latest = self.current if self._served_last else next(reversed(self.log.passes), None)
        return meant_pass(self.log, ref, latest if latest and self.log.knows(latest) else None, self.ledger.openings)

    def _recall_of(self, made: Pass | None) -> Recall:
        if self._recall is None or not self._recall.is_of(made):
            self._recall = PassRecall(self.log, made, self._settings.typed)
        return self._recall

    def fork_warnings(self, messages: Sequence[Message], base: Pass | None) -> tuple[str, ...]:
        """Return a warning if the host keeps changing what was sealed. Call it before `history_of`."""
        earlier, made = self._history.messages if self._history else (), self.current
        if made is None or (base and base.tail.cut >= made.tail.cut):
            return ()
        changed = agreeing_length(earlier, messages)
        # Another user's history, or one that was rewound, lacks the model's latest reply.
        reply = next((message.fingerprint for message in reversed(earlier) if message.role == "assistant"), None)
        if changed >= made.tail.cut or all(message.fingerprint != reply for message in messages):
            return ()
        self._forks += 1
        warning = (
            f"message {changed + 1}, not counting the system prompt, changed after a pass had sealed it, as has now "
            f"happened {self._forks} times; each time costs a pass and the prompt cache"
        )
        return (warning,) if self._forks > 1 else ()

    def unchanged(self, block: Block, decide: Callable[[Block], Decision]) -> Decision:
        """Return the decision on a block that is sent as it came. It is the same on every turn."""
        known = self._as_text.get(block.number)
        if known is None or known[0] is not block:
            known = self._as_text[block.number] = block, decide(block)
        return known[1]

    def load_corrections(self) -> None:
        if self._account.stored is None:
            notes = (note for note in self.log.notes("corrections") if note["model"] == self._settings.profile.model)
            stored = next((Corrections(**note["corrections"]) for note in notes), Corrections())
            self._account.stored = self.ledger.corrections = stored

    def store_corrections(self) -> None:
        corrections = self.ledger.corrections
        if corrections == self._account.stored:
            return
        self._account.stored = corrections
        try:
            self.log.write_note(
                "corrections", {"model": self._settings.profile.model, "corrections": asdict(corrections)}
            )
        except ArchiveError as error:
            logger.warning("a correction holds in this process only: %s", error)


class Conversations:
    """A compactor's conversations by name. Thread-safe."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._lock = threading.Lock()
        self._warm: OrderedDict[str, Conversation] = OrderedDict()
        self._known: OrderedDict[str, _Account] = OrderedDict()
        # One that has left `_known` while a call is using it must still be the only one of its name.
        self._in_use: WeakValueDictionary[str, _Account] = WeakValueDictionary()

    @contextmanager
    def open(self, name: str) -> Iterator[Conversation]:
        """Calls on one conversation run in turn."""
        log, misreads = Log(self._store, name), MisreadLog(self._store, name)
        with self._lock:
            account = self._known.pop(name, None) or self._in_use.setdefault(name, _Account())
            conversation = self._warm.pop(name, None) or Conversation(log, misreads, account, self._settings)
            self._known[name], self._warm[name] = account, conversation
            if len(self._known) > _KNOWN_CONVERSATIONS:
                self._known.popitem(last=False)
            if len(self._warm) > _WARM_CONVERSATIONS:
                self._warm.popitem(last=False)
        with account.lock:
            yield conversation
