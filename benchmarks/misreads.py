"""How often the misread check raises a false alarm, how many misreads it catches, and how long it takes.

    python -m benchmarks.misreads replay LOG... [--budget 0.2]
    python -m benchmarks.misreads readers RESULTS... [--quizzes FOLDER]
    python -m benchmarks.misreads speed LOG...

replay:  each log is compacted turn by turn. Its agent saw everything as text, so any alarm at its calls is false. After
         each pass, misreads of one or two look-alike characters are planted in what only the frames show.
readers: the wrong answers in the results of `snapframes bench grade`, each put in a call against the history it read.
speed:   the logs' own calls, and planted misreads, against a million characters of those logs in frames.

With --show, each false alarm and each miss is printed. Those quote the logs.
"""

import argparse
import logging
import random
import re
import statistics
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from benchmarks.corpus import print_table
from snapframes import Compactor, count_tokens, profile_for
from snapframes.bench.conditions import PRODUCT
from snapframes.bench.marking import Verdict, marks
from snapframes.bench.readings import load_readings
from snapframes.bench.suites.question import COPY, NATURAL, NEXT_STEP
from snapframes.bench.suites.quiz import load_quizzes
from snapframes.bench.suites.suite import CODEC, GENERATED, generated_suite
from snapframes.compaction.verifying import Verifier
from snapframes.logs.source import load_source
from snapframes.misreads.sight import file_lines
from snapframes.replay.turns import replayed
from snapframes.transcript.history import History
from snapframes.transcript.message import Transcript
from snapframes.transcript.parts import arguments_object
from snapframes.wire.convert import request_body
from snapframes.wire.request import read_request
from tests.histories import Talk

PROFILE = profile_for("claude-fable-5")
PAIRS = "l1 lI 1I il O0 o0 S5 B8 Z2 b6 g9 gq ce ao uv nh ft 38 68 08 17 56 m/rn d/cl"
SWAPS = [
    way for pair in PAIRS.split() for two in [pair.split("/") if "/" in pair else pair] for way in (two, two[::-1])
]
KINDS = {
    "hash": r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}\b",
    "number": r"(?<![\w.-])[1-9]\d{4,}(?![\w.-])",
    "path": r"[\w.-]+(?:/[\w.-]+)*/[\w-]+\.[a-z]{1,4}\b",
    "name": r"\b[A-Za-z][a-z]+(?:[A-Z][a-z]+|_[a-z]+)+\b",
    "quoted line": r"(?m)(?:^ *\d+[\t→]|^)[ \t]*([A-Za-z][^\n]{19,119}\S)$",
}
PLANTED_OF_EACH_KIND = 4
SHOWN = ("dense", "gist", "denser", PRODUCT)
MILLION = 1_000_000


def using(text, *, is_quote):
    """Return a call that uses the text: as what an edit replaces, or in a command."""
    arguments = {"old_string": text, "new_string": ""} if is_quote else {"command": f"show {text}"}
    return {"type": "tool_use", "id": "toolu_1", "name": "Edit" if is_quote else "Bash", "input": arguments}


def as_call(part):
    return {"type": "tool_use", "id": part.call_id, "name": part.tool, "input": arguments_object(part.arguments)}


def body_of(path):
    source = load_source(path, PROFILE)
    return source.body(source.codec_for(PROFILE, CODEC.name), PROFILE.model), source.typed


def swapped(rng, text, count):
    """Return the text with so many of its characters swapped for look-alikes, or None if it has too few."""
    places = {
        found.start(): (old, new) for old, new in rng.sample(SWAPS, len(SWAPS)) for found in re.finditer(old, text)
    }
    if len(places) < count:
        return None
    for place in sorted(rng.sample(sorted(places), count), reverse=True):
        old, new = places[place]
        text = text[:place] + new + text[place + len(old) :]
    return text


