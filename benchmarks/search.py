"""How often a search for a misread hash finds its block first, and how long a search takes.

    python -m benchmarks.search [--chars 10000000] [--queries 1000] [--transcripts FOLDER]

The text is generated tool output in which a third of the blocks are lists of commits, digests and ids. With
`--transcripts`, the searches are also run on the real text there, for the hashes that it holds.
"""

import argparse
import random
import re
import statistics
import string
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

from snapframes import Archive, Compactor, InputError, profile_for
from snapframes.logs.source import load_source
from tests.histories import Talk, output, prose

HASH = re.compile(r"\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{12}")


def hash_list(rng, chars):
    forms = (
        lambda: f"{rng.randbytes(6).hex()} {prose(rng, 40)}",
        lambda: f"commit {rng.randbytes(20).hex()}",
        lambda: f"Digest: sha256:{rng.randbytes(32).hex()}",
        lambda: f"request {uuid.UUID(bytes=rng.randbytes(16))} took {rng.randrange(900)} ms",
    )
    return "\n".join(rng.choice(forms)() for _ in range(chars // 55 + 1))


def generated_texts(rng, chars):
    while chars > 0:
        text = rng.choice((output, output, hash_list))(rng, rng.randrange(500, 6000))
        chars -= len(text)
        yield text


def real_texts(folder, chars):
    profile, texts = profile_for("claude-opus-5"), {}
    for path in sorted(path for path in Path(folder).glob("*/**/*") if path.is_file()):
        try:
            messages = load_source(str(path), profile).transcript.messages
        except InputError:
            continue
        texts |= dict.fromkeys(part.text for m in messages for part in m.parts if part.kind != "reasoning")
    for text in texts:
        if chars > 0:
            chars -= len(text)
            yield text


def fill(location, texts):
    talk = Talk().user("Look around.")
    for text in texts:
        talk.tools(("Bash", {"command": "look"}, text))
    compactor = Compactor(talk.model, 190_000, location, max_frames=0)
    compactor.compact(talk.body(), checkpoint=True)
    return compactor.archive


def misread(rng, text, errors):
    """Mostly another hex digit; sometimes a letter that is none, a character dropped, or one doubled."""
    characters = list(text)
    for place in rng.sample(range(len(text)), errors):
        other = rng.choice([digit for digit in string.hexdigits[:16] if digit != text[place]])
        characters[place] = rng.choices((other, rng.choice("OlSZg"), "", text[place] * 2), (7, 1, 1, 1))[0]
    return "".join(characters)


def misreadings(archive, rng, count, errors):
    """Pairs of a hash in the archive and a misreading of it."""
    hashes = sorted({found for block in archive.recall().blocks for found in HASH.findall(block.text)})
    return [(right, misread(rng, right, errors)) for right in rng.choices(hashes, k=count)]


def found_first(archive, pairs):
    firsts = ((right, archive.search(query)[:1]) for right, query in pairs)
    return sum(right in archive.block(hit.block).text for right, hits in firsts for hit in hits)


def milliseconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


def measure(title, texts, count):
    rng = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        fill(f"{folder}/run.db", texts).close()
        cold = [milliseconds(lambda: Archive(f"{folder}/run.db").search("9f2c41d07b3e")) for _ in range(5)]
        with Archive(f"{folder}/run.db") as archive:
            text = "\n".join(block.text for block in archive.recall().blocks)
            print(f"{title}: {len(text):,} characters, {len(set(HASH.findall(text))):,} different hashes")
            print(f"  first search, with opening and indexing: median {statistics.median(cold):.0f} ms of 5")
            for errors in (1, 2):
                right = found_first(archive, misreadings(archive, rng, count, errors))
                print(f"  {errors} wrong of 12: the right block is first {right} times in {count}")
            lines = [line.strip()[:60] for line in text.split("\n") if len(line.strip()) > 40]
            kinds = {
                "literal hash": [right for right, _ in misreadings(archive, rng, 100, 0)],
                "literal common word": [word for word, _ in Counter(re.findall(r"\w{4,}", text)).most_common(100)],
                "absent hash": [rng.randbytes(6).hex() for _ in range(100)],
                "absent sentence": [f"Nobody wrote {prose(rng, 50)}" for _ in range(100)],
                "near hash": [query for _, query in misreadings(archive, rng, 100, 2)],
                "near line": [misread(rng, line, 2) for line in rng.sample(lines, 100)],
            }
            scan = statistics.median(milliseconds(text.find, query) for query in kinds["absent hash"])
            for kind, queries in kinds.items():
                times = sorted(milliseconds(archive.search, query) for query in queries)
                middle = statistics.median(times)
                print(f"  {kind}: median {middle:.0f} ms ({middle / scan:.1f} x str.find), slowest {times[-1]:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chars", type=int, default=10_000_000)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--transcripts")
    options = parser.parse_args()
    measure("generated", generated_texts(random.Random(0), options.chars), options.queries)
    if options.transcripts:
        measure("real", real_texts(options.transcripts, options.chars), options.queries)
