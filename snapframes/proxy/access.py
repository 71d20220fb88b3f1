"""Who may use the proxy, and whose conversations they reach."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from starlette.datastructures import Headers

from snapframes.errors import InputError
from snapframes.proxy.errors import NotForwardedError

TOKEN_HEADER = "x-snapframes-token"
_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,200}")


@dataclass(frozen=True, slots=True)
class Caller:
    """`scope` starts the names of its conversations, and is empty for the machine's own user."""

    scope: str = ""
    # None stands for the providers' own addresses.
    upstream: str | None = None

    def named(self, conversation: str) -> str:
        return f"{self.scope}/{conversation}" if self.scope else conversation

    def owns(self, name: str) -> bool:
        return name.rpartition("/")[0] == self.scope


class Access:
    """With no `callers`, which are by token, any program on this machine is served as `anyone`."""

    def __init__(self, callers: Mapping[str, Caller], anyone: Caller | None = None) -> None:
        self._callers, self._anyone = callers, anyone

    @classmethod
    def for_tokens(cls, tokens: Iterable[str], upstream: str | None, host: str) -> "Access":
        """Each token is a caller of its own."""
        if not all(map(_TOKEN.fullmatch, tokens)):
            raise InputError("a token is 16 to 200 letters, digits, - and _; `openssl rand -hex 16` makes one")
        if callers := {token: Caller(hashlib.sha256(token.encode()).hexdigest()[:16], upstream) for token in tokens}:
            return cls(callers)
        if not is_loopback(host):
            raise InputError(f"other machines can reach {host}, so give each caller a --token")
        return cls({}, Caller(upstream=upstream))

    def admit(self, path: str, headers: Headers) -> tuple[Caller, str]:
        """Return the caller, and the path without its token."""
        if "origin" in headers or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise NotForwardedError(403, "permission_error", "web pages may not use the proxy")
        if self._anyone:
            # A site can point its own name at 127.0.0.1, and the browser then takes us for that site.
            if not is_loopback(re.sub(r":\d+\Z", "", headers.get("host", "")).strip("[]")):
                raise NotForwardedError(403, "permission_error", "without a token, call the proxy at 127.0.0.1")
            return self._anyone, path
        first, _, rest = path[1:].partition("/")
        for given, remaining in ((first, f"/{rest}"), (headers.get(TOKEN_HEADER, ""), path)):
            for token, caller in self._callers.items():
                if hmac.compare_digest(given.encode(), token.encode()):
                    return caller, remaining
        raise NotForwardedError(
            401, "authentication_error", f"give your token as the first part of the path, or in {TOKEN_HEADER}"
        )


def is_from_browser(headers: Headers) -> bool:
    return "sec-fetch-site" in headers


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
