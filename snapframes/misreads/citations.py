"""The parts of a tool call that may come from the history. What the model writes afresh is left out."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from snapframes.activity.commands import without_documents
from snapframes.activity.files import changes_files
from snapframes.transcript.message import Part
from snapframes.transcript.parts import arguments_object

_OLD_TEXT = re.compile(r"old_?(?:string|str|text|content|code)", re.IGNORECASE)
# These hold an edit's old text only in a call that also has new text.
_SOUGHT_TEXT = re.compile(r"old|search|find", re.IGNORECASE)
_NEW_TEXT = re.compile(r"new(?:_\w+|[A-Z]\w+)?|replace(?:ment|_?[wW]ith)?|(?:file|insert)_?[tT]ext")
_FILE_BODY = re.compile(r"contents?|text|body|data|code|source", re.IGNORECASE)
_PATH = re.compile(r"\w*(?:path|file|file_?name)", re.IGNORECASE)
# What the model tells a person about a command is not run.
_COMMAND, _REMARKS = {"command", "cmd"}, {"description", "justification", "explanation"}
# A call to one of the provider's own tools has these beside its arguments.
_PROTOCOL = {"type", "id", "call_id", "status"}
# The count in `grep -A20` is the writer's own, and the letter of an escape is no part of the name after it.
_COUNT_OPTION, _ESCAPE = re.compile(r"(?<!\S)-[A-Za-z]\d{1,3}\b"), re.compile(r"\\[bnrst]")
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\")
_MAKES_SOMETHING = re.compile(
    r"\b(?:touch|mkdir|cp|mv|tee|commit|sed -i|checkout -b|switch -c)\s|(?<![\d=-])> ?(?!/dev/)[\w~./]"
)
_PATCH = re.compile(r"^(?:\*\*\* Begin Patch|@@)", re.MULTILINE)
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:Update|Delete) File:|---) (?:a/)?(\S+)", re.MULTILINE)


class Citation(NamedTuple):
    """A `quote` must match what it quotes whole. In any other text, only the names and numbers come from elsewhere.

    A command that makes a file, a branch or a commit `may_coin` names, which are often like those that exist.
    """

    text: str
    is_quote: bool = False
    may_coin: bool = False


def citations_of(call: Part) -> Iterator[Citation]:
    fields = list(_fields(call.raw if call.native else arguments_object(call.arguments), ""))
    keys = {key for key, _ in fields}
    new_keys = {key for key in keys if _NEW_TEXT.fullmatch(key) or (_FILE_BODY.fullmatch(key) and changes_files(call))}
    if ("type", "create_file") in fields:
        new_keys.add("diff")
    unread = {*new_keys, *(_REMARKS if keys & _COMMAND else ()), *(_PROTOCOL if call.native else ())}
    old_keys = {key for key in keys if _OLD_TEXT.fullmatch(key) or (new_keys and _SOUGHT_TEXT.fullmatch(key))}
    creates_file = bool(new_keys) and not any(text for key, text in fields if key in old_keys)
    for key, text in fields:
        if key in unread:
            continue
        if key in old_keys:
            yield Citation(text, is_quote=True)
        elif creates_file and _PATH.fullmatch(key):
            yield Citation(text.replace("\\", "/").rpartition("/")[0])
        elif _PATCH.search(text):
            yield from _cited_by_patch(text)
        else:
            yield _cited_by_argument(text)


def _cited_by_argument(text: str) -> Citation:
    text = _COUNT_OPTION.sub("", without_documents(text))
    unescaped = text if _WINDOWS_PATH.search(text) else _ESCAPE.sub(" ", text)
    return Citation(unescaped, may_coin=bool(_MAKES_SOMETHING.search(text)))


def _cited_by_patch(patch: str) -> Iterator[Citation]:
    """Yield the files that it changes, and what each hunk says that the file holds now."""
    yield from map(Citation, _PATCHED_FILE.findall(patch))
    old_lines = (line for line in patch.split("\n") if not line.startswith("+"))
    for is_hunk, lines in groupby(old_lines, lambda line: line[:1] in " -" and not line.startswith("--- ")):
        if is_hunk:
            yield Citation("\n".join(line[1:] for line in lines), is_quote=True)


def _fields(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(inner, str(name))
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, key)
    elif isinstance(value, str):
        yield key, value
    elif type(value) in (int, float) and abs(value) < 1e100:
        # Gemini sends every number as a float.
        yield key, str(value).removesuffix(".0")
