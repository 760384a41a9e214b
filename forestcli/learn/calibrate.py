"""Learn prediction intervals from residuals on rows that the predictions never saw."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.learn.forest import grow_forest
from forestcli.learn.ranks import rank_table
from forestcli.model.count_intervals import CountIntervals
from forestcli.model.forest import ForestSettings
from forestcli.model.intervals import Intervals, noise_inputs
from forestcli.model.model import Model
from forestcli.model.task import Classification, Counts, LogRegression, Regression
from forestcli.model.trees import Trees
from forestcli.model.widening import Widening
from forestcli.threads import Workers

MOST_RESIDUALS, _FEWEST_ROWS = 10_000, 10
_MOST_FEATURES = 12
_TREES = 20
_TRIAL_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def _leading_features(trees: Trees, n_features: int) -> list[int]:
    """Of the first few trees, which is enough and quicker."""
    return trees.some(0, min(len(trees), 5)).leading_features(n_features, _MOST_FEATURES)


def calibrate(
    model: Model, data: Dataset, held_out: Floats, workers: Workers
) -> Intervals | CountIntervals | None:
    """held_out holds each row's out-of-bag or cross-validated prediction, or NaN."""
    if isinstance(model.task, Classification):
        return None
    if isinstance(model.task, Counts):
        return CountIntervals.likeliest(data.as_counts().targets, held_out * data.row_exposures)
    known = Dataset(data.values[:, :0], data.targets, np.arange(len(data)), groups=data.groups)
    known = known.take(~np.isnan(held_out)).sample(MOST_RESIDUALS, 0)
    known = replace(known, values=data.values[known.rows])  # only now, so that few are copied
    if len(known) < _FEWEST_ROWS:
        return None
    n_levels, lowest = model.schema.n_levels, _lowest(data.targets)
    features, predictions = _leading_features(model.trees, len(n_levels)), held_out[known.rows]
    inputs = replace(known, values=noise_inputs(known.values, features, predictions))
    if lowest is not None:
        predictions = np.maximum(predictions, lowest)
    logarithmic = isinstance(model.task, LogRegression) or (
        bool(lowest) and _errors_multiply(known.targets, predictions)
    )
    residuals = known.targets - predictions
    if logarithmic:
        residuals = np.log(known.targets) - np.log(predictions)

    quiet = Workers(workers.jobs)
    levels = np.append(n_levels[features], np.int32(0))
    bias, expected = _small_forest(replace(inputs, targets=residuals), levels, 0, quiet)
    residuals -= expected
    noise, sizes = _small_forest(replace(inputs, targets=np.abs(residuals)), levels, 1, quiet)
    floor = max(float(np.abs(residuals).mean()) / 20, np.finfo(float).tiny)
    scores = np.sort(residuals / (sizes + floor))
    return Intervals(noise, features, floor, scores, bias, lowest, logarithmic)


def widened(model: Model, *widenings: Widening) -> Model:
    if model.intervals is None:
        return model
    needed = [each for each in (*model.intervals.widenings, *widenings) if each.extra > 0]
    return replace(model, intervals=replace(model.intervals, widenings=needed))


def _lowest(targets: Floats) -> float | None:
    """A bound for targets that are never negative: the least, less its ratio to the next."""
    least, second = np.partition(targets, 1)[:2].tolist()
    if least < 0:
        return None
    if least == 0:
        return 0.0
    return float(max(least * (least / second), np.finfo(float).tiny))


def _errors_multiply(targets: Floats, predictions: Floats) -> bool:
    """Whether ratios to the predictions give better quantiles than differences do."""

    def pinball_loss(quantiles: Floats) -> float:
        misses = targets[:, None] - quantiles
        return float(np.maximum(_TRIAL_LEVELS * misses, (_TRIAL_LEVELS - 1) * misses).mean())

    ratios = np.quantile(np.log(targets) - np.log(predictions), _TRIAL_LEVELS)
    differences = np.quantile(targets - predictions, _TRIAL_LEVELS)
    with np.errstate(over="ignore"):
        by_ratio = pinball_loss(predictions[:, None] * np.exp(ratios))
    return by_ratio < pinball_loss(predictions[:, None] + differences)


def _small_forest(
    data: Dataset, n_levels: Ints, seed: int, workers: Workers
) -> tuple[Trees, Floats]:
    """Its trees and out-of-bag predictions, so that no residual is corrected by a fit to itself."""
    leaf = max(5, round(len(data) ** 0.5 / 2))
    mtry = (len(n_levels) + 1) // 2
    settings = ForestSettings(
        _TREES, mtry, 2 * leaf, leaf, sample_fraction=0.3, replace=False, seed=seed
    )
    table = rank_table(data, 0, n_levels, workers)
    grown = grow_forest(data, table, settings, Regression("residual"), workers)
    return grown.trees, np.nan_to_num(grown.tally.scores()[:, 0], nan=data.targets.mean())
