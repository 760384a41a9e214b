"""A linear or logistic model on the same rows, to show what the trees add."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Columns, Floats
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.learn.softmax import softmax_regression
from forestcli.limits import MAX_MAGNITUDE
from forestcli.model.metrics import ratio, variance
from forestcli.model.task import Classification, Counts, Task

_MOST_LEVELS = 20
_LARGEST_LOG, _MOST_STEPS = np.log(MAX_MAGNITUDE), 50
MOST_FEATURES, MOST_ROWS = 200, 200_000


@dataclass(frozen=True)
class Term:
    """A value with gaps filled, or whether it equals a level, or whether it is missing."""

    name: str
    feature: int
    fill: float | None = None
    level: float = np.nan

    def of(self, values: Floats) -> Floats:
        column = values[:, self.feature]
        if self.fill is not None:
            return np.where(np.isnan(column), self.fill, column)
        return (np.isnan(column) if np.isnan(self.level) else column == self.level).astype(float)


def _terms(schema: Schema, values: Floats, features: list[int]) -> list[Term]:
    """As in R, a category's first level is the reference. So are its rarest, if it has many."""
    terms = []
    for feature in features:
        column, present = schema.features[feature], values[~np.isnan(values[:, feature]), feature]
        if column.kind == "category":
            levels, counts = np.unique(present, return_counts=True)
            common = np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])[
                len(levels) <= _MOST_LEVELS :
            ]
            terms += [
                Term(f"{column.name} = {column.text(level)}", feature, level=level)
                for level in common
            ]
        elif len(present) and np.ptp(present) > 1 / MAX_MAGNITUDE:
            terms.append(Term(column.name, feature, fill=float(present.mean())))
        if 0 < len(present) < len(values):
            terms.append(Term(f"{column.name} is missing", feature))
    return terms


def _bounded(values: Floats) -> Floats:
    """No line passes through infinity, and squares must be summed, so extremes count as gaps."""
    return np.where(np.abs(values) > MAX_MAGNITUDE, np.nan, values)


def _design(terms: list[Term], values: Floats) -> Floats:
    return np.array([term.of(values) for term in terms]).reshape(len(terms), len(values)).T


@dataclass(frozen=True, eq=False)
class Linear:
    terms: list[Term]
    coefficients: Floats  # (1 + terms, outputs), intercept first; for classes, a softmax's
    errors: Floats | None  # standard errors, for regression
    r2: float  # on the training rows; for classes, McFadden's
    adjusted_r2: float
    logarithmic: bool = False  # the terms add up to the log of a score

    def scores(self, values: Floats) -> Floats:
        design = _design(self.terms, _bounded(values))
        linear = design @ self.coefficients[1:]
        linear += self.coefficients[0]
        if self.logarithmic:
            return np.exp(np.minimum(linear, _LARGEST_LOG))
        return linear if linear.shape[1] == 1 else _softmax(linear)

    def coefficient_table(self, task: Task) -> Columns:
        table: Columns = {"term": ["(intercept)", *(term.name for term in self.terms)]}
        columns = self.coefficients.T
        if self.errors is not None:
            t = ratio(columns[0], self.errors)
            return table | {"coefficient": columns[0], "std_error": self.errors, "t": t}
        assert isinstance(task, Classification)
        if task.positive is not None:
            return table | {"coefficient": columns[task.positive] - columns[1 - task.positive]}
        return table | {f"coefficient_{name}": columns[k] for k, name in enumerate(task.classes)}


def _softmax(linear: Floats) -> Floats:
    """In place, because with many classes the table is large."""
    linear -= linear.max(axis=1, keepdims=True)
    np.exp(linear, out=linear)
    linear /= linear.sum(axis=1, keepdims=True)
    return linear


