"""Each broken request differs from an accepted one in just the rule that it breaks."""

import copy
import json

import pytest

from tests.loopback import FORMATS, Call, Loopback, Rejected, Reply, check_request
from tests.loopback.conversations import HISTORY_KEYS, MODELS, body_of, image_part, next_messages, picture, user
from tests.loopback.rules import as_json
from tests.loopback.test_server import SDK_ERRORS, WORKING

every_format = pytest.mark.parametrize("format", FORMATS)
ANTHROPIC, CHAT, RESPONSES, GEMINI, CONVERSE = FORMATS
MARKER = {"type": "ephemeral"}
SYSTEM = {"role": "system", "content": "Be brief."}


@pytest.fixture(scope="module")
def server():
    with Loopback() as server:
        yield server


@pytest.fixture(scope="module")
def recorded(server):
    """A question and three rounds of signed reasoning with two calls each."""
    histories = {}
    for format in FORMATS:
        history = [user(format, "Fix it.")]
        for _ in range(3):
            server.script(WORKING)
            history += next_messages(format, server.send(format, body_of(format, history), MODELS[format]))
        histories[format] = json.loads(json.dumps(history, default=as_json))
    return histories


@pytest.fixture
def histories(recorded):
    return copy.deepcopy(recorded)


def check(format, history, model=None, **rest):
    return check_request(format, body_of(format, history, **rest), model or MODELS[format])


def text(words, **rest):
    return {"type": "text", "text": words, **rest}


