import json

import pytest
from click.testing import CliRunner

from snapframes.cli import main
from tests.loopback import Loopback


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in an empty folder. With --json among the words, the result has `.json`."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        result = CliRunner().invoke(main, [*line.split(), *more])
        assert result.exit_code == status, result.output
        result.json = json.loads(result.stdout) if "--json" in line else None
        return result

    return run


@pytest.fixture
def server(monkeypatch):
    with Loopback() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running
    assert not running.rejected
