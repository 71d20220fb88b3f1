"""A coding agent's history of any length: requests, remarks, tool calls and their output."""

from collections.abc import Callable
from typing import NamedTuple

from snapframes.bench.suites.project import Project
from snapframes.transcript.message import Json, Kind, Message, Part
from snapframes.transcript.parts import call_part


class Step(NamedTuple):
    """`place` is the sort of planted line that would look at home in the output, if any would."""

    tool: str
    arguments: Json
    output: str
    place: str = ""
    failed: bool = False


def generate(project: Project, chars: int) -> tuple[list[Message], dict[str, str]]:
    """A history of `chars` characters or a little more, and the place that each call's output offers, by call id."""
    rng = project.rng
    messages: list[Message] = []
    places: dict[str, str] = {}
    size = 0

    def say(role: str, *parts: Part) -> None:
        nonlocal size
        messages.append(Message("user" if role == "user" else "assistant", parts))
        size += sum(len(part.text) for part in parts)

    while size < chars or not places:
        project.turn_page()
        say("user", Part(Kind.USER, project.prose("user", 3)))
        for _ in range(rng.randint(2, 7)):
            project.turn_page()
            weights = [ideographic if project.book.letters else usual for _, usual, ideographic in _STEPS]
            step = rng.choices(_STEPS, weights)[0][0](project)
            # The last output is cut short, so that a small history is not mostly overshoot.
            output = step.output[: step.output.find("\n", max(0, chars - size)) + 1].rstrip() or step.output
            call_id = f"call_{len(places) + 1}"
            places[call_id] = step.place
            remark = [Part(Kind.ASSISTANT, project.prose("assistant", 3))] if rng.random() < 0.75 else []
            say("assistant", *remark, call_part(step.tool, call_id, step.arguments))
            say("user", Part(Kind.RESULT, output, step.tool, call_id, is_error=step.failed))
            if size >= chars:
                break
        paragraphs = rng.randint(1, 2) if size < chars else 1
        say("assistant", Part(Kind.ASSISTANT, "\n\n".join(project.prose("assistant", 3) for _ in range(paragraphs))))
    return messages, places


def _python_file(project: Project) -> Step:
    return Step("Bash", {"command": f"cat {project.path()}"}, project.source("py", project.rng.randint(1, 5)), "code")


def _numbered_file(project: Project) -> Step:
    ending = project.rng.choice(("py", "ts", "ts", "go"))
    lines = project.source(ending, project.rng.randint(1, 4)).split("\n")
    numbered = "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(lines, 1))
    return Step("Read", {"file_path": project.path(ending)}, numbered)


def _log(project: Project) -> Step:
    rng = project.rng
    moment, lines = rng.randrange(80_000_000), []
    for _ in range(rng.randint(6, 28)):
        moment += rng.randrange(4000)
        clock = f"{moment // 3_600_000:02}:{moment // 60_000 % 60:02}:{moment // 1000 % 60:02}.{moment % 1000:03}"
        lines.append(f"{clock} {rng.choice(('INFO', 'INFO', 'INFO', 'DEBUG', 'WARN')):<5} {project.sentence('logs')}")
    command = project.fill("docker compose logs --since {small}m", "tail -n {n} var/log/{folder}.log")
    return Step("Bash", {"command": command}, "\n".join(lines), "log")


def _tests(project: Project) -> Step:
    rng = project.rng
    count, failed = rng.randint(3, 12), rng.random() < 0.45
    module = project.fill("tests/{folder}/test_{noun}.py")
    lines = [" test session starts ".center(72, "="), f"collected {count} items", ""]
    for done in range(1, count + 1):
        name = project.fill("test_{func}", "test_{func}_without_{other}", "test_{noun}_keeps_{field}[{small}]")
        verdict = "FAILED" if failed and done == count else "PASSED"
        lines.append(f"{f'{module}::{name} {verdict}':<72} [{done * 100 // count:>3}%]")
    if failed:
        lines += ["", " FAILURES ".center(72, "="), *(f"    {line}" for line in project.function("py")[:6])]
        lines += [project.fill(">       assert {noun}.{field} == {n}"), project.fill("E       AssertionError: got {n}")]
    totals = f"1 failed, {count - 1} passed" if failed else f"{count} passed"
    lines.append(f" {totals} in {rng.randrange(900) / 100:.2f}s ".center(72, "="))
    return Step("Bash", {"command": f"pytest -v {module}"}, "\n".join(lines), failed=failed)


