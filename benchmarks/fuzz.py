"""Mutates sample transcripts, and takes each through reading, conversion, counting and compaction.

    python benchmarks/fuzz.py --cases 20000 --seed 1 [FILE ...]

Only a SnapframesError may come out. The first case of each other kind of failure is saved, and the exit status is 1.
A case depends only on the seed, its number and the samples.
"""

import argparse
import contextlib
import copy
import gzip
import json
import logging
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import snapframes
from snapframes.logs.source import load_source
from snapframes.profiles.resolve import profile_for
from snapframes.transcript.json_values import bytes_as_base64
from snapframes.wire.formats import CODECS

SAMPLES = Path(__file__).parent.parent / "tests" / "logs" / "samples"
MODELS = dict(zip(CODECS, ("claude-opus-5", "gpt-5.5", "gpt-5.5", "gemini-3.8-flash", "claude-opus-5"), strict=True))
ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 10**30, float("nan"), "", " ", "\0", "\ud83d", "\x1b[31m", "e\u0301" * 50, "日本語 😀"),
    *([], {}, [None], [[]], [{}], {"": None}, ["text"], {"type": "text"}, {"type": None}, "{", '{"a": ' * 400),
    *("data:image/png;base64,", "data:image/png;base64,@@@", "data:;base64,AAAA", "[snapframes]", "http://"),
)
ODD_BYTES = (
    b"\n",
    b"\r",
    b"\0",
    b'"',
    b"\\",
    b"{",
    b"}",
    b"[",
    b",",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\\ud800",
    b"9" * 5000,
)
# Long enough that a pass has something to frame and to shake.
LONG_TEXT = "".join(f"{number}: total = price * count  # src/shop_{number}.py\n" for number in range(150))
SLOW_SECONDS = 5


def places(value):
    """Every (container, key) in a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated_value(value, donor, rng):
    """`donor` lends keys and values, which reaches the branches that a sample does not take."""
    value = copy.deepcopy(value)
    if rng.random() < 0.5:
        for holder, key in list(places(value)):
            if isinstance(holder[key], str) and " " in holder[key] and "{" not in holder[key] and rng.random() < 0.6:
                holder[key] += LONG_TEXT
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        if not (found := list(places(value))):
            break
        holder, key = rng.choice(found)
        lender, lent_key = rng.choice(list(places(donor)))
        lent = copy.deepcopy(lender[lent_key])
        match rng.randrange(6):
            case 0:
                del holder[key]
            case 1:
                holder[key] = lent
            case 2 if isinstance(holder, dict):
                holder[str(lent_key)] = lent
            case 2 | 3 if isinstance(holder, list):
                holder.insert(rng.randrange(len(holder)), copy.deepcopy(holder[key]))
            case _:
                holder[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return value


def mutated_bytes(data, rng):
    if rng.random() < 0.2:
        data = gzip.compress(data, mtime=0) if rng.random() < 0.5 else data.decode().encode("utf-16")
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = rng.choice((start, start + 1, start + rng.randrange(80), len(data)))
        data = data[:start] + rng.choice((b"", data[start:end] * 2, rng.choice(ODD_BYTES))) + data[end:]
    return data


def parsed(data):
    """The records of a sample, or None if it is not JSON."""
    for texts in ([data], data.splitlines()):
        with contextlib.suppress(ValueError, RecursionError):
            return [json.loads(text) for text in texts]
    return None


def make_case(samples, rng):
    data, records = rng.choice(samples)
    if records is None or rng.random() < 0.15:
        return mutated_bytes(data, rng)
    donor = rng.choice([records, rng.choice(samples)[1] or records])
    return "".join(json.dumps(record) + "\n" for record in mutated_value(records, donor, rng)).encode()


def count_and_compact(history, model, format, rng, **settings):
    tokens = snapframes.count_tokens(history, model, format=format)
    compactor = snapframes.Compactor(model, max(1000, int(tokens * rng.uniform(0.2, 1.1))), **settings)
    compactor.compact(compactor.compact(history, format=format).request, format=format)


def run_case(path, rng, reached):
    format = rng.choice(list(CODECS))
    # The library is given requests that no reader has looked at.
    with contextlib.suppress(snapframes.SnapframesError):
        for history in (parsed(path.read_bytes()) or ())[:1]:
            count_and_compact(history, MODELS[format], None, rng)
            reached["compacted by the library alone"] += 1
    with contextlib.suppress(snapframes.SnapframesError):
        source = load_source(str(path), profile_for(MODELS[format]), skip_broken=rng.random() < 0.3)
        reached["read"] += 1
        bodies = {name: source.body(codec, MODELS[name]) for name, codec in CODECS.items()}
        # Converse takes files as bytes.
        json.dumps(bodies, allow_nan=False, default=bytes_as_base64)
        source.replies_in(bodies[format], CODECS[format])
        for stretch in source.as_sent() if source.compactions else ():
            stretch.replies_in(stretch.body(CODECS[format], MODELS[format]), CODECS[format])
        reached["converted"] += 1
        count_and_compact(bodies[format], MODELS[format], format, rng, typed=source.typed)
        reached["compacted"] += 1


def kind_of(error):
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if "snapframes" in Path(frame.filename).parts
    ]
    place = f"{Path(frames[-1].filename).name}, {frames[-1].name}" if frames else "the output"
    return f"{type(error).__name__} in {place}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="small transcripts to mutate, instead of the samples")
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=600, help="stop after this long, even with cases left")
    options = parser.parse_args()
    logging.getLogger("snapframes").setLevel(logging.ERROR)

    samples = [(data, parsed(data)) for data in map(Path.read_bytes, options.files or sorted(SAMPLES.glob("[a-z]*")))]
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    path, deadline = folder / "case", time.monotonic() + options.seconds
    reached, failures = Counter(), Counter()
    for number in range(options.cases):
        if time.monotonic() > deadline:
            break
        rng, started = random.Random(f"{options.seed} {number}"), time.process_time()
        path.write_bytes(make_case(samples, rng))
        reached["cases"] += 1
        try:
            run_case(path, rng, reached)
            if time.process_time() - started > SLOW_SECONDS:
                raise TimeoutError(f"a case took over {SLOW_SECONDS} seconds")
        except Exception as error:
            failures[kind := kind_of(error)] += 1
            if failures[kind] == 1:
                saved = path.rename(folder / f"case-{number}")
                saved.with_suffix(".txt").write_text(traceback.format_exc(), "utf-8", "backslashreplace")
                print(f"{kind}: {ascii(error)[:120]} ({saved})", flush=True)
    path.unlink(missing_ok=True)
    if not failures:
        folder.rmdir()
    print(", ".join(f"{count:,} {stage}" for stage, count in reached.items()))
    print(f"{failures.total():,} failures of {len(failures)} kinds")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
