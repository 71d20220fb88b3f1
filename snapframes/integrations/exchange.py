"""What every integration does around one request: compact it, report its bill, and recover from a refusal."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from snapframes.archive.log import DEFAULT_CONVERSATION
from snapframes.compaction.compactor import Compactor
from snapframes.compaction.conversation import logger
from snapframes.compaction.ledger import Receipt
from snapframes.compaction.report import Report
from snapframes.errors import CannotFitError, InputError, SnapframesError
from snapframes.hooks import named_hook
from snapframes.misreads.check import Misread
from snapframes.profiles.resolve import is_catalogued, profile_for
from snapframes.transcript.message import Json
from snapframes.wire.bills import billed_input_tokens
from snapframes.wire.formats import codec_named
from snapframes.wire.streamed_calls import streamed_calls

Reply = TypeVar("Reply")
Naming = str | Callable[[], str] | None
Errors = type[Exception] | tuple[type[Exception], ...]


class Binding:
    """A compactor, and which requests and conversation it serves.

    With `adopts_model`, the first name seen is taken for the compactor's model unless it is known to be another's.
    That suits a hook on one agent, whose model may go by any name.
    """

    def __init__(
        self, compactor: Compactor, conversation: Naming, aliases: Collection[str] = (), *, adopts_model: bool = False
    ) -> None:
        if not isinstance(compactor, Compactor):
            raise InputError(f"compactor must be a snapframes.Compactor, not {type(compactor).__name__}")
        if not (conversation is None or isinstance(conversation, str) or callable(conversation)):
            raise InputError(f"conversation must be a name or a function that gives one, not {conversation!r}")
        self.compactor, self._conversation = compactor, conversation
        self._names = {compactor.profile.model, *([aliases] if isinstance(aliases, str) else aliases)}
        self._adopts_model = adopts_model
        self._warned: set[str] = set()

    def conversation(self, fallback: str | None = None) -> str:
        """To be called in the caller's own thread, where its context is."""
        if self._conversation is None:
            return fallback or DEFAULT_CONVERSATION
        return named_hook("conversation", self._conversation)() if callable(self._conversation) else self._conversation

    def serves(self, model: object) -> bool:
        """Frames are sized and priced for one model, so a request for another is left alone."""
        if not isinstance(model, str) or not model:
            return True
        known_as = _known_as(model)
        if self._adopts_model and not is_catalogued(model):
            self._names.add(model)
        if not self._names.isdisjoint((model, model.rpartition("/")[2], known_as)):
            self._adopts_model = False
            return True
        own = self.compactor.profile.model
        advice = "if it is the same model, list it in aliases="
        if is_catalogued(model):
            advice = "give that model a compactor of its own"
        self.warn_once(f"requests for {model!r} are not compacted, as this compactor is for {own}; {advice}")
        return False

    def exchange(self, body: Any, format: str, model: object) -> "Exchange | None":
        """None for a request that is to go out as it is."""
        if isinstance(body, dict) and body.get(codec_named(format).messages_key) and self.serves(model):
            return Exchange(self.compactor, self.conversation(), body, format)
        return None

    def warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            logger.warning("%s", warning)


def log_misreads(compactor: Compactor, calls: Any, conversation: str, receipt: Receipt | None) -> list[Misread]:
    """A check that cannot be made is no reason to lose the model's reply."""
    try:
        misreads = compactor.verify(calls, conversation=conversation, receipt=receipt)
    except SnapframesError as error:
        logger.warning("%s: a call was not checked for misreads: %s", conversation, error)
        return []
    for misread in misreads:
        logger.warning("%s: %s", conversation, misread)
    return misreads


def tokens_billed(response: Any) -> int:
    """0 for a response without usage, which is no fault."""
    try:
        return billed_input_tokens(response)
    except InputError:
        return 0


@lru_cache(maxsize=256)
def _known_as(model: str) -> str | None:
    # A request's model is a name, never the path of a profile.
    if not model.endswith(".json"):
        with suppress(InputError):
            return profile_for(model).model
    return None


class Exchange:
    """`body` is what to send, once `compact` has run. The async methods do their work in a thread."""

    def __init__(self, compactor: Compactor, conversation: str, body: Json, format: str) -> None:
        if not isinstance(conversation, str):
            raise InputError(f"a conversation's name must be a string, not {conversation!r}")
        self._compactor, self._conversation, self._given, self._format = compactor, conversation, body, format
        self.receipt: Receipt | None = None
        self.report: Report | None = None
        self._has_frames = False
        self.body = body

    def compact(self) -> None:
        result = self._compactor.compact(self._given, conversation=self._conversation, format=self._format)
        # A prompt given as a bare string stays one.
        is_text = isinstance(self._given[codec_named(self._format).messages_key], str)
        unchanged = is_text and result.report.tokens_after == result.report.tokens_before
        self.body, self.receipt = self._given if unchanged else result.request, result.receipt
        self.report, self._has_frames = result.report, bool(result.frames)

    def observe(self, response: Any) -> None:
        """Even without a count, the compactor learns that the request was accepted."""
        tokens = 0 if codec_named(self._format).server_adds_input(self._given) else tokens_billed(response)
        self._compactor.observe(tokens, receipt=self.receipt)
        # Others are a count, or a framework's own record of the reply.
        if isinstance(response, dict) or hasattr(response, "model_dump"):
            self.log_misreads(response)

    def log_misreads(self, calls: Any) -> None:
        """`calls` is whatever `Compactor.verify` takes."""
        if self._has_frames:
            log_misreads(self._compactor, calls, self._conversation, self.receipt)

    def log_streamed_misreads(self, events: list[Json]) -> None:
        self.log_misreads(streamed_calls(events, self._format))

    def recover(self, error: BaseException) -> bool:
        """Return whether `body` is now another request, worth sending. The compactor bounds the attempts."""
        refused = self.body
        if not self._compactor.recover(error, receipt=self.receipt):
            return False
        try:
            self.compact()
        except CannotFitError as cannot_fit:
            logger.warning("%s: the provider refused the request, and it %s", self._conversation, cannot_fit)
            return False
        if self.body == refused:
            return False
        logger.warning("%s: sending a compacted request again after: %.300s", self._conversation, error)
        return True

    def run(self, send: Callable[[Json], Reply], refusals: Errors = Exception) -> Reply:
        self.compact()
        while True:
            try:
                return send(self.body)
            except refusals as error:
                if not self.recover(error):
                    raise

    async def arun(self, send: Callable[[Json], Awaitable[Reply]], refusals: Errors = Exception) -> Reply:
        await asyncio.to_thread(self.compact)
        while True:
            try:
                return await send(self.body)
            except refusals as error:
                if not await asyncio.to_thread(self.recover, error):
                    raise

    async def aobserve(self, response: Any) -> None:
        await asyncio.to_thread(self.observe, response)
