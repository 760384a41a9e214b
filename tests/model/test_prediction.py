"""The shortcuts of prediction, against asking each tree about each row."""

import numpy as np
import pytest
from support import WORKERS, forest, friedman, mixed, selection

from forestcli.model.profile import Profile


def tree_by_tree(trees, values):
    ends = [trees.final_nodes(index, values) for index in range(len(trees))]
    return sum(trees.node_values(index)[nodes] for index, nodes in enumerate(ends)) / len(trees)


def test_large_trees_answer_in_the_rows_order_whatever_the_layout():
    trees = forest(selection(*friedman(12_000, 0)), trees=6)[0].trees
    values = friedman(9_000, 1)[0]
    for table in (values, np.asfortranarray(values), np.repeat(values, 2, axis=1)[:, ::2]):
        assert np.array_equal(trees.sums(table, WORKERS) / 6, tree_by_tree(trees, values))


@pytest.mark.parametrize("n_trees", [1, 2, 34, 200])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_stopping_at_a_certain_class_changes_no_class(seed, n_classes, n_trees):
    rows = mixed(seed, 300, n_classes)
    model, _ = forest(rows, trees=n_trees, min_node_size=1 + 4 * (seed == 1), balance=seed == 2)
    values = np.random.default_rng(seed).permuted(np.tile(rows.data.values, (5, 1)), axis=0)
    scores = tree_by_tree(model.trees, values) * (
        1 / np.array(model.task.shares) if seed == 2 else 1
    )
    assert np.array_equal(model.answers(values, WORKERS), scores.argmax(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_a_profile_counts_each_value_in_its_bin(seed):
    rng = np.random.default_rng(seed)
    training, batch = (rng.normal(0, spread, (700, 4)).round(seed) for spread in (1, 2))
    batch[rng.random(batch.shape) < 0.1] = np.nan
    known = Profile.of(training, np.zeros(4, np.int32))
    profile = Profile.empty(known.edges, known.n_levels)
    profile.add(batch)
    for column, edges, bins in zip(batch.T, known.edges, profile.bins, strict=True):
        places = np.where(column == edges[0], 1, np.searchsorted(edges, column))
        assert np.array_equal(
            bins, np.bincount(np.where(np.isnan(column), 13, places), minlength=14)
        )
    assert np.array_equal(profile.extremes.T, [np.nanmin(batch, axis=0), np.nanmax(batch, axis=0)])


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_wide_column_major_table_is_walked_where_it_lies(n_classes):
    rows = mixed(0, n_classes=n_classes)
    trees, values = forest(rows, trees=6)[0].trees, np.tile(rows.data.values, (50, 1))
    wide = np.asfortranarray(np.pad(values, [(0, 0), (0, 100)]))
    assert np.array_equal(trees.sums(wide, WORKERS), trees.sums(values, WORKERS))
