"""Learn prediction intervals from residuals on rows that the predictions never saw."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.learn.forest import grow_forest
from forestcli.learn.ranks import rank_table
from forestcli.model.forest import ForestSettings
from forestcli.model.intervals import Intervals, noise_inputs
from forestcli.model.model import Model
from forestcli.model.task import Classification, Regression
from forestcli.model.trees import Trees
from forestcli.threads import Workers

MOST_RESIDUALS, _FEWEST_ROWS = 10_000, 10
_MOST_FEATURES = 12
_TREES = 30


def _leading_features(trees: Trees, n_features: int) -> list[int]:
    """Those whose splits the most rows pass through, in the first few trees."""
    first = slice(trees.starts[min(len(trees), 5)])
    sample = Trees.single(
        trees.nodes[first], trees.pool, trees.counts[first], trees.weights, trees.n_classes
    )
    traffic = np.bincount(sample.features, sample.counts * sample.is_split, n_features)
    return sorted(np.argsort(-traffic, kind="stable")[:_MOST_FEATURES].tolist())


def calibrate(model: Model, data: Dataset, held_out: Floats, workers: Workers) -> Intervals | None:
    """held_out holds each row's out-of-bag or cross-validated prediction, or NaN."""
    if isinstance(model.task, Classification):
        return None
    trees, n_levels = model.trees, model.schema.n_levels
    known = (
        Dataset(data.values, data.targets, np.arange(len(data)), groups=data.groups)
        .take(~np.isnan(held_out))
        .sample(MOST_RESIDUALS, 0)
    )
    if len(known) < _FEWEST_ROWS:
        return None
    features = _leading_features(trees, len(n_levels))
    sizes = np.abs(known.targets - held_out[known.rows])
    noise_data = Dataset(
        noise_inputs(known.values, features, held_out[known.rows]),
        sizes,
        known.rows,
        groups=known.groups,
    )
    quiet = Workers(workers.jobs)
    table = rank_table(noise_data, 0, np.append(n_levels[features], np.int32(0)), quiet)
    leaf = max(5, round(len(known) ** 0.5 / 2))
    settings = ForestSettings(
        _TREES, (len(features) + 2) // 2, 2 * leaf, leaf, sample_fraction=0.3, replace=False
    )
    grown = grow_forest(noise_data, table, settings, Regression("residual"), quiet)
    floor = max(float(sizes.mean()) / 20, np.finfo(float).tiny)
    # Out of bag again, so that no residual is scaled by a fit to itself.
    scores = sizes / (grown.tally.scores()[:, 0] + floor)
    return Intervals(grown.trees, features, floor, np.sort(scores[~np.isnan(scores)]))
