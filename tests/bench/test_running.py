"""The server's replies are scripted: these tests show the path, and nothing of how a model reads."""

import json
import re
import shutil
import threading
from pathlib import Path

import pytest

from snapframes.bench.suites.suite import Recipe, generated_questions
from tests.bench.solver import answer_all, numbered_questions
from tests.loopback import Call, Fault, Loopback, Reply

SIZE = "--chars 8k --questions 12"
RUN = f"bench run -m claude-opus-5 {SIZE} --retries 0"
MODELS = ["claude-opus-5", "gpt-5.5", "gpt-5.5 --api openai-chat", "gemini-3.8-flash"]


def from_the_text(request):
    return json.dumps(answer_all(numbered_questions(request.prompt.text), request.prompt.text))


def by_condition(result):
    return {score["condition"]: score for score in result.json["scores"]}


@pytest.mark.parametrize("model", MODELS)
def test_each_sdk_is_asked_and_its_bill_is_reported(cli, server, model):
    server.reply = from_the_text
    result = cli(f"bench -m {model} {SIZE} -c text -c classic -c none --batch 6 --concurrency 1 --json")
    scores = by_condition(result)
    assert [score["exact"]["right"] for score in scores.values()] == [12, 0, 0]
    assert [bool(request.prompt.images) for request in server.requests] == [False] * 2 + [True] * 2 + [False] * 2
    framed = scores["classic"]
    assert framed["billed_input_tokens"] == sum(request.usage.input_tokens for request in server.requests[2:4])
    assert framed["output_tokens"] == sum(request.usage.output_tokens for request in server.requests[2:4])
    assert framed["estimated_input_tokens"] == pytest.approx(framed["billed_input_tokens"], rel=0.25)
    assert framed["dollars"] > 0
    assert result.stderr.index("estimate: 6 requests") < result.stderr.index("[1/6]") < result.stderr.index("[6/6]")
    assert cli("bench grade bench-results.json --json").json["scores"] == result.json["scores"]


@pytest.mark.parametrize("model", MODELS)
def test_the_recall_tool_is_served_until_the_model_answers(cli, server, model):
    question = next(q for q in generated_questions(Recipe(1, 8000, 12)) if q.kind == "identifier")

    def reply(request):
        if question.answers[0] in request.prompt.text:
            return json.dumps({question.id: question.answers[0]})
        return Reply(calls=[Call("recall_history", {"search": question.cue}), Call("recall_history")], thinking="hm")

    server.reply = reply
    score = by_condition(cli(f"bench run -m {model} {SIZE} -c dense+recall --json"))["dense+recall"]
    assert (score["exact"]["right"], score["unknown"], score["requests"]) == (1, 11, 2)
    assert score["recall_calls"] == 2 and score["recall_tokens"] > 20


def test_a_model_that_never_stops_calling_is_stopped(cli, server):
    server.reply = lambda request: Reply(calls=[Call("recall_history", {"search": "no such thing"})])
    assert by_condition(cli(f"{RUN} -c dense+recall --json", status=1))["dense+recall"]["errors"] == 12
    assert len(server.requests) == 30
    assert "last call allowed" in server.requests[-1].prompt.text


def test_errors_are_kept_apart_and_only_they_are_asked_again(cli, server):
    server.reply = from_the_text
    server.script(Reply(stop="refusal"), Fault("overflow"), Reply('{"1', stop="cut-off"), "I like turtles.")
    first = by_condition(cli(f"{RUN} -c text --batch 2 --json", status=1))["text"]
    assert (first["refused"], first["errors"], first["wrong"], first["exact"]["asked"]) == (2, 6, 0, 4)
    second = by_condition(cli(f"{RUN} -c text --batch 2 --json"))["text"]
    assert (second["refused"], second["errors"], second["exact"]["right"]) == (2, 0, 10)
    cli(f"{RUN} -c text --batch 2")
    assert len(server.requests) == 9


