"""Summaries through the real SDKs. The loopback server's replies are scripted."""

import copy
import json

import pytest

from snapframes import CannotFitError, Compactor, Summarizer
from tests.histories import FIRST_FORMATS, MODELS, random_talk, text_of
from tests.loopback import Fault, Loopback, Reply
from tests.summary.recording import blocks_in, compact, fates, long_talk, until_pass, words_allowed

FAILURES = {
    "overflow": Fault("overflow"),
    "rate limit": Fault("rate-limit", retry_after=0),
    "time-out": Fault("delay", seconds=60),
    "error": Fault("server-error"),
    "empty": Reply(),
    "cut off": Reply("The build was", stop="cut-off"),
    "oversized": Reply("and then more " * 5000),
    "refused": Reply("I cannot help with that.", stop="refusal"),
}


@pytest.fixture(scope="module")
def running():
    with Loopback() as server:
        yield server


@pytest.fixture
def server(running):
    running.requests.clear()
    running.reply = lambda request: "Scripted summary."
    return running


def summarizer(server, format, /, timeout=60, **options):
    return Summarizer(MODELS[format], client=server.client(format, timeout=timeout), format=format, **options)


def compactor_of(talk, writer, policy="summary", budget=10_000, **settings):
    return Compactor(talk.model, budget, policy=policy, summarizer=writer, **settings)


@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_a_summary_is_billed_as_the_provider_says(server, format):
    talk = long_talk(format)
    result = compact(compactor_of(talk, summarizer(server, format)), talk)
    (call,), (request,) = result.report.model_calls, server.requests
    assert (call.input_tokens, call.output_tokens) == (request.usage.input_tokens, request.usage.output_tokens)
    assert not call.estimated and result.report.dollars()["summary"] == call.dollars > 0
    assert "Scripted summary." in text_of(result.request) and not request.prompt.images
    server.send(format, result.request, talk.model)


def test_a_models_id_is_enough(server, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    talk = long_talk("gemini")
    assert compact(compactor_of(talk, "claude-opus-5"), talk).report.strategy == "summary"
    assert server.requests[0].format == "anthropic"


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_a_failure_loses_nothing(server, format, failure):
    talk = long_talk(format, rounds=8)
    body, writer = talk.body(), summarizer(server, format, 0.05 if failure == "time-out" else 60, retries=0)
    untouched, server.reply = copy.deepcopy(body), lambda request: FAILURES[failure]

    sendable = compactor_of(talk, writer, budget=20_000, trigger=4000)
    result = sendable.compact(body, format=format)
    assert result.request == body and not result.report.compacted and not sendable.archive.conversations()
    assert {call.outcome for call in result.report.model_calls} == {failure}
    assert "the summary failed" in result.report.warnings[0]

    with pytest.raises(CannotFitError, match="the summary failed"):
        compactor_of(talk, writer, budget=4000).compact(body, format=format)

    chained = compactor_of(talk, writer, "summary,shake", budget=4000)
    result = chained.compact(body, format=format)
    assert result.report.strategy == "shake" and result.report.tokens_after <= 4000 and not fates(result, "summary")
    assert chained.restore(result.request, format=format) == body == untouched


@pytest.mark.parametrize("failure", ["overflow", "rate limit", "empty", "cut off", "oversized"])
@pytest.mark.parametrize("format", FIRST_FORMATS[:3])
def test_a_passing_failure_is_tried_again(server, format, failure):
    talk = long_talk(format)
    server.script(FAILURES[failure])
    result = compact(compactor_of(talk, summarizer(server, format)), talk)
    assert "Scripted summary." in text_of(result.request)
    assert len(result.report.model_calls) == len(server.requests) > 1
    if failure in ("cut off", "oversized"):
        first, second = (words_allowed(text_of(request.body)) for request in server.requests)
        assert second < first * 0.7


@pytest.mark.parametrize("format", FIRST_FORMATS)
def test_a_window_smaller_than_the_profile_says_is_met_with_chunks(format):
    talk = long_talk(format, rounds=40)
    with Loopback(reply=lambda request: "A part.", window=20_000 if format == "anthropic" else 8000) as server:
        result = compact(compactor_of(talk, summarizer(server, format)), talk)
    read = "\n".join(text_of(request.body) for request in server.requests if request.status == 200)
    assert result.report.model_calls[0].outcome == "overflow" and set(fates(result, "summary")) <= set(blocks_in(read))


def test_a_refusal_goes_straight_to_the_fallback_model(server):
    talk = long_talk()
    server.script(FAILURES["refused"])
    result = compact(compactor_of(talk, summarizer(server, "anthropic", fallback=summarizer(server, "gemini"))), talk)
    calls = [(call.model, call.outcome) for call in result.report.model_calls]
    assert calls == [("claude-opus-5", "refused"), ("gemini-3.8-flash", "complete")]


def test_anthropics_server_writes_the_summary(server):
    talk = random_talk(1, "openai-responses", thinking=True)
    result = compact(compactor_of(talk, summarizer(server, "anthropic", server=True)), talk, focus="the parser")
    (request,), (call,) = server.requests, result.report.model_calls
    assert request.kind == "compact" and "the parser" in request.body["compaction"]["instructions"]
    assert call.input_tokens == request.usage.input_tokens > 0 and "PRIVATE" not in text_of(request.body)
    assert "Scripted summary." in text_of(result.request)


@pytest.mark.parametrize("keeps_result", [False, True])
def test_openais_item_is_sent_once_and_compacted_again_after_a_restart(server, tmp_path, keeps_result):
    def started():
        return compactor_of(talk, summarizer(server, talk.format, server=True), archive=tmp_path / "run.db")

    def items(body):
        return [item for item in body["input"] if item.get("type") == "compaction"]

    talk = random_talk(1, "openai-responses", thinking=True)
    first = compact(started(), talk)
    assert server.requests[0].kind == "compact" and "PRIVATE" not in json.dumps(server.requests[0].body)
    talk.messages = list(first.messages) if keeps_result else talk.messages
    before, second = until_pass(started(), talk)
    assert items(server.requests[1].body) == items(before.request) == items(first.request) != items(second.request)
    assert len(items(second.request)) == 1
    server.send(talk.format, second.request, talk.model)
    assert "Scripted summary." in server.requests[-1].prompt.text


def test_openais_item_is_not_sent_to_another_provider(server):
    talk = long_talk("anthropic")
    with pytest.raises(CannotFitError, match="Responses API"):
        compact(compactor_of(talk, summarizer(server, "openai-responses", server=True)), talk)
    assert not server.requests


@pytest.mark.parametrize(
    ("format", "failure"),
    [("anthropic", name) for name in ("rate limit", "empty", "cut off", "oversized", "refused")]
    + [("openai-responses", name) for name in ("overflow", "error", "oversized")],
)
def test_a_failure_on_the_server_hands_over_to_the_fallback(server, format, failure):
    talk = long_talk(format)
    server.script(FAILURES[failure])
    writer = summarizer(server, format, server=True, retries=0, fallback=lambda prompt: "Written here.")
    result = compact(compactor_of(talk, writer), talk)
    assert result.report.model_calls[0].outcome == failure and "Written here." in text_of(result.request)
