"""Where a request goes: to the upstream that the user named, or to its provider's own address."""

import re
from urllib.parse import unquote

from httpx2 import URL, InvalidURL
from starlette.datastructures import Headers

from snapframes.errors import InputError
from snapframes.proxy.errors import NotForwardedError

ANTHROPIC = "https://api.anthropic.com"
OPENAI = "https://api.openai.com/v1"
# Codex, when it is signed in with a subscription.
CHATGPT = "https://chatgpt.com/backend-api/codex"
GOOGLE = "https://generativelanguage.googleapis.com"

_VERSION = re.compile(r"/v\d+(?:alpha|beta)?(?=/|\Z)")


def checked_upstream(address: str) -> str:
    """The address may hold a password, so no error repeats it."""
    try:
        url = URL(address)
    except InvalidURL:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.fragment:
        raise InputError("an upstream is an address that starts with http:// or https://")
    return address


def target(upstream: str | None, path: str, query: str, headers: Headers) -> URL:
    """Return the address to forward to. `path` and `query` are as they came, with their escapes."""
    if not path.startswith("/") or ".." in re.split(r"[/\\]", unquote(path)):
        raise NotForwardedError(400, "invalid_request_error", "this path is not valid")
    base = URL(upstream or _provider(path, headers))
    base_path, _, base_query = base.raw_path.decode().partition("?")
    # Some clients want the API's version in their base address and some do not, so both may have it.
    if version := _VERSION.match(path):
        has_version = _VERSION.search(base_path) is not None and base_path.rstrip("/").endswith(version[0])
        path = path[version.end() :] if has_version or base == CHATGPT else path
    query = "&".join(filter(None, (base_query, query)))
    try:
        return base.copy_with(raw_path=f"{base_path.rstrip('/')}{path}{'?' if query else ''}{query}".encode())
    except (InvalidURL, UnicodeError) as error:
        raise NotForwardedError(400, "invalid_request_error", "this path is not valid") from error


def _provider(path: str, headers: Headers) -> str:
    """A credential must not go to another provider than its own, so a request with no sign of one goes nowhere."""
    is_anthropics_key = headers.get("authorization", "").startswith("Bearer sk-ant-")
    if "anthropic-version" in headers or "x-api-key" in headers or is_anthropics_key or path.startswith("/v1/messages"):
        return ANTHROPIC
    if "x-goog-api-key" in headers or re.match(r"(/upload)?/v1(beta|alpha)/|/v1/models/gemini", path):
        return GOOGLE
    if "chatgpt-account-id" in headers:
        return CHATGPT
    if path.startswith(("/v1/", "/chat/completions", "/responses")):
        return OPENAI
    raise NotForwardedError(404, "not_found_error", "this path is of no known provider; name one with --upstream")
