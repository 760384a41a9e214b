"""Heat maps. In colour a character holds two cells, one above the other."""

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.view import palette
from forestcli.view.page import Axis, HeatMap
from forestcli.view.screen import Screen, padded, shortened, width_of
from forestcli.view.terminal.axes import legend, ruler, tick_columns
from forestcli.view.ticks import inner_ticks, widened

_SHADES = ".:-=+*#%@"
_COLOUR_STEPS = 32


def _limits(axis: Axis, grid: Floats) -> tuple[float, float]:
    return (
        (-0.5, len(grid) - 0.5)
        if axis.names is not None
        else widened(float(grid[0]), float(grid[-1]))
    )


def _nearest(grid: Floats, limits: tuple[float, float], count: int) -> Ints:
    centres = limits[0] + (np.arange(count) + 0.5) / count * (limits[1] - limits[0])
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, centres)


def _colour(share: float, screen: Screen) -> str:
    return palette.hex_code(
        palette.ramp(round(share * _COLOUR_STEPS) / _COLOUR_STEPS, screen.true_colour)
    )


def _cell(upper: float, lower: float, mark: str, screen: Screen) -> str:
    """upper and lower are shares of the range, or NaN."""
    share = lower if np.isnan(upper) else upper
    if np.isnan(share):
        return mark or " "
    if not screen.colour:
        return mark or _SHADES[min(int(share * len(_SHADES)), len(_SHADES) - 1)]
    if mark:
        return screen.paint(
            mark, f"{'#000000' if share > 0.6 else '#ffffff'} on {_colour(share, screen)}"
        )
    if np.isnan(upper) or np.isnan(lower):
        return screen.paint(
            "▄" if np.isnan(upper) and screen.unicode else "▀", _colour(share, screen)
        )
    return screen.paint("▀", f"{_colour(upper, screen)} on {_colour(lower, screen)}")


def _colour_bar(
    heat: HeatMap, low: float, high: float, width: int, indent: int, screen: Screen
) -> list[str]:
    shares = (np.arange(width) + 0.5) / width
    bar = "".join(_cell(share, share, "", screen) for share in shares)
    axis = ruler(
        inner_ticks(Axis(""), low, high, max(width // 6, 2)), low, high, width, indent, screen
    )
    return [
        "",
        " " * indent + screen.paint(shortened(heat.label, width), "dim"),
        " " * indent + bar,
        *axis,
    ]


def draw_heat_map(heat: HeatMap, screen: Screen, width: int, height: int) -> list[str]:
    x_limits, y_limits = _limits(heat.x, heat.xs), _limits(heat.y, heat.ys)
    if heat.y.names is not None:
        height = len(heat.ys) * max(height // len(heat.ys), 1)
    y_ticks = inner_ticks(heat.y, *y_limits, max(height // 3, 2))
    labels = {
        row: shortened(t[1], width // 4)
        for row, t in zip(tick_columns(y_ticks, *y_limits, height), y_ticks, strict=True)
    }
    indent = max(map(width_of, labels.values()), default=0) + 2
    inner = width - indent - 1
    known = heat.z[np.isfinite(heat.z)]
    low, high = widened(float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    shares = (
        heat.z[_nearest(heat.xs, x_limits, inner)][:, _nearest(heat.ys, y_limits, 2 * height)] - low
    ) / (high - low)
    symbols = [
        palette.series_symbol(series.colour) if len(heat.points) > 1 else "•"
        for series in heat.points
    ]
    marks: dict[tuple[int, int], str] = {}
    for series, symbol in zip(heat.points, symbols, strict=True):
        inside = (
            (series.x >= x_limits[0])
            & (series.x <= x_limits[1])
            & (series.y >= y_limits[0])
            & (series.y <= y_limits[1])
        )
        columns = tick_columns([(x, "") for x in series.x[inside]], *x_limits, inner)
        rows = tick_columns([(y, "") for y in series.y[inside]], *y_limits, height)
        marks.update(dict.fromkeys(zip(columns, rows, strict=True), symbol))

    lines = [
        screen.paint(shortened(heat.title, width), "bold"),
        screen.paint(shortened(heat.y.label, width), "dim"),
    ]
    for row in reversed(range(height)):
        cells = (
            _cell(shares[c, 2 * row + 1], shares[c, 2 * row], marks.get((c, row), ""), screen)
            for c in range(inner)
        )
        edge = screen.paint(" ┤" if row in labels else " │", "dim")
        lines.append(padded(labels.get(row, ""), indent - 2, ">") + edge + "".join(cells))
    x_ticks = inner_ticks(heat.x, *x_limits, max(inner // (12 if heat.x.kind == "date" else 7), 2))
    lines += ruler(x_ticks, *x_limits, inner, indent, screen, "└")
    lines.append(" " * indent + padded(shortened(heat.x.label, inner), inner, "^"))
    lines += legend(
        [(symbol, series.label) for series, symbol in zip(heat.points, symbols, strict=True)],
        width,
        indent,
    )
    return [
        line.rstrip()
        for line in lines + _colour_bar(heat, low, high, min(inner, 54), indent, screen)
    ]
