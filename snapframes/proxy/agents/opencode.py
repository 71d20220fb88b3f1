"""opencode adds the settings in one variable to the user's, and has its hooks in plugins."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.errors import InputError
from snapframes.proxy.agents.launch import SERVER_NAME, Invocation, Launch, merged, parsed_settings, read_settings
from snapframes.transcript.message import Json

_SETTINGS = "OPENCODE_CONFIG_CONTENT"


class _Provider(NamedTuple):
    version: str
    key_variables: tuple[str, ...]
    base_url_variable: str = ""


_PROVIDERS = {
    "anthropic": _Provider("/v1", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL"),
    "openai": _Provider("/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL"),
    "google": _Provider("/v1beta", ("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY")),
}


@contextmanager
def prepared(invocation: Invocation) -> Iterator[Launch]:
    providers = {name: {"options": {"baseURL": url}} for name, url in _base_urls(invocation).items()}
    ours = {
        "provider": providers,
        "mcp": {SERVER_NAME: {"type": "remote", "url": invocation.mcp_url, "oauth": False}},
        "permission": {f"{SERVER_NAME}_{RECALL_TOOL.name}": "allow"},
        "plugin": [Path(__file__).with_name("opencode_plugin.js").as_uri()],
    }
    theirs = parsed_settings(invocation.environment.get(_SETTINGS, ""), _SETTINGS)
    yield Launch(invocation.arguments, {_SETTINGS: json.dumps(merged(theirs, ours))})


def _base_urls(invocation: Invocation) -> dict[str, str]:
    """A provider that is named in the settings is offered to the user, so we name only those that already are."""
    environment, configured = invocation.environment, _resolved_settings(invocation).get("provider") or {}
    data_folder = Path(environment.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    signed_in = read_settings(data_folder / "opencode/auth.json").keys()
    urls = {}
    for name in {**_PROVIDERS, **configured}:
        entry, known = configured.get(name) or {}, _PROVIDERS.get(name)
        gateway = (entry.get("options") or {}).get("baseURL") or entry.get("api")
        if known and (name in configured or name in signed_in or any(map(environment.get, known.key_variables))):
            urls[name] = invocation.client_base_url(gateway or environment.get(known.base_url_variable), known.version)
        # opencode fills in an address such as https://${REGION}.example, and we could not.
        elif gateway and "${" not in gateway:
            urls[name] = invocation.client_base_url(gateway, "/v1")
    return urls


def _resolved_settings(invocation: Invocation) -> Json:
    """They come from many files, with variables filled in, so opencode is asked for them."""
    project = next((word for word in invocation.arguments[:1] if word != "run" and Path(word).is_dir()), None)
    # opencode exits before a pipe has taken all of a long output.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        asked = subprocess.run(
            [invocation.program, "debug", "config"],
            env=invocation.environment,
            cwd=project,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            check=False,
        )
        output.seek(0)
        text = output.read()
    if asked.returncode:
        raise InputError("opencode could not read its settings; `opencode debug config` says why")
    return parsed_settings(text[text.find("{") :], "what `opencode debug config` printed")
