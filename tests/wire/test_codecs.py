import copy
import json

import PIL.Image
import pytest
from google.genai import types

from snapframes.transcript.message import Kind
from snapframes.wire.codec import plain
from snapframes.wire.formats import CODECS
from snapframes.wire.request import read_request
from tests.loopback import FORMATS, Call, Loopback, Reply
from tests.loopback.conversations import MODELS, body_of, next_messages, user
from tests.wire.samples import IMAGE, SCHEMA, TOOLS, accepted, history_of, messages_of, sample

every_format = pytest.mark.parametrize("format", FORMATS)
WORKING = Reply("Looking.", calls=[Call("read", {"path": "é"})], thinking="Which?")


def parts_of(history, format):
    return [part for message in messages_of(history, format) for part in message.parts]


def edited(raw, format, index=0, text="short"):
    (message,) = messages_of([raw], format)
    parts = list(message.parts)
    parts[index] = parts[index].with_text(text)
    (written,) = CODECS[format].write(message.with_parts(tuple(parts)))
    return written


@every_format
def test_every_format_reads_as_the_same_parts(format):
    parts = [part for part in parts_of(sample(format), format) if part.kind is not Kind.REASONING]
    assert [(part.kind, part.text) for part in parts] == [
        ("user", "Compare 二 files."),
        ("user", ""),
        ("assistant", "Reading."),
        ("call", "path: a"),
        ("call", "path: b"),
        ("result", "alpha"),
        ("result", "beta"),
        ("assistant", "They differ."),
        ("user", "Why?"),
    ]
    assert (parts[1].media[0].mime, parts[1].media[0].data) == ("image/png", IMAGE)
    request = read_request(sample(format), "", format=format)
    assert [(tool.name, tool.parameters) for tool in request.codec.read_tools(request.settings)] == [("read", SCHEMA)]


@every_format
def test_unchanged_messages_go_back_as_the_callers_objects(format):
    body = sample(format) | {"unknown_setting": {"a": 1}}
    before = copy.deepcopy(body)
    request = read_request(body, "")
    again = request.with_messages(request.wire_messages(request.messages))
    assert again == before == body
    assert all(a is b for a, b in zip(history_of(again, format), history_of(body, format), strict=True))


@every_format
def test_a_rewritten_message_keeps_unknown_keys_and_blocks(format):
    raw = history_of(sample(format), format)[-1] | {"novel": 1}
    blocks = raw["parts" if format == "gemini" else "content"]
    blocks[0]["novel"] = 2
    blocks.append(
        {"hologram": {"depth": 3}} if format in ("gemini", "bedrock-converse") else {"type": "hologram", "depth": 3}
    )
    assert parts_of([raw], format)[-1].kind is Kind.OTHER
    assert edited(raw, format) == json.loads(json.dumps(raw).replace("Why?", "short"))


@every_format
def test_sdk_objects_read_as_their_dicts_and_are_valid_when_rewritten(format):
    history = [user(format, "Fix it.")]
    with Loopback(lambda request: WORKING) as server:
        history += next_messages(format, server.send(format, body_of(format, history), MODELS[format]))
        server.send(format, body_of(format, history), MODELS[format])
    on_the_wire = history_of(server.requests[-1].body, format)
    request = read_request(history, "")
    assert request.codec.name == format
    assert [m.fingerprint for m in request.messages] == [m.fingerprint for m in messages_of(on_the_wire, format)]
    assert all(a is b for a, b in zip(request.wire_messages(request.messages), history, strict=True))
    rewritten = request.wire_messages([message.with_parts(message.parts) for message in request.messages])
    assert accepted(json.loads(json.dumps(rewritten)), format).text == server.requests[-1].prompt.text


def test_fields_that_a_stream_helper_adds_are_not_sent():
    from anthropic.types.parsed_message import ParsedTextBlock

    assert plain(ParsedTextBlock[dict](type="text", text="{}", parsed_output={})) == {"type": "text", "text": "{}"}


def test_an_edited_block_of_another_type_sheds_its_keys_but_not_its_cache_marker():
    marker = {"cache_control": {"type": "ephemeral"}}
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "long"}, **marker}
    written = edited(user("anthropic", [document]), "anthropic")
    assert written["content"] == [{"type": "text", "text": "short", **marker}]
    assert edited(user("gemini", [{"executableCode": {"code": "1"}}]), "gemini")["parts"] == [{"text": "short"}]


