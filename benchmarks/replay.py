"""Replays real transcripts with the code of `snapframes savings`, under other settings. It is a simulation.

    python benchmarks/replay.py TRANSCRIPTS [window|cost] [--model M]... [--policy NAME]...
    python benchmarks/replay.py TRANSCRIPTS check

window: the budget leaves a quarter of each long transcript's history, and the tail is a quarter of that.
cost:   the budget is the model's window, and only the cost trigger starts a pass.
check:  with no compaction, compares the simulation with the usage that the logs record, each on its own model.
"""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from corpus import long_transcripts, print_table
from stand_in import stand_in_summary

from snapframes import Trigger, profile_for
from snapframes.logs.source import load_source
from snapframes.replay.runs import runs_of
from snapframes.replay.savings import Figures, check_of, error_in, pooled_check, simulated

MODELS = ("claude-opus-5", "gemini-3.8-flash", "gpt-5.5")
# Prices change with the date. This is that of logs without times.
NOW = datetime(2026, 12, 25, tzinfo=UTC).timestamp()
NONE, SHAKING = "no compaction", "shaking alone"
WINDOW_CONDITIONS = {
    SHAKING: {"max_frames": 0},
    "default": {},
    "classic": {"shape": "classic"},
    "dense": {"shape": "dense"},
}


def replay_transcript(model, mode, policies, path):
    logging.disable(logging.WARNING)
    runs = list(runs_of(load_source(path), profile_for(model), overrides=True, now=NOW))

    def replay(settings, **options):
        return Figures.pooled(simulated(run, settings, **options)[0] for run in runs)

    figures = {NONE: replay(None)}
    if mode == "window":
        fixed = max(run.omitted.fixed_tokens for run in runs)
        room = (figures[NONE].peak_tokens - fixed) // 4
        for name, settings in WINDOW_CONDITIONS.items():
            figures[name] = replay({"budget": fixed + room, "tail": room // 4, **settings})
        for policy in policies:
            settings = {"budget": fixed + room, "policy": policy, "summarizer": stand_in_summary}
            figures[f"policy {policy}"] = replay(settings)
    else:
        for shape in ("classic", "dense"):
            settings = {"shape": shape, "trigger": Trigger(cost=True)}
            figures[f"{shape}, true horizon"] = replay(settings, knows_turns_left=True)
            figures[f"{shape}, default horizon"] = replay(settings)
    return figures


def report(model, results):
    pooled = {condition: Figures.pooled(result[condition] for result in results) for condition in results[0]}
    rows = []
    for condition, total in pooled.items():
        worst = max(result[condition].dollars / result[NONE].dollars - 1 for result in results)
        row = [condition, f"${total.dollars:.2f}", f"{total.dollars / pooled[NONE].dollars - 1:+.0%}", f"{worst:+.1%}"]
        row += [f"{total.peak_tokens:,}", f"{total.passes} ({total.rewrites})", total.unfit_turns]
        rows.append([*row, f"{total.in_sight:.0%}"])
    headings = [model, "bill", "change", "worst", "peak tokens", "passes (rewrites)", "unfit turns", "in sight"]
    print_table(headings, rows)


def by_times_alone(run):
    """Return the run with nothing of what its log says of cache hits, so that only the cache's lifetime decides."""
    calls = [replace(call, cache_was_warm=None, cold_cache_tokens=0, cache_lag_tokens=0) for call in run.calls]
    return replace(run, calls=calls)


def check(folder):
    checks = {}
    for path in sorted(Path(folder).glob("*/*")):
        source = load_source(str(path))
        if source.model and any(reply.usage for reply in source.replies):
            runs = list(runs_of(source, profile_for(source.model), overrides=False, now=NOW))
            checks[f"{path.parent.name}/{path.name}"] = [
                pooled_check([check_of(run, simulated(run, None)[1]) for run in each])
                for each in (runs, map(by_times_alone, runs))
            ]
    checks[f"all {len(checks)}"] = [pooled_check(column) for column in zip(*checks.values(), strict=True)]
    rows = []
    for name, (full, blind) in checks.items():
        errors = error_in(full, "input_tokens"), error_in(full, "dollars"), error_in(blind, "dollars")
        recorded = full["turns"], f"{full['recorded_input_tokens']:,}", f"${full['recorded_dollars']:.2f}"
        rows.append([name, *recorded, *(f"{error:+.1%}" for error in errors)])
    print_table(["log", "turns", "input tokens", "bill", "error in tokens", "in dollars", "by times alone"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts")
    parser.add_argument("mode", choices=("window", "cost", "check"), nargs="?", default="window")
    parser.add_argument("--model", action="append")
    parser.add_argument("--policy", action="append", default=[])
    arguments = parser.parse_args()
    if arguments.mode == "check":
        check(arguments.transcripts)
        return
    paths = [str(Path(arguments.transcripts, name)) for name, _, _ in long_transcripts(arguments.transcripts)]
    print(f"A simulation over {len(paths)} transcripts.\n")
    with ProcessPoolExecutor() as pool:
        for model in arguments.model or MODELS:
            report(model, list(pool.map(partial(replay_transcript, model, arguments.mode, arguments.policy), paths)))


if __name__ == "__main__":
    main()
