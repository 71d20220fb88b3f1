"""The manual's recall figures are those of the recorded readings and scores."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
METHODS = {
    "product": "snapframes",
    "product+summary": "snapframes with a summariser",
    "product+recall": "snapframes with the recall tool",
    "summary": "a summary as text",
    "shake": "shaking",
    "shake+recall": "shaking with the recall tool",
}


def graded(pattern):
    files = sorted((ROOT / "benchmarks").glob(pattern))
    done = subprocess.run(
        [sys.executable, "-m", "snapframes", "bench", "grade", *files, "--json"], capture_output=True, check=True
    )
    return json.loads(done.stdout)


def counts(share):
    return f"{share['right']}/{share['asked']}"


def test_the_recorded_readings_regrade_to_the_published_scores():
    scores = graded("readings/*.json")["scores"]
    assert len(scores) == 9
    for score in scores:
        assert f"| {round(score['mean_tokens']):,} | {counts(score['exact'])} |" in PAGE


def test_the_table_of_methods_has_the_recorded_scores():
    cells = {
        row["condition"]: f"{row['with_paraphrases']['rate']:.1%}, {row['copies']['rate']:.1%}"
        for row in graded("scores/methods.json")["quizzes"]
    }
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for method, name in METHODS.items():
        line = " | ".join([f"| {name}", *(cells[f"{method}@1/{share}"] for share in (5, 12, 40))])
        assert line in PAGE and line in readme


def test_the_table_of_shapes_has_the_recorded_scores():
    rows = graded("scores/shapes.json")["quizzes"]
    assert len(rows) == 9
    for row in rows:
        assert f"| {counts(row['with_paraphrases'])} | {row['natural']['right']} | {counts(row['copies'])} |" in PAGE
