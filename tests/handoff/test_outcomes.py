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
    assert bool(record.failed_commands) == (verdict != "passed")


def talk_of(*runs):
    talk = Talk().user("Go.")
    for command, output in runs:
        talk.tools(("Bash", {"command": command}, output))
    return talk


@pytest.mark.parametrize(
    ("failing", "passing"),
    [
        ("pytest -q 2>&1 | tail -20", "pytest -q"),
        ("pytest -q", "pytest  -q 2>&1 |& tee log | tail -3"),
        ("cd /repo/api && pytest -q | head", "pytest -q > out.txt; cat out.txt"),
        ("cd api && pytest -q", "cd /repo/api/ && timeout 60 pytest -q"),
        ("sed -i s/a/b/ x.py && pytest -q; git status", "ruff format . && pytest -q"),
    ],
)
def test_tests_that_passed_later_are_not_listed_as_failed(failing, passing):
    record = hand_off(talk_of((failing, "1 failed"), (passing, "4 passed")).body())
    assert not record.failed_commands and [(test.text, test.detail[:6]) for test in record.tests] == [
        (passing, "passed")
    ]
    assert texts(hand_off(talk_of((passing, "4 passed"), (failing, "1 failed")).body()).failed_commands) == [failing]


@pytest.mark.parametrize(
    ("failing", "later", "output", "stands"),
    [
        ("make lint", "make lint 2>&1 | tail -5", "0 errors", False),
        ("git commit -m 'One'", "git add . && git commit -m 'Two'", "[main 4fa81c2] Two", False),
        ("make lint", "make lint 2>&1 | tail -5", "a.c:1: error: no semicolon", True),
        ("make lint", "make build", "done", True),
        ("make lint", "echo 'make lint'", "make lint", True),
        ("cd api && make lint", "cd web && make lint", "done", True),
        ("make build && make deploy", "make build", "done", True),
        ("pytest && git push", "pytest", "4 passed", True),
        ("python - <<EOF\nbad()\nEOF", "python - <<EOF\ngood()\nEOF", "done", True),
        ("cat a.sql | psql", "cat a.sql", "select 1", True),
        ("sed -i s/a/b/ missing.py", "ls", "a.py", True),
        ("make 'open", "ls", "a.py", True),
    ],
)
def test_a_failure_stands_until_that_very_command_passes(failing, later, output, stands):
    record = hand_off(talk_of((failing, "Exit code 2\nit broke"), (later, output)).body())
    assert texts(record.failed_commands) == ([failing.replace("\n", " ↵ ")] if stands else [])


@pytest.mark.parametrize(
    "failure",
    [
        ("cd nowhere", "Exit code 1\nbash: cd: nowhere: No such file or directory"),
        ("cd nowhere && make", "Exit code 1\n(eval):cd:1: no such file or directory: nowhere"),
        ("grep -rn TODO src", "Exit code 1"),
        ("cd src && rg x missing.py | head -3", "Exit code 2\nrg: missing.py: No such file or directory"),
        ("make 2>&1 | grep warning", "Command exited with code 1"),
    ],
)
def test_a_look_that_failed_is_stale_once_the_agent_goes_on(failure):
    assert texts(hand_off(talk_of(failure).body()).failed_commands) == [failure[0]]
    assert not hand_off(talk_of(failure, ("ls", "a.py")).body()).failed_commands


def test_a_command_that_keeps_failing_is_listed_once_with_its_last_error():
    summary = "Tests: 2 failed, 7 passed\nSnapshots: 1 passed"
    record = hand_off(talk_of(("npx jest | tail -40", "3 failed"), ("npx jest | tail -8", summary)).body())
    assert [(e.text, e.detail) for e in record.failed_commands] == [("npx jest | tail -8", "Tests: 2 failed, 7 passed")]


def test_an_earlier_handoffs_failure_goes_when_it_passes():
    record = hand_off(talk_of(("python -m pytest", "11 passed")).body(), previous=hand_off(work().body()))
    assert texts(record.failed_commands) == ["make lint"] and texts(record.tests) == ["python -m pytest"]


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


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("--- FAIL: TestSum (0.00s)\n    a_test.go:9: got 3\nFAIL\nFAIL\texample/a\t0.1s\nFAIL", "--- FAIL: TestSum"),
        (
            "Exit code 1\nThe tool use was rejected.\n\nNote: the next message may say why.",
            "The tool use was rejected.",
        ),
    ],
)
def test_a_failed_command_comes_with_the_line_that_says_why(output, why):
    (entry,) = hand_off(talk_of(("go test ./...", output)).body()).failed_commands
    assert entry.detail.startswith(why)
