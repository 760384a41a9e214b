"""A packed forest gives exactly what walking the full nodes does."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from support import WORKERS, forest, selection

from forestcli.model.packed import PackedTrees
from forestcli.model.predictor import Additive
from forestcli.model.trees import as_records

N_ROWS = 2_003  # so that the last tile is not full


def grown(x, n_levels, n_classes, rng, **settings):
    signal = np.nan_to_num(x.argsort(axis=0).argsort(axis=0) % 97).sum(axis=1) + rng.random(len(x))
    y = signal.argsort().argsort() * n_classes // len(x) if n_classes else signal
    return forest(selection(x, y, n_levels, n_classes), trees=12, mtry=2, **settings)[0].trees


def packed_sums(trees, rows, weights=None):
    packed = PackedTrees(trees)
    assert packed.suit(rows, WORKERS)
    return packed.sums(rows, WORKERS, weights)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("n_levels", [2, 6, 7, 28, 29, 30, 31, 63, 64, 70, 400])
def test_levels_and_gaps_go_the_same_way(n_levels, n_classes):
    rng = np.random.default_rng(n_levels)
    x = np.column_stack([rng.normal(size=900), *rng.integers(n_levels, size=(2, 900))])
    x[rng.random(x.shape) < 0.1] = np.nan
    trees = grown(x, [0, n_levels, 0], n_classes, rng, min_bucket=1 + n_levels % 2)
    new = rng.permuted(np.resize(x, (N_ROWS, 3)), axis=0)
    new[::9, 1] = n_levels  # unseen
    for rows in (new, np.nan_to_num(new)):
        assert np.array_equal(packed_sums(trees, rows), trees.sums(rows, WORKERS))


@pytest.mark.parametrize(
    ("centre", "scale"),
    [(0, 1), (0, 1e-44), (0, 1e-320), (0, 2e38), (0, 1e300), (1.7e9, 50), (-1, 1e-15), (2**24, 3)],
)
def test_numbers_that_float32_cannot_tell_apart_go_the_same_way(centre, scale):
    rng = np.random.default_rng(0)
    x = centre + scale * rng.normal(size=(300, 2)).round(1)
    trees = grown(x, [0, 0], 0, rng)
    cuts = np.append(trees.thresholds(0), trees.thresholds(1))
    near = [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), x.ravel()]
    extremes = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e308, -1e308] * 5
    rows = rng.choice(np.concatenate([*near, extremes]), (N_ROWS, 2))
    assert np.array_equal(packed_sums(trees, rows), trees.sums(rows, WORKERS))


@pytest.mark.parametrize("weights", [[1.0, 1.0, 1.0], [0.2, 1.0, 3.0]])
def test_stopping_early_keeps_the_winner(weights):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(N_ROWS, 2))
    y = np.digitize(x[:, 0] + x[:, 1] + rng.normal(size=N_ROWS) / 2, [-1, 1])
    trees = forest(selection(x, y, [0, 0], 3), trees=60)[0].trees
    rows = rng.normal(size=x.shape)
    early, whole = packed_sums(trees, rows, np.array(weights)), trees.sums(rows, WORKERS)
    assert early.sum() < whole.sum()
    assert np.array_equal((early * weights).argmax(axis=1), (whole * weights).argmax(axis=1))


def test_a_threshold_that_is_not_a_number_is_left_to_the_full_nodes():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(N_ROWS, 2))
    trees = grown(x, [0, 0], 0, rng)
    nodes = trees.nodes.copy()
    as_records(nodes)["threshold"][0] = np.nan
    assert not PackedTrees(replace(trees, nodes=nodes)).suit(x, WORKERS)


@pytest.mark.parametrize("depth", [2, None])
def test_a_model_can_be_pickled_after_it_has_scored_many_rows(depth):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(N_ROWS, 2))
    additive = Additive(grown(x, [0, 0], 0, rng, max_depth=depth), 12)
    scores = additive.scores(x, WORKERS)
    assert np.array_equal(pickle.loads(pickle.dumps(additive)).scores(x, WORKERS), scores)
