"""A chart as inline SVG, so that reports need no plotting library."""

from html import escape

import numpy as np

from forestcli.arrays import Floats
from forestcli.view import palette
from forestcli.view.page import Chart, Series
from forestcli.view.screen import printable, shortened
from forestcli.view.ticks import enclosing_ticks, inner_ticks, x_limits, y_limits

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 370, 22, 200


def text(words: str) -> str:
    return escape(printable(words))


def _label(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text(words)}</text>'


def _series(series: Series, x: Floats, y: Floats, symbol: str | None) -> str:
    colour = palette.hex_code(palette.series_colour(series.colour))
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    marks = (
        np.arange(len(x))
        if series.style in ("points", "cloud") or len(x) == 1
        else np.arange(len(x) // 8, len(x) * bool(symbol), len(x) // 4 + 1)
    )
    drawn = "".join(_label(x[i], y[i] + 4, "middle", symbol or "●") for i in marks)
    if series.style not in ("points", "cloud"):
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
        dashes = "4 4" if series.style == "dotted" else "none"
        drawn += (
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.8" '
            f'stroke-dasharray="{dashes}"/>'
        )
    return f'<g fill="{colour}">{drawn}</g>'


def chart_svg(chart: Chart) -> str:
    y_ticks, (low, high) = enclosing_ticks(*y_limits(chart), 6), x_limits(chart)

    def across(values: Floats) -> Floats:
        return np.interp(values, (low, high), (_LEFT, _RIGHT))

    def up(values: Floats) -> Floats:
        return np.interp(values, (y_ticks[0][0], y_ticks[-1][0]), (_BOTTOM, _TOP))

    parts = [
        _label(0, 10, "start", shortened(chart.y.label, 55)),
        _label((_LEFT + _RIGHT) / 2, _BOTTOM + 36, "middle", shortened(chart.x.label, 50)),
    ]
    for y, (_, words) in zip(up(np.array([tick[0] for tick in y_ticks])), y_ticks, strict=True):
        parts += [
            f'<path class="grid" d="M{_LEFT} {y:.1f}H{_RIGHT}"/>',
            _label(_LEFT - 6, y + 4, "end", words),
        ]
    x_ticks = inner_ticks(chart.x, low, high, 4 if chart.x.kind == "date" else 6)
    x_ticks = x_ticks[:: len(x_ticks) // 9 + 1]
    parts += [
        _label(x, _BOTTOM + 18, "middle", shortened(tick[1], 10))
        for x, tick in zip(across(np.array([t[0] for t in x_ticks])), x_ticks, strict=True)
    ]
    parts += [
        f'<path class="rug" d="M{x:.1f} {_BOTTOM}v-6"/>'
        for x in ([] if chart.rug is None else across(chart.rug))
    ]
    legend = []
    for series, symbol in zip(chart.series, palette.series_symbols(chart.series), strict=True):
        parts.append(_series(series, across(series.x), up(series.y), symbol))
        sample = symbol or {"points": "●", "cloud": "●", "dotted": "┄"}.get(series.style, "━")
        colour = palette.hex_code(palette.series_colour(series.colour))
        legend += [
            f'<span><b style="color:{colour}">{sample}</b> {text(series.label)}</span>'
        ] * bool(series.label)
    svg = (
        f'<svg viewBox="0 0 380 {_BOTTOM + 42}" role="img" '
        f'aria-label="{text(chart.title)}">{"".join(parts)}</svg>'
    )
    return f'{svg}<div class="legend">{" ".join(legend)}</div>'
