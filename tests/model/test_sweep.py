"""Sweeping small trees gives exactly what walking them does."""

from dataclasses import replace

import numpy as np
import pytest
from support import WORKERS, forest, selection

from forestcli.kernels.sweep import swept_values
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
    assert np.array_equal(plan_sweep(trees).sums(trees, new, WORKERS), trees.sums(new, WORKERS))


def test_large_trees_are_walked():
    assert plan_sweep(small_forest(0, 5, 0, depth=None)[0]) is None


def test_a_spoiled_plan_is_refused_or_harmless():
    trees, x = small_forest(0, 20, 3)
    sweep, rng, refused = plan_sweep(trees), np.random.default_rng(0), 0
    for name in ["features", "codes", "steps", "steps", "starts"] * 40:
        spoiled = getattr(sweep, name).copy()
        spoiled.flat[rng.integers(spoiled.size)] = rng.choice([-1, 0, 3, 255, 2**31 - 1])
        try:
            swept_values(trees, replace(sweep, **{name: spoiled}), x[:9])
        except (ValueError, IndexError):
            refused += 1
    assert 100 < refused < 200
