"""Draw a page's plots with matplotlib."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from forestcli.errors import UsageError
from forestcli.files import replacing
from forestcli.view import palette
from forestcli.view.page import Axis, Bars, Block, Chart, Diagram, HeatMap, Panels, Series, Table
from forestcli.view.screen import printable, shortened, width_of
from forestcli.view.ticks import inner_ticks, widened
from forestcli.view.tree_layout import box_centres

Plot = Chart | HeatMap | Bars | Diagram
_MARKERS = dict(zip("●▲■◆▼○△□", "o^sDvhX*", strict=True))
_MOST_FAINT_LINES, _LARGEST_INCHES = 200, 150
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


def _colour(index: int) -> str:
    return palette.hex_code(palette.series_colour(index))


def _label_axis(drawn: Any, axis: Axis, limits: Sequence[float]) -> None:
    drawn.set_label_text(shortened(axis.label, 60))
    ticks = inner_ticks(axis, *widened(limits[0], limits[1]), 5 if axis.kind == "date" else 7)
    ticks = ticks[:: len(ticks) // 20 + 1]
    slant = (
        {"rotation": 30, "ha": "right"}
        if drawn.axis_name == "x" and sum(len(t[1]) for t in ticks) > 50
        else {}
    )
    drawn.set_ticks(
        [position for position, _ in ticks], [shortened(text, 20) for _, text in ticks], **slant
    )


def _draw_series(axes: Any, series: Series, marker: str) -> Any:
    colour = _colour(series.colour)
    if series.style == "faint":
        lines = series.y[:: math.ceil(len(series.y) / _MOST_FAINT_LINES)]
        return axes.plot(series.x, lines.T, color=colour, alpha=0.35, linewidth=0.6, zorder=1)[0]
    if series.style == "cloud":
        return axes.scatter(
            series.x,
            series.y,
            s=14,
            color=colour,
            alpha=0.7,
            marker=marker or "o",
            edgecolors="white",
            linewidths=0.3,
        )
    if series.style == "points" or len(series.x) == 1:
        return axes.errorbar(
            series.x, series.y, series.errors, fmt=marker or "o", color=colour, capsize=3
        )
    dashes, width = "--" if series.style == "dotted" else "-", 3 if series.style == "bold" else 1.8
    return axes.plot(
        series.x,
        series.y,
        dashes,
        color=colour,
        linewidth=width,
        marker=marker,
        markevery=0.15,
        markersize=5,
    )[0]


def _draw_all_series(axes: Any, all_series: list[Series]) -> None:
    markers = [
        _MARKERS.get(symbol or "", "P" if symbol else "")
        for symbol in palette.series_symbols(all_series)
    ]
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
    _draw_all_series(axes, chart.series)
    axes.grid(axis="y")
    if chart.y.limits:
        low, high = widened(*chart.y.limits)
        axes.set_ylim(low - (high - low) / 15, high + (high - low) / 15)
    if chart.rug is not None:
        axes.plot(
            chart.rug,
            np.full(len(chart.rug), 0.015),
            "|",
            color="#555555",
            transform=axes.get_xaxis_transform(),
            scalex=False,
        )
    _label_axis(axes.xaxis, chart.x, axes.get_xlim())
    _label_axis(axes.yaxis, chart.y, axes.get_ylim())
    if chart.top:
        _label_axis(axes.secondary_xaxis("top").xaxis, chart.top, axes.get_xlim())


def _draw_bars(axes: Any, bars: Bars) -> None:
    starts = np.zeros(len(bars.ends)) if bars.starts is None else bars.starts
    lengths = bars.ends - starts
    axes.use_sticky_edges = bars.starts is None
    colours = [_colour(-1 if length == 0 else int(length < 0)) for length in lengths]
    axes.barh(
        np.arange(len(lengths)),
        lengths,
        0.7,
        starts,
        color=colours,
        edgecolor=colours,
        xerr=bars.errors,
    )
    axes.set_yticks(np.arange(len(lengths)), [shortened(name, 36) for name in bars.names])
    axes.invert_yaxis()
    axes.grid(axis="x")
    _label_axis(axes.xaxis, Axis(bars.label), axes.get_xlim())


def _draw_heat_map(axes: Any, heat: HeatMap) -> None:
    if heat.surface:
        drawn = axes.plot_surface(
            *np.meshgrid(heat.xs, heat.ys),
            heat.z.T,
            cmap="viridis",
            edgecolor="#00000030",
            linewidth=0.3,
        )
        axes.set_zlabel(printable(heat.label))
    else:
        drawn = axes.pcolormesh(heat.xs, heat.ys, heat.z.T, shading="nearest", rasterized=True)
        axes.autoscale(False)
        _draw_all_series(axes, heat.points)
    axes.figure.colorbar(
        drawn, ax=axes, label=printable(heat.label), shrink=0.8, pad=0.12 if heat.surface else 0.03
    )
    _label_axis(axes.xaxis, heat.x, axes.get_xlim())
    _label_axis(axes.yaxis, heat.y, axes.get_ylim())


def _diagram_texts(diagram: Diagram) -> list[list[str]]:
    return [
        [
            shortened(line, 28)
            for line in [box.condition] * bool(box.condition) + box.lines + ["..."] * box.hidden
        ]
        for box in diagram.boxes
    ]


def _diagram_layout(diagram: Diagram) -> tuple[list[int], list[int], int]:
    return box_centres(
        diagram.boxes, [max(map(width_of, lines)) + 2 for lines in _diagram_texts(diagram)]
    )


def _draw_diagram(axes: Any, diagram: Diagram) -> None:
    centres, depths, width = _diagram_layout(diagram)
    for box, lines, x, y in zip(
        diagram.boxes, _diagram_texts(diagram), centres, depths, strict=True
    ):
        for child in box.children:
            axes.plot(
                [x, x, centres[child], centres[child]],
                [y, y + 0.5, y + 0.5, y + 1],
                color="#999999",
                linewidth=1,
            )
        frame = {
            "boxstyle": "round,pad=0.4",
            "facecolor": palette.hex_code(palette.box_colour(box.colour, box.shade)),
            "edgecolor": "#777777",
        }
        axes.text(x, y, "\n".join(lines), ha="center", va="center", size=9, bbox=frame)
    axes.set(xlim=(-1, width), ylim=(max(depths) + 0.5, -0.5))
    axes.axis("off")


def _inches(plot: Plot) -> tuple[float, float]:
    if isinstance(plot, Diagram):
        _, depths, width = _diagram_layout(plot)
        return max(0.085 * width, 4), 1.1 * max(depths) + 1.5
    return (7, 1.4 + 0.28 * len(plot.names)) if isinstance(plot, Bars) else (7, 4.8)


def _plots_in(blocks: Sequence[Block]) -> list[Plot]:
    found: list[Plot] = []
    for block in blocks:
        if isinstance(block, Panels):
            found += _plots_in(block.plots)
        elif isinstance(block, Chart | HeatMap | Diagram):
            found.append(block)
        elif isinstance(block, Table) and block.bars:
            found.append(block.bars)
    return found


def save_image(blocks: Sequence[Block], path: Path) -> None:
    plots = _plots_in(blocks)
    if not plots:
        raise UsageError("This result has no plot to save. Drop --image.")
    across = len(plots) if len(plots) < 4 else 2 if len(plots) == 4 else 3
    down, shrink = math.ceil(len(plots) / across), 1 if len(plots) == 1 else 0.72
    width, height = np.max([_inches(plot) for plot in plots], axis=0) * shrink
    drawers: dict[type, Any] = {
        Chart: _draw_chart,
        Bars: _draw_bars,
        HeatMap: _draw_heat_map,
        Diagram: _draw_diagram,
    }
    with (
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure = Figure(
            np.minimum((across * width, down * height), _LARGEST_INCHES).tolist(),
            layout="constrained",
        )
        for title in [block.title for block in blocks if isinstance(block, Panels)][:1]:
            figure.suptitle(printable(title), weight="bold")
        for number, plot in enumerate(plots, 1):
            axes = figure.add_subplot(
                down,
                across,
                number,
                projection="3d" if isinstance(plot, HeatMap) and plot.surface else None,
            )
            axes.set_title(shortened(plot.title, 70))
            drawers[type(plot)](axes, plot)
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
