import json
import os
import subprocess
import sys
from pathlib import Path

from tests.loopback import Loopback, Reply, check_request

EXAMPLE = str(Path(__file__).parents[2] / "examples/transcript.json")


def snapframes(command, *options, environment=()):
    arguments = [sys.executable, "-m", "snapframes", command, EXAMPLE, "-m", "claude-opus-5", "-b", "30000", *options]
    return subprocess.run(arguments, capture_output=True, text=True, env={**os.environ, **dict(environment)})


def test_a_local_policy_takes_effect():
    report = json.loads(snapframes("plan", "--policy", "shake", "--json").stdout)
    assert report["frames"] == 0 < report["savings"]["shaking"]


def test_off_cannot_fit():
    assert snapframes("compact", "--policy", "off", "--out", "-").returncode == 3


def test_a_policy_that_needs_a_model_says_so_but_can_be_planned():
    done = snapframes("compact", "--policy", "crush", "--out", "-")
    assert done.returncode == 1 and "--summarizer" in done.stderr
    assert json.loads(snapframes("plan", "--policy", "crush", "--json").stdout)["fates"]["summary"] > 0


def test_a_summary_is_written_by_the_named_model_with_the_focus():
    with Loopback(reply=lambda request: Reply("SCRIPTED SUMMARY")) as server:
        options = ["--policy", "summary", "--summarizer", "claude-sonnet-5", "--focus", "the gateway", "--out", "-"]
        done = snapframes("compact", *options, environment=server.environment)
        assert "the gateway" in json.dumps(server.requests[0].body)
    assert "SCRIPTED SUMMARY" in done.stdout
    check_request("anthropic", json.loads(done.stdout), "claude-opus-5")
