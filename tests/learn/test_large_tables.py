"""Trials set the options that are left open on a large table."""

from dataclasses import replace

import numpy as np
import pytest
from support import WORKERS, forest, friedman, loss, selection, write_rows

from forestcli.estimators import ForestRegressor
from forestcli.learn.fit import ranked
from forestcli.learn.forest import grow_on_threads
from forestcli.learn.forest_fit import fit_forest
from forestcli.learn.trials import Trials
from forestcli.learn.tune import LARGE_TABLE
from forestcli.model.forest import ForestSettings
from forestcli.threads import Workers

ROWS = LARGE_TABLE + 1


def noisy(n, seed=0):
    """No model can have an MSE under 1."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, 3)).round(2)
    return selection(x, 2 * x[:, 0] + rng.normal(size=n))


def test_a_noisy_table_gets_a_smaller_and_better_forest_at_any_jobs():
    rows, test = noisy(ROWS), noisy(5000, 1).data
    model, alone = (fit_forest(rows, Workers(jobs))[0] for jobs in (2, 1))
    plain = forest(rows, trees=100, mtry=1, min_node_size=5)[0]
    assert not plain.predictor.tuning
    assert model.predictor.tuning == alone.predictor.tuning
    assert model.predictor.settings == alone.predictor.settings
    assert len(model.trees.nodes) < len(plain.trees.nodes) / 5
    assert loss(model, test) < 0.98 * loss(plain, test)


def test_the_report_names_options_that_give_the_same_forest(cli):
    data = write_rows("data.csv", noisy(ROWS))
    cli("fit", data, "--target y --mtry 2")
    chosen = cli("show data --format json").json
    assert (chosen["mtry"], chosen["tuned"]) == (2, ["min_node_size", "trees"])
    options = f"--min-node-size {chosen['min_node_size']} --trees {chosen['trees']}"
    assert f"chose {options}." in cli("show data").out
    again = cli("fit", data, "--target y --mtry 2 --format json", options).json
    assert "tuning" not in again and again["oob_mse"] == chosen["oob_mse"]


def test_smaller_tables_and_the_estimators_keep_randomforests_settings():
    assert forest(noisy(LARGE_TABLE), trees=4)[0].predictor.settings == ForestSettings(4, 1, 5)
    data = noisy(ROWS).data
    fitted = ForestRegressor(4).fit(data.values, data.targets).model_.model.predictor
    assert fitted.settings == ForestSettings(4, 1, 5) and not fitted.tuning


def test_a_rare_class_keeps_every_tree_and_is_still_found():
    x = np.random.default_rng(0).random((ROWS, 2)).round(2)
    model = forest(selection(x, (x > 0.95).all(axis=1), n_classes=2))[0]
    assert len(model.trees) == 500 and model.oob.curve[-1, 2] < 0.05


def test_a_sampling_without_out_of_bag_rows_keeps_the_defaults():
    model = forest(noisy(ROWS), trees=2, no_replace=True, sample_fraction=1.0)[0]
    assert model.predictor.settings.min_node_size == 5 and not model.predictor.tuning


def test_a_few_trees_foretell_the_loss_of_many():
    rows = selection(*friedman(4000, 0))
    settings = ForestSettings(200, 3, 5)
    trial = Trials(rows, ranked(rows, WORKERS), 16, WORKERS, grow_on_threads).run(settings)
    many, few = (forest(rows, trees=trees)[0].oob.loss for trees in (200, 16))
    assert trial.loss == pytest.approx(many, rel=0.08) and few > 1.25 * many


def test_with_a_given_time_tuning_is_judged_on_later_rows():
    """Each day has its own level, which small nodes learn and later days do not share."""
    rng = np.random.default_rng(0)
    days = np.repeat(np.arange(100), 8)
    x = rng.random((100, 3))[days]
    rows = selection(x, rng.normal(size=100)[days] + rng.normal(0, 0.1, len(days)))
    timed = replace(
        rows,
        schema=replace(rows.schema, time_is_given=True),
        data=replace(rows.data, times=days.astype(float)),
    )
    plain, forward = (forest(each, trees=30, tune=True)[0].predictor for each in (rows, timed))
    assert forward.tuned_forward and not plain.tuned_forward
    assert min(each[2] for each in forward.tuning) > 10 * min(each[2] for each in plain.tuning)


@pytest.mark.parametrize(("n_late", "forward"), [(4000, True), (10, False)])
def test_a_large_tables_trials_heed_a_found_time_that_parts_it_well(n_late, forward):
    rows = noisy(ROWS)
    times = (np.arange(ROWS) >= ROWS - n_late).astype(float)
    model = forest(replace(rows, data=replace(rows.data, times=times)), trees=4, mtry=1)[0]
    assert model.predictor.tuned_forward == forward
