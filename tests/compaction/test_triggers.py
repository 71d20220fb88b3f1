"""When a pass starts, the hooks around it, and what a conversation learns."""

import asyncio
import json
import logging
import random

import pytest

from snapframes import CannotFitError, Compactor, Trigger, count_tokens
from tests.histories import FORMATS, Talk, output, text_of
from tests.loopback import check_request

MODEL = "claude-opus-5"
NOW = 1_798_000_000.0


def body(rounds=30):
    return Talk().user("Go").rounds(rounds).body()


SIZE = count_tokens(body(), MODEL)


@pytest.mark.parametrize(
    ("quiet", "due", "reason"),
    [
        ({"tokens": SIZE}, {"tokens": SIZE - 1}, "threshold"),
        ({"tokens": 0.5}, {"tokens": 0.2}, "threshold"),
        ({"window_share": 0.05}, {"window_share": 0.02}, "threshold"),
        ({"tokens_left": 100_000 - SIZE}, {"tokens_left": 100_001 - SIZE}, "threshold"),
        ({"messages": 61}, {"messages": 60}, "messages"),
        ({"request_bytes": 200_000}, {"request_bytes": 60_000}, "bytes"),
    ],
)
def test_each_trigger_starts_a_pass_at_its_figure(quiet, due, reason):
    assert Compactor(MODEL, 100_000, trigger=Trigger(**quiet)).compact(body()).report.reason == ""
    compactor = Compactor(MODEL, 100_000, trigger=Trigger(**due))
    result = compactor.compact(body())
    assert result.report.reason == reason
    assert len(json.dumps(result.request)) <= due.get("request_bytes", 1e9)
    assert not compactor.compact(body(31)).report.compacted


def test_a_manual_pass_needs_no_trigger():
    report = Compactor(MODEL).compact(body(), force=True).report
    assert report.reason == "manual" and report.lost_chars == 0 and report.tokens_after < SIZE * 0.75


def test_a_cache_gone_cold_starts_a_pass_that_loses_nothing():
    compactor = Compactor(MODEL, trigger=Trigger(idle=True))
    reports = [compactor.compact(body(rounds), now=NOW + at).report for rounds, at in ((28, 0), (29, 290), (30, 600))]
    assert [report.reason for report in reports] == ["", "", "idle"] and reports[-1].lost_chars == 0


def test_the_cost_trigger_passes_only_with_enough_turns_left():
    def reason(turns_left, **trigger):
        compactor = Compactor(MODEL, trigger=Trigger(cost=True, **trigger))
        return compactor.compact(body(60), turns_left=turns_left, now=NOW).report.reason

    assert (reason(1), reason(200)) == ("", "cost")
    assert reason(200, read_cost=0.05) == "", "reading frames costs output tokens"


def test_rewriting_a_cache_that_lasts_an_hour_is_priced_at_its_own_rate():
    def report(turns_left, **marker):
        request = body(60) | {"cache_control": {"type": "ephemeral", **marker}}
        return Compactor(MODEL, trigger=Trigger(cost=True)).compact(request, turns_left=turns_left, now=NOW).report

    enough = next(turns for turns in range(1, 200) if report(turns).compacted)
    assert not report(enough, ttl="1h").compacted
    # The list prices of writing, less that of reading.
    for made, rate in ((report(200), 6.25 - 0.5), (report(200, ttl="1h"), 10 - 0.5)):
        assert made.compacted and made.dollars()["cache_rewrite"] == pytest.approx(made.rewritten_tokens * rate / 1e6)


def test_the_cost_trigger_counts_a_price_tier():
    def reason(rounds):
        compactor = Compactor("claude-haiku-5-5", 900_000, trigger=Trigger(cost=True), shape="classic")
        return compactor.compact(body(rounds), turns_left=4, now=NOW).report.reason

    assert (reason(80), reason(110)) == ("", "cost")


def test_hooks_can_pin_and_see_the_report(caplog):
    reports = []
    compactor = Compactor(MODEL, 12_000, before_pass=lambda pending: pending.pin([4]), after_pass=reports.append)
    with caplog.at_level(logging.INFO, "snapframes"):
        result = compactor.compact(body())
        compactor.compact(body())
    assert reports == [result.report] and result.report.blocks[3].reason == "pinned"
    assert [record.levelname for record in caplog.records] == ["INFO"]


