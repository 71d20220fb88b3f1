"""Long agent runs through each real SDK against the loopback server: python -m benchmarks.soak [--turns 1000]

Each run has signed thinking, parallel calls, streamed turns, an injected overflow, and a restart in a new process on
a durable archive. The replies are scripted, and tokens and cache hits are the loopback server's own, not a provider's.
Exits with 1 if a run misses a target.
"""

import argparse
import json
import logging
import multiprocessing
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import snapframes
from snapframes.integrations import wrap
from snapframes.wire.codec import plain
from tests import histories
from tests.loopback import FORMATS, Call, Fault, Loopback, Reply, clients
from tests.loopback.conversations import HISTORY_KEYS, MODELS, converse_response, next_messages, tools_in, user
from tests.loopback.prompt import four_bytes_a_token

# "keeps" passes its whole history to a wrapped client; "replaces" calls the compactor and goes on from its result.
HOSTS = ("keeps", "replaces")
LEAST_CACHED_SHARE, LEAST_GROWTH_SHARE = 0.85, 0.25
_TURNS_PER_REQUEST = 40
_STREAM_EVERY = 7
_CACHE_POINT = {"cachePoint": {"type": "default"}}
# Long enough for the very first request to be cached: Gemini caches none below 4,096 tokens.
_SYSTEM = histories.prose(random.Random(0), 17_000)


@dataclass(frozen=True)
class Setup:
    format: str
    host: str
    turns: int = 1000
    budget: int = 60_000
    output_chars: int = 1200
    seed: int = 0


@dataclass(frozen=True)
class Figures:
    turns: int
    invalid: int
    overflows: int
    passes: int
    # Turns without a pass on which the cache did not serve all of the request before.
    misses: int
    cached_share: float
    # The least new history between two threshold passes, as a share of the budget.
    least_growth: float
    # Passes that came after less than `LEAST_GROWTH_SHARE` of new history. The budgeter allows that only to put off
    # the first removal, so none may follow a pass that has removed anything.
    crowded: int
    crowded_after_removal: int
    peak_share: float
    signed_replies: int
    parallel_replies: int

    @property
    def failures(self):
        checks = {
            "an invalid request": self.invalid == 0,
            "not exactly one overflow": self.overflows == 1,
            "a cache miss without a pass": self.misses == 0,
            "too little served from the cache": self.cached_share >= LEAST_CACHED_SHARE,
            "too little between passes that remove history": self.crowded_after_removal == 0,
            "a request above the budget": self.peak_share <= 1,
            "no thinking or no parallel calls": self.signed_replies and self.parallel_replies,
        }
        return [failure for failure, holds in checks.items() if not holds]