def _least_squares(
    design: Floats, data: Dataset, weights: Floats
) -> tuple[Floats, Floats, float, float]:
    """design starts with a column of ones.

    Returns coefficients, their covariance, R2 and adjusted R2.
    """
    gram = design.T @ (design * weights[:, None])
    inverse, centre = np.linalg.pinv(gram, 1e-12, hermitian=True), data.targets.mean()
    coefficients = inverse @ (design.T @ (weights * (data.targets - centre)))
    coefficients[0] += centre
    unexplained = np.average((data.targets - design @ coefficients) ** 2, weights=weights)
    n, freedom = len(data), len(data) - round(np.trace(inverse @ gram))
    inflation = n / freedom if freedom > 0 else np.nan
    share = unexplained / variance(data.targets, data.weights)
    return (
        coefficients[:, None],
        inverse * unexplained * inflation,
        1 - share,
        1 - share * inflation * (n - 1) / n,
    )


def _poisson(design: Floats, data: Dataset, task: Counts) -> tuple[Floats, Floats, float, float]:
    """By Newton's method. As _least_squares, with the share of deviance explained for R2."""
    weights, coefficients = data.row_weights, np.zeros(design.shape[1])
    coefficients[0] = np.log(task.rate)

    def rates_at(point: Floats) -> Floats:
        return np.exp(np.minimum(design @ point, _LARGEST_LOG))

    loss = task.loss(rates_at(coefficients), data)
    for _ in range(_MOST_STEPS):
        rates = rates_at(coefficients)
        information = design.T @ (design * (weights * rates)[:, None])
        covariance = np.linalg.pinv(information, 1e-12, hermitian=True).astype(float)
        step = covariance @ (design.T @ (weights * (data.targets - rates)))
        for _ in range(_MOST_STEPS):
            if task.loss(rates_at(coefficients + step), data) <= loss:
                coefficients += step
                break
            step /= 2
        before, loss = loss, task.loss(rates_at(coefficients), data)
        if before - loss <= 1e-10 * before:
            break
    share = float(ratio(np.array(loss), np.array(task.baseline_loss(data))))
    freedom = len(data) - round(np.trace(covariance @ information))
    adjusted = 1 - share * (len(data) - 1) / freedom if freedom > 0 else np.nan
    return coefficients[:, None], covariance, 1 - share, adjusted


def _logistic(
    design: Floats, data: Dataset, weights: Floats, task: Classification, tolerance: float
) -> tuple[Floats, float, float]:
    n_classes = task.n_classes
    coefficients = softmax_regression(design, data.labels, n_classes, weights, tolerance)
    shares = np.broadcast_to(task.constant_scores(data), (len(data), n_classes))
    likelihood, null = (
        -float(weights @ task.log_losses(scores, data.targets))
        for scores in (_softmax(design @ coefficients), shares)
    )
    return (
        coefficients,
        1 - likelihood / null,
        1 - (likelihood - (design.shape[1] - 1) * (n_classes - 1)) / null,
    )


def fit_linear(
    schema: Schema, task: Task, data: Dataset, features: list[int], tolerance: float = 1e-11
) -> Linear:
    """A logistic fit stops when a step gains less than this share of its loss."""
    data = replace(data, values=_bounded(data.values))
    terms = _terms(schema, data.values, features)
    weights = data.row_weights / data.row_weights.mean()
    raw = _design(terms, data.values)
    centres, scales = raw.mean(axis=0), raw.std(axis=0)
    design = np.column_stack([np.ones(len(data)), (raw - centres) / scales])
    # From coefficients of standardised terms to those of the terms as they are.
    unscale = np.diag(np.append(1, 1 / scales))
    unscale[0, 1:] = -centres / scales
    if isinstance(task, Classification):
        coefficients, r2, adjusted = _logistic(design, data, weights, task, tolerance)
        return Linear(terms, unscale @ coefficients, None, r2, adjusted)
    if isinstance(task, Counts):
        coefficients, covariance, r2, adjusted = _poisson(design, data, task)
    else:
        data = replace(data, targets=task.margins(data.targets))
        coefficients, covariance, r2, adjusted = _least_squares(design, data, weights)
    return Linear(
        terms,
        unscale @ coefficients,
        np.sqrt(np.abs(np.diag(unscale @ covariance @ unscale.T))),
        r2,
        adjusted,
        logarithmic=not task.is_plain,
    )