PIXEL = image_part(ANTHROPIC, picture(1, 1))
BREAKAGES = [
    (ANTHROPIC, "Extra inputs", lambda h: h[0].update(name="me")),
    (ANTHROPIC, "expected tags", lambda h: h[0].update(role="tool")),
    (ANTHROPIC, "input: Field required", lambda h: h[1]["content"][2].pop("input")),
    (ANTHROPIC, "valid dictionary", lambda h: h[1]["content"][2].update(input="{}")),
    (ANTHROPIC, "should match pattern", lambda h: h[1]["content"][2].update(id="a.b")),
    (ANTHROPIC, "without `tool_result`", lambda h: h[2]["content"].pop()),
    (ANTHROPIC, "without `tool_result`", lambda h: h.pop()),
    (ANTHROPIC, "unexpected `tool_use_id`", lambda h: h.pop(1)),
    (ANTHROPIC, "unexpected `tool_use_id`", lambda h: h[2]["content"].append(h[2]["content"][0])),
    (ANTHROPIC, "before any other content", lambda h: h[2]["content"].insert(0, text("first"))),
    (ANTHROPIC, "must be unique", lambda h: h.extend(h[1:3])),
    (ANTHROPIC, "must be non-empty", lambda h: h.append(user(ANTHROPIC, [text(" \n")]))),
    (ANTHROPIC, "non-empty content", lambda h: h.append(user(ANTHROPIC, []))),
    (ANTHROPIC, "prefill", lambda h: h.append({"role": "assistant", "content": "So"})),
    (ANTHROPIC, "must follow a `user`", lambda h: h.insert(0, SYSTEM)),
    (ANTHROPIC, "must precede an `assistant`", lambda h: h.extend([SYSTEM, h[0]])),
    (ANTHROPIC, "without `tool_result`", lambda h: h.insert(2, SYSTEM)),
    (ANTHROPIC, "only be in `user`", lambda h: h[1]["content"].append(PIXEL)),
    (ANTHROPIC, "type `text` if `is_error`", lambda h: h[6]["content"][0].update(is_error=True, content=[PIXEL])),
    (ANTHROPIC, "exclusive", lambda h: h[6]["content"][0].update(is_error=True, status="failed")),
    (ANTHROPIC, "maximum of 4", lambda h: h.append(user(ANTHROPIC, [text("a", cache_control=MARKER)] * 5))),
    (ANTHROPIC, "Extra inputs", lambda h: h[1]["content"][0].update(cache_control=MARKER)),
    (
        ANTHROPIC,
        "must not come after",
        lambda h: h[6]["content"].extend(text("a", cache_control={**MARKER, "ttl": ttl}) for ttl in ("5m", "1h")),
    ),
    (ANTHROPIC, "cannot be modified", lambda h: h[5]["content"][0].update(thinking="Other thoughts.")),
    (ANTHROPIC, "different conversation", lambda h: h[2]["content"][0].update(content="shortened")),
    (ANTHROPIC, "different conversation", lambda h: h[3]["content"].pop(0)),
    (
        ANTHROPIC,
        "come first",
        lambda h: h[5]["content"].append({"type": "compaction", "content": "a", "signature": "s"}),
    ),
    (CHAT, "valid str", lambda h: h[1]["tool_calls"][0]["function"].update(arguments={})),
    (CHAT, "one of .'text'", lambda h: h[2].update(content=[image_part(CHAT, picture(1, 1))])),
    (CHAT, "had no response", lambda h: h.pop()),
    (CHAT, "had no response", lambda h: h.insert(3, h[0])),
    (CHAT, "must be a response", lambda h: h.pop(1)),
    (CHAT, "must be unique", lambda h: h[1]["tool_calls"].append(h[1]["tool_calls"][0])),
    (CHAT, "too long", lambda h: h[1]["tool_calls"][0].update(id="a" * 41)),
    (CHAT, "got null", lambda h: h.append({"role": "assistant", "content": None})),
    (CHAT, "empty array", lambda h: h[1].update(tool_calls=[])),
    (RESPONSES, "expected tags", lambda h: h[0].update(content=[text("a")])),
    (RESPONSES, "'output_text'", lambda h: h.append({"role": "assistant", "content": [text("a", type="input_text")]})),
    (RESPONSES, "No tool output found", lambda h: h.pop()),
    (RESPONSES, "No tool call found", lambda h: h.pop(3)),
    (RESPONSES, "Duplicate item", lambda h: h.append(h[2])),
    (RESPONSES, "must be unique", lambda h: h.extend([{**h[3], "id": "fc_other"}, h[5]])),
    (RESPONSES, "required following item", lambda h: h.pop(2)),
    (RESPONSES, "required following item", lambda h: h.insert(2, h[0])),
    (RESPONSES, "required 'reasoning' item", lambda h: h.pop(1)),
    (GEMINI, "Extra inputs", lambda h: h[0].update(content="a")),
    (GEMINI, "valid role", lambda h: h[0].update(role="assistant")),
    (GEMINI, "must not be empty", lambda h: h[0].update(parts=[])),
    (GEMINI, "oneof", lambda h: h[0].update(parts=[{}])),
    (GEMINI, "number of function response parts", lambda h: h[2]["parts"].pop()),
    (GEMINI, "number of function response parts", lambda h: h.append(user(GEMINI, [h[6]["parts"].pop()]))),
    (GEMINI, "response turn comes right after", lambda h: h.pop(1)),
    (GEMINI, "call turn comes immediately after", lambda h: h.pop(0)),
    (GEMINI, "missing a thought_signature", lambda h: h[1]["parts"][2].pop("thoughtSignature")),
]


@pytest.mark.parametrize(("format", "complaint", "damage"), BREAKAGES)
def test_a_broken_history_is_rejected(histories, format, complaint, damage):
    history = histories[format]
    check(format, history)
    damage(history)
    with pytest.raises(Rejected, match=complaint):
        check(format, history)


@every_format
def test_the_sdk_raises_its_own_error_for_a_broken_history(server, histories, format):
    with pytest.raises(SDK_ERRORS) as caught:
        server.send(format, body_of(format, histories[format][:-1]), MODELS[format])
    names = {GEMINI: "ClientError", CONVERSE: "ValidationException"}
    assert type(caught.value).__name__ == names.get(format, "BadRequestError")
    assert server.requests[-1].rejected.message[:20] in str(caught.value)


