"""Points obstore at a server on loopback, with made-up keys, so that it never looks for real ones."""

import os
import socket
import uuid
from contextlib import contextmanager
from unittest import mock
from urllib.parse import urlsplit

# As `.ci/seaweedfs.py` sets them up.
BUCKET = KEY = SECRET = "snapframes-test"
SERVER = os.environ.get("SNAPFRAMES_TEST_S3")


@contextmanager
def bucket_at(endpoint, secret=SECRET):
    """Gives the address of a new archive there."""
    assert urlsplit(endpoint).hostname == "127.0.0.1"
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    ours = {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": secret}
    with mock.patch.dict(os.environ, others | ours | {"AWS_REGION": "us-east-1", "NO_PROXY": "*"}, clear=True):
        yield f"s3://{BUCKET}/{uuid.uuid4().hex}"


@contextmanager
def dead_endpoint(*, silent=False):
    """A port of our own that refuses connections, or takes them and never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if silent:
            held.listen()
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
