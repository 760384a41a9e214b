"""Draw a page's plots with matplotlib."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from forestcli.arrays import Floats
from forestcli.errors import UsageError
from forestcli.files import replacing
from forestcli.view import palette
from forestcli.view.extents import (
    Limits,
    bar_spans,
    cell_edges,
    chart_limits,
    drawable_chart,
    drawable_heat_map,
    extent,
)
from forestcli.view.page import (
    Axis,
    Bars,
    Block,
    Chart,
    Diagram,
    HeatMap,
    Panels,
    Series,
    Swarm,
    Table,
)
from forestcli.view.screen import printable, shortened
from forestcli.view.swarm_layout import MARKS, stacked
from forestcli.view.ticks import inner_ticks
from forestcli.view.tree_layout import box_text, level_tops, picture_layout

Plot = Chart | HeatMap | Swarm | Bars | Diagram
_MARKERS = dict(zip("●▲■◆▼○△□", "o^sDvhX*", strict=True))
_MOST_FAINT_LINES, _MOST_NAMES, _LARGEST_INCHES = 200, 30, 150
_STYLE: Any = {
    "text.parse_math": False,  # users' dollar signs are not mathematics
    "svg.fonttype": "none",
    "svg.hashsalt": "forestcli",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "grid.color": "#e8e8e8",
    "axes.axisbelow": True,
}


def _padded(limits: Limits) -> Limits:
    margin = (limits[1] - limits[0]) / 20
    return limits[0] - margin, limits[1] + margin


def _label_axis(drawn: Any, axis: Axis, limits: Limits) -> None:
    drawn.set_label_text(shortened(axis.label, 60))
    ticks = inner_ticks(axis, *limits, 5 if axis.kind == "date" else 7)
    ticks = ticks[:: len(ticks) // _MOST_NAMES + 1]
    labels = [shortened(text, 20) for _, text in ticks]
    style: dict[str, Any] = {"size": 7} if len(ticks) > 15 else {}
    if drawn.axis_name == "x" and sum(map(len, labels)) > 50:
        style |= {"rotation": 30, "ha": "left" if drawn.get_ticks_position() == "top" else "right"}
    drawn.set_ticks([position for position, _ in ticks], labels, **style)


def _set_axes(axes: Any, plot: Chart | HeatMap, x_limits: Limits, y_limits: Limits) -> None:
    _label_axis(axes.xaxis, plot.x, x_limits)
    _label_axis(axes.yaxis, plot.y, y_limits)
    axes.set(xlim=x_limits, ylim=y_limits)


def _draw_series(axes: Any, series: Series, marker: str) -> Any:
    x, y, colour = series.x, series.y, palette.series_hex(series.colour)
    if series.style == "cloud":
        rim = {"edgecolors": "white", "linewidths": 0.4}
        return axes.scatter(x, y, s=14, color=colour, alpha=0.8, marker=marker or "o", **rim)
    if series.style == "faint":
        dot = "." if len(x) == 1 else ""
        return axes.plot(x, y.T, marker=dot, color=colour, alpha=0.35, linewidth=0.6, zorder=1)[0]
    if series.style == "points" or np.isfinite(x).sum() == 1:
        return axes.errorbar(x, y, series.errors, fmt=marker or "o", color=colour, capsize=3)
    dashes, width = {"dotted": ("--", 1.8), "bold": ("-", 3)}.get(series.style, ("-", 1.8))
    marks = {"marker": marker, "markevery": 0.15, "markersize": 5}
    return axes.plot(x, y, dashes, color=colour, linewidth=width, **marks)[0]


def _draw_all_series(axes: Any, all_series: list[Series]) -> None:
    symbols = palette.series_symbols(all_series)
    markers = [_MARKERS.get(symbol, "P") if symbol else "" for symbol in symbols]
    drawn = [
        (_draw_series(axes, series, marker), series.label)
        for series, marker in zip(all_series, markers, strict=True)
    ]
    if named := [(handle, shortened(label, 40)) for handle, label in drawn if label]:
        axes.legend(
            *zip(*named, strict=True),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.2),
            ncols=3,
            frameon=False,
        )


def _draw_chart(axes: Any, chart: Chart) -> None:
    chart = drawable_chart(chart, _MOST_FAINT_LINES)
    x_limits, y_limits = map(_padded, chart_limits(chart))
    _draw_all_series(axes, chart.series)
    axes.grid(axis="y")
    if chart.rug is not None:
        axes.vlines(chart.rug, 0, 0.025, "#555555", lw=1, transform=axes.get_xaxis_transform())
    _set_axes(axes, chart, x_limits, y_limits)
    if chart.top:
        _label_axis(axes.secondary_xaxis("top").xaxis, chart.top, x_limits)


def _annotate_steps(axes: Any, starts: Floats, ends: Floats, figures: list[str]) -> None:
    """A waterfall's numbers and arrows, and a line from each step to the next."""
    axes.vlines(ends[:-1], np.arange(len(ends) - 1), np.arange(1, len(ends)), "#777777", lw=0.7)
    for row, (start, end, figure) in enumerate(zip(starts, ends, figures, strict=True)):
        if start == end:
            axes.plot(end, row, "D", color="#333333", markersize=5)
        beside = {"xytext": (6, 0), "textcoords": "offset points", "va": "center", "size": 9}
        words = f"{palette.bar_arrow(start, end)} {figure}".strip()
        axes.annotate(words, (max(start, end), row), **beside)


