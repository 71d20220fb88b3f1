import json
from importlib import import_module
from typing import get_args

import pytest

from snapframes.logs.wire_keys import BODY_KEYS, MESSAGE_KEYS
from snapframes.wire.formats import CODECS
from tests.logs.loading import MODELS, SAMPLES, lines, load, said

WRAPPERS = {
    "none": lambda body: body,
    "keys beside": lambda body: {"id": "1", "usage": {"total_tokens": 9}, "stream": None, **body},
    "nested": lambda body: {"at": 1, "request": {"url": "/v1", "body": body}, "response": {"status": 200}},
    "a string": lambda body: {"request_body": json.dumps(body)},
    "a batch": lambda body: [{"custom_id": "1", "params": body}],
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("format", CODECS)
def test_a_request_comes_out_of_its_wrapping_as_it_was_sent(format, wrapper):
    body = json.loads(SAMPLES[f"{format}.json"])
    source = load(WRAPPERS[wrapper](body))
    assert source.body(CODECS[source.format], MODELS[format]) == body
    assert [warning.endswith("'id', 'usage'") for warning in source.warnings] == [True] * (wrapper == "keys beside")


@pytest.mark.parametrize("format", CODECS)
def test_a_loggers_keys_on_messages_are_left_out(format):
    body, key = json.loads(SAMPLES[f"{format}.json"]), CODECS[format].messages_key
    source = load({**body, key: [{**message, "timestamp": 1} for message in body[key]]})
    assert source.body(CODECS[format], MODELS[format]) == body
    assert "'timestamp'" in source.warnings[0]


@pytest.mark.parametrize("key", ["history", "traj", "data"])
@pytest.mark.parametrize("format", CODECS)
def test_messages_under_another_key(format, key):
    messages = json.loads(SAMPLES[f"{format}.json"])[CODECS[format].messages_key]
    source = load({key: messages})
    assert source.body(CODECS[source.format], "model")[CODECS[format].messages_key] == messages


def test_of_several_requests_the_last_is_read_with_a_warning():
    source = load(lines(*({"request": {"messages": [{"role": "user", "content": text}]}} for text in "ab")))
    assert (said(source), source.warnings) == ([("user", "b")], ("the file holds 2 requests; only the last was read",))


def test_numbers_that_json_does_not_have_are_not_passed_on():
    call = {"type": "tool_use", "id": "1", "name": "plot", "input": {"y": float("nan")}}
    source = load([{"role": "user", "content": "Go"}, {"role": "assistant", "content": [call]}])
    assert '"y": "NaN"' in json.dumps(source.body(CODECS["anthropic"], "model"), allow_nan=False)


def fields(params):
    return {key for member in get_args(params) or (params,) for key in member.__annotations__}


@pytest.mark.parametrize(
    ("format", "module", "body", "message"),
    [
        ("anthropic", "anthropic.types.beta", "MessageCreateParams", "BetaMessageParam"),
        ("openai-chat", "openai.types.chat", "CompletionCreateParams", "ChatCompletionMessageParam"),
        ("openai-responses", "openai.types.responses", "ResponseCreateParams", "EasyInputMessageParam"),
    ],
)
def test_every_key_that_the_sdk_can_send_is_kept(format, module, body, message):
    types = import_module(module)
    assert fields(getattr(types, body)) <= BODY_KEYS[format]
    assert fields(getattr(types, message)) <= MESSAGE_KEYS[format]
