"""Nothing in a handoff is quadratic. Each case has a cap on the processor's time, far above what it needs."""

import json
import subprocess
import sys

import pytest

from tests.histories import Talk

CAPPED = """
import json, resource, sys
from snapframes import Handoff, hand_off
from snapframes.handoff.scrubbing import without_common_secrets

resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
"""
COMMANDS = {
    "minified styles": "echo '" + ".a{color:red;margin:0;padding:0}" * 10_000 + "' > a.css",
    "one long word": "echo " + "word" * 1_000_000 + " > a.css",
    "shifts": "echo '" + "cout<<a" * 50_000 + "' > a.css",
    "assignments": "echo '" + "(a=" * 100_000 + "' > a.css",
}
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such cap")


def capped(expression, given):
    program = f"{CAPPED}given = json.load(sys.stdin)\nprint({expression})"
    done = subprocess.run([sys.executable, "-c", program], input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("case", COMMANDS)
def test_a_long_command_still_names_its_file(case):
    body = Talk().user("Go.").tools(("Bash", {"command": COMMANDS[case]}, "")).body()
    assert capped("hand_off(given).files_changed[0].text", body) == "a.css"


def test_a_wall_of_token_openings_hides_no_token():
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.abcdefghijklmnop"
    assert capped("without_common_secrets(given)[-14:]", "eyJ-" * 100_000 + token) == "eyJ-<REDACTED>"


def test_a_wall_of_spaces_in_a_reported_edit():
    body = Talk("openai-chat").user("Go.").say("Edited.").user("Applied edit to a" + " " * 300_000 + "b").body()
    assert capped("hand_off(given, typed=lambda text: text == 'Go.').files_changed[0].text[0]", body) == "a"
