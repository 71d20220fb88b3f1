"""The manual's Python examples run as they stand, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Fragments that need a provider are fenced as `py`, and are not run."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text("\n".join(examples(page)), encoding="utf-8")
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)


def test_the_readmes_first_command_leaves_frames(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    command = re.search(r"bin/(snapframes compact .*)", PAGES[0].read_text(encoding="utf-8"))[1]
    subprocess.run([sys.executable, "-m", *command.split()], cwd=tmp_path, check=True)
    assert (tmp_path / "out/request.json").exists() and (tmp_path / "out/frame-0001.png").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
