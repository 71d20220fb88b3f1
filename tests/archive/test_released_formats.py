"""An archive of each format that was ever written must keep working."""

import json
import shutil
from pathlib import Path

import pytest

from snapframes import Archive, Compactor
from snapframes.archive.store import FORMAT_VERSION
from tests.fixtures import make_archive
from tests.fixtures.make_archive import FIRST_RESULT, SHAPE, digest
from tests.histories import FORMATS


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("format", FORMATS)
def test_it_opens_restores_recalls_and_resends_the_same_bytes(version, format, tmp_path, caplog):
    fixture = Path(make_archive.__file__).with_name(f"archive-v{version}.sqlite")
    expected = json.loads(fixture.with_suffix(".json").read_text(encoding="utf-8"))[format]
    with Archive(shutil.copy(fixture, tmp_path)) as archive:
        assert archive.conversations() == sorted(FORMATS)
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
