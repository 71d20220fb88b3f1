"""Runs the tests in a fresh environment that has the lowest version of each dependency that we declare.

    python benchmarks/lowest_versions.py [--keep FOLDER] [PYTEST ARGUMENTS]

It fails if those versions cannot be installed together, or if a test fails. It needs a package index. Run it with the
lowest Python that we declare, too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent


def lowest_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    declared = (line.partition(";") for line in (*project["dependencies"], *extras) if ">=" in line.partition(";")[0])
    return [version.split(",")[0].replace(">=", "==") + mark + condition for version, mark, condition in declared]


def run_tests(folder, arguments):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
    print("Installing", *lowest_requirements(), flush=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "-e", ".[dev]", *lowest_requirements()], cwd=ROOT, check=True)
    return subprocess.run([python, "-m", "pytest", "-q", *arguments], cwd=ROOT).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, help="make the environment in this folder, and leave it there")
    options, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        return run_tests(options.keep.absolute() if options.keep else temporary, arguments)


if __name__ == "__main__":
    sys.exit(main())