@every_format
def test_a_broken_body_is_rejected(format):
    history = [user(format, "Fix it.")]
    for body in ({}, {HISTORY_KEYS[format]: []}, body_of(format, [3]), body_of(format, history, colour="red")):
        with pytest.raises(Rejected):
            check_request(format, body, MODELS[format])
    with pytest.raises(Rejected, match="surrogate"):
        check(format, [user(format, "\ud800")])
    with pytest.raises(Rejected, match="bytes"):
        check_request(format, body_of(format, history), MODELS[format], max_bytes=20)


def test_thinking_may_lose_its_oldest_or_its_newest_blocks_and_markers_may_move(histories):
    for removed in ([1], [1, 3], [5], [1, 3, 5]):
        history = copy.deepcopy(histories[ANTHROPIC])
        history[2]["content"][0]["cache_control"] = MARKER
        for index in removed:
            history[index]["content"].pop(0)
        assert sum(unit.kind == "thinking" for unit in check(ANTHROPIC, history).units) == 3 - len(removed)


def test_thinking_cannot_be_put_back(server):
    history = [user(ANTHROPIC, "Fix it.")]
    server.script(WORKING, WORKING)
    history += next_messages(ANTHROPIC, server.send(ANTHROPIC, {"messages": history}, MODELS[ANTHROPIC]))
    thought = history[1]["content"].pop(0)
    history += next_messages(ANTHROPIC, server.send(ANTHROPIC, {"messages": history}, MODELS[ANTHROPIC]))
    history[1]["content"].insert(0, thought)
    with pytest.raises(Rejected, match="different conversation"):
        check(ANTHROPIC, history)


def test_stale_thinking_passes_on_earlier_models_and_is_dropped_on_request(server, histories):
    history = histories[ANTHROPIC]
    with pytest.raises(Rejected, match="different conversation"):
        check(ANTHROPIC, history, system="Another prompt.")
    history[2]["content"][0]["content"] = "shortened"
    assert not check(ANTHROPIC, history, "claude-opus-5").dropped
    body = {
        "messages": history,
        "thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}},
    }
    with pytest.raises(Rejected, match="without the beta"):
        check_request(ANTHROPIC, body, MODELS[ANTHROPIC])
    response = server.send(ANTHROPIC, {**body, "betas": ["thinking-binding-controls-2026-08-01"]}, MODELS[ANTHROPIC])
    assert [each.path for each in response.input_transformations] == ["messages.3.content.0", "messages.5.content.0"]


def test_under_manual_thinking_the_open_turn_starts_with_its_thinking(histories):
    history, thinking = histories[ANTHROPIC], {"type": "enabled", "budget_tokens": 1024}
    history[1]["content"].pop(0)
    with pytest.raises(Rejected, match="must start with a thinking block"):
        check(ANTHROPIC, history, "claude-sonnet-4-5", thinking=thinking)
    closed = [*history, {"role": "assistant", "content": "Done."}, history[0]]
    check(ANTHROPIC, closed, "claude-sonnet-4-5", thinking=thinking)


def test_a_running_call_takes_further_results(histories):
    history = histories[ANTHROPIC][:3]
    again = user(ANTHROPIC, [dict(history[2]["content"][0])])
    history += [{"role": "assistant", "content": "Waiting."}, again]
    with pytest.raises(Rejected, match="unexpected"):
        check(ANTHROPIC, history)
    history[2]["content"][0]["status"] = "running"
    check(ANTHROPIC, history)


def test_a_deferred_tool_is_in_the_prompt_only_where_it_is_loaded(histories):
    history = histories[ANTHROPIC][:3]
    tool = {"name": "fetch", "description": "Fetches. " * 100, "input_schema": {"type": "object"}}
    with pytest.raises(Rejected, match="different conversation"):
        check(ANTHROPIC, history, tools=[tool])
    deferred, without = [tool | {"defer_loading": True}], check(ANTHROPIC, history).tokens
    assert check(ANTHROPIC, history, tools=deferred).tokens == without
    history[2]["content"][0]["content"] = [{"type": "tool_reference", "tool_name": "fetch"}]
    assert check(ANTHROPIC, history, tools=deferred).tokens > without + 200


