import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_recorded_readings_regrade_to_the_published_scores():
    files = sorted((ROOT / "benchmarks/readings").glob("*.json"))
    done = subprocess.run(
        [sys.executable, "-m", "snapframes", "bench", "grade", *files, "--json"], capture_output=True, check=True
    )
    scores = json.loads(done.stdout)["scores"]
    page = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    assert len(scores) == 10
    for score in scores:
        assert f"| {round(score['mean_tokens']):,} | {score['exact']['right']}/{score['exact']['asked']} |" in page
