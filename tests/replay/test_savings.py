"""The simulation gives the bill that a log's own rules give, and the command says what came of it."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from snapframes import profile_for
from snapframes.logs.source import load_source
from snapframes.replay.runs import runs_of
from snapframes.replay.savings import check_of, error_in, pooled_check, simulated
from tests.cli.running import EXAMPLE, error_of, run, run_json, save
from tests.histories import Talk
from tests.replay.logs import START, Log


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def runs(log, model=None):
    source = load_source(str(save("log.jsonl", log.text())))
    return list(runs_of(source, profile_for(model or source.model), overrides=bool(model), now=START))


def as_it_was(log, model=None):
    figures = [simulated(each, None)[0] for each in runs(log, model)]
    return sum(each.input_tokens for each in figures), sum(each.dollars for each in figures)


def savings(log, *more):
    return run_json("savings", save("log.jsonl", log.text()), *more)["total"]


LOGS = {
    "an omitted system prompt": lambda: Log().rounds(12),
    "omitted reasoning": lambda: Log(scale=1.4).rounds(12),
    "a cache that is kept for an hour": lambda: Log(hour=True).rounds(6).rounds(6, after=900),
    "misses within the cache's lifetime": lambda: Log().rounds(6).rounds(3, missed=True).rounds(3),
    "a compaction that only the bills show": lambda: Log().rounds(12).compacted(logged=False).rounds(6),
    "no usage, and pauses": lambda: Log(hidden=0, usage=False).rounds(20, chars=9000).rounds(9, after=900),
}


@pytest.mark.parametrize("case", LOGS)
def test_without_compaction_the_bill_is_the_logs(case):
    log = LOGS[case]()
    tokens, dollars = as_it_was(log)
    assert tokens == pytest.approx(log.input_tokens, rel=0.01)
    # Without usage, the output tokens are a guess.
    assert dollars == pytest.approx(log.dollars, rel=0.01 if log.usage else 0.03)


def test_the_check_prices_the_logs_own_usage_and_can_fail():
    log = Log(scale=4, hour=True).rounds(12)
    result = run("savings", save("log.jsonl", log.text()))
    check = savings(log)["check"]
    assert (check["recorded_input_tokens"], check["recorded_dollars"]) == (log.input_tokens, pytest.approx(log.dollars))
    assert error_in(check, "input_tokens") < -0.2 and "off those that log.jsonl records" in result.stderr


def test_the_agents_own_compaction_restarts_the_history_and_its_summary_is_billed():
    log = Log().rounds(12).compacted().rounds(4)
    first, second = runs(log)
    figures, charges = simulated(first, None)
    assert (figures.turns, len(second.calls)) == (13, 4)
    assert as_it_was(log)[1] == pytest.approx(log.dollars + charges[-1].dollars, rel=0.01)


def test_each_reply_is_priced_on_its_own_model_unless_one_is_given():
    log = Log().rounds(4)
    log.model = "claude-haiku-4-5"
    log.rounds(3)
    assert [(each.profile.model, len(each.calls)) for each in runs(log)] == [("claude-opus-5", 4), (log.model, 3)]
    (other,) = runs(log, "gpt-5.5")
    assert (other.profile.model, len(other.calls), any(other.recorded)) == ("gpt-5.5", 7, False)
    assert other.omitted.fixed_tokens == pytest.approx(20_000, rel=0.01)


def test_frames_pay_on_a_long_run_and_keep_what_shaking_removes():
    total = savings(Log().rounds(70))
    ways = total["ways"]
    assert total["dollars_before"] > total["dollars_after"] == ways["defaults"]["dollars"] > ways["dense"]["dollars"]
    assert ways["defaults"]["in_sight"] == ways["dense"]["in_sight"] == 1 > ways["shaking"]["in_sight"]
    # No pass can shrink what the log omits.
    assert ways["shaking"]["peak_tokens"] <= ways["defaults"]["peak_tokens"] and ways["dense"]["peak_tokens"] > 20_000


def test_a_pass_just_before_the_end_is_shown_as_a_loss():
    save("logs/short.jsonl", Log().rounds(2).text())
    save("logs/late.jsonl", Log().rounds(9, chars=9000).text())
    total = run_json("savings logs -b 52k")["total"]
    lost = total["dollars_after"] - total["dollars_before"]
    assert lost > 0 and total["losses"]["defaults"] == {"files": 1, "dollars": pytest.approx(lost)}
    printed = run("savings logs -b 52k").stdout
    assert ["!" in line for line in printed.splitlines()[1:3]] == [False, True] and "would have cost $" in printed


def test_a_request_that_cannot_fit_is_billed_as_it_came():
    total = savings(Log().rounds(3), "-b", "5k")
    assert total["ways"]["defaults"]["unfit_turns"] == 3 and total["dollars_after"] == total["dollars_before"]


def test_a_budget_that_nothing_fits_is_explained():
    said = " ".join(run("savings -b 5k", save("log.jsonl", Log().rounds(3).text())).stdout.split())
    assert "would have changed nothing. 3 requests could not fit" in said and "that no pass can shrink" in said


def test_frames_that_a_file_already_holds_cost_the_same_in_every_way():
    run("compact -m claude-opus-5 -b 30k -o request.json", EXAMPLE)
    total = run_json("savings request.json")["total"]
    assert not total["ways"]["defaults"]["passes"] and total["dollars_after"] == total["dollars_before"]


def test_it_says_that_it_is_a_simulation_and_why_nothing_changed():
    printed = run("savings", save("log.jsonl", Log().rounds(2).text())).stdout
    assert "This is a simulation of 2 turns" in printed and "no pass would have paid" in printed


def test_a_file_that_fails_does_not_stop_the_rest_or_the_chart():
    log = Log().rounds(3)
    for name in ("a", "$b$ <i>"):
        save(f"logs/{name}.jsonl", log.text())
    save("logs/broken.json", '{"messages": [{"role" "user"}]}')
    save("logs/unknown.jsonl", Log("nobody-knows").rounds(1).text())
    for name, beside_the_logs in {"notes.md": "Not a log.", "a.meta.json": '{"agentType": "x"}', "e.jsonl": ""}.items():
        save(f"logs/{name}", beside_the_logs)
    document = run_json("savings logs --chart bills.svg", status=1)
    assert (document["failed"], document["total"]["files"]) == (2, 2)
    assert document["total"]["dollars_before"] == pytest.approx(2 * log.dollars, rel=0.01)
    words = "".join(ElementTree.parse("bills.svg").getroot().itertext())
    assert "$b$ <i>" in words and f"${document['total']['dollars_before']:.2f}" in words
    assert "--force" in error_of("savings logs --chart bills.svg")


def test_what_cannot_be_priced_is_refused_with_the_reason():
    run("models claude-opus-5 --save free.json")
    Path("free.json").write_text(Path("free.json").read_text("utf-8").replace("claude-opus-5", "mine"), "utf-8")
    save("log.jsonl", Log().rounds(1).text())
    assert "prices of mine are not known" in error_of("savings log.jsonl -m free.json")
    assert "no reply of a model" in error_of("savings", save("notes.txt", "Hello."))
    assert "no file holds a reply" in error_of("savings", save("empty/notes.txt", "Hello.").parent)
    assert "names no model" in error_of("savings", save("bare.json", Talk().user("Go").say("Yes").messages))
    assert ".svg or .png" in error_of("savings log.jsonl --chart bills.pdf", status=2)


def test_real_logs_are_simulated_within_a_tenth_of_what_they_record(transcripts):
    checks = []
    for path in sorted(Path(transcripts).glob("*/*")):
        source = load_source(str(path))
        if source.model and any(reply.usage for reply in source.replies):
            each_run = runs_of(source, profile_for(source.model), overrides=False, now=START)
            checks += [check_of(each, simulated(each, None)[1]) for each in each_run]
    assert all(abs(error_in(pooled_check(checks), unit)) < 0.1 for unit in ("input_tokens", "dollars"))
