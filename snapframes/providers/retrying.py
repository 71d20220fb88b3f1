"""Sends a request again after a failure that may pass."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from snapframes.providers.failures import ProviderError

if TYPE_CHECKING:
    from tenacity import RetryCallState

_LONGEST_WAIT_SECONDS = 120

Answer = TypeVar("Answer")


def may_pass(error: ProviderError) -> bool:
    """A server that asks for a very long wait has, for our purposes, said no."""
    return error.transient and (error.retry_after_seconds or 0) <= _LONGEST_WAIT_SECONDS


def with_retries(
    send: Callable[[], Answer],
    retries: int,
    before_retry: Callable[[ProviderError], object],
    when: Callable[[ProviderError], bool] = may_pass,
    sleep: Callable[[float], object] = time.sleep,
) -> Answer:
    """Wait for as long as the server asks, or else for one second, then two, then four."""
    import tenacity

    def error_of(state: "RetryCallState") -> ProviderError:
        assert state.outcome
        return cast(ProviderError, state.outcome.exception())

    def wait_seconds(state: "RetryCallState") -> float:
        asked = error_of(state).retry_after_seconds
        return tenacity.wait_exponential(max=_LONGEST_WAIT_SECONDS)(state) if asked is None else asked

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, ProviderError) and when(error)),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=wait_seconds,
        before_sleep=cast("Callable[[RetryCallState], None]", lambda state: before_retry(error_of(state))),
        sleep=cast("Callable[[float], None]", sleep),
        reraise=True,
    )(send)
