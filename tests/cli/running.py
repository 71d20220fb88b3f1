"""Runs the command line: in this process where that is enough, since it is much quicker, and else as a program."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from snapframes.cli import main
from tests.histories import Talk, png_base64

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "transcript.json"
PROGRAM = [sys.executable, "-m", "snapframes"]


def run(line, *more, status=0, input=None):
    result = CliRunner().invoke(main, [*shlex.split(line), *map(str, more)], input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(line, *more, status=0, input=None):
    return json.loads(run(line, *more, "--json", status=status, input=input).stdout)


def error_of(line, *more, status=1):
    result = run(line, *more, status=status)
    (error,) = result.stderr.splitlines()
    assert error.startswith("error: ") and not result.stdout
    return error


def start(line, *, env=(), **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([*PROGRAM, *shlex.split(line)], env=os.environ | dict(env), **streams)


def save(name, value):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((value if isinstance(value, str) else json.dumps(value)).encode())
    return path


def load(name):
    return json.loads(Path(name).read_bytes())


def tree(folder="."):
    """All that is under a folder, hidden files included."""
    paths = Path(folder).rglob("*")
    return {path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


def with_a_picture():
    """A request whose oldest tool result holds an image."""
    body = Talk().user("Fix the build.").rounds(20).body()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png_base64(900, 900)}}
    body["messages"][2]["content"][0]["content"] = [image]
    return body
