"""How much of each long English transcript is still in sight after one pass with the defaults of `compact`.

python benchmarks/one_pass.py TRANSCRIPTS [--model M] [--share 0.2] [--recall-tool] [--goes-on]

With --goes-on the pass is an agent's, which leaves room for later turns.
"""

import argparse
import logging
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.corpus import long_transcripts, print_table
from snapframes import Compactor, count_tokens, profile_for

LEAST_TOKENS = 80_000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts")
    parser.add_argument("--model", default="claude-opus-5")
    parser.add_argument("--share", type=float, default=0.2)
    parser.add_argument("--recall-tool", action="store_true")
    parser.add_argument("--goes-on", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    profile, rows, chars, lost = profile_for(arguments.model), [], 0, 0
    for name, source, _ in long_transcripts(arguments.transcripts, english_only=True):
        body = source.body(source.codec_for(profile, profile.wire_format), profile.model)
        if (size := count_tokens(body, profile)) < LEAST_TOKENS:
            continue
        tail = None if arguments.goes_on else "fill"
        compactor = Compactor(profile, int(size * arguments.share), typed=source.typed, tail=tail)
        if arguments.recall_tool:
            body["tools"] = [*body.get("tools", ()), compactor.recall_tool()]
        report = compactor.plan(body)
        whole = sum(block.chars for block in report.blocks)
        chars, lost = chars + whole, lost + report.lost_chars
        rows.append(
            [name, f"{size:,}", f"{report.tokens_after / report.budget:.0%}", f"{1 - report.lost_chars / whole:.1%}"]
        )
    print_table(
        ["transcript", "tokens", "of the budget", "in sight"], [*rows, ["pooled", "", "", f"{1 - lost / chars:.1%}"]]
    )


if __name__ == "__main__":
    main()
