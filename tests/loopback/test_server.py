import asyncio
import itertools

import anthropic
import openai
import pydantic
import pytest
from botocore.exceptions import ClientError
from google.genai import errors

from tests.histories import FIRST_FORMATS
from tests.loopback import FORMATS, Call, Fault, Loopback, Reply, check_request, clients
from tests.loopback.conversations import MODELS, body_of, next_messages, user

every_format = pytest.mark.parametrize("format", FORMATS)
# boto3 has no async client and no typed responses, so `test_converse.py` covers these for it.
first_formats = pytest.mark.parametrize("format", FIRST_FORMATS)
SDK_ERRORS = (anthropic.APIError, openai.APIError, errors.APIError, ClientError)
WORKING = Reply("Looking.", calls=[Call("ls", {"path": "."}), Call("cat", {"path": "é"})], thinking="Which file?")
LONG = "word " * 4000


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


def ask(server, format, text="hi", **options):
    return server.send(format, body_of(format, [user(format, text)]), MODELS[format], **options)


def billed(format, response):
    """Input tokens and cached tokens, as the SDK reports them."""
    if format == "gemini":
        return response.usage_metadata.prompt_token_count, response.usage_metadata.cached_content_token_count or 0
    usage = response.usage
    if format == "anthropic":
        cached = usage.cache_read_input_tokens
        return usage.input_tokens + usage.cache_creation_input_tokens + cached, cached
    if format == "openai-chat":
        return usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens
    return usage.input_tokens, usage.input_tokens_details.cached_tokens


@first_formats
def test_an_agent_loop_is_accepted_and_each_turn_reads_the_last_from_the_cache(format):
    history, usages = [user(format, LONG)], []
    extra = {"cache_control": {"type": "ephemeral"}} if format == "anthropic" else {}
    with Loopback(lambda request: WORKING) as server:
        for _ in range(4):
            response = server.send(format, body_of(format, history, **extra), MODELS[format])
            type(response).model_validate(response.model_dump())
            usages.append(billed(format, response))
            assert check_request(format, body_of(format, history), MODELS[format]).tokens == usages[-1][0]
            history += next_messages(format, response)
    assert usages[0][1] == 0
    assert all(later[1] == earlier[0] for earlier, later in itertools.pairwise(usages))
    assert not any(request.dropped for request in server.requests)


def test_the_sdks_put_streams_back_together(server):
    server.reply = lambda request: WORKING
    question = [{"role": "user", "content": "hi"}]
    with server.client("anthropic").messages.stream(model="claude-opus-5-5", max_tokens=9, messages=question) as stream:
        message = stream.get_final_message()
    assert [block.type for block in message.content] == ["thinking", "text", "tool_use", "tool_use"]
    assert (message.content[1].text, message.content[3].input) == ("Looking.", {"path": "é"})
    check_request("anthropic", {"messages": question + next_messages("anthropic", message)}, "claude-opus-5-5")

    client = server.client("openai-chat")
    with client.chat.completions.stream(model="gpt-5.5", messages=question) as stream:
        reply = stream.get_final_completion().choices[0].message
    assert (reply.content, [call.function.name for call in reply.tool_calls]) == ("Looking.", ["ls", "cat"])
    with client.responses.stream(model="gpt-5.5", input=question) as stream:
        response = stream.get_final_response()
    assert (response.output_text, len(response.output)) == ("Looking.", 4)

    parts = [part for chunk in ask(server, "gemini", stream=True) for part in chunk.parts]
    assert [bool(part.thought_signature) for part in parts if part.function_call] == [True, False]


def test_streamed_responses_events_have_the_sdks_types(server):
    server.script(WORKING)
    for event in ask(server, "openai-responses", stream=True):
        pydantic.TypeAdapter(type(event)).validate_python(event.model_dump())
        assert event.type.startswith("response.")


@first_formats
def test_async_clients_reach_the_server(server, format):
    async def run():
        body = body_of(format, [user(format, "hi")])
        return await clients.call(server.async_client(format), format, body, MODELS[format], stream=False)

    assert billed(format, asyncio.run(run()))[0] == server.requests[0].usage.input_tokens


def test_refusals_cut_offs_and_empty_replies(server):
    def three(format):
        server.script(Reply(stop="refusal"), Reply("Half a", stop="cut-off"), Reply())
        return [ask(server, format) for _ in range(3)]

    refused, cut, empty = three("anthropic")
    assert (refused.stop_reason, cut.stop_reason, empty.content) == ("refusal", "max_tokens", [])
    refused, cut, empty = (response.choices[0] for response in three("openai-chat"))
    assert refused.message.refusal and (cut.finish_reason, empty.message.content) == ("length", "")
    refused, cut, empty = three("openai-responses")
    assert (refused.output[0].content[0].type, cut.status, empty.output_text) == ("refusal", "incomplete", "")
    refused, cut, empty = three("gemini")
    assert [each.candidates[0].finish_reason for each in (refused, cut)] == ["SAFETY", "MAX_TOKENS"]
    assert empty.text is None


@first_formats
@pytest.mark.parametrize(
    ("kind", "status"), [("overflow", 400), ("too-large", 413), ("rate-limit", 429), ("server-error", 500)]
)
def test_an_injected_fault_strikes_once(server, format, kind, status):
    server.script(Fault(kind))
    with pytest.raises(SDK_ERRORS) as caught:
        ask(server, format)
    assert (caught.value.code if format == "gemini" else caught.value.status_code) == status
    ask(server, format)
    assert [request.status for request in server.requests] == [status, 200]
    assert not server.rejected