def test_an_edited_reply_is_still_output_text():
    content = [{"type": "output_text", "text": "long", "annotations": []}]
    reply = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": content}
    assert edited(reply, "openai-responses") == {**reply, "content": [{**content[0], "text": "short"}]}


@pytest.mark.parametrize("flag", [{"is_error": True}, {"status": "failed"}, {"status": "running"}])
def test_an_edited_result_keeps_its_status(flag):
    result = {"type": "tool_result", "tool_use_id": "a", "toolset_name": "files", **flag}
    written = edited(user("anthropic", [{**result, "content": "long"}]), "anthropic")
    assert written["content"] == [{**result, "content": "short"}]


def test_chat_reasoning_is_gone_once_its_part_is():
    (message,) = messages_of([{"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."}], "openai-chat")
    write = CODECS["openai-chat"].write
    assert write(message.with_parts(message.parts)) == [message.raw]
    assert write(message.with_parts(message.parts[1:])) == [{"role": "assistant", "content": "Yes."}]


def test_chat_reasoning_in_a_block_is_reasoning_and_goes_back():
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}]
    reply = {"role": "assistant", "content": content}
    assert parts_of([reply], "openai-chat")[0].kind is Kind.REASONING
    assert edited(reply, "openai-chat", 1)["content"] == [content[0], {"type": "text", "text": "short"}]


def test_responses_items_may_have_null_or_absent_fields():
    items = [
        {"role": "user", "content": "a", "type": None},
        {"type": "function_call_output", "name": "t", "output": "b"},
    ]
    assert [(part.kind, part.text) for part in parts_of(items, "openai-responses")] == [("user", "a"), ("result", "b")]


def test_gemini_takes_snake_case_and_all_that_the_sdk_takes_as_contents():
    contents = [
        "Look.",
        PIL.Image.new("CMYK", (3, 2)),
        [{"inline_data": {"mime_type": "image/png", "data": b"\xff\xfe"}}, "Both."],
        types.File(uri="files/a", mime_type="application/pdf"),
        types.Part.from_function_call(name="read", args={"path": "a"}),
        {"role": "user", "parts": [{"function_response": {"name": "read", "response": {"error": "no"}}}]},
    ]
    request = read_request(contents, "google")
    parts = [part for message in request.messages for part in message.parts]
    assert [media.mime for part in parts for media in part.media] == ["image/png", "image/png", "application/pdf"]
    assert parts[2].media[0].data == "//4="
    assert (request.messages[4].role, parts[-1].is_error) == ("assistant", True)
    assert edited(contents[-1], "gemini")["parts"] == [
        {"function_response": {"name": "read", "response": {"error": "short"}}}
    ]


def test_a_gemini_config_may_hold_functions_and_sessions():
    def read(path: str) -> str:
        """Reads a file."""

    for config in (
        types.GenerateContentConfig(system_instruction="Be brief.", tools=[read]),
        {"system_instruction": ["Be brief."], "tools": [read, object()]},
    ):
        request = read_request({"contents": "Hello", "config": config}, "google")
        assert (request.codec.read_system(request.settings), request.tool_names) == ("Be brief.", {"read"})
        assert request.with_messages([])["config"] is config


@every_format
def test_a_system_prompt_and_tools_may_come_as_arguments(format):
    request = read_request([user(format, "Hello")], "", system="Be brief.", tools=TOOLS[format], format=format)
    text = accepted(request.with_messages(request.wire_messages(request.messages)), format).text
    assert text.endswith("Be brief.\nHello") and "Reads a file." in text


@every_format
def test_a_later_turn_reads_only_what_is_new_or_changed_in_place(format):
    body = sample(format)
    first = read_request(body, "")
    last = history_of(body, format)[-1]
    last["parts" if format == "gemini" else "content"][0]["text"] = "How?"
    second = read_request(body, "", previous=first)
    assert second.messages[:-1] == first.messages[:-1]
    assert (first.messages[-1].parts[0].text, second.messages[-1].parts[0].text) == ("Why?", "How?")
