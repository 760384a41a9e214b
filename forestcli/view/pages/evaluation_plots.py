"""Predicted against observed, or ROC and calibration, and with costs, cost and gain."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.task import Classification
from forestcli.score.evaluation import Evaluation
from forestcli.view.page import Axis, Block, Chart, Panels, Series

_MOST_CURVES, _MOST_POINTS, _CURVE_POINTS = 6, 3_000, 500


def evaluation_plots(evaluation: Evaluation) -> Block:
    task, data = evaluation.task, evaluation.data
    if not isinstance(task, Classification):
        some = slice(None, None, len(data) // _MOST_POINTS + 1)
        observed = evaluation.written.targets[some]
        predicted = evaluation.expected[some]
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
    calibration = Chart(
        "Calibration", Axis(f"probability of {which}"), Axis("observed share"), series
    )
    return Panels("", [roc, calibration, *_cost_and_gain(evaluation, which)])


def _cost_and_gain(evaluation: Evaluation, positive: str) -> list[Chart]:
    """Against the share flagged, from the highest probability down."""
    if not evaluation.costs or not evaluation.ranking.has_both:
        return []
    ranking, data = evaluation.ranking, evaluation.data
    shares, costs = ranking.flagged_shares(), evaluation.costs.curve(ranking)
    gains, best = ranking.roc()[1], [costs.argmin()]
    drawn = np.union1d(shares.searchsorted(np.linspace(0, 1, _CURVE_POINTS)), best)
    is_positive = data.targets == evaluation.positive
    used = np.array([data.mean(evaluation.flagged)])
    found = data.mean(evaluation.flagged & is_positive) / data.mean(is_positive)
    across, ends = Axis("share flagged"), [0, -1]

    def chart(title: str, up: str, curve: Floats, at_used: float | None) -> Chart:
        series = [
            Series(shares[drawn], curve[drawn]),
            Series(used, np.array([at_used]), "as predicted", "points", 1),
            Series(shares[ends], curve[ends], "at random", "dotted", -1),
        ]
        return Chart(title, across, Axis(up), series)

    return [
        chart("Cost", "cost per row", costs, evaluation.metrics["cost"]),
        chart("Gain", f"share of {positive} found", gains, found),
    ]
