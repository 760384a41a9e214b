"""With many classes, pruning lists only those that a node holds."""

import numpy as np
import polars as pl
import pytest

import forestcli
from forestcli.kernels import prune, shares, values


def fitted(seed, **options):
    rng = np.random.default_rng(seed)
    y = rng.integers(25, size=400)
    rows = {"a": rng.normal(y, 4), "w": 1 + rng.random(400), "y": [f"c{k}" for k in y]}
    return forestcli.fit(pl.DataFrame(rows), "y", trees=1, **options).model.trees


@pytest.mark.parametrize("options", [{}, {"min_node_size": 30}, {"weights": "w", "max_depth": 4}])
def test_sparse_sums_equal_those_of_whole_rows(options):
    tree = fitted(0, **options)
    whole, parents, depths = tree.node_values(0), tree.parents(), tree.depths(0)
    assert shares.sparse_gains(tree, 0).tolist() == values.split_gains(tree, 0, whole).tolist()

    stops = np.flatnonzero(~tree.is_split).astype(np.int32)
    first_levels = np.where(tree.is_split, np.minimum(depths + 1, 3), 4).astype(np.uint8)
    totals = np.zeros((len(stops), 2, 4, 25))
    prune.add_pruned_predictions(tree, first_levels, stops, np.zeros(len(stops), np.uint8), totals)
    assert (totals[:, 0, 3] == whole[stops]).all()
    for level in (2, 1, 0):
        while (deeper := depths[stops] > level).any():
            stops = np.where(deeper, parents[stops], stops)
        assert (totals[:, 0, level] == whole[stops]).all()


def test_a_class_that_is_listed_twice_adds_up():
    tree = fitted(0, max_depth=2)
    tree.pool[::2] %= 3
    whole = values.split_gains(tree, 0, tree.node_values(0))
    assert shares.sparse_gains(tree, 0).tolist() == whole.tolist()
