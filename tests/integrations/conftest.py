import pytest

from tests.loopback import Loopback


@pytest.fixture
def server():
    with Loopback() as loopback:
        yield loopback


@pytest.fixture
def environment(server, monkeypatch):
    """Sends clients that are made with no arguments to the loopback server."""
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
