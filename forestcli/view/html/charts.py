"""Plots as inline SVG, so that pages need no plotting library."""

from html import escape
from itertools import pairwise

import numpy as np

from forestcli.arrays import Floats
from forestcli.view import palette
from forestcli.view.extents import (
    Limits,
    cell_edges,
    chart_limits,
    drawable_chart,
    drawable_heat_map,
    extent,
)
from forestcli.view.page import Axis, Chart, Diagram, HeatMap, Series, Swarm
from forestcli.view.screen import printable, shortened, width_of
from forestcli.view.swarm_layout import MARKS, stacked
from forestcli.view.ticks import Tick, inner_ticks
from forestcli.view.tree_layout import box_text, level_tops, picture_layout

_WIDTH, _TOP, _BOTTOM = 380, 22, 200
_LETTER, _LINE = 7, 14  # the room that text takes
_MOST_FAINT_LINES, _MOST_CELLS, _KEY_STEPS = 100, 100, 40


def text(words: str) -> str:
    return escape(printable(words))


def _label(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text(words)}</text>'


def _cell(left: float, right: float, top: float, bottom: float, colour: str) -> str:
    corners = f"M{left:.1f} {top:.1f}H{right:.1f}V{bottom:.1f}H{left:.1f}z"
    return f'<path class="cell" d="{corners}" fill="{colour}"/>'


def _svg(title: str, parts: list[str], width: int, height: int, attributes: str = "") -> str:
    return (
        f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{text(title)}"{attributes}>'
        f"{''.join(parts)}</svg>"
    )


