"""The blocks of one branch of a conversation, for reading and searching. Reasoning is never among them."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from snapframes.archive.log import DEFAULT_CONVERSATION, Log, Typed
from snapframes.archive.search import Hit, Index
from snapframes.errors import InputError
from snapframes.plan.state import Pass
from snapframes.transcript.history import Block, History

NOTHING_ARCHIVED = "nothing has been archived under this conversation's name"
_LINES = re.compile(r"\s*+(\d{1,9})\s*+(?:(-|–|:|\.\.|,|to)\s*+(\d{1,9})?)?\s*+")


class NothingArchivedError(InputError):
    """No call could be answered, whatever its arguments."""

    def __init__(self, message: str = NOTHING_ARCHIVED) -> None:
        super().__init__(message)


class UnknownRecordError(InputError):
    """The reference is of no record in this conversation."""


def meant_pass(log: Log, ref: str, latest: Pass | None, openings: Collection[str] = ()) -> Pass | None:
    """Return the pass whose history a call is about. Without a `ref` that is `latest`, unless others share the name.

    `openings` are the fingerprints of the first messages of histories that may have had no pass.
    """
    roots = {made.root for made in log.passes if any(made.root)}
    archived = {opening for opening, _ in roots}
    # A name of the caller's choosing is one user's, who may rewind or make side requests under it.
    is_unnamed = log.conversation == DEFAULT_CONVERSATION
    is_shared = len(roots) > 1 or len({*openings, *archived}) > 1 if is_unnamed else len(archived) > 1
    if not ref:
        if is_shared:
            raise InputError("several histories are kept here, so give `ref`, from the line that ends your record")
        return latest
    if latest and latest.ref == ref:
        return latest
    if found := next((made for made in reversed(log.passes) if made.ref == ref), None):
        return found
    raise UnknownRecordError(f"no record with the ref {ref[:20]!r} is kept here; copy it from the line that ends yours")


class Lines(NamedTuple):
    """Lines `first` to `last` of the `total` in a block, each with its line end."""

    text: str
    first: int
    last: int
    total: int


class Recall:
    """`holder` is what an error calls the place that the blocks came from."""

    def __init__(self, blocks: list[Block], holder: str = "the archive") -> None:
        self.blocks, self._holder = blocks, holder

    def block(self, number: int) -> Block:
        if not self.blocks:
            raise NothingArchivedError
        if isinstance(number, bool) or not isinstance(number, int):
            raise InputError(f"a block's number must be a whole number, not {number!r}")
        first, last = self.blocks[0].number, self.blocks[-1].number
        if not first <= number <= last:
            raise InputError(f"there is no block #{number} in {self._holder}, which holds #{first} to #{last}")
        return self.blocks[number - first]

    def search(self, text: str) -> list[Hit]:
        return self._index.search(text)

    @cached_property
    def _index(self) -> Index:
        return Index(self.blocks)


class PassRecall(Recall):
    """The history as it stood at one pass."""

    def __init__(self, log: Log, made: Pass | None, typed: Typed | None = None) -> None:
        self.log = log
        self._chunks = made.chunks if made else ()
        if made:
            log.verify(made)
        super().__init__(History(log.originals(made) if made else [], typed or log.typed).blocks)

    def is_of(self, made: Pass | None) -> bool:
        return self._chunks == (made.chunks if made else ())


def lines_of(text: str, wanted: str | None) -> Lines:
    """`wanted` is like `40`, `40-80` or `40-`, counted from 1; None is all."""
    lines = text.removesuffix("\n").split("\n")
    if not (match := _LINES.fullmatch("1-" if wanted is None else wanted)):
        raise InputError(f"lines must be like 40-80, not {str(wanted)[:40]!r}")
    first = max(1, int(match[1]))
    last = min(len(lines), int(match[3]) if match[3] else len(lines) if match[2] else first)
    if first > last:
        raise InputError(f"lines {''.join(match[0].split())} are not in this block, which has {len(lines)}")
    ending = "\n" * (last < len(lines) or text.endswith("\n"))
    return Lines("\n".join(lines[first - 1 : last]) + ending, first, last, len(lines))
