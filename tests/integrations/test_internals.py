"""Where an SDK has changed what `wrap` relies on, `wrap` says so, and no request goes out uncompacted."""

import asyncio

import anthropic
import openai
import pytest
from google.genai import _api_client, models

from snapframes import Compactor, InputError, wrap
from tests.histories import MODELS
from tests.loopback import clients


def refused(client, format, cause):
    with pytest.raises(InputError, match=f"cannot be wrapped, as .*{cause}"):
        wrap(client, Compactor(MODELS[format]))


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
def test_openai_requests_that_pass_by_the_request_method_are_noticed(server, kind, monkeypatch):
    client = server.client("openai-chat") if kind is openai.OpenAI else server.async_client("openai-chat")
    post = kind.post

    class Direct:
        def __init__(self, client):
            self.request = kind.request.__get__(client)

    monkeypatch.setattr(kind, "post", lambda self, *arguments, **named: post(Direct(self), *arguments, **named))
    refused(client, "openai-chat", "do not go through")
    assert not server.requests


def test_openai_under_another_path_is_noticed(server, monkeypatch):
    post = openai.OpenAI.post
    monkeypatch.setattr(openai.OpenAI, "post", lambda self, path, **named: post(self, f"/v2{path}", **named))
    refused(server.client("openai-chat"), "openai-chat", "do not go through")
    assert not server.requests


def test_the_trial_sends_nothing_asks_for_no_token_and_runs_inside_a_loop(server):
    async def wrap_in_a_loop():
        client = openai.AsyncAzureOpenAI(
            azure_endpoint=server.url, api_version="1", azure_ad_token_provider=lambda: pytest.fail("asked for a token")
        )
        return wrap(client, Compactor("gpt-5.5"))

    assert isinstance(asyncio.run(wrap_in_a_loop()), openai.AsyncAzureOpenAI)
    assert not server.requests


def test_an_anthropic_client_that_drops_middleware_is_noticed(server, monkeypatch):
    monkeypatch.setattr(anthropic.Anthropic, "copy", lambda self, **options: self)
    refused(server.client("anthropic"), "anthropic", "does not take middleware")


def test_renamed_parts_of_googles_client_are_noticed(server, monkeypatch):
    client = server.client("gemini")
    client.models._transport = vars(client.models).pop("_api_client")
    refused(client, "gemini", "no longer send through")

    client = server.client("gemini")
    with monkeypatch.context() as patch:
        patch.setattr(type(client), "models", property(lambda self, own=client.models: own))
        refused(client, "gemini", "models of its own")
    assert isinstance(client.models._api_client, _api_client.BaseApiClient)

    monkeypatch.delattr(_api_client.BaseApiClient, "request_streamed")
    refused(client, "gemini", "request_streamed")


def test_a_new_way_to_send_in_googles_client_is_refused_when_it_is_used(server, monkeypatch):
    def generate(self, model, **_):
        return self._api_client.send("post", f"models/{model}:generateContent", {})

    monkeypatch.setattr(_api_client.BaseApiClient, "send", _api_client.BaseApiClient.request, raising=False)
    monkeypatch.setattr(models.Models, "generate_content", generate)
    client = wrap(server.client("gemini"), Compactor(MODELS["gemini"]))
    with pytest.raises(InputError, match=r"_api_client\.send"):
        client.models.generate_content(model=MODELS["gemini"], contents="Hello")
    assert not server.requests


def test_of_boto3s_clients_only_bedrocks_with_converse_is_taken(server, monkeypatch):
    session = clients.aws_session()
    with pytest.raises(InputError, match="not that of bedrock-agent-runtime"):
        other = session.client("bedrock-agent-runtime", endpoint_url=server.url, config=clients.aws_config())
        wrap(other, Compactor("claude-opus-5"))
    client = server.client("bedrock-converse")
    monkeypatch.delattr(type(client), "converse_stream")
    refused(client, "bedrock-converse", "older than the Converse API")
