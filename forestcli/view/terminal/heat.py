"""Heat maps. In colour a character holds two cells, one above the other."""

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.view import palette
from forestcli.view.extents import Limits, axis_limits, drawable_heat_map, extent
from forestcli.view.page import Axis, HeatMap
from forestcli.view.screen import Screen, shortened, width_of
from forestcli.view.terminal.axes import cells_of, legend, ruler, x_axis, y_axis
from forestcli.view.ticks import inner_ticks

_SHADES = ".:-=+*#%@"
_COLOUR_STEPS = 32


def _nearest(grid: Floats, limits: Limits, count: int) -> Ints:
    centres = limits[0] + (np.arange(count) + 0.5) / count * (limits[1] - limits[0])
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, centres)


def _colour(share: float, screen: Screen) -> str:
    return palette.ramp_hex(round(share * _COLOUR_STEPS) / _COLOUR_STEPS, screen.true_colour)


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


def _colour_bar(label: str, limits: Limits, width: int, indent: int, screen: Screen) -> list[str]:
    bar = "".join(_cell(share, share, "", screen) for share in (np.arange(width) + 0.5) / width)
    ticks = inner_ticks(Axis(""), *limits, max(width // 6, 2))
    title = " " * indent + screen.paint(shortened(label, width), "dim")
    return ["", title, " " * indent + bar, *ruler(ticks, limits, width, indent, screen)]


def draw_heat_map(heat: HeatMap, screen: Screen, width: int, height: int) -> list[str]:
    heat = drawable_heat_map(heat)
    x_limits, y_limits = axis_limits(heat.x, heat.xs), axis_limits(heat.y, heat.ys)
    if heat.y.names is not None:
        height = len(heat.ys) * max(height // len(heat.ys), 1)
    y_ticks = inner_ticks(heat.y, *y_limits, max(height // 3, 2))
    rows = cells_of((position for position, _ in y_ticks), y_limits, height)
    labels = {row: shortened(t[1], width // 4) for row, t in zip(rows, y_ticks, strict=True)}
    indent = max(map(width_of, labels.values()), default=0) + 2
    inner = width - indent - 1
    low, high = extent(heat.z)
    z = heat.z[_nearest(heat.xs, x_limits, inner)][:, _nearest(heat.ys, y_limits, 2 * height)]
    shares = (z - low) / (high - low)
    marks: dict[tuple[int, int], str] = {}
    entries = []
    for series, symbol in zip(heat.points, palette.series_symbols(heat.points), strict=True):
        columns, rows = cells_of(series.x, x_limits, inner), cells_of(series.y, y_limits, height)
        marks.update(dict.fromkeys(zip(columns, rows, strict=True), symbol or "•"))
        entries.append((symbol or "•", series.label))

    lines = [
        screen.paint(shortened(heat.title, width), "bold"),
        screen.paint(shortened(heat.y.label, width), "dim"),
    ]
    for row in reversed(range(height)):
        cells = (
            _cell(shares[c, 2 * row + 1], shares[c, 2 * row], marks.get((c, row), ""), screen)
            for c in range(inner)
        )
        lines.append(y_axis(labels.get(row, ""), indent, screen) + "".join(cells))
    lines += x_axis(heat.x, x_limits, inner, indent, screen) + legend(entries, width, indent)
    lines += _colour_bar(heat.label, (low, high), min(inner, 54), indent, screen)
    return [line.rstrip() for line in lines]
