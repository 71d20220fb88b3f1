"""Small runs of `benchmarks/archive_faults.py`."""

import os

import pytest

from benchmarks import archive_faults
from snapframes.archive import s3


def test_a_writer_killed_in_mid_write_loses_nothing_acknowledged(durable):
    result = archive_faults.kills(durable, 1)
    assert result["acknowledged"] > 0
    assert result["lost"] == 0


def test_four_processes_write_at_once(durable):
    assert archive_faults.four_writers(durable, 5) == {"acknowledged": 40, "lost": 0}


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_file_that_cannot_grow_loses_nothing(tmp_path):
    result = archive_faults.full_disk(str(tmp_path / "run.db"), 60_000)
    assert result["error"].startswith("cannot write to the archive")
    assert result["history unchanged"]
    assert result["acknowledged"] == result["failed at turn"] > 1
    assert result["lost"] == 0


def test_a_bucket_that_comes_and_goes_loses_nothing(bucket, monkeypatch):
    monkeypatch.setattr(s3, "_RETRY_SECONDS", 0.05)
    assert archive_faults.unreachable_bucket(7) == {"failed": 2, "acknowledged": 5, "lost": 0}


def test_a_turn_that_was_never_stored_counts_as_lost(tmp_path):
    assert archive_faults.losses(str(tmp_path / "run.db"), [["acknowledged", "run", 0, 1, ""]])["lost"] == 1
