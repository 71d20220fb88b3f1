import re

import pytest

from snapframes import Compactor
from tests.histories import Talk
from tests.misreads.runs import call

MODEL = "claude-fable-5"


def misread(compactor, report, shape, times):
    """Has the model get the last digit of so many ids wrong, each of which it saw in this shape."""
    results = (block for block in report.blocks if block.shape == shape and block.fate == "frame")
    texts = (compactor.archive.block(block.number, "job").text for block in results)
    ids = [found for text in texts for found in re.findall(r"id=((?=\d*[a-f])(?=[a-f]*\d)\w{8})", text)]
    for right in ids[:times]:
        assert compactor.verify(call(command=f"kill {right[:-1]}l"), conversation="job")
    assert compactor.archive.misreads("job") == {shape: times}


def run(shape, times, *, budget, later_model=MODEL):
    """Return the reports of a pass before the misreads, of the turn after them, and of the passes that follow."""
    talk = Talk().user("Watch the queue.").rounds(70)
    compactor = Compactor(MODEL, budget)
    before = compactor.compact(talk.body(), conversation="job").report
    misread(compactor, before, shape, times)
    # What was learnt is in the archive, and not in the process.
    restarted = Compactor(later_model, budget, compactor.archive)
    reports = [restarted.compact(talk.body(), conversation="job").report]
    reports += [restarted.compact(talk.rounds(3).body(), conversation="job").report for _ in range(12)]
    return before, reports[0], [report for report in reports[1:] if report.compacted]


@pytest.mark.parametrize(("shape", "budget"), [("gist", 9000), ("dense", 16_000)])
def test_a_rung_that_keeps_being_misread_is_given_up_at_later_passes(shape, budget):
    before, next_turn, passes = run(shape, 8, budget=budget)
    assert shape in before.shapes
    assert not next_turn.compacted
    assert passes[-1].frames
    assert not {shape, "gist"} & passes[-1].shapes.keys()
    assert f"misread {shape} frames in 8 calls, and passes no longer draw so small" in passes[-1].warnings[-1]
    assert len(passes) < 12
    assert all(report.tokens_after <= budget for report in passes)


@pytest.mark.parametrize(("times", "later_model"), [(2, MODEL), (8, "claude-mythos-5")])
def test_a_slip_or_two_and_another_models_misreads_change_nothing(times, later_model):
    last = run("gist", times, budget=9000, later_model=later_model)[2][-1]
    assert "gist" in last.shapes
    assert "misread" not in str(last.warnings)


def test_a_shape_that_was_asked_for_stays_and_the_report_says_so():
    talk, compactor = Talk().user("Watch the queue.").rounds(70), Compactor(MODEL, 16_000, shape="dense")
    misread(compactor, compactor.compact(talk.body(), conversation="job").report, "dense", 8)
    report = compactor.compact(talk.rounds(20).body(), conversation="job").report
    assert list(report.shapes) == ["dense"]
    assert "no sharper shape is allowed" in report.warnings[-1]


def test_a_name_that_may_stand_for_several_counts_against_the_shape_of_the_likeliest():
    talk = Talk().user("Watch the queue.").tools(("Bash", {"command": "ls"}, "ruby-salmon " * 50)).rounds(60)
    talk.tools(("Bash", {"command": "ls old"}, "dusky-falcon " * 50)).rounds(10)
    compactor = Compactor(MODEL, 14_000)
    compactor.compact(talk.body())
    likeliest, other = compactor.verify(call(command="drain ruby-falcon"))
    assert likeliest.shape != other.shape
    assert compactor.archive.misreads() == {likeliest.shape: 1}