def _diff(project: Project) -> Step:
    rng, ending = project.rng, project.rng.choice(("py", "py", "ts"))
    path = project.path(ending)
    lines = [f"diff --git a/{path} b/{path}", f"index {rng.getrandbits(28):07x}..{rng.getrandbits(28):07x} 100644"]
    lines += [f"--- a/{path}", f"+++ b/{path}"]
    start = 0
    for _ in range(rng.randint(1, 3)):
        head, *body = project.function(ending)
        signs = rng.choices(" +-", (5, 2, 1), k=len(body))
        start += rng.randrange(20, 150)
        lines.append(f"@@ -{start},{len(body) - signs.count('+')} +{start},{len(body) - signs.count('-')} @@ {head}")
        lines += [sign + line for sign, line in zip(signs, body, strict=True)]
    return Step("Bash", {"command": f"git diff {path}"}, "\n".join(lines))


def _edit(project: Project) -> Step:
    path, old = project.path(), project.function("py")[:5]
    new = [*old[:-1], *project.function("py")[1:4]]
    arguments = {"file_path": path, "old_string": "\n".join(old), "new_string": "\n".join(new)}
    return Step("Edit", arguments, f"The file {path} has been updated.")


def _search(project: Project) -> Step:
    name = project.fill("{func}")
    uses = ("{file}:{n}:    {other} = NAME({noun}.{field})", "{file}:{small}:from app.{folder}.{noun} import NAME")
    hits = [project.fill(*uses).replace("NAME", name) for _ in range(project.rng.randint(2, 12))]
    return Step("Grep", {"pattern": name, "path": "src"}, "\n".join(sorted(hits)))


def _commits(project: Project) -> Step:
    subjects = ("{hash} Fix {noun} {field} when the {other} is empty", "{hash} {folder}: {verb} {noun}s lazily (#{n})")
    count = project.rng.randint(4, 12)
    listed = "\n".join(project.fill(*subjects, "{hash} Add {func}") for _ in range(count))
    return Step("Bash", {"command": f"git log --oneline -{count}"}, listed)


def _traceback(project: Project) -> Step:
    frame = '  File "/srv/app/{file}", line {n}, in {func}\n    {other} = {verb}_{other}({noun}["{field}"])'
    frames = [project.fill(frame) for _ in range(project.rng.randint(2, 6))]
    error = project.fill("KeyError: '{field}'", "TimeoutError: {noun} not ready after {n} ms")
    output = "\n".join(["Traceback (most recent call last):", *frames, error])
    return Step("Bash", {"command": project.fill("python -m app.{folder} {verb} --{noun} {n}")}, output, failed=True)


def _settings(project: Project) -> Step:
    entry = (
        "  {noun}-{verb}:\n    image: app/{folder}:1.{small}.{n}\n    replicas: {small}\n    env:\n      {field}: {n}"
    )
    entries = [project.fill(entry) for _ in range(project.rng.randint(2, 6))]
    return Step("Bash", {"command": project.fill("cat deploy/{folder}.yaml")}, "\n".join(["services:", *entries]))


def _notes(project: Project) -> Step:
    sections = [
        f"## {project.fill('{service}')}\n\n{project.prose('assistant', 6)}\n\n- {project.sentence('comments')}"
        for _ in range(project.rng.randint(2, 5))
    ]
    return Step("Bash", {"command": project.fill("cat docs/notes/{noun}.md")}, "\n\n".join(sections))


# Each step's weight in English, and in Chinese or Japanese, where more of the history has to be in the language.
_STEPS: tuple[tuple[Callable[[Project], Step], int, int], ...] = (
    (_python_file, 6, 3),
    (_numbered_file, 4, 1),
    (_log, 7, 9),
    (_tests, 3, 1),
    (_diff, 3, 1),
    (_edit, 3, 1),
    (_search, 2, 0),
    (_commits, 1, 0),
    (_traceback, 1, 0),
    (_settings, 1, 0),
    (_notes, 2, 9),
)
