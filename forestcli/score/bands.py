"""True against predicted values, averaged over bands of rows that are large enough to trust."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.score.evaluation import Evaluation
from forestcli.score.uncertainty import Z_95

_MOST_BANDS, _FEWEST_ROWS = 10, 20


@dataclass(frozen=True, eq=False)
class Bands:
    rows: Ints
    predicted: Floats
    observed: Floats
    margins: Floats  # half of observed's 95% interval, taking rows as independent


def _band_numbers(predicted: Floats) -> Ints:
    """Of about equal size. Rows that tie stay together."""
    ordered, tops, start = np.sort(predicted), [], 0
    size = max(len(ordered) // _MOST_BANDS, _FEWEST_ROWS)
    while start + size < len(ordered):
        top = ordered[start + size - 1]
        start = int(ordered.searchsorted(top, "right"))
        if len(ordered) - start >= max(size // 2, _FEWEST_ROWS):
            tops.append(top)
    return np.searchsorted(tops, predicted)


def calibration(evaluation: Evaluation) -> Bands:
    """Of a number or rate, or of the probability of the positive or else the predicted class."""
    task, data = evaluation.task, evaluation.data
    outputs = task.explained_outputs(evaluation.prediction)
    predicted = evaluation.prediction.scores[np.arange(len(data)), outputs]
    observed = task.observed(data.targets, outputs)
    counts = data.row_weights > 0
    predicted, observed, weights = predicted[counts], observed[counts], data.row_weights[counts]
    bands = _band_numbers(predicted)
    shares = weights / np.bincount(bands, weights)[bands]

    def sums(parts: Floats) -> Floats:
        return np.bincount(bands, parts).astype(float)

    means = sums(shares * observed)
    variances = sums((shares * (observed - means[bands])) ** 2)
    if task.n_classes:
        # Agresti and Coull's, which does not vanish where a band is all of one class.
        rows = 1 / sums(shares**2)
        shrunk = (means * rows + 2) / (rows + 4)
        variances = shrunk * (1 - shrunk) / (rows + 4)
    return Bands(np.bincount(bands), sums(shares * predicted), means, Z_95 * np.sqrt(variances))
