"""A span for each pass, and counters by model, through OpenTelemetry's API. Neither holds any of a history's text.

A program that exports telemetry has imported OpenTelemetry by the time it compacts. In any other nothing is imported
or recorded, so it is no dependency and costs no time.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from snapframes.compaction.report import Report
from snapframes.errors import ArchiveError, CannotFitError
from snapframes.profiles.prices import prices_for

_SCOPE = "snapframes"
_MODEL, _CONVERSATION = "gen_ai.request.model", "gen_ai.conversation.id"
_COUNTERS = {
    "passes": ("{pass}", "Passes over a history"),
    "tokens.saved": ("{token}", "Estimated input tokens that requests did not have to send"),
    "dollars.saved": ("USD", "What those tokens would have cost as cache reads, at list prices"),
    "dollars.spent": ("USD", "What passes cost in cache rewrites and summaries, at list prices"),
    "recalls": ("{call}", "Calls to the recall tool"),
    "misreads": ("{call}", "Tool calls with a suspected misread of a frame"),
}
_SPAN_FIELDS = (
    *("reason", "strategy", "policy", "format", "budget", "tokens_before", "tokens_after", "frames"),
    *("rewritten_tokens", "rewrote_sealed", "lost_chars"),
)


@contextmanager
def watching_for_pass(model: str, conversation: str) -> Iterator[list[Report]]:
    """Yield a list for the turn's report. Only its end tells whether a turn made a pass, so the span is made then."""
    started, reports = time.time_ns(), list[Report]()
    attributes = {_MODEL: model, _CONVERSATION: conversation}
    try:
        yield reports
    except (CannotFitError, ArchiveError) as error:
        # An error's message may quote the history, so only its type is given.
        _span(started, attributes, error_type=type(error).__name__)
        raise
    for report in reports:
        if report.compacted and "opentelemetry" in sys.modules:
            _span(started, attributes | {f"snapframes.{name}": getattr(report, name) for name in _SPAN_FIELDS})
            _count("passes", 1, model, reason=report.reason)
            dollars = report.dollars() or {}
            _count("dollars.spent", dollars.get("cache_rewrite", 0) + dollars.get("summary", 0), model)


def count_savings(report: Report, whole_tokens: int) -> None:
    """`whole_tokens` is the request's size without any pass. What the window could never have held is no saving."""
    unpassed = min(whole_tokens, report.profile.window_tokens)
    if unpassed <= report.tokens_after or "opentelemetry.metrics" not in sys.modules:
        return
    _count("tokens.saved", unpassed - report.tokens_after, report.model)
    before, after = (prices_for(report.profile, size, datetime.now(UTC)) for size in (unpassed, report.tokens_after))
    if before and after:
        saved = unpassed * before.cache_read - report.tokens_after * after.cache_read
        _count("dollars.saved", saved / 1e6, report.model)


def count_recall(model: str) -> None:
    _count("recalls", 1, model)


def count_misread(model: str) -> None:
    _count("misreads", 1, model)


def _span(started_ns: int, attributes: dict[str, Any], error_type: str = "") -> None:
    if trace := sys.modules.get("opentelemetry.trace"):
        span = trace.get_tracer(_SCOPE).start_span("snapframes.pass", attributes=attributes, start_time=started_ns)
        if error_type:
            span.set_attribute("error.type", error_type)
            span.set_status(trace.Status(trace.StatusCode.ERROR))
        span.end()


def _count(name: str, amount: float, model: str, **labels: str) -> None:
    if amount > 0 and (metrics := sys.modules.get("opentelemetry.metrics")):
        attributes = {_MODEL: model} | {f"snapframes.{label}": value for label, value in labels.items()}
        _counters(metrics.get_meter_provider())[name].add(amount, attributes)


@lru_cache(maxsize=1)
def _counters(provider: Any) -> dict[str, Any]:
    meter = provider.get_meter(_SCOPE)
    return {
        name: meter.create_counter(f"snapframes.{name}", unit=unit, description=description)
        for name, (unit, description) in _COUNTERS.items()
    }
