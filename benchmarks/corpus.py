"""Real transcripts for the benchmarks: any folder of logs that snapframes reads, one subfolder per format."""

import re
from pathlib import Path

from snapframes import profile_for
from snapframes.logs.source import load_source
from snapframes.transcript.history import History

LONG_CHARS = 100_000
_IDEOGRAPH = re.compile("[\u3040-\u9fff]")


def long_transcripts(folder, *, english_only=False):
    """(name, source, blocks) for each transcript of 100,000 characters or more."""
    for path in sorted(Path(folder).glob("*/*")):
        source = load_source(str(path), profile_for("claude-opus-5"))
        blocks = History(source.transcript.messages).blocks
        text = "".join(block.text for block in blocks)
        is_english = len(_IDEOGRAPH.findall(text)) < len(text) / 200
        if len(text) >= LONG_CHARS and (is_english or not english_only):
            yield f"{path.parent.name}/{path.name}", source, blocks


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
