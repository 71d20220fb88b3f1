"""What each agent is started with. Nothing is served here; `benchmarks/real_clients.py` runs the real agents."""

import json
import os
import sys
import tomllib
from pathlib import Path

import pytest

from snapframes import InputError
from snapframes.proxy.agents import AGENTS
from snapframes.proxy.agents.launch import Invocation, Launch

ADDRESS, GATEWAY = "http://127.0.0.1:1", "https://gateway.example/api"


@pytest.fixture
def invoked(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return lambda *words, program="agent", upstream=None, **variables: Invocation(
        program, words, variables, ADDRESS, upstream, tmp_path
    )


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")


def behind(url, invocation):
    """Return the upstream that a base URL of ours stands for, and what the URL has after its token."""
    token, _, rest = url.removeprefix(ADDRESS + "/").partition("/")
    return invocation.callers[token].upstream, rest


def test_claude_keeps_the_users_gateway_and_own_settings(invoked, home):
    save(home / ".claude/settings.json", "\ufeff" + json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}}))
    theirs = {"model": "opus", "hooks": {"PreToolUse": [{"matcher": "Bash"}]}}
    invocation = invoked("--settings", json.dumps(theirs), "Fix it", ANTHROPIC_BASE_URL="https://overridden.example")
    with AGENTS["claude"](invocation) as launch:
        servers, settings = (json.loads(Path(flag.partition("=")[2]).read_text()) for flag in launch.arguments[:2])
    assert launch.arguments[2:] == ["Fix it"] and behind(settings["env"]["ANTHROPIC_BASE_URL"], invocation) == (
        GATEWAY,
        "",
    )
    assert settings["model"] == "opus" and len(settings["hooks"]["PreToolUse"]) == 2
    assert servers["mcpServers"]["snapframes"]["alwaysLoad"]


@pytest.mark.parametrize(
    ("agent", "file", "text", "trust_file"),
    [
        ("claude", ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}, ".claude.json"),
        ("gemini", ".env", f"GOOGLE_GEMINI_BASE_URL='{GATEWAY}'", ".gemini/trustedFolders.json"),
    ],
)
def test_a_projects_gateway_is_taken_only_once_the_project_is_trusted(agent, file, text, trust_file, invoked, home):
    save(Path(file), text)
    with pytest.raises(InputError, match="has not been told to trust"), AGENTS[agent](invoked()):
        pass
    folder = Path.cwd().as_posix()
    trust = {"projects": {folder: {"hasTrustDialogAccepted": True}}} if agent == "claude" else {folder: "TRUST_FOLDER"}
    save(home / trust_file, trust)
    with AGENTS[agent](invocation := invoked()):
        assert [caller.upstream for caller in invocation.callers.values()] == [GATEWAY]


@pytest.mark.parametrize(
    ("words", "upstream", "key", "expected"),
    [
        ((), None, "openai_base_url", (None, "v1")),
        (("exec", "-c", f"openai_base_url={GATEWAY}"), None, "openai_base_url", (GATEWAY, "")),
        (("--profile", "work"), None, "model_providers.own.base_url", (GATEWAY, "")),
        (("-p", "work"), "https://named.example", "model_providers.own.base_url", ("https://named.example", "v1")),
    ],
)
def test_codex_keeps_its_provider(words, upstream, key, expected, invoked, home):
    save(home / ".codex/config.toml", f'[model_providers.own]\nbase_url = "{GATEWAY}"')
    save(home / ".codex/work.config.toml", 'model_provider = "own"')
    with AGENTS["codex"](invocation := invoked(*words, upstream=upstream)) as launch:
        pairs = zip(launch.arguments, launch.arguments[1:], strict=False)
        overrides = dict(value.split("=", 1) for flag, value in pairs if flag == "-c")
    assert behind(json.loads(overrides[key]), invocation) == expected
    assert all(tomllib.loads(f"value = {value}") for value in overrides.values()) and "hooks.PreToolUse" in overrides


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_gemini_keeps_its_files_and_the_users_settings_stay_as_they_are(invoked, home):
    written = '// Mine.\n{"mcpServers": {"own": {"command": "x"}}}'
    save(home / ".gemini/settings.json", written)
    save(home / ".gemini/GEMINI.md", "Be brief.")
    with AGENTS["gemini"](invoked()) as launch:
        ours = Path(launch.variables["GEMINI_CLI_HOME"]) / ".gemini"
        assert list(json.loads((ours / "settings.json").read_text())["mcpServers"]) == ["own", "snapframes"]
        assert (ours / "GEMINI.md").read_text() == "Be brief."
        save(ours / "tmp/project/chat.json", "A session")
        save(ours / "projects.json", "New")
    assert [
        (home / ".gemini" / name).read_text() for name in ("settings.json", "tmp/project/chat.json", "projects.json")
    ] == [written, "A session", "New"]


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
def test_opencode_keeps_each_providers_gateway_and_gains_no_provider(invoked, tmp_path):
    resolved = {"provider": {"own": {"options": {"baseURL": GATEWAY}}, "openrouter": {}}}
    save(tmp_path / "opencode", f"#!{sys.executable}\nprint({json.dumps(resolved)!r})")
    (tmp_path / "opencode").chmod(0o755)
    variables = {"ANTHROPIC_API_KEY": "key", "OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"]}'}
    with AGENTS["opencode"](invocation := invoked(program=str(tmp_path / "opencode"), **variables)) as launch:
        settings = json.loads(launch.variables["OPENCODE_CONFIG_CONTENT"])
    found = {name: behind(entry["options"]["baseURL"], invocation) for name, entry in settings["provider"].items()}
    assert found == {"anthropic": (None, "v1"), "own": (GATEWAY, "")} and settings["plugin"][0] == "mine"


@pytest.mark.parametrize(("agent", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/config.toml")])
def test_settings_that_cannot_be_read_are_named(agent, file, invoked, home):
    save(home / file, "{ broken")
    with pytest.raises(InputError, match=Path(file).name), AGENTS[agent](invoked()):
        pass


def test_a_web_proxy_is_not_asked_for_loopback(invoked):
    assert invoked(NO_PROXY="corp.example").environment_for(Launch(()))["no_proxy"] == "corp.example,127.0.0.1"
