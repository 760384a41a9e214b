"""The figures that a fit reports, and what it says of them."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score
from support import AIR, CHURN, WORKERS, forest, selection, write, write_rows

from forestcli.learn.oob import oob_scores


def oob_of(store, name):
    stored = store.load(name)
    return stored.training.data.targets, oob_scores(stored.model, stored.training, WORKERS)


def test_a_regression_leads_with_errors_in_the_targets_units(cli, store):
    out = cli("fit", AIR, "--target Ozone --trees 50").out
    assert out.splitlines()[2].startswith("OOB RMSE") and "on rows not seen" in out
    found, (y, scores) = cli("show airquality --format json").json, oob_of(store, "airquality")
    assert found["oob_rmse"] == pytest.approx(np.sqrt(np.mean((y - scores[:, 0]) ** 2)))
    assert found["oob_mae"] == pytest.approx(mean_absolute_error(y, scores))
    assert found["baseline_rmse"] == pytest.approx(y.std())
    assert found["baseline_mae"] == pytest.approx(np.abs(y - y.mean()).mean())


def test_two_classes_lead_with_auc_and_log_loss(cli, store):
    out = cli("fit", CHURN, "--target churned --trees 50").out
    assert [line[:7] for line in out.splitlines()[2:4]] == ["OOB AUC", "OOB log"]
    found, (y, scores) = cli("show churn --format json").json, oob_of(store, "churn")
    assert found["oob_auc"] == pytest.approx(roc_auc_score(y, scores[:, 1]))
    assert found["oob_log_loss"] == pytest.approx(log_loss(y, scores))
    assert found["baseline_log_loss"] == pytest.approx(log_loss(y, np.full(len(y), y.mean())))


def test_the_figure_on_later_rows_stands_beside_the_oob_one(cli):
    lines = [f"{np.datetime64('2020-01-01') + day},{day % 3},{day}" for day in range(200)]
    data = write("trend.csv", "\n".join(["when,x,y", *lines]))
    out = " ".join(cli("fit", data, "--target y --trees 30 --time when").out.split())
    assert "on later rows: " in out and "40 rows with when from 2020-06-09" in out
    found = cli("show trend --format json").json
    assert found["later_rows"] == 40 and found["later_mse"] > found["oob_mse"]


@pytest.mark.parametrize("seed", range(3))
def test_cost_is_advised_only_where_a_rare_class_goes_unpredicted(cli, seed):
    rng = np.random.default_rng(seed)
    x, chance = rng.random((1000, 3)), rng.random(1000)
    targets = {"neglected": chance < 0.06, "found": x[:, 0] < 0.06, "even": chance < 0.5}
    for name, y in targets.items():
        data = write_rows(f"{name}.csv", selection(x, y, n_classes=2))
        assert ("--cost" in cli("fit", data, "--target y --trees 40").out) == (name == "neglected")


def tied_rows(n, seed, rates, noise):
    rng = np.random.default_rng(seed)
    x = rng.integers(len(rates), size=n)
    values = np.column_stack([x, rng.random((n, noise))])
    return selection(values, rng.random(n) < np.array(rates)[x], n_classes=2)


@pytest.mark.parametrize(
    ("rates", "noise", "settings"),
    [
        ((0.02, 0.3), 0, {}),
        ((0.3, 0.3, 0.3), 0, {}),
        (np.linspace(0.1, 0.6, 100), 0, {}),
        ((0.1, 0.7), 2, {"max_depth": 1, "mtry": 3}),
    ],
)
def test_oob_auc_is_near_a_test_sets_when_scores_are_tied(rates, noise, settings):
    test, gaps = tied_rows(5000, 99, rates, noise).data, []
    for seed in range(10):
        model = forest(tied_rows(400, seed, rates, noise), trees=100, **settings)[0]
        scores = model.predict(test.values, WORKERS).scores[:, 1]
        gaps.append(model.oob.auc - roc_auc_score(test.targets, scores))
    assert abs(np.mean(gaps)) < 0.04
