"""Partial dependence on two features, as heat maps."""

from forestcli.explain.dependence import PairDependence
from forestcli.model.model import Model
from forestcli.view.page import Block, HeatMap, Panels, Series
from forestcli.view.pages.dependence import (
    MOST_CLASSES,
    MOST_DRAWN_ROWS,
    Style,
    most_varied,
    undrawn_classes,
)
from forestcli.view.pages.scales import Scale


def pair_blocks(model: Model, label: str, result: PairDependence, style: Style) -> list[Block]:
    rows, classes = result.rows.sample(MOST_DRAWN_ROWS // 10, 0), model.schema.classes
    scales = [
        Scale.of(model.schema.features[f], grid, result.rows.values[:, f])
        for f, grid in zip(result.features, result.grids, strict=True)
    ]
    xs, ys = (scale(scale.grid) for scale in scales)
    x, y = (
        scale(rows.values[:, feature])
        for scale, feature in zip(scales, result.features, strict=True)
    )
    points = [Series(x, y, "observed", "cloud", -1)] if style.observed else []
    if style.observed and 0 < len(classes) <= MOST_CLASSES:
        points = [
            Series(x[rows.targets == k], y[rows.targets == k], name, "cloud", k)
            for k, name in enumerate(classes)
        ]
    drawn = most_varied([result.mean.reshape(-1, result.mean.shape[2])], style.outputs)
    title = f"{label}: partial dependence on {' and '.join(scale.column.name for scale in scales)}"
    maps = [
        HeatMap(
            title if len(drawn) == 1 else classes[k],
            scales[0].axis(),
            scales[1].axis(),
            style.y_label(model, [k]),
            xs,
            ys,
            result.mean[:, :, k],
            points,
            style.surface,
        )
        for k in drawn
    ]
    block: Block = maps[0] if len(maps) == 1 else Panels(title, list(maps))
    return [block, *undrawn_classes(drawn, style.outputs)]
