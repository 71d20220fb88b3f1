"""History is drawn smaller before any is deleted."""

import random
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from snapframes import Compactor, count_tokens, profile_for
from snapframes.frames.shapes import SHAPE_NAMES
from tests.histories import Talk, prose, text_of

MODEL = "claude-opus-5"
BODY = Talk().user("Go").rounds(100).body()
SIZE = count_tokens(BODY, MODEL)


def planned(share, model=MODEL, **settings):
    return Compactor(model, int(SIZE * share), **settings).plan(BODY, force=True)


def is_older_denser(report):
    rungs = [SHAPE_NAMES.index(block.shape) for block in report.blocks if block.shape]
    return all(older >= newer for older, newer in pairwise(rungs))


@pytest.mark.parametrize(
    ("share", "shapes", "loses"),
    [(1.2, {"classic"}, False), (0.2, {"dense"}, False), (0.08, {"dense"}, True)],
)
def test_the_ladder_is_descended_only_in_place_of_deleting(share, shapes, loses):
    report = planned(share)
    assert (set(report.shapes), bool(report.lost_chars)) == (shapes, loses)


@pytest.mark.parametrize("share", [0.3, 0.4, 0.5, 0.6])
def test_older_history_is_denser_and_the_report_counts_each_shape(share):
    report = planned(share)
    assert len(report.shapes) > 1 and is_older_denser(report) and report.lost_chars == 0
    assert sum(use.chars for use in report.shapes.values()) == sum(b.chars for b in report.blocks if b.frames)
    assert sum(use.frames for use in report.shapes.values()) == report.frames


def test_older_history_stays_denser_turn_by_turn_and_most_passes_append():
    talk, compactor, passes = Talk().user("Go"), Compactor(MODEL, 20_000), []
    for _ in range(150):
        report = compactor.compact(talk.rounds(2).body()).report
        passes += [report] if report.compacted else []
    assert all(map(is_older_denser, passes)) and passes[-1].lost_chars
    assert sum(report.rewrote_sealed for report in passes) <= 0.4 * len(passes)


def test_a_named_shape_means_that_shape_alone_even_after_a_pass_on_the_ladder(tmp_path):
    assert "dense" in Compactor(MODEL, SIZE // 5, tmp_path / "run.db").compact(BODY).report.shapes
    report = Compactor(MODEL, SIZE // 5, tmp_path / "run.db", shape="classic").compact(BODY).report
    assert set(report.shapes) == {"classic"} and report.lost_chars


@pytest.mark.parametrize(
    ("model", "lowest"),
    [
        ("claude-opus-4-7", "dense"),
        ("gpt-5.2", "dense"),
        ("gemini-3.8-flash", "dense"),
        ("claude-sonnet-4-6", "classic"),
        ("gemini-2.5-pro", "classic"),
        ("qwen3-vl", "classic"),
    ],
)
def test_each_reader_has_its_lowest_rung(model, lowest):
    assert set(planned(0.06, model).shapes) == {lowest}


def test_a_profile_saved_by_the_first_release_keeps_its_one_shape():
    first, second = (Path(__file__).parents[1] / f"fixtures/profile-v{version}.json" for version in (1, 2))
    assert profile_for(first) == replace(profile_for(second), ladder=())
    assert set(planned(0.2, first).shapes) == {"classic"}
    assert "dense" in planned(0.2, second).shapes


def test_the_record_says_which_frames_are_small():
    result = Compactor(MODEL, int(SIZE * 0.35)).compact(BODY)
    small = result.report.shapes["dense"].frames
    assert text_of(result.request).count("In small type") == 1
    assert f"frames 1-{small}] In small type." in text_of(result.request)


def test_an_explicit_target_or_tail_stands_even_if_history_must_go():
    assert planned(0.2, target=0.4).tokens_after <= SIZE * 0.2 * 0.4
    report = planned(0.1, tail=3000)
    assert report.lost_chars and sum(block.tokens_after for block in report.blocks if block.reason == "tail") > 1900


def test_a_long_paste_is_drawn_before_anything_is_deleted_unless_typed_text_has_its_own_budget():
    talk = Talk().user("Go").say("And?").user(prose(random.Random(0), 12_000)).rounds(150).say("And?").user("Next")
    assert Compactor(MODEL, 60_000).plan(talk.body()).blocks[2].fate == "text"
    assert Compactor(MODEL, 16_000).plan(talk.body()).blocks[2].fate == "frame"
    assert Compactor(MODEL, 16_000, typed_budget=0.3).plan(talk.body()).blocks[2].fate == "text"


@pytest.mark.parametrize("model", ["claude-fable-5", "claude-opus-4-7", "gpt-5.2", "gemini-3.8-flash"])
def test_gist_needs_the_recall_tool_but_on_the_best_readers(model):
    compactor = Compactor(model, int(SIZE * 0.04))
    assert ("gist" in compactor.plan(BODY).shapes) == ("fable" in model)
    assert "gist" in compactor.plan(BODY | {"tools": [compactor.recall_tool(format="anthropic")]}).shapes


@pytest.mark.parametrize("policy", [None, "shake", "window"])
def test_a_large_last_result_gives_way_to_the_first_request(policy):
    talk = Talk().user(prose(random.Random(1), 12_300)).rounds(14, 600).say("Done").user("Go on").rounds(1, 11_000)
    assert Compactor(talk.model, 10_000, policy=policy).compact(talk.body()).report.blocks[0].fate == "text"


def test_history_that_a_small_budget_removed_returns_at_the_first_rewrite_under_a_larger_one():
    talk, small = Talk().user("Go").rounds(20), Compactor("claude-opus-5", 2500)
    assert small.compact(talk.body()).report.lost_chars
    large = Compactor(talk.model, 20_000, small.archive)
    reports = (large.compact(talk.rounds(2).body()).report for _ in range(60))
    assert next(report for report in reports if report.rewrote_sealed).lost_chars == 0


def test_frames_whose_archive_is_gone_count_towards_max_frames():
    talk = Talk().user("Go")
    for _ in range(5):
        result = Compactor(talk.model, 8000, max_frames=1).compact(talk.rounds(8).body())
        talk.messages = result.messages
        assert result.report.images <= 1
