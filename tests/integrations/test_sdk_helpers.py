"""Each SDK's own ways of making a request, through a wrapped client."""

import asyncio
import gc
import gzip
import json

import anthropic
import httpx
import httpx2
import openai
import pydantic
import pytest
from openai.lib import responses_tool_runner as runners

from snapframes import InputError, recall_tool
from snapframes.integrations import wrap
from tests.histories import Talk
from tests.integrations.scripts import BUDGET, SYSTEM, Watched, check_run, script_run, step_output
from tests.loopback import Call, Fault, Reply
from tests.loopback.conversations import next_messages


class Verdict(pydantic.BaseModel):
    fixed: bool


def long_body(format):
    return Talk(format).user("Fix the build.").rounds(20, chars=1500).body()


def streamed(manager, final):
    with manager as stream:
        return getattr(stream, final)()


def raw_text(manager):
    with manager as response:
        return json.loads(response.read())


USAGE = {"stream_options": {"include_usage": True}}
WAYS = {
    "anthropic": [
        lambda c, body: c.messages.parse(**body, output_format=Verdict).parsed_output.fixed,
        lambda c, body: streamed(c.messages.stream(**body), "get_final_text"),
        lambda c, body: c.beta.messages.create(**body).content,
        lambda c, body: c.beta.messages.parse(**body, output_format=Verdict).parsed_output.fixed,
        lambda c, body: streamed(c.beta.messages.stream(**body), "get_final_text"),
        lambda c, body: c.messages.with_raw_response.create(**body).parse().content,
        lambda c, body: raw_text(c.messages.with_streaming_response.create(**body))["content"],
        lambda c, body: c.with_options(timeout=9).messages.create(**body).content,
    ],
    "openai-chat": [
        lambda c, body: c.chat.completions.parse(**body, response_format=Verdict).choices[0].message.parsed.fixed,
        lambda c, body: streamed(c.chat.completions.stream(**body, **USAGE), "get_final_completion").choices,
        lambda c, body: c.chat.completions.with_raw_response.create(**body).parse().choices,
        lambda c, body: list(c.chat.completions.with_raw_response.create(**body, **USAGE, stream=True).parse()),
        lambda c, body: c.with_options(timeout=9).copy().chat.completions.create(**body).choices,
        lambda c, body: c.chat.completions.create(model="gpt-4o", messages=[], extra_body=body).choices,
    ],
    "openai-responses": [
        lambda c, body: c.responses.parse(**body, text_format=Verdict).output_parsed.fixed,
        lambda c, body: streamed(c.responses.stream(**body), "get_final_response").output_text,
        lambda c, body: raw_text(c.responses.with_streaming_response.create(**body))["output"],
    ],
}


@pytest.mark.parametrize(("format", "way"), [(format, way) for format, ways in WAYS.items() for way in ways])
def test_every_way_to_ask_compacts_recovers_and_reports(server, format, way):
    body = long_body(format)
    compactor = Watched(body["model"])
    server.script(Fault("overflow", in_stream=True), '{"fixed": true}')
    assert way(wrap(server.client(format), compactor), body)
    refused, accepted = server.requests
    assert accepted.prompt.tokens < refused.prompt.tokens <= BUDGET
    assert compactor.bills == [accepted.usage.input_tokens]


@pytest.mark.parametrize("is_async", [False, True])
def test_anthropics_tool_runner(server, is_async):
    compactor = Watched("claude-opus-5-5")
    arguments = {"model": "claude-opus-5-5", "max_tokens": 1000, "system": SYSTEM, "thread": False}
    arguments["messages"] = [{"role": "user", "content": "Build it."}]
    script_run(server, overflow=True)

    async def step(number: int) -> str:
        return step_output(number)

    async def run():
        async with wrap(server.async_client("anthropic"), compactor, conversation="ticket-42") as client:
            tools = [anthropic.beta_async_tool(step, name="step_output"), recall_tool(client)]
            await client.beta.messages.tool_runner(**arguments, tools=tools, stream=True).until_done()

    if is_async:
        asyncio.run(run())
    else:
        client = wrap(server.client("anthropic"), compactor, conversation="ticket-42")
        tools = [anthropic.beta_tool(step_output), recall_tool(client)]
        client.beta.messages.tool_runner(**arguments, tools=tools).until_done()
    check_run(server, compactor)


