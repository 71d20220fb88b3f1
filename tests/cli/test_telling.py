"""What a person reads after a run, and the model that a file names."""

import re

import pytest

from snapframes import Compactor
from tests.cli.running import EXAMPLE, error_of, load, run, run_json, save
from tests.histories import Talk

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("command", ["count", "plan", "compact -o -", "view -o -", "render -o frames --force"])
def test_the_model_is_the_files_unless_one_is_given(command):
    save("gpt.json", load("talk.json") | {"model": "openai/gpt-5.5"})
    assert run_json(command, "gpt.json")["model"] == "gpt-5.5"
    assert run_json(command, "gpt.json", "-m", "claude-opus-5")["model"] == "claude-opus-5"
    assert "notes.txt names no model; give one with --model" in error_of(command, "notes.txt")


def test_a_file_cannot_have_a_profile_opened():
    run("models claude-opus-5 --save mine.json")
    assert "unknown model 'mine.json'" in error_of(
        "count", save("odd.json", load("talk.json") | {"model": "mine.json"})
    )


def test_a_run_is_told_in_a_few_short_lines_whose_figures_add_up():
    line = f"compact {EXAMPLE} -m claude-opus-5 -b 3k -o out.json --force"
    sizes, sight, saved, wrote = run(line).stdout.splitlines()
    report = run_json(line)
    assert f"{report['tokens_before']:,} tokens became {report['tokens_after']:,}" in sizes
    assert "in sight" in sight and f"Removed: {report['lost_chars']:,} characters" in sight
    *savings, added = (int(figure.replace(",", "")) for figure in re.findall(r"\d[\d,]*", saved))
    assert sum(savings) - added == report["tokens_before"] - report["tokens_after"] and "-" not in saved
    assert wrote == "Wrote out.json."


def test_a_plan_calls_what_left_the_request_removed_and_the_stored_fate_stays():
    line = "plan talk.json -b 3k --max-frames 0"
    assert re.search(r"^removed ", run(line).stdout, re.MULTILINE) and run_json(line)["fates"]["note"]


@pytest.mark.parametrize("command", ["plan", "view -o page.html"])
def test_of_a_compacted_request_only_the_blocks_that_it_holds_as_text_are_counted(command):
    blocks = run_json("compact talk.json -b 16k -o request.json")["blocks"]
    tail = [block for block in blocks if block["reason"] == "tail"]
    counted = f"All {sum(block['chars'] for block in tail):,} characters from #{tail[0]['number']} on are in sight."
    assert counted in run(command, "request.json").stdout


def test_it_says_why_nothing_happened():
    save("copy.json", load("talk.json"))
    assert run("compact talk.json copy.json -o out").stdout.count("Nothing changed: ") == 2
    assert run("compact talk.json -o one.json").stdout.count("smaller --budget") == 1


def test_calibration_is_advised_by_the_first_frames_alone_and_only_if_none_is_denser():
    talk, compactor = Talk().user("Go."), Compactor("claude-opus-4-5", 9000)
    reports = [compactor.compact(talk.rounds(1, seed=seed).body()).report for seed in range(30)]
    assert sum(report.compacted for report in reports) > 1 and sum(bool(report.hint) for report in reports) == 1
    squeezed = Compactor("claude-opus-5", 6000).plan(talk.body())
    assert "dense" in squeezed.shapes and not squeezed.hint