def planted(rng, blocks, report, count):
    """Yield (kind, errors, right, wrong). The right text is in frames alone, and the wrong text nowhere."""
    fates = list(zip(blocks, report.blocks, strict=False))
    drawn = "\n".join(block.text for block, decision in fates if decision.fate == "frame")
    rest = "\n".join(block.text for block, decision in fates if decision.fate != "frame")
    for kind, pattern in KINDS.items():
        found = sorted(set(re.findall(pattern, drawn, re.ASCII)))
        unseen = (right for right in rng.sample(found, len(found)) if right not in rest)
        for errors, right in zip([1, 2] * (count // 2), unseen, strict=False):
            wrong = swapped(rng, right, errors)
            if wrong and wrong not in drawn and wrong not in rest:
                yield kind, errors, right, wrong


def is_put_right(misreads, right, wrong):
    """Whether the model would be told a piece of the right text that its own lacks."""
    told = (line.strip() for misread in misreads for line in misread.exact.split("\n"))
    return any((line in right and line not in wrong) or right in line for line in told)


# Left to learn from the planted misreads, the compactor would soon draw less, and leave less to raise a false alarm.
@mock.patch.object(Verifier, "counts", lambda verifier, model: {})
def replay(options):
    rows, caught, tried = [], Counter(), Counter()
    for path in options.files:
        (body, typed), rng, counts = body_of(path), random.Random(0), Counter()
        blocks = History(read_request(body, "", format=CODEC.name).messages, typed).blocks
        budget = int(count_tokens(body, PROFILE, format=CODEC.name) * options.budget)
        compactor = Compactor(PROFILE, budget, typed=typed)
        # It never serves a request, so it knows what a hook in a fresh process would.
        hook = Compactor(PROFILE, archive=compactor.archive)
        for turn in replayed(body, CODEC.name, compactor, now=0):
            if turn.report is None:
                continue
            for call in (as_call(part) for message in turn.reply for part in message.parts if part.is_call):
                alarms = compactor.verify(call)
                counts.update(calls=1, framed=int(turn.report.frames > 0))
                counts.update(alarms=int(bool(alarms)), archive=int(bool(hook.verify(call))))
                if options.show and alarms:
                    print("false alarm:", alarms)
            plants = planted(rng, blocks, turn.report, PLANTED_OF_EACH_KIND) if turn.report.compacted else ()
            for kind, errors, right, wrong in plants:
                call = using(wrong, is_quote=kind == "quoted line")
                is_caught = is_put_right(compactor.verify(call), right, wrong)
                tried[kind, errors] += 1
                caught[kind, errors] += is_caught
                caught[kind, "archive"] += is_put_right(hook.verify(call), right, wrong)
                if options.show and not is_caught:
                    print(f"missed {kind}: {wrong!r} for {right!r}")
        rows.append([Path(path).name, *(counts[key] for key in ("calls", "framed", "alarms", "archive"))])
    rows.append(["all", *map(sum, list(zip(*rows, strict=True))[1:])])
    print_table(["log", "calls", "after frames", "false alarms", "from the archive alone"], rows)
    rows = []
    for title, kinds in [*((kind, [kind]) for kind in KINDS), ("all", KINDS)]:
        shares = (share(caught, tried, kinds, errors) for errors in ([1], [2], [1, 2]))
        rows.append([title, *shares, sum(caught[kind, "archive"] for kind in kinds)])
    print_table(["planted", "one character", "two", "both", "from the archive alone"], rows)


def share(caught, tried, kinds, columns):
    hits, count = (sum(counts[kind, column] for kind in kinds for column in columns) for counts in (caught, tried))
    return f"{hits}/{count} ({hits / count:.0%})" if count else "none"


def all_drawn(body, shape):
    """Return a compactor that has drawn all that it can of a request."""
    body["messages"] += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}]
    compactor = Compactor(PROFILE, 10**9, policy="frames", shape=shape, tail=0, typed_budget=0)
    return compactor, compactor.compact(body, format=CODEC.name, force=True).report


def kind_of(question):
    """Return None for an answer that is a phrase, which no call would have to get exactly right."""
    if question.form == COPY:
        return "copy"
    is_phrase = " " in question.answers[0]
    if question.form == NEXT_STEP and "a line" in question.text:
        return "line"
    if is_phrase or (question.form == NATURAL and question.answers[0].isalpha() and question.answers[0].islower()):
        return None
    return "identifier"


