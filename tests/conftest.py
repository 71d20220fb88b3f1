import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def transcripts():
    """A folder of real transcripts, one subfolder per format. They are other people's, so they are not shipped."""
    folder = os.environ.get("SNAPFRAMES_TRANSCRIPTS")
    if not folder:
        pytest.skip("SNAPFRAMES_TRANSCRIPTS does not name a folder of real transcripts")
    return Path(folder)
