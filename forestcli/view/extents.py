"""The ranges that a plot covers, which the terminal, image and HTML writers share."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from forestcli.arrays import Floats
from forestcli.view.page import Axis, Bars, Chart, HeatMap, Series

Limits = tuple[float, float]
_LARGEST_EXPONENT = 100  # beyond it, sums and ratios of positions may overflow


def _finite(*parts: ArrayLike) -> Floats:
    values = np.concatenate([np.ravel(part) for part in parts])
    return values[np.isfinite(values)]


def extent(*parts: ArrayLike) -> Limits:
    """The range of the finite values, widened if it is a point."""
    values = _finite(*parts)
    if len(values) == 0:
        return 0.0, 1.0
    low, high = float(values.min()), float(values.max())
    if high - low > 1e-12 * max(abs(low), abs(high)):
        return low, high
    margin = abs(low) / 10 or 1
    return low - margin, high + margin


def axis_limits(axis: Axis, *parts: ArrayLike) -> Limits:
    if axis.names is not None:
        return -0.5, len(axis.names) - 0.5
    return extent(axis.limits) if axis.limits else extent(*parts)


def chart_limits(chart: Chart) -> tuple[Limits, Limits]:
    heights = [
        s.y if s.errors is None else [s.y, s.y - s.errors, s.y + s.errors] for s in chart.series
    ]
    return axis_limits(chart.x, *(s.x for s in chart.series)), axis_limits(chart.y, *heights)


def cell_edges(axis: Axis, grid: Floats) -> Floats:
    """Each cell of a heat map reaches halfway to its neighbours."""
    low, high = axis_limits(axis, grid)
    return np.concatenate([[low], (grid[1:] + grid[:-1]) / 2, [high]])


def _exponent(*parts: ArrayLike) -> int:
    exponent = math.floor(math.log10(np.abs(_finite(*parts)).max(initial=0) or 1))
    return exponent if abs(exponent) > _LARGEST_EXPONENT else 0


def _divided(values: ArrayLike, exponent: int) -> Floats:
    half = exponent // 2  # the whole power may not be a float
    with np.errstate(over="ignore"):
        return np.divide(values, 10.0**half) / 10.0 ** (exponent - half)


def _with_unit(label: str, exponent: int) -> str:
    return f"{label} (in units of 1e{exponent})" if exponent else label


def _divided_axis(axis: Axis, exponent: int) -> Axis:
    if exponent == 0:
        return axis
    limits = tuple(_divided(axis.limits, exponent).tolist()) if axis.limits else None
    return Axis(_with_unit(axis.label, exponent), limits=limits)


def _divided_series(series: Series, across: int, up: int) -> Series:
    errors = None if series.errors is None else _divided(series.errors, up)
    return replace(series, x=_divided(series.x, across), y=_divided(series.y, up), errors=errors)


def _thinned(series: Series, most_lines: int) -> Series:
    if series.style == "faint":
        return replace(series, y=series.y[:: math.ceil(len(series.y) / most_lines)])
    return series


def drawable_chart(chart: Chart, most_lines: int) -> Chart:
    """In units that are safe to compute with, and without what would only fill the plot."""
    across = _exponent(*(s.x for s in chart.series))
    up = _exponent(chart.y.limits or (), *(s.y for s in chart.series))
    series = [_divided_series(_thinned(s, most_lines), across, up) for s in chart.series]
    x, y = _divided_axis(chart.x, across), _divided_axis(chart.y, up)
    chart = replace(chart, x=x, y=y, series=series)
    if chart.rug is None:
        return chart
    rug, (low, high) = _divided(chart.rug, across), chart_limits(chart)[0]
    return replace(chart, rug=rug[(rug >= low) & (rug <= high)])


def drawable_heat_map(heat: HeatMap) -> HeatMap:
    """In units that are safe to compute with, and without the points that lie off the map."""
    across, up, deep = _exponent(heat.xs), _exponent(heat.ys), _exponent(heat.z)
    x, y = _divided_axis(heat.x, across), _divided_axis(heat.y, up)
    xs, ys, z = _divided(heat.xs, across), _divided(heat.ys, up), _divided(heat.z, deep)
    (left, right), (bottom, top) = axis_limits(x, xs), axis_limits(y, ys)
    points = []
    for s in (_divided_series(series, across, up) for series in heat.points):
        inside = (s.x >= left) & (s.x <= right) & (s.y >= bottom) & (s.y <= top)
        points.append(replace(s, x=s.x[inside], y=s.y[inside]))
    label, surface = _with_unit(heat.label, deep), heat.surface and min(z.shape) > 1
    return HeatMap(heat.title, x, y, label, xs, ys, z, points, surface)


def bar_spans(bars: Bars) -> tuple[str, Floats, Floats, Floats]:
    """The axis label, starts, ends and errors, all finite and in units safe to compute with."""
    zeros = np.zeros(len(bars.ends))
    starts = zeros + (bars.around or 0) if bars.starts is None else bars.starts
    ends = np.where(np.isfinite(bars.ends), bars.ends, starts)
    errors = zeros if bars.errors is None else np.where(np.isfinite(bars.errors), bars.errors, 0)
    exponent = _exponent(starts, ends)
    starts, ends, errors = _divided([starts, ends, errors], exponent)
    return _with_unit(bars.label, exponent), starts, ends, errors
