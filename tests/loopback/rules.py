"""Every check that a request goes through, with or without HTTP."""

import base64
import functools
import importlib
import json

from tests.loopback import models
from tests.loopback.exchange import Request
from tests.loopback.prompt import Reader, four_bytes_a_token
from tests.loopback.rejection import Rejected, overflow, require, too_large

_MODULES = {
    "anthropic": "anthropic",
    "openai-chat": "chat",
    "openai-responses": "responses",
    "gemini": "gemini",
    "bedrock-converse": "converse",
}
FORMATS = tuple(_MODULES)


def api(format, half):
    """Imported on demand: each half of each API pulls in an SDK."""
    return importlib.import_module(f"tests.loopback.apis.{_MODULES[format]}_{half}")


def admit(reader, request, window=None, max_bytes=None):
    rules = api(request.format, "rules")
    limit_bytes = max_bytes or rules.MAX_BYTES
    if request.size_bytes > limit_bytes:
        raise too_large(request.format, limit_bytes)
    require(isinstance(request.body, dict), "The request body is not a JSON object.")
    try:
        prompt = request.prompt = rules.read(reader, request)
    except UnicodeEncodeError as error:
        raise Rejected("The request body is not valid JSON: it holds half of a surrogate pair.") from error
    window = window or models.window(request.model)
    if request.kind != "count" and prompt.tokens > window:
        raise overflow(request.format, prompt.tokens, window)
    return prompt


def completed(format, body, model):
    """The body with the fields that a caller passes beside it."""
    if format in ("gemini", "bedrock-converse"):
        return {key: value for key, value in body.items() if key not in ("model", "modelId")}
    return {**({"max_tokens": 1024} if format == "anthropic" else {}), **body, "model": model}


def as_json(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if type(value).__module__.startswith("google"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    return value.model_dump(
        mode="json", by_alias=True, exclude_unset=True, exclude=getattr(value, "__api_exclude__", None)
    )


_reader_for = functools.lru_cache(maxsize=4)(Reader)


def check_request(format, body, model, *, count_text=four_bytes_a_token, window=None, max_bytes=None):
    """Raises Rejected where the provider would refuse the request, and returns its Prompt otherwise."""
    body = completed(format, body, model)
    headers = {"anthropic-beta": ",".join(body.pop("betas", ()))} if format == "anthropic" else {}
    text = json.dumps(body, default=as_json, ensure_ascii=False, separators=(",", ":"))
    try:
        size_bytes = len(text.encode())
    except UnicodeEncodeError as error:
        raise Rejected("The request body is not valid JSON: it holds half of a surrogate pair.") from error
    request = Request(format, model, "generate", False, json.loads(text), headers, size_bytes)
    return admit(_reader_for(count_text), request, window, max_bytes)
