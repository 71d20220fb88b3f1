"""The model or function that writes summaries, and one request to it."""

import inspect
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from snapframes.errors import InputError
from snapframes.profiles.prices import prices_for
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import Model
from snapframes.providers.client import ModelClient
from snapframes.providers.failures import Failure, ProviderError, provider_error
from snapframes.providers.retrying import with_retries
from snapframes.summary.calls import InputTooLargeError, ModelCall, SummaryError
from snapframes.summary.server import CompactionClient
from snapframes.tokens.estimator import estimate_tokens
from snapframes.transcript.message import Message
from snapframes.wire.reply import Outcome, Reply, Usage

# For a function, or a model that we have no profile of. Too high a guess is corrected by the first overflow.
_ASSUMED_WINDOW_TOKENS = 128_000
_SMALLEST_WINDOW_TOKENS = 2000
# A model may reason before it writes, and that counts against the cap on its reply.
_REASONING_TOKENS = 8000
# Anthropic's SDK refuses much more without streaming.
_MOST_REPLY_TOKENS = 20_000


class Summarizer:
    """`model` is a model's id or profile, or a function from a prompt to its reply.

    client, base_url, api_key, format: how to reach the model; by default its provider's SDK and environment variables
    fallback:        another summariser, for when this one fails
    retries:         further attempts after a passing error, or an empty, cut-off or oversized reply
    timeout_seconds: for one request, unless `client` or a function has its own
    window_tokens:   the most that the model can read and write at once; by default its profile's
    server:          use the provider's own compaction (Anthropic, or OpenAI's Responses API)
    """

    def __init__(
        self,
        model: Model | Callable[[str], str],
        *,
        client: Any = None,
        base_url: str | None = None,
        api_key: str | None = None,
        format: str | None = None,
        fallback: "Model | Callable[[str], str] | Summarizer | None" = None,
        retries: int = 2,
        timeout_seconds: float = 300,
        window_tokens: int | None = None,
        server: bool = False,
    ) -> None:
        _check(model, retries, timeout_seconds, window_tokens)
        self._function: Callable[[str], str] | None = None
        self._client: ModelClient | None = None
        if callable(model):
            if server or client or base_url or api_key or format:
                raise InputError("client, base_url, api_key, format and server go with a model's id, not a function")
            self._function, self.name = model, str(getattr(model, "__name__", type(model).__name__))
        else:
            reach: dict[str, Any] = {"format": format, "base_url": base_url, "api_key": api_key}
            kind = CompactionClient if server else ModelClient
            self._client = kind(model, client, timeout_seconds=timeout_seconds, retries=retries, **reach)
            self.name = self._client.model
        self._profile: Profile | None = self._client.profile if self._client else None
        self._retries = retries
        self._window = window_tokens or (self._profile.window_tokens if self._profile else _ASSUMED_WINDOW_TOKENS)
        self._opaque = bool(server and self._client and self._client.codec.name == "openai-responses")
        self._fallback = summarizer_for(fallback)

    def __repr__(self) -> str:
        return f"Summarizer({self.name!r})"


class Author:
    """One summariser at work, without its fallback. Each request is added to `calls`."""

    def __init__(self, summarizer: Summarizer, calls: list[ModelCall]) -> None:
        self._summarizer, self._calls = summarizer, calls
        self.name, self.retries, self.window_tokens = summarizer.name, summarizer._retries, summarizer._window
        # Its summary is an item that only the provider can read.
        self.is_opaque = summarizer._opaque

    def tokens(self, text: str) -> int:
        profile = self._summarizer._profile
        return estimate_tokens(text, profile.tokenizer if profile else "gpt")

    def reply_cap(self, summary_tokens: int) -> int:
        return min(summary_tokens * 2 + _REASONING_TOKENS, _MOST_REPLY_TOKENS, self.window_tokens // 4)

    def ask(
        self, instructions: str, material: str | Sequence[Message], cap: int, judge: Callable[[Reply], str]
    ) -> Reply:
        """`judge` says what is wrong with a reply, or "complete", for the record of the call."""
        try:
            reply = self._send(instructions, material, cap)
        except ProviderError as error:
            self._record_failure(error)
            kind = InputTooLargeError if error.failure is Failure.OVERFLOW else SummaryError
            raise kind(str(error)) from error
        sent = material if isinstance(material, str) else "".join(p.text for m in material for p in m.parts)
        usage = reply.usage or Usage(self.tokens(instructions) + self.tokens(sent), self.tokens(reply.text))
        profile = self._summarizer._profile
        prices = prices_for(profile, usage.input_tokens, datetime.now(UTC)) if profile else None
        billed = usage.input_tokens, usage.output_tokens, reply.usage is None, usage.dollars(prices) if prices else None
        self._calls.append(ModelCall(self.name, judge(reply), *billed))
        return reply

    def _send(self, instructions: str, material: str | Sequence[Message], cap: int) -> Reply:
        if client := self._summarizer._client:
            return client.ask(material, system=instructions, max_tokens=cap, before_retry=self._record_failure)
        # Nothing is known of a function's failures, so any but an overflow is tried again, and at once.
        return with_retries(
            lambda: self._call(f"{instructions}\n\n{material}"),
            self.retries,
            self._record_failure,
            when=lambda error: error.failure is not Failure.OVERFLOW,
            sleep=lambda seconds: None,
        )

    def _record_failure(self, error: ProviderError) -> None:
        self._calls.append(ModelCall(self.name, "error" if error.failure is Failure.OTHER else error.failure.value))

    def _call(self, prompt: str) -> Reply:
        assert self._summarizer._function is not None
        try:
            text: object = self._summarizer._function(prompt)
        # The function is the user's, and may raise anything.
        except Exception as error:
            failure = provider_error(error, self.name).failure
            raise ProviderError(f"the `summarizer` hook {self.name} raised {error!r:.400}", failure) from error
        if text is not None and not isinstance(text, str):
            raise ProviderError(f"{self.name} must return a string, not {type(text).__name__}")
        return Reply(text or "", (), Outcome.COMPLETE, None, [])


def summarizer_for(given: "Model | Callable[[str], str] | Summarizer | None") -> Summarizer | None:
    return given if given is None or isinstance(given, Summarizer) else Summarizer(given)


def authors(summarizer: Summarizer | None, calls: list[ModelCall]) -> list[Author]:
    """It and its fallbacks, in order."""
    return [Author(summarizer, calls), *authors(summarizer._fallback, calls)] if summarizer else []


def _check(model: object, retries: object, timeout_seconds: object, window_tokens: object) -> None:
    if inspect.iscoroutinefunction(model):
        raise InputError("the summariser must be an ordinary function; `acompact` runs it in a worker thread")
    if not (callable(model) or isinstance(model, str | Profile) or hasattr(model, "__fspath__")):
        raise InputError(
            f"a summariser is a model's id or a function, not a {type(model).__name__}; "
            "an SDK's client goes in Summarizer(MODEL, client=...)"
        )
    if not (isinstance(retries, int) and retries >= 0):
        raise InputError(f"retries must be a count, not {retries!r}")
    if not (isinstance(timeout_seconds, int | float) and timeout_seconds > 0):
        raise InputError(f"timeout_seconds must be above zero, not {timeout_seconds!r}")
    if window_tokens is not None and not (isinstance(window_tokens, int) and window_tokens >= _SMALLEST_WINDOW_TOKENS):
        raise InputError(f"window_tokens must be {_SMALLEST_WINDOW_TOKENS:,} or more, not {window_tokens!r}")
