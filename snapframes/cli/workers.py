"""Runs calls in worker processes, since planning holds the interpreter lock. Only the parent answers Ctrl-C.

Each worker has a pipe of its own. The standard pools share one, and wait for ever if a worker dies while writing to it.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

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
    """Gives the values as they come, and None for a call whose worker died. Closing it stops the workers."""
    waiting = list(calls.items())[::-1]
    started: list[tuple[BaseProcess, Any]] = []
    busy: dict[Any, Key] = {}

    def give_next(pipe: Any) -> None:
        busy[pipe], call = waiting.pop()
        # If the worker is dead, reading from the pipe will say so.
        with suppress(OSError):
            pipe.send(call)

    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                started.append(_start_worker())
                give_next(started[-1][1])
            pipe: Any = wait(list(busy))[0]
            key = busy.pop(pipe)
            try:
                value = pipe.recv()
            except (EOFError, OSError):
                value = None
                pipe.close()
            if waiting and not pipe.closed:
                give_next(pipe)
            yield key, value
    finally:
        for process, pipe in started:
            # An idle worker ends by itself when its pipe closes.
            if pipe in busy:
                process.terminate()
            pipe.close()
        for process, _ in started:
            process.join()


def _start_worker() -> tuple[BaseProcess, Any]:
    # Forking is not safe once a thread has started, and Windows has none.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    # A process that is started while Ctrl-C is ignored ignores it from its first instruction on.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)
        theirs.close()
    return process, ours


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(pipe.recv()())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
