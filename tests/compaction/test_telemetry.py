"""What reaches OpenTelemetry's real SDK."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from snapframes import CannotFitError, Compactor, count_tokens, profile_for
from tests.histories import Talk
from tests.misreads.runs import MISREAD, call, compacted, drawn_talk

MODEL = "claude-opus-5"


class Exported:
    def __init__(self):
        self._spans, self._reader = InMemorySpanExporter(), InMemoryMetricReader()
        self.tracers = TracerProvider(shutdown_on_exit=False)
        self.meters = MeterProvider(metric_readers=[self._reader], shutdown_on_exit=False)
        self.tracers.add_span_processor(SimpleSpanProcessor(self._spans))

    @property
    def spans(self):
        return self._spans.get_finished_spans()

    def totals(self, model=MODEL):
        data, totals = self._reader.get_metrics_data(), Counter()
        for metric in data.resource_metrics[0].scope_metrics[0].metrics if data else ():
            points = (point for point in metric.data.data_points if point.attributes["gen_ai.request.model"] == model)
            totals[metric.name.removeprefix("snapframes.")] += sum(point.value for point in points)
        return +totals

    def as_text(self):
        return "".join(span.to_json() for span in self.spans) + self._reader.get_metrics_data().to_json()


@pytest.fixture
def exported(monkeypatch):
    """A process can set its providers only once, so these are put in by other means."""
    exported = Exported()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: exported.tracers)
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: exported.meters)
    return exported


@pytest.mark.parametrize("keeps_results", [False, True])
def test_each_pass_has_a_span_and_each_request_its_saving(exported, keeps_results):
    talk, kept, reports, saved = Talk().user("SECRET task"), [], [], 0
    compactor, known = Compactor(MODEL, 9000), 0
    with exported.tracers.get_tracer("host").start_as_current_span("run") as parent:
        for _ in range(25):
            kept, known = [*kept, *talk.rounds(1).messages[known:]], len(talk.messages)
            result = compactor.compact(talk.body(kept), conversation="ticket-42")
            kept = result.messages if keeps_results else kept
            reports.append(result.report)
            saved += count_tokens(talk.body(), MODEL) - result.report.tokens_after
    passes, spans = [report for report in reports if report.compacted], exported.spans[:-1]
    assert [span.attributes["snapframes.tokens_after"] for span in spans] == [one.tokens_after for one in passes]
    assert {(span.name, span.parent.span_id) for span in spans} == {("snapframes.pass", parent.context.span_id)}
    assert spans[0].attributes["gen_ai.conversation.id"] == "ticket-42"
    assert spans[0].end_time - spans[0].start_time > 100_000
    assert len(passes) > 1
    assert exported.totals() == pytest.approx(
        {
            "passes": len(passes),
            "tokens.saved": saved,
            "dollars.saved": saved * 0.50 / 1e6,
            "dollars.spent": sum(one.rewritten_tokens for one in passes) * (6.25 - 0.50) / 1e6,
        }
    )
    assert "SECRET" not in exported.as_text()


def test_a_plan_and_a_request_that_fits_record_nothing(exported):
    body = Talk().user("Go").rounds(20).body()
    assert Compactor(MODEL, 9000).plan(body).compacted
    Compactor(MODEL).compact(body)
    assert (exported.spans, exported.totals()) == ((), {})


def test_what_the_window_could_not_hold_is_no_saving_and_unknown_prices_are_no_dollars(exported):
    profile = replace(profile_for(MODEL), model="mine", window_tokens=10_000)
    report = Compactor(profile, 9000).compact(Talk().user("Go").rounds(40).body()).report
    assert exported.totals("mine") == {"passes": 1, "tokens.saved": 10_000 - report.tokens_after}


def test_a_pass_that_fails_has_a_span_with_only_the_errors_type(exported):
    with pytest.raises(CannotFitError):
        Compactor(MODEL, 100).compact(Talk(system="SECRET " * 500).user("Go").body())
    (span,) = exported.spans
    assert (span.attributes["error.type"], span.status.is_ok, span.events) == ("CannotFitError", False, ())


def test_recalls_and_misreads_are_counted_once_each(exported):
    compactor, misread = compacted(drawn_talk()), call(command=f"git revert {MISREAD}")
    compactor.recall(search="commit")
    compactor.answer(call("recall_history", block=3))
    assert compactor.verify(misread) and compactor.answer(misread, verify=True)
    assert (exported.totals()["recalls"], exported.totals()["misreads"]) == (2, 1)
    assert MISREAD not in exported.as_text()


def test_a_program_without_opentelemetry_never_imports_it():
    code = """if True:
        import sys, snapframes
        assert snapframes.Compactor("claude-opus-5", 3000).compact(history).report.compacted
        assert "opentelemetry" not in sys.modules
    """
    history = "history = [{'role': r, 'content': 'word ' * 300} for r in ['user', 'assistant'] * 9 + ['user']]\n"
    subprocess.run([sys.executable, "-c", history + code], check=True)
