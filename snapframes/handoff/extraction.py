"""What a handoff can say with no model: all of it is copied from the blocks, none of it inferred."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from snapframes.compaction.redaction import Redactor
from snapframes.handoff.commands import Run, runs_in, telling_line
from snapframes.handoff.record import Entry, Handoff
from snapframes.plan.clearing import reads_file
from snapframes.plan.exact_strings import changes_files, files_named
from snapframes.plan.todo import latest_plan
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
_APPLIED_EDIT = re.compile(r"^Applied edit to (\S(?:.*\S)?)", re.MULTILINE)
_REFUSAL = re.compile(
    r"\s{0,8}(?:<tool_use_error>|(?:error|failed)(?::| to | [^\n]{1,80}: )|apply_patch verification failed)", re.I
)
_COMMIT = re.compile(r"^\[[\w./-]+(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)
_LINK = re.compile(r"https://[\w.-]+/[\w./-]+/(?:pull|issues|merge_requests|releases/tag|actions/runs)/[\w.-]*\w")
_MAKES_LINKS = re.compile(r"\b(?:gh|glab) \w+ create|\bgit push")


def extract(blocks: Sequence[Block], scrub: Redactor = str) -> Handoff:
    """Each text is scrubbed whole, before any of it is picked out, so that no secret is cut in two first."""
    typed = [block for block in blocks if block.kind is Kind.USER and block.text.strip()]
    words = [Entry(scrub(block.text), block=block.number) for block in typed]
    first = sum(block.message_index == typed[0].message_index for block in typed)
    runs = list(runs_in(blocks))
    changed, read = _files(blocks, runs)
    said = next((b.text for b in reversed(blocks) if b.kind is Kind.ASSISTANT and b.text.strip()), "")
    plan = latest_plan(blocks)
    tools = Counter(block.tool for block in blocks if block.kind is Kind.CALL)
    return Handoff(
        original_goal="\n\n".join(entry.text for entry in words[:first]),
        user_words=tuple(words[first:]),
        constraints=_distinct(Entry(rule, block=entry.block) for entry in words for rule in _constraints(entry.text)),
        state=scrub(said),
        plan=scrub(plan[1]) if plan and plan[1] != said else "",
        files_changed=_distinct(Entry(scrub(path), block=number) for path, number in changed.items()),
        files_read=_distinct(Entry(scrub(path), block=number) for path, number in read.items()),
        tests=tuple(_outcome(run, f"{run.verdict}: ", scrub) for run in _last(runs) if run.is_test),
        failed_commands=_failures(runs, scrub),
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
    refused = {id(block.call) for block in blocks if block.call and _was_refused(block)}
    changes = [(run.result.number, path) for run in runs if not run.failed for path in run.files_written]
    reads = []
    for block in blocks:
        if block.kind is Kind.CALL and id(block.part) not in refused:
            if changes_files(block) or "*** Begin Patch" in block.text:
                changes += [(block.number, path) for path in files_named(block)]
            elif reads_file(block):
                reads += [(block.number, path) for path in files_named(block)]
        elif block.kind in (Kind.OBSERVATION, Kind.CONTEXT):
            changes += [(block.number, path) for path in _APPLIED_EDIT.findall(block.text)]
    changed, read = ({path: number for number, path in sorted(uses)} for uses in (changes, reads))
    read = {path: number for path, number in read.items() if path not in changed}
    by_age = [dict(sorted(files.items(), key=lambda item: item[1])) for files in (changed, read)]
    return by_age[0], by_age[1]


def _was_refused(result: Block) -> bool:
    """Only the start is read, since what follows may be the file's own text."""
    return result.part.is_error or bool(_REFUSAL.match(result.text))


def _constraints(text: str) -> list[str]:
    sentences = (sentence.strip(" \t\r-*") for sentence in _SENTENCE_END.split(_CODE.sub("", text)))
    return [s for s in sentences if len(s) <= _LONGEST_CONSTRAINT_CHARS and _CONSTRAINT.search(s) and s[-1] != "?"]


def _last(runs: Iterable[Run]) -> list[Run]:
    """The last run of each command, oldest first."""
    return sorted({run.command: run for run in runs}.values(), key=lambda run: run.result.number)


def _failures(runs: Sequence[Run], scrub: Redactor) -> tuple[Entry, ...]:
    mended = {run.command for run in _last(runs) if run.verdict == "passed"}
    failed = _last(run for run in runs if run.failed)
    return tuple(_outcome(run, "worked later, after: " * (run.command in mended), scrub) for run in failed)


def _outcome(run: Run, verdict: str, scrub: Redactor) -> Entry:
    return Entry(scrub(run.command), (verdict + telling_line(scrub(run.result.text))).strip(), run.result.number)


def _artefacts(run: Run, scrub: Redactor) -> list[Entry]:
    commits = _COMMIT.findall(run.result.text) if "git" in run.command and "commit" in run.command else []
    links = _LINK.findall(run.result.text) if _MAKES_LINKS.search(run.command) else []
    found = [(f"commit {commit}", subject) for commit, subject in commits] + [(link, "") for link in links]
    return [Entry(scrub(text), scrub(detail), run.result.number) for text, detail in found]


def _distinct(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    return tuple({entry.text: entry for entry in entries}.values())
