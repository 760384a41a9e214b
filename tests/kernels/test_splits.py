"""Every split of a grown tree against a naive search."""

import itertools

import numpy as np
import pytest
from support import forest, selection, split_at

from forestcli.kernels import builds_of
from forestcli.learn.bags import Bags
from forestcli.learn.fit import ranked
from forestcli.model.forest import ForestSettings
from forestcli.threads import ONE_THREAD


def impurity(y, w, n_classes):
    if n_classes:
        totals = np.bincount(y.astype(int), w)
        return totals.sum() - (totals**2).sum() / totals.sum()
    return (w * (y - np.average(y, weights=w)) ** 2).sum()


def gain(left, y, w, n_classes):
    return impurity(y, w, n_classes) - sum(impurity(y[s], w[s], n_classes) for s in (left, ~left))


def divisions(x, categorical):
    gaps, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if categorical:
        lefts = [
            np.isin(x, some)
            for k in range(len(values) + 1)
            for some in itertools.combinations(values, k)
        ]
    else:
        lefts = [x <= value for value in values]
    return lefts + [left | gaps for left in lefts if gaps.any()]


def merit(left, x, n_levels, y, w, n_classes):
    """The gain, less what a category of over ten levels would gain by chance."""
    surplus = len(np.unique(x)) - 2 if n_levels > 10 else 0
    chance = 2 / np.pi * surplus * impurity(y, w, n_classes) / (len(y) - 1)
    return max(gain(left, y, w, n_classes) - chance, 0)


def naive_best(values, y, w, n_levels, n_classes, min_bucket):
    merits = [
        merit(left, x, levels, y, w, n_classes)
        for x, levels in zip(values.T, n_levels, strict=True)
        for left in divisions(x, levels)
        if min_bucket <= left.sum() <= len(y) - min_bucket
    ]
    return max(merits, default=None)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(16))
def test_splits_match_a_naive_search(seed, n_classes):
    rng = np.random.default_rng(seed)
    n = [12, 40, 150, 420][seed % 4]
    min_bucket = 4 if seed in (5, 6, 7, 14) else 1
    skewed = rng.exponential(size=n) * (rng.random(n) < 0.4)
    columns = [
        rng.normal(size=n),
        rng.integers(6, size=n),
        1 + rng.integers(n, size=n) * 1e-8,
        skewed,
    ]
    n_levels = [0, 0, 0, 0]
    if min_bucket == 1:  # with a leaf size, cutting levels in order is not exhaustive
        columns, n_levels = (
            [*columns, rng.integers(5, size=n) * [19, 1, 149][seed % 3]],
            [*n_levels, [80, 5, 600][seed % 3]],
        )
    values = np.column_stack(columns)
    signal = rng.normal(size=n) + values[:, seed % len(n_levels)] / 2
    if seed >= 8:
        values[rng.random(values.shape) < 0.2] = np.nan
    y = np.argsort(np.argsort(signal)) * n_classes // n if n_classes else signal + 1e9 * (seed % 2)
    w = rng.uniform(0.1, 5, n) if seed % 3 == 0 else None
    rows = selection(values, y, n_levels, n_classes, w)
    whole = {"sample_fraction": 1, "replace": False, "min_node_size": 1}
    model, _ = forest(
        rows, trees=1, mtry=len(n_levels), min_bucket=min_bucket, max_depth=4, **whole
    )
    tree = model.trees

    y, w = rows.data.targets - (0 if n_classes else rows.data.targets[0]), rows.data.row_weights
    reached = {0: np.arange(n)}
    for node, record in enumerate(tree.records):
        at = reached[node]
        assert tree.counts[node] == len(at)
        best = naive_best(values[at], y[at], w[at], n_levels, n_classes, min_bucket)
        if not tree.is_split[node]:
            assert tree.depths(0)[node] == 4 or best is None or len(set(y[at])) == 1
            assert (tree.final_nodes(0, rows.data.values[at]) == node).all()
            continue
        split = split_at(tree, record, rows.schema.n_levels)
        x = values[at, split.feature]
        left = split.sides[0].holds(x)
        found = merit(left, x, n_levels[split.feature], y[at], w[at], n_classes)
        assert found == pytest.approx(best, rel=1e-9, abs=1e-9)
        if not split.by_level and np.isfinite(split.threshold):
            assert split.threshold == np.nanmax(x[left]) / 2 + np.nanmin(x[~left]) / 2
        reached[record["child"]], reached[record["child"] + 1] = at[left], at[~left]


def test_large_nodes_find_the_exact_cut():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80_000, 1))
    y = rng.normal(size=len(x))
    tree = forest(selection(x, y), trees=1, max_depth=1, sample_fraction=1, replace=False)[0].trees
    sums, k = np.cumsum(y[np.argsort(x[:, 0])] - y.mean())[:-1], np.arange(1, len(x))
    assert tree.counts[1] == k[np.argmax(sums**2 / k / (len(x) - k))]


