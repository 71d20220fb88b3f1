"""Recall against tokens, as an SVG chart."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from snapframes.bench.scores import Score
from snapframes.bench.tables import row_names

_LEFT, _TOP, _PLOT_WIDTH, _PLOT_HEIGHT, _BOTTOM = 64, 52, 600, 340, 56
_LEGEND_ROW, _LEGEND_CHAR, _RADIUS = 22, 7, 9
_FRAMES_COLOUR, _OTHER_COLOUR, _GRID_COLOUR = "#0b62a4", "#a8500b", "#e2e2e2"


def chart_svg(scores: Sequence[Score]) -> str:
    """Points are numbered and named in a legend, since conditions of equal budget fall on one line."""
    named = [(name, score) for name, score in zip(row_names(scores), scores, strict=True) if score.exact.asked]
    named.sort(key=lambda pair: (-pair[1].exact.rate, pair[1].mean_tokens))
    # A reader who is shown nothing would stretch the scale over several empty decades, and is drawn at its edge.
    sizes = [score.mean_tokens for _, score in named if score.condition != "none"] or [1000]
    low, high = math.log10(min(sizes) / 1.6), math.log10(max(sizes) * 1.4)

    def x_of(tokens: float) -> float:
        return _LEFT + max(0.0, (math.log10(max(1, tokens)) - low) / (high - low)) * _PLOT_WIDTH

    labels = [f"{name}: {score.exact.rate:.1%} at {score.mean_tokens:,}" for name, score in named]
    legend_x = _LEFT + _PLOT_WIDTH + 36
    width = legend_x + 30 + _LEGEND_CHAR * max(map(len, labels), default=0)
    height = _TOP + max(_PLOT_HEIGHT + _BOTTOM, _LEGEND_ROW * len(named))
    readers = ", ".join(dict.fromkeys(score.reader for score in scores if score.reader))
    parts = [
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(_LEFT, 26, "Recall against tokens" + f", read by {readers}" * bool(readers), 'font-size="15"'),
        *_axes([(tick, x_of(tick)) for tick in _ticks(low, high)]),
    ]
    discs: list[str] = []
    placed: list[tuple[float, float]] = []
    for number, ((_, score), label) in enumerate(zip(named, labels, strict=True), 1):
        colour = _FRAMES_COLOUR if any(reading.frames for reading in score.readings) else _OTHER_COLOUR
        x, y = x_of(score.mean_tokens), _y_of(score.exact.rate)
        bottom, top = map(_y_of, score.exact.interval)
        parts.append(f'<path d="M{x:.1f} {top:.1f}V{bottom:.1f}m-4 0h8M{x - 4:.1f} {top:.1f}h8" stroke="{colour}"/>')
        # The point stays where it is, and its number moves aside until it is clear of the others.
        label_x = x + 2 * _RADIUS
        while any(math.dist((label_x, y), other) < 2 * _RADIUS for other in placed):
            label_x += _RADIUS / 2
        placed.append((label_x, y))
        parts.append(f'<path d="M{x:.1f} {y:.1f}H{label_x:.1f}" stroke="{colour}" stroke-width="0.6"/>')
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>')
        row_y = _TOP + _LEGEND_ROW * (number - 1)
        discs += [_disc(label_x, y, number, colour), _disc(legend_x, row_y, number, colour)]
        discs.append(_text(legend_x + 16, row_y + 4, label))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" fill="#222" role="img">'
    )
    return "\n".join([opening, *parts, *discs, "</svg>\n"])


def _y_of(rate: float) -> float:
    return _TOP + (1 - rate) * _PLOT_HEIGHT


def _ticks(low: float, high: float) -> list[int]:
    steps = (1, 2, 5) if high - low > 0.8 else (1, 2, 3, 4, 5, 7)
    return [step * 10**power for power in range(10) for step in steps if low <= math.log10(step) + power <= high]


def _axes(ticks: Sequence[tuple[int, float]]) -> Iterator[str]:
    centred, floor = 'text-anchor="middle"', _TOP + _PLOT_HEIGHT
    for percent in range(0, 101, 20):
        y = _y_of(percent / 100)
        yield f'<path d="M{_LEFT} {y:.1f}h{_PLOT_WIDTH}" stroke="{_GRID_COLOUR}"/>'
        yield _text(_LEFT - 8, y + 4, f"{percent}%", 'text-anchor="end"')
    for tokens, x in ticks:
        yield f'<path d="M{x:.1f} {_TOP}V{floor}" stroke="{_GRID_COLOUR}"/>'
        yield _text(x, floor + 24, f"{tokens:,}", centred)
    yield _text(_LEFT + _PLOT_WIDTH / 2, floor + 46, "estimated input tokens for one history (log scale)", centred)
    yield _text(
        -(_TOP + _PLOT_HEIGHT / 2), 16, "exact answers, with 95% interval", f'{centred} transform="rotate(-90)"'
    )


def _disc(x: float, y: float, number: int, colour: str) -> str:
    circle = f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_RADIUS}" fill="white" stroke="{colour}"/>'
    return circle + _text(x, y + 4, str(number), f'text-anchor="middle" font-size="11" fill="{colour}"')


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    # XML has no way to hold control characters.
    shown = escape("".join(c if c.isprintable() else "?" for c in text))
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{shown}</text>'
