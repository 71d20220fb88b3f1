import pytest

from snapframes import Archive
from tests.archive.buckets import SERVER, bucket_at


@pytest.fixture
def bucket():
    if not SERVER:
        pytest.skip("SNAPFRAMES_TEST_S3 does not give the address of an S3 server")
    with bucket_at(SERVER) as address:
        yield address


@pytest.fixture(params=["sqlite", "s3"])
def durable(request, tmp_path):
    return request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "run.db")


@pytest.fixture(params=["memory", "sqlite", "s3"])
def connect(request, tmp_path):
    """Opens the same archive anew, as another worker would."""
    if request.param == "memory":
        shared = Archive()
        return lambda: shared
    location = request.getfixturevalue("bucket") if request.param == "s3" else tmp_path / "run.db"
    return lambda: Archive(location, create=True)
