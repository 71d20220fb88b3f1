"""An archive of each format that was ever written must keep working."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from snapframes import Archive, Compactor
from snapframes.archive.store import FORMAT_VERSION
from tests.fixtures import make_archive
from tests.fixtures.make_archive import FIRST_RESULT, SHAPE, digest
from tests.histories import FIRST_FORMATS, KEYS, Talk


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_it_opens_restores_recalls_and_resends_the_same_bytes(version, format, tmp_path, caplog):
    fixture = Path(make_archive.__file__).with_name(f"archive-v{version}.sqlite")
    expected = json.loads(fixture.with_suffix(".json").read_text(encoding="utf-8"))[format]
    with Archive(shutil.copy(fixture, tmp_path)) as archive:
        assert archive.conversations() == sorted(FIRST_FORMATS)
        original = archive.restore(format)
        assert digest(original) == expected["original"]
        assert archive.block(4, format).text == FIRST_RESULT
        assert archive.search("9f2c4ld07b3e", format)[0].block == 4

        # A roomier budget, so that a later estimator does not call for a pass of its own.
        compactor = Compactor(expected["model"], 20_000, archive, shape=SHAPE)
        result = compactor.compact(original, conversation=format, format=format)
        assert not result.report.compacted
        assert digest(result.request) == expected["sent"]
        assert compactor.restore(result.request, conversation=format, format=format) == original
    assert "damaged" not in caplog.text
    assert (tmp_path / fixture.name).read_bytes() == fixture.read_bytes()


@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_the_first_format_resends_its_frames_until_a_pass_is_due_and_then_grows(format, tmp_path):
    fixture = Path(make_archive.__file__).with_name("archive-v1.sqlite")
    path, talk = shutil.copy(fixture, tmp_path), Talk(format)
    compactor, talk.calls = Compactor(talk.model, 20_000, path), 100
    talk.messages = compactor.restore(conversation=format)[KEYS[format]]
    first = result = compactor.compact(talk.body(), conversation=format, format=format)
    while not result.report.compacted:
        assert result.frames == first.frames and result.messages[: len(first.messages)] == first.messages
        assert Path(path).read_bytes() == fixture.read_bytes()
        result = compactor.compact(talk.rounds(1).body(), conversation=format, format=format)
    assert result.report.reason == "threshold" and talk.calls > 105
    assert Archive(path).restore(format) == talk.body()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
