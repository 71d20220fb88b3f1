import logging
import os
import signal
from pathlib import Path

import pytest

# A shell starts a background job with Ctrl-C ignored. The processes that tests interrupt would inherit that, and hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def log_level():
    """Some tests run a benchmark, which quiets the log. Later tests read it."""
    yield
    logging.getLogger("snapframes").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def transcripts():
    """A folder of real transcripts, one subfolder per format. They are other people's, so they are not shipped."""
    folder = os.environ.get("SNAPFRAMES_TRANSCRIPTS")
    if not folder:
        pytest.skip("SNAPFRAMES_TRANSCRIPTS does not name a folder of real transcripts")
    return Path(folder)