@pytest.mark.parametrize(
    ("format", "fragment"),
    list(
        zip(
            FORMATS,
            ["prompt is too long", "context length is", "context window", "token count", "too long"],
            strict=True,
        )
    ),
)
def test_an_overflow_has_the_providers_words(format, fragment):
    with Loopback(window=1000) as server, pytest.raises(SDK_ERRORS, match=fragment):
        ask(server, format, LONG)
    assert len(server.rejected) == 1


@every_format
def test_an_error_can_arrive_inside_a_stream(server, format):
    server.script(Fault("overflow", in_stream=True))
    with pytest.raises(SDK_ERRORS):
        ask(server, format, stream=True)
    assert server.requests[0].status == 200


def test_a_delay_times_the_client_out(server):
    server.script(Fault("delay", seconds=60))
    with pytest.raises(openai.APITimeoutError):
        server.client("openai-responses", timeout=0.05).responses.create(model="gpt-5.5", input="hi")


def test_a_failure_in_the_callback_fails_the_test():
    with pytest.raises(ZeroDivisionError), Loopback(lambda request: 1 / 0) as server:
        ask(server, "anthropic")


def test_the_three_counters_use_the_given_text_counter():
    question = [{"role": "user", "content": "a" * 500}]
    with Loopback(count_text=len, window=10) as server:
        gemini = server.client("gemini")
        counts = [
            server.client("anthropic").messages.count_tokens(model="claude-opus-5", messages=question).input_tokens,
            server.client("openai-chat").responses.input_tokens.count(model="gpt-5.5", input=question).input_tokens,
            gemini.models.count_tokens(model="gemini-3.8-flash", contents="a" * 500).total_tokens,
        ]
    assert counts == [503, 504, 501]


def marked(texts, ttl="5m"):
    blocks = [{"type": "text", "text": text} for text in texts]
    blocks[-1]["cache_control"] = {"type": "ephemeral", "ttl": ttl}
    return {"messages": [user("anthropic", blocks)]}


@pytest.mark.parametrize(
    ("added", "ttl", "idle", "hits"),
    [(19, "5m", 299, True), (20, "5m", 0, False), (1, "5m", 301, False), (1, "1h", 301, True)],
)
def test_a_breakpoint_looks_back_twenty_blocks_while_the_entry_lives(added, ttl, idle, hits):
    with Loopback(clock=iter([0, idle]).__next__) as server:
        first = server.send("anthropic", marked([LONG], ttl), "claude-opus-5").usage
        second = server.send("anthropic", marked([LONG, *["more"] * added], ttl), "claude-opus-5").usage
    assert first.cache_creation_input_tokens > 5000
    assert second.cache_read_input_tokens == (first.cache_creation_input_tokens if hits else 0)


@first_formats
def test_an_edit_misses_the_cache_from_there_on(server, format):
    for text in (LONG, LONG + "!"):
        body = body_of(format, [user(format, LONG), user(format, text), user(format, LONG)])
        server.send(format, marked([LONG, text, LONG]) if format == "anthropic" else body, MODELS[format])
    # Anthropic finds only what a breakpoint wrote.
    assert server.requests[1].usage.cached_tokens == pytest.approx(0 if format == "anthropic" else 5000, abs=5)


def test_anthropic_summarises_on_demand(server):
    server.script("The gist.")
    body = {"messages": [user("anthropic", LONG)], "compaction": {"type": "summarize"}, "betas": ["compact-2026-09-04"]}
    response = server.send("anthropic", body, "claude-opus-5")
    assert (response.content[0].content, response.usage.input_tokens) == ("The gist.", 0)
    assert response.usage.iterations[0].input_tokens > 5000
    history = [*next_messages("anthropic", response), user("anthropic", "Go on.")]
    assert check_request("anthropic", {"messages": history}, "claude-opus-5").text == "The gist.\nGo on."


@pytest.mark.parametrize("format", ["anthropic", "openai-responses"])
def test_a_threshold_compaction_replaces_all_before_it(server, format):
    edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 50_000}}
    settings = {"context_management": {"edits": [edit]}, "betas": ["compact-2026-01-12"]}
    if format != "anthropic":
        settings = {"context_management": [{"type": "compaction", "compact_threshold": 50_000}]}
    server.script("The gist.", WORKING)
    history = [user(format, LONG * 11)]
    history += next_messages(format, server.send(format, body_of(format, history, **settings), MODELS[format]))
    server.send(format, body_of(format, history, **settings), MODELS[format])
    assert server.requests[1].prompt.text.startswith("The gist.")
    assert server.requests[1].usage.input_tokens < 100
    assert not server.requests[1].dropped


def test_openai_compacts_on_demand(server):
    server.script("The gist.")
    history = [user("openai-responses", "Fix it."), {"role": "assistant", "content": LONG}]
    response = server.client("openai-responses").responses.compact(model="gpt-5.5", input=history)
    assert response.output[-1].type == "compaction"
    items = [item.model_dump(exclude_unset=True, warnings=False) for item in response.output]
    assert check_request("openai-responses", {"input": items}, "gpt-5.5").text == "Fix it.\nThe gist."
