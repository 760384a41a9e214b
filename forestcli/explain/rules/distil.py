"""The rows that a list learns from: real and synthetic ones, with the forest's answers.

A few hundred real rows cannot say where a threshold belongs, but the forest can, for any number of
rows near them.
"""

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.model.model import Model
from forestcli.model.task import Classification
from forestcli.threads import Workers

_ROWS, MOST_REAL_ROWS = 5_000, 10_000
_PAIRING_TREES, _PAIRING_REACH = 20, 8
_JITTER = 0.7  # how far a blend may overshoot its two rows
_LARGEST = 1e300  # leaves room to blend without overflow
_TRUTH_SHARE = 0.3  # the weight of the true targets, beside the forest's answers


def _synthetic(
    model: Model, real: Dataset, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each blends two rows that a tree puts close together. Returns values and weights."""
    trees = range(min(len(model.trees), _PAIRING_TREES))
    orders = np.array(
        [np.argsort(model.trees.final_nodes(t, real.values) + rng.random(len(real))) for t in trees]
    )
    tree, place = rng.integers(len(orders), size=count), rng.integers(len(real), size=count)
    near = np.clip(
        place + rng.integers(-_PAIRING_REACH, _PAIRING_REACH + 1, count), 0, len(real) - 1
    )
    first, second = (
        real.values[orders[tree, at]].clip(-_LARGEST, _LARGEST) for at in (place, near)
    )
    mix = rng.random(first.shape)
    blended = first + (second - first) * (mix + _JITTER * rng.standard_normal(first.shape))
    picked = np.where(mix < 0.5, first, second)
    values = np.where(np.isnan(blended) | (model.schema.n_levels > 0), picked, blended)
    return values, real.row_weights[orders[tree, place]]


def distilled(model: Model, data: Dataset, seed: int, workers: Workers) -> Dataset:
    """A class that the forest predicts counts by how far it leads the runner-up."""
    real = data.sample(MOST_REAL_ROWS, seed)
    values, weights = real.values, real.row_weights
    if len(real) < _ROWS:
        more, more_weights = _synthetic(model, real, _ROWS - len(real), np.random.default_rng(seed))
        values, weights = np.concatenate([values, more]), np.concatenate([weights, more_weights])
    prediction = model.predict(values, workers)
    task, targets = model.task, prediction.answers.astype(float)
    true_weights = real.row_weights * _TRUTH_SHARE * len(values) / len(real)
    if isinstance(task, Classification):
        class_weights = task.decision_weights / np.dot(task.decision_weights, task.shares)
        ranked = np.sort(prediction.scores * class_weights, axis=1)
        weights = weights * (ranked[:, -1] - ranked[:, -2])
        true_weights *= class_weights[real.labels]
    targets = np.concatenate([targets, real.targets])
    weights = np.concatenate([weights, true_weights])
    centre = 0 if isinstance(task, Classification) else targets.mean()
    return Dataset(
        np.concatenate([values, real.values]), targets - centre, np.arange(len(targets)), weights
    )
