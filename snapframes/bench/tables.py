"""Scores as tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from snapframes.bench.scores import Score
from snapframes.transcript.message import Json


class Table(NamedTuple):
    """The first `text_columns` columns hold words, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    text_columns: int


def row_names(scores: Sequence[Score]) -> list[str]:
    """Each score's condition, with whatever else is needed to tell it from the others."""
    names = [score.condition for score in scores]
    details: tuple[Callable[[Score], str], ...] = (
        lambda score: score.series,
        lambda score: score.reader,
        lambda score: score.readings[0].model,
        lambda score: score.readings[0].shape,
    )
    for index, detail in enumerate(details):
        if len(set(map(detail, scores))) > 1:
            clashes = Counter(names)
            names = [
                f"{name}, {detail(score)}" if detail(score) and (index < 2 or clashes[name] > 1) else name
                for name, score in zip(names, scores, strict=True)
            ]
    return names


def tables(scores: Sequence[Score], *, misses: bool = False) -> Iterator[Table]:
    names, facts = row_names(scores), [score.as_dict() for score in scores]
    yield _recall(scores, names, facts)
    kinds = list(dict.fromkeys(kind for score in scores for kind in score.by_kind))
    if len(kinds) > 1:
        cells = [[_fraction(fact["by_kind"].get(kind)) for kind in kinds] for fact in facts]
        yield Table(["by kind", *kinds], [[name, *row] for name, row in zip(names, cells, strict=True)], 1)
    if any(fact["requests"] for fact in facts):
        yield Table(["cost", *_COSTS], [[name, *_costs(fact)] for name, fact in zip(names, facts, strict=True)], 1)
    if misses:
        rows = [[name, *_miss(miss)] for name, fact in zip(names, facts, strict=True) for miss in fact["misses"]]
        yield Table(["misses", "seed", "question", "kind", "expected", "given", "verdict"], rows, 7)


_COUNTS = {"sure and wrong": "confident_wrong", "unknown": "unknown", "refused": "refused", "errors": "errors"}
_COSTS = ("requests", "estimated input", "billed input", "billed/estimated", "output", "dollars")
_LONGEST_CELL = 80


def _recall(scores: Sequence[Score], names: list[str], facts: list[Json]) -> Table:
    columns = {
        "condition": names,
        "exact (95% interval)": [str(score.exact) for score in scores],
        "hashes and numbers": [str(score.hashes_and_numbers) for score in scores],
        "F1": ["-" if fact["f1"] is None else f"{fact['f1']:.1%}" for fact in facts],
        **{heading: [str(fact[name]) for fact in facts] for heading, name in _COUNTS.items()},
        "not asked": [str(fact["not_asked"] or "-") for fact in facts],
        "tokens": [f"{fact['mean_tokens']:,}" for fact in facts],
        "chars/token": ["-" if fact["condition"] == "none" else f"{fact['chars_per_token']:.1f}" for fact in facts],
    }
    columns = {heading: cells for heading, cells in columns.items() if set(cells) != {"-"} or "exact" in heading}
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], 1)


def _fraction(share: Json | None) -> str:
    return f"{share['right']}/{share['asked']}" if share and share["asked"] else "-"


def _costs(fact: Json) -> list[str]:
    estimated, billed, output = fact["estimated_input_tokens"], fact["billed_input_tokens"], fact["output_tokens"]
    billing = [f"{billed:,}", f"{billed / estimated:.3f}", f"{output:,}"] if billed else ["-"] * 3
    dollars = "-" if fact["dollars"] is None else f"{fact['dollars']:.4f}"
    return [str(fact["requests"]), f"{estimated:,}", *billing, dollars]


def _miss(miss: Json) -> list[str]:
    verdict = miss["verdict"] + ", sure" * (miss["sure"] and miss["verdict"] == "wrong")
    return [str(miss["seed"]), miss["id"], miss["kind"], miss["expected"], miss["given"][:_LONGEST_CELL], verdict]
