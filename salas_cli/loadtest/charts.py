"""Line charts as inline SVG, so that a report needs no script and no network."""

import math
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, HEIGHT = 520, 220
LEFT, RIGHT, TOP, BOTTOM = 52, 500, 12, 192

Points = Sequence[tuple[float, float | None]]
"""None is a gap in the line."""


def ticks(highest: float) -> list[float]:
    """About five round values, from 0 to `highest` or just beyond."""
    rough = (highest or 4) / 5
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= rough)
    return [step * n for n in range(math.ceil((highest or 4) / step) + 1)]


def chart(title: str, series: Mapping[str, Points], x_unit: str = " s") -> str:
    points = [point for line in series.values() for point in line]
    xs = ticks(max((x for x, _ in points), default=0))
    ys = ticks(max((y or 0 for _, y in points), default=0))

    def across(x: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * x / xs[-1]:.1f}"

    def up(y: float) -> str:
        return f"{BOTTOM - (BOTTOM - TOP) * y / ys[-1]:.1f}"

    def path(line: Points) -> str:
        steps, drawing = [], False
        for x, y in line:
            if y is not None:
                # The stroke of no length shows a point that has no neighbour.
                steps.append(f"L{across(x)} {up(y)}" if drawing else f"M{across(x)} {up(y)}h0")
            drawing = y is not None
        return "".join(steps)

    marks = [f'<path class="grid" d="M{LEFT} {up(y)}H{RIGHT}"/>' for y in ys]
    marks += [f'<text x="{LEFT - 8}" y="{up(y)}" dy="4" text-anchor="end">{y:,.6g}</text>' for y in ys]
    marks += [
        f'<text x="{across(x)}" y="{HEIGHT - 8}" text-anchor="middle">{x:,.6g}{x_unit}</text>' for x in xs
    ]
    marks += [f'<path class="line s{n}" d="{path(line)}"/>' for n, line in enumerate(series.values())]
    legend = "".join(f'<span class="key s{n}">{escape(name)}</span>' for n, name in enumerate(series) if name)
    return (
        f"<figure><figcaption><b>{escape(title)}</b>{legend}</figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}">{"".join(marks)}</svg>'
        "</figure>"
    )
