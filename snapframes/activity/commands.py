"""The shell commands that an agent ran, and what came of each."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from snapframes.activity.shell import files_written_by, pipelines
from snapframes.frames.noise import clean
from snapframes.transcript.history import Block
from snapframes.transcript.message import Kind
from snapframes.transcript.parts import arguments_object, looks_failed

_SHELL_TOOL = re.compile(r"bash|shell|terminal|exec|command|^run|^sh$|cmd", re.IGNORECASE)
_FENCED = re.compile(r"^```[\w-]*\n(.+?)\n```", re.DOTALL | re.MULTILINE)
_TEST = re.compile(
    r"(?:^|[;&|(\n])\s{0,8}(?:\w{1,100}+=\S{0,500}+ |timeout \S{1,20}+ |time |(?:uv|poetry|pipenv) run "
    r"|(?:npx|bunx|pnpm(?: exec)?|bundle exec) |\S{0,200}python[\d.]{0,9}+ (?:-m )?){0,6}(?:\S{0,200}/)?"
    r"(?:pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|runtests\.py"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|make|mvn|gradlew?|dotnet|mix|swift)(?: run)? (?:test|check|nextest))"
    r"(?![\w./-])"
)
_TESTS_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|fail|failures?)\b|^(?:--- )?FAIL|test result: FAILED"
    r"|\b[1-9]\d* errors? (?:in \d|during collection)|^[#ℹ] fail [1-9]|\b(?:Failed|Failures|Errors): +[1-9]",
    re.MULTILINE,
)
_TESTS_PASSED = re.compile(
    r"\b[1-9]\d* (?:passed|passing|pass)\b|\b[1-9]\d* (?:tests?|examples?|runs),.{0,40} 0 failures"
    r"|^Ran [1-9]\d* tests? in .*\s+OK\b|(?<!\n\n)^OK(?: \([1-9].*\))?\s*\Z|^OK \([1-9]\d* tests?"
    r"|^ok[ \t]+\S+[ \t]+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|^ ?PASS +\S|^[#ℹ] pass [1-9]|^Passed!"
    r"|\b100% tests passed|\bAll tests passed|\bBUILD SUCCESS|congratulations :\)|Session \S+ was successful",
    re.MULTILINE,
)
_UNFINISHED = re.compile(
    r"command not found|: not found$|is not recognized as|No module named|No such file or directory|Permission denied"
    r"|\btimed out\b|\bno tests (?:ran|found)|\bMissing script|\bKeyboardInterrupt|Segmentation fault"
    r"|^(?:Killed|Terminated)\b",
    re.MULTILINE | re.IGNORECASE,
)
_EXIT_ZERO = re.compile(r'(?:<returncode>|[Ee]xit [Cc]ode:? |exited with code |"exit_code": ?)0\b')
_TELLING = re.compile(
    r"error|fail|fatal|exception|denied|rejected|not found|no such|cannot|panic|passed|\bok\b", re.IGNORECASE
)
_FAILED_COUNT = re.compile(r"\b[1-9]\d* failed\b")
_PLAIN_PATH = re.compile(r"(?!/dev/|-)[^$*?{}`<>&\n]*[^\W_]")
_HERE_DOCUMENT = re.compile(r"""(<<-? ?["']?(\w++)["']?[^\n]*+)(?:\n.*?(?:^\2$|\Z))?""", re.DOTALL | re.MULTILINE)
_COMMIT = re.compile(r"^\[[\w./-]+(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Run:
    command: str
    result: Block

    @property
    def is_test(self) -> bool:
        return runs_tests(self._outside_documents)

    @property
    def tests_failed(self) -> bool:
        return self.is_test and bool(_TESTS_FAILED.search(self._ending))

    @property
    def failed(self) -> bool:
        text = self.result.text
        # A pipe hides a test runner's exit status.
        if self.result.part.is_error or (self.is_test and (_TESTS_FAILED.search(self._ending) or self._broke_off)):
            return True
        return looks_failed(self.result.part) and not _EXIT_ZERO.search(text[:300] + text[-200:])

    @property
    def verdict(self) -> str:
        """Tests have passed only if their runner says so."""
        if self.failed:
            return "failed"
        has_passed = _TESTS_PASSED.search(self._ending) if self.is_test else not self._broke_off
        return "passed" if has_passed else "unknown"

    @property
    def files_written(self) -> list[str]:
        """By the commands whose words say so. What a script or a wildcard changes cannot be known."""
        command = self._outside_documents
        if not any(sign in command for sign in (">", "sed ", "tee ")):
            return []
        paths = (path for pipeline in pipelines(command) for words in pipeline for path in files_written_by(words))
        return [path for path in paths if _PLAIN_PATH.fullmatch(path)]

    @property
    def commits(self) -> list[tuple[str, str]]:
        """Return the hash and subject of each commit that the command made."""
        return _COMMIT.findall(self.result.text) if "git" in self.command and "commit" in self.command else []

    @property
    def _ending(self) -> str:
        return clean(self.result.text[-2000:])

    @property
    def _broke_off(self) -> bool:
        """What comes before a report of passing tests may be those tests' own output."""
        return bool(_UNFINISHED.search(_TESTS_PASSED.split(self._ending)[-1]))

    @property
    def _outside_documents(self) -> str:
        return without_documents(self.command)


def runs_tests(command: str) -> bool:
    return bool(_TEST.search(command))


def without_documents(command: str) -> str:
    """Return a command without the bodies of its here-documents."""
    return _HERE_DOCUMENT.sub(r"\1", command)


def runs_in(blocks: Sequence[Block]) -> Iterator[Run]:
    for before, block in pairwise(blocks):
        if block.text.startswith("[snapframes]"):
            # Our own stand-in for a result that was never recorded.
            continue
        if block.call and _SHELL_TOOL.search(block.tool):
            arguments = arguments_object(block.call.arguments)
            command = next((arguments[key] for key in ("command", "cmd", "input") if arguments.get(key)), None)
            if isinstance(command, list):
                words = [str(word) for word in command]
                command = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
            if isinstance(command, str):
                yield Run(command.strip(), block)
        elif block.kind is Kind.OBSERVATION and before.kind is Kind.ASSISTANT:
            yield from (Run(command.strip(), block) for command in _FENCED.findall(before.text)[-1:])


def telling_line(output: str) -> str:
    """The last line that says how it went, or else the last."""
    lines = [line.strip(" =\t\r") for line in clean(output).split("\n")]
    lines = [line for line in lines if line and not re.fullmatch(r"</?\w+>", line)]
    telling = [line for line in lines if _TELLING.search(line)]
    # A runner may count what failed, and then something else that passed.
    counts = [line for line in telling[-3:] if _FAILED_COUNT.search(line)]
    # Go ends with a bare FAIL, and names the test earlier.
    named = [line for line in telling if line.startswith("--- FAIL")] if lines[-1:] == ["FAIL"] else []
    return next(reversed(counts or named or telling or lines), "")
