"""What `wrap` does for every SDK."""

import asyncio
import copy
import gc
import inspect
import subprocess
import sys

import anthropic
import openai
import pytest
from botocore.exceptions import ClientError
from google.genai.errors import APIError

from snapframes import CannotFitError, Compactor, InputError
from snapframes.integrations import request_counter, wrap
from snapframes.wire.codec import plain
from tests.histories import MODELS, Talk
from tests.integrations.scripts import BUDGET, Watched
from tests.loopback import FORMATS, Fault, Loopback, clients
from tests.loopback.conversations import tools_in

REFUSALS = (anthropic.APIError, openai.APIError, APIError, ClientError)
every_format = pytest.mark.parametrize("format", FORMATS)
every_mode = pytest.mark.parametrize("mode", ["plain", "stream", "async", "async stream"])


def history(format, rounds=20):
    talk = Talk(format).user("Fix the build.").rounds(rounds, chars=1500)
    return {key: value for key, value in talk.body().items() if key != "model"}


def send(server, compactor, format, body, mode="plain", model=None, **options):
    """The response, or a list of a stream's events."""
    stream, model = "stream" in mode, model or MODELS[format]
    if stream and format == "openai-chat":
        body = body | {"stream_options": {"include_usage": True}}
    if "async" not in mode:
        response = clients.call(wrap(server.client(format), compactor, **options), format, body, model, stream)
        return list(response) if stream else response
    if format == "bedrock-converse":
        pytest.skip("boto3 has no async client")

    async def run():
        is_gemini = format == "gemini"
        client = wrap(server.client(format) if is_gemini else server.async_client(format), compactor, **options)
        async with client.aio if is_gemini else client as opened:
            response = await clients.call(opened, format, body, model, stream)
            return [event async for event in response] if stream else response

    return asyncio.run(run())


@every_format
@every_mode
def test_a_request_is_compacted_and_its_bill_reported(server, format, mode):
    compactor, body = Watched(MODELS[format]), history(format)
    before = copy.deepcopy(body)
    server.script("Mended.")
    response = send(server, compactor, format, body, mode)
    [request] = server.requests
    assert "Mended." in str(plain(response)) or "stream" in mode
    assert request.prompt.images
    assert request.usage.input_tokens <= BUDGET
    assert not request.body.get("tools")
    assert compactor.bills == [request.usage.input_tokens]
    assert compactor.kept_off_the_loop == ("async" in mode)
    assert body == before


@every_format
@pytest.mark.parametrize(
    ("mode", "fault"),
    [
        ("plain", Fault("overflow")),
        ("plain", Fault("too-large")),
        ("async", Fault("overflow")),
        ("stream", Fault("overflow")),
        ("stream", Fault("overflow", in_stream=True)),
        ("async stream", Fault("too-large")),
        ("async stream", Fault("overflow", in_stream=True)),
    ],
)
def test_a_refusal_leads_to_a_smaller_request_and_is_never_seen(server, format, mode, fault):
    compactor, body = Watched(MODELS[format], 50_000), history(format, 12)
    server.script(fault)
    response = send(server, compactor, format, body, mode)
    refused, accepted = server.requests
    measure = (lambda r: r.prompt.tokens) if fault.kind == "overflow" else (lambda r: r.size_bytes)
    assert measure(accepted) < measure(refused) * 0.85
    assert compactor.bills == [accepted.usage.input_tokens]
    assert compactor.kept_off_the_loop == ("async" in mode)
    if "stream" in mode:
        clean = send(server, Watched(MODELS[format]), format, history(format, 1), mode)
        assert list(map(type, response)) == list(map(type, clean))


@every_format
def test_attempts_are_bounded_and_no_request_is_repeated(server, format):
    server.script(*[Fault("overflow")] * 10)
    with pytest.raises(REFUSALS):
        send(server, Compactor(MODELS[format], 50_000), format, history(format))
    sizes = [request.prompt.tokens for request in server.requests]
    assert 2 <= len(sizes) <= 4
    assert sizes == sorted(set(sizes), reverse=True)


@every_format
def test_a_refusal_that_no_pass_can_help_is_raised_and_forgotten(server, format):
    compactor, body = Compactor(MODELS[format], 50_000), history(format, 0)
    server.script(Fault("overflow"))
    with pytest.raises(REFUSALS):
        send(server, compactor, format, body)
    assert len(server.requests) == 1
    send(server, compactor, format, body)
    assert server.requests[-1].status == 200


@every_format
@pytest.mark.parametrize("mode", ["plain", "stream", "async stream"])
def test_other_errors_come_as_from_the_original(server, format, mode):
    def outcome(attempt):
        server.script(Fault("server-error", in_stream=True))
        try:
            return [type(event) for event in attempt()]
        except REFUSALS as error:
            return type(error), str(error)

    body = history(format, 3)
    original = outcome(lambda: server.send(format, body, MODELS[format], stream=mode != "plain"))
    assert outcome(lambda: send(server, Compactor(MODELS[format]), format, body, mode)) == original
    assert len(server.requests) == 2


@every_format
def test_a_window_below_the_budget_is_learnt(format):
    compactor, talk = Compactor(MODELS[format], 50_000), Talk(format).user("Fix the build.")
    with Loopback(window=8000) as server:
        client = wrap(server.client(format), compactor)
        for _ in range(14):
            clients.call(client, format, talk.rounds(3, chars=1500).body(), MODELS[format], stream=False)
    assert len(server.rejected) == 2


