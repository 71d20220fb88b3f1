"""One model behind its provider's SDK.

model = ModelClient("claude-opus-5")                    # or client=anthropic.Anthropic(), or base_url=...
reply = model.ask("Summarise this.", system="Be brief.", max_tokens=2000)
reply.text, reply.calls, reply.outcome, reply.usage     # a failure raises ProviderError
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from snapframes.errors import InputError
from snapframes.profiles.profile import Profile
from snapframes.profiles.resolve import Model, profile_for, wire_name
from snapframes.providers.failures import ProviderError, provider_error
from snapframes.providers.retrying import with_retries
from snapframes.providers.sdks import build_client, formats_of, send
from snapframes.transcript.message import Json, Kind, Message, Part, Tool
from snapframes.transcript.parts import sendable
from snapframes.wire.formats import codec_named
from snapframes.wire.reply import FailedResponseError, Reply
from snapframes.wire.request import MALFORMED, cause


class ModelClient:
    """`model` is an id or a profile. An id is sent as given, and need not be a known one if there is a way to reach it.

    The API is `format`; else what `client` speaks; else Chat Completions for a `base_url`; else the provider's own.
    Transient failures are tried again `retries` times, on top of whatever a ready `client` does by itself.
    `extra_body` is added to the JSON of every request. Several threads may ask at once.
    """

    def __init__(
        self,
        model: Model,
        client: Any = None,
        *,
        format: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout_seconds: float = 600,
        retries: int = 2,
        temperature: float | None = None,
        extra_body: Json | None = None,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        if base_url and not base_url.startswith(("http://", "https://")):
            raise InputError(f"the base URL must start with http:// or https://, unlike {base_url!r}")
        is_id = isinstance(model, str) and not model.endswith(".json")
        try:
            self.profile: Profile | None = profile_for(model)
        except InputError:
            if not (is_id and "=" not in str(model) and (client is not None or base_url or format)):
                raise
            self.profile = None
        self.model = wire_name(model)
        self._compatible = self.profile is None or self.profile.provider != "openai"
        self.codec = codec_named(format or self._default_format(client, base_url))
        if self.codec.name == "bedrock-converse":
            raise InputError("snapframes asks no model through Converse; give an AnthropicBedrock client or a function")
        if client is not None and self.codec.name not in formats_of(client):
            raise InputError(f"a {type(client).__name__} client cannot send the {self.codec.name} format")
        if client is None:
            hosted = base_url or os.environ.get("OPENAI_BASE_URL")
            if self._compatible and self.codec.name.startswith("openai") and not hosted:
                raise InputError(f"{self.model} is not one of OpenAI's models; give the base URL of its server")
        self._client, self._retries, self._sleep = client, retries, sleep
        self._not_found_hint = _address_hint(self.codec.name) if base_url else ""
        # On first use, so that a model that is never asked needs neither its SDK loaded nor a key.
        self._build = partial(build_client, self.codec.name, base_url, api_key, timeout_seconds)
        self._building = threading.Lock()
        self._send = partial(send, compatible=self._compatible, temperature=temperature, extra_body=extra_body)

    def ask(
        self,
        messages: str | Sequence[Message | Json],
        *,
        system: str = "",
        tools: Sequence[Tool] = (),
        max_tokens: int = 8192,
        before_retry: Callable[[ProviderError], object] = lambda error: None,
    ) -> Reply:
        """`messages` is one user message's text, or messages: our own, or dicts in this client's wire format."""
        codec = self.codec
        if isinstance(messages, str):
            messages = [Message("user", (Part(Kind.USER, sendable(messages)),))]
        wire = [raw for one in messages for raw in (codec.write(one) if isinstance(one, Message) else [one])]
        body = codec.envelope(sendable(system), [codec.write_tool(tool) for tool in tools])
        body[codec.messages_key] = [*body.get(codec.messages_key, ()), *wire]
        with self._building:
            if self._client is None:
                self._client = self._build()
        return with_retries(partial(self._once, body, max_tokens), self._retries, before_retry, sleep=self._sleep)

    def _once(self, body: Json, max_tokens: int) -> Reply:
        try:
            response = self._send(self._client, self.codec.name, self.model, body, max_tokens)
        # The SDKs share no base class, and let their HTTP library's errors through.
        except Exception as error:
            raise provider_error(error, self.model, self._not_found_hint) from error
        try:
            return self.codec.read_reply(response)
        except FailedResponseError as error:
            raise provider_error(error, self.model) from error
        except MALFORMED as error:
            said = f"the reply from {self.model} is not in the {self.codec.name} format: {cause(error)}"
            raise ProviderError(said) from error

    def _default_format(self, client: Any, base_url: str | None) -> str:
        own = self.profile.wire_format if self.profile else "openai-chat"
        if client is None:
            return "openai-chat" if base_url else own
        spoken = formats_of(client)
        return own if own in spoken else spoken[0]


def _address_hint(format: str) -> str:
    """OpenAI's SDK expects the version in the address. The others add it themselves."""
    form = "usually ends in /v1" if format.startswith("openai") else "has no /v1"
    return f"check the model's name and the base URL, which for the {format} API {form}"
