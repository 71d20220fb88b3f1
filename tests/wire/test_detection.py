import copy
import random

import pytest

from snapframes import SnapframesError, count_tokens
from snapframes.errors import InputError
from snapframes.wire.convert import request_body, transcript_of
from snapframes.wire.formats import CODECS
from snapframes.wire.repair import repaired
from snapframes.wire.request import read_request
from tests.loopback import FORMATS
from tests.wire.samples import TOOLS, history_of, sample

PLAIN = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "other"])
@pytest.mark.parametrize("format", FORMATS)
def test_the_content_outweighs_the_provider(format, provider):
    assert read_request(sample(format), provider).codec.name == format
    assert read_request(history_of(sample(format), format), provider).codec.name == format


@pytest.mark.parametrize(
    ("history", "provider", "format"),
    [
        (PLAIN, "anthropic", "anthropic"),
        (PLAIN, "google", "openai-chat"),
        (PLAIN, "other", "openai-chat"),
        ({"messages": PLAIN}, "openai", "openai-chat"),
        ({"messages": PLAIN, "system": "a"}, "openai", "anthropic"),
        ({"input": "Hello"}, "anthropic", "openai-responses"),
        ({"contents": "Hello"}, "openai", "gemini"),
        (["Hello"], "google", "gemini"),
        ([{"text": "Hello"}], "google", "gemini"),
        ([*PLAIN, {"role": "assistant", "content": "a", "refusal": None}], "openai", "openai-chat"),
        ([*PLAIN, {"role": "assistant", "content": "a", "phase": "final_answer"}], "openai", "openai-responses"),
    ],
)
def test_plain_messages_take_their_format_from_what_else_is_known(history, provider, format):
    assert read_request(history, provider).codec.name == format


@pytest.mark.parametrize("format", ["openai-chat", "openai-responses"])
def test_two_possible_formats_need_tools_or_the_callers_word(format):
    with pytest.raises(InputError, match='format="openai-chat" or format="openai-responses"'):
        read_request(PLAIN, "openai")
    assert read_request(PLAIN, "openai", tools=tuple(TOOLS[format])).codec.name == format
    assert read_request(PLAIN, "openai", format=format).codec.name == format


@pytest.mark.parametrize(
    ("history", "options", "complaint"),
    [
        (None, {}, "not NoneType"),
        ({"prompt": "a"}, {}, "'messages', 'input' or 'contents'"),
        ({"messages": PLAIN, "input": PLAIN}, {}, "both 'input' and 'messages'"),
        ({"messages": PLAIN}, {"system": "a"}, "carries its own"),
        ({"messages": PLAIN}, {"format": "gemini"}, "needs the key 'contents'"),
        (PLAIN, {"format": "xml"}, "unknown format"),
        (PLAIN, {"format": ["anthropic"]}, "unknown format"),
        (PLAIN, {"format": "openai-chat", "system": 3}, "system prompt"),
        (PLAIN, {"tools": [{"name": 3, "input_schema": {}}]}, "must be strings"),
        ([*PLAIN, {"role": "assistant"}], {}, "message 2 .* lacks 'content'"),
        ([{"role": "robot", "content": "a"}], {}, "'robot'"),
        ([{"role": "user", "content": [{"type": "tool_use", "id": "a", "name": "b"}]}], {}, "role 'assistant'"),
        ([object()], {}, "neither JSON data nor an SDK object"),
    ],
)
def test_an_error_names_the_cause(history, options, complaint):
    with pytest.raises(InputError, match=complaint):
        read_request(history, "anthropic", **options)


def test_a_message_that_holds_itself_is_refused():
    message = {"role": "user", "content": []}
    message["content"].append(message)
    with pytest.raises(InputError, match="nested too deeply"):
        read_request([message], "anthropic")


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("format", FORMATS)
def test_damage_anywhere_gives_a_result_or_one_of_our_errors(format):
    junk = [None, "", "x\ud800", 7, True, 1.5, b"\xff", [], {}, [None], [[]], {"type": "text"}, {"a": {}}, ["a"]]
    rng, outcomes = random.Random(format), set()
    for _ in range(1000):
        body = copy.deepcopy(sample(format))
        holder, key = rng.choice(list(places(body)))
        holder[key] = rng.choice(junk)
        if rng.random() < 0.1:
            del holder[key]
        try:
            request = read_request(body, "anthropic")
            request.wire_messages(repaired(request.messages, request.codec, close_last=True))
            request.wire_messages([message.with_parts(message.parts) for message in request.messages])
            request_body(transcript_of(request), rng.choice(list(CODECS.values())))
            assert all(message.fingerprint for message in request.messages)
            outcomes.add(count_tokens(body, "gpt-5.5") >= 0)
        except SnapframesError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
