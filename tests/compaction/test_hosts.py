"""Hosts that edit their history, share a name, or send to several models."""

import copy
import json
import re

import pytest

from snapframes import Archive, Compactor, Trigger
from tests.histories import Talk

MODEL = "claude-opus-5"


def with_reminder(messages):
    note = {"type": "text", "text": f"<system-reminder>Message {len(messages)}</system-reminder>"}
    return [*messages[:-1], {**messages[-1], "content": [*messages[-1]["content"], note]}]


def with_old_results_cut(messages):
    edited = copy.deepcopy(messages)
    for message in edited[2:-30:2]:
        message["content"][0]["content"] = message["content"][0]["content"][:100] + " [cut]"
    return edited


def with_a_clock(messages):
    return [{"role": "user", "content": f"Go. The time is {len(messages)}."}, *messages[1:]]


def reports(host, compactors, turns=30):
    talk = Talk().user("Go").rounds(14)
    return [compactors[turn % len(compactors)].compact(host(talk.rounds(1).messages)).report for turn in range(turns)]


def passes(made):
    return sum(report.compacted for report in made)


@pytest.mark.parametrize("host", [with_reminder, with_old_results_cut, lambda messages: [messages[0], *messages[-30:]]])
def test_a_hosts_usual_edits_cost_no_pass_and_recall_keeps_the_full_text(host):
    compactor = Compactor(MODEL, 10_000)
    made = reports(host, [compactor])
    assert passes(made) <= passes(reports(list, [Compactor(MODEL, 10_000)])) + 1
    assert not any(report.warnings for report in made)
    assert len(compactor.recall(block=4)) > 2000


@pytest.mark.parametrize(("notice", "costs_a_pass"), [("{} bytes omitted", False), ("{} tests failed", True)])
def test_a_result_that_was_sealed_cut_may_be_cut_again(notice, costs_a_pass):
    def history(count):
        return Talk().user("Go").tools(("Bash", {"command": "make"}, f"Built.\n[{notice.format(count)}]")).rounds(20)

    compactor = Compactor(MODEL, 10_000)
    assert compactor.compact(history(5083).body()).report.compacted
    assert compactor.compact(history(90).body()).report.compacted == costs_a_pass


@pytest.mark.parametrize("opening", ["Go", "hi"])
def test_a_strangers_short_history_is_not_taken_for_one_that_lost_its_oldest_messages(opening):
    compactor = Compactor(MODEL, 8000)
    compactor.compact(Talk().user("Go").rounds(20).say("Done.").user("hi").say("Hello!").user("More").body())
    stranger = Talk().user(opening).say("Hello!").user("I am new here").body()
    assert compactor.compact(stranger).request == stranger


def test_a_side_request_under_a_name_does_not_stop_recall():
    compactor, body = Compactor(MODEL, 8000), user_with_secret("Hi", "AAAA")
    for history in (body, Talk().user("Write a title").body(), body):
        compactor.compact(history, conversation="ticket")
    assert "AAAA" in compactor.recall(block=3, conversation="ticket")


def test_an_edit_that_keeps_forking_the_history_is_named():
    made = reports(with_a_clock, [Compactor(MODEL, 10_000)], turns=3)
    assert [len(report.warnings) for report in made] == [0, 0, 1]
    assert made[-1].warnings[0].startswith("message 1,")


def test_two_models_that_take_turns_keep_their_own_passes():
    archive = Archive()
    made = reports(list, [Compactor(model, 10_000, archive) for model in (MODEL, "claude-sonnet-5")])
    assert passes(made) <= 2 * passes(reports(list, [Compactor(MODEL, 10_000)]))


def user_with_secret(opening, secret):
    return Talk().user(opening).tools(("Bash", {"command": "env"}, f"token={secret}")).rounds(14).body()


def ref_of(result):
    return re.search(r"ends the record, ref (\w+)", json.dumps(result.request))[1]


@pytest.mark.parametrize("second_opening", ["Hello", "Hi"])
@pytest.mark.parametrize("restarts", [False, True])
def test_histories_that_share_a_name_answer_only_by_reference(second_opening, restarts):
    compactor = Compactor(MODEL, 8000)
    first = compactor.compact(user_with_secret("Hi", "AAAA"))
    assert "AAAA" in compactor.recall(block=3)
    second = compactor.compact(user_with_secret(second_opening, "BBBB"))
    compactor = Compactor(MODEL, 8000, compactor.archive) if restarts else compactor
    assert compactor.recall(block=3).startswith("Cannot recall: several histories")
    assert "AAAA" in compactor.recall(block=3, ref=ref_of(first))
    assert "BBBB" in compactor.recall(block=3, ref=ref_of(second))


