"""Worker processes that die, or are stopped, while a large result is on its way."""

import multiprocessing
import os
import time
from functools import partial

from snapframes.cli.workers import in_parallel

LARGE = partial(bytes, 20_000_000)


def with_a_result_half_sent(calls):
    """Nothing reads while the generator is paused, so the next large result stays stuck in its pipe."""
    finished = in_parallel({"first": partial(len, "abc"), **calls}, 1)
    assert next(finished) == ("first", 3)
    time.sleep(0.3)
    return finished


def test_a_worker_that_dies_while_sending_fails_its_own_call_alone():
    finished = with_a_result_half_sent({"large": LARGE, "last": partial(len, "ab")})
    (worker,) = multiprocessing.active_children()
    worker.kill()
    assert list(finished) == [("large", None), ("last", 2)]


def test_closing_stops_a_worker_that_is_sending():
    with_a_result_half_sent({"large": LARGE}).close()
    assert not multiprocessing.active_children()


def test_every_call_is_answered_once():
    calls = {number: partial(os._exit, 1) if number == 2 else partial(abs, -number) for number in range(6)}
    assert sorted(in_parallel(calls, 2)) == [(number, None if number == 2 else number) for number in range(6)]
