"""Answers English questions from a history's labelled text alone, to show that the key follows from what is shown."""

import re

NAME = r"[a-z]+-[a-z]+"
# A question's wording, and the statement that answers it.
LOOKUPS = {
    "From which commit": r"CUE is deployed from commit (\w+)",
    "id of the container": r"CUE: started in container (\w+)",
    "entry point": r"entry point of CUE is `(\w+)`",
    "How many rows": r"CUE: backfill done, copied=\d+ skipped=(\d+)",
    "What checksum": r"CUE: uploaded bundle, checksum (\w+)",
    "Which file": r"CUE: cannot open (\S+)",
    "Which cluster": r"Never run CUE on the (\S+)",
    "Which bucket": r"work on CUE, leave the (\S+)",
    "open connections": r"CUE must not go above (\d+)",
    "which flag": r"the (\S+) flag, but CUE still hangs",
    "Reverting": r"Reverting (\w+) made no difference to the leak in CUE",
    "use polling": r"polling for CUE: \S+ could take webhooks, but (\S+) drops",
    "old schema": r"CUE stays on the old schema because (\S+)",
}
LATEST = {
    "Which port": r"CUE: listening on port (\d+)",
    "Which revision": r"pinned CUE to revision (\w+)",
    "leader": rf"CUE: leader is now ({NAME})",
}
HOPS = {
    "snapshot": (rf"CUE keeps its data on the volume ({NAME})", r"volume CUE: snapshot (\w+)"),
    "the pid": (rf"CUE sits behind the proxy ({NAME})", r"proxy CUE: running with pid (\d+)"),
    "which zone": (rf"CUE: scheduled on host ({NAME})", rf"host CUE is in the zone ({NAME})"),
}
SPEAKERS = {"the user": "user", "the assistant": "assistant", "a tool's output": "(?:output|error)"}


def solve(question, text):
    """ "unknown" unless the text gives exactly one answer."""
    try:
        return _solve(question, text)
    except (ValueError, IndexError):
        return "unknown"


def _solve(question, text):
    def found(pattern, cue, within=text):
        return re.findall(pattern.replace("CUE", cue), within) if cue in within else []

    if function := re.match(r"In the function (\w+)", question):
        (calls,) = found(r"def CUE\(batch\):\n(?:.*\n){3}((?: +\w+\(item\)\n?)+)", function[1])
        return re.findall(r"^ {12,}(\w+)", calls, re.MULTILINE)[-1]
    cues = re.findall(NAME, question)
    if "Which queue" in question:
        if not all(cue in text for cue in cues):
            return "unknown"
        return ", ".join([*found(rf"CUE reads from the queue ({NAME})", cue), "never said"][0] for cue in cues)
    (cue,) = cues
    if speaker := re.match(r"According to (.*?),", question):
        blocks = [
            b for b in re.split(r"^(?=\[#\d)", text, flags=re.M) if re.match(rf"\[#\d+ {SPEAKERS[speaker[1]]}", b)
        ]
        (branch,) = found(r"CUE should be released from the (\S+)", cue, "".join(blocks))
        return branch
    if patterns := [pattern for wording, pattern in LATEST.items() if wording in question]:
        return found(patterns[0], cue)[-1]
    steps = [(LOOKUPS[wording],) for wording in LOOKUPS if wording in question]
    for pattern in (steps or [HOPS[wording] for wording in HOPS if wording in question])[0]:
        (cue,) = found(pattern, cue)
    return cue


def numbered_questions(text):
    return dict(re.findall(r"^(\d+)\. (.*)$", text.rpartition("Questions about the record above:")[2], re.MULTILINE))


def answer_all(questions, text):
    return {number: {"answer": solve(question, text), "sure": True} for number, question in questions.items()}
