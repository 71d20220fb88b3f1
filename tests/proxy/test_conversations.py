"""Agents' conversations through the proxy, with the providers' own SDKs as clients."""

import json
import random
import time
from itertools import pairwise

import pytest

from snapframes import Archive, Compactor
from snapframes.proxy.server import data_folder
from snapframes.proxy.tallies import total
from tests.histories import Talk, output
from tests.loopback import Call, Fault, Reply
from tests.loopback.conversations import MODELS, body_of, next_messages, user
from tests.proxy.running import ref_in, running, wait_until

FORMATS = ("anthropic", "openai-chat", "openai-responses", "gemini")
RULES = "<system-reminder>\n# claudeMd\nNever touch the vendor folder.\n</system-reminder>"
TASK = "Find out why the nightly build fails."
TOOLS = [{"name": "Bash", "description": "Runs a command.", "input_schema": {"type": "object"}}]
SESSION = {"x-claude-code-session-id": "session-1"}
HASH = "9c41e07b5d8a3f62b1e4"


class Agent:
    def __init__(self, format, *opening):
        self.format, self.history, self.results = format, [user(format, text) for text in opening], []

    def step(self, proxy):
        response = proxy.send(self.format, body_of(self.format, self.history), MODELS[self.format])
        self.results.append(output(random.Random(f"{self.history[0]} {len(self.results)}"), 1500))
        self.history += next_messages(self.format, response, self.results[-1])


def with_tools(talk):
    return talk.body() | {"tools": TOOLS}


@pytest.mark.parametrize("format", FORMATS)
def test_sixty_turns_with_a_sub_agent_a_restart_an_overflow_and_recall(format, server, tmp_path):
    server.reply = lambda _: Reply("Looking.", [Call("Bash", {"command": f"make {len(server.requests)}"})], "Hm.")
    main, helper = Agent(format, RULES, TASK), Agent(format, "List the flaky tests.")
    with running(server.url, tmp_path / "a.db", budget=12_000) as proxy:
        for turn in range(35):
            if turn == 20:
                server.script(Fault("overflow"))
            main.step(proxy)
            helper.step(proxy)
    with running(server.url, tmp_path / "a.db", budget=12_000) as proxy:
        for _ in range(25):
            main.step(proxy)
        accepted = [request for request in server.requests if not request.fault]
        ours = [request for request in accepted if "flaky" not in request.prompt.text]
        theirs = [request for request in accepted if "flaky" in request.prompt.text]
        assert proxy.recall(block=5, ref=ref_in(ours[-1])).endswith(main.results[0])
        assert proxy.recall(block=4, ref=ref_in(theirs[-1])).endswith(helper.results[0])
        assert sorted(tally.totals.turns for tally in proxy.tallies(95).values()) == [35, 60]
    assert not server.rejected and len(ours) == 60 and len(server.requests) == 96
    assert all(TASK in request.prompt.text and RULES in request.prompt.text for request in ours)
    between_passes = [(one, other) for one, other in pairwise(ours) if ref_in(one) == ref_in(other)]
    assert 40 < len(between_passes) < 59
    for one, other in between_passes:
        assert other.prompt.text.startswith(one.prompt.text) and other.prompt.images == one.prompt.images


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("in_stream", [False, True])
def test_a_stream_that_is_refused_is_sent_again_tighter(format, in_stream, server):
    talk = Talk(format).user(TASK).rounds(20)
    server.script(Fault("overflow", in_stream=in_stream), "All is well.")
    with running(server.url, budget=100_000) as proxy:
        events = proxy.send(format, talk.body(), talk.model, stream=True)
    refused, accepted = server.requests
    assert accepted.prompt.tokens < refused.prompt.tokens and "well" in str(events) and "too long" not in str(events)


def test_a_refusal_that_no_pass_mends_reaches_the_client(server):
    server.reply = lambda _: Fault("overflow")
    with running(server.url) as proxy:
        response = proxy.post(Talk().user(TASK).rounds(20).body())
    assert response.status_code == 400 and "prompt is too long" in response.text and len(server.requests) <= 4


def test_the_bill_corrects_the_estimate(server):
    server._reader.count_text = lambda text: len(text) * 3 // 4
    talk = Talk().user(TASK).rounds(8)
    with running(server.url, budget=12_000) as proxy:
        proxy.post(talk.body() | {"stream": True})
        proxy.tallies(1)
        proxy.post(talk.rounds(1).body())
    first, second = server.requests
    assert not first.prompt.images and first.prompt.tokens > 12_000 > second.prompt.tokens


def test_with_no_budget_it_makes_the_passes_that_pay_and_those_that_are_free(server, monkeypatch):
    short, long = Talk().user("Short").rounds(25), Talk().user("Long").rounds(70)
    with running(server.url) as proxy:
        proxy.post(short.body())
        proxy.post(long.body())
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + 4000)
        proxy.post(short.rounds(1).body())
    assert [bool(request.prompt.images) for request in server.requests] == [False, True, True]


