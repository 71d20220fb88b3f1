"""The server plays a model that reads some shapes and not others, from the key. No reading here is a model's."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from snapframes import Compactor, profile_for
from snapframes.bench.billing_check import Probe, judged
from snapframes.bench.suites.suite import Recipe, generated_suite
from snapframes.frames.ladder import ladder_for
from snapframes.frames.shapes import SHAPE_NAMES
from snapframes.profiles.billing import ClaudePatches, GeminiBudget, QwenPatches
from snapframes.profiles.files import profile_json
from snapframes.profiles.profile import Grade
from tests.loopback import Fault, Reply

SIZE = "--chars 20k --questions 12 --seeds 1 --retries 0 -o made.json"
SUITE = generated_suite(Recipe(1, 20_000, 12))
KEY = json.dumps({question.id: question.answers[0] for question in SUITE.questions})


def reads(*outcomes):
    """Gives the outcomes to the requests that hold questions, one after another."""
    remaining = list(outcomes)
    return lambda request: remaining.pop(0) if "Questions about" in request.prompt.text else "ok"


def test_the_densest_shape_that_is_read_goes_in_a_profile_that_loads(cli, server):
    server.reply = reads(KEY, KEY, '{"1": "wrong"}')
    facts = cli(f"calibrate -m claude-opus-5 {SIZE} --json").json
    assert [score["condition"] for score in facts["scores"]] == list(SHAPE_NAMES[:3])
    assert (facts["shape"], facts["billing"]["verdict"]) == (SHAPE_NAMES[1], "matches")
    profile = Compactor("made.json", 60_000).profile
    assert (profile.shape, profile.billing) == (SHAPE_NAMES[1], profile_for("claude-opus-5").billing)
    assert "12/12 exact" in profile.shape_evidence
    assert "0/12 exact" in profile.shape_evidence
    Path("text.txt").write_text("hello", encoding="utf-8")
    assert cli("render text.txt -m made.json -o frames --json").json["shape"] == SHAPE_NAMES[1]


def missing(count, answer):
    return json.dumps(json.loads(KEY) | {str(number): answer for number in range(1, count + 1)})


def test_the_ladder_is_what_the_readings_earn(cli, server):
    server.reply = reads(KEY, missing(2, "unknown"), missing(2, "misread"), missing(4, "misread"))
    assert "in place of deleting, with the recall tool" in cli(f"calibrate -m claude-opus-5 {SIZE}").stdout
    profile, (top, second, third) = profile_for("made.json"), SHAPE_NAMES[:3]
    assert (profile.shape, profile.ladder) == (top, (Grade(top, 1), Grade(second, 0.833), Grade(third, 0.667, True)))
    assert [rung.name for rung in ladder_for(profile, None, has_recall=False)] == [top, second]
    assert [rung.name for rung in ladder_for(profile, None, has_recall=True)] == [top, second, third]


def test_a_denser_shape_earns_no_more_than_the_one_above_it(cli, server):
    server.reply = reads(KEY, missing(2, "unknown"), KEY, '{"1": "wrong"}')
    facts = cli(f"calibrate -m claude-opus-5 {SIZE} --json").json
    assert (facts["shape"], [grade["fidelity"] for grade in facts["ladder"]]) == (SHAPE_NAMES[0], [1, 0.833, 0.833])


@pytest.mark.parametrize("outcome", ['{"1": "wrong"}', Reply(stop="refusal")])
def test_a_model_that_reads_no_shape_gets_no_frames(cli, server, outcome):
    server.reply = reads(outcome)
    assert "gets no frames" in cli(f"calibrate -m gpt-5.5 {SIZE}").stdout
    assert profile_for("made.json").billing is None


def test_under_a_flat_price_each_shape_that_holds_more_is_read_and_no_other(cli, server):
    server.reply = reads(*[KEY] * len(SHAPE_NAMES))
    facts = cli(f"calibrate -m gemini-3.8-flash {SIZE} --json").json
    assert [grade["shape"] for grade in facts["ladder"]] == ["classic", "dense", "denser", "gist"]
    assert facts["estimate"]["requests"] == len(server.requests)


def test_errors_write_no_profile_and_a_second_run_goes_on(cli, server):
    server.reply = reads(KEY, Fault("server-error"), '{"1": "wrong"}')
    line = f"calibrate -m claude-opus-5 {SIZE} --results kept.json"
    assert "cannot be judged" in cli(line, status=1).stderr
    assert not Path("made.json").exists()
    cli(line)
    assert profile_for("made.json").shape == SHAPE_NAMES[0]
    asked = len(server.requests)
    assert "--force" in cli(line, status=1).stderr
    assert len(server.requests) == asked


def test_a_wrong_formula_is_replaced_by_one_that_matches_the_bills(cli, server):
    server.reply = reads(KEY, '{"1": "wrong"}')
    wrong = replace(profile_for("claude-opus-5"), billing=QwenPatches(56))
    Path("wrong.json").write_text(profile_json(wrong), encoding="utf-8")
    assert cli(f"calibrate -m wrong.json {SIZE} --json").json["billing"]["verdict"] == "refitted"
    assert profile_for("made.json").billing.tokens(1092, 1092) == 1521


def test_an_unknown_model_gets_a_profile_that_the_bench_can_use(cli, server):
    server.reply = reads(KEY, '{"1": "wrong"}', KEY)
    reach = f"--base-url {server.url}/v1"
    facts = cli(f"calibrate -m Acme/Seer-1 {reach} --window 64k {SIZE} --json").json
    profile = profile_for("made.json")
    assert (profile.model, profile.window_tokens, profile.shape) == ("Acme/Seer-1", 64_000, SHAPE_NAMES[0])
    for probe in facts["billing"]["probes"]:
        assert Probe(probe["width"], probe["height"], 0).predicted(profile.billing) >= probe["billed"] * 0.95
    cli(f"bench run -m made.json {reach} --chars 20k --questions 12 -c classic")
    assert server.requests[-1].model == "Acme/Seer-1"


SIZES = ((448, 448), (896, 448), (1088, 1088), (1568, 1568))


@pytest.mark.parametrize(
    "billing",
    [
        QwenPatches(28, per_image_tokens=5),
        QwenPatches(28, max_pixels=1280 * 28 * 28),
        ClaudePatches(1568, 1568),
        GeminiBudget(1, per_image_tokens=258),
    ],
)
def test_common_ways_of_billing_are_recognised(billing):
    check = judged(QwenPatches(), tuple(Probe(*size, Probe(*size, 0).predicted(billing)) for size in SIZES))
    assert check.verdict == "refitted"
    unseen = Probe(1344, 672, 0)
    assert unseen.predicted(check.billing) == pytest.approx(unseen.predicted(billing), rel=0.05)


def test_bills_that_fit_no_formula_are_bounded_and_absent_ones_are_not_trusted():
    odd = judged(QwenPatches(), tuple(Probe(*size, n) for size, n in zip(SIZES, (900, 300, 1100, 700), strict=True)))
    assert (odd.verdict, Probe(500, 100, 0).predicted(odd.billing)) == ("bounded", 1100)
    assert judged(QwenPatches(), tuple(Probe(*size, 1) for size in SIZES)).verdict == "unchecked"
