"""Predicted against observed, or ROC and calibration."""

import numpy as np

from forestcli.score.evaluation import Evaluation
from forestcli.view.page import Axis, Block, Chart, Panels, Series

_MOST_CURVES, _MOST_POINTS = 6, 3_000


def evaluation_plots(evaluation: Evaluation) -> Block:
    model, data = evaluation.model, evaluation.data
    if not model.schema.classes:
        some = slice(None, None, len(data) // _MOST_POINTS + 1)
        observed, predicted = data.targets[some], evaluation.prediction.scores[some, 0]
        ends, name = np.array([observed.min(), observed.max()]), model.schema.target.name
        series = [
            Series(observed, predicted, "rows", "cloud"),
            Series(ends, ends, "perfect", "line", -1),
        ]
        return Chart(
            "Predicted against observed",
            Axis(f"observed {name}"),
            Axis(f"predicted {name}"),
            series,
        )
    diagonal, curves = np.array([0.0, 1.0]), list[Series]()
    for label in model.reported_outputs[:_MOST_CURVES]:
        if (ranking := evaluation.ranking(label)).has_both:
            x, y = (np.append(part[:: len(part) // 500 + 1], 1) for part in ranking.roc())
            curves.append(Series(x, y, model.schema.classes[label], colour=len(curves)))
    roc = Chart(
        "ROC",
        Axis("false positive rate"),
        Axis("true positive rate"),
        [*curves, Series(diagonal, diagonal, "chance", "dotted", -1)],
    )
    stated, observed = evaluation.calibration()
    series = [
        Series(stated, observed),
        Series(stated, observed, "bands of rows", "points"),
        Series(diagonal, diagonal, "perfect", "dotted", -1),
    ]
    which = (
        "the predicted class" if model.positive is None else model.schema.classes[model.positive]
    )
    return Panels(
        "",
        [
            roc,
            Chart("Calibration", Axis(f"probability of {which}"), Axis("observed share"), series),
        ],
    )