@pytest.mark.parametrize("is_async", [False, True])
def test_openais_tool_runner(server, is_async):
    compactor = Watched("gpt-5.5")
    schema = {"type": "object", "properties": {"number": {"type": "integer"}}}
    definition = {"type": "function", "name": "step_output", "parameters": schema, "strict": False}
    request = {"model": "gpt-5.5", "instructions": SYSTEM, "input": "Build it."}
    script_run(server)

    async def step(arguments):
        return step_output(**arguments)

    if is_async:
        client = wrap(server.async_client("openai-responses"), compactor, conversation="ticket-42")
        functions = [runners.AsyncRegisteredFunction(definition, step), recall_tool(client)]
        asyncio.run(runners.AsyncResponsesToolRunner(functions=functions).run(client, request))
    else:
        client = wrap(server.client("openai-responses"), compactor, conversation="ticket-42")
        functions = [runners.RegisteredFunction(definition, lambda given: step_output(**given)), recall_tool(client)]
        runners.ResponsesToolRunner(functions=functions).run(client, request)
    check_run(server, compactor)


def test_the_runnable_recall_tool_needs_a_wrapped_client(server):
    with pytest.raises(InputError, match="wrap returned"):
        recall_tool(server.client("anthropic"))


def test_thinking_made_stale_by_the_host_is_removed(server):
    client = wrap(server.client("anthropic"), Watched("claude-opus-5-5"))
    history = [{"role": "user", "content": "Build it."}]
    server.script(Reply(calls=[Call("make")], thinking="Hm."))
    for system in ("Be brief.", "Be thorough.", "Be thorough."):
        reply = client.messages.create(model="claude-opus-5-5", max_tokens=100, system=system, messages=history)
        history += [*next_messages("anthropic", reply), {"role": "user", "content": "Go on."}]
    assert [request.status for request in server.requests] == [200, 400, 200, 200]


def test_history_on_the_server_is_left_alone(server, caplog):
    items = [{"type": "function_call_output", "call_id": "call_1", "output": step_output(1) * 30}]
    client = wrap(server.client("openai-responses"), Watched("gpt-5.5"))
    server.script(Fault("overflow"))
    with pytest.raises(openai.BadRequestError):
        client.responses.create(model="gpt-5.5", input=items, previous_response_id="resp_1")
    assert [request.body["input"] for request in server.requests] == [items]
    assert "the server holds this history" in caplog.text


def test_a_bare_prompt_and_other_endpoints_pass_through(server):
    compactor, body = Watched("gpt-5.5"), long_body("openai-responses")
    client = wrap(server.client("openai-responses"), compactor)
    client.responses.create(model="gpt-5.5", input="Hello.")
    assert server.requests[0].body["input"] == "Hello."
    assert client.responses.input_tokens.count(**body).input_tokens > BUDGET


@pytest.mark.parametrize("way", ["send_message", "send_message_stream", "aio"])
def test_gemini_chats_with_automatic_calls(server, way):
    compactor = Watched("gemini-3.8-flash")
    client = wrap(server.client("gemini"), compactor, conversation="ticket-42")
    config = {"system_instruction": SYSTEM, "tools": [step_output, recall_tool(client)]}
    config["automatic_function_calling"] = {"maximum_remote_calls": 20}
    chat = (client.aio if way == "aio" else client).chats.create(model="gemini-3.8-flash", config=config)
    del client
    gc.collect(1)
    script_run(server, overflow=True)
    if way == "aio":
        asyncio.run(chat.send_message("Build it."))
    else:
        list(getattr(chat, way)("Build it."))
    check_run(server, compactor)
    assert "[snapframes" not in str(chat.get_history()[0])


