"""An archive as its user sees it: conversations to list, restore, search and delete."""

import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Self

from snapframes.archive.locations import Location, open_store
from snapframes.archive.log import DEFAULT_CONVERSATION, Log
from snapframes.archive.misread_log import MisreadLog
from snapframes.archive.recall import PassRecall, Recall, meant_pass
from snapframes.archive.retention import prune, seconds_of
from snapframes.archive.search import Hit
from snapframes.archive.store import PASSES
from snapframes.errors import InputError
from snapframes.plan.state import Pass
from snapframes.transcript.history import Block
from snapframes.transcript.message import Json, Message
from snapframes.wire.codec import plain
from snapframes.wire.convert import in_format
from snapframes.wire.formats import CODECS
from snapframes.wire.request import Request


class UnknownConversationError(InputError):
    """The archive has no pass under this name."""


class Archive:
    """`location` is a SQLite file's path, an `s3://` or `postgresql://` address, a store, or None for memory.

    A conversation that was forked is read along the branch of its latest pass. Thread-safe.
    """

    def __init__(self, location: Location = None, *, create: bool = False) -> None:
        self.store = open_store(location, create=create)
        self._lock = threading.Lock()
        self._recall: PassRecall | None = None

    def conversations(self) -> list[str]:
        return [name for name in self.store.conversations() if self.store.names(name, PASSES)]

    def restore(self, conversation: str = DEFAULT_CONVERSATION) -> Json:
        """The original request body, as it stood at the last pass or checkpoint."""
        log = Log(self.store, conversation)
        return original_body(log, self._latest(log))

    def block(self, number: int, conversation: str = DEFAULT_CONVERSATION) -> Block:
        return self.recall(conversation).block(number)

    def search(self, text: str, conversation: str = DEFAULT_CONVERSATION) -> list[Hit]:
        """Literal matches; failing those, matches that ignore case and spacing; failing those, near ones.

        Last come the blocks that have all of the words, in any order.
        """
        return self.recall(conversation).search(text)

    def misreads(self, conversation: str = DEFAULT_CONVERSATION) -> dict[str, int]:
        """Return how many of the conversation's calls had a suspected misread, by the shape that was misread."""
        return MisreadLog(self.store, Log(self.store, conversation).conversation).counts()

    def delete(self, conversation: str) -> None:
        if conversation not in self.store.conversations():
            raise self._unknown(conversation)
        self.store.delete(conversation)
        self._recall = None

    def prune(self, older_than: timedelta | str, *, dry_run: bool = False) -> list[str]:
        """Delete the conversations whose last pass or checkpoint is older than an age such as `30d`, and name them.

        It is safe while others write. With `dry_run`, it only names them.
        """
        pruned = prune(self.store, time.time() - seconds_of(older_than), dry_run=dry_run)
        self._recall = None
        return pruned

    def recall(self, conversation: str = DEFAULT_CONVERSATION) -> Recall:
        return self._recall_of(conversation, self._latest)

    def recall_for_model(self, conversation: str, ref: str) -> Recall:
        """A model must not get the latest history if it could be another's."""
        return self._recall_of(conversation, lambda log: meant_pass(log, ref, self._latest(log)))

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _recall_of(self, conversation: str, choose: Callable[[Log], Pass | None]) -> Recall:
        with self._lock:
            cached = self._recall if self._recall and self._recall.log.conversation == conversation else None
            log = cached.log if cached else Log(self.store, conversation)
            made = choose(log)
            self._recall = recall = cached if cached and cached.is_of(made) else PassRecall(log, made)
        return recall

    def _latest(self, log: Log) -> Pass:
        log.refresh()
        if made := log.latest():
            return made
        raise self._unknown(log.conversation)

    def _unknown(self, conversation: str) -> InputError:
        return UnknownConversationError(
            f"the archive has no conversation {conversation!r}; {_holdings(self.conversations())}"
        )


def chosen_conversation(archive: Archive, name: str | None) -> str:
    """At the command line, an archive's only conversation need not be named."""
    if name is not None:
        return name
    names = archive.conversations()
    if len(names) > 1:
        raise InputError(f"the archive has several conversations, so name one with --conversation; {_holdings(names)}")
    return names[0] if names else DEFAULT_CONVERSATION


def _holdings(names: list[str]) -> str:
    return (
        f"it has {', '.join(map(repr, names[:10]))}{' and more' if len(names) > 10 else ''}" if names else "it is empty"
    )


def original_body(log: Log, made: Pass) -> Json:
    """Return the request body that a pass was made for."""
    envelope = log.envelope(made)
    codec = CODECS[envelope["format"]]
    messages = [plain(codec.written(message)[0]) for message in in_format(log.originals(made), codec)]
    leading = [*envelope["body"].get(codec.messages_key, ()), *envelope["preamble"]]
    return {**envelope["body"], codec.messages_key: leading + messages}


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
