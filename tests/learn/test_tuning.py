"""Held-out rows, balancing and tuning."""

import numpy as np
import pytest
from support import AIR, CHURN, WORKERS, forest, selection, write, write_rows


def test_a_holdout_is_stratified_and_kept_apart(cli, store):
    cli("fit", CHURN, "--target churned --trees 5 --holdout 0.25")
    training = store.load("churn").training
    assert np.bincount(training.holdout.labels).tolist() == [132, 18]
    assert not set(training.holdout.rows) & set(training.data.rows)
    assert cli("evaluate churn --format json").json["rows"] == 150
    cli("fit", AIR, "--target Ozone --trees 5")
    assert "out-of-bag rows" in cli("evaluate airquality").out


def test_evaluate_uses_the_weights_that_the_fit_did(cli):
    table = write("counts.csv", "x,y,n\n1,a,90\n1,b,10\n2,a,5\n2,b,95\n")
    cli("fit", table, "--target y --weights n --model tree --min-split 2 --xval 0")
    assert cli("evaluate counts", table, "--format json").json["error"] == pytest.approx(15 / 200)


def test_balance_finds_rare_rows_and_keeps_probabilities_on_scale():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(24_000, 4))
    y = rng.random(len(x)) < 1 / (1 + np.exp(5 - 1.5 * x[:, 0] - x[:, 1]))
    rows = selection(x[:4000], y[:4000], n_classes=2)
    plain, balanced = (forest(rows, trees=100, balance=balance)[0] for balance in (False, True))
    assert balanced.oob.rows == 4000
    assert balanced.oob.curve[-1, 2] < 0.4 < 0.7 < plain.oob.curve[-1, 2]
    assert balanced.predict(x[4000:], WORKERS).scores[:, 1].mean() == pytest.approx(
        y[:4000].mean(), rel=0.15
    )


def test_tune_picks_the_best_that_it_tried(cli):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 9))
    data = write_rows("data.csv", selection(x, 2 * (x[:, 0] > 0) + rng.normal(size=400)))
    default, tuned = (
        cli("fit", data, "--target y --trees 80 --format json", tune).json
        for tune in ("", "--tune")
    )
    best = min(tuned["tuning"], key=lambda trial: trial["loss"])
    assert (best["mtry"], best["loss"]) == (tuned["mtry"], pytest.approx(tuned["oob_mse"]))
    assert best["min_node_size"] > 5 and tuned["oob_mse"] < default["oob_mse"]
