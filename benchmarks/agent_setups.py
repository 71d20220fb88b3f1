"""How each real coding agent is set up to run offline, and what its tools are called. See `real_clients.py`."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.loopback import Call

PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
)
KEY = "dummy-key-of-the-benchmark"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@dataclass
class Agent:
    """Each names `gateway` where a user would, in its own settings, so `snapframes run` has to find it there."""

    home: Path
    gateway: str
    # What the agent leaves in a message that it has rewritten since it last sent it.
    marks_of_rewriting = ()


class Claude(Agent):
    program, rules_file, settings_file = "claude", "CLAUDE.md", ".claude/settings.json"

    def set_up(self):
        settings = {"env": {"ANTHROPIC_BASE_URL": self.gateway}, "permissions": {"allow": ["Bash", "Agent"]}}
        write(self.home / self.settings_file, json.dumps(settings))
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        return {"ANTHROPIC_API_KEY": KEY, "DISABLE_ERROR_REPORTING": "1", **dict.fromkeys(quiet, "1")}

    def arguments(self, prompt, resumes):
        return ["--permission-mode", "default", *(["-c"] if resumes else []), "-p", prompt]

    def shell(self, command):
        return Call("Bash", {"command": command, "description": "Run the next step"})

    def recall(self, arguments):
        return Call("mcp__snapframes__recall_history", arguments)

    def delegation(self, task):
        arguments = {"description": "Read the notes", "prompt": task, "subagent_type": "general-purpose"}
        return [Call("Agent", arguments | {"run_in_background": False})]

    def is_sub_agent(self, request):
        return "x-claude-code-agent-id" in request.headers


class Codex(Agent):
    program, rules_file, settings_file = "codex", "AGENTS.md", ".codex/config.toml"

    def provider(self):
        table = f'name = "gateway", base_url = "{self.gateway}/v1", env_key = "CODEX_API_KEY", wire_api = "responses"'
        return f'model_provider = "gateway"\nmodel_providers.gateway = {{{table}}}'

    def set_up(self):
        off = ("plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates")
        lines = [
            self.provider(),
            "check_for_update_on_startup = false",
            'sandbox_mode = "danger-full-access"',
            'otel.metrics_exporter = "none"',
            "analytics.enabled = false",
            "feedback.enabled = false",
            *(f"features.{feature} = false" for feature in off),
        ]
        write(self.home / self.settings_file, "\n".join(lines))
        return {"CODEX_API_KEY": KEY}

    def arguments(self, prompt, resumes):
        return ["exec", "--skip-git-repo-check", *(["resume", "--last"] if resumes else []), prompt]

    def shell(self, command):
        return Call("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")

    def recall(self, arguments):
        call = f"tools.mcp__snapframes__recall_history({json.dumps(arguments)})"
        return Call("exec", f"text((await {call}).content[0].text)")

    def delegation(self, task):
        return [
            Call("spawn_agent", {"task_name": "notes", "message": task}, namespace="collaboration"),
            Call("wait_agent", {"timeout_ms": 600_000}, namespace="collaboration"),
        ]

    def is_sub_agent(self, request):
        return "x-codex-parent-thread-id" in request.headers


class CodexOnOpenai(Codex):
    """With its built-in provider, Codex first asks for a WebSocket, and adds notes to each item."""

    def provider(self):
        return f'openai_base_url = "{self.gateway}/v1"'


class Gemini(Agent):
    program, rules_file, settings_file = "gemini", "GEMINI.md", ".gemini/settings.json"
    marks_of_rewriting = ("Tool output collapsed from previous turn", "skip_thought_signature_validator")

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        write(self.home / self.settings_file, "// Settings may have comments.\n" + json.dumps(settings))
        write(self.home / ".gemini/.env", f"GOOGLE_GEMINI_BASE_URL={self.gateway}\n")
        return {"GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def arguments(self, prompt, resumes):
        return ["--yolo", *(["--resume", "latest"] if resumes else []), "-p", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def recall(self, arguments):
        return Call("mcp_snapframes_recall_history", arguments)

    def delegation(self, task):
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": task})]

    def is_sub_agent(self, request):
        return '"complete_task"' in json.dumps(request.body.get("tools"))


class Opencode(Agent):
    program, rules_file, settings_file = "opencode", "AGENTS.md", ".config/opencode/opencode.json"
    provider, model = "anthropic", "claude-opus-5"

    def set_up(self):
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": f"{self.provider}/{self.model}",
            "provider": {self.provider: {"options": {"baseURL": f"{self.gateway}/v1", "apiKey": KEY}}},
            "autoupdate": False,
            "share": "disabled",
        }
        write(self.home / self.settings_file, json.dumps(settings))
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
        return {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}

    def arguments(self, prompt, resumes):
        return ["run", *(["-c"] if resumes else []), prompt]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run the next step"})

    def recall(self, arguments):
        return Call("snapframes_recall_history", arguments)

    def delegation(self, task):
        return [Call("task", {"description": "Read the notes", "prompt": task, "subagent_type": "general"})]

    def is_sub_agent(self, request):
        return "x-parent-session-id" in request.headers


class OpencodeOnOpenai(Opencode):
    provider, model = "openai", "gpt-5.5"


AGENTS = {
    "claude": Claude,
    "codex": Codex,
    "codex-openai": CodexOnOpenai,
    "gemini": Gemini,
    "opencode": Opencode,
    "opencode-openai": OpencodeOnOpenai,
}
