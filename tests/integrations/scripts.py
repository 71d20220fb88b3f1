"""One scripted agent run, and what must hold of it on the wire whichever integration made it."""

import random
import threading

from snapframes import Compactor
from snapframes.wire.bills import billed_input_tokens
from tests import histories
from tests.loopback import Call, Fault, Reply

BUDGET = 7000
STEPS = 10
SYSTEM = "You are a careful coding agent."
NEEDLE = "build id 7f3a9c0e51b2"


def step_output(number: int) -> str:
    """Runs a step of the build."""
    return f"{NEEDLE if number == 0 else 'ok'}\n{histories.output(random.Random(number), 1500)}"


def script_run(server, *, overflow=False):
    """Parallel calls under thinking until a pass has come and gone, a recall, and an answer."""
    for number in range(STEPS):
        calls = [Call("step_output", {"number": number}), Call("step_output", {"number": 100 + number})]
        server.script(*[Fault("overflow")] * (overflow and number == 2), Reply("On.", calls, f"Thought {number}."))
    server.script(Reply(calls=[Call("recall_history", {"search": "build id"})], thinking="Look it up."), "Done.")


def check_run(server, compactor):
    answered = [request for request in server.requests if request.usage]
    assert not server.rejected
    assert len(answered) == STEPS + 2
    assert all("recall_history" in str(request.body.get("tools") or request.body["toolConfig"]) for request in answered)
    assert max(request.usage.input_tokens for request in answered) <= BUDGET
    last = answered[-1].prompt
    assert any(request.prompt.images for request in server.requests)
    assert SYSTEM in last.text
    assert "recall_history" in last.text.partition("[snapframes record")[2].partition("ends the record")[0]
    assert NEEDLE in last.text.partition("Exact matches")[2]
    assert compactor.bills == [request.usage.input_tokens for request in answered]


class Watched(Compactor):
    """Notes what an integration tells it, and from which threads."""

    def __init__(self, model, budget=BUDGET, **settings):
        # In a small budget the default shape would not always pay for its guide.
        super().__init__(model, budget, shape="dense", **settings)
        self.bills, self.names, self.threads, self.reports = [], set(), set(), []

    def compact(self, history, **options):
        self.names.add(options["conversation"])
        self.threads.add(threading.current_thread())
        result = super().compact(history, **options)
        self.reports.append(result.report)
        return result

    def observe(self, usage, **options):
        self.threads.add(threading.current_thread())
        super().observe(usage, **options)
        self.bills.append(billed_input_tokens(usage))

    def recover(self, error, **options):
        self.threads.add(threading.current_thread())
        return super().recover(error, **options)

    @property
    def kept_off_the_loop(self):
        return bool(self.threads) and threading.main_thread() not in self.threads
