import base64
import json

import pytest

from snapframes import count_tokens
from snapframes.errors import InputError
from snapframes.profiles.resolve import profile_for
from snapframes.tokens.meter import MESSAGE_FRAMING_TOKENS, TOOL_FRAMING_TOKENS, Meter
from snapframes.wire.request import read_request
from tests.histories import Talk, json_of, random_talk
from tests.loopback import FORMATS
from tests.loopback.conversations import MODELS, body_of, image_part, picture, tools_in, user
from tests.wire.samples import SCHEMA, TOOLS, accepted, sample

every_format = pytest.mark.parametrize("format", FORMATS)
ANTHROPIC, CHAT, RESPONSES, GEMINI, CONVERSE = FORMATS
DATA = picture(1000, 600)
URL = f"data:image/png;base64,{DATA}"
BLOCK = image_part(ANTHROPIC, DATA)
BLOB = {"mime_type": "image/png", "data": base64.b64decode(DATA)}


def size_of(history, format, model=None, **options):
    return Meter(profile_for(model or MODELS[format]), **options).request(read_request(history, "", format=format))


@every_format
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_an_image_costs_what_the_provider_bills(format, kind):
    history = [user(format, [image_part(format, picture(1000, 600, kind), f"image/{kind.lower()}")])]
    size = size_of(history, format)
    assert (size.images, size.largest_side_px) == (1, 1000)
    assert size.media_tokens == sum(unit.tokens for unit in accepted(history, format).units) - 4 * format.startswith(
        "openai"
    )


@pytest.mark.parametrize(
    ("format", "message"),
    [
        (ANTHROPIC, user(ANTHROPIC, [{"type": "tool_result", "tool_use_id": "a", "content": [BLOCK]}])),
        (ANTHROPIC, user(ANTHROPIC, [{"type": "document", "source": {"type": "content", "content": [BLOCK]}}])),
        (ANTHROPIC, {"role": "assistant", "content": [{"type": "mcp_tool_result", "content": [BLOCK]}]}),
        (CHAT, user(CHAT, [{"type": "image_url", "image_url": URL}])),
        (RESPONSES, {"type": "function_call_output", "call_id": "a", "output": [image_part(RESPONSES, DATA)]}),
        (RESPONSES, {"type": "custom_tool_call_output", "call_id": "a", "output": [image_part(RESPONSES, DATA)]}),
        (RESPONSES, {"type": "computer_call_output", "call_id": "a", "output": {"image_url": URL}}),
        (RESPONSES, {"type": "image_generation_call", "id": "a", "result": DATA}),
        (RESPONSES, {"type": "code_interpreter_call", "id": "a", "outputs": [{"type": "image", "url": URL}]}),
        (CONVERSE, user(CONVERSE, [{"toolResult": {"toolUseId": "a", "content": [image_part(CONVERSE, DATA)]}}])),
        (CONVERSE, user(CONVERSE, [{"guardContent": image_part(CONVERSE, BLOB["data"])}])),
        (GEMINI, user(GEMINI, [{"inline_data": BLOB}])),
        (GEMINI, user(GEMINI, [image_part(GEMINI, base64.urlsafe_b64encode(BLOB["data"]).decode())])),
        (GEMINI, user(GEMINI, [{"functionResponse": {"name": "a", "parts": [{"inline_data": BLOB}]}}])),
    ],
)
def test_an_image_is_priced_as_an_image_wherever_it_stands(format, message):
    size = size_of([message], format)
    assert (size.images, size.largest_image_bytes) == (1, len(DATA))
    assert size.media_tokens == size_of([user(format, [image_part(format, DATA)])], format).media_tokens
    assert size.tokens - size.media_tokens < 100


def test_an_images_own_detail_sets_its_price():
    low = {"type": "input_image", "image_url": URL, "detail": "low"}
    assert size_of([user(RESPONSES, [low])], RESPONSES).media_tokens == 192
    low = {**image_part(GEMINI, DATA), "mediaResolution": {"level": "MEDIA_RESOLUTION_LOW"}}
    assert size_of([user(GEMINI, [low])], GEMINI).media_tokens == 21 * 12


@pytest.mark.parametrize(
    "source",
    [
        {"type": "url", "url": "https://example.com/a.png"},
        {"type": "file", "file_id": "file_1"},
        *({**BLOCK["source"], "data": data} for data in ("", "not an image", "é", picture(9, 9, "JPEG")[:30])),
    ],
)
def test_an_image_of_unknown_size_is_priced_as_a_large_one(source):
    assert size_of([user(ANTHROPIC, [{"type": "image", "source": source}])], ANTHROPIC).media_tokens > 4700


