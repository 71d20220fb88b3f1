import re
import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from snapframes.extras import MissingExtraError, needs_extra

ROOT = Path(__file__).parents[2]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]


def name_of(requirement):
    return re.split("[>=]", requirement)[0]


def command_for(extra):
    with pytest.raises(MissingExtraError) as caught, needs_extra(extra):
        raise ImportError("no module")
    return shlex.split(str(caught.value).partition("run: ")[2].replace("\\", "/"))


@pytest.mark.parametrize("extra", ["mcp", "redact", "s3", "pydantic-ai"])
def test_the_command_installs_the_extras_own_requirements_into_this_python(extra):
    command = command_for(extra)
    assert command[:4] == [Path(sys.executable).as_posix(), "-m", "pip", "install"]
    # The versions are those of the installed copy, which an editable install does not keep up to date.
    assert list(map(name_of, command[4:])) == list(map(name_of, EXTRAS[extra]))
    assert all(requirement != name_of(requirement) for requirement in command[4:])


def test_without_metadata_it_points_to_the_checkout(monkeypatch):
    def requires(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", requires)
    assert command_for("mcp")[-1] == ".[mcp]"


def test_nothing_tells_a_user_to_install_snapframes_from_an_index():
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("snapframes/**/*.py")):
        assert not re.search(r"""[Ii]nstall\W{1,3}snapframes\[""", path.read_text(encoding="utf-8")), path
