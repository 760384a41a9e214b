"""--balance states probabilities that fresh rows bear out."""

import numpy as np
import pytest
from support import WORKERS, forest, selection

from forestcli.explain.amounts import path_amounts
from forestcli.learn import leaf_calibration
from forestcli.learn.oob import Tally
from forestcli.threads import Workers

N = 6_000


def rare(seed, n_classes=2):
    """Training rows, fresh rows, and the fresh rows' true probabilities."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(N + 20_000, 5))
    margins = [np.zeros(len(x)), -5 + 1.8 * x[:, 0] + x[:, 1], -5 + 2 * x[:, 2]][:n_classes]
    truth = np.exp(np.column_stack(margins))
    truth /= truth.sum(axis=1, keepdims=True)
    y = (rng.random((len(x), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    return selection(x[:N], y[:N], n_classes=n_classes), x[N:], truth[N:]


def gaps(stated, truth):
    """In each band, in standard errors of the rate that the training rows can show."""
    bands = np.digitize(stated, [0.01, 0.03, 0.1, 0.2, 0.3, 0.5])
    found = []
    for rows in (bands == band for band in np.unique(bands)):
        rate = truth[rows].mean()
        found.append((stated[rows].mean() - rate) / np.sqrt(rate * (1 - rate) / rows.mean() / N))
    return np.abs(found)


@pytest.mark.parametrize(
    ("seed", "n_classes", "most_rows"), [(0, 2, N), (1, 2, N), (2, 3, N), (3, 2, 2_000)]
)
def test_stated_rates_are_the_true_ones_in_every_band(seed, n_classes, most_rows, monkeypatch):
    monkeypatch.setattr(leaf_calibration, "_MOST_ROWS", most_rows)
    rows, fresh, truth = rare(seed, n_classes)
    scores = forest(rows, trees=150, balance=True)[0].predict(fresh, WORKERS).scores
    assert scores.min() >= 0
    assert scores.sum(axis=1) == pytest.approx(1)
    for label in range(1, n_classes):
        assert np.corrcoef(scores[:, label], truth[:, label])[0, 1] > 0.8  # a constant would pass
        assert gaps(scores[:, label], truth[:, label]).max() < 3


def test_it_stays_a_sum_of_trees_whose_figures_are_its_own():
    rows, fresh, _ = rare(0)
    model, training = forest(rows, trees=30, balance=True)
    stated = model.predict(fresh[:50], WORKERS).scores[:, 1]
    assert path_amounts(model, fresh[:50], np.ones(50, int), 1).sum(axis=(1, 2)) == pytest.approx(
        stated
    )
    assert Tally.of(model, training, Workers(1)).report(model.trees).log_loss == model.oob.log_loss


def test_calibrating_on_out_of_bag_rows_finds_nothing_in_noise():
    gains, aucs = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = selection(rng.normal(size=(600, 4)), rng.random(600) < 0.05, n_classes=2)
        oob = forest(rows, trees=60, balance=True)[0].oob
        gains.append(1 - oob.log_loss / oob.baseline_log_loss)
        aucs.append(oob.auc)
    assert np.mean(gains) < 0.005
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.06)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("n_classes", "options"), [(2, {}), (12, {}), (2, {"no_replace": True, "sample_fraction": 1.0})]
)
def test_a_lone_rare_row_many_classes_and_no_out_of_bag_rows(n_classes, options):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 3)), np.append(np.arange(299) % (n_classes - 1), n_classes - 1)
    rows = selection(x, y, n_classes=n_classes, weights=rng.uniform(0.1, 9, 300))
    scores = forest(rows, trees=20, balance=True, **options)[0].predict(x, WORKERS).scores
    assert scores.sum(axis=1) == pytest.approx(1)
    assert scores[:, -1].mean() < 0.03
