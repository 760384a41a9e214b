"""Predicted against observed, or ROC and calibration, and with costs, cost and gain."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.task import Classification
from forestcli.score.bands import calibration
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
            Series(ends, ends, "perfect", "dotted", -1),
        ]
        return Chart(
            "Predicted against observed",
            Axis(f"observed {name}"),
            Axis(f"predicted {name}"),
            series,
        )
    diagonal, curves = np.array([0.0, 1.0]), list[Series]()
    rankings = task.rankings(evaluation.prediction.scores, data)
    for label, ranking in list(rankings.items())[:_MOST_CURVES]:
        x, y = (np.append(part[:: len(part) // _CURVE_POINTS + 1], 1) for part in ranking.roc())
        curves.append(Series(x, y, task.classes[label], colour=len(curves)))
    roc = Chart(
        "ROC",
        Axis("false positive rate"),
        Axis("true positive rate"),
        [*curves, Series(diagonal, diagonal, "chance", "dotted", -1)],
    )
    plots = [roc, calibration_chart(evaluation)]
    if evaluation.costs and evaluation.ranking.has_both:
        costs = evaluation.costs.curve(evaluation.ranking)
        cost = _by_share(evaluation, "Cost", "cost per row", costs, evaluation.metrics["cost"])
        plots += [cost, gain_chart(evaluation)]
    return Panels("", [*plots])


def calibration_chart(evaluation: Evaluation) -> Chart:
    """Points, which a line would make look like a trend."""
    task, bands = evaluation.task, calibration(evaluation)
    ends = np.array([bands.predicted.min(), bands.predicted.max()])
    across, up = Axis(f"predicted {task.output_name(0)}"), Axis("observed mean")
    if task.n_classes:
        which = task.positive_name or "the predicted class"
        ends = np.array([0, min(max(ends[1], (bands.observed + bands.margins).max()), 1)])
        across, up = Axis(f"probability of {which}"), Axis("observed share", limits=(0, ends[1]))
    sizes = " to ".join(f"{n:,}" for n in sorted({bands.rows.min(), bands.rows.max()}))
    series = [
        Series(ends, ends, "perfect", "dotted", -1),
        Series(
            bands.predicted, bands.observed, f"bands of {sizes} rows", "points", 0, bands.margins
        ),
    ]
    return Chart("Calibration", across, up, series)


def gain_chart(evaluation: Evaluation) -> Chart:
    data, name, is_positive = evaluation.data, evaluation.task.positive_name, evaluation.is_positive
    found = data.mean(evaluation.flagged & is_positive) / data.mean(is_positive)
    return _by_share(
        evaluation, "Gain", f"share of {name} found", evaluation.ranking.roc()[1], found
    )


def _by_share(
    evaluation: Evaluation, title: str, up: str, curve: Floats, at_used: float | None
) -> Chart:
    """Against the share flagged, from the highest probability down."""
    shares, ends = evaluation.ranking.flagged_shares(), [0, -1]
    drawn = np.union1d(shares.searchsorted(np.linspace(0, 1, _CURVE_POINTS)), [curve.argmin()])
    used = np.array([evaluation.data.mean(evaluation.flagged)])
    series = [
        Series(shares[drawn], curve[drawn]),
        Series(used, np.array([at_used]), "as predicted", "points", 1),
        Series(shares[ends], curve[ends], "at random", "dotted", -1),
    ]
    return Chart(title, Axis("share flagged"), Axis(up), series)
