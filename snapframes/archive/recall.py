"""The blocks of one branch of a conversation, for reading and searching. Reasoning is never among them."""

from collections.abc import Callable
from functools import cached_property

from snapframes.archive.log import Log
from snapframes.archive.search import Hit, Index
from snapframes.errors import InputError
from snapframes.plan.state import Pass
from snapframes.transcript.history import Block, History


class Recall:
    def __init__(self, log: Log, made: Pass | None, typed: Callable[[str], bool | None] | None = None) -> None:
        self.log = log
        self._chunks = made.chunks if made else ()
        self.blocks = History(log.originals(made) if made else [], typed).blocks

    def is_of(self, made: Pass | None) -> bool:
        return self._chunks == (made.chunks if made else ())

    def block(self, number: int) -> Block:
        if not self.blocks:
            raise InputError("nothing has been archived yet: the whole conversation is still in view")
        first, last = self.blocks[0].number, self.blocks[-1].number
        if not first <= number <= last:
            raise InputError(f"there is no block #{number} in the archive, which holds #{first} to #{last}")
        return self.blocks[number - first]

    def search(self, text: str) -> list[Hit]:
        return self._index.search(text)

    @cached_property
    def _index(self) -> Index:
        return Index(self.blocks)
