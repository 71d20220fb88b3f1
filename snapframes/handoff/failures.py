"""Which failures still stand at the end of a conversation.

Two runs are of the same command if they take the same steps, whatever their output was piped through.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snapframes.activity.commands import Run, runs_tests, telling_line, without_documents
from snapframes.activity.shell import Words, before_redirections, files_written_by, pipelines

# These only look or move about. When one fails, the agent has learnt where something is not, and goes on.
_SEARCHES = {"grep", "egrep", "fgrep", "rg", "ag", "pgrep"}
_LOOKS = _SEARCHES | {"cd", "pushd", "popd", "pwd", "ls", "find", "which", "wc", "head", "tail", "cat", "sed", "echo"}
_SHELL_WORDS = {"export", "set", "true", "sleep", "printf"}
_BAD_FOLDER = re.compile(r"\bcd:(?:\d+:)? .*(?:no such file|not a directory|can't cd)", re.IGNORECASE)
_COMPLAINT = re.compile(r"(?<!\b0 )(?<!\bno )\b(?:errors?|failed|failures?|fatal|panic)\b", re.IGNORECASE)
_EXIT_ONE = re.compile(r"(?:exit code:?|exited with code|<returncode>) ?1\b", re.IGNORECASE)
# All that a harness says of a command that printed nothing.
_LONGEST_SILENCE_CHARS = 160


class Step(NamedTuple):
    """A program at work. `folder` is where the command went first, if it says."""

    words: tuple[str, ...]
    folder: str


class Passes:
    """The steps that were seen to pass."""

    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self._folders: dict[tuple[str, ...], set[str]] = {}
        for run in runs:
            self.add(run)

    def add(self, run: Run) -> None:
        # A pipe hides the exit status, so then the output must not complain either.
        is_doubtful = "|" in run.command and not run.is_test and _COMPLAINT.search(run.result.text[-2000:])
        if run.verdict == "passed" and not is_doubtful:
            for step in steps_of(run.command):
                self._folders.setdefault(step.words, set()).add(step.folder)

    def cover(self, steps: Sequence[Step]) -> bool:
        return bool(steps) and all(
            any(_may_be_one_folder(step.folder, folder) for folder in self._folders.get(step.words, ()))
            for step in steps
        )


def standing_failures(runs: Sequence[Run]) -> list[Run]:
    """Return the last failure of each command that did not pass later, oldest first."""
    first = next((index for index, run in enumerate(runs) if run.failed), len(runs))
    later, standing = Passes(), dict[object, Run]()
    for run in reversed(runs[first:]):
        if not run.failed:
            later.add(run)
            continue
        steps = steps_of(run.command, only_tests=run.tests_failed)
        is_stale = (not steps or _only_looked(run)) and run is not runs[-1]
        if not (is_stale or later.cover(steps)):
            standing.setdefault(steps or run.command, run)
    return list(reversed(standing.values()))


def last_test_runs(runs: Sequence[Run]) -> list[Run]:
    """Return the last run of each test command, oldest first."""
    last: dict[tuple[tuple[str, ...], ...], list[tuple[str, Run]]] = {}
    for run in reversed([run for run in runs if run.is_test]):
        steps = steps_of(run.command, only_tests=True) or (Step((run.command,), ""),)
        alike = last.setdefault(tuple(step.words for step in steps), [])
        if not any(_may_be_one_folder(steps[0].folder, folder) for folder, _ in alike):
            alike.append((steps[0].folder, run))
    return sorted((run for alike in last.values() for _, run in alike), key=lambda run: run.result.number)


def steps_of(command: str, *, only_tests: bool = False) -> tuple[Step, ...]:
    """Return the first program of each pipeline that does more than look."""
    found = pipelines(without_documents(command))
    if not found:
        return (Step((command,), ""),)
    steps, folder = [], ""
    for pipeline in found:
        if pipeline[0][0] == "cd":
            folder = "".join(pipeline[0][1:2]).removeprefix("./").rstrip("/")
        if words := next((words for words in pipeline if _does_work(words)), None):
            steps.append(Step(_identity(words, command), folder))
    tests = [step for step in steps if only_tests and runs_tests(" ".join(step.words))]
    return tuple(tests or steps)


def _does_work(words: Words) -> bool:
    edits_in_place = words[0] == "sed" and bool(files_written_by(words))
    return edits_in_place or words[0] not in _LOOKS | _SHELL_WORDS


def _identity(words: Words, command: str) -> tuple[str, ...]:
    kept = before_redirections(words)
    if kept[:1] == ["timeout"]:
        kept = kept[2:]
    if kept[:2] == ["git", "commit"]:
        # A second try often has another message.
        return "git", "commit"
    if "<<" in words:
        # The script that a program is fed is what it runs.
        return *kept, command[command.index("\n") :] if "\n" in command else ""
    return tuple(kept)


def _only_looked(run: Run) -> bool:
    """Return whether what failed was the `cd` before the work, or a search of its output that found nothing."""
    text = run.result.text
    if _BAD_FOLDER.search(telling_line(text)):
        return True
    found = pipelines(without_documents(run.command))
    ends_in_search = bool(found) and found[-1][-1][0] in _SEARCHES
    is_silent = len(text) <= _LONGEST_SILENCE_CHARS and not (run.tests_failed or _COMPLAINT.search(text))
    return ends_in_search and is_silent and bool(_EXIT_ONE.search(text))


def _may_be_one_folder(one: str, other: str) -> bool:
    """A shell stays where it went, and a path may be given in full or in part."""
    return not (one and other) or f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")
