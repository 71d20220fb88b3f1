"""Suites from SQuAD-format files: the original nested JSON, or one flat record a line."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from snapframes.bench.suites.question import NEVER_SAID, SQUAD, Question
from snapframes.bench.suites.suite import CODEC, Recipe, Suite, reading
from snapframes.errors import InputError
from snapframes.transcript.message import Kind, Message, Part
from snapframes.wire.convert import portable_messages
from snapframes.wire.request import MALFORMED, cause

# By title and passage, each question with its accepted answers.
Passages = dict[tuple[str, str], list[tuple[str, tuple[str, ...]]]]


def load_squad(path: Path) -> Passages:
    passages: Passages = {}
    try:
        for title, passage, entry in _entries(path.read_text(encoding="utf-8-sig")):
            given = entry["answers"]
            answers = given["text"] if isinstance(given, dict) else [answer["text"] for answer in given]
            accepted = tuple(dict.fromkeys(map(str, answers))) or (NEVER_SAID,)
            passages.setdefault((str(title), passage.strip()), []).append((entry["question"].strip(), accepted))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except MALFORMED as error:
        raise InputError(f"{path} is not in SQuAD's format: {cause(error)}") from error
    if not passages:
        raise InputError(f"{path} has no questions")
    return passages


def squad_suite(recipe: Recipe, passages: Passages) -> Suite:
    """A run of passages from a random start, up to `recipe.chars`, and a sample of the questions about them."""
    digest = hashlib.sha256(json.dumps(list(passages.items())).encode()).hexdigest()[:32]
    recipe = replace(recipe, source=SQUAD, digest=digest)
    rng, listed = recipe.rng("passages"), list(passages)
    start = rng.randrange(len(listed))
    messages = [Message("user", (Part(Kind.USER, "Read these passages."),))]
    pool, size = [], 0
    for title, passage in listed[start:] + listed[:start]:
        messages += reading(title, passage, len(messages))
        pool += [(f"({title}) {text}" if title else text, answers) for text, answers in passages[title, passage]]
        if (size := size + len(passage)) >= recipe.chars:
            break
    asked = enumerate(rng.sample(pool, min(recipe.questions, len(pool))), 1)
    questions = tuple(Question(str(number), SQUAD, "span", text, answers) for number, (text, answers) in asked)
    return Suite(recipe, portable_messages(messages, CODEC), questions)


def _entries(text: str) -> Iterator[tuple[str, str, Any]]:
    try:
        stored = json.loads(text)
    except ValueError:
        stored = [json.loads(line) for line in text.split("\n") if line.strip()]
    for record in stored.get("data", [stored]) if isinstance(stored, dict) else stored:
        title = record.get("title", "")
        for paragraph in record.get("paragraphs", [record]):
            for entry in paragraph.get("qas", [paragraph]):
                yield title, paragraph["context"], entry
