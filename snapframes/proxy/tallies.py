"""What the proxy has done for each conversation.

Each process counts its own turns, and stores its tally beside the conversation's passes, so that several need no lock
and the tally expires with them. A conversation that has had no pass leaves nothing in the archive.
"""

import logging
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, dataclass, field, replace

from snapframes.archive.encoding import MALFORMED, packed, unpacked
from snapframes.archive.store import Store, present
from snapframes.compaction.ledger import Receipt
from snapframes.errors import ArchiveError
from snapframes.proxy.access import Caller
from snapframes.transcript.message import Json

FORMAT_VERSION = 1
_FOLDER = "tallies/"
_MOST_IN_MEMORY = 5000
# Well within any prompt cache's lifetime.
_FRESH_SECONDS = 60
_logger = logging.getLogger("snapframes")


@dataclass(frozen=True, slots=True)
class Totals:
    """Input tokens and dollars, without the proxy and with it. Dollars leave out the turns whose prices are unknown."""

    turns: int = 0
    passes: int = 0
    # Turns that went out as they came, because they could not be compacted.
    failures: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    dollars_before: float = 0
    dollars_after: float = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class Latest:
    """How a conversation stood at its last turn."""

    time: float = 0
    model: str = ""
    session: str = ""
    title: str = ""
    has_tools: bool = False
    # See `Likeness`.
    opening: str = ""
    mark: str = ""
    mark_place: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    share_in_sight: float = 1
    used_cache: bool = False


@dataclass(slots=True)
class Tally:
    totals: Totals = Totals()
    latest: Latest = Latest()
    # The references of its records, by which the recall tool finds it.
    refs: list[str] = field(default_factory=list)
    # Of the last request that this process sent. It is not stored.
    receipt: Receipt | None = None


class Tallies:
    """Thread-safe. The archive may fail: a tally is then only a figure lost."""

    def __init__(self, store: Store) -> None:
        self._store, self._own_name = store, _FOLDER + secrets.token_hex(8)
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._own: OrderedDict[str, Tally] = OrderedDict()
        self._unsaved: set[str] = set()

    def latest(self, name: str) -> Latest | None:
        """Another process may have served a conversation that this one has not seen for a while."""
        own = self._own.get(name)
        if own and time.time() - own.latest.time < _FRESH_SECONDS:
            return own.latest
        joined = self._with_stored(name, own)
        return joined.latest if joined else None

    @contextmanager
    def changing(self, name: str) -> Iterator[Tally]:
        """Yield this process's tally of a conversation."""
        tally = self._own.get(name) or self._resumed(name)
        with self._lock:
            tally = self._own[name] = self._own.pop(name, tally)
            yield tally
            if tally.refs:
                self._unsaved.add(name)
            if len(self._own) > _MOST_IN_MEMORY:
                self._unsaved.discard(self._own.popitem(last=False)[0])

    def save(self) -> None:
        with self._saving:
            with self._lock:
                unsaved, self._unsaved = {name: _value(self._own[name]) for name in self._unsaved}, set()
            for name, value in unsaved.items():
                try:
                    self._store.put(name, {self._own_name: packed(value)})
                except ArchiveError as error:
                    _logger.warning("%s: its figures could not be stored: %s", name, error)

    def own(self, caller: Caller) -> dict[str, Tally]:
        """Return what this process did for the caller, the latest conversation first."""
        with self._lock:
            return {name: replace(tally) for name, tally in reversed(self._own.items()) if caller.owns(name)}

    def all(self, caller: Caller) -> dict[str, Tally]:
        """Return what every process did for the caller, the latest conversation first."""
        own, names = self.own(caller), []
        with suppress(ArchiveError):
            names = list(filter(caller.owns, self._store.conversations()))
        found = [(name, tally) for name in {*own, *names} if (tally := self._with_stored(name, own.get(name)))]
        return dict(sorted(found, key=lambda pair: pair[1].latest.time, reverse=True))

    def find(self, caller: Caller, choose: Callable[[dict[str, Tally]], str | None]) -> str | None:
        """Return the name that `choose` picks. The archive is read only if it picks none of this process's."""
        return choose(self.own(caller)) or choose(self.all(caller))

    def _with_stored(self, name: str, own: Tally | None) -> Tally | None:
        return _joined((self._stored(name) | ({self._own_name: own} if own else {})).values())

    def _resumed(self, name: str) -> Tally:
        stored = self._stored(name)
        every = _joined(stored.values()) or Tally()
        return Tally(stored.get(self._own_name, Tally()).totals, every.latest, every.refs[-1:])

    def _stored(self, name: str) -> dict[str, Tally]:
        tallies = {}
        with suppress(ArchiveError):
            for worker, data in present(self._store, name, self._store.names(name, _FOLDER)).items():
                with suppress(*MALFORMED):
                    if (value := unpacked(data))["snapframes_tally"] == FORMAT_VERSION:
                        tallies[worker] = Tally(Totals(**value["totals"]), Latest(**value["latest"]), value["refs"])
        return tallies


def _value(tally: Tally) -> Json:
    parts = {"totals": asdict(tally.totals), "latest": asdict(tally.latest), "refs": tally.refs}
    return {"snapframes_tally": FORMAT_VERSION, **parts}


def _joined(tallies: Iterable[Tally]) -> Tally | None:
    ordered = sorted(tallies, key=lambda tally: tally.latest.time)
    if not ordered:
        return None
    refs = [ref for tally in ordered for ref in tally.refs]
    return Tally(total(ordered), ordered[-1].latest, refs)


def total(tallies: Iterable[Tally]) -> Totals:
    return sum((tally.totals for tally in tallies), Totals())