def test_trees_can_be_thousands_deep():
    x = np.arange(3000.0)[:, None]
    model, _ = forest(
        selection(x, x[:, 0] % 2, n_classes=2), trees=1, sample_fraction=1, replace=False
    )
    assert model.trees.depths(0).max() > 2000
    assert (model.trees.node_values(0)[model.trees.final_nodes(0, x), 1] == x[:, 0] % 2).all()


def test_an_unseen_level_follows_the_larger_child_and_is_not_a_gap():
    for n_levels in (2, 63, 64, 100, 511, 512):
        x = np.array([0.0] * 30 + [1.0] * 10 + [np.nan] * 5)[:, None]
        rows = selection(x, x[:, 0] != 0, [n_levels])
        tree = forest(rows, trees=1, sample_fraction=1, replace=False)[0].trees
        ends = tree.final_nodes(0, np.array([[n_levels], [np.nan]]))
        assert tree.node_values(0)[ends, 0].tolist() == [0, 1]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_many_levels_of_noise_cost_little_accuracy(n_classes):
    rng = np.random.default_rng(0)
    numbers, noise = rng.random((3000, 3)), rng.integers(100, size=(3000, 3))
    signal = numbers.sum(axis=1) + rng.normal(0, 0.1, 3000)
    y = np.argsort(np.argsort(signal)) * n_classes // 3000 if n_classes else signal
    values = np.column_stack([numbers, noise])
    as_numbers, as_levels = (
        forest(selection(values, y, [0] * 3 + [n_levels] * 3, n_classes), trees=100)[0].oob.loss
        for n_levels in (0, 100)
    )
    assert as_levels < 1.4 * as_numbers  # without the charge for levels it is 1.5 to 2.7 times


@pytest.mark.parametrize("n_classes", [0, 2, 3, 11])
@pytest.mark.parametrize("min_bucket", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_shortcuts_for_unweighted_rows_change_no_split(seed, min_bucket, n_classes):
    """Weights turn off the pairwise search and the class counts, even if all of them are 1."""
    rng = np.random.default_rng(seed)
    n, width = [4000, 600, 600, 600][seed], [4, 7, 12, 20][seed]
    values = rng.integers([3, 1000] * 10, size=(n, 20))[:, :width].astype(float)
    values[rng.random(n) < 0.2, ::3] = np.nan
    y = rng.integers(n_classes or 3, size=n)
    y[(values[:, 1] > 500) & (rng.random(n) < 0.3)] = 0
    if not n_classes:  # many cuts then differ by less than the rough scores' rounding
        y = y + rng.normal(0, 1e-7, n)
    n_levels = [3] + [0] * (width - 1)
    settings = {"trees": 4, "mtry": width, "min_bucket": min_bucket, "min_node_size": 1}
    plain, weighted = (
        forest(selection(values, y, n_levels, n_classes, weights), **settings)[0].trees
        for weights in (None, np.ones(n))
    )
    assert np.array_equal(plain.nodes, weighted.nodes)


@pytest.mark.parametrize("n_classes", [0, 2, 9])
def test_every_build_grows_the_same_trees(n_classes):
    rng = np.random.default_rng(n_classes)
    values = rng.integers([2, 12, 300, 10**6] * 3, size=(3000, 12)).astype(float)
    values[rng.random(values.shape) < 0.05] = np.nan
    y = rng.integers(n_classes, size=3000) if n_classes else rng.exponential(size=3000).round(1)
    table = ranked(selection(values, y, [2, 12] + [0] * 10, n_classes), ONE_THREAD)
    settings = ForestSettings(1, 3, 1)
    bag = Bags(settings, 3000, None).draw(0)
    *wider, plain = (
        build.Grower(table, settings, np.zeros(1, np.uint8)).grow(bag, 0, 0, 0)[0]
        for build, _ in builds_of("grow")
    )
    if not wider:
        pytest.skip("this processor runs only one build")
    assert all(np.array_equal(nodes, plain) for nodes in wider)


@pytest.mark.parametrize("min_bucket", [2, 7, 60])
@pytest.mark.parametrize("distinct", [5, 200, 10**6])
def test_a_leaf_minimum_counts_draws(min_bucket, distinct):
    """Outliers at either end pull the best cut right up to the minimum."""
    rng = np.random.default_rng(min_bucket)
    x = rng.integers(distinct, size=900).astype(float)
    y = rng.normal(size=len(x))
    y[x.argmax() if min_bucket % 2 else x.argmin()] = 1e4
    rows = selection(x[:, None], y)
    settings = ForestSettings(1, 1, 1, min_bucket=min_bucket, max_depth=1)
    tree = forest(rows, **vars(settings))[0].trees
    drawn = np.repeat(np.arange(len(x)), Bags(settings, len(x), None).draw(0))
    x, y, w = x[drawn], y[drawn], np.ones(len(drawn))
    allowed = [left for left in divisions(x, 0) if min_bucket <= left.sum() <= len(x) - min_bucket]
    assert tree.counts[1] == max(allowed, key=lambda left: gain(left, y, w, 0)).sum()
