"""Measures of fit. They agree with scikit-learn's, which take a second to import."""

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.dataset import Dataset


def class_shares(data: Dataset, n_classes: int) -> Floats:
    totals = np.bincount(data.labels, data.weights, n_classes)
    return totals / totals.sum()


def variance(data: Dataset) -> float:
    centred = data.targets - np.average(data.targets, weights=data.weights)
    return float(np.average(centred**2, weights=data.weights))


def baseline_loss(data: Dataset, n_classes: int) -> float:
    """The loss of always predicting the mean, or the commonest class."""
    return 1 - float(class_shares(data, n_classes).max()) if n_classes else variance(data)


def squared_errors(scores: Floats, targets: Floats, n_classes: int) -> Floats:
    """Per row; for classes, the Brier score."""
    if not n_classes:
        return (scores[:, 0] - targets) ** 2
    return (
        np.einsum("ij,ij->i", scores, scores)
        - 2 * scores[np.arange(len(scores)), targets.astype(np.intp)]
        + 1
    )


def relative_error(
    total: Floats, squares: Floats, weight: float, baseline: float
) -> tuple[Floats, Floats]:
    """rpart's xerror and xstd, from weighted sums of the rows' errors and of their squares."""
    return total / baseline, np.sqrt(np.maximum(squares - total**2 / weight, 0)) / baseline


def confusion_matrix(
    truth: Ints, predicted: Ints, n_classes: int, weights: Floats | None
) -> Floats:
    cells = np.bincount(truth * n_classes + predicted, weights, n_classes**2)
    return cells.reshape(n_classes, n_classes).astype(float)


class Ranking:
    """The positives and negatives at or above each distinct score, from the highest down."""

    def __init__(self, scores: Floats, is_positive: Bools, weights: Floats) -> None:
        negated, groups = np.unique(-scores, return_inverse=True)
        self.thresholds = -negated
        self.hits = np.cumsum(np.bincount(groups, weights * is_positive))
        self.false_alarms = np.cumsum(np.bincount(groups, weights * ~is_positive))

    @property
    def has_both(self) -> bool:
        return len(self.hits) > 0 and self.hits[-1] > 0 and self.false_alarms[-1] > 0

    def roc(self) -> tuple[Floats, Floats]:
        return np.append(0, self.false_alarms / self.false_alarms[-1]), np.append(
            0, self.hits / self.hits[-1]
        )

    def auc(self) -> float | None:
        if not self.has_both:
            return None
        false_alarms, hits = self.roc()
        return float(np.trapezoid(hits, false_alarms))

    def average_precision(self) -> float:
        precision = self.hits / np.maximum(self.hits + self.false_alarms, np.finfo(float).tiny)
        return float((np.diff(self.hits, prepend=0) * precision).sum() / self.hits[-1])
