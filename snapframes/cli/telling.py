"""What `plan`, `compact` and `view` say of a report."""

from collections.abc import Sequence

from snapframes.compaction.report import Report, report_lines

_SMALLER_BUDGET = (
    "To see frames, give a smaller --budget. `snapframes savings` shows whether they would pay over a whole run."
)


def summary_of(report: Report, wrote: Sequence[str] = (), *, briefly: bool = False) -> list[str]:
    """One file among many is told of `briefly`, on one line."""
    lines = report_lines(report, briefly=briefly)
    if wrote:
        lines.append(f"Wrote {' and '.join(wrote)}.")
    return [" ".join(lines)] if briefly else lines


def advice_for(report: Report) -> str:
    has_room_to_spare = not (report.compacted or report.frames) and report.budget == report.profile.default_budget
    return _SMALLER_BUDGET if has_room_to_spare else report.hint