def test_a_system_message_may_hold_only_a_setting():
    empty = {"role": "system", "content": []}
    check(ANTHROPIC, [user(ANTHROPIC, "Go"), empty | {"output_config": {"effort": "medium"}}])
    with pytest.raises(Rejected, match="non-empty content"):
        check(ANTHROPIC, [user(ANTHROPIC, "Go"), empty])


def test_an_item_may_have_codexs_notes_and_no_other_unknown_field():
    item = {"type": "message", **user(RESPONSES, "Go")}
    check(RESPONSES, [item | {"internal_chat_message_metadata_passthrough": {"turn_id": "1"}}])
    with pytest.raises(Rejected, match="Extra inputs"):
        check(RESPONSES, [item | {"notes": {"turn_id": "1"}}])


def test_newer_gpt_models_drop_the_reasoning_after_an_edit(histories):
    history = histories[RESPONSES]
    history[5]["output"] = "shortened"
    assert check(RESPONSES, history).dropped == [history[7]["id"], history[13]["id"]]
    assert not check(RESPONSES, history, "gpt-5.5").dropped


def test_gemini_checks_signatures_only_in_the_current_turn_and_takes_the_placeholder(server, histories):
    history = histories[GEMINI]
    del history[1]["parts"][2]["thoughtSignature"]
    check(GEMINI, [*history, {"role": "model", "parts": [{"text": "Done."}]}, history[0]])
    history[1]["parts"][2]["thoughtSignature"] = "skip_thought_signature_validator"
    server.script(Reply(calls=[Call("ls")]))
    assert server.send(GEMINI, {"contents": history}, MODELS[GEMINI]).parts[0].thought_signature
    assert server.requests[-1].body["contents"][1]["parts"][2] == history[1]["parts"][2]


@every_format
def test_an_image_must_decode_as_what_it_claims_to_be(format):
    assert (
        check(format, [user(format, [image_part(format, picture(30, 20, "JPEG"), "image/jpeg")])]).images[0].width == 30
    )
    for data in ("not base64!", picture(900, 900)[:100], picture(9, 9, "JPEG")):
        with pytest.raises(Rejected, match=r"(?i)image|base64"):
            check(format, [user(format, [image_part(format, data)])])


@pytest.mark.parametrize(
    ("format", "model", "limit"),
    [(ANTHROPIC, "claude-haiku-4-5", 100), (ANTHROPIC, None, 600), (CHAT, None, 1500), (RESPONSES, None, 1500)],
)
def test_images_are_limited_in_number(format, model, limit):
    message = user(format, [image_part(format, picture(1, 1))])
    check(format, [message] * limit, model)
    with pytest.raises(Rejected, match="many images"):
        check(format, [message] * (limit + 1), model)


@pytest.mark.parametrize(("others", "side"), [(19, 8000), (20, 3000)])
def test_claude_limits_an_images_side(others, side):
    check(ANTHROPIC, [user(ANTHROPIC, [*[PIXEL] * others, image_part(ANTHROPIC, picture(side, 1))])])
    with pytest.raises(Rejected, match=f"{side} pixels"):
        check(ANTHROPIC, [user(ANTHROPIC, [*[PIXEL] * others, image_part(ANTHROPIC, picture(side + 1, 1))])])


def test_other_limits_on_images():
    with pytest.raises(Rejected, match="10 MB"):
        check(ANTHROPIC, [user(ANTHROPIC, [image_part(ANTHROPIC, "A" * 11_000_000)])])
    with pytest.raises(Rejected, match="patches"):
        check(CHAT, [user(CHAT, [image_part(CHAT, picture(6000, 6000))])], "gpt-6-astra")
    with pytest.raises(Rejected, match="many images"):
        check(GEMINI, [user(GEMINI, [image_part(GEMINI, picture(1, 1))])] * 3601)
