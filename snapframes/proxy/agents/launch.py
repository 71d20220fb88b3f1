"""What the user asked to run, and what is to be run in its place."""

import json
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import json5

from snapframes.errors import InputError
from snapframes.proxy.access import Caller
from snapframes.proxy.app import HOOK_PATH, MCP_PATH
from snapframes.proxy.upstreams import checked_upstream
from snapframes.transcript.message import Json

SERVER_NAME = "snapframes"
HOOK_SECONDS = 30
HOOK_VARIABLE = "SNAPFRAMES_HOOK_URL"


@dataclass(frozen=True, slots=True)
class Launch:
    arguments: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Invocation:
    """`upstream` is the one given to `run`. `folder` is private, and lasts as long as the agent."""

    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    address: str
    upstream: str | None
    folder: Path
    # By token. The tokens keep out programs that only know the port, and tell an agent's gateways apart.
    callers: dict[str, Caller] = field(default_factory=dict)

    def url_for(self, gateway: str | None) -> str:
        """Return the base URL that stands for a gateway of the user's, or for the providers if they have none."""
        try:
            caller = Caller(upstream=self.upstream or (checked_upstream(gateway) if gateway else None))
        except InputError as error:
            raise InputError(
                f"the base URL in the settings of {Path(self.program).name} is not valid: {error}"
            ) from None
        token = next((token for token, known in self.callers.items() if known == caller), secrets.token_hex(16))
        self.callers[token] = caller
        return f"{self.address}/{token}"

    def client_base_url(self, gateway: str | None, version: str) -> str:
        """As `url_for`, for a client whose base URL has the API's version. That of its gateway has its own."""
        return self.url_for(gateway) + ("" if gateway and not self.upstream else version)

    @cached_property
    def own_url(self) -> str:
        """Where the proxy's own pages and tools are. Any token leads to them."""
        return f"{self.address}/{next(iter(self.callers))}" if self.callers else self.url_for(None)

    @property
    def mcp_url(self) -> str:
        return self.own_url + MCP_PATH

    @property
    def hook_url(self) -> str:
        return self.own_url + HOOK_PATH

    def environment_for(self, launch: Launch) -> dict[str, str]:
        """A company's web proxy cannot reach this machine's loopback, so the agent must not go through that."""
        exempt = self.environment.get("no_proxy") or self.environment.get("NO_PROXY", "")
        exempt = exempt if exempt == "*" else f"{exempt},127.0.0.1".removeprefix(",")
        ours = {"NO_PROXY": exempt, "no_proxy": exempt, HOOK_VARIABLE: self.hook_url}
        return {**self.environment, **ours, **launch.variables}

    def written(self, name: str, settings: Json) -> Path:
        path = self.folder / name
        path.write_text(json.dumps(settings), encoding="utf-8")
        return path


def hook_command() -> str:
    """The script runs before every tool call, so it starts with nothing but the standard library."""
    words = [sys.executable, "-I", "-S", str(Path(__file__).with_name("hook.py"))]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def take_option(arguments: Sequence[str], *flags: str) -> tuple[list[str], list[str]]:
    """Return the values that were given for an option, and the other arguments."""
    values, others, words = [], [], iter(arguments)
    for word in words:
        flag, is_joined, value = word.partition("=")
        if word == "--":
            others += [word, *words]
        elif flag not in flags:
            others.append(word)
        elif is_joined:
            values.append(value)
        elif (following := next(words, None)) is not None:
            values.append(following)
        else:
            others.append(word)
    return values, others


def read_settings(path: Path) -> Json:
    """A file that is not there holds no settings. One that cannot be read might name a gateway, so it is an error."""
    try:
        return parsed_settings(path.read_text(encoding="utf-8-sig"), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error


def parsed_settings(text: str, source: str) -> Json:
    try:
        settings: Any = json.loads(text.strip() or "{}")
    except ValueError:
        try:
            # Agents allow comments. This parser is too slow to try first, as Claude Code's own file is megabytes.
            settings = json5.loads(text)
        except ValueError as error:
            raise InputError(f"{source} is not valid JSON: {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f"{source} does not hold a JSON object")
    return settings


def merged(theirs: Json, ours: Json) -> Json:
    """Return the user's settings with ours added: to their lists, into their objects, and over their values."""
    both = dict(theirs)
    for key, value in ours.items():
        if isinstance(value, dict) and isinstance(both.get(key), dict):
            both[key] = merged(both[key], value)
        elif isinstance(value, list) and isinstance(both.get(key), list):
            both[key] = [*both[key], *value]
        else:
            both[key] = value
    return both


def untrusted_gateway(source: Path, agent: str) -> InputError:
    """A cloned project could otherwise have the user's key sent to its author, before the agent asks about trust."""
    return InputError(
        f"{source} names a gateway, and {agent} has not been told to trust this folder; "
        f"trust it there first, or give the address as --upstream"
    )
