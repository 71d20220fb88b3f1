import socket
import subprocess
import sys

import pytest

from snapframes import InputError
from snapframes.profiles.profile import Prices
from snapframes.providers.client import ModelClient
from snapframes.providers.failures import Failure, ProviderError
from snapframes.transcript.message import Kind, Message, Part, Tool
from snapframes.wire.reply import Outcome, Usage
from tests.histories import FIRST_FORMATS
from tests.loopback import Call, Fault, Loopback, Reply

MODELS = {
    "anthropic": "claude-opus-5",
    "openai-chat": "gpt-5.5",
    "openai-responses": "gpt-5.5",
    "gemini": "gemini-3.8-flash",
}
LOOK = Tool("look", "Looks.", {"type": "object", "properties": {"at": {"type": "string"}}})
every_format = pytest.mark.parametrize("format", FIRST_FORMATS)


@pytest.fixture
def server():
    with Loopback() as running:
        yield running
    assert not running.rejected


def client_for(server, format, timeout=60, **options):
    return ModelClient(MODELS[format], server.client(format, timeout=timeout), format=format, **options)


@every_format
def test_a_reply_has_its_text_and_usage_but_not_its_reasoning(server, format):
    server.script(Reply("Forty-two.", thinking="let me see"))
    reply = client_for(server, format).ask("How many? \ud83d", system="Be brief.")
    billed = server.requests[0].usage
    assert (reply.text, reply.calls, reply.outcome) == ("Forty-two.", (), Outcome.COMPLETE)
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (billed.input_tokens, billed.output_tokens)
    assert "Be brief." in server.requests[0].prompt.text


@every_format
def test_a_conversation_goes_on_after_tool_calls(server, format):
    server.script(Reply(calls=[Call("look", {"at": "a"}), Call("look", {"at": "b"})], thinking="hm"), "Seen.")
    client, question = client_for(server, format), Message("user", (Part(Kind.USER, "Look."),))
    first = client.ask([question], tools=[LOOK])
    assert [call.text for call in first.calls] == ["at: a", "at: b"]
    results = Message("user", tuple(Part(Kind.RESULT, "a cat", call.tool, call.call_id) for call in first.calls))
    assert client.ask([question, *first.messages, results], tools=[LOOK]).text == "Seen."
    assert not server.requests[-1].dropped


@every_format
def test_cut_off_refused_and_empty_replies_are_told_apart(server, format):
    server.script(Reply("Half", stop="cut-off"), Reply(stop="refusal"), Reply())
    client = client_for(server, format)
    assert [client.ask("Go.").outcome for _ in range(3)] == [Outcome.CUT_OFF, Outcome.REFUSED, Outcome.COMPLETE]


@every_format
def test_errors_are_classified(server, format):
    client = client_for(server, format, retries=0)
    expected = {
        "overflow": (Failure.OVERFLOW, False),
        "too-large": (Failure.OVERFLOW, False),
        "rate-limit": (Failure.RATE_LIMIT, True),
        "server-error": (Failure.OTHER, True),
    }
    for fault, sort in expected.items():
        server.script(Fault(fault))
        with pytest.raises(ProviderError) as raised:
            client.ask("Go.")
        assert (raised.value.failure, raised.value.transient) == sort, fault
    server.script(Fault("delay", seconds=5))
    with pytest.raises(ProviderError) as raised:
        client_for(server, format, timeout=0.1, retries=0).ask("Go.")
    assert raised.value.failure is Failure.TIMEOUT


@every_format
def test_only_transient_errors_are_retried_and_the_servers_wait_is_obeyed(server, format):
    waits = []
    client = client_for(server, format, retries=2, sleep=waits.append)
    server.script(Fault("rate-limit", retry_after=7), Fault("server-error"), "Done.", Fault("overflow"))
    assert client.ask("Go.").text == "Done."
    with pytest.raises(ProviderError):
        client.ask("Go.")
    assert (waits, len(server.requests)) == ([7, 2], 4)


@pytest.mark.parametrize("format", ["anthropic", "openai-responses", "gemini"])
def test_a_client_is_built_from_the_environment(server, monkeypatch, format):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    assert ModelClient(MODELS[format]).ask("Go.").text == "ok"
    assert server.requests[0].format == format


def test_a_compatible_server_gets_chat_and_not_the_providers_key(server, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    ModelClient("Some/Model", base_url=f"{server.url}/v1").ask("Go.", max_tokens=9)
    (request,) = server.requests
    assert (request.format, request.model, request.body["max_tokens"]) == ("openai-chat", "Some/Model", 9)
    assert "for-openai-only" not in str(request.headers)


def test_a_server_that_is_not_listening_is_a_transient_error(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        client = ModelClient("m", base_url=f"http://127.0.0.1:{bound.getsockname()[1]}/v1", retries=0)
        with pytest.raises(ProviderError) as raised:
            client.ask("Go.")
    assert raised.value.transient


def test_what_cannot_work_is_refused_before_any_request(server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    for make, words in (
        (lambda: ModelClient("no-such-model"), "unknown model"),
        (lambda: ModelClient("qwen3-vl"), "base URL"),
        (lambda: ModelClient("m", base_url="localhost"), "http://"),
        (lambda: ModelClient("gpt-5.5", object()), "not a client"),
        (lambda: ModelClient("gpt-5.5", server.async_client("openai-chat")), "synchronous"),
        (lambda: ModelClient("gemini-3.8-flash", server.async_client("gemini")), "synchronous"),
        (lambda: ModelClient("gpt-5.5", server.client("anthropic"), format="gemini"), "cannot send"),
    ):
        with pytest.raises(InputError, match=words):
            make()


def test_cached_tokens_are_priced_at_their_own_rates():
    usage = Usage(
        input_tokens=6_000_000, output_tokens=1_000_000, cache_read_tokens=3_000_000, cache_write_tokens=2_000_000
    )
    assert usage.dollars(Prices(input=1, cache_read=10, cache_write=100, output=1000)) == 1231


def test_no_sdk_is_loaded_until_a_model_is_asked():
    code = (
        "import sys; from snapframes.providers.client import ModelClient; ModelClient('claude-opus-5');"
        "print({'anthropic', 'openai', 'google.genai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("format", "form"), [("openai-chat", "ends in /v1"), ("gemini", "has no /v1")])
def test_an_address_that_is_not_found_gets_its_expected_form(format, form):
    with Loopback() as server, pytest.raises(ProviderError, match=form):
        ModelClient(MODELS[format], format=format, base_url=f"{server.url}/wrong", api_key="key").ask("Hello")
