"""Runs calls in worker processes, since planning holds the interpreter lock. Only the parent answers Ctrl-C.

The pools are Pebble's: the standard library's and loky's wait for ever if a worker dies while it sends its result. Each
has one worker, because the workers of a pool share a pipe, which such a death would leave unusable for the others.
"""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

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
    waiting = list(calls.items())[::-1]
    pools: list[ProcessPool] = []
    busy: dict[Future[Value], tuple[Key, ProcessPool]] = {}

    def give_next(pool: ProcessPool) -> None:
        key, call = waiting.pop()
        busy[pool.schedule(call)] = key, pool

    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                pools.append(_started_pool())
                give_next(pools[-1])
            future = wait(busy, return_when=FIRST_COMPLETED).done.pop()
            key, pool = busy.pop(future)
            try:
                value = future.result()
            except (ProcessExpired, BrokenExecutor):
                pool.stop()  # type: ignore[no-untyped-call]
                yield key, None
                continue
            if waiting:
                give_next(pool)
            yield key, value
    finally:
        for pool in pools:
            pool.stop()  # type: ignore[no-untyped-call]
        for pool in pools:
            pool.join()


def _started_pool() -> ProcessPool:
    # Forking is not safe once a thread has started, and Windows has none.
    context: Any = multiprocessing.get_context("spawn")
    pool = ProcessPool(1, context=context)
    # A process that is started while Ctrl-C is ignored ignores it from its first instruction on.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        pool.schedule(int)
    finally:
        signal.signal(signal.SIGINT, handler)
    return pool
