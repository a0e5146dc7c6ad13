"""The table's speed-ups as an SVG bar chart."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from bench.report import milliseconds, times
from bench.table import Row

WIDTH, TOP, ROW_HEIGHT, BOTTOM = 960, 64, 24, 34
PLOT_LEFT, PLOT_RIGHT = 470, 740
AHEAD, BEHIND, INK, FAINT, GRID = "#1f6fb2", "#c2571a", "#1b1f24", "#57606a", "#d8dee4"


def render(rows: Sequence[Row]) -> str:
    """The scale is logarithmic, and bars start at 1x, so that a loss points left."""
    powers = [math.log2(row.speedup()) for row in rows]
    low, high = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + ROW_HEIGHT * len(rows)

    def x(power: float) -> float:
        return round(PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (power - low) / (high - low), 1)

    height = bottom + BOTTOM
    title = "halfpixel's speed-up over the fastest peer of each workload, on one core"
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        _text(16, 28, title, INK, 'font-size="16" font-weight="bold"'),
        _text(PLOT_RIGHT + 60, TOP - 8, "Fastest peer, ms", FAINT),
    ]
    for power in range(low, high + 1):
        colour = GRID if power else FAINT
        shapes.append(f'<path d="M{x(power)} {TOP}V{bottom}" stroke="{colour}"/>')
        shapes.append(_text(x(power), bottom + 18, f"{2**power:g}x", FAINT, 'text-anchor="middle"'))
    for i, (row, reach) in enumerate(zip(rows, powers, strict=True)):
        shapes += _bar(row, TOP + ROW_HEIGHT * i, x(0), x(reach))
    return "\n".join([*shapes, "</svg>\n"])


def _bar(row: Row, top: int, start: float, end: float) -> Iterator[str]:
    baseline, peer = top + 16, row.fastest()
    yield _text(16, baseline, row.workload.name, INK, 'font-weight="bold"')
    yield _text(50, baseline, row.workload.describe().replace("`", ""), FAINT, 'font-size="11"')
    colour = AHEAD if end >= start else BEHIND
    yield f'<path d="M{start} {top + 12}H{end}" stroke="{colour}" stroke-width="15"/>'
    yield _text(max(start, end) + 5, baseline, times(row.speedup()), INK)
    yield _text(PLOT_RIGHT + 60, baseline, f"{peer.name} {milliseconds(peer.ms)}", FAINT)


def _text(x: float, y: float, text: str, colour: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" {attributes}>{escape(text)}</text>'
