"""Measures of fit. They agree with scikit-learn's, which take a second to import."""

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints


def ratio(part: Array, whole: Array) -> Floats:
    """NaN where the whole is 0."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=np.asarray(whole) != 0)


def variance(values: Floats, weights: Floats | None) -> float:
    centred = values - np.average(values, weights=weights)
    return float(np.average(centred**2, weights=weights))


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


def precision_and_recall(confusion: Floats) -> tuple[Floats, Floats]:
    """By class, from a matrix of true class by predicted class."""
    hits = np.diag(confusion)
    return ratio(hits, confusion.sum(axis=0)), ratio(hits, confusion.sum(axis=1))


class Ranking:
    """The positives and negatives at or above each distinct score, from the highest down."""

    def __init__(self, scores: Floats, is_positive: Bools, weights: Floats) -> None:
        negated, groups = np.unique(-scores, return_inverse=True)
        self.thresholds, self._groups, self._is_positive = -negated, groups, is_positive
        self.hits = np.cumsum(np.bincount(groups, weights * is_positive))
        self.false_alarms = np.cumsum(np.bincount(groups, weights * ~is_positive))

    @property
    def has_both(self) -> bool:
        return len(self.hits) > 0 and self.hits[-1] > 0 and self.false_alarms[-1] > 0

    def roc(self) -> tuple[Floats, Floats]:
        false_alarms, hits = np.append(0, self.false_alarms), np.append(0, self.hits)
        return false_alarms / false_alarms[-1], hits / hits[-1]

    def auc(self) -> float:
        false_alarms, hits = self.roc()
        return float(np.trapezoid(hits, false_alarms))

    def auc_influences(self) -> Floats:
        """How far each row moves the AUC, times the rows' total weight, as DeLong reckons it."""
        false_alarms, hits = self.roc()
        auc, share = self.auc(), self.hits[-1] / (self.hits[-1] + self.false_alarms[-1])
        of_positive = (1 - (false_alarms[1:] + false_alarms[:-1]) / 2 - auc) / share
        of_negative = ((hits[1:] + hits[:-1]) / 2 - auc) / (1 - share)
        return np.where(self._is_positive, of_positive[self._groups], of_negative[self._groups])

    def flagged_shares(self) -> Floats:
        """Of all rows: 0, and then at each threshold."""
        flagged = np.append(0, self.hits + self.false_alarms)
        return flagged / flagged[-1]

    def average_precision(self) -> float:
        precision = self.hits / np.maximum(self.hits + self.false_alarms, np.finfo(float).tiny)
        return float((np.diff(self.hits, prepend=0) * precision).sum() / self.hits[-1])
