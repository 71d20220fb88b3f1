"""Policies of a user's own, in Python and in files, and `snapframes policies`."""

import dataclasses
import json
import subprocess
import sys

import pytest

from snapframes import Compactor, InputError, Policy, Trigger
from snapframes.policies.policy import PRESETS
from snapframes.policies.values import check_value
from tests.cli.running import error_of, run, run_json


def written(tmp_path, value):
    path = tmp_path / "mine.json"
    path.write_text(value if isinstance(value, str) else json.dumps({"snapframes_policy": 1, **value}))
    return path


@pytest.mark.parametrize("policy", [*PRESETS.values(), Policy(tail=1.0, target=1, trigger=Trigger(tokens=1.0))])
def test_a_policy_survives_its_file(tmp_path, policy):
    assert repr(Policy.load(written(tmp_path, policy.to_json()))) == repr(policy)


def test_a_file_can_extend_a_preset(tmp_path):
    path = written(tmp_path, {"extends": "qwen", "strategies": ["shake"], "trigger": {"messages": 9}})
    policy = Compactor("claude-opus-5", policy=str(path)).policy
    assert (policy.name, policy.keep_results, policy.trigger) == ("mine", 5, Trigger(messages=9))


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("{", "not valid JSON"),
        ("[]", "is not a policy"),
        ({"snapframes_policy": 2}, "upgrade"),
        ({"stratgies": []}, "did you mean strategies"),
        ({"extends": "aidr"}, "did you mean aider"),
        ({"trigger": {"token": 5}}, "did you mean tokens"),
        ({"trigger": {"tokens": "many"}}, "must be a number"),
        ({"strategies": ["zip"]}, "among frames"),
        ({"strategies": [["frames"]]}, "among frames"),
        ({"strategies": []}, "list of strategies"),
        ({"strategies": ["off", "shake"]}, "off last"),
        ({"tail": "short"}, "tail must be a count"),
        ({"tail": {"tokens": 1}}, "tail must be a count"),
        ({"tail_range": [9, 1]}, "least, then most"),
        ({"large_trigger": [1, 2]}, "a budget and a trigger"),
        ({"style": "haiku"}, "one of structured"),
        ({"summary_tokens": 5}, "100 or more"),
        ({"recoveries": True}, "recoveries must be a whole number of 0 or more, not True"),
        ({"recoveries": 3.0}, "recoveries must be a whole number"),
        ({"list_files": 1}, "true or false"),
        ({"target": -1}, "target must be a count"),
        ({"target": True}, "target must be a count"),
        ({"trigger": float("inf")}, "trigger must be a count"),
        ({"typed_budget": None}, "typed_budget must be a count"),
        ({"warn_at": [0.5, 2.0]}, "shares of the budget"),
        ({"warn_at": "0.5"}, "shares of the budget"),
        ({"cut_results": [1, 2, 3]}, "two counts"),
        ({"strategies": 5}, "list of strategies"),
        ({"choose": "rule"}, "needs both"),
        ({"least_cleared_tokens": 5}, "keep_results"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, value, said):
    with pytest.raises(InputError, match=f"mine.json.*{said}"):
        Policy.load(written(tmp_path, value))


def test_the_values_that_are_taken_on_trust_are_sound():
    for policy in (Policy(), *PRESETS.values()):
        for field in dataclasses.fields(policy):
            check_value(field.name, field.type, getattr(policy, field.name))


def test_a_preset_does_not_load_the_validator():
    code = "import sys, snapframes; snapframes.Policy.load('pi'); print('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "False"


def test_the_command_lists_every_preset():
    listed = run("policies").stdout.splitlines()[1:]
    assert [line.split()[0] for line in listed] == list(PRESETS)
    needs = {policy["name"]: policy["needs_model"] for policy in run_json("policies")["policies"]}
    assert needs["aider"] and not needs["window"]


def test_the_command_shows_and_saves_one(tmp_path):
    path = tmp_path / "mine.json"
    assert "40000" in run("policies opencode --save", path).stdout
    assert Policy.load(path) == PRESETS["opencode"]
    assert "--force" in error_of("policies pi --save", path)
    assert "did you mean opencode" in error_of("policies opencod")
