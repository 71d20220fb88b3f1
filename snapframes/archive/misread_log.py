"""The misreads of one conversation, stored beside its corrections.

Each fact is an object of its own, named by a hash of the call. So a hook in another process can add one with no lock,
a call that is checked twice counts once, and nothing that the model wrote is stored.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from snapframes.archive.encoding import MALFORMED, packed, unpacked
from snapframes.archive.store import Store, present
from snapframes.transcript.message import Part

_FOLDER = "misreads/"
_FOUND, _TOLD, _REPEATED = "-found", "-told-", "-repeated"


class MisreadLog:
    def __init__(self, store: Store, conversation: str) -> None:
        self._store, self._conversation = store, conversation

    def add(self, call: Part, model: str, shapes: Sequence[str]) -> bool:
        """Count the call against each of `shapes`, and return whether it had not been counted before."""
        name = _name(call) + _FOUND
        is_new = not present(self._store, self._conversation, [name])
        if is_new:
            self._store.put(self._conversation, {name: packed({"model": model, "shapes": list(shapes)})})
        return is_new

    def note_told(self, call: Part, attempt: str) -> None:
        """`attempt` tells this call from a later one with the same arguments. It is empty if nothing does."""
        self._store.put(self._conversation, {_name(call) + _TOLD + _hashed(attempt): b""})

    def accept_if_repeated(self, call: Part, attempt: str) -> bool:
        """Return whether the model was told of this call and has made it again. If so it no longer counts."""
        told = _name(call) + _TOLD
        attempts = {name for name in self._store.names(self._conversation, _FOLDER) if name.startswith(told)}
        if not attempts or (attempt and attempts == {told + _hashed(attempt)}):
            return False
        self._store.put(self._conversation, {_name(call) + _REPEATED: b""})
        return True

    def counts(self, model: str | None = None) -> dict[str, int]:
        """Return the misreads by shape, of one model or of all. A damaged object is only a count lost."""
        names = self._store.names(self._conversation, _FOLDER)
        meant = {name.removesuffix(_REPEATED) + _FOUND for name in names if name.endswith(_REPEATED)}
        found = [name for name in names if name.endswith(_FOUND) and name not in meant]
        counts: Counter[str] = Counter()
        for data in present(self._store, self._conversation, found).values():
            with suppress(*MALFORMED):
                value = unpacked(data)
                counts.update(value["shapes"] if model is None or value["model"] in (model, "") else ())
        return dict(sorted(counts.items()))


def _name(call: Part) -> str:
    return _FOLDER + _hashed(f"{call.tool}\n{call.text}")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]