def test_cloud_clients(server):
    """Each is given a transport that moves its request to the loopback server's own path."""

    def through_loopback(path, **fields):
        def forward(request):
            body = {**json.loads(request.content), **fields}
            body.pop("anthropic_version", None)
            headers = {"x-api-key": "loopback", "anthropic-version": "2026-10-21"}
            answer = httpx2.post(server.url + path, json=body, headers=headers, trust_env=False, verify=False)
            return httpx2.Response(answer.status_code, json=answer.json())

        return httpx2.Client(transport=httpx2.MockTransport(forward))

    claude = {"base_url": server.url, "http_client": through_loopback("/v1/messages", model="claude-opus-5")}
    for client, model in [
        (anthropic.AnthropicBedrock(api_key="k", aws_region="us-east-1", **claude), "us.anthropic.claude-opus-5-v1:0"),
        (anthropic.AnthropicVertex(access_token="k", region="global", project_id="p", **claude), "claude-opus-5@1"),
    ]:
        wrap(client, Watched(model)).messages.create(**long_body("anthropic") | {"model": model})
    transport = through_loopback("/v1/chat/completions", model="gpt-5.5")
    azure = openai.AzureOpenAI(api_key="k", api_version="1", azure_endpoint=server.url, http_client=transport)
    wrap(azure, Watched("gpt-5.5"), aliases="prod").chat.completions.create(
        **long_body("openai-chat") | {"model": "prod"}
    )
    assert [bool(request.prompt.images) for request in server.requests] == [True] * 3


def chunk(**delta):
    return {"id": "c", "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}


def chat_stream(library, *attempts, packed=False, compactor=None):
    """A stream from a transport that gives each attempt's events a few bytes at a time, and the bodies still open."""
    attempts, open_bodies = list(attempts), []

    class Body(library.SyncByteStream):
        def __init__(self, events):
            self.events = events
            open_bodies.append(self)

        def __iter__(self):
            data = "".join(f"data: {json.dumps(e)}\r\n\r\n" for e in self.events if isinstance(e, dict)).encode()
            data = gzip.compress(data) if packed else data
            yield from (data[start : start + 7] for start in range(0, len(data), 7))
            if isinstance(self.events[-1], Exception):
                raise self.events[-1]

        def close(self):
            open_bodies.remove(self)

    headers = {"content-type": "text/event-stream", "content-encoding": "gzip" if packed else "identity"}
    transport = library.MockTransport(lambda _: library.Response(200, headers=headers, stream=Body(attempts.pop(0))))
    client = openai.OpenAI(api_key="k", base_url="http://127.0.0.1", http_client=library.Client(transport=transport))
    client = wrap(client, compactor or Watched("gpt-5.5"))
    return client.chat.completions.create(**long_body("openai-chat"), stream=True), open_bodies


OVERFLOW = {"error": {"code": "context_length_exceeded", "message": "Too long."}}


@pytest.mark.parametrize(("library", "packed"), [(httpx2, False), (httpx2, True), (httpx, True)])
def test_a_stream_in_small_pieces_with_an_error_after_its_opening(library, packed):
    compactor, opening = Watched("gpt-5.5"), chunk(role="assistant", content="")
    answer = [opening, chunk(content="Hi"), {"choices": [], "usage": {"prompt_tokens": 3000}}]
    stream, open_bodies = chat_stream(library, [opening, OVERFLOW], answer, packed=packed, compactor=compactor)
    assert [event.choices[0].delta.content for event in stream if event.choices] == ["", "Hi"]
    assert (compactor.bills, open_bodies) == ([3000], [])


def test_an_error_after_output_is_not_retried():
    stream, _ = chat_stream(httpx2, [chunk(content="Hi"), OVERFLOW])
    assert next(stream).choices[0].delta.content == "Hi"
    with pytest.raises(openai.APIError, match="Too long"):
        next(stream)


def test_a_lost_connection_is_the_sdks_own_error():
    stream, open_bodies = chat_stream(httpx2, [chunk(role="assistant"), httpx2.ReadError("reset")])
    with pytest.raises(openai.APIConnectionError):
        list(stream)
    assert not open_bodies


def test_a_stream_is_read_only_to_its_first_output_and_can_be_closed():
    stream, open_bodies = chat_stream(httpx2, [chunk(content="Hi"), chunk(content="there")])
    assert open_bodies
    stream.close()
    assert not open_bodies


def test_a_stream_without_usage_still_ends_a_first_overflows_lower_budget(server):
    compactor, body = Watched("gpt-5.5"), long_body("openai-chat")
    client = wrap(server.client("openai-chat"), compactor)
    server.script(Fault("overflow"))
    for _ in range(2):
        list(client.chat.completions.create(**body, stream=True))
    assert [report.budget == BUDGET for report in compactor.reports] == [True, False, True]
    assert "stream_options" not in server.requests[-1].body
