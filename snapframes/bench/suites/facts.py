"""Facts to plant, each with the question that it answers.

Every answer holds a random value, so that guessing scores nothing. That is why "who said it" asks which of three values
one speaker gave, and why a thing never said is asked for together with one that was.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, NamedTuple

from snapframes.bench.suites.phrasebook import Phrasebook, Values, as_identifier
from snapframes.bench.suites.question import NEVER_SAID, Question

# Each ten hold every kind once, and every third is a hash or a number.
_ROTA = (
    *(("identifier", "hash"), ("constraint", "word"), ("refuted attempt", "word")),
    *(("tool output", "number"), ("reason", "word"), ("speaker", "word")),
    *(("latest value", "number"), ("indentation", "word"), (NEVER_SAID, "word")),
    *(("two blocks", "hash"), ("reason", "word"), ("speaker", "word")),
    *(("identifier", "hash"), ("indentation", "word"), (NEVER_SAID, "word")),
    *(("constraint", "number"), ("tool output", "path"), ("latest value", "word")),
    *(("refuted attempt", "hash"), ("two blocks", "word"), ("identifier", "name")),
    *(("tool output", "hash"), ("constraint", "word"), ("reason", "word")),
    *(("latest value", "hash"), ("speaker", "word"), ("indentation", "word")),
    *(("two blocks", "number"), (NEVER_SAID, "word"), ("refuted attempt", "word")),
)
_CALLS = 5


class Line(NamedTuple):
    """`place` is user, assistant, log or code."""

    place: str
    text: str


@dataclass(frozen=True, slots=True)
class Fact:
    """`lines` are planted in this order."""

    question: Question
    lines: tuple[Line, ...]


def make_facts(count: int, books: Sequence[Phrasebook], values: Values) -> list[Fact]:
    """Numbered in a random order, so that a question's number says nothing of its kind."""
    rng, rota = values.rng, list(islice(cycle(_ROTA), count))
    rng.shuffle(rota)
    return [_fact(str(number), kind, form, rng.choice(books), values) for number, (kind, form) in enumerate(rota, 1)]


def _fact(number: str, kind: str, form: str, book: Phrasebook, values: Values) -> Fact:
    rng = values.rng
    template = rng.choice([fact for fact in book.facts if (fact["kind"], fact["form"]) == (kind, form)])
    wording = template["question"] + "".join(text for _, text in template["lines"])
    fields = {name: values.cue(book) for name in ("cue", "link") if name == "cue" or "{link}" in wording}
    fields |= {name: values.of_form(form, book) for name in ("answer", "a", "b") if f"{{{name}}}" in wording}
    lines = [Line(place, text.format(**fields)) for place, text in template["lines"]]
    if kind == "speaker":
        lines = _three_speakers(template, fields, book, values)
    elif kind == "indentation":
        lines = [_nested_calls(fields, book, values)]
    elif kind == NEVER_SAID:
        asked = [(fields["cue"], fields["answer"]), (fields["link"], NEVER_SAID)]
        rng.shuffle(asked)
        fields |= {"one": asked[0][0], "two": asked[1][0], "answer": f"{asked[0][1]}, {asked[1][1]}"}
    question = Question(number, kind, form, template["question"].format(**fields), (fields["answer"],), fields["cue"])
    return Fact(question, tuple(lines))


def _three_speakers(template: dict[str, Any], fields: dict[str, str], book: Phrasebook, values: Values) -> list[Line]:
    """The same sentence from each, so that only a block's label tells them apart."""
    places = values.rng.sample(sorted(book.speakers), len(book.speakers))
    asked = values.rng.choice(places)
    fields["speaker"] = book.speakers[asked]
    said = {place: fields["answer"] if place == asked else values.of_form("word", book) for place in places}
    return [Line(place, template["lines"][0][1].format(cue=fields["cue"], answer=said[place])) for place in places]


def _nested_calls(fields: dict[str, str], book: Phrasebook, values: Values) -> Line:
    """Calls that differ only in their indentation, which alone says where the `if` block ends."""
    rng = values.rng
    names = [as_identifier(values.of_form("word", book)) for _ in range(_CALLS)]
    inside = rng.randrange(1, _CALLS)
    depths = [4, *(rng.choice((3, 4)) for _ in range(inside - 1)), *(rng.choice((1, 2)) for _ in names[inside:])]
    fields |= {"cue": as_identifier(fields["cue"]), "answer": names[inside - 1]}
    head = f"def {fields['cue']}(batch):\n    for item in batch:\n        if item.ready:\n            with item.lock:\n"
    calls = (f"{'    ' * depth}{name}(item)" for depth, name in zip(sorted(depths, reverse=True), names, strict=True))
    return Line("code", head + "\n".join(calls))
