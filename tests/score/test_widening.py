"""Intervals hold on later rows and on new values, and are no wider where those change nothing."""

import numpy as np
import polars as pl
import pytest

import forestcli
from forestcli.learn.boost.averaging import as_if_averaged


def daily(seed, n=1000, trend=0.0):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, n))
    days = np.datetime64("2020-01-01") + np.arange(n)
    return pl.DataFrame({"day": days, "x": x, "y": x + trend * np.arange(n) + noise})


def inside(model, rows):
    found = model.predict(rows, interval=0.9)
    return rows["y"].is_between(found["lower"], found["upper"]).mean()


@pytest.mark.parametrize("options", [{"trees": 40}, {"model": "boost"}, {"model": "tree"}])
def test_later_rows_are_covered_and_earlier_ones_are_not_widened(options):
    rows = daily(0, 1500, trend=0.01)
    forestcli.fit(rows[:1200], "y", **options).save("m")
    model = forestcli.load("m")
    assert 0.8 < inside(model, rows[1200:]) < 0.98
    assert 0.85 < inside(model, daily(1, 1200, trend=0.01)) < 0.94
    assert inside(forestcli.fit(rows[:1200], "y", time="none", **options), rows[1200:]) < 0.7


def test_a_pruned_copy_keeps_its_widening():
    rows = daily(0, 1500, trend=0.01)
    assert inside(forestcli.fit(rows[:1200], "y", trees=40).prune(splits=50), rows[1200:]) > 0.8


def test_a_time_that_is_no_feature_widens_every_row():
    rows = daily(0, 1500, trend=0.003)
    model = forestcli.fit(rows[:1200], "y", trees=40, time="day", ignore="day")
    assert inside(model, rows[1200:].drop("day")) > 0.75  # 0.5 without


def test_later_counts_are_covered():
    rows, rng = daily(0, 1500), np.random.default_rng(0)
    rows = rows.with_columns(y=rng.poisson(np.exp(3 + np.arange(1500) / 600)))
    options = {"task": "poisson", "model": "boost"}
    assert inside(forestcli.fit(rows[:1200], "y", **options), rows[1200:]) > 0.85
    assert inside(forestcli.fit(rows[:1200], "y", time="none", **options), rows[1200:]) < 0.5


@pytest.mark.parametrize("task", ["regression", "poisson"])
def test_time_that_does_not_matter_seldom_widens(task):
    widened = 0
    for seed in range(20):
        rows = daily(seed, 400)
        if task == "poisson":
            rows = rows.with_columns(
                y=np.random.default_rng(seed).poisson(np.exp(1 + rows["x"] / 2))
            )
        model = forestcli.fit(rows, "y", trees=20, task=task, jobs=1).model
        assert model.origin.checks
        widened += len(model.intervals.widenings)
    assert widened <= 2


@pytest.mark.filterwarnings("ignore:.postcode")
@pytest.mark.parametrize("numbered", [False, True])
def test_only_new_values_of_a_column_in_doubt_are_widened(numbered):
    rng = np.random.default_rng(0)
    codes, effects = rng.permutation(600) + 1000, 2 * rng.normal(size=600)

    def sales(first, last):
        which, (x, noise) = rng.integers(first, last, 2000), rng.normal(size=(2, 2000))
        postcodes = codes[which] if numbered else [f"k{code}" for code in codes[which]]
        return pl.DataFrame({"postcode": postcodes, "x": x, "y": effects[which] + x + noise / 2})

    forestcli.fit(sales(0, 100), "y", trees=40).save("m")
    model = forestcli.load("m")
    assert 0.87 < inside(model, sales(0, 100)) < 0.93
    assert 0.84 < inside(model, sales(100, 600)) < 0.96


@pytest.mark.parametrize("fitted", [0.1, 0.7])
def test_one_members_residuals_shrink_to_those_of_the_mean(fitted):
    rng = np.random.default_rng(0)
    fresh = rng.normal(size=20_000) + rng.normal(0, 0.45, (5, 20_000))
    in_bag = np.arange(20_000) % 5 != np.arange(5)[:, None]
    found = as_if_averaged(np.where(in_bag, (1 - fitted) * fresh, fresh), in_bag)
    assert found.std() == pytest.approx(fresh.mean(axis=0).std(), rel=0.01)
