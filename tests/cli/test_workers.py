"""Worker processes that die, or are stopped, while they work or while their result is on its way."""

import os
import signal
import time
from functools import partial

import pytest

from snapframes.cli.workers import in_parallel


def half_sent(then):
    """Has this worker write the opening of a result, as the pool spells one, and then do something else."""
    os.write(1, b"RETURN 1000000\n" + bytes(1000))
    then()


def test_a_worker_that_dies_while_sending_fails_its_own_call_alone():
    calls = {"large": partial(half_sent, partial(os._exit, 1)), "next": partial(len, "ab"), "last": partial(len, "a")}
    assert dict(in_parallel(calls, 2)) == {"large": None, "next": 2, "last": 1}


@pytest.mark.skipif(os.name != "posix", reason="signal 0 asks whether a process lives only on POSIX")
@pytest.mark.parametrize("stuck", [partial(time.sleep, 600), partial(half_sent, partial(time.sleep, 600))])
def test_closing_stops_a_worker_that_is_working_or_sending(stuck):
    finished = in_parallel({"first": os.getpid, "stuck": stuck}, 1)
    _, worker = next(finished)
    time.sleep(0.3)
    os.kill(worker, 0)
    finished.close()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_every_call_is_answered_once():
    calls = {number: partial(os._exit, 1) if number == 2 else partial(abs, -number) for number in range(6)}
    assert sorted(in_parallel(calls, 2)) == [(number, None if number == 2 else number) for number in range(6)]


def test_ctrl_c_in_a_worker_is_not_raised_in_the_parent():
    calls = {"interrupted": partial(signal.raise_signal, signal.SIGINT), "next": partial(len, "ab")}
    assert dict(in_parallel(calls, 1)) == {"interrupted": None, "next": 2}
