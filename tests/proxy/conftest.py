import pytest

from tests.loopback import Loopback


@pytest.fixture
def server():
    with Loopback() as loopback:
        yield loopback


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reads the user's settings or writes to their data folder."""
    home = tmp_path / "home"
    home.mkdir()
    for name, value in {"HOME": home, "XDG_DATA_HOME": home / "data", "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    return home