def _draw_bars(axes: Any, bars: Bars) -> None:
    label, starts, ends, errors = bar_spans(bars)
    rows, colours = np.arange(len(ends)), list(map(palette.bar_hex, starts, ends))
    whiskers = errors if errors.any() else None
    if bars.around is None:
        axes.barh(rows, ends - starts, 0.7, starts, color=colours, edgecolor=colours, xerr=whiskers)
    else:
        axes.axvline(starts[0], color="#555555", linewidth=0.8)
        axes.hlines(rows, starts, ends, colours, linewidth=1)
        axes.scatter(ends, rows, color=colours, zorder=3)
    names = [shortened(name, 36) for name in bars.names]
    if bars.counts:
        names = [f"{name} ({count})" for name, count in zip(names, bars.counts, strict=True)]
    axes.set_yticks(rows, names)
    axes.invert_yaxis()
    axes.grid(axis="x")
    limits = _padded(extent(starts, ends - errors, ends + errors))
    if bars.figures:
        limits = limits[0], limits[1] + (limits[1] - limits[0]) / 6
        _annotate_steps(axes, starts, ends, bars.figures)
    _label_axis(axes.xaxis, Axis(label), limits)
    axes.set_xlim(limits)


def _draw_heat_map(axes: Any, heat: HeatMap) -> None:
    xs, ys, (low, high) = cell_edges(heat.x, heat.xs), cell_edges(heat.y, heat.ys), extent(heat.z)
    colours = {"cmap": "viridis", "vmin": low, "vmax": high}
    if heat.surface:
        mesh = {"rcount": 100, "ccount": 100, "edgecolor": "#00000030", "linewidth": 0.3}
        drawn = axes.plot_surface(*np.meshgrid(heat.xs, heat.ys), heat.z.T, **mesh, **colours)
        _label_axis(axes.zaxis, Axis(heat.label), (low, high))
        axes.set_zlim(low, high)
    else:
        drawn = axes.pcolormesh(xs, ys, heat.z.T, rasterized=True, **colours)
        _draw_all_series(axes, heat.points)
    key = axes.figure.colorbar(drawn, ax=axes, shrink=0.8, pad=0.12 if heat.surface else 0.03)
    _label_axis(key.ax.yaxis, Axis(heat.label), (low, high))
    _set_axes(axes, heat, (xs[0], xs[-1]), (ys[0], ys[-1]))