def test_a_history_without_a_pass_does_not_get_anothers_text():
    compactor = Compactor(MODEL, 8000)
    compactor.compact(Talk().user("Hello").body())
    compactor.compact(user_with_secret("Hi", "AAAA"))
    assert "AAAA" not in compactor.recall(block=3)


@pytest.mark.parametrize("gives_ref", [False, True])
def test_recall_under_the_wrong_name_warns_the_developer(gives_ref, caplog):
    compactor = Compactor(MODEL, 8000)
    ref = ref_of(compactor.compact(user_with_secret("Hi", "AAAA"), conversation="ticket"))
    reply = compactor.recall(block=3, ref=ref * gives_ref)
    assert reply.startswith("Cannot recall")
    assert "in view" not in reply
    assert "give it the same conversation=" in caplog.text


SPACE = {"type": "namespace", "name": "mcp__s", "tools": [{"type": "function", "name": "recall_history"}]}


@pytest.mark.parametrize(
    ("tools", "item"),
    [
        ([SPACE], None),
        ([], {"type": "additional_tools", "role": "developer", "tools": [SPACE]}),
        ([], {"role": "developer", "content": "Deferred tools:\nmcp__s__recall_history"}),
    ],
)
def test_the_guide_finds_the_recall_tool_wherever_it_is_offered(tools, item):
    talk = Talk("openai-responses").user("Go")
    talk.messages += [item] if item else []
    result = Compactor(talk.model, 8000).compact(talk.rounds(20).body() | {"tools": tools})
    assert "recall_history tool" in result.messages[0]["content"][0]["text"]


@pytest.mark.parametrize(("marker", "is_cold"), [({}, True), ({"ttl": "1h"}, False)])
def test_idleness_goes_by_the_requests_own_cache_lifetime(marker, is_cold):
    compactor, talk = Compactor(MODEL, 100_000, trigger=Trigger(idle=True)), Talk().user("Go").rounds(40)
    for now in (0, 360):
        body = talk.rounds(1).body() | {"cache_control": {"type": "ephemeral", **marker}}
        report = compactor.compact(body, now=1.8e9 + now).report
    assert report.compacted == is_cold


@pytest.mark.parametrize("key", ["reasoning_details", "thinking_blocks"])
def test_claude_behind_a_chat_gateway_loses_stale_thinking_and_gets_a_marker(key):
    talk = Talk("openai-chat").user("Go").rounds(20)
    talk.messages[-2][key] = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]
    result = Compactor("anthropic/claude-opus-5-5", 8000).compact(talk.body())
    assert key not in json.dumps(result.request)
    assert json.dumps(result.messages[1]).count('"cache_control": {"type": "ephemeral"}') == 1


def gemini_cli_session(today, request=None):
    context = {"text": f"<session_context>\nToday is {today}.\n</session_context>"}
    return {"role": "user", "parts": [context, *([{"text": request}] if request else [])]}


@pytest.mark.parametrize(("today", "costs_a_pass"), [("Monday", False), ("Tuesday", True)])
def test_a_request_that_a_resume_lost_is_put_back(today, costs_a_pass):
    compactor, talk = Compactor("gemini-3.8-flash", 10_000), Talk("gemini").rounds(20)
    assert compactor.compact(talk.body([gemini_cli_session("Monday", "Port the parser"), *talk.messages])).report.frames
    made = []
    for _ in range(3):
        result = compactor.compact(talk.body([gemini_cli_session(today), *talk.rounds(1, chars=100).messages]))
        assert "Port the parser" in json.dumps(result.request) and f"Today is {today}" in json.dumps(result.request)
        made.append(result.report)
    assert passes(made) == costs_a_pass


def test_another_history_does_not_get_a_request_that_it_never_had():
    compactor, talk = Compactor("gemini-3.8-flash", 10_000), Talk("gemini").rounds(20)
    compactor.compact(talk.body([gemini_cli_session("Monday", "Port the parser"), *talk.messages]))
    other = talk.body([gemini_cli_session("Monday"), *Talk("gemini").rounds(4, seed=7).messages])
    assert compactor.compact(other).request == other
