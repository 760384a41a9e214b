"""Grow on evened-out classes, but keep probabilities on the data's own scale.

Each tree draws an ordinary bag, so every row is out of bag as often as usual. Its splits are
chosen on a thinned bag with like numbers of each class; its leaves then count the whole bag.
"""

import numpy as np

from forestcli.arrays import Ints
from forestcli.kernels.values import sum_upwards
from forestcli.learn.ranks import RankedTable
from forestcli.model.build import with_leaf_values
from forestcli.model.trees import Trees

# One tiny class must not starve the trees of all other rows.
_FEWEST_PER_CLASS = 30


def thinned(bag: Ints, table: RankedTable, seed: int, tree: int) -> Ints:
    labels = table.targets.astype(np.intp)
    sizes = np.bincount(labels, bag, table.n_classes)
    kept_share = np.minimum(
        max(sizes[sizes > 0].min(), _FEWEST_PER_CLASS) / np.maximum(sizes, 1), 1
    )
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
    cells = leaves * table.n_classes + table.targets[rows].astype(np.intp)
    by_class = np.bincount(cells, weights, size * table.n_classes).reshape(size, -1)
    covers, counts = by_class.sum(axis=1), np.bincount(leaves, bag[rows], size)
    sum_upwards(tree, 0, covers)
    sum_upwards(tree, 0, counts)
    node_weights = np.empty(0) if table.weights is None else covers
    return with_leaf_values(
        tree.nodes.copy(),
        tree.pool,
        by_class / covers[:, None],
        counts,
        node_weights,
        table.n_classes,
    )