def _draw_swarm(axes: Any, swarm: Swarm) -> None:
    stacks = stacked(swarm, 75, 7)
    spots = np.array([stacks.xs, stacks.bands - stacks.lifts / 8.5])
    for grade in np.unique(stacks.grades):
        mark = MARKS[grade]
        style = {"marker": _MARKERS[mark.symbol], "color": mark.colour, "label": mark.meaning}
        if mark.symbol == "○":
            style |= {"marker": "o", "markerfacecolor": "white"}
        axes.plot(*spots[:, stacks.grades == grade], linestyle="", ms=4, mew=0.7, **style)
    labels = [
        f"{shortened(name, 36)}\n{shortened(remark, 36)}".strip()
        for name, remark in zip(swarm.names, swarm.remarks, strict=True)
    ]
    axes.set_yticks(range(len(labels)), labels, size=9)
    axes.axvline(0, color="#555555", linewidth=0.8, zorder=1)
    axes.grid(axis="x")
    _label_axis(axes.xaxis, Axis(stacks.label), stacks.limits)
    axes.set(xlim=_padded(stacks.limits), ylim=(len(labels) - 0.5, -0.5))
    # The swarms of a figure share one legend.
    figure = axes.figure
    drawn = {line.get_label(): line for each in figure.axes for line in each.lines}
    figure.legends.clear()
    handles = [drawn[mark.meaning] for mark in MARKS if mark.meaning in drawn]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, markerscale=1.6
    )


def _draw_diagram(axes: Any, diagram: Diagram) -> None:
    centres, depths, width = picture_layout(diagram.boxes)
    tops = level_tops(diagram.boxes, depths)
    for box, x, depth in zip(diagram.boxes, centres, depths, strict=True):
        y, below = tops[depth], tops[depth + 1]
        for child in box.children:
            path = [x, x, centres[child], centres[child]], [y, below - 1.2, below - 1.2, below]
            axes.plot(*path, color="#999999", linewidth=1)
        frame = {"boxstyle": "round,pad=0.4", "fc": palette.box_hex(box), "ec": "#777777"}
        axes.text(x, y, "\n".join(box_text(box)), ha="center", va="top", size=9, bbox=frame)
    axes.set(xlim=(-1, width), ylim=(tops[-1] - 2, -1))
    if diagram.legend:
        axes.figure.supxlabel(printable(diagram.legend), size=9, wrap=True)
    axes.axis("off")


_DRAWERS: dict[type, Any] = {
    Chart: _draw_chart,
    Bars: _draw_bars,
    HeatMap: _draw_heat_map,
    Swarm: _draw_swarm,
    Diagram: _draw_diagram,
}


def _inches(plot: Plot) -> tuple[float, float]:
    if isinstance(plot, Diagram):
        _, depths, width = picture_layout(plot.boxes)
        return max(0.085 * width, 5), 0.16 * level_tops(plot.boxes, depths)[-1] + 0.7
    if isinstance(plot, Swarm):
        return 8.5, 1.4 + 0.55 * len(plot.names)
    return (7, 1.4 + 0.28 * len(plot.names)) if isinstance(plot, Bars) else (7, 4.8)


def _plots_in(blocks: Sequence[Block]) -> list[Plot]:
    found: list[Plot] = []
    for block in blocks:
        if isinstance(block, Panels):
            found += _plots_in(block.plots)
        elif isinstance(block, HeatMap):
            found.append(drawable_heat_map(block))
        elif isinstance(block, Chart | Swarm | Diagram):
            found.append(block)
        elif isinstance(block, Table) and block.bars:
            found.append(block.bars)
    return found


@matplotlib.rc_context(_STYLE)
def draw_figure(blocks: Sequence[Block]) -> Figure:
    """One set of axes for each plot, in order; colour bars have axes of their own."""
    plots = _plots_in(blocks)
    if not plots:
        raise UsageError("This result has no plot to save. Drop --image.")
    across = 2 if len(plots) == 4 else min(len(plots), 3)
    down, shrink = math.ceil(len(plots) / across), 1 if len(plots) == 1 else 0.72
    inches = np.max([_inches(plot) for plot in plots], axis=0) * shrink * (across, down)
    figure = Figure(np.minimum(inches, _LARGEST_INCHES).tolist(), layout="constrained")
    if titles := [block.title for block in blocks if isinstance(block, Panels)]:
        figure.suptitle(printable(titles[0]), weight="bold")
    for number, plot in enumerate(plots, 1):
        projection = "3d" if isinstance(plot, HeatMap) and plot.surface else None
        axes = figure.add_subplot(down, across, number, projection=projection)
        axes.set_title(shortened(plot.title, 70))
        _DRAWERS[type(plot)](axes, plot)
    return figure


@matplotlib.rc_context(_STYLE)
def save_image(blocks: Sequence[Block], path: Path) -> None:
    # matplotlib warns of each character that its font lacks, and of a tight layout.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = draw_figure(blocks)
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
