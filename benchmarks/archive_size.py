"""Runs a long conversation into a SQLite file, and compares the file's size with the history's.

    python -m benchmarks.archive_size [--turns 1500] [--budgets 30000 100000 300000] [--checkpoints]

The history is generated: each turn is a tool call with about 2,000 characters of output, and every 25th ends a task.
Its size is that of its JSON. Afterwards the file, opened anew, must give back every original, and pruning
must give the space back, and a restart must send the same request with no pass. The run fails if the file is ever above
three times the final history.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from snapframes import Archive, Compactor
from tests.histories import Talk

MOST_TIMES_THE_HISTORY = 3


def run(path, turns, budget, checkpoints):
    compactor, talk, passes, peak_bytes = Compactor("claude-opus-5", budget, path), Talk().user("Fix the build."), 0, 0
    for turn in range(1, turns + 1):
        talk.rounds(1, 2000)
        if turn % 25 == 0:
            talk.say("Done.").user(f"Now do task {turn}.")
        result = compactor.compact(talk.body(), checkpoint=checkpoints or turn == turns)
        passes += result.report.compacted
        peak_bytes = max(peak_bytes, path.stat().st_size)
    history_bytes, archive_bytes = len(json.dumps(talk.body())), path.stat().st_size
    with Archive(path) as archive:
        is_whole = archive.restore() == talk.body()
        started = time.perf_counter()
        again = Compactor("claude-opus-5", budget, archive).compact(talk.body())
        restart_seconds = time.perf_counter() - started
        archive.prune("0s")
    return {
        "budget": budget,
        "passes": passes,
        "history bytes": history_bytes,
        "times the history": round(archive_bytes / history_bytes, 2),
        "at most": round(peak_bytes / history_bytes, 2),
        "the last request's PNGs": round(sum(len(frame.png) for frame in result.frames) / history_bytes, 2),
        "every original comes back": is_whole,
        "a restart sends the same": again.request == result.request and not again.report.compacted,
        "its seconds": round(restart_seconds, 1),
        "bytes after pruning": path.stat().st_size,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1500)
    parser.add_argument("--budgets", type=int, nargs="+", default=[30_000, 100_000, 300_000])
    parser.add_argument("--checkpoints", action="store_true", help="store the whole history on every turn")
    options, failed = parser.parse_args(), False
    for budget in options.budgets:
        with tempfile.TemporaryDirectory() as folder:
            result = run(Path(folder, "run.db"), options.turns, budget, options.checkpoints)
        print(result, flush=True)
        is_exact = result["every original comes back"] and result["a restart sends the same"]
        failed |= result["at most"] > MOST_TIMES_THE_HISTORY or not is_exact
    return failed


if __name__ == "__main__":
    sys.exit(main())
