"""A stand-in for a summariser, for benchmarks that have no model. It copies lines: it is not a model's summary.

It fills the length that it is asked for, so a policy's sizes, passes and cache rewrites are realistic. Nothing about
the quality of summaries can be learnt from it.
"""

import re

from snapframes.summary.prompts import MATERIAL_ENDING

_CHARS_PER_WORD = 4


def stand_in_summary(prompt):
    words = re.search(r"Use at most (\d+) words\.", prompt)
    lines = prompt[words.end() :].partition("\n")[2].removesuffix(MATERIAL_ENDING).split("\n")
    lines = [line[:100] for line in (line.strip() for line in lines) if line and line.isascii() and line[0] != "["]
    room = int(words[1]) * _CHARS_PER_WORD
    step = max(1, sum(map(len, lines)) // room)
    return "\n".join(["Stand-in summary, made of copied lines.", *lines[::step]])[:room]
