"""Partial dependence on single features, as curves and dots."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.explain.dependence import Curve, Dependence
from forestcli.model.model import Model
from forestcli.phrases import counted
from forestcli.view.figures import aligned, digits_to_tell_apart, rounded
from forestcli.view.page import (
    Axis,
    Bars,
    Block,
    Chart,
    Heading,
    HeatMap,
    Panels,
    Prose,
    Series,
    Table,
)
from forestcli.view.pages.scales import Scale, level_name

MOST_CLASSES = 8
_MOST_LEVELS, _MOST_PANEL_LEVELS = 40, 10
MOST_DRAWN_ROWS = 3_000


@dataclass(frozen=True)
class Style:
    outputs: list[int]
    logit: bool = False
    centred: bool = False
    smooth: bool = False
    observed: bool = False
    surface: bool = False
    local: bool = False

    def y_label(self, model: Model, outputs: list[int]) -> str:
        label = model.task.output_name(outputs[0]) if len(outputs) == 1 else "probability"
        if self.logit:
            label = label.replace("P(", "logit(", 1).replace("probability", "centred logit")
        if self.centred:
            return f"change in {label}"
        return f"effect on {label}" if self.local else label


def _chart(
    model: Model,
    curve: Curve,
    rows: Dataset,
    outputs: list[int],
    style: Style,
    colours: dict[int, int],
) -> Chart:
    column, values = model.schema.features[curve.feature], rows.values[:, curve.feature]
    scale = Scale.of(column, curve.grid, values)
    x, several = scale(curve.grid), len(outputs) > 1
    crowded = curve.each_row is not None or style.observed
    series = []
    for output in outputs:
        name = "mean" if crowded or style.smooth else ""
        if several:
            name = model.schema.classes[output]
        line = Series(x, curve.mean[:, output], name, "line", colours[output])
        if column.kind == "category":
            line = replace(line, style="points")
        elif curve.each_row is not None:
            line = replace(line, style="bold")
        series.append(line)
        if style.smooth and column.kind != "category":
            smooth = curve.smoothed(column, output)
            if several:
                series.append(Series(x, smooth, "", "dotted", colours[output]))
            else:
                series.append(Series(x, smooth, "loess", "dotted", colours[output] + 1))
    if curve.each_row is not None:
        series.append(Series(x, curve.each_row[:, :, outputs[0]], "single rows", "faint", -1))
    if style.observed:
        inside = (scale(values) >= np.fmin.reduce(x)) & (scale(values) <= np.fmax.reduce(x))
        series.append(
            Series(
                scale(values[inside]),
                model.task.observed(rows.targets, outputs[0])[inside],
                "observed",
                "cloud",
                -1,
            )
        )
    axis = scale.axis()
    if curve.when_missing is not None and not several:
        axis = replace(
            axis, label=f"{axis.label} (if missing: {rounded(curve.when_missing[outputs[0]], 3)})"
        )
    return Chart("", axis, Axis(style.y_label(model, outputs)), series, scale.rug(values))


def _commonest(curve: Curve, most: int) -> Curve:
    if curve.counts is None or len(curve.grid) <= most:
        return curve
    kept = np.sort(np.argsort(-curve.counts, kind="stable")[:most])
    each_row = None if curve.each_row is None else curve.each_row[:, kept]
    grid, mean, counts = curve.grid[kept], curve.mean[kept], curve.counts[kept]
    return replace(curve, grid=grid, mean=mean, each_row=each_row, counts=counts)


def _title(model: Model, curve: Curve, most: int) -> str:
    name = model.schema.names[curve.feature]
    if curve.counts is None or len(curve.grid) <= most:
        return name
    return f"{name} ({most} commonest of {len(curve.grid):,})"


def _level_dots(model: Model, curve: Curve, output: int, style: Style, alone: bool) -> Table:
    """Around the mean over the rows. A small panel has no room for the figures themselves."""
    column = model.schema.features[curve.feature]
    most = _MOST_LEVELS if alone else _MOST_PANEL_LEVELS
    shown = _commonest(curve, most)
    assert curve.counts is not None and shown.counts is not None
    weights = curve.counts if curve.counts.any() else np.ones(len(curve.grid))
    mean = float(weights / weights.sum() @ curve.mean[:, output])
    order = np.argsort(-shown.mean[:, output], kind="stable")
    names, heights = [level_name(column, v) for v in shown.grid[order]], shown.mean[order, output]
    columns = {"level": names, "rows": [f"{count:,}" for count in shown.counts[order]]}
    label = style.y_label(model, [output])
    if alone:
        *figures, centre = aligned([*heights, mean], digits_to_tell_apart(heights, 3))
        columns["effect" if style.local else "mean"] = figures
        if style.centred or not style.local:
            label += f" (overall: {centre})"
    counts = [counted(count, "row") for count in shown.counts[order].tolist()]
    dots = Bars(_title(model, curve, most), label, names, heights, around=mean, counts=counts)
    return Table.of(columns, "<>>"[: len(columns)], dots)


def most_varied(means: list[Floats], outputs: list[int]) -> list[int]:
    swings = sum(np.fmax.reduce(mean) - np.fmin.reduce(mean) for mean in means)
    return sorted(sorted(outputs, key=lambda output: -swings[output])[:MOST_CLASSES])  # type: ignore[index]


def undrawn_classes(drawn: list[int], outputs: list[int]) -> list[Block]:
    if len(drawn) == len(outputs):
        return []
    return [Prose(f"The {len(drawn)} classes that vary most are drawn; --class picks another.")]


def dependence_blocks(model: Model, label: str, result: Dependence, style: Style) -> list[Block]:
    drawn = most_varied([curve.mean for curve in result.curves], style.outputs)
    colours = {output: colour for colour, output in enumerate(drawn)}
    rows, alone = result.rows.sample(MOST_DRAWN_ROWS, 0), len(result.curves) == 1
    plots: list[Chart | Table | HeatMap] = []
    for curve in result.curves:
        column = model.schema.features[curve.feature]
        crowded = curve.each_row is not None or style.observed
        if column.kind == "category" and not crowded and (alone or len(drawn) == 1):
            plots += [_level_dots(model, curve, output, style, alone) for output in drawn]
        else:
            shown, name = _commonest(curve, _MOST_LEVELS), _title(model, curve, _MOST_LEVELS)
            for outputs in [[output] for output in drawn] if crowded else [drawn]:
                chart = _chart(model, shown, rows, outputs, style, colours)
                if shown is not curve:
                    chart = replace(chart, x=replace(chart.x, label=name))
                plots.append(chart if alone else replace(chart, title=column.name))
    method, joint = "partial dependence", "on"
    if style.local:
        method, joint = "accumulated local effects", "of"
    title = f"{label}: {method}"
    if alone:
        title += f" {joint} {_title(model, result.curves[0], _MOST_LEVELS)}"
    blocks: list[Block] = [Panels(title, plots)]
    match plots:
        case [Chart() as chart]:
            blocks = [replace(chart, title=title)]
        case [Table(bars=Bars() as dots) as table]:
            blocks = [Heading(title), replace(table, bars=replace(dots, title=title))]
    notes = undrawn_classes(drawn, style.outputs)
    if not alone:
        notes.append(Prose("Each panel has its own scale, so compare sizes by the axes."))
    return [*blocks, *notes]
