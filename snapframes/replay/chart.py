"""The simulated bills, as a chart."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from snapframes.charts import chart_file, label
from snapframes.compaction.sentences import share
from snapframes.replay.savings import AS_IT_WAS, COMPACTING, DEFAULTS, DENSE, SHAKING, WAYS, money, signed_share
from snapframes.transcript.message import Json

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = {AS_IT_WAS: "#999999", DEFAULTS: "#0072b2", DENSE: "#009e73", SHAKING: "#e69f00"}
_MARKERS = {DEFAULTS: "o", DENSE: "D", SHAKING: "x"}
_MOST_FILES = 30
_LONGEST_NAME = 44
_TOTAL_INCHES, _FILE_INCHES, _AXIS_INCHES = 1.6, 0.24, 0.9


def savings_chart(total: Json, documents: Mapping[str, Json], ending: str) -> bytes:
    """`documents` are those of the files, by name. A single file gets only the panel of the total."""
    heights = [_TOTAL_INCHES]
    if len(documents) > 1:
        heights.append(_FILE_INCHES * (1 + min(len(documents), _MOST_FILES)))
    size = 10, sum(heights) + _AXIS_INCHES * len(heights)
    return chart_file(partial(_draw, total, documents, heights), ending, size)


def _draw(total: Json, documents: Mapping[str, Json], heights: list[float], figure: "Figure") -> None:
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _draw_total(total, panels[0])
    if len(panels) > 1:
        _draw_files(documents, panels[1])


def _draw_total(total: Json, axes: "Axes") -> None:
    ways, before = total["ways"], total["dollars_before"]
    dollars = [ways[way]["dollars"] for way in WAYS]
    bars = axes.barh(list(WAYS.values()), dollars, color=[_COLOURS[way] for way in WAYS])
    labels = [money(before)]
    for way in COMPACTING:
        change = ways[way]["dollars"] / before - 1 if before else 0
        labels.append(
            f"{money(ways[way]['dollars'])} ({signed_share(change)}), {share(ways[way]['in_sight'])} in sight"
        )
    axes.bar_label(bars, labels, padding=5)
    # The longest bar leaves room for its label.
    axes.set(xlim=(0, max(dollars) * 1.55 or 1), xlabel="US dollars at list prices")
    axes.invert_yaxis()
    axes.yaxis.grid(False)
    axes.set_title("The simulated bill", loc="left")


def _draw_files(documents: Mapping[str, Json], axes: "Axes") -> None:
    dearest = sorted(documents.items(), key=lambda named: -named[1]["dollars_before"])[:_MOST_FILES]
    rows = range(len(dearest))
    for way in COMPACTING:
        changes = [one["ways"][way]["dollars"] / (one["dollars_before"] or 1) - 1 for _, one in dearest]
        axes.scatter(changes, rows, color=_COLOURS[way], marker=_MARKERS[way], label=WAYS[way], alpha=0.85, zorder=3)
    axes.axvline(0, color="black", linewidth=1)
    axes.set_yticks(rows, [f"{_shortened(name)}  {money(one['dollars_before'])}" for name, one in dearest])
    axes.set(ylim=(len(dearest) - 0.4, -0.6), xlabel="change in the bill; right of the line is a loss")
    axes.xaxis.set_major_formatter(lambda change, _: signed_share(change))
    # Ticks are whole percentages, so the axis spans several even where nothing changes.
    least, most = axes.get_xlim()
    axes.set_xlim(min(least, -0.1), max(most, 0.1))
    axes.locator_params(axis="x", steps=[1, 2, 5, 10])
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(COMPACTING), borderaxespad=0)
    shown = "By file" if len(documents) <= _MOST_FILES else f"The dearest {_MOST_FILES} of {len(documents):,} files"
    axes.set_title(shown, loc="left")


def _shortened(name: str) -> str:
    return label(name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}")