def test_a_cold_cache_is_known_across_restarts_and_workers(server, tmp_path, monkeypatch):
    def makes_a_pass(proxy, seconds_later):
        clock[0] += seconds_later
        counted = proxy.post(talk.body(), path="/v1/messages/count_tokens").json()["input_tokens"]
        proxy.post(talk.body())
        proxy.tallies(len(server.requests) // 2)
        proxy.proxy.tallies.save()
        assert counted == server.requests[-1].usage.input_tokens
        return ref_in(server.requests[-1]) not in map(ref_in, server.requests[:-2])

    talk, clock = Talk().user(TASK).rounds(70), [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    with running(server.url, tmp_path / "a.db") as one, running(server.url, tmp_path / "a.db") as other:
        assert makes_a_pass(one, 0)
        talk.rounds(25)
        assert not makes_a_pass(other, 200)
        talk.rounds(1)
        assert not makes_a_pass(one, 200)
    talk.rounds(1)
    with running(server.url, tmp_path / "a.db") as next_day:
        assert makes_a_pass(next_day, 86_400)


@pytest.mark.parametrize(
    ("headers", "keeps_tools"),
    [
        ({"x-claude-code-request-class": "compaction"}, True),
        ({"x-codex-turn-metadata": '{"request_kind":"compaction"}'}, True),
        ({}, False),
    ],
)
def test_side_requests_fit_and_leave_the_conversation_as_it_was(headers, keeps_tools, server):
    talk = Talk().user(TASK).rounds(30)
    summary = Talk().user(TASK).rounds(30).rounds(12).say("Done.").user("Summarise all this.")
    with running(server.url, budget=12_000) as proxy:
        proxy.post(Talk().user("Write a title for this task.").body(), SESSION)
        proxy.post(with_tools(talk), SESSION)
        proxy.post(with_tools(summary) if keeps_tools else summary.body(), SESSION | headers)
        proxy.post(with_tools(talk.rounds(1, chars=100)), SESSION)
        ((name, tally),) = proxy.tallies(2).items()
        assert (tally.totals.turns, len(proxy.proxy.archive.store.names(name, "passes/"))) == (2, 1)
    _, before, aside, after = server.requests
    assert aside.prompt.tokens < 12_000 and after.prompt.text.startswith(before.prompt.text)


def test_a_side_request_about_a_slice_of_a_history_is_not_repaired(server):
    body = {"contents": Talk("gemini").user(TASK).rounds(3).user("Is it stuck?").messages[2:]}
    body["generationConfig"] = {"responseJsonSchema": {"type": "object"}}
    with running(server.url) as proxy:
        proxy.post(body, {"user-agent": "GeminiCLI/0.72"}, "/v1beta/models/gemini-3.8-flash:generateContent")
    assert server.requests[0].body == body


@pytest.mark.parametrize(
    ("format", "counter", "path"),
    [
        ("anthropic", "/v1/messages/count_tokens", "/v1/messages"),
        ("openai-responses", "/v1/responses/input_tokens", "/v1/responses"),
        ("gemini", "/v1beta/models/gemini-3.8-flash:countTokens", "/v1beta/models/gemini-3.8-flash:generateContent"),
    ],
)
def test_a_count_is_of_what_would_be_sent_and_stores_nothing(format, counter, path, server):
    body = Talk(format).user(TASK).rounds(40).body()
    with running(server.url, budget=12_000) as proxy:
        counted = proxy.post(body, path=counter).json()
        assert proxy.proxy.archive.store.conversations() == []
        proxy.post(body, path=path)
    assert counted.get("input_tokens", counted.get("totalTokens")) == server.requests[1].usage.input_tokens < 12_000


def test_a_client_with_no_id_that_drops_its_oldest_messages_is_still_known_after_a_restart(server, tmp_path):
    talk = Talk().user(TASK).rounds(30)
    with running(server.url, tmp_path / "a.db", budget=12_000) as proxy:
        proxy.post(talk.body())
    with running(server.url, tmp_path / "a.db", budget=12_000) as proxy:
        for _ in range(2):
            proxy.post(talk.body(talk.rounds(1, chars=100).messages[21:]))
        assert len(proxy.tallies(3)) == 1
        proxy.post(Talk().user("Another task with the same replies").rounds(30).body())
        assert len(proxy.tallies(4)) == 2
    assert server.requests[1].prompt.text.startswith(server.requests[0].prompt.text)


def test_sessions_and_sub_agents_that_say_the_same_are_kept_apart(server):
    body = with_tools(Talk().user(TASK).rounds(5))
    with running(server.url) as proxy:
        for headers in (SESSION, SESSION | {"x-claude-code-agent-id": "a1"}, {"thread-id": "../t"}, SESSION):
            proxy.post(body, headers)
        turns = {name.partition(".")[0]: tally.totals.turns for name, tally in proxy.tallies(4).items()}
    assert turns == {"session-1": 2, "a1": 1, "___t": 1}


def test_two_workers_share_an_archive(server, tmp_path):
    talk = Talk().user(TASK).rounds(30)
    with (
        running(server.url, tmp_path / "a.db", budget=12_000) as one,
        running(server.url, tmp_path / "a.db", budget=12_000) as other,
    ):
        one.post(talk.body())
        assert "make step0" in other.recall(block=3, ref=ref_in(server.requests[0]))
        for proxy in (other, one, other):
            proxy.post(talk.rounds(1, chars=100).body())
        assert total(one.tallies(4).values()).passes == 1
    assert len(set(map(ref_in, server.requests))) == 1


def test_recall_without_a_ref_never_guesses_between_conversations(server):
    with running(server.url, budget=12_000) as proxy:
        assert "nothing has been archived" in proxy.recall(block=1)
        proxy.post(Talk().user(TASK).rounds(30).body())
        assert proxy.recall(block=1).endswith(TASK)
        proxy.post(Talk().user("Another task").body())
        assert "give `ref`" in proxy.recall(block=1) and "no record" in proxy.recall(block=1, ref="abc")


def talk_with_a_hash(format="anthropic"):
    result = f"{output(random.Random(1), 2000)}\ncommit {HASH}"
    return Talk(format).user(TASK).tools(("Bash", {"command": "git log"}, result)).rounds(40)


@pytest.mark.parametrize("headers", [SESSION, {}])
def test_the_hook_stops_a_misread_once(headers, server):
    def verdict(command, attempt):
        event = {"session_id": "session-1", "tool_name": "Bash", "tool_input": {"command": command}}
        return proxy.post(event | {"tool_use_id": attempt}, path="/snapframes/hook").json()

    with running(server.url, budget=16_000) as proxy:
        proxy.post(talk_with_a_hash().body(), headers)
        assert verdict(f"git show {HASH}", "a") == {}
        stopped = verdict(f"git show {HASH.replace('b1', 'bl')}", "b")
        assert stopped["decision"] == "block" and HASH in stopped["reason"]
        assert verdict(f"git show {HASH.replace('b1', 'bl')}", "c") == {}
        assert proxy.post(["not an event"], path="/snapframes/hook").json() == {}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("stream", [False, True])
def test_misreads_and_bills_are_read_from_an_answer(format, stream, server):
    talk = talk_with_a_hash(format)
    options = {"stream_options": {"include_usage": True}} if stream and format == "openai-chat" else {}
    server.script(Reply(calls=[Call("Bash", {"command": f"git show {HASH.replace('b1', 'bl')}"})]))
    with running(server.url, budget=20_000) as proxy:
        proxy.send(format, talk.body() | options, talk.model, stream=stream)
        ((name, tally),) = proxy.tallies(1).items()
        wait_until(lambda: proxy.proxy.archive.misreads(name))
    assert tally.totals.tokens_after == server.requests[0].usage.input_tokens < tally.totals.tokens_before
    assert 0 < tally.totals.dollars_after < tally.totals.dollars_before


def test_an_unknown_model_is_left_alone_until_it_is_described(server, caplog):
    body = Talk().user(TASK).rounds(30).body() | {"model": "house-special"}
    with running(server.url, budget=12_000) as proxy:
        for model in ("house-special", "house-special", "secrets.json", "x=claude-opus-5"):
            proxy.post(body | {"model": model})
    with running(server.url, budget=12_000, models=["house-special=claude-opus-5"]) as proxy:
        proxy.post(body)
    assert [bool(request.prompt.images) for request in server.requests] == [False] * 4 + [True]
    assert caplog.text.count("unknown model 'house-special'") == 1


def test_only_the_default_archive_expires_unasked(server, tmp_path, home):
    def left(path, location, keep=None):
        Compactor("claude-opus-5", 8000, path).compact(Talk().user(TASK).rounds(20).body(), now=time.time() - 4e6)
        with running(server.url, location, keep=keep) as proxy:
            proxy.post(Talk().user("Hello").body())
        return Archive(path).conversations()

    assert left(data_folder() / "proxy.db", None) == []
    assert left(data_folder() / "proxy.db", None, "forever") == ["default"]
    assert left(tmp_path / "a.db", tmp_path / "a.db") == ["default"]
    assert left(tmp_path / "b.db", tmp_path / "b.db", "30d") == []


def test_redaction_covers_the_title_too(server):
    with running(server.url, budget=12_000, redact=lambda text: text.replace("hunter2", "[gone]")) as proxy:
        proxy.post(Talk().user("My password is hunter2").rounds(30).body())
        ((name, tally),) = proxy.tallies(1).items()
        assert "hunter2" not in tally.latest.title + json.dumps(proxy.proxy.archive.restore(name))
