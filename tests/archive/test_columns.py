"""Frames that are stored by columns, and checkpoints that later ones replace."""

import hashlib
import random
from pathlib import Path

import pytest

from snapframes import Archive, Compactor, render
from snapframes.archive import columns, drawings
from snapframes.archive.columns import by_columns, png_in
from snapframes.archive.store import OBJECTS, PASSES
from snapframes.frames import png
from snapframes.frames.shapes import SHAPE_NAMES
from tests.histories import Talk, output

TEXT = output(random.Random(0), 30_000)


@pytest.fixture
def no_allowance(monkeypatch):
    monkeypatch.setattr(drawings, "_LEAST_BYTES", 0)
    monkeypatch.setattr(drawings, "_BYTES_PER_CHAR", 0)


def stored_pngs(store):
    return [data for data in store.get("default", store.names("default", OBJECTS)) if data.startswith(b"\x89PNG")]


@pytest.mark.parametrize("shape", SHAPE_NAMES)
@pytest.mark.parametrize("model", ["claude-opus-5", "gpt-5.5", "gemini-3.8-flash"])
def test_a_frame_comes_back_byte_for_byte(model, shape):
    full = render(TEXT, model, shape)[0]
    for frame in (full, *render("a", model, shape), *render(f"{TEXT[:500]}\n缓存 🟢\n{TEXT[:500]}", model, shape)):
        assert png_in(by_columns(frame)) == frame.png
    assert len(by_columns(full)) < len(full.png) / 3


def test_a_frame_that_was_stored_earlier_still_gives_its_png():
    """If this fails after an upgrade of `deflate`, users' archives would lose their frames with that version."""
    stored = (Path(__file__).parents[1] / "fixtures/frame-v2.columns").read_bytes()
    assert hashlib.sha256(png_in(stored)).hexdigest()[:16] == "8a1af2e452a5987e"


def test_a_restart_sends_the_same_bytes_and_only_a_large_request_is_stored_by_columns(tmp_path, request):
    body = Talk().user("Go").rounds(30).body()
    small = Compactor("claude-opus-5", 14_000, tmp_path / "small.db")
    assert len(small.compact(body).frames) == len(stored_pngs(small.archive.store)) > 0
    request.getfixturevalue("no_allowance")
    first = Compactor("claude-opus-5", 14_000, tmp_path / "run.db").compact(body)
    restarted = Compactor("claude-opus-5", 14_000, tmp_path / "run.db")
    again = restarted.compact(body)
    assert again.request == first.request and not again.report.compacted
    assert not stored_pngs(restarted.archive.store)


def test_with_another_compressor_the_history_is_planned_again(tmp_path, no_allowance, monkeypatch):
    body = Talk().user("Go").rounds(30).body()
    frame = Compactor("claude-opus-5", 14_000, tmp_path / "run.db").compact(body).frames[0]
    monkeypatch.setattr(png, "_LEVEL", 1)
    assert columns.by_columns(frame) == frame.png
    report = Compactor("claude-opus-5", 14_000, tmp_path / "run.db").compact(body).report
    assert report.compacted and "`deflate` package" in report.warnings[0]
    again = Compactor("claude-opus-5", 14_000, tmp_path / "run.db").compact(body).report
    assert not again.compacted and not again.warnings


@pytest.mark.parametrize("keeps_results", [False, True])
def test_old_checkpoints_go_and_every_earlier_request_is_still_sent_the_same(tmp_path, keeps_results):
    talk, kept, known, results = Talk().user("Go"), [], 0, []
    workers = [Compactor(talk.model, 14_000, tmp_path / "run.db") for _ in range(2)]
    for turn in range(70):
        kept, known = [*kept, *talk.rounds(1, 600).messages[known:]], len(talk.messages)
        results.append(workers[turn % 7 == 0].compact(talk.body(kept), checkpoint=True))
        kept = results[-1].messages if keeps_results else kept
    plain = Compactor(talk.model, 14_000)
    assert [plain.compact(talk.body(talk.messages[: 3 + 2 * turn])).request for turn in range(70)] == [
        result.request for result in results
    ]
    with Archive(tmp_path / "run.db") as archive:
        assert len(archive.store.names("default", PASSES)) < 30
        assert archive.restore() == talk.body()
    for turn in (5, 30, 45):
        earlier = talk.body(talk.messages[: 3 + 2 * turn])
        assert workers[0].compact(earlier).request == results[turn].request
        assert workers[1].restore(results[turn].request) == earlier
