import pytest

from tests.cli.running import save
from tests.histories import Talk


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with talk.json, a request of about 20,000 tokens, and notes.txt."""
    monkeypatch.chdir(tmp_path)
    save("talk.json", Talk().user("Fix the build.").rounds(20).body())
    save("notes.txt", "The build is green.\n")
    return tmp_path
