import itertools
import json

import pytest

from snapframes.transcript.message import Kind, Media, Message, Part, Tool, Transcript
from snapframes.transcript.parts import call_part
from snapframes.wire.convert import in_format, request_body, transcript_of
from snapframes.wire.formats import CODECS
from snapframes.wire.request import read_request
from tests.histories import json_of, random_talk
from tests.loopback import FORMATS, Loopback
from tests.loopback.conversations import MODELS, picture
from tests.wire.samples import IMAGE, SCHEMA, accepted, messages_of, sample

every_format = pytest.mark.parametrize("format", FORMATS)
every_pair = pytest.mark.parametrize(("source", "target"), list(itertools.product(FORMATS, repeat=2)))
QUESTION = Message("user", (Part(Kind.USER, "Go."),))


@pytest.fixture(scope="module")
def server():
    with Loopback() as server:
        yield server


def converted(body, target):
    return request_body(transcript_of(read_request(body, "")), CODECS[target])


def written(format, *messages, **rest):
    return request_body(Transcript(list(messages), **rest), CODECS[format])


def round_of(call, **result):
    return Message("assistant", (call,)), Message("user", (Part(Kind.RESULT, call_id=call.call_id, **result),))


def said(messages):
    parts = [part for message in messages for part in message.parts if part.kind is not Kind.REASONING]
    return [(part.kind, part.text) for part in parts if part.text], [m.data for part in parts for m in part.media]


@every_pair
def test_every_format_converts_to_every_format_and_the_sdk_sends_it(server, source, target):
    body = converted(sample(source), target)
    server.send(target, body, MODELS[target])
    prompt = server.requests[-1].prompt
    assert "Be brief." in prompt.text and "Secret." not in json_of(body)
    assert said(messages_of(body, target)) == said(messages_of(sample(source), source))
    assert transcript_of(read_request(body, "", format=target)).tools == (Tool("read", "Reads a file.", SCHEMA),)


@every_pair
def test_random_histories_convert_without_loss(source, target):
    for seed in range(3):
        body = random_talk(seed, source, rounds=15, thinking=True).user("Go on.").body()
        result = converted(body, target)
        accepted(result, target)
        assert said(messages_of(result, target)) == said(messages_of(body, source))


@every_pair
def test_stored_messages_are_rewritten_only_if_they_are_in_another_format(source, target):
    messages = messages_of(sample(source), source)
    result = in_format(messages, CODECS[target])
    assert (result == messages) == (source == target)
    assert said(result) == said(messages)
    accepted([message.raw for message in result], target)


@every_format
def test_a_transcript_that_opens_and_ends_with_the_assistant_is_made_sendable(format):
    body = written(
        format, Message("assistant", (call_part("read", "a", {}),)), Message("assistant", (Part(Kind.ASSISTANT, "So"),))
    )
    assert "opening prompt was not recorded" in accepted(body, format).text


@every_format
@pytest.mark.parametrize("name", ["mcp.files/read", "读取", "9lives", "", "x" * 200])
@pytest.mark.parametrize("call_id", ["functions.read:0", "", "a" * 500])
def test_any_name_and_id_is_made_acceptable(format, name, call_id):
    tools = (Tool(name, "", {}), Tool(name + "写", "", {}), Tool(name + "入", "", {}))
    rounds = round_of(call_part(name, call_id, {}), text="alpha", tool=name) * 2
    body = written(format, QUESTION, *rounds, tools=tools)
    assert "[snapframes]" not in accepted(body, format).text
    request = read_request(body, "", format=format)
    assert len(request.tool_names) == 3
    assert {part.tool for message in request.messages for part in message.parts if part.is_call} < request.tool_names


@every_format
@pytest.mark.parametrize(
    "arguments", ['{"cut": "sho', "[1]", "", None, '{"a": NaN}', '{"a": "\\ud800"}', {"a\udc00": 1e999}]
)
def test_any_arguments_become_a_json_object(format, arguments):
    body = written(format, QUESTION, *round_of(call_part("read", "a", arguments), text="\ud800"))
    json.dumps(body, allow_nan=False)
    assert "ud800" in accepted(body, format).text


@every_format
@pytest.mark.parametrize("text", ["", " \n", "No such file"])
def test_an_error_result_stays_an_error(format, text):
    body = written(
        format,
        QUESTION,
        *round_of(call_part("read", "a", {}), text=text, is_error=True, media=(Media("image/png", IMAGE),)),
    )
    accepted(body, format)
    assert "error" in json_of(body).lower()


@every_format
@pytest.mark.parametrize(
    ("media", "arrives"),
    [
        (Media("image/png", picture(9, 9, "JPEG")), True),
        (Media("image/jpg", picture(9, 9, "JPEG")), True),
        (Media("image/png", IMAGE.rstrip("=").replace("/", "_")), True),
        (Media("image/png", f"{IMAGE[:40]}\n{IMAGE[40:]}"), True),
        (Media("image/png", "REDACTED"), False),
        (Media("image/png", IMAGE[:40] + "[trimmed]"), False),
        (Media("image/svg+xml", "PHN2Zy8+"), False),
        (Media("image/*", url="file-abc"), False),
    ],
)
def test_an_image_arrives_or_leaves_a_note(format, media, arrives):
    in_result = round_of(call_part("read", "a", {}), media=(media,))
    prompt = accepted(written(format, Message("user", (Part(Kind.USER, media=(media,)),)), *in_result), format)
    assert (len(prompt.images), prompt.text.count("cannot be sent here")) == ((2, 0) if arrives else (0, 2))


@every_format
def test_a_system_message_in_the_middle_is_kept(format):
    call, result = round_of(call_part("read", "a", {}), text="alpha")
    body = written(format, QUESTION, call, Message("system", (Part(Kind.SYSTEM, "Mind the time."),)), result)
    assert "Mind the time." in accepted(body, format).text


@every_format
def test_a_providers_own_tools_become_text_and_a_warning(format):
    search = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {"query": "otters"}}
    found = {
        "type": "web_search_tool_result",
        "tool_use_id": "srv",
        "content": [{"title": "Otter", "encrypted_content": "SEALED"}],
    }
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": [search, found]}]
    transcript = transcript_of(read_request({"messages": messages, "tools": [{"type": "web_search_20250305"}]}, ""))
    text = accepted(request_body(transcript, CODECS[format]), format).text
    assert "otters" in text and "Otter" in text and "SEALED" not in text
    assert "1 of the tools" in transcript.warnings[0]


def test_geminis_schema_dialect_becomes_json_schema():
    parameters = {"type": "OBJECT", "properties": {"type": {"type": "STRING"}}}
    body = {"contents": "Go.", "tools": [{"function_declarations": [{"name": "read", "parameters": parameters}]}]}
    schema = converted(body, "anthropic")["tools"][0]["input_schema"]
    assert schema == {"type": "object", "properties": {"type": {"type": "string"}}}
