"""A handoff claims only what the output shows."""

import pytest

from snapframes import Compactor, hand_off
from tests.handoff.work import texts, work
from tests.histories import Talk

OUTPUTS = {
    "failed": [
        "bash: pytest: command not found",
        "Command timed out",
        "3 passed in 1s\nCommand timed out after 2m",
        "=== no tests ran in 0.01s ===",
        "/usr/bin/python: No module named pytest",
        "=== 4 passed, 1 error in 0.3s ===",
    ],
    "unknown": ["", "collected 9 items\ntests/a.py ...", "3 skipped in 0.1s", "Ran 0 tests in 0.0s\n\nOK", "0 passed"],
    "passed": [
        "=== 9 passed, 1 xfailed in 1.2s ===",
        "log: request timed out\n9 passed in 1.2s",
        "Ran 3 tests in 0.1s\n\nOK",
        "ok  \texample/a\t0.01s",
        "test result: ok. 4 passed; 0 failed",
        "5 examples, 0 failures",
    ],
}


@pytest.mark.parametrize(("verdict", "output"), [(v, output) for v, outputs in OUTPUTS.items() for output in outputs])
def test_a_pass_needs_evidence(verdict, output):
    run = "Bash", {"command": "make test"}
    record = hand_off(Talk().user("Go.").tools((*run, "1 failed")).tools((*run, output)).body())
    assert record.tests[0].detail.startswith(verdict)
    assert record.failed_commands[0].detail.startswith("worked later") == (verdict == "passed")


def test_an_applied_edit_counts_in_text_that_the_host_added():
    talk = Talk("openai-chat").user("Go.").say("Here is the edit.").user("Applied edit to src/a.py")
    assert texts(hand_off(talk.body(), typed=lambda text: text == "Go.").files_changed) == ["src/a.py"]


def test_the_shape_holds_under_a_policy_without_frames():
    body, model = work().body(), "claude-opus-5"
    drawn = {}
    for shape in ("classic", "dense"):
        drawn[shape] = Compactor(model, policy="window", shape=shape).hand_off(body, frames=True).to_json()
        assert drawn[shape] == hand_off(body, model=model, frames=True, shape=shape).to_json()
    assert drawn["classic"] != drawn["dense"]
