"""Partial dependence on two features, as heat maps."""

import numpy as np

from forestcli.explain.dependence import PairDependence
from forestcli.model.model import Model
from forestcli.view.page import Block, Column, HeatMap, Page, Panels, Series
from forestcli.view.pages.common import sampling_warnings
from forestcli.view.pages.dependence import (
    MOST_CLASSES,
    MOST_DRAWN_ROWS,
    Style,
    class_warnings,
    most_varied,
    plain_values,
)
from forestcli.view.pages.scales import Scale


def _pair_table(model: Model, result: PairDependence, outputs: list[int]) -> dict[str, Column]:
    first, second = (model.schema.features[feature] for feature in result.features)
    slot, i, j = np.nonzero(~np.isnan(result.mean[:, :, outputs].transpose(2, 0, 1)))
    table: dict[str, Column] = {
        "feature": [first.name] * len(i),
        "value": plain_values(first, result.grids[0])[i],
        "prediction": result.mean[i, j, np.array(outputs)[slot]],
        "feature2": [second.name] * len(i),
        "value2": plain_values(second, result.grids[1])[j],
    }
    return table | (
        {"class": [model.schema.classes[outputs[k]] for k in slot]} if model.schema.classes else {}
    )


def pair_page(model: Model, label: str, result: PairDependence, style: Style) -> Page:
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
    points = [Series(x, y, "observed", "cloud", -1)] * style.observed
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
    warnings = sampling_warnings(len(result.rows), result.n_available) + class_warnings(
        drawn, style.outputs
    )
    return Page(
        [block],
        _pair_table(model, result, style.outputs),
        {"model": label, "rows_used": len(result.rows)},
        warnings,
    )
