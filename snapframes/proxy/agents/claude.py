"""Claude Code takes further settings and MCP servers on its command line, and adds them to the user's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.proxy.agents.launch import (
    HOOK_SECONDS,
    SERVER_NAME,
    Invocation,
    Launch,
    merged,
    parsed_settings,
    read_settings,
    take_option,
    untrusted_gateway,
)
from snapframes.transcript.message import Json

_BASE_URL = "ANTHROPIC_BASE_URL"


@contextmanager
def prepared(invocation: Invocation) -> Iterator[Launch]:
    given, arguments = take_option(invocation.arguments, "--settings")
    theirs = _given_settings(given[-1]) if given else {}
    gateway = None if invocation.upstream else _base_url(theirs) or _gateway(invocation)
    # The hints say which requests are side requests.
    variables = {_BASE_URL: invocation.url_for(gateway), "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"}
    ours = {
        # A variable in the user's settings would override one in the environment.
        "env": variables,
        "permissions": {"allow": [f"mcp__{SERVER_NAME}__{RECALL_TOOL.name}"]},
        "hooks": {"PreToolUse": [{"hooks": [{"type": "http", "url": invocation.hook_url, "timeout": HOOK_SECONDS}]}]},
    }
    servers = {"mcpServers": {SERVER_NAME: {"type": "http", "url": invocation.mcp_url, "alwaysLoad": True}}}
    flags = [
        # Only in this form does the first option take one value, and leave a prompt that follows it alone.
        f"--mcp-config={invocation.written('mcp.json', servers)}",
        f"--settings={invocation.written('settings.json', merged(theirs, ours))}",
    ]
    yield Launch([*flags, *arguments], variables)


def _given_settings(given: str) -> Json:
    is_inline = given.lstrip().startswith("{")
    return parsed_settings(given if is_inline else Path(given).read_text(encoding="utf-8-sig"), "--settings")


def _gateway(invocation: Invocation) -> str | None:
    """Return the base URL that Claude Code would have used, from the first source that has one."""
    chosen_folder = invocation.environment.get("CLAUDE_CONFIG_DIR")
    users_file = Path(chosen_folder or Path.home() / ".claude") / "settings.json"
    state = read_settings(Path(chosen_folder or Path.home()) / ".claude.json")
    listed, _ = take_option(invocation.arguments, "--setting-sources")
    files = {
        "local": Path.cwd() / ".claude/settings.local.json",
        "project": Path.cwd() / ".claude/settings.json",
        "user": users_file,
    }
    for source, path in files.items():
        if (not listed or source in listed[-1]) and (url := _base_url(read_settings(path))):
            if path != users_file and not _trusts_this_folder(invocation, state):
                raise untrusted_gateway(path, "Claude Code")
            return url
    return _base_url(state) or invocation.environment.get(_BASE_URL)


def _base_url(settings: Json) -> str | None:
    variables = settings.get("env")
    return variables.get(_BASE_URL) if isinstance(variables, dict) else None


def _trusts_this_folder(invocation: Invocation, state: Json) -> bool:
    """With --print, Claude Code trusts every folder."""
    projects, folders = state.get("projects") or {}, (Path.cwd(), *Path.cwd().parents)
    was_trusted = any(projects.get(folder.as_posix(), {}).get("hasTrustDialogAccepted") for folder in folders)
    return was_trusted or not {"-p", "--print"}.isdisjoint(invocation.arguments)
