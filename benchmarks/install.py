"""Installs the wheel, the source distribution and a git URL, each in a clean environment, and runs the main job.

    python benchmarks/install.py [--python PATH]

It builds what is committed, outside the checkout, and needs git and a package index.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def run(*command, folder):
    return subprocess.run([*map(str, command)], cwd=folder, check=True, stdout=subprocess.PIPE).stdout


def environment(python, folder, name, *packages):
    run(python, "-m", "venv", name, folder=folder)
    run(folder / name / SCRIPTS / "python", "-m", "pip", "install", "-q", *packages, folder=folder)
    return folder / name / SCRIPTS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", default=sys.executable)
    python = parser.parse_args().python
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run("git", "clone", "-q", ROOT, "clone", folder=folder)
        run(
            environment(python, folder, "builder", "build") / "python",
            "-m",
            "build",
            "-o",
            "dist",
            "clone",
            folder=folder,
        )
        sources = {
            "wheel": next(folder.glob("dist/*.whl")),
            "sdist": next(folder.glob("dist/*.tar.gz")),
            "git": f"git+{ROOT.as_uri()}",
        }
        for name, source in sources.items():
            command = environment(python, folder, name, source) / "snapframes"
            for shape in ("classic", "dense"):
                options = [
                    "--model",
                    "claude-opus-5",
                    "--budget",
                    "30000",
                    "--shape",
                    shape,
                    "--out",
                    f"{name}-{shape}.json",
                ]
                report = json.loads(
                    run(command, "compact", "clone/examples/transcript.json", *options, "--json", folder=folder)
                )
                assert report["frames"] and report["tokens_after"] <= 30_000
                print(f"{name}, {shape}: {report['frames']} frames, {report['tokens_after']:,} tokens")


if __name__ == "__main__":
    main()