def test_a_pdf_is_priced_by_its_pages():
    def tokens(pages):
        data = base64.b64encode(b"%PDF /Type /Pages " + b"<< /Type /Page >>" * pages).decode()
        source = {"type": "base64", "media_type": "application/pdf", "data": data}
        return count_tokens([user(ANTHROPIC, [{"type": "document", "source": source}])], "claude-opus-5")

    assert tokens(3) - tokens(2) == tokens(2) - tokens(1) >= 1500


@every_format
def test_a_counter_is_given_all_the_text_and_framing_is_added(format):
    texts = []
    count_tokens(sample(format), MODELS[format], counter=lambda text: texts.append(text) or 0)
    for words in ("Be brief.", "Reads a file.", '"required"', "Compare 二", '{"path": "a"}', "beta", "Why?"):
        assert sum(words in text for text in texts) == 1

    talk = Talk(format).user("Go.")
    assert size_of(talk.messages, format, counter=len).tokens == 3 + MESSAGE_FRAMING_TOKENS
    framing = 2 * TOOL_FRAMING_TOKENS[profile_for(MODELS[format]).tokenizer] + MESSAGE_FRAMING_TOKENS
    assert size_of(talk.tools(("ls", {}, "a")).messages, format, counter=len).tokens == len("Go.ls{}a") + framing


@every_format
def test_a_system_prompt_and_tools_count_the_same_as_arguments_and_in_a_body(format):
    talk = Talk(format, "Be brief.").user("Go.")
    given = count_tokens(talk.messages, talk.model, system="Be brief.", tools=TOOLS[format], format=format)
    assert given == count_tokens(talk.body() | tools_in(format, TOOLS[format]), talk.model)
    assert given > count_tokens(talk.body(), talk.model) > count_tokens(talk.messages, talk.model)


@pytest.mark.parametrize(
    ("format", "setting"),
    [
        (ANTHROPIC, {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA}}}),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "name": "a", "schema": SCHEMA}}}),
        (GEMINI, {"generationConfig": {"responseJsonSchema": SCHEMA}}),
    ],
)
def test_a_schema_for_the_reply_is_counted(format, setting):
    with_schema, without = (body_of(format, [user(format, "Go.")], **rest) for rest in (setting, {}))
    assert size_of(with_schema, format, counter=len).tokens >= size_of(without, format).tokens + len(json.dumps(SCHEMA))


def test_thinking_with_no_text_is_counted_by_its_signature():
    block = {"type": "thinking", "thinking": "", "signature": "s" * 4000}
    assert count_tokens([{"role": "assistant", "content": [block]}], "claude-opus-5") == 1000


@every_format
def test_the_size_in_bytes_is_never_below_the_real_one(format):
    for seed in range(5):
        body = random_talk(seed, format, rounds=20, thinking=True).body()
        assert 1 <= size_of(body, format).bytes / len(json_of(body)) < 1.5
    if format == ANTHROPIC:
        body = {"messages": [user(format, [{"type": "tool_result", "tool_use_id": "a", "content": [BLOCK] * 50}])]}
        assert size_of(body, format).bytes >= len(json.dumps(body))


def test_a_learned_scale_moves_text_and_not_images():
    history = [user(ANTHROPIC, [{"type": "text", "text": "a" * 100}, BLOCK])]
    assert (
        size_of(history, ANTHROPIC, counter=len, scale=1.5).tokens
        == size_of(history, ANTHROPIC, counter=len).tokens + 50
    )


def test_two_meters_do_not_share_what_they_remember():
    request, profile = read_request(sample(ANTHROPIC), ""), profile_for("claude-opus-5")
    first, second = Meter(profile), Meter(profile, counter=len)
    sizes = [meter.request(request).tokens for meter in (first, second, first)]
    assert sizes[0] == sizes[2] < sizes[1]


@pytest.mark.parametrize("counter", [str.split, lambda text: None, lambda text: -1, lambda text: float("nan"), "o200k"])
def test_a_counter_that_does_not_count_is_refused(counter):
    with pytest.raises(InputError, match="counter must"):
        count_tokens("some text", "gpt-5.5", counter=counter)
