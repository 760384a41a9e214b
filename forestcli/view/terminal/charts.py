"""Line and scatter charts. plotext draws the canvas; the axes and legend are set around it."""

from dataclasses import replace
from typing import Any

import numpy as np
import plotext
from rich.color import Color, ColorSystem

from forestcli.arrays import Floats
from forestcli.view import palette
from forestcli.view.extents import Limits, chart_limits, drawable_chart
from forestcli.view.page import Chart, Series
from forestcli.view.screen import Screen, padded, shortened, width_of
from forestcli.view.terminal.axes import cells_of, legend, tick_labels, x_axis, y_axis
from forestcli.view.ticks import row_ticks

_MOST_FAINT_LINES, _FEWEST_FOR_BANDS = 1_000, 10
_BANDS: dict[Any, tuple[str, str, float]] = {
    "outer band": ("░", "middle 80%", 0.1),
    "inner band": ("▒", "middle 50%", 0.25),
}
_LAYERS = [*_BANDS, "cloud", "faint", "line", "bold", "dotted", "points"]


class _Canvas:
    def __init__(self, width: int, height: int, xs: Limits, ys: Limits, screen: Screen) -> None:
        self._screen, self._xs, self._ys, self._width, self._height = screen, xs, ys, width, height
        self.fine = "braille" if screen.unicode else "."
        self._figure = plotext.figure
        self._figure.clear()
        plotext.terminal.limit(False, False)
        self._figure.plot_size(width, height)
        self._figure.theme("simple")
        self._figure.axes(False)
        for axis in "xy":
            self._figure.ruler(axis).lim(0, 1).alignment(lim="edge").frequency(0)

    def draw(self, x: Floats, y: Floats, symbol: str, colour: int, joined: bool = False) -> None:
        # plotext aborts the process on NaN or far-off points, so it only ever sees the unit square.
        known = np.isfinite(x) & np.isfinite(y)
        if not known.any():
            return
        across, up = (
            np.clip((values[known] - low) / (high - low), 1e-4, 1 - 1e-4).tolist()
            for values, (low, high) in ((x, self._xs), (y, self._ys))
        )
        number = Color.parse(palette.series_hex(colour)).downgrade(ColorSystem.EIGHT_BIT).number
        marker = plotext.marker(symbol, pixel=plotext.pixel(number))
        signal: Any = self._figure.signal(across, up, marker=marker)
        self._figure.draw(signal.lines() if joined else signal)

    def across(self, count: int, offset: float = 0.5) -> Floats:
        return self._xs[0] + (np.arange(count) + offset) / count * (self._xs[1] - self._xs[0])

    def _fill(self, x: Floats, edges: Floats, shade: str, colour: int) -> None:
        """The cells whose middles lie between two lines."""
        columns = self.across(self._width)
        rows = np.interp(np.arange(self._height) + 0.5, (0, self._height), self._ys)[:, None]
        known = np.isfinite(x)
        low, high = (np.interp(columns, x[known], edge[known], np.nan, np.nan) for edge in edges)
        up, across = np.nonzero((rows >= low) & (rows <= high))
        self.draw(columns[across], rows[up, 0], shade, colour)

    def draw_series(self, series: Series, symbol: str | None, stagger: float) -> None:
        """symbol, if any, tells this series from others without colour."""
        x, y, colour = series.x, series.y, series.colour
        if series.errors is not None:
            for at, middle, error in zip(x, y, series.errors, strict=True):
                ends = np.array([middle - error, middle + error])
                self.draw(np.array([at, at]), ends, "│", -1, joined=True)
        if series.style in _BANDS:
            self._fill(x, y, _BANDS[series.style][0], colour)
        elif series.style == "faint":
            for line in y:
                self.draw(x, line, self.fine, colour, joined=True)
        elif series.style == "cloud":
            self.draw(x, y, symbol or ("•" if len(x) < 400 else self.fine), colour)
        elif series.style == "points" or len(x) == 1:
            self.draw(x, y, symbol or "●", colour)
        elif series.style == "dotted":
            dots = self.across(self._width // 2)
            self.draw(dots, np.interp(dots, x, y, np.nan, np.nan), "·", colour)
        elif series.style == "bold":
            self.draw(x, y, "hd" if self._screen.unicode else "#", colour, joined=True)
        else:
            self.draw(x, y, self.fine, colour, joined=True)
        if symbol and series.style in ("line", "bold"):
            marks = self.across(max(self._width // 14, 2), stagger)
            self.draw(marks, np.interp(marks, x, y, np.nan, np.nan), symbol, colour)

    def lines(self) -> list[str]:
        text: str = self._figure.build().string(colorless=not self._screen.colour)
        return text.split("\n")[: self._height]


def _summarised(series: Series) -> list[Series]:
    """Many faint lines would be a smear, so they become bands, with a few typical lines."""
    if series.style != "faint" or len(series.y) < _FEWEST_FOR_BANDS or len(series.x) < 2:
        return [series]
    lines = series.y
    edges = {
        style: np.quantile(lines, [tail, 1 - tail], axis=0)
        for style, (_, _, tail) in _BANDS.items()
    }
    bands = [
        replace(series, y=edges[style], style=style, label=_BANDS[style][1]) for style in _BANDS
    ]
    ranks = (np.array([0.1, 0.5, 0.9]) * len(lines)).astype(int)
    typical = lines[np.argsort(lines.mean(axis=1), kind="stable")[ranks]]
    return [*bands, replace(series, y=typical, label=f"3 {series.label}", colour=1)]


def _legend_symbol(series: Series, symbol: str | None, screen: Screen) -> str:
    fine = "⠒⠒" if screen.unicode else ".."
    samples = {"bold": "▀▀", "dotted": "··", "points": "●", "cloud": "•"}
    samples |= {style: 2 * band[0] for style, band in _BANDS.items()}
    sample = symbol or samples.get(series.style, fine)
    return screen.paint(sample, palette.series_hex(series.colour))


def draw_chart(chart: Chart, screen: Screen, width: int, height: int) -> list[str]:
    chart = drawable_chart(chart, _MOST_FAINT_LINES)
    chart = replace(chart, series=[part for s in chart.series for part in _summarised(s)])
    all_series, (x_limits, y_limits) = chart.series, chart_limits(chart)
    unit, y_labels = row_ticks(*y_limits, height)
    bottom, top = (round(limit / unit) for limit in y_limits)
    indent = max(map(width_of, y_labels.values()), default=0) + 2
    inner = width - indent - 1
    y_limits = (bottom - 0.5) * unit, (top + 0.5) * unit
    canvas = _Canvas(inner, top - bottom + 1, x_limits, y_limits, screen)
    symbols = palette.series_symbols(all_series)
    for number in sorted(range(len(all_series)), key=lambda n: _LAYERS.index(all_series[n].style)):
        canvas.draw_series(all_series[number], symbols[number], (number + 0.5) / len(all_series))

    lines = [screen.paint(shortened(chart.title, width), "bold")] if chart.title else []
    if chart.top and (names := chart.top.names):
        columns = [indent + column for column in cells_of(range(len(names)), x_limits, inner)]
        lines.append(" " * indent + padded(chart.top.label, inner, "^"))
        lines.append(tick_labels(columns, names, width))
    lines.append(screen.paint(shortened(chart.y.label, width), "dim"))
    for row, drawn in enumerate(canvas.lines()):
        lines.append(y_axis(y_labels.get(top - row, ""), indent, screen) + drawn)
    if chart.rug is not None:
        marked = cells_of(chart.rug, x_limits, inner)
        rug = "".join("╵" if column in marked else " " for column in range(inner))
        lines.append(screen.paint(" " * (indent - 1) + "│" + rug, "dim"))
    lines += x_axis(chart.x, x_limits, inner, indent, screen)
    entries = [
        (_legend_symbol(s, symbol, screen), s.label)
        for s, symbol in zip(all_series, symbols, strict=True)
        if s.label
    ]
    return [line.rstrip() for line in lines + legend(entries, width, indent)]