class _Frame:
    """A plot's axes, and what is drawn within them."""

    def __init__(
        self, plot: Chart | HeatMap, xs: Limits, ys: Limits, y_ticks: list[Tick], top: int = _TOP
    ) -> None:
        y_ticks = [(y, shortened(words, 16)) for y, words in y_ticks[:: len(y_ticks) // 15 + 1]]
        self.left = max([40, *(_LETTER * width_of(words) + 8 for _, words in y_ticks)])
        self.right, self._top, self._xs, self._ys = _WIDTH - 10, top, xs, ys
        self.parts = [_label(0, 10, shortened(plot.y.label, 55), "start")]
        self.legend: list[str] = []
        for position, words in y_ticks:
            y = float(self.up(position))
            self.parts.append(f'<path class="grid" d="M{self.left - 3} {y:.1f}H{self.right}"/>')
            self.parts.append(_label(self.left - 6, y + 4, words, "end"))
        self.add_axis(plot.x, xs, _BOTTOM + 18, _BOTTOM + 36)

    def across(self, values: Floats) -> Floats:
        return np.interp(values, self._xs, (self.left, self.right))

    def up(self, values: Floats | float) -> Floats:
        return np.asarray(np.interp(values, self._ys, (_BOTTOM, self._top)))

    def add_axis(self, axis: Axis, limits: Limits, ticks_at: int, label_at: int) -> None:
        self.parts.append(_label((self.left + self.right) / 2, label_at, shortened(axis.label, 50)))
        ticks, taken = inner_ticks(axis, *limits, 4 if axis.kind == "date" else 6), -np.inf
        for position, words in ticks:
            words = shortened(words, 10 if axis.names else 19)
            x = float(np.interp(position, limits, (self.left, self.right)))
            if x - width_of(words) * _LETTER / 2 > taken:
                self.parts.append(_label(x, ticks_at, words))
                taken = x + width_of(words) * _LETTER / 2

    def _marks(self, series: Series, heights: Floats, symbol: str | None) -> str:
        known = np.isfinite(series.x) & np.isfinite(heights)
        spots = list(zip(self.across(series.x[known]), self.up(heights[known]), strict=True))
        if series.style in ("points", "cloud") or len(spots) == 1:
            return "".join(_label(x, y, symbol or "●") for x, y in spots)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in spots)
        marks = f'<polyline points="{points}"/>'
        if symbol:
            some = spots[len(spots) // 8 :: len(spots) // 4 + 1]
            marks += "".join(_label(x, y, symbol) for x, y in some)
        return marks

    def add_series(self, all_series: list[Series]) -> None:
        behind, in_front = list[str](), list[str]()
        for series, symbol in zip(all_series, palette.series_symbols(all_series), strict=True):
            marks = [self._marks(series, heights, symbol) for heights in np.atleast_2d(series.y)]
            if series.errors is not None:
                lows, highs = self.up(series.y - series.errors), self.up(series.y + series.errors)
                for x, low, high in zip(self.across(series.x), lows, highs, strict=True):
                    if np.isfinite(low):
                        marks.append(f'<path class="error" d="M{x:.1f} {low:.1f}V{high:.1f}"/>')
            colour = f'style="color:{palette.series_hex(series.colour)}"'
            layer = behind if series.style in ("faint", "cloud") else in_front
            layer.append(f'<g class="series {series.style}" {colour}>{"".join(marks)}</g>')
            if series.label:
                sample = symbol or {"points": "●", "cloud": "●", "dotted": "┄"}.get(
                    series.style, "━"
                )
                self.legend.append(f"<span><b {colour}>{sample}</b> {text(series.label)}</span>")
        self.parts += behind + in_front

    def html(self, title: str, height: int) -> str:
        svg = _svg(title, self.parts, _WIDTH, height)
        return f'{svg}<div class="legend">{" ".join(self.legend)}</div>'


def chart_svg(chart: Chart) -> str:
    chart = drawable_chart(chart, _MOST_FAINT_LINES)
    xs, ys = chart_limits(chart)
    margin, top = (ys[1] - ys[0]) / 25, _TOP + 24 if chart.top else _TOP
    ys = ys[0] - margin, ys[1] + margin
    frame = _Frame(chart, xs, ys, inner_ticks(Axis(""), *ys, 6), top)
    if chart.top:
        frame.add_axis(chart.top, xs, top - 6, top - 22)
    if chart.rug is not None:
        frame.parts += [
            f'<path class="rug" d="M{x:.1f} {_BOTTOM}v-6"/>' for x in frame.across(chart.rug)
        ]
    frame.add_series(chart.series)
    return frame.html(chart.title, _BOTTOM + 42)


def heat_map_svg(heat: HeatMap) -> str:
    heat = drawable_heat_map(heat)
    columns, rows = (slice(None, None, size // _MOST_CELLS + 1) for size in heat.z.shape)
    xs, ys = cell_edges(heat.x, heat.xs[columns]), cell_edges(heat.y, heat.ys[rows])
    frame = _Frame(heat, (xs[0], xs[-1]), (ys[0], ys[-1]), inner_ticks(heat.y, ys[0], ys[-1], 6))
    (low, high), xs, ys = extent(heat.z), frame.across(xs), frame.up(ys)
    shares = (heat.z[columns, rows] - low) / (high - low)
    for i, j in np.argwhere(np.isfinite(shares)).tolist():
        colour = palette.ramp_hex(shares[i, j])
        frame.parts.append(_cell(xs[i], xs[i + 1], ys[j + 1], ys[j], colour))
    frame.add_series(heat.points)
    for step, (left, right) in enumerate(
        pairwise(np.linspace(frame.left, frame.right, _KEY_STEPS + 1))
    ):
        colour = palette.ramp_hex((step + 0.5) / _KEY_STEPS)
        frame.parts.append(_cell(left, right, _BOTTOM + 48, _BOTTOM + 58, colour))
    frame.add_axis(Axis(heat.label), (low, high), _BOTTOM + 72, _BOTTOM + 88)
    return frame.html(heat.title, _BOTTOM + 94)


def swarm_svg(swarm: Swarm) -> str:
    left, pitch, n_columns, band = 190, 7, 70, 52
    right, bottom = left + pitch * n_columns, band * len(swarm.names)
    stacks, parts = stacked(swarm, n_columns, 7), []
    for position, words in inner_ticks(Axis(""), *stacks.limits, 7):
        x = float(np.interp(position, stacks.limits, (left, right)))
        parts.append(f'<path class="{"grid" if position else "rug"}" d="M{x:.1f} 0V{bottom}"/>')
        parts.append(_label(x, bottom + 16, words))
    parts.append(_label((left + right) / 2, bottom + 34, shortened(stacks.label, 60)))
    for number, (name, remark) in enumerate(zip(swarm.names, swarm.remarks, strict=True)):
        y = (number + 0.5) * band + 4
        parts.append(f'<g font-weight="600">{_label(left - 8, y, shortened(name, 24), "end")}</g>')
        parts.append(
            f'<g font-size="10">{_label(left - 8, y + 13, shortened(remark, 30), "end")}</g>'
        )
    xs = np.interp(stacks.xs, stacks.limits, (left, right))
    spots = np.column_stack([xs, (stacks.bands + 0.5) * band - 6 * stacks.lifts])
    for grade, mark in enumerate(MARKS):
        marks = "".join(_label(x, y, mark.symbol) for x, y in spots[stacks.grades == grade])
        parts.append(f'<g class="series" font-size="8" style="color:{mark.colour}">{marks}</g>')
    legend = " ".join(
        f'<span><b style="color:{mark.colour}">{mark.symbol}</b> {mark.meaning}</span>'
        for mark in stacks.marks_used
    )
    size = ' style="min-width:32rem;max-width:48rem"'
    svg = _svg(swarm.title, parts, right + 16, bottom + 42, size)
    return f'{svg}<div class="legend">{legend}</div>'


def diagram_svg(diagram: Diagram) -> str:
    centres, depths, width = picture_layout(diagram.boxes)
    texts = [box_text(box) for box in diagram.boxes]
    tops, parts = [top * _LINE for top in level_tops(diagram.boxes, depths)], []
    for box, lines, centre, depth in zip(diagram.boxes, texts, centres, depths, strict=True):
        x, y, size = (
            (centre + 1) * _LETTER,
            tops[depth],
            (max(map(width_of, lines), default=0) + 2) * _LETTER,
        )
        for child in box.children:
            path = f"M{x} {y}V{tops[depth + 1] - 14}H{(centres[child] + 1) * _LETTER}v14"
            parts.append(f'<path class="branch" d="{path}"/>')
        parts.append(
            f'<rect x="{x - size / 2}" y="{y}" width="{size}" height="{len(lines) * _LINE + 8}" '
            f'rx="4" fill="{palette.box_hex(box)}"/>'
        )
        parts += [_label(x, y + 1 + row * _LINE, line) for row, line in enumerate(lines, 1)]
    width = (width + 2) * _LETTER
    attributes = f' class="tree" style="max-width:{width}px;min-width:{width * 3 // 4}px"'
    return _svg(diagram.title, parts, width, tops[-1] - 2 * _LINE, attributes)