def readers(options):
    suites = {quiz.name: quiz.suite() for quiz in load_quizzes(options.quizzes)} if options.quizzes else {}
    caught, tried = Counter(), Counter()
    for reading in (reading for path in options.files for reading in load_readings(Path(path))):
        shown = PRODUCT if reading.condition.startswith(f"{PRODUCT}@") else reading.condition.partition("+")[0]
        suite = generated_suite(reading.recipe) if reading.recipe.source == GENERATED else suites.get(reading.history)
        if shown not in SHOWN or suite is None:
            continue
        # The check is the same for every shape.
        compactor, _ = all_drawn(request_body(Transcript(suite.messages), CODEC), "gist")
        texts = [text for block in suite.blocks for text in (block.text, "\n".join(file_lines(block.text)))]
        for mark in marks(reading):
            if mark.verdict is not Verdict.WRONG or mark.is_paraphrase or not (kind := kind_of(mark.question)):
                continue
            given, right = mark.given, mark.question.answers[0]
            misreads = compactor.verify(using(given, is_quote=kind != "identifier"))
            # An answer that stands elsewhere in the history was looked up in the wrong place, and is not misread.
            is_nowhere = not any(given.strip() in text for text in texts)
            outcomes = {"alarm": bool(misreads), "told the right text": is_put_right(misreads, right, given)}
            if is_nowhere:
                outcomes["alarm, of those not in the history"] = bool(misreads)
            for outcome, is_met in outcomes.items():
                tried[kind, (shown, outcome)] += 1
                caught[kind, (shown, outcome)] += is_met
            if options.show and not misreads:
                print(
                    f"missed {kind} in {shown}, {'not ' if is_nowhere else ''}in the history: {given!r} for {right!r}"
                )
    kinds, groups = ["copy", "line", "identifier"], [*([shown] for shown in SHOWN), ["dense", "gist"]]
    for outcome in ("alarm", "told the right text", "alarm, of those not in the history"):
        rows = [
            [title, *(share(caught, tried, some, [(shown, outcome) for shown in group]) for group in groups)]
            for title, some in [*((kind, [kind]) for kind in kinds), ("all", kinds)]
        ]
        print_table([outcome, *map(" and ".join, groups)], rows)


def speed(options):
    talk, calls, chars = Talk().user("Look around."), [], 0
    for path in options.files:
        blocks = History(load_source(path, PROFILE).transcript.messages).blocks
        calls += [as_call(block.part) for block in blocks if block.part.is_call]
        # Only each log's first part is drawn, so that its later calls hold names that are new.
        for block in blocks[: len(blocks) // 3]:
            if block.part.is_result and chars < 1.05 * MILLION:
                talk.tools(("Bash", {"command": "look"}, block.text))
                chars += len(block.text)
    body = talk.body()
    compactor, report = all_drawn(body, "gist")
    blocks = History(read_request(body, "", format=CODEC.name).messages).blocks
    plants = planted(random.Random(0), blocks, report, 40)
    wrong = [using(text, is_quote=kind == "quoted line") for kind, _, _, text in plants]
    print(f"{sum(use.chars for use in report.shapes.values()):,} characters in {report.frames} frames.\n")

    def timed(call):
        # An agent makes a request before each call, which must not leave the check with its work done.
        compactor.compact(body, format=CODEC.name)
        clock, cpu = time.perf_counter(), time.process_time()
        compactor.verify(call)
        return (time.perf_counter() - clock) * 1000, (time.process_time() - cpu) * 1000

    rows = []
    for title, some in (("the first, which indexes", wrong[-1:]), ("real calls", calls), ("planted misreads", wrong)):
        clock, cpu = map(sorted, zip(*map(timed, some), strict=True))
        figures = statistics.median(clock), statistics.median(cpu), cpu[len(cpu) * 95 // 100], cpu[-1]
        rows.append([title, len(some), *(f"{figure:.1f}" for figure in figures)])
    print_table(["", "calls", "median ms", "median CPU ms", "95th percentile CPU", "slowest CPU"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("replay", "readers", "speed"))
    parser.add_argument("files", nargs="+")
    parser.add_argument("--budget", type=float, default=0.2, help="A share of each log's tokens.")
    parser.add_argument("--quizzes", type=Path, help="The quizzes that the results were read from.")
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    logging.getLogger("snapframes").setLevel(logging.ERROR)
    {"replay": replay, "readers": readers, "speed": speed}[arguments.part](arguments)
