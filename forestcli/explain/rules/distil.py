"""The rows that a list learns from: real and synthetic ones, with the model's answers.

A few hundred real rows cannot say where a threshold belongs, but the model can, for any number of
rows near them. A tree remembers the rows it was grown on, so only the other trees are asked.
"""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.rules.vocabulary import Vocabulary
from forestcli.learn.oob import oob_scores
from forestcli.model.ensemble import Ensemble
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Task
from forestcli.threads import Workers

_ROWS, _MOST_SYNTHETIC_CELLS = 5_000, 5_000_000
_PAIRING_TREES, _PAIRING_REACH = 20, 3
_JITTER = 0.7  # how far a blend may overshoot its two rows
_LARGEST = 1e300  # leaves room to blend without overflow
# The weight of the true targets, beside the model's answers. A forest shrinks numbers towards
# their mean, so they need more correcting.
_TRUE_CLASS_SHARE, _TRUE_NUMBER_SHARE = 0.3, 0.7


def unseen_scores(
    model: Model, training: Training, rows: Dataset, sources: Ints, workers: Workers
) -> Floats:
    """From the trees that saw none of the training rows in a row's column of sources.

    Failing that, from those that did not see the first, or NaN. Without bags, all trees answer.
    """
    if training.bags is None or not isinstance(model.predictor, Ensemble):
        return model.predict(rows.values, workers).scores
    bits = (training.bags[:, sources >> 3] >> (sources & 7).astype(np.uint8)) & 1
    seen = bits.max(axis=1)
    # Where there are few bags, all may have seen one source or the other.
    seen = np.where(seen.all(axis=0), bits[:, 0], seen)
    bags = np.ascontiguousarray(np.packbits(seen, axis=1, bitorder="little"))
    # The model's own record holds the scores of its training rows, which these are not.
    model = replace(model, predictor=replace(model.predictor, oob=None))
    return oob_scores(model, Training(rows, bags), workers)


def _neighbours(model: Model, values: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Pairs of rows that a tree puts close together, as (2, count)."""
    trees, n_rows = model.tree_model.additive.trees, len(values)
    leaves = [trees.final_nodes(tree, values) for tree in range(min(len(trees), _PAIRING_TREES))]
    orders = np.argsort(np.array(leaves) + rng.random((len(leaves), n_rows)), axis=1)
    tree, place = rng.integers(len(orders), size=count), rng.integers(n_rows, size=count)
    near = place + rng.integers(-_PAIRING_REACH, _PAIRING_REACH + 1, count)
    return orders[tree, [place, near.clip(0, n_rows - 1)]]


def _blends(
    real: Dataset, pairs: Ints, vocabulary: Vocabulary, rng: np.random.Generator
) -> Dataset:
    """Each is the first of its pair, moved towards the second in the columns that rules may use."""
    blends, features = real.take(pairs[0]), vocabulary.features
    first, second = (
        real.values[np.ix_(rows, features)].clip(-_LARGEST, _LARGEST) for rows in pairs
    )
    mix = rng.random(first.shape)
    blended = first + (second - first) * (mix + _JITTER * rng.standard_normal(first.shape))
    picked = np.where(mix < 0.5, first, second)
    is_category = np.isin(features, list(vocabulary.named))
    blends.values[:, features] = np.where(np.isnan(blended) | is_category, picked, blended)
    return blends


def _class_weights(task: Classification) -> Floats:
    """Under which the heaviest class is the one that the task decides on. They average 1."""
    weights = task.decision_weights
    return weights / np.dot(weights, task.shares)


def _answered(task: Task, rows: Dataset, scores: Floats) -> Dataset:
    """A predicted class counts by how far it leads the runner-up. Rows without scores go."""
    weights = rows.row_weights
    if isinstance(task, Classification):
        weighted = scores * _class_weights(task)
        leaders = np.arange(len(rows)), weighted.argmax(axis=1)
        top, weighted[leaders] = weighted[leaders], 0
        weights = weights * (top - weighted.max(axis=1))
    answered = replace(rows, targets=task.decide(scores).answers.astype(float), weights=weights)
    return answered.take(~np.isnan(scores[:, 0]))


def distilled(
    model: Model,
    training: Training,
    chosen: Ints,
    vocabulary: Vocabulary,
    seed: int,
    workers: Workers,
) -> Dataset:
    """From these training rows, narrowed to the vocabulary."""
    task, real = model.task, training.data.take(chosen)
    narrow = vocabulary.narrowed(real)
    parts = [_answered(task, narrow, unseen_scores(model, training, real, chosen[None], workers))]
    count = max(min(_ROWS - len(real), _MOST_SYNTHETIC_CELLS // real.values.shape[1]), 0)
    if count:
        rng = np.random.default_rng(seed)
        pairs = _neighbours(model, real.values, count, rng)
        blends = _blends(real, pairs, vocabulary, rng)
        scores = unseen_scores(model, training, blends, chosen[pairs], workers)
        parts.append(_answered(task, vocabulary.narrowed(blends), scores))
    weights = real.row_weights * (1 + count / len(real))
    if isinstance(task, Classification):
        weights *= _TRUE_CLASS_SHARE * _class_weights(task)[real.labels]
    else:
        weights *= _TRUE_NUMBER_SHARE
    parts.append(replace(narrow, weights=weights))
    values, targets, weights = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("values", "targets", "weights")
    )
    return Dataset(values, targets, np.arange(len(targets)), weights)
