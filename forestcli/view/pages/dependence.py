"""Partial dependence on single features, as curves and bars."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.explain.dependence import Curve, Dependence
from forestcli.model.model import Model
from forestcli.view.figures import aligned, digits_to_tell_apart, rounded
from forestcli.view.page import Axis, Bars, Block, Chart, HeatMap, Panels, Prose, Series, Table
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
            series.append(
                Series(
                    x, smooth, "" if several else "loess", "dotted", colours[output] + (not several)
                )
            )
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


def _level_bars(
    model: Model, curve: Curve, rows: Dataset, output: int, style: Style, most: int
) -> Table:
    column = model.schema.features[curve.feature]
    at = Scale(column, curve.grid)(rows.values[:, curve.feature])
    counts = np.bincount(at[~np.isnan(at)].astype(int), minlength=len(curve.grid))
    shown = np.argsort(-counts, kind="stable")[:most]
    shown = shown[np.argsort(-curve.mean[shown, output], kind="stable")]
    names = [level_name(column, value) for value in curve.grid[shown]]
    heights = curve.mean[shown, output]
    title = column.name
    if len(counts) > most:
        title += f" (the {most} commonest of {len(counts):,})"
    cells = zip(names, aligned(heights, digits_to_tell_apart(heights, 3)), strict=True)
    return Table(
        ["level", "mean"],
        list(map(list, cells)),
        "<>",
        Bars(title, style.y_label(model, [output]), names, heights),
    )


def most_varied(means: list[Floats], outputs: list[int]) -> list[int]:
    swings = sum(np.fmax.reduce(mean) - np.fmin.reduce(mean) for mean in means)
    return sorted(sorted(outputs, key=lambda output: -swings[output])[:MOST_CLASSES])  # type: ignore[index]


def undrawn_classes(drawn: list[int], outputs: list[int]) -> list[Block]:
    if len(drawn) == len(outputs):
        return []
    return [Prose(f"The {len(drawn)} classes that vary most are drawn; --class picks another.")]


def _on_one_scale(plots: list[Chart | Table | HeatMap]) -> list[Chart | Table | HeatMap]:
    heights = [
        series.y.ravel() for plot in plots if isinstance(plot, Chart) for series in plot.series
    ]
    limits = (
        (float(np.concatenate(heights).min()), float(np.concatenate(heights).max()))
        if heights
        else None
    )
    return [
        replace(plot, y=replace(plot.y, limits=limits)) if isinstance(plot, Chart) else plot
        for plot in plots
    ]


def dependence_blocks(model: Model, label: str, result: Dependence, style: Style) -> list[Block]:
    drawn = most_varied([curve.mean for curve in result.curves], style.outputs)
    colours = {output: colour for colour, output in enumerate(drawn)}
    rows, alone = result.rows.sample(MOST_DRAWN_ROWS, 0), len(result.curves) == 1
    plots: list[Chart | Table | HeatMap] = []
    for curve in result.curves:
        column = model.schema.features[curve.feature]
        crowded = curve.each_row is not None or style.observed
        if column.kind == "category" and not crowded and (alone or len(drawn) == 1):
            plots += [
                _level_bars(
                    model,
                    curve,
                    result.rows,
                    output,
                    style,
                    _MOST_LEVELS if alone else _MOST_PANEL_LEVELS,
                )
                for output in drawn
            ]
        else:
            for outputs in [[output] for output in drawn] if crowded else [drawn]:
                chart = _chart(model, curve, rows, outputs, style, colours)
                plots.append(chart if alone else replace(chart, title=column.name))
    method, joint = (
        ("accumulated local effects", "of") if style.local else ("partial dependence", "on")
    )
    title = f"{label}: {method}"
    if alone:
        title += f" {joint} {model.schema.names[result.curves[0].feature]}"
    block: Block = Panels(title, _on_one_scale(plots))
    if len(plots) == 1 and isinstance(plots[0], Chart):
        block = replace(plots[0], title=title)
    return [block, *undrawn_classes(drawn, style.outputs)]
