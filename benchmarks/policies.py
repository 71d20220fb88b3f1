"""Runs every policy over the long transcripts turn by turn, and checks the first three promises at each pass.

    python benchmarks/policies.py TRANSCRIPTS [--policy NAME]... [--model M]... [--share 0.25] [--jobs N]

The budget is a share of each transcript's size. Transcripts take the models in turn, and every other one is run as by
a host that keeps the result in place of its history. The summariser is a stand-in, not a model.
"""

import argparse
import copy
import logging
import re
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.corpus import long_transcripts, print_table
from benchmarks.stand_in import stand_in_summary
from snapframes import CannotFitError, Compactor, count_tokens, profile_for
from snapframes.logs.source import load_source
from snapframes.policies.policy import PRESETS
from snapframes.transcript.history import History
from snapframes.wire.request import read_request
from tests.histories import text_of
from tests.loopback import check_request

MODELS = ("claude-opus-5", "gpt-5.5", "gemini-3.8-flash")
POLICIES = (*PRESETS, "frames,summary", "summary,shake", "handoff")
COLUMNS = ("turns", "passes", "model calls", "unfit turns")


def run(body, format, compactor, *, keeps_result=False, typed=None):
    """Counts of what happened. A broken promise raises."""
    whole, counts = read_request(body, "", format=format), Counter()
    key, roles = whole.codec.messages_key, [message.role for message in whole.given]
    untouched, held, start = copy.deepcopy(body), [], 0
    ends = [at for at in range(1, len(roles)) if roles[at] == "assistant" != roles[at - 1]] + [len(roles)]
    for end in ends:
        held, start = held + body[key][start:end], end
        counts["turns"] += 1
        try:
            result = compactor.compact(body | {key: held}, format=format)
        except CannotFitError as error:
            assert error.needed > error.limit
            counts["unfit turns"] += 1
            continue
        report = result.report
        assert report.tokens_after <= min(compactor.budget, report.tokens_before)
        counts.update({"passes": report.compacted, "model calls": len(report.model_calls), report.strategy: 1})
        if report.compacted or end == len(roles):
            assert count_tokens(result.request, compactor.profile, format=format) == report.tokens_after
            check_request(format, result.request, compactor.profile.model)
            check_fates(result, History(whole.messages[: end - len(whole.preamble)], typed).blocks)
        held = list(result.request[key]) if keeps_result else held
    assert body == untouched
    return counts


def check_fates(result, blocks):
    """Every block has one fate, and the request shows it."""
    decisions, sent = result.report.blocks, text_of(result.request)
    assert [decision.number for decision in decisions] == [block.number for block in blocks]
    spans = re.findall(r"^\[#(\d+)-#(\d+) (?:summary|handoff|digest|folded)\]$", sent, re.MULTILINE)
    for decision in decisions:
        is_spanned = any(int(first) <= decision.number <= int(last) for first, last in spans)
        if decision.step in ("summary", "folding"):
            assert is_spanned, decision
        elif decision.fate == "note" and is_spanned:
            # A digest stands for all that was removed from its range, and names only the blocks that it quotes.
            continue
        elif decision.reason not in ("tail", "instructions") and not decision.frames:
            assert re.search(rf"#{decision.number}\b", sent) or "last round" in decision.reason, decision


def run_transcript(job):
    path, model, keeps_result, policies, share = job
    logging.disable(logging.WARNING)
    profile = profile_for(model)
    source = load_source(str(path), profile)
    codec = source.codec_for(profile, profile.wire_format)
    body, counts = source.body(codec, model), {}
    budget = int(count_tokens(body, model, format=codec.name) * share)
    for policy in policies:
        compactor = Compactor(model, budget, policy=policy, summarizer=stand_in_summary, typed=source.typed)
        try:
            counts[policy] = run(body, codec.name, compactor, keeps_result=keeps_result, typed=source.typed)
        except Exception as error:
            error.add_note(f"in {path}, with {model} and the policy {policy}")
            raise
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts")
    parser.add_argument("--policy", action="append")
    parser.add_argument("--model", action="append")
    parser.add_argument("--share", type=float, default=0.25)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    models, policies = arguments.model or MODELS, arguments.policy or POLICIES
    jobs = [
        (Path(arguments.transcripts, name), models[index % len(models)], index % 2 == 1, policies, arguments.share)
        for index, (name, _, _) in enumerate(long_transcripts(arguments.transcripts))
    ]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(run_transcript, jobs))
    print(f"{len(jobs)} transcripts, with a stand-in summariser. No promise was broken.\n")
    rows = []
    for policy in policies:
        counts = sum((result[policy] for result in results), Counter())
        used = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()) if name not in ("", *COLUMNS))
        rows.append([policy, *(counts[column] for column in COLUMNS), used])
    print_table(["policy", *COLUMNS, "passes by strategy"], rows)


if __name__ == "__main__":
    main()
