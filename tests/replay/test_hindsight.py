"""The instrument counts what it says, and tells good need weights from spoiled ones."""

import json
import random
import subprocess
import sys
from dataclasses import astuple, replace
from datetime import UTC, datetime

import pytest

from benchmarks.corpus import long_transcripts
from benchmarks.fit_need import fit, kept_needs, samples
from snapframes import Compactor
from snapframes.plan.tuning import TUNING, NeedWeights
from snapframes.replay.hindsight import hindsight
from snapframes.replay.needs import needs_of
from snapframes.transcript.parts import call_part
from tests.histories import Talk, output, prose

MODEL, WHEN = "claude-opus-5", datetime(2026, 12, 25, tzinfo=UTC)


def places(talk, budget, **settings):
    figures = hindsight(talk.body(), "anthropic", Compactor(MODEL, budget, **settings), None, WHEN).as_dict()
    return {kind: {place: n for place, n in found.items() if n} for kind, found in figures["needs"].items()}


def one_look_back():
    talk = Talk().user("Go").tools(("Read", {}, f"    return leaseTimeout + 1\n{prose(random.Random(0), 900)}"))
    edit = {"old_string": "    return leaseTimeout + 1", "new_string": "return brand_new_name"}
    return talk.rounds(30).tools(("Edit", edit, "ok"))


def test_a_need_is_a_name_path_hash_or_line_of_an_edit():
    call = call_part("Bash", "1", {"file_path": "git show 9f2c41d07b -- src/app/main.py # something a_b"})
    assert needs_of(call) == {"9f2c41d07b": "names", "src/app/main.py": "names"}
    patch = call_part("apply_patch", "2", "*** Begin Patch\n@@\n keep this line\n-drop this line\n+add this line")
    assert needs_of(patch) == {"keep this line": "lines", "drop this line": "lines"}


@pytest.mark.parametrize(
    ("budget", "settings", "place"),
    [(90_000, {}, "text"), (12_000, {"shape": "dense"}, "dense"), (6000, {"max_frames": 0}, "removed")],
)
def test_each_need_is_counted_where_it_was_and_new_text_is_no_need(budget, settings, place):
    assert places(one_look_back(), budget, **settings) == {"names": {place: 1}, "lines": {place: 1}}


def test_the_command_pools_files_and_a_bad_one_does_not_stop_it(tmp_path):
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text(json.dumps(one_look_back().body()))
    (tmp_path / "c.json").write_text('{"messages": 3}')
    command = [sys.executable, "-m", "snapframes", "bench", "hindsight", tmp_path, "--max-frames", "0"]
    done = subprocess.run([*command, "--json"], capture_output=True)
    document = json.loads(done.stdout)
    assert (done.returncode, document["failed"], document["total"]["needs"]["names"]["removed"]) == (1, 1, 2)
    assert document["total"]["dollars"] > 0 and document["total"]["passes"] >= document["total"]["rewrites"] > 0
    assert "2 (100.00%)" in subprocess.run(command, capture_output=True, text=True).stdout


def looking_back(seed):
    """An agent that, as recorded ones do, comes back to a result less often the older it is."""
    rng, talk, names = random.Random(seed), Talk().user("Go"), []
    for turn in range(160):
        wanted = names[-int(len(names) ** rng.random())] if names else ""
        names.append(f"handler_{turn}_name")
        talk.tools(("Bash", {"command": f"grep {wanted}"}, f"{prose(rng, 700)} {names[-1]} {prose(rng, 700)}"))
    return talk


@pytest.mark.parametrize("spoiled", [{"age": 1.0}, {"age": 0.0, "length": 2.0, "call": -9.0}])
def test_spoiled_need_weights_lose_more_of_what_the_agent_comes_back_to(monkeypatch, spoiled):
    talk = looking_back(0)
    fitted = places(talk, 12_000, max_frames=0, tail=0)["names"]["removed"]
    monkeypatch.setattr("snapframes.compaction.settings.TUNING", replace(TUNING, need=replace(TUNING.need, **spoiled)))
    assert places(talk, 12_000, max_frames=0, tail=0)["names"]["removed"] > fitted * 1.15


def test_a_listing_goes_before_the_calls_and_short_results_of_its_age():
    talk = Talk().user("Go").tools(("Bash", {"command": "ls -R"}, output(random.Random(0), 3000)))
    talk.tools(("Write", {"content": output(random.Random(1), 3000)}, "ok")).rounds(9, 3000).say("Done").user("Next")
    reports = (
        Compactor(MODEL, b, max_frames=0, tail=0, target=0.9).plan(talk.body()) for b in range(16_000, 4000, -500)
    )
    listing, written = next(report.blocks[2:4] for report in reports if report.lost_chars > 3000)
    assert listing.shown_chars < written.shown_chars == written.chars


def test_the_weights_in_use_are_those_of_the_fit_and_beat_age_alone_on_the_other_half(transcripts):
    runs = [blocks for _, _, blocks in long_transcripts(transcripts)]
    fitted_on, held_out = ([point for blocks in runs[first::2] for point in samples(blocks)] for first in (0, 1))
    assert fit(fitted_on).tolist() == pytest.approx(astuple(TUNING.need), abs=0.1)
    by_age = astuple(NeedWeights(0, 0, 0, 0, 0, -1, 0))
    assert kept_needs(held_out, astuple(TUNING.need)) > kept_needs(held_out, by_age)
