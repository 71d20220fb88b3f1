"""Installs the wheel, a git URL and the source distribution, each in a clean environment, and runs the main commands.

    python -m benchmarks.install [--python PATH] [--source wheel]

It builds what is committed, outside the checkout, and needs git and a package index. `compact` and `savings` run with
no extra. Then the `proxy` extra is added, and the proxy compacts a request on its way to the loopback server.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.loopback import Loopback, clients

ROOT = Path(__file__).absolute().parent.parent
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
SOURCES = ("wheel", "git", "sdist")
MODEL, BUDGET = "claude-opus-5", 30_000
EXAMPLE = ROOT / "examples" / "transcript.json"


def run(*command):
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE).stdout


def environment(python, folder, requirement):
    """Make the environment or add to it, and return the folder of its programs."""
    run(python, "-m", "venv", folder)
    run(folder / SCRIPTS / "python", "-m", "pip", "install", "-q", "--no-compile", requirement)
    return folder / SCRIPTS


def built(python, folder):
    """Return the address of each source."""
    run("git", "clone", "-q", ROOT, "clone")
    run(environment(python, folder / "builder", "build") / "python", "-m", "build", "-o", "dist", "clone")
    wheel, sdist = (next(folder.glob(f"dist/*{suffix}")).as_uri() for suffix in (".whl", ".tar.gz"))
    # After a package's name, older versions of pip take a git URL only if it has a host.
    git = (folder / "clone").as_uri().replace("file://", "git+file://localhost")
    return {"wheel": wheel, "git": git, "sdist": sdist}


def check_compact(command, shape):
    options = ["--model", MODEL, "--budget", BUDGET, "--shape", shape, "--out", "-", "--json"]
    report = json.loads(run(command, "compact", EXAMPLE, *options))
    assert report["frames"] and report["tokens_after"] <= BUDGET
    return f"compact, {shape}: {report['frames']} frames, {report['tokens_after']:,} tokens"


def check_savings(command):
    total = json.loads(run(command, "savings", EXAMPLE, "--model", MODEL, "--budget", BUDGET, "--json"))["total"]
    assert 0 < total["dollars_after"] != total["dollars_before"]
    return f"savings: ${total['dollars_before']:.2f} before, ${total['dollars_after']:.2f} after"


def check_proxy(command, archive):
    body = json.loads(EXAMPLE.read_bytes())
    with Loopback() as server:
        options = ["--port", "0", "--upstream", server.url, "--budget", str(BUDGET), "--archive", archive]
        with subprocess.Popen([command, "proxy", *options], stdout=subprocess.PIPE, text=True) as proxy:
            try:
                address = proxy.stdout.readline().split()[-1]
                with clients.build("anthropic", address, False, timeout=120) as client:
                    client.messages.create(**body | {"model": MODEL, "max_tokens": 100})
            finally:
                proxy.terminate()
    (request,) = server.requests
    assert request.prompt.images and request.usage.input_tokens <= BUDGET
    return f"proxy: {len(request.prompt.images)} frames, {request.usage.input_tokens:,} tokens"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--source", choices=SOURCES, action="append")
    options = parser.parse_args()
    # With it, the installed command would run the checkout's code.
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):
        folder = Path(temporary)
        addresses = built(options.python, folder)
        for name in options.source or SOURCES:
            command = environment(options.python, folder / name, f"snapframes @ {addresses[name]}") / "snapframes"
            results = [check_compact(command, "classic"), check_compact(command, "dense"), check_savings(command)]
            environment(options.python, folder / name, f"snapframes[proxy] @ {addresses[name]}")
            for result in (*results, check_proxy(command, f"{name}.db")):
                print(f"{name}, {result}", flush=True)


if __name__ == "__main__":
    main()