def test_a_veto_leaves_the_history_alone_unless_it_cannot_be_sent():
    result = Compactor(MODEL, SIZE + 1, before_pass=lambda pending: pending.veto()).compact(body())
    assert result.request == body() and "vetoed" in result.report.warnings[0]
    with pytest.raises(CannotFitError, match="vetoed"):
        Compactor(MODEL, SIZE - 1, before_pass=lambda pending: pending.veto()).compact(body())


def test_a_higher_bill_corrects_the_estimate_and_survives_a_restart(tmp_path):
    compactor = Compactor(MODEL, 100_000, tmp_path / "run.db")
    compactor.compact(body())
    compactor.observe({"input_tokens": 10, "cache_read_input_tokens": int(SIZE * 1.3) - 10})
    for each in (compactor, Compactor(MODEL, 100_000, tmp_path / "run.db")):
        assert each.compact(body()).report.tokens_before == pytest.approx(SIZE * 1.3, rel=0.02)


@pytest.mark.parametrize(("billed", "reason"), [(0.99, ""), (1.01, "threshold")])
def test_the_trigger_goes_by_the_last_bill_and_estimates_only_what_is_new(billed, reason):
    compactor = Compactor(MODEL, 100_000, trigger=count_tokens(body(31), MODEL))
    compactor.compact(body())
    compactor.observe(int(SIZE * billed))
    assert compactor.compact(body(31)).report.reason == reason


def test_the_providers_counter_can_start_a_pass_that_the_estimate_missed():
    def count(request):
        return int(count_tokens(request, MODEL) * 1.3)

    result = Compactor(MODEL, int(SIZE * 1.2), request_counter=count).compact(body())
    assert result.report.compacted and count(result.request) <= SIZE * 1.2


def test_recovery_tightens_and_is_bounded():
    compactor, sizes = Compactor(MODEL, 100_000), []
    while len(sizes) < 10:
        sizes.append(compactor.compact(body()).report.tokens_after)
        if not compactor.recover(RuntimeError("prompt is too long")):
            break
    assert len(sizes) == 4 and sizes == sorted(set(sizes), reverse=True)
    assert not compactor.recover(RuntimeError("overloaded"))


def test_too_many_bytes_lead_to_fewer_frames():
    compactor = Compactor(MODEL, 100_000)
    first = compactor.compact(body(120)).report
    assert compactor.recover(RuntimeError("request_too_large"))
    assert 0 < compactor.compact(body(120)).report.frames < first.frames


@pytest.mark.parametrize("host_keeps_result", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_a_large_result_is_drawn_before_it_is_first_sent(format, host_keeps_result):
    log = output(random.Random(0), 30_000)
    talk = Talk(format).user("Go").tools(("Logs", {}, log), ("Read", {}, log[:9000]))
    compactor = Compactor(talk.model, 100_000, draw_tools=["Logs"], shape="dense")
    first = compactor.compact(talk.body())
    check_request(format, first.request, talk.model)
    assert first.report.frames and log not in text_of(first.request) and log[:9000] in text_of(first.request)
    assert first.report.rewritten_tokens == 0
    assert log[:7000] in compactor.recall(block=4)
    if host_keeps_result:
        talk.messages = list(first.messages)
    second = compactor.compact(talk.tools(("Logs", {}, log[::-1])).body())
    assert second.messages[: len(first.messages)] == first.messages and second.report.frames > first.report.frames


def test_acompact_gives_what_compact_gives():
    result = asyncio.run(Compactor(MODEL, 12_000).acompact(body(), conversation="a"))
    assert result.request == Compactor(MODEL, 12_000).compact(body()).request


def test_a_plan_reports_what_compact_does_and_stores_nothing():
    compactor = Compactor(MODEL, 12_000)
    planned = compactor.plan(body())
    assert compactor.archive.conversations() == []
    assert planned.as_dict() == compactor.compact(body()).report.as_dict()


def test_passes_that_save_money_wait_for_enough_to_fill_frames_and_are_not_planned_every_turn():
    planned, talk = [], Talk("gemini").user("Go")
    compactor = Compactor("gemini-3.1-pro-preview", trigger=Trigger(cost=True), before_pass=planned.append)
    reports = [compactor.compact(talk.rounds(1, 7000).body()).report for _ in range(30)]
    assert 2 <= sum(report.compacted for report in reports) <= len(planned) <= 4
