"""Runs calls in worker processes, since planning holds the interpreter lock. Only the parent answers Ctrl-C."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

# Each holds a whole transcript and its frames in memory.
_MOST_WORKERS = 8


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


@contextmanager
def in_parallel(
    calls: Mapping[Key, Callable[[], Value]], workers: int
) -> Iterator[Iterator[tuple[Key, "Future[Value]"]]]:
    """Gives the calls as they finish. Those that have not are stopped on leaving."""
    others = set(multiprocessing.active_children())
    # Forking is not safe once a thread has started, and Windows has none.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            waiting = list(calls.items())
            # A process that is started while Ctrl-C is ignored ignores it from its first instruction on.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                keys = {pool.submit(call): key for key, call in waiting[:workers]}
            finally:
                signal.signal(signal.SIGINT, handler)
            keys |= {pool.submit(call): key for key, call in waiting[workers:]}
            yield ((keys.pop(future), future) for future in as_completed(keys))
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