def test_a_rate_limit_is_waited_out_and_a_broken_server_ends_the_run(cli, server):
    server.reply = from_the_text
    server.script(Fault("rate-limit", retry_after=0))
    assert by_condition(cli(f"{RUN} -c text --retries 1 --json"))["text"]["exact"]["right"] == 12
    server.reply = lambda request: Fault("server-error")
    cli(f"{RUN} -c none --batch 1", status=1)
    assert len(server.requests) == 2 + 3
    assert {score["condition"] for score in cli("bench grade bench-results.json --json").json["scores"]} == {
        "text",
        "none",
    }


def test_requests_are_in_flight_together_and_are_saved_in_the_order_asked(cli, server):
    all_arrived = threading.Barrier(4)

    def reply(request):
        all_arrived.wait(60)
        return from_the_text(request)

    server.reply = reply
    scores = cli(f"{RUN} -c text -c none --seeds 1-2 --json").json["scores"]
    assert [score["exact"]["right"] for score in scores] == [24, 0]
    assert cli("bench grade bench-results.json --json").json["scores"] == scores


def test_requests_in_flight_together_stay_under_the_cap(cli, server):
    server.reply = lambda request: Reply(from_the_text(request), thinking="x" * 2000)
    line = f"{RUN} -c none --seeds 1-8 --concurrency 8 --prices 0,1000 --max-output 1k --max-dollars 2.5"
    assert "spending cap" in cli(line, status=1).stderr
    assert 1.5 < sum(request.usage.output_tokens for request in server.requests) / 1000 <= 2.5


def test_a_condition_that_fails_does_not_stop_the_others(cli, server):
    server.reply = lambda request: Fault("server-error") if request.prompt.images else from_the_text(request)
    result = cli(f"{RUN} -c classic -c shake@50 -c text --batch 2 --concurrency 1 --json", status=1)
    scores = by_condition(result)
    assert (scores["classic"]["errors"], scores["classic"]["not_asked"]) == (6, 6)
    assert scores["text"]["exact"]["right"] == 12
    assert "shake@50 needs" in result.stderr


@pytest.mark.parametrize("model", MODELS)
def test_temperature_and_extra_fields_are_sent_and_keep_readings_apart(cli, server, model):
    server.reply = from_the_text
    line = f"bench run -m {model} {SIZE} -c text"
    cli(line)
    assert "temperature" not in json.dumps(server.requests[0].body)
    cli(f"{line} --temperature 1 --extra-body", '{"service_tier": "auto"}')
    body = server.requests[1].body
    assert (body.get("generationConfig", body)["temperature"], body["service_tier"]) == (1, "auto")
    assert len(cli("bench grade bench-results.json --json").json["scores"]) == 2
    assert "not a JSON object" in cli(f"{line} --extra-body [1]", status=2).stderr


def test_the_cap_is_never_passed_and_a_later_run_goes_on(cli, server):
    server.reply = from_the_text
    capped = f"{RUN} -c text --batch 1 --prices 100,100 --max-output 100 --json --max-dollars"
    assert "spending cap" in cli(f"{capped} 0.01", status=1).stderr
    assert not server.requests
    first = by_condition(cli(f"{capped} 1.5", status=1))["text"]
    billed = sum(request.usage.input_tokens + request.usage.output_tokens for request in server.requests)
    assert 0.5 < first["dollars"] == pytest.approx(billed / 1e4)
    assert first["dollars"] <= 1.5
    assert first["exact"]["rate"] == 1
    assert first["not_asked"] == 12 - len(server.requests)
    assert by_condition(cli(f"{capped} 9"))["text"]["exact"]["right"] == len(server.requests) == 12


def test_a_request_that_timed_out_counts_against_the_cap(cli, server):
    server.reply = lambda request: Fault("delay", seconds=5)
    said = cli(f"{RUN} -c none --timeout 0.2 --retries 9 --prices 0,1000 --max-output 1k --max-dollars 1.5", status=1)
    assert "$1.00 of $1.50 is spent" in said.stderr


def test_a_dry_run_prices_the_work_and_sends_nothing(cli, server):
    estimate = cli(f"{RUN} -c text -c dense --seeds 1-3 --prices 2,10 --dry-run --json").json["estimate"]
    assert estimate["requests"] == 6
    dollars = (estimate["input_tokens"] * 2 + estimate["output_tokens"] * 10) / 1e6
    assert estimate["dollars"] == pytest.approx(dollars, abs=1e-4)
    assert not server.requests
    assert not list(Path().iterdir())


