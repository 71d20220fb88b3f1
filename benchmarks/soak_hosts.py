"""Hosts that edit their history, and many conversations at once: python -m benchmarks.soak_hosts [--turns 150]

Each real SDK runs against the loopback server, whose replies are scripted. They hold no thinking, since a host that
edits its history breaks bound thinking by itself. Exits with 1 if a run misses a target.
"""

import argparse
import itertools
import logging
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from benchmarks.corpus import print_table
from snapframes import Compactor, wrap
from snapframes.wire.codec import plain
from tests import histories
from tests.loopback import FORMATS, Call, Fault, Loopback, Reply, clients
from tests.loopback.conversations import MODELS, body_of, next_messages, user

MOST_PASSES = 1.2
_UNCUT_MESSAGES, _CUT_EVERY, _CUT_CHARS = 60, 24, 300


def with_a_reminder(format, history):
    reminder = user(format, f"<system-reminder>This is message {len(history)}.</system-reminder>")
    if format == "bedrock-converse":
        # Its roles must alternate, so the reminder shares the last message.
        return [*history[:-1], {"role": "user", "content": [*history[-1]["content"], *reminder["content"]]}]
    return [*history, reminder]


def with_old_results_cut(format, history):
    def cut(value):
        if isinstance(value, dict):
            return {key: cut(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(cut, value))
        is_result = isinstance(value, str) and "\n" in value and len(value) > _CUT_CHARS
        return f"{value[:_CUT_CHARS]}\n... [collapsed] ..." if is_result else value

    old = max(0, len(history) - _UNCUT_MESSAGES) // _CUT_EVERY * _CUT_EVERY
    return [*cut(history[:old]), *history[old:]]


HOSTS = {"plain": lambda format, history: history, "reminder": with_a_reminder, "cuts": with_old_results_cut}


def edited_run(format, host, turns, budget):
    """Return the number of passes, and of invalid requests."""
    rng, passes, history = random.Random(0), [], [user(format, "Make the test suite pass.")]
    compactor = Compactor(MODELS[format], budget, after_pass=passes.append)
    with Loopback(lambda _: Reply("Next.", [Call("run", {"command": "make"})]), keep_bodies=False) as server:
        client = wrap(server.client(format), compactor)
        for _ in range(turns):
            response = clients.call(client, format, body_of(format, host(format, history)), MODELS[format], False)
            history += plain(next_messages(format, response, histories.output(rng, 1500)))
    return len(passes), len(server.rejected)


def crowd(conversations):
    """Refuse each conversation's first request once all are in flight. Return how many were then answered."""
    arrivals, all_in, name = itertools.count(), threading.Barrier(conversations, timeout=300), ContextVar("name")

    def reply(_):
        if next(arrivals) >= conversations:
            return "ok"
        all_in.wait()
        return Fault("overflow")

    def ask(number):
        name.set(f"user-{number}")
        messages = histories.Talk().user(f"Task {number}").rounds(8).messages
        return clients.call(client, "anthropic", {"messages": messages}, model, False).stop_reason

    model = MODELS["anthropic"]
    with (
        Loopback(reply, keep_bodies=False) as server,
        clients.build("anthropic", server.url, False, timeout=300) as direct,
        ThreadPoolExecutor(conversations) as pool,
    ):
        client = wrap(direct, Compactor(model, 60_000), conversation=name.get)
        asked = [pool.submit(ask, number) for number in range(conversations)]
        return sum(answer.exception() is None for answer in asked), len(server.rejected)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=150)
    parser.add_argument("--budget", type=int, default=15_000)
    parser.add_argument("--conversations", type=int, default=500)
    options = parser.parse_args()
    logging.getLogger("snapframes").setLevel(logging.ERROR)
    rows, failed = [], False
    for format in FORMATS:
        runs = [edited_run(format, host, options.turns, options.budget) for host in HOSTS.values()]
        passes, invalid = [made for made, _ in runs], sum(rejected for _, rejected in runs)
        rows.append([format, *passes, invalid])
        failed |= bool(invalid) or not min(passes) or max(passes) > passes[0] * MOST_PASSES
    print_table(["format", *(f"passes: {name}" for name in HOSTS), "invalid"], rows)
    answered, invalid = crowd(options.conversations)
    print(f"{answered} of {options.conversations} refusals in flight at once were retried; {invalid} invalid requests")
    raise SystemExit(failed or bool(invalid) or answered < options.conversations)


if __name__ == "__main__":
    main()
