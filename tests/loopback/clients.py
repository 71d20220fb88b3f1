"""The real SDKs, pointed at a loopback address. Proxies and keys in the environment are ignored."""

import base64
import functools
import inspect
import os
import ssl

from tests.loopback.rules import completed

KEY = "loopback"


@functools.cache
def _transport_options():
    # An empty context spares each client the loading of certificates that plain HTTP never uses.
    return {"trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


@functools.cache
def aws_session():
    """A session with dummy keys and a region, which reads no file of the user's and asks no metadata service."""
    import boto3
    import botocore.session

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    fixed = {"profile": None, "config_file": os.devnull, "credentials_file": os.devnull, "csm_enabled": False}
    # Each setting is (key in a file, variable in the environment, default, conversion).
    core = botocore.session.Session({name: (None, None, value, None) for name, value in fixed.items()})
    return boto3.Session(KEY, KEY, region_name="us-east-1", botocore_session=core)


def aws_config(timeout=60, max_retries=0):
    from botocore.config import Config

    retries = {"mode": "standard", "total_max_attempts": max_retries + 1}
    return Config(read_timeout=timeout, retries=retries, proxies={}, signature_version="v4", defaults_mode="legacy")


def with_bytes(value):
    """Return a Converse body as boto3 takes it, where files are bytes and not base64."""
    if isinstance(value, list):
        return [with_bytes(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    is_file = value.keys() == {"bytes"} and isinstance(value["bytes"], str)
    return {"bytes": base64.b64decode(value["bytes"])} if is_file else {k: with_bytes(v) for k, v in value.items()}


def build(format, url, is_async, *, timeout=60, max_retries=0):
    if format == "bedrock-converse":
        return aws_session().client("bedrock-runtime", endpoint_url=url, config=aws_config(timeout, max_retries))
    transport = _transport_options()
    if format == "gemini":
        from google import genai

        options = genai.types.HttpOptions(
            base_url=url,
            timeout=int(timeout * 1000),
            client_args=dict(transport),
            async_client_args=dict(transport),
            retry_options={"attempts": max_retries + 1, "initial_delay": 0.01} if max_retries else None,
        )
        return genai.Client(api_key=KEY, enterprise=False, http_options=options)
    if format == "anthropic":
        import anthropic as sdk

        client = sdk.AsyncAnthropic if is_async else sdk.Anthropic
    else:
        import openai as sdk

        client, url = sdk.AsyncOpenAI if is_async else sdk.OpenAI, f"{url}/v1"
    http_client = (sdk.DefaultAsyncHttpxClient if is_async else sdk.DefaultHttpxClient)(**transport)
    return client(api_key=KEY, base_url=url, timeout=timeout, max_retries=max_retries, http_client=http_client)


def call(client, format, body, model, stream):
    body = completed(format, body, model)
    if format == "bedrock-converse":
        response = (client.converse_stream if stream else client.converse)(modelId=model, **with_bytes(body))
        return response["stream"] if stream else response
    if format == "gemini":
        from tests.loopback.apis.gemini_rules import snake_keys

        config = snake_keys(body)
        contents = config.pop("contents")
        config |= config.pop("generation_config", None) or {}
        generate = client.models.generate_content_stream if stream else client.models.generate_content
        return generate(model=model, contents=contents, config=config or None)
    if format == "anthropic":
        create = (client.beta if "betas" in body else client).messages.create
    else:
        create = client.chat.completions.create if format == "openai-chat" else client.responses.create
    body.pop("stream", None)
    known = inspect.signature(create).parameters
    extra = {key: body.pop(key) for key in list(body) if key not in known}
    return create(**body, **({"stream": True} if stream else {}), extra_body=extra or None)
