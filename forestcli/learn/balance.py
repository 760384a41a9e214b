"""Grow on evened-out classes, but keep probabilities on the data's own scale.

Each tree draws an ordinary bag, so every row is out of bag as often as usual. Its splits are
chosen on a bag whose common classes are thinned; its leaves then count the whole bag.
"""

import math

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.kernels.values import sum_upwards
from forestcli.learn.ranks import RankedTable
from forestcli.model.build import with_leaf_values
from forestcli.model.trees import Trees

# A smoothed or calibrated leaf stores a share for every class, which many classes cannot afford.
MOST_CLASSES = 10
# One tiny class must not starve the trees of all other rows.
_FEWEST_PER_CLASS, _ROWS_PER_RAREST = 30, 4
_ROWS_FROM_PARENT = 10


def default_mtry(n_features: int) -> int:
    """A thinned tree has few splits. Wasting them on weak features blurs high probabilities."""
    return min(math.ceil(0.75 * n_features), 5 * math.isqrt(n_features))


def thinned(bag: Ints, table: RankedTable, seed: int, tree: int) -> Ints:
    labels = table.targets.astype(np.intp)
    sizes = np.bincount(labels, bag, table.n_classes)
    most = _ROWS_PER_RAREST * max(sizes[sizes > 0].min(), _FEWEST_PER_CLASS)
    kept_share = np.minimum(most / np.maximum(sizes, 1), 1)
    drawn = np.flatnonzero(bag)
    result = np.zeros_like(bag)
    result[drawn] = np.random.default_rng([seed, tree]).binomial(
        bag[drawn], kept_share[labels[drawn]]
    )
    return result


def refilled(tree: Trees, bag: Ints, table: RankedTable) -> Trees:
    rows = np.flatnonzero(bag).astype(np.int32)
    leaves, size = tree.final_nodes(0, table.values, rows).astype(np.intp), len(tree.nodes)
    weights = bag[rows] if table.weights is None else bag[rows] * table.weights[rows]
    cells = table.targets[rows].astype(np.intp) * size + leaves
    by_class = np.bincount(cells, weights, size * table.n_classes).reshape(-1, size)
    counts = np.bincount(leaves, bag[rows], size)
    for amounts in (counts, *by_class):
        sum_upwards(tree, 0, amounts)
    covers = by_class.sum(axis=0)
    shares = (by_class / covers).T
    if table.n_classes <= MOST_CLASSES:
        _smooth(tree, shares, counts)
    node_weights = np.empty(0) if table.weights is None else covers
    return with_leaf_values(
        tree.nodes.copy(), tree.pool, shares, counts, node_weights, table.n_classes
    )


def _smooth(tree: Trees, shares: Floats, counts: Array) -> None:
    """From the root down, give each node a few more rows with its parent's shares."""
    parents, depths = tree.parents(), tree.depths(0)
    borrowed = _ROWS_FROM_PARENT / (counts + _ROWS_FROM_PARENT)
    for nodes in np.split(np.argsort(depths), np.cumsum(np.bincount(depths))[:-1])[1:]:
        shares[nodes] += borrowed[nodes, None] * (shares[parents[nodes]] - shares[nodes])
