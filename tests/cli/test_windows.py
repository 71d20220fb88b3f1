"""What differs on Windows, where the shell expands nothing."""

import os
import sys
from types import SimpleNamespace

import click
import pytest

from snapframes.cli import main, options
from tests.cli.running import load, run, save
from tests.histories import Talk


@pytest.fixture(autouse=True)
def windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "_ON_WINDOWS", True)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    for name in ("a.json", "b.json", "[a].json"):
        save(name, Talk().user("Go.").body())


@pytest.mark.parametrize("goal", ["*.json", "fix $SECRET", "~"])
def test_a_users_words_are_not_expanded(goal, monkeypatch):
    monkeypatch.setenv("SECRET", "value")
    monkeypatch.setattr(sys, "argv", ["snapframes", "handoff", "a.json", "--goal", goal, "-o", "out.txt"])
    with pytest.raises(SystemExit):
        main(prog_name="snapframes")
    assert goal in load("out.txt").values()


def test_files_are_expanded_unless_they_exist_as_named():
    counted = run("count ?.json -m claude-opus-5").stdout
    assert "a.json" in counted and "b.json" in counted
    assert options.expanded_on_windows(None, None, ("[a].json", "none*", "-")) == ("[a].json", "none*", "-")
