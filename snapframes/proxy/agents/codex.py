"""Codex takes any setting on its command line, as `-c key=value` in TOML."""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

from snapframes.errors import InputError
from snapframes.proxy.agents.launch import (
    HOOK_SECONDS,
    SERVER_NAME,
    Invocation,
    Launch,
    hook_command,
    merged,
    take_option,
)
from snapframes.transcript.message import Json

_SYSTEM_FILE = Path("/etc/codex/config.toml")
# What Codex calls the first hook before tool use that is given on its command line.
_HOOK_KEY = ("C:\\<session-flags>\\" if os.name == "nt" else "/<session-flags>/") + "config.toml:pre_tool_use:0:0"


@contextmanager
def prepared(invocation: Invocation) -> Iterator[Launch]:
    # Those after a subcommand would replace ours, so all go before it.
    given, arguments = take_option(invocation.arguments, "-c", "--config")
    flags: Json = reduce(merged, map(_override, given), {})
    settings = merged(_files(invocation), flags)
    ours = _through_proxy(invocation, settings) | {
        f"mcp_servers.{SERVER_NAME}.url": json.dumps(invocation.mcp_url),
        f"mcp_servers.{SERVER_NAME}.omit_tools_from": '["deferred"]',
        f"mcp_servers.{SERVER_NAME}.required": "true",
    }
    # A second list of hooks would replace the user's.
    if "hooks" not in flags:
        ours |= _hook()
    overrides = [*given, *(f"{key}={value}" for key, value in ours.items())]
    yield Launch([*(word for override in overrides for word in ("-c", override)), *arguments])


def _through_proxy(invocation: Invocation, settings: Json) -> dict[str, str]:
    provider = settings.get("model_provider", "openai")
    if provider == "openai":
        key, gateway = "openai_base_url", settings.get("openai_base_url")
    elif provider in settings.get("model_providers", {}):
        key, gateway = f"model_providers.{provider}.base_url", settings["model_providers"][provider].get("base_url")
    else:
        raise InputError(f"Codex's provider {provider!r} has no base_url in its config.toml to put the proxy before")
    return {key: json.dumps(invocation.client_base_url(gateway, "/v1"))}


def _hook() -> dict[str, str]:
    """Codex runs a hook only if its settings hold that hook's hash. We give the hash of our own, for this run alone."""
    command = hook_command()
    handler = {"type": "command", "command": command, "timeout": HOOK_SECONDS, "async": False}
    identity = {"event_name": "pre_tool_use", "hooks": [handler]}
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())
    quoted = json.dumps(command, ensure_ascii=False)
    return {
        "hooks.PreToolUse": f'[{{hooks=[{{type="command",command={quoted},timeout={HOOK_SECONDS}}}]}}]',
        "hooks.state": f'{{{json.dumps(_HOOK_KEY)}={{trusted_hash="sha256:{digest.hexdigest()}"}}}}',
    }


def _files(invocation: Invocation) -> Json:
    """A project's own file cannot name a provider, so it is not read."""
    home = Path(invocation.environment.get("CODEX_HOME") or Path.home() / ".codex")
    profiles, _ = take_option(invocation.arguments, "-p", "--profile")
    paths = [_SYSTEM_FILE, home / "config.toml", *(home / f"{name}.config.toml" for name in profiles[-1:])]
    return reduce(merged, map(_read, filter(Path.is_file, paths)), {})


def _read(path: Path) -> Json:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _override(text: str) -> Json:
    """Codex takes a value that is not TOML for a string."""
    key, _, written = (part.strip() for part in text.partition("="))
    try:
        value = tomllib.loads(f"value = {written}")["value"]
    except ValueError:
        value = written
    for name in reversed(key.split(".")):
        value = {name: value}
    override: Json = value
    return override
