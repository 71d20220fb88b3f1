"""A store for work that must leave no trace."""

from collections.abc import Mapping, Sequence

from snapframes.archive.memory import MemoryStore
from snapframes.archive.store import Store


class ScratchStore:
    """It reads through to another store, and keeps in memory whatever is written to it."""

    def __init__(self, under: Store) -> None:
        self._under, self._own = under, MemoryStore()

    def put(self, conversation: str, objects: Mapping[str, bytes]) -> None:
        self._own.put(conversation, objects)

    def get(self, conversation: str, names: Sequence[str]) -> list[bytes | None]:
        found = zip(self._own.get(conversation, names), self._under.get(conversation, names), strict=True)
        return [under if own is None else own for own, under in found]

    def names(self, conversation: str, prefix: str) -> list[str]:
        return sorted({*self._own.names(conversation, prefix), *self._under.names(conversation, prefix)})

    def remove(self, conversation: str, names: Sequence[str]) -> None:
        self._own.remove(conversation, names)

    def conversations(self) -> list[str]:
        return sorted({*self._own.conversations(), *self._under.conversations()})

    def delete(self, conversation: str) -> None:
        self._own.delete(conversation)

    def close(self) -> None:
        self._own.close()
