"""Predicted against observed, or ROC and calibration."""

import numpy as np

from forestcli.model.task import Classification
from forestcli.score.evaluation import Evaluation
from forestcli.view.page import Axis, Block, Chart, Panels, Series

_MOST_CURVES, _MOST_POINTS = 6, 3_000


def evaluation_plots(evaluation: Evaluation) -> Block:
    task, data = evaluation.task, evaluation.data
    if not isinstance(task, Classification):
        some = slice(None, None, len(data) // _MOST_POINTS + 1)
        observed = data.as_counts().targets[some]
        predicted = (evaluation.prediction.answers * data.row_exposures)[some]
        ends, name = np.array([observed.min(), observed.max()]), task.target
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
    for label, ranking in list(task.rankings(evaluation.prediction.scores, data).items())[
        :_MOST_CURVES
    ]:
        x, y = (np.append(part[:: len(part) // 500 + 1], 1) for part in ranking.roc())
        curves.append(Series(x, y, task.classes[label], colour=len(curves)))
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
    which = "the predicted class" if task.positive is None else task.classes[task.positive]
    return Panels(
        "",
        [
            roc,
            Chart("Calibration", Axis(f"probability of {which}"), Axis("observed share"), series),
        ],
    )
