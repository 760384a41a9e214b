"""The columns that predict adds to each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.errors import UsageError
from forestcli.model.count_intervals import CountIntervals
from forestcli.model.intervals import Intervals, interval_levels
from forestcli.model.model import Model
from forestcli.model.task import Classification, Prediction
from forestcli.threads import Workers


@dataclass(frozen=True)
class Addition:
    """Some new columns: their names, their type, and how to fill them for a run of rows."""

    names: list[str]
    dtype: type[pl.DataType] | pl.Struct
    fill: Callable[[Floats, Prediction], list[pl.Series]]
    needs_scores: bool = False


def _numbers(columns: Floats) -> list[pl.Series]:
    """A score of NaN, which only --oob can give, becomes an empty cell."""
    return [pl.Series(column, nan_to_null=True) for column in columns]


def answers(model: Model) -> Addition:
    if model.schema.exposure:
        return Addition(
            ["prediction", "predicted_rate"],
            pl.Float64,
            lambda _, found: _numbers(np.array([found.expected, found.answers])),
        )
    if not isinstance(model.task, Classification):
        return Addition(["prediction"], pl.Float64, lambda _, found: _numbers(found.answers[None]))
    classes = pl.Series(model.task.classes, dtype=pl.String)

    def fill(values: Floats, found: Prediction) -> list[pl.Series]:
        unknown = np.flatnonzero(np.isnan(found.scores[:, :1]))
        names = classes.gather(found.answers)
        return [names.scatter(unknown, None) if len(unknown) else names]

    return Addition(["prediction"], pl.String, fill)


def probabilities(model: Model) -> Addition:
    if not isinstance(model.task, Classification):
        raise UsageError(
            "--proba gives class probabilities, and this model is a regression. Try --interval."
        )
    names = [f"prob_{name}" for name in model.task.classes]
    return Addition(names, pl.Float64, lambda _, found: _numbers(found.scores.T), True)


def bounds(model: Model, coverage: float, workers: Workers) -> Addition:
    intervals, levels = _intervals(model, "--interval"), interval_levels(coverage)
    if not all(map(intervals.supports, levels)):
        raise UsageError(
            f"This model's residuals support an --interval of at most {intervals.most_coverage}. "
            "Ask for less."
        )
    return _quantile_columns(intervals, ["lower", "upper"], levels, workers)


def quantiles(model: Model, levels: list[float], workers: Workers) -> Addition:
    intervals = _intervals(model, "--quantiles")
    if not all(map(intervals.supports, levels)):
        low, high = interval_levels(intervals.most_coverage)
        raise UsageError(
            f"This model's residuals support --quantiles from {low:.5g} to {high:.5g}. "
            "Ask for some nearer the middle."
        )
    return _quantile_columns(intervals, [f"q_{level}" for level in levels], levels, workers)


def _intervals(model: Model, option: str) -> Intervals | CountIntervals:
    if isinstance(model.task, Classification):
        raise UsageError(
            f"{option} is for regression, and this model is a classifier. Try --proba."
        )
    if model.intervals is None:
        raise UsageError(
            f"{option} needs at least 10 out-of-bag or cross-validated residuals, and this "
            "model has none. Fit a forest, or a tree with --xval."
        )
    return model.intervals


def _quantile_columns(
    intervals: Intervals | CountIntervals, names: list[str], levels: list[float], workers: Workers
) -> Addition:
    def fill(values: Floats, found: Prediction) -> list[pl.Series]:
        return _numbers(intervals.quantiles(values, found.expected, levels, workers))

    return Addition(names, pl.Float64, fill)


def constant(name: str, text: str) -> Addition:
    return Addition([name], pl.String, lambda values, _: [pl.repeat(text, len(values), eager=True)])


def with_threshold(model: Model, threshold: float) -> Model:
    if not isinstance(model.task, Classification) or model.task.positive is None:
        raise UsageError("--threshold needs a model with exactly two classes. Drop it.")
    return replace(model, task=replace(model.task, threshold=threshold))


class Results:
    def __init__(self, model: Model, additions: list[Addition], prefix: str) -> None:
        self.model, self._additions = model, additions
        self.names = [prefix + name for addition in additions for name in addition.names]

    def empty_table(self, n_kept: int) -> list[pl.Series]:
        added = [addition.dtype for addition in self._additions for _ in addition.names]
        return [pl.Series(dtype=dtype) for dtype in [pl.String] * n_kept + added]

    def predict(self, values: Floats, workers: Workers) -> Prediction:
        if any(addition.needs_scores for addition in self._additions):
            return self.model.predict(values, workers)
        return Prediction(np.empty((len(values), 0)), self.model.answers(values, workers))

    def columns(self, values: Floats, prediction: Prediction) -> list[pl.Series]:
        return [series for each in self._additions for series in each.fill(values, prediction)]
