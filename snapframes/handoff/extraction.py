"""What a handoff can say with no model: all of it is copied from the blocks, none of it inferred."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from snapframes.activity.commands import Run, runs_in, telling_line
from snapframes.activity.files import file_uses
from snapframes.activity.todo import latest_plan
from snapframes.handoff.failures import last_test_runs, standing_failures
from snapframes.handoff.record import Contents, Entry
from snapframes.redaction import Redactor
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_CONSTRAINT = re.compile(
    r"\b(?:never|always|must(?:n't)?|avoid|make sure|should(?: not|n't)|only (?:use|change|edit|touch|modify)"
    r"|no new|(?:leave|keep) .{1,60} (?:as it is|as they are|alone|unchanged|untouched)"
    r"|without (?:changing|touching|modifying|using|breaking))\b"
    r"|(?<!\bI )(?<!\bwe )(?<!\bthey )\b(?:do not|don['’]t)\b|不要|不能|必须|必須|禁止",
    re.IGNORECASE,
)
_LONGEST_CONSTRAINT_CHARS = 400
_CODE = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"https://[\w.-]+/[\w./-]+/(?:pull|issues|merge_requests|releases/tag|actions/runs)/[\w.-]*\w")
_MAKES_LINKS = re.compile(r"\b(?:gh|glab) \w+ create|\bgit push")


def extract(blocks: Sequence[Block], scrub: Redactor = str) -> Contents:
    """Each text is scrubbed whole, before any of it is picked out, so that no secret is cut in two first."""
    typed = [block for block in blocks if block.kind is Kind.USER and block.text.strip()]
    words = [Entry(scrub(block.text), block=block.number) for block in typed]
    first = sum(block.message_index == typed[0].message_index for block in typed)
    runs = list(runs_in(blocks))
    changed, read = _files(blocks, runs)
    said = next((b.text for b in reversed(blocks) if b.kind is Kind.ASSISTANT and b.text.strip()), "")
    plan = latest_plan(blocks)
    tools = Counter(block.tool for block in blocks if block.kind is Kind.CALL)
    return Contents(
        original_goal="\n\n".join(entry.text for entry in words[:first]),
        user_words=tuple(words[first:]),
        constraints=_distinct(Entry(rule, block=entry.block) for entry in words for rule in _constraints(entry.text)),
        state=scrub(said),
        plan=scrub(plan[1]) if plan and plan[1] != said else "",
        files_changed=_distinct(Entry(scrub(path), block=number) for path, number in changed.items()),
        files_read=_distinct(Entry(scrub(path), block=number) for path, number in read.items()),
        tests=tuple(_outcome(run, f"{run.verdict}: ", scrub) for run in last_test_runs(runs)),
        failed_commands=tuple(_outcome(run, "", scrub) for run in standing_failures(runs)),
        artefacts=_distinct(entry for run in runs for entry in _artefacts(run, scrub)),
        tools=tuple(Entry(scrub(tool), f"calls: {count}") for tool, count in reversed(tools.most_common())),
    )


def file_list(blocks: Sequence[Block], most_tokens: int, tokens: Callable[[str], int]) -> str:
    """For after a summary. When room is short, files that were only read go first, and the oldest of each kind."""
    changed, read = _files(blocks, list(runs_in(blocks)))
    paths = [*(("Read", path) for path in read), *(("Changed", path) for path in changed)]
    count = len(paths)
    while count:
        groups = {verb: [path for kind, path in paths[-count:] if kind == verb] for verb in ("Changed", "Read")}
        lines = [f"{verb}: {', '.join(group)}" for verb, group in groups.items() if group]
        text = "\n".join(lines + [f"{len(paths) - count} more are not listed."] * (count < len(paths)))
        if (size := tokens(text)) <= most_tokens:
            return text
        count = max(0, min(count - 1, count * most_tokens // size))
    return ""


def _files(blocks: Sequence[Block], runs: Sequence[Run]) -> tuple[dict[str, int], dict[str, int]]:
    """Those changed and those only read, each with the block that last did so, oldest first."""
    changed, read = ({path: number for number, path in uses} for uses in file_uses(blocks, runs))
    read = {path: number for path, number in read.items() if path not in changed}
    by_age = [dict(sorted(files.items(), key=lambda item: item[1])) for files in (changed, read)]
    return by_age[0], by_age[1]


def _constraints(text: str) -> list[str]:
    sentences = (sentence.strip(" \t\r-*") for sentence in _SENTENCE_END.split(_CODE.sub("", text)))
    return [s for s in sentences if len(s) <= _LONGEST_CONSTRAINT_CHARS and _CONSTRAINT.search(s) and s[-1] != "?"]


def _outcome(run: Run, verdict: str, scrub: Redactor) -> Entry:
    return Entry(scrub(run.command), (verdict + telling_line(scrub(run.result.text))).strip(), run.result.number)


def _artefacts(run: Run, scrub: Redactor) -> list[Entry]:
    links = _LINK.findall(run.result.text) if _MAKES_LINKS.search(run.command) else []
    found = [(f"commit {commit}", subject) for commit, subject in run.commits] + [(link, "") for link in links]
    return [Entry(scrub(text), scrub(detail), run.result.number) for text, detail in found]


def _distinct(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    return tuple({entry.text: entry for entry in entries}.values())