def soak(setup, folder, run_life=lambda life, *arguments: life(*arguments)):
    """`run_life` runs each of the agent's two lives, which share only the archive and the history as plain data."""
    with Loopback(_scripted(setup), keep_bodies=False) as server:
        history, passes = [user(setup.format, "Make the test suite pass.")], {}
        for turns in (range(setup.turns // 2), range(setup.turns // 2, setup.turns)):
            history, made = run_life(_life, setup, server.url, Path(folder) / "soak.db", history, turns)
            passes |= made
    for request in server.rejected:
        print(f"request {server.requests.index(request) + 1} was invalid: {request.rejected}", file=sys.stderr)
    return _figures(setup, server.requests, passes)


def _scripted(setup):
    rng, served = random.Random(setup.seed), iter(range(setup.turns + 1))

    def reply(request):
        number = next(served)
        if number == setup.turns * 3 // 10:
            return Fault("overflow", in_stream=request.stream)
        thinking = histories.prose(rng, rng.randrange(100, 500))
        if number % _TURNS_PER_REQUEST == _TURNS_PER_REQUEST - 1:
            return Reply(histories.prose(rng, 400), thinking=thinking)
        calls = [Call("run", {"command": histories.prose(rng, 50)}) for _ in range(rng.choice((1, 1, 2, 3)))]
        return Reply(histories.prose(rng, 80), calls, thinking)

    return reply


def _life(setup, url, archive, history, turns):
    """Return the history and, by its turn, the reason for each pass and whether any history is removed."""
    logging.getLogger("snapframes").setLevel(logging.ERROR)
    format, passes = setup.format, {}

    def note(report):
        passes[turn] = report.reason, bool(report.lost_chars)

    compactor = snapframes.Compactor(MODELS[format], setup.budget, archive, after_pass=note)
    with closing(clients.build(format, url, False)) as client:
        sender = wrap(client, compactor) if setup.host == "keeps" else client
        for turn in turns:
            body = _body(format, history, compactor)
            if setup.host == "keeps":
                response = _send(sender, format, body, turn)
            else:
                history, response = _send_compacted(sender, compactor, format, body, turn)
            history += next_messages(format, response, _output(setup, turn))
            if '"run"' not in json.dumps(plain(response)):
                history.append(user(format, f"Request {turn}: {histories.prose(random.Random(turn), 150)}"))
    return plain(history), passes


def _output(setup, turn):
    rng = random.Random(f"{setup.seed} {turn}")
    return histories.output(rng, rng.randrange(setup.output_chars // 4, setup.output_chars * 7 // 4))


def _send_compacted(client, compactor, format, body, turn):
    while True:
        result = compactor.compact(body)
        try:
            response = _send(client, format, result.request, turn)
        except Exception as error:
            if not compactor.recover(error):
                raise
        else:
            compactor.observe(response)
            return result.messages, response


def _body(format, history, compactor):
    tools = [compactor.recall_tool(format)]
    tools.append(json.loads(json.dumps(tools[0]).replace("recall_history", "run")))
    settings = {
        "anthropic": {"system": _SYSTEM, "thinking": {"type": "adaptive"}, "cache_control": {"type": "ephemeral"}},
        "openai-chat": {},
        "openai-responses": {"instructions": _SYSTEM, "store": False},
        "gemini": {"systemInstruction": {"parts": [{"text": _SYSTEM}]}},
        "bedrock-converse": {
            "system": [{"text": _SYSTEM}],
            "additionalModelRequestFields": {"thinking": {"type": "adaptive"}},
        },
    }[format]
    if format == "openai-chat" and plain(history[0])["role"] != "system":
        history.insert(0, {"role": "system", "content": _SYSTEM})
    if format == "bedrock-converse":
        history = _with_cache_point_last(history)
    return {HISTORY_KEYS[format]: history, **tools_in(format, tools), **settings}


def _with_cache_point_last(history):
    """Converse has no marker for a request as a whole, so a host moves its own to the end on every turn."""
    *earlier, last = history
    earlier = [
        {**one, "content": one["content"][:-1]} if one["content"][-1] == _CACHE_POINT else one for one in earlier
    ]
    return [*earlier, {**last, "content": [*last["content"], _CACHE_POINT]}]


def _send(client, format, body, turn):
    """Streams some turns, where the SDK can put a stream together again."""
    model = MODELS[format]
    if turn % _STREAM_EVERY != _STREAM_EVERY - 1 or format in ("gemini", "openai-chat"):
        return clients.call(client, format, body, model, stream=False)
    if format == "bedrock-converse":
        return converse_response(clients.call(client, format, body, model, stream=True))
    if format == "anthropic":
        with client.messages.stream(model=model, max_tokens=4096, **body) as stream:
            return stream.get_final_message()
    *_, last = client.responses.create(model=model, stream=True, **body)
    if last.type != "response.completed":
        raise RuntimeError(last.response.error)
    return last.response


def _figures(setup, requests, passes):
    answered = [request for request in requests if request.usage]
    usage = [request.usage for request in answered]
    unpassed = (turn for turn in range(1, len(usage)) if turn not in passes)
    spans = [(a, b) for a, b in pairwise(sorted(passes)) if passes[a][0] == passes[b][0] == "threshold"]

    def size_after(turn):
        """The next request as it would be without a pass, which the server never sees."""
        results = len(answered[turn].reply.calls) * four_bytes_a_token(_output(setup, turn))
        return usage[turn].input_tokens + usage[turn].output_tokens + results

    growth = {a: (size_after(b - 1) - usage[a].input_tokens) / setup.budget for a, b in spans}
    crowded = [turn for turn, share in growth.items() if share < LEAST_GROWTH_SHARE]
    return Figures(
        turns=len(answered),
        invalid=sum(bool(request.rejected) for request in requests),
        overflows=sum(bool(request.fault) for request in requests),
        passes=len(passes),
        misses=sum(usage[turn].cached_tokens < usage[turn - 1].input_tokens for turn in unpassed),
        cached_share=sum(u.cached_tokens for u in usage) / sum(u.input_tokens for u in usage),
        least_growth=min(growth.values(), default=0),
        crowded=len(crowded),
        crowded_after_removal=sum(passes[turn][1] for turn in crowded),
        peak_share=max(u.input_tokens for u in usage) / setup.budget,
        signed_replies=sum(bool(request.reply.thinking) for request in answered),
        parallel_replies=sum(len(request.reply.calls) > 1 for request in answered),
    )


def _in_new_process(life, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(life, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=Setup.turns)
    parser.add_argument("--budget", type=int, default=Setup.budget)
    parser.add_argument("--seed", type=int, default=Setup.seed)
    parser.add_argument("--format", choices=FORMATS, action="append")
    parser.add_argument("--host", choices=HOSTS, action="append")
    options = parser.parse_args()
    print("| Format | Host | Turns | Invalid | Passes | Misses | Cached | Crowded | Least growth | Peak | Result |")
    print("|---" * 11 + "|")
    failed = False
    for format in options.format or FORMATS:
        for host in options.host or HOSTS:
            with tempfile.TemporaryDirectory() as folder:
                f = soak(Setup(format, host, options.turns, options.budget, seed=options.seed), folder, _in_new_process)
            shares = f"{f.cached_share:.1%} | {f.crowded} | {f.least_growth:.1%} | {f.peak_share:.1%}"
            result = "; ".join(f.failures) or "ok"
            print(
                f"| {format} | {host} | {f.turns} | {f.invalid} | {f.passes} | {f.misses} | {shares} | {result} |",
                flush=True,
            )
            failed |= bool(f.failures)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
