"""Calibrate a forest's probabilities inside its leaves, so that it stays a sum of trees.

Every leaf's share of a class passes through one rising curve. The curve is a mixture of ramps,
so the forest's probability is linear in the mixture, which is fitted by likelihood out of bag.
"""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.learn.forest import GrownForest
from forestcli.learn.oob import Tally
from forestcli.model.build import with_leaf_values
from forestcli.model.model import Training
from forestcli.model.task import Classification, Task
from forestcli.model.trees import Trees, TreesBuilder
from forestcli.threads import Workers

_MOST_ROWS, _ROUNDS = 30_000, 1_000
_KNOT_SPACING, _BELOW_SHARE, _LAST_KNOT = 0.6, 1.5, 2.5  # in log-odds
_PRIOR_ROWS = 2  # that favour leaving the shares as they are


@dataclass(frozen=True, eq=False)
class _Curve:
    label: int
    knots: Floats
    heights: Floats


def _knots(share: float) -> Floats:
    odds = np.exp(np.arange(np.log(share / (1 - share)) - _BELOW_SHARE, _LAST_KNOT, _KNOT_SPACING))
    return np.concatenate([[0], odds / (1 + odds), [1]])


def _ramps(shares: Floats, knots: Floats) -> Floats:
    """Each rises from 0 to 1 between two knots."""
    return np.clip((shares[:, None] - knots[:-1]) / np.diff(knots), 0, 1)


def _heights(ramps: Floats, knots: Floats, is_class: Floats, weights: Floats) -> Floats:
    """At the knots, by expectation-maximisation. The mixture also has the constants 1 and 0."""
    parts = np.vstack([np.ones(len(ramps)), ramps.T, np.zeros(len(ramps))])
    likelihoods = np.where(is_class, parts, 1 - parts)
    prior = np.concatenate([[knots[1]], np.diff(knots), [1 - knots[-2]]])
    prior /= prior.sum()
    mixture = prior
    for _ in range(_ROUNDS):  # einsum, since BLAS would sum in an order that threads decide
        by_row = weights / np.einsum("k,ki->i", mixture, likelihoods)
        mixture = mixture * np.einsum("ki,i->k", likelihoods, by_row) + _PRIOR_ROWS * prior
        mixture /= mixture.sum()
    return np.cumsum(mixture[:-1])


def _telling_rows(
    scores: Floats, training: Training, task: Classification, seed: int
) -> tuple[Ints, Floats]:
    """A weighted sample that keeps the rows of rare classes, and those that look like them."""
    data, rarities = training.data, 1 / np.array(task.shares)
    rows = np.flatnonzero(~np.isnan(scores[:, 0]))
    chances = np.ones(len(rows))
    if len(rows) > _MOST_ROWS:
        interest = (scores[rows] * rarities).sum(axis=1) + rarities[data.labels[rows]]
        chances = np.minimum(interest * _MOST_ROWS / interest.sum(), 1)
    kept = np.random.default_rng(seed).random(len(rows)) < chances
    weights = data.row_weights[rows[kept]] / data.row_weights.mean()
    return rows[kept], weights / chances[kept]


def _curves(
    trees: Trees, training: Training, task: Classification, rows: Ints, weights: Floats
) -> list[_Curve]:
    """For every class but the commonest, which takes what the others leave."""
    labels = [label for label in range(task.n_classes) if label != task.commonest]
    knots = {label: _knots(task.shares[label]) for label in labels}
    sums = {label: np.zeros((len(rows), len(knots[label]) - 1)) for label in labels}
    data, voters = training.data.take(rows), np.zeros(len(rows))
    assert training.bags is not None
    for index, bag in enumerate(training.bags):
        in_bag = np.unpackbits(bag, bitorder="little")[rows]
        out = np.flatnonzero(in_bag == 0).astype(np.int32)
        leaves, shares = trees.final_nodes(index, data.values, out), trees.node_values(index)
        voters[out] += 1
        for label in labels:
            sums[label][out] += _ramps(shares[:, label], knots[label])[leaves]
    curves = []
    for label in labels:
        ramps, is_class = sums[label] / voters[:, None], task.observed(data.targets, label)
        curves.append(_Curve(label, knots[label], _heights(ramps, knots[label], is_class, weights)))
    return curves


def calibrated(
    grown: GrownForest, training: Training, task: Task, seed: int, workers: Workers
) -> GrownForest:
    assert isinstance(task, Classification)
    trees = grown.trees
    rows, weights = _telling_rows(grown.tally.scores(), training, task, seed)
    if len(rows) == 0:
        return grown
    curves = _curves(trees, training, task, rows, weights)

    def rewrite(index: int) -> tuple[Trees, Ints, Ints]:
        tree = trees.tree(index)
        old, new = trees.node_values(index), np.zeros((len(tree.nodes), task.n_classes))
        for curve in curves:
            new[:, curve.label] = np.interp(old[:, curve.label], curve.knots, curve.heights)
        new[:, task.commonest] = np.maximum(1 - new.sum(axis=1), 0)
        new /= new.sum(axis=1, keepdims=True)
        tree = with_leaf_values(
            tree.nodes.copy(), tree.pool, new, tree.counts, tree.weights, task.n_classes
        )
        out = training.out_of_bag(index)
        return tree, out, tree.final_nodes(0, training.data.values, out)

    builder, tally = TreesBuilder(task.n_classes), Tally(training.data, task)
    for tree, out, leaves in workers.map(rewrite, range(len(trees)), "Calibrating"):
        builder.add(tree)
        tally.add(tree, 0, out, leaves)
    return GrownForest(builder.finish(), grown.bags, tally)
