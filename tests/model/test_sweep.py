"""Sweeping small trees gives exactly what walking them does."""

from dataclasses import replace

import numpy as np
import pytest
from support import WORKERS, forest, mixed, selection

from forestcli.kernels import builds_of
from forestcli.learn.boost.fit import fit_boosted
from forestcli.model.sweep import plan_sweep


def small_forest(seed, n_levels, n_classes, depth=4):
    """On synthetic rows with gaps, ties, and more than 255 thresholds on one feature."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=900), *rng.integers(n_levels, size=(2, 900))]).astype(
        float
    )
    signal = np.sin(3 * x[:, 0]) + x[:, 1] % 3 / 4 + rng.normal(size=900) / 3
    x[rng.random(x.shape) < 0.1] = np.nan
    y = np.argsort(np.argsort(signal)) * n_classes // 900 if n_classes else signal
    rows = selection(x, y, [0, n_levels, 0], n_classes)
    return forest(rows, trees=150, mtry=2, max_depth=depth, seed=seed)[0].trees, x


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("n_levels", [2, 7, 8, 63, 70, 600])
def test_a_sweep_equals_a_walk(n_levels, n_classes):
    trees, x = small_forest(n_levels, n_levels, n_classes, 2 if n_levels > 99 else 5)
    new = np.random.default_rng(0).permuted(np.tile(x, (2, 1))[:1700], axis=0)
    on_thresholds = trees.thresholds(0)[:1000]
    new[: len(on_thresholds), 0] = on_thresholds
    new[::9, 1] = n_levels  # unseen
    assert_every_build_agrees(trees, new)


def assert_every_build_agrees(trees, rows):
    sweep, walked = plan_sweep(trees), trees.sums(rows, WORKERS)
    for kernel, _ in builds_of("sweep"):
        assert np.array_equal(replace(sweep, kernel=kernel).sums(trees, rows, WORKERS), walked)


def test_a_full_tree_of_depth_eight_is_swept():
    x = (np.arange(4096)[:, None] >> np.arange(8) & 1).astype(float)
    rows = selection(x, x @ 2.0 ** np.arange(8), [0, 2] * 4, 0)
    trees = forest(rows, trees=21, mtry=8, min_bucket=1, max_depth=8)[0].trees
    assert trees.sizes.max() == 511
    assert_every_build_agrees(trees, x)


def test_boosted_trees_add_to_their_own_margins():
    rows = mixed(0, 1100, 3)
    trees = fit_boosted(rows, WORKERS, trees=7)[0].trees
    assert plan_sweep(trees).margins.tolist() == [0, 1, 2] * 35
    assert_every_build_agrees(trees, rows.data.values)


def test_pure_leaves_share_labels_so_that_more_than_256_are_swept():
    rng = np.random.default_rng(0)
    x = rng.integers(30, size=(2000, 3)).astype(float)
    rows = selection(x[:850], rng.integers(3, size=850), [0] * 3, 3)
    trees = forest(rows, trees=9)[0].trees
    assert trees.sizes.max() > 511
    assert_every_build_agrees(trees, x)


def test_large_trees_are_walked():
    assert plan_sweep(small_forest(0, 5, 0, depth=None)[0]) is None


def test_a_spoiled_plan_is_refused_or_harmless():
    trees, x = small_forest(0, 20, 3)
    sweep, rng, refused = plan_sweep(trees), np.random.default_rng(0), 0
    for name in ["features", "codes", "columns", "tests", "leaves", "starts"] * 40:
        spoiled = getattr(sweep, name).copy()
        spoiled.flat[rng.integers(spoiled.size)] = rng.choice([-1, 0, 3, 255, 2**31 - 1]).astype(
            spoiled.dtype
        )
        try:
            sweep.kernel.swept_values(trees, replace(sweep, **{name: spoiled}), x[:9])
        except (ValueError, IndexError):
            refused += 1
    assert 60 < refused < 200


@pytest.mark.parametrize("width", [-1, 0, 257])
def test_labels_must_fit_a_byte(width):
    with pytest.raises(ValueError, match="labels"):
        next(builds_of("sweep"))[0].label_nodes(small_forest(0, 2, 0)[0], width)
