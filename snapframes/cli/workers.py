"""Runs calls in worker processes, since planning holds the interpreter lock.

The pool is AnyIO's. The standard library's and loky's wait for ever if a worker dies while it sends its result.
"""

import os
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import as_completed
from contextlib import suppress
from typing import TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process
from anyio.from_thread import start_blocking_portal

Key = TypeVar("Key")
Value = TypeVar("Value")

# Each holds a whole transcript and its frames in memory.
_MOST_WORKERS = 8


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


def in_parallel(
    calls: Mapping[Key, Callable[[], Value]], count: int
) -> Generator[tuple[Key, Value | None], None, None]:
    """Give the values as they come, and None for a call whose worker died. Closing it stops the workers."""
    with start_blocking_portal() as portal:
        limiter = portal.call(CapacityLimiter, count)
        keys = {portal.start_task_soon(_in_a_worker, call, limiter): key for key, call in calls.items()}
        for future in as_completed(keys):
            yield keys.pop(future), future.result()


async def _in_a_worker(call: Callable[[], Value], limiter: CapacityLimiter) -> Value | None:
    # Ctrl-C reaches the workers too, but only the parent answers it.
    with suppress(BrokenWorkerProcess, KeyboardInterrupt):
        return await to_process.run_sync(call, cancellable=True, limiter=limiter)
    return None
