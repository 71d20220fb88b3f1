"""Every sample tells the same story, among its own format's traps."""

import pytest

from snapframes.logs.readers import readers
from snapframes.wire.formats import CODECS
from tests.logs.loading import MODELS, SAMPLES, load, parts, said
from tests.loopback import check_request

SYSTEM = ("system", "You mend code.")
ASKED, PLAN = ("user", "Why does café.py fail?"), ("assistant", "I will run it.")
CALL, OUTPUT = ("call", "command: python café.py"), "NameError: total\n  line 3"
FOUND, AGAIN = ("assistant", "A name is missing."), ("user", "Please mend it.")
SUMMARY = ("context", "So far: a name is missing.")
ROUND = [ASKED, PLAN, CALL, ("result", OUTPUT), FOUND]
TEXT_ROUND = [ASKED, PLAN, ("observation", OUTPUT), FOUND]

STORIES = {
    "aider.md": [("context", "# aider chat started at 2026-03-02 09:00:00"), *TEXT_ROUND, AGAIN],
    "anthropic.json": [SYSTEM, *ROUND, AGAIN],
    "atif.json": [SYSTEM, *ROUND, SUMMARY, AGAIN],
    "bedrock-converse.json": [SYSTEM, *ROUND, AGAIN],
    "claude-code.jsonl": [*ROUND, SUMMARY, AGAIN],
    "claude-stream-json.jsonl": ROUND,
    "cline.json": [
        ("user", f"<task>{ASKED[1]}</task>"),
        ("context", "<environment_details>ACT MODE</environment_details>"),
        *ROUND[1:-1],
        ("context", "# TODO LIST UPDATE REQUIRED"),
        FOUND,
        ("user", f"<user_message>{AGAIN[1]}</user_message>"),
    ],
    "codex-exec.jsonl": ROUND[1:],
    "codex.bare.jsonl": [SYSTEM, *ROUND, AGAIN],
    "codex.jsonl": [SYSTEM, ("context", "<recommended_plugins>none</recommended_plugins>"), *ROUND, SUMMARY, AGAIN],
    "copilot-cli.jsonl": [SYSTEM, *ROUND, SUMMARY, AGAIN],
    "gemini-cli.journal.jsonl": [*ROUND, ("context", f"<state_snapshot>{SUMMARY[1]}</state_snapshot>"), AGAIN],
    "gemini-cli.json": [*ROUND, AGAIN],
    "gemini.json": [SYSTEM, *ROUND, AGAIN],
    "langchain.json": [SYSTEM, *ROUND, AGAIN],
    "mini-swe-agent.json": [
        SYSTEM,
        *TEXT_ROUND,
        ("user", "The user added a new task: Please mend it."),
        ("observation", "diff --git"),
    ],
    "openai-chat.json": [SYSTEM, *ROUND, AGAIN],
    "openai-chat.lines.jsonl": [SYSTEM, *ROUND, AGAIN],
    "openai-responses.json": [SYSTEM, *ROUND, AGAIN],
    "opencode.json": [SYSTEM, *ROUND, SUMMARY, AGAIN],
    "opencode-2.json": [*ROUND, SUMMARY, AGAIN],
    "openhands.json": [SYSTEM, *ROUND, SUMMARY, AGAIN],
    "openhands-sdk.jsonl": [SYSTEM, *ROUND, SUMMARY, AGAIN],
    "pi.jsonl": [*ROUND, SUMMARY, AGAIN],
    "pi-json.jsonl": [*ROUND, SUMMARY, AGAIN],
    "qwen-code.jsonl": [*ROUND, SUMMARY, AGAIN],
    "swe-agent.json": [SYSTEM, *ROUND, ("observation", "No command was given.")],
}
REWOUND = (
    *("claude-code.jsonl", "codex.jsonl", "gemini-cli.journal.jsonl", "opencode.json", "opencode-2.json"),
    *("openhands-sdk.jsonl", "pi.jsonl", "qwen-code.jsonl"),
)
WITHOUT_IMAGES = ("aider", "claude-stream-json", "codex.bare", "codex-exec", "mini-swe-agent", "swe-agent")
WITH_ERROR_FLAGS = (
    *("anthropic", "atif", "claude", "codex-exec", "copilot", "gemini", "langchain", "opencode", "openhands", "pi"),
    *("qwen", "bedrock"),
)


def test_every_format_has_a_sample():
    assert {name.split(".")[0] for name in SAMPLES} == {*CODECS, *(reader.NAME for reader in readers())}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_is_read(name):
    source = load(SAMPLES[name])
    system = [("system", source.transcript.system)] if source.transcript.system else []
    assert source.format == name.split(".")[0]
    assert system + said(source) == STORIES[name]
    assert sum(len(part.media) for part in parts(source)) == (not name.startswith(WITHOUT_IMAGES))
    assert sum(part.is_error for part in parts(source)) == name.startswith(WITH_ERROR_FLAGS)
    rewound = ("messages that were rewound or on abandoned branches are left out: 1",)
    assert source.warnings == (rewound if name in REWOUND else ())


@pytest.mark.parametrize("format", CODECS)
@pytest.mark.parametrize("name", SAMPLES)
def test_sample_converts(name, format):
    source = load(SAMPLES[name])
    body = source.body(CODECS[format], MODELS[format])
    check_request(format, body, MODELS[format])
    converted = said(load(body))
    for kind, text in STORIES[name]:
        assert kind == "system" or sum(text in words for _, words in converted) == 1


def test_what_was_typed_survives_conversion():
    source = load(SAMPLES["claude-code.jsonl"])
    assert (source.typed(ASKED[1]), source.typed(SUMMARY[1]), source.typed("Never said.")) == (True, False, None)
