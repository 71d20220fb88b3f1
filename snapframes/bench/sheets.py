"""A sheet: a folder from which any reader can answer a suite. Its key is kept elsewhere."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from snapframes.archive.recall_tool import RECALL_TOOL
from snapframes.bench.asking import ANSWER_RULES, Answer, answers_in, answers_in_reply, listed, parse_json
from snapframes.bench.conditions import Condition
from snapframes.bench.readings import Reading, blank_reading, load_readings, load_versioned, readings_json
from snapframes.bench.showing import Showing, archived
from snapframes.bench.suites.suite import GENERATED, Suite
from snapframes.errors import InputError
from snapframes.frames.draw import Frame
from snapframes.logs.encodings import as_utf8
from snapframes.profiles.profile import Profile

FORMAT_VERSION = 1
MANIFEST, ANSWERS, KEY_ENDING = "sheet.json", "answers.json", ".key.json"
_ARCHIVE = "archive.db"
OWN_FILE = re.compile(rf"[0-9]{{3,}}-(frame\.png|text\.txt)|{re.escape(_ARCHIVE)}")
# File viewers cut what is longer.
_FILE_CHARS, _FILE_LINES, _LINE_CHARS = 40_000, 1500, 1000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029]")

_INSTRUCTIONS = """\
This folder holds the record of a past conversation, and questions about it.

1. Open these files in this order, each once and whole. View images as they are: no zooming, cropping or OCR.
{files}
2. Only then open questions.txt. Do not go back to the files above.
3. Write your answers to answers.json in this folder, one for every question.

{tools}

{rules}
"""
_NO_TOOLS = "Use nothing but a viewer for those files: no search, no program, and no file outside the list."
_RECALL = f"""\
Besides the viewer you have one tool, which the record calls {RECALL_TOOL.name}. Once you have opened the questions, run
it in this folder as often as you like:
    snapframes recall {_ARCHIVE} --search "TEXT"
    snapframes recall {_ARCHIVE} --block N
    snapframes recall {_ARCHIVE} --block N --lines 40-80
Use no other search or program, do not open {_ARCHIVE} in any other way, and open no file outside the list."""


@dataclass(frozen=True, slots=True)
class Sheet:
    """`files` go in a folder called `name`, and `key` in a file called `key_name`."""

    name: str
    files: dict[str, bytes]
    key_name: str
    key: bytes


def make_sheet(suite: Suite, condition: Condition, showing: Showing, profile: Profile) -> Sheet:
    files = {f"{number:03}-{ending}": data for number, (ending, data) in enumerate(_record_files(showing), 1)}
    instructions = _INSTRUCTIONS.format(
        files="\n".join(f"     {name}" for name in files),
        tools=_RECALL if condition.recall else _NO_TOOLS,
        rules=ANSWER_RULES,
    )
    files |= {"instructions.txt": instructions.encode(), "questions.txt": _encoded(listed(suite.questions) + "\n")}
    recipe = suite.recipe
    sort = recipe.language if recipe.source == GENERATED else recipe.source
    name = re.sub(r"[^\w+-]", "-", f"{condition.name.replace('@', '-at-')}-{sort}-{recipe.seed}")
    key = readings_json([replace(blank_reading(suite, condition, showing, profile), questions=suite.questions)])
    # Named for its content, so that answers are never graded with the key of another export.
    key_name = f"{name}-{hashlib.sha256(b''.join([key, *files.values()])).hexdigest()[:10]}{KEY_ENDING}"
    files[MANIFEST] = json.dumps({"snapframes_sheet": FORMAT_VERSION, "key": key_name}).encode()
    if condition.recall:
        files[_ARCHIVE] = _archive(suite, profile)
    return Sheet(name, files, key_name, key)


def read_sheet(folder: Path, keys: Path) -> Reading:
    """The sheet's answers, joined to its key."""
    manifest = load_versioned(folder / MANIFEST, "snapframes_sheet", FORMAT_VERSION, "a sheet's manifest")
    key_path = keys / Path(str(manifest.get("key"))).name
    if not key_path.is_file():
        raise InputError(f"the key of {folder} is not in {keys}; give the --keys that it was exported with")
    path = folder / ANSWERS
    (reading,) = load_readings(key_path)
    try:
        answers = _written_answers(as_utf8(path.read_bytes(), str(path), []).decode(), reading)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as answers: {error}") from error
    if strays := answers.keys() - {question.id for question in reading.key()}:
        raise InputError(f"{path} answers {min(strays)!r}, which is not the number of one of its questions")
    return replace(reading, answers=answers, questions=() if reading.recipe.source == GENERATED else reading.questions)


def _written_answers(text: str, reading: Reading) -> dict[str, Answer]:
    try:
        return answers_in(parse_json(text))
    except ValueError:
        # A reader may save its whole reply, with a code fence or a sentence around the JSON.
        if answers := answers_in_reply(text, reading.key(), bare=False):
            return answers
        raise


def _record_files(showing: Showing) -> Iterator[tuple[str, bytes]]:
    for is_text, run in groupby(showing.pieces, lambda piece: isinstance(piece, str)):
        if is_text:
            yield from (("text.txt", _encoded(text)) for text in _viewable("\n".join(map(str, run))))
        else:
            yield from (("frame.png", frame.png) for frame in run if isinstance(frame, Frame))


def _viewable(text: str) -> Iterator[str]:
    text = _CONTROL.sub(lambda control: f"<U+{ord(control[0]):04X}>", text)
    lines: list[str] = []
    size = 0
    for line in (piece for whole in text.split("\n") for piece in _wrapped(whole)):
        if size + len(line) >= _FILE_CHARS or len(lines) >= _FILE_LINES:
            yield "".join(lines)
            lines, size = [], 0
        lines.append(f"{line}\n")
        size += len(line) + 1
    yield "".join(lines)


def _wrapped(line: str) -> Iterator[str]:
    start = 0
    while len(line) - start > _LINE_CHARS:
        gaps = (line.rfind(gap, start + _LINE_CHARS // 2, start + _LINE_CHARS) for gap in " 。")
        end = max(gaps) + 1 or start + _LINE_CHARS
        yield line[start:end]
        start = end
    yield line[start:]


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _archive(suite: Suite, profile: Profile) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _ARCHIVE)
        archived(suite, profile, path).archive.close()
        return path.read_bytes()
