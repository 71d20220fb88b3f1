import copy
import itertools
import json
import random
import re

import pytest

from snapframes.wire.repair import NO_RESULT
from tests.histories import Talk, json_of, random_talk
from tests.loopback import FORMATS, Rejected
from tests.loopback.conversations import user
from tests.wire.samples import accepted, history_of, mended, sample

every_format = pytest.mark.parametrize("format", FORMATS)


def one_round(format):
    return Talk(format).user("Go.").tools(("read", {"path": "a"}, "alpha"))


def is_same(mended, history):
    return len(mended) == len(history) and all(a is b for a, b in zip(mended, history, strict=True))


@every_format
def test_a_sound_history_comes_back_as_the_same_objects(format):
    history = history_of(sample(format), format)
    assert is_same(mended(history, format), history)


@every_format
def test_an_aborted_call_gets_a_result_that_says_so(format):
    history = [*one_round(format).messages[:-1], user(format, "Stop.")]
    with pytest.raises(Rejected):
        accepted(history, format)
    text = accepted(mended(history, format, close_last=False), format).text
    assert text.index(NO_RESULT) < text.index("Stop.")


@every_format
def test_the_last_call_may_still_be_running(format):
    history = one_round(format).messages[:-1]
    assert is_same(mended(history, format, close_last=False), history)
    assert NO_RESULT in accepted(mended(history, format), format).text


@every_format
def test_a_result_without_its_call_is_kept_as_text(format):
    question, _, result = one_round(format).messages
    assert "not in this history:\nalpha" in accepted(mended([question, result], format), format).text


@every_format
def test_words_between_a_call_and_its_result_lose_nothing(format):
    history = one_round(format).messages
    history.insert(2, user(format, "Hurry."))
    text = accepted(mended(history, format), format).text
    assert "Hurry." in text and "alpha" in text and NO_RESULT not in text


def reusing_ids(history):
    return json.loads(re.sub(r'"call_\d+"', '"call_0"', json_of(history)))


@every_format
def test_reused_ids_keep_each_result_with_its_call(format):
    talk = one_round(format).tools(("read", {"path": "b"}, "beta"), ("read", {"path": "c"}, "gamma"))
    history = mended(reusing_ids(talk.messages), format)
    assert accepted(history, format).text == accepted(talk.messages, format).text
    ids = re.findall(r'"(call_0\w*)"', json_of(history))
    assert ids[2:4] == ids[4:6]


def test_chat_may_reuse_an_id_in_a_later_round():
    history = reusing_ids(one_round("openai-chat").tools(("read", {}, "beta")).messages)
    assert is_same(mended(history, "openai-chat"), history)


def test_a_new_id_is_the_only_change_to_a_round():
    history = reusing_ids(one_round("anthropic").tools(("read", {}, "beta")).messages)
    history[-1]["content"][0]["content"] = [{"type": "tool_reference", "tool_name": "write"}]
    assert json.dumps(mended(history, "anthropic")).replace("call_0_1", "call_0") == json_of(history)


def test_a_running_call_takes_later_results():
    history = one_round("anthropic").say("Waiting.").messages
    history.append(copy.deepcopy(history[2]))
    history[2]["content"][0]["status"] = "running"
    assert is_same(mended(history, "anthropic"), history)


@pytest.mark.parametrize(
    ("format", "remains"),
    [
        ("anthropic", {"role": "assistant", "content": []}),
        ("anthropic", {"role": "assistant", "content": "\n"}),
        ("openai-chat", {"role": "assistant", "content": None}),
        ("openai-responses", {"type": "reasoning", "id": "rs_1", "summary": []}),
        ("gemini", {"role": "model"}),
    ],
)
def test_the_remains_of_an_aborted_reply_are_cleared_away(format, remains):
    history = [user(format, "Go."), remains, user(format, "Again.")]
    with pytest.raises(Rejected):
        accepted(history, format)
    assert mended(history, format) == [history[0], history[2]]


def test_empty_text_beside_a_call_goes_unless_it_is_signed():
    history = one_round("anthropic").messages
    history[1]["content"].insert(0, {"type": "text", "text": ""})
    assert mended(history, "anthropic") == one_round("anthropic").messages
    unsigned = [user("gemini", "Go."), {"role": "model", "parts": [{"text": ""}]}, user("gemini", "Again.")]
    assert mended(unsigned, "gemini") == unsigned[::2]
    signed = [user("gemini", "Go."), {"role": "model", "parts": [{"text": "", "thoughtSignature": "c2ln"}]}]
    assert is_same(mended(signed, "gemini"), signed)


@pytest.mark.parametrize(
    "call",
    [
        {"type": "custom_tool_call", "name": "patch", "input": "***"},
        {"type": "shell_call", "action": {"commands": ["ls"]}},
        {"type": "apply_patch_call", "status": "completed", "operation": {"type": "delete_file", "path": "a"}},
        {
            "type": "local_shell_call",
            "id": "l",
            "status": "completed",
            "action": {"type": "exec", "command": [], "env": {}},
        },
    ],
)
def test_an_aborted_call_of_any_kind_gets_an_output_of_its_kind(call):
    format = "openai-responses"
    history = mended([user(format, "Go."), {**call, "call_id": "a"}, user(format, "Stop.")], format)
    accepted(history, format)
    assert history[2]["type"] == call["type"] + "_output"
    assert is_same(mended(history, format), history)


def alternating(history):
    runs = itertools.groupby(history, lambda message: message["role"])
    return [{"role": role, "content": [block for one in run for block in one["content"]]} for role, run in runs]


@every_format
@pytest.mark.parametrize("seed", range(40))
def test_any_damage_to_the_order_is_mended_once_and_for_all(format, seed):
    rng = random.Random(seed)
    first, *rest = random_talk(seed, format, rounds=7).messages
    for _ in range(rng.randrange(1, 5)):
        message = rest[place := rng.randrange(len(rest))]
        if rng.random() < 0.7:
            del rest[place]
        if rng.random() < 0.6:
            rest.insert(rng.randrange(len(rest) + 1), copy.deepcopy(message))
    history = [first, *(reusing_ids(rest) if seed % 3 == 0 else rest), user(format, "Go on.")]
    history = alternating(history) if format == "bedrock-converse" else history
    before = copy.deepcopy(history)
    once = mended(history, format)
    text = accepted(once, format).text
    assert history == before
    assert is_same(mended(once, format), once)
    assert set(re.findall(r"id=\w{8}", json_of(history))) <= set(re.findall(r"id=\w{8}", text))
    longer = [*history, *reusing_ids(one_round(format).messages[1:])]
    assert mended(longer, format)[: len(once)] == once
