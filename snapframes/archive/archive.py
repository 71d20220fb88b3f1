"""An archive as its user sees it: conversations to list, restore, search and delete."""

import os
from collections.abc import Sequence
from typing import Any, Self

from snapframes.archive.log import DEFAULT_CONVERSATION, Log
from snapframes.archive.recall import Recall
from snapframes.archive.search import Hit
from snapframes.archive.store import open_store
from snapframes.errors import InputError
from snapframes.plan.state import Pass
from snapframes.transcript.history import Block
from snapframes.transcript.message import Json, Message
from snapframes.wire.codec import plain
from snapframes.wire.convert import in_format
from snapframes.wire.formats import CODECS
from snapframes.wire.request import Request


class Archive:
    """`location` is a SQLite file's path, an `s3://bucket/prefix` address, or None for memory.

    A conversation that was forked is read along the branch of its latest pass.
    """

    def __init__(self, location: str | os.PathLike[str] | None = None, *, create: bool = False) -> None:
        self.store = open_store(location, create=create)
        self._recall: tuple[str, Recall] | None = None

    def conversations(self) -> list[str]:
        return [name for name in self.store.conversations() if self.store.names(name, "passes/")]

    def restore(self, conversation: str = DEFAULT_CONVERSATION) -> Json:
        """The original request body, as it stood at the last pass or checkpoint."""
        log = self._log(conversation)
        envelope = log.envelope(log.passes[-1])
        codec = CODECS[envelope["format"]]
        messages = [plain(message.raw) for message in in_format(log.originals(log.passes[-1]), codec)]
        leading = [*envelope["body"].get(codec.messages_key, ()), *envelope["preamble"]]
        return {**envelope["body"], codec.messages_key: leading + messages}

    def block(self, number: int, conversation: str = DEFAULT_CONVERSATION) -> Block:
        return self.recall(conversation).block(number)

    def search(self, text: str, conversation: str = DEFAULT_CONVERSATION) -> list[Hit]:
        """Literal matches; failing those, matches that ignore case and spacing; failing those, near ones."""
        return self.recall(conversation).search(text)

    def delete(self, conversation: str) -> None:
        if conversation not in self.store.conversations():
            raise self._unknown(conversation)
        self.store.delete(conversation)
        self._recall = None

    def recall(self, conversation: str = DEFAULT_CONVERSATION) -> Recall:
        cached = self._recall
        log = cached[1].log if cached and cached[0] == conversation else None
        log = self._log(conversation, log)
        if not (cached and cached[0] == conversation and cached[1].is_of(log.passes[-1])):
            cached = self._recall = conversation, Recall(log, log.passes[-1])
        return cached[1]

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _log(self, conversation: str, log: Log | None = None) -> Log:
        log = log or Log(self.store, conversation)
        log.refresh()
        if not log.passes:
            raise self._unknown(conversation)
        return log

    def _unknown(self, conversation: str) -> InputError:
        names = self.conversations()
        held = f"it has {', '.join(map(repr, names[:10]))}{' and more' * (len(names) > 10)}" if names else "it is empty"
        return InputError(f"the archive has no conversation {conversation!r}; {held}")


def restored_body(request: Request, messages: Sequence[Message], given: Pass | None, log: Log, *, as_list: bool) -> Any:
    """`messages` in the form that the request came in, each as it was stored wherever the archive has it."""
    stored = log.originals(given) if given else []
    exact = [
        old if old and old.format == new.format and old.fingerprint == new.fingerprint else new
        for new, old in zip(messages, [*stored, *[None] * len(messages)], strict=False)
    ]
    wire = request.wire_messages(exact)
    wire = [plain(message) if isinstance(message, dict) else message for message in wire]
    return wire if as_list else request.with_messages(wire)
