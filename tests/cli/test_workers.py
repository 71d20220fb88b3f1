"""Worker processes that die, or are stopped, while they work or while their result is on its way."""

import multiprocessing
import os
import struct
import time
from functools import partial
from multiprocessing.connection import Connection

import pytest

from snapframes.cli.workers import in_parallel


def half_sent(then):
    """Has this worker write half of its result, and then do something else."""

    def send_half(connection, data):
        connection._send(struct.pack("!i", len(data)) + bytes(data[: len(data) // 2]))
        then()

    Connection._send_bytes = send_half
    return bytes(1_000_000)


@pytest.mark.skipif(os.name != "posix", reason="pipes on Windows send whole messages")
def test_a_worker_that_dies_while_sending_fails_its_own_call_alone():
    calls = {"large": partial(half_sent, partial(os._exit, 1)), "next": partial(len, "ab"), "last": partial(len, "a")}
    assert dict(in_parallel(calls, 2)) == {"large": None, "next": 2, "last": 1}
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("stuck", [partial(time.sleep, 600), partial(half_sent, partial(time.sleep, 600))])
def test_closing_stops_a_worker_that_is_working_or_sending(stuck):
    finished = in_parallel({"first": partial(len, "abc"), "stuck": stuck}, 1)
    assert next(finished) == ("first", 3)
    time.sleep(0.3)
    finished.close()
    assert not multiprocessing.active_children()


def test_every_call_is_answered_once():
    calls = {number: partial(os._exit, 1) if number == 2 else partial(abs, -number) for number in range(6)}
    assert sorted(in_parallel(calls, 2)) == [(number, None if number == 2 else number) for number in range(6)]
