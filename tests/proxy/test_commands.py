"""`snapframes proxy` and `snapframes run` as processes. A script stands in for the agent."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.histories import Talk
from tests.loopback import Fault
from tests.proxy.running import CLIENT, PATIENCE_SECONDS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in agents are scripts, and signals are sent")
BODY = Talk().user("Go").rounds(30).body()
SENDS = """
import os, sys, urllib.request
request = urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", sys.stdin.buffer.read())
print(urllib.request.urlopen(request).status, sys.argv[3:])
sys.exit(7)
"""
WAITS = """
import os, signal, time
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted\\n"))
os.write(1, b"ready\\n")
time.sleep(60)
"""


@pytest.fixture
def start(tmp_path, home, server):
    started = []

    def start(*words, agent="", code="from snapframes.cli import main; main()"):
        if agent:
            (tmp_path / "claude").write_text(f"#!{sys.executable}\n{agent}")
            (tmp_path / "claude").chmod(0o755)
        variables = {"HOME": home, "PATH": tmp_path, "PYTHONPATH": Path(__file__).parents[2]}
        environment = {name: str(value) for name, value in variables.items()} | {"ANTHROPIC_BASE_URL": server.url}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", code, *words]
        started.append(subprocess.Popen(command, env=environment, cwd=home, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def test_the_proxy_resumes_after_it_was_killed_and_stops_when_asked(start, server):
    for ending, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)):
        process = start("proxy", "--port", "0", "--upstream", server.url, "--budget", "12k")
        url = process.stdout.readline().split()[-1]
        assert CLIENT.post(url + "/v1/messages?key=SECRET", json=BODY).is_success
        process.send_signal(ending)
        _, log = process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == status and ("pass (" in log) == (ending == signal.SIGKILL) and "SECRET" not in log
    assert server.requests[0].prompt.images and server.requests[0].body == server.requests[1].body


def test_run_keeps_the_gateway_and_passes_on_input_arguments_and_status(start, server):
    process = start("run", "-b", "12k", "--", "claude", "-p", "--budget", "a b", agent=SENDS)
    printed, said = process.communicate(json.dumps(BODY), PATIENCE_SECONDS)
    assert (printed, process.returncode) == ("200 ['-p', '--budget', 'a b']\n", 7)
    assert f"1 turn with 1 pass sent {server.requests[0].usage.input_tokens:,} input tokens" in said and "saved" in said


@pytest.mark.parametrize(
    ("outcome", "summary"),
    [("ok", "1 turn went out unchanged, as no pass was due"), (Fault("rate-limit"), "no turn that came through")],
)
def test_run_says_why_nothing_was_saved(outcome, summary, start, server):
    server.script(outcome)
    _, said = start("run", "claude", agent=SENDS).communicate(json.dumps(Talk().user("Hi").body()), PATIENCE_SECONDS)
    assert summary in said


def test_run_passes_on_signals(start):
    process = start("run", "claude", agent=WAITS)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    process.terminate()
    assert process.wait(PATIENCE_SECONDS) == 128 + signal.SIGTERM and "no turn of claude" in process.stderr.read()


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ("run -- codex", "codex was not found"),
        ("run -- vim", "run starts claude, codex, gemini, opencode"),
        ("run -- claude", "snapframes[proxy]"),
        ("proxy --port 0 --upstream {upstream}", "snapframes[proxy]"),
    ],
)
def test_a_missing_agent_or_extra_gets_one_line(words, error, start, server):
    code = "import sys; sys.modules['dotenv'] = None; from snapframes.cli import main; main()"
    process = start(*words.format(upstream=server.url).split(), agent="print('ran')", code=code)
    printed, said = process.communicate(timeout=PATIENCE_SECONDS)
    assert (process.returncode, printed, said.count("\n")) == (1, "", 1) and error in said