@every_format
def test_the_original_is_unchanged_and_outlives_its_copy(server, format):
    original, body = server.client(format), history(format, 1)
    wrapped = wrap(original, Compactor(MODELS[format], BUDGET))
    assert isinstance(wrapped, type(original))
    clients.call(wrapped, format, body, MODELS[format], stream=False)
    del wrapped
    gc.collect(1)
    clients.call(original, format, body, MODELS[format], stream=False)
    clients.call(original, format, history(format), MODELS[format], stream=False)
    through_wrapper, direct, long = server.requests
    assert (through_wrapper.body, through_wrapper.headers.keys() >= direct.headers.keys()) == (direct.body, True)
    assert long.usage.input_tokens > BUDGET


@every_format
def test_wrapping_again_replaces_the_compactor(server, format):
    first, second = Watched(MODELS[format]), Watched(MODELS[format])
    client = wrap(wrap(server.client(format), first), second)
    clients.call(client, format, history(format, 1), MODELS[format], stream=False)
    assert (len(first.reports), len(second.reports)) == (0, 1)


@every_format
def test_a_request_for_another_model_is_left_alone(server, format, caplog):
    other = {"anthropic": "claude-haiku-4-5", "gemini": "gemini-3.1-pro-preview"}.get(format, "gpt-4o")
    compactor = Watched(MODELS[format])
    send(server, compactor, format, history(format), model=other)
    assert not server.requests[0].prompt.images
    assert not compactor.names
    assert other in caplog.text


@pytest.mark.parametrize(
    ("model", "aliases", "compacted"),
    [("gpt-5.5-2026-04-23", (), True), ("gpt-prod", (), False), ("gpt-prod", ["gpt-prod"], True)],
)
def test_other_names_of_the_model(server, model, aliases, compacted):
    compactor = Watched("gpt-5.5")
    send(server, compactor, "openai-chat", history("openai-chat", 1), model=model, aliases=aliases)
    assert bool(compactor.reports) == compacted


def test_a_function_names_the_conversation_for_each_request(server):
    compactor, names = Watched("claude-opus-5"), iter("ab")
    for mode in ("plain", "async"):
        send(server, compactor, "anthropic", history("anthropic", 1), mode, conversation=lambda: next(names))
    assert compactor.names == {"a", "b"}


def test_each_request_in_flight_has_its_own_bill(server):
    compactor = Watched("claude-opus-5")

    def reply(request):
        if len(server.requests) == 1:
            send(server, compactor, "anthropic", history("anthropic", 5))
        return "ok"

    server.reply = reply
    send(server, compactor, "anthropic", history("anthropic", 8))
    assert compactor.bills == [request.usage.input_tokens for request in server.requests[::-1]]


def test_what_cannot_fit_is_not_sent(server):
    with pytest.raises(CannotFitError):
        send(server, Compactor("claude-opus-5", 100), "anthropic", history("anthropic", 1) | {"system": "Go. " * 500})
    assert not server.requests


def test_bad_arguments_are_named(server):
    compactor, client = Compactor("gpt-5.5"), server.client("openai-chat")
    for attempt, cause in [
        (lambda: wrap(object(), compactor), "not object"),
        (lambda: wrap(client, "gpt-5.5"), "Compactor"),
        (lambda: wrap(client, compactor, conversation=7), "conversation"),
        (lambda: wrap(server.async_client("gemini"), compactor), r"\.aio"),
        (lambda: request_counter(server.async_client("anthropic"), "claude-opus-5"), "synchronous"),
    ]:
        with pytest.raises(InputError, match=cause):
            attempt()


@every_format
def test_the_providers_counter_corrects_a_low_estimate_before_sending(format):
    body = history(format, 10) | tools_in(format, [Compactor(MODELS[format]).recall_tool(format)])
    budget = int(Compactor(MODELS[format]).compact(body, format=format).report.tokens_after * 1.2)
    with Loopback(count_text=lambda text: len(text) * 2 // 3) as server:
        send(server, Compactor(MODELS[format], budget), format, body)
        counter = request_counter(server.client(format), MODELS[format])
        send(server, Compactor(MODELS[format], budget, request_counter=counter), format, body)
    uncounted, count, counted = server.requests
    assert count.kind == "count"
    assert count.prompt.tokens == pytest.approx(uncounted.usage.input_tokens, rel=0.05)
    assert counted.usage.input_tokens <= budget < uncounted.usage.input_tokens


def test_a_failing_counter_leaves_the_estimate(server, caplog):
    counter = request_counter(server.client("anthropic"), "claude-opus-5")
    assert counter({"model": "claude-opus-5", "messages": []}) == 0
    assert "token counter failed" in caplog.text


def test_no_sdk_is_imported_and_a_missing_framework_names_its_extra():
    def program():
        import importlib
        import sys

        import snapframes.integrations

        assert not {"anthropic", "openai", "google.genai", "botocore"} & sys.modules.keys()
        sys.modules.update(langchain=None, pydantic_ai=None, agents=None)
        for name in ("langchain", "pydantic_ai", "openai_agents"):
            try:
                importlib.import_module(f"snapframes.integrations.{name}")
            except snapframes.SnapframesError as error:
                print(error)

    source = f"if True:\n{inspect.getsource(program)}\n    program()"
    printed = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout
    assert all(f"snapframes[{extra}]" in printed for extra in ("langchain", "pydantic-ai", "openai-agents"))
