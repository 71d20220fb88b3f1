"""Time and peak memory as the input grows, on awkward input, and from a cold start. Each case is a new process.

    python benchmarks/scaling.py [sizes|plans|awkward|start] [--log FILE] [--against CHECKOUT]

`start` times whole commands, and converts FILE if one is given. `plans` also times another checkout, if one is given.
All parts but `start` need Linux or macOS.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

MODEL = "claude-opus-5"
MILLION = 1_000_000
AWKWARD = {
    "one line": lambda size: "lorem_ipsum,17;" * (size // 15),
    "empty lines": lambda size: "\n" * size,
    "spaces": lambda size: " " * size,
    "combining marks": lambda size: "a" + "\u0301\u0302" * (size // 2),
    "escape codes": lambda size: "\x1b[31mx" * (size // 6),
    "unfinished escape codes": lambda size: "\x1b]8;;\x1b[1;" * (size // 9),
    "carriage returns": lambda size: "a\rb c\r" * (size // 6),
    "brackets and labels": lambda size: "[ [#1 user]" * (size // 11),
    "base64 and addresses": lambda size: ("data:a/b;base64,x://" + "Ab1" * 21) * (size // 83),
}


def history(result_texts):
    from tests.histories import Talk

    talk = Talk().user("Port the parser.")
    for text in result_texts:
        talk.tools(("Bash", {"command": f"make step{talk.calls}"}, text))
    return talk.say("Done.").user("Go on.").body()


def varied(count, chars):
    from tests.histories import output

    rng = random.Random(0)
    lines = output(rng, MILLION).split("\n")
    per_text = max(1, chars * len(lines) // MILLION)
    return ("\n".join(rng.choices(lines, k=per_text)) for _ in range(count))


def measure(job, size, kind):
    """Runs in a process of its own."""
    import resource

    import snapframes

    snapframes.render("warm", MODEL)
    if kind in AWKWARD:
        texts = [AWKWARD[kind](size)]
    else:
        texts = varied(size // 2, 200) if kind == "blocks" else varied(size // 5000, 5000)
    if kind == "emoji":
        # One is enough to make Python hold the whole string in four bytes a character.
        texts = (text + "😀" for text in texts)
    given = "\n".join(texts) if job.startswith("render") else history(texts)
    start = time.perf_counter()
    if job.startswith("render"):
        snapframes.render(given, MODEL, job.split()[1])
    else:
        with tempfile.TemporaryDirectory() as folder:
            compactor = snapframes.Compactor(MODEL, 200_000, Path(folder, "run.db"))
            compactor.plan(given, force=True) if job == "plan" else compactor.compact(given, force=True)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps([seconds, peak / MILLION]))


def run(job, size, kind="", script=__file__):
    done = subprocess.run(
        [sys.executable, script, "--measure", job, str(size), kind], stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def sizes():
    for job in ("render classic", "render dense", "compact"):
        for size in (MILLION, 10 * MILLION, 100 * MILLION):
            seconds, peak = run(job, size)
            allowed = 8 * size / MILLION + 150
            print(f"{job}, {size:,} characters: {seconds:.2f} s, {peak:.0f} MB ({peak / allowed:.2f} of 8x + 150 MB)")
        seconds, peak = run(job, 100 * MILLION, "emoji")
        print(f"{job}, the same with an emoji every 5,000: {seconds:.2f} s, {peak:.0f} MB")


def plans(against):
    for blocks in (5000, 50_000):
        ours = run("plan", blocks, "blocks")[0]
        print(f"plan, {blocks:,} blocks: {ours:.2f} s")
        if against:
            theirs = run("plan", blocks, "blocks", against / "benchmarks" / "scaling.py")[0]
            print(f"  {ours / theirs:.2f} of the other checkout's {theirs:.2f} s")
    # The runs take turns and each pass has the best of three, so that the machine's load favours neither.
    runs = [{turns: later_passes(turns) for turns in (300, 3000)} for _ in range(3)]
    seconds = {turns: list(map(min, *(each[turns] for each in runs))) for turns in (300, 3000)}
    for turns, each in seconds.items():
        print(f"passes after {turns:,} turns: {', '.join(f'{one:.2f}' for one in each)} s")
    print(f"on average {sum(seconds[3000]) / sum(seconds[300]):.2f} times as long")


def later_passes(turns, count=6):
    """The processor time of each of the next passes, for a host that keeps the result and adds 70 rounds to it."""
    import snapframes
    from tests.histories import Talk

    talk, compactor, seconds = Talk().user("Fix it.").rounds(turns, 1000), snapframes.Compactor(MODEL, 60_000), []
    talk.messages = compactor.compact(talk.body()).messages
    for _ in range(count):
        body, began = talk.rounds(70, 1000).body(), time.process_time()
        result = compactor.compact(body)
        seconds.append(time.process_time() - began)
        assert result.report.compacted
        talk.messages = result.messages
    return seconds


def awkward():
    for kind in AWKWARD:
        for job in ("render classic", "compact"):
            (small, _), (large, peak) = run(job, MILLION // 2, kind), run(job, 5 * MILLION, kind)
            print(f"{kind}, {job}: 5 MB in {large:.2f} s and {peak:.0f} MB, {large / small:.1f} times a tenth of it")


def start(log):
    with tempfile.TemporaryDirectory() as folder:
        commands = {"python alone": ["-c", "pass"], "import": ["-c", "import snapframes"]}
        commands["--help"] = ["-m", "snapframes", "--help"]
        if log:
            options = ["--model", MODEL, "--budget", "60000", "--force", "--out", str(Path(folder, "out.json"))]
            commands[f"compact {log.stat().st_size / MILLION:.1f} MB"] = [
                "-m",
                "snapframes",
                "compact",
                str(log),
                *options,
            ]
        # An installed package has its bytecode, so the first run may write it even where the machine says not to.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        for name, arguments in commands.items():
            seconds = []
            for _ in range(7):
                began = time.perf_counter()
                subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
                seconds.append(time.perf_counter() - began)
            print(f"{name}: {min(seconds) * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("sizes", "plans", "awkward", "start"), nargs="?")
    parser.add_argument("--log", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        job, size, kind = arguments.measure
        return measure(job, int(size), kind)
    for name, part in (
        ("sizes", sizes),
        ("plans", lambda: plans(arguments.against)),
        ("awkward", awkward),
        ("start", lambda: start(arguments.log)),
    ):
        if arguments.part in (None, name):
            part()


if __name__ == "__main__":
    main()
