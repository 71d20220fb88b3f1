"""Signed reasoning is kept whole or removed whole, by each provider's rule, and never reaches the record."""

import random
import re

import pytest

from snapframes import Compactor
from snapframes.plan import wording
from tests.histories import Talk, output, text_of


def thoughtful(talk, rounds, first_only=False):
    for index in range(rounds):
        thinking = "" if first_only and index else f"THOUGHT{talk.calls}"
        talk.tools(("Bash", {}, output(random.Random(talk.calls), 2000)), thinking=thinking)
    return talk


def thoughts(result):
    return re.findall(r"THOUGHT\d+", text_of(result.request))


@pytest.mark.parametrize("host_keeps_result", [False, True])
def test_thinking_bound_to_the_old_prefix_goes_for_good_and_later_thinking_stays(host_keeps_result):
    talk, compactor = thoughtful(Talk().user("Go"), 30), Compactor("claude-opus-5-6", 25_000)
    result = compactor.compact(talk.body())
    assert thoughts(result) == [] and result.report.savings["reasoning"] > 0
    if host_keeps_result:
        talk.messages = list(result.messages)
    assert thoughts(compactor.compact(thoughtful(talk, 2).body())) == ["THOUGHT30", "THOUGHT31"]


def test_thinking_stays_if_the_caller_has_the_server_drop_it():
    setting = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    body = thoughtful(Talk().user("Go"), 30).body() | {"thinking": setting}
    result = Compactor("claude-opus-5-6", 25_000).compact(body)
    assert "THOUGHT29" in thoughts(result) and result.request["thinking"] is setting


def test_on_earlier_models_the_open_turn_still_starts_with_its_thinking():
    talk = thoughtful(Talk().user("Go"), 30, first_only=True)
    result = Compactor("claude-sonnet-4-5", 15_000).compact(talk.body() | {"thinking": {"type": "enabled"}})
    assert result.messages[1]["content"][0] == talk.messages[1]["content"][0]
    assert thoughts(result) == ["THOUGHT0"]


def test_a_reasoning_item_stays_or_goes_with_its_call():
    result = Compactor("gpt-5.5", 12_000).compact(thoughtful(Talk("openai-responses").user("Go"), 30).body())
    kinds = [item["type"] for item in result.messages[1:]]
    assert kinds == ["reasoning", "function_call", "function_call_output"] * (len(kinds) // 3) != []


@pytest.mark.parametrize("format", ["anthropic", "openai-responses", "gemini"])
def test_reasoning_is_not_in_the_record(format):
    talk = thoughtful(Talk(format).user("Go"), 30)
    result = Compactor(talk.model, 12_000, max_frames=0).compact(talk.body())
    assert "THOUGHT" not in text_of(result.messages[0])
    assert len(result.report.blocks) == 61


def test_the_fixed_wording_never_mentions_reasoning():
    assert not re.search("think|reason|thought", wording.guide("tool") + wording.LEGEND + wording.live_request(1), re.I)


def test_a_refusal_for_stale_thinking_is_recovered_from_once():
    talk, compactor = thoughtful(Talk().user("Go"), 3), Compactor("claude-opus-5-6", 25_000)
    assert len(thoughts(compactor.compact(talk.body()))) == 3
    error = RuntimeError("thinking block is bound to a different conversation")
    assert compactor.recover(error)
    assert thoughts(compactor.compact(talk.body())) == []
    assert not compactor.recover(error)


def test_stale_thinking_is_recovered_from_after_an_overflow():
    talk, compactor = thoughtful(Talk().user("Go"), 30), Compactor("claude-opus-5", 80_000)
    stale = RuntimeError("thinking block is bound to a different conversation")
    compactor.compact(talk.body())
    assert compactor.recover(RuntimeError("prompt is too long"))
    assert thoughts(compactor.compact(talk.body()))
    assert compactor.recover(stale)
    assert thoughts(compactor.compact(talk.body())) == []
    assert not compactor.recover(stale)