def test_an_unknown_model_is_reached_through_a_compatible_server(cli, server, monkeypatch):
    server.reply = from_the_text
    monkeypatch.setenv("MY_KEY", "mine")
    line = f"bench run -m Acme/Seer-1 {SIZE} -c text --base-url {server.url}/v1 --api-key-env MY_KEY"
    assert "--prices" in cli(f"{line} --max-dollars 1", status=1).stderr
    assert re.search(r"text +12/12 100.0% \(75.8-100.0\)", cli(line).stdout)
    assert (server.requests[0].model, server.requests[0].headers["authorization"]) == ("Acme/Seer-1", "Bearer mine")


def test_a_file_that_is_not_results_is_not_written_over(cli, server):
    Path("mine.json").write_text("{}", encoding="utf-8")
    assert "not a file of results" in cli(f"{RUN} -c none -o mine.json", status=1).stderr
    assert (Path("mine.json").read_text(encoding="utf-8"), server.requests) == ("{}", [])


def test_squad_questions_get_exact_match_and_f1(cli, server):
    record = {"context": "Tides follow the full moon.", "question": "What?", "answers": {"text": ["the full moon"]}}
    Path("squad.json").write_text(json.dumps(record), encoding="utf-8")
    server.script('{"1": "the moon"}')
    score = by_condition(cli("bench run -m claude-opus-5 --squad squad.json -c text --json"))["text"]
    assert (score["exact"]["right"], score["f1"]) == (0, 0.6667)


@pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not installed")
def test_ocr_reads_frames_with_no_model_and_is_labelled(cli):
    line = "bench run -m claude-opus-5 --ocr --chars 1200 --questions 6 -c clear -c none"
    scores = by_condition(cli(f"{line} --json"))
    assert scores["clear"]["reader"] == "OCR"
    assert scores["none"]["reader"] == "text search" and "tesseract" not in scores["none"]["methods"][0]
    assert scores["clear"]["exact"]["right"] >= 3
    assert scores["none"]["exact"]["right"] == 0
    assert "recall tool" in cli(f"{line} -c clear+recall", status=1).stderr


def test_a_policys_summary_is_priced_paid_for_once_and_never_replaced_by_a_fallback(cli, server):
    line = f"{RUN} --chars 40k -c policy:codex@6k --json"
    assert cli(f"{line} --dry-run").json["estimate"]["requests"] == 2
    assert "spending cap" in cli(f"{line} --max-dollars 0.01", status=1).stderr
    assert not server.requests
    server.script(Reply(stop="refusal"))
    assert "was refused" in cli(line, status=1).stderr
    server.script("The gist of the work so far. " * 9, '{"1": "unknown"}')
    score = by_condition(cli(line))["policy:codex@6000"]
    assert "The gist of the work" in server.requests[-1].prompt.text
    assert (score["requests"], score["errors"], score["mean_tokens"] < 6000) == (3, 0, True)
    cli(line)
    assert len(server.requests) == 3


def test_a_condition_that_can_never_fit_does_not_hold_back_the_chart(cli, server):
    server.reply = from_the_text
    said = cli(f"{RUN} -c text -c shake@50 --chart recall.svg", status=1).stderr
    assert "1 of 2 readings could not be set up" in said and "goes on" not in said
    assert "<svg" in Path("recall.svg").read_text(encoding="utf-8")


def test_an_unfinished_run_leaves_no_chart_in_the_way_of_the_next(cli, server):
    line = f"{RUN} -c text --batch 6 --chart recall.svg"
    server.reply = from_the_text
    server.script(Fault("overflow"))
    assert "then draws the chart" in cli(line, status=1).stderr
    assert not Path("recall.svg").exists()
    cli(line)
    assert "<svg" in Path("recall.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [f"{RUN} -c text", f"calibrate -m claude-opus-5 {SIZE}"])
@pytest.mark.parametrize(("api", "form"), [("openai-chat", "ends in /v1"), ("anthropic", "has no /v1")])
def test_an_address_that_is_not_found_gets_its_expected_form(cli, command, api, form):
    with Loopback() as server:
        assert form in cli(f"{command} --api {api} --base-url {server.url}/wrong", status=1).stderr
