"""Columns that trees could only memorise are left out, and those that carry signal stay."""

import numpy as np
import polars as pl
import pytest

import forestcli

pytestmark = pytest.mark.filterwarnings("ignore::forestcli.errors.ForestWarning")


def table(seed, n=400):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    return rng, {"x": x, "z": z, "y": x + rng.normal(size=n)}


def features(columns, **options):
    return set(forestcli.fit(columns, "y", trees=1, jobs=1, **options).features)


def words(codes):
    return [f"w{code}" for code in codes]


@pytest.mark.parametrize("model", ["forest", "tree"])
def test_junk_gives_the_model_of_ignoring_it_by_hand(cli, model):
    rng, columns = table(0)
    columns["y"] = columns["y"] > 0
    junk = {
        "name": words(np.arange(400).clip(3)),
        "address": words(rng.integers(900, size=400)),
        "comment": [f"w{code}" if code < 200 else None for code in rng.integers(600, size=400)],
        "entry": np.arange(400) + 1,
    }
    pl.DataFrame(columns | junk).write_csv("a.csv")
    pl.DataFrame(columns).write_csv("clean.csv")
    options = f"--target y --model {model} --holdout 0.2" + {"forest": " --trees 20"}.get(model, "")
    fitted = cli("fit a.csv --name raw", options)
    cli("fit clean.csv --name clean", options)
    assert "warning:" not in fitted.err and "a row counter" in fitted.err
    raw, clean = (cli("predict", name, "clean.csv --proba") for name in ("raw", "clean"))
    assert raw.out == clean.out
    cli("evaluate raw")


def test_named_columns_stay():
    rng, columns = table(0)
    columns |= {"name": words(rng.integers(900, size=400)), "obs": np.arange(400)}
    assert features(columns) == {"x", "z"}
    assert features(columns, features="x,name,obs") == {"x", "name", "obs"}
    assert features(columns, categorical="name") == {"x", "z", "name"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("slope", [0, 10])
def test_postcodes_with_signal_stay_even_if_another_feature_hides_it(seed, slope):
    rng, columns = table(seed, 1500)
    codes = rng.zipf(1.3, 1500) % 150
    columns["y"] += slope * np.sign(columns["z"]) + 1.5 * rng.normal(size=150)[codes]
    assert "postcode" in features(columns | {"postcode": words(codes)})


def test_levels_that_are_not_rare_stay_without_signal():
    _, columns = table(0)
    assert "state" in features(columns | {"state": words(np.arange(400) % 30)})


@pytest.mark.parametrize("seed", range(4))
def test_measurements_that_rise_with_the_rows_are_not_counters(seed):
    rng, columns = table(seed, 200)
    rising = {
        "yearly": np.arange(1820, 2020),
        "dose": np.arange(200),
        "sorted": np.sort(rng.choice(5000, 200, replace=False)),
        "real": np.sort(rng.normal(size=200)),
    }
    assert features(columns | rising) >= set(rising)
    columns["y"] += np.arange(200) / 40
    assert "v" in features(columns | {"v": np.arange(200)})


def test_a_counter_goes_beside_a_date_or_a_sorted_target():
    rng, columns = table(0)
    counter = {"v": np.arange(400)}
    dates = (np.datetime64("2020-01-01") + np.arange(400) // 4).astype(str).tolist()
    trend = {"y": columns["y"] + np.arange(400) / 40, "when": dates}
    assert "v" not in features(columns | counter | trend)
    by_class = pl.DataFrame(columns | counter | {"y": words(np.arange(400) // 150)})
    assert "v" not in features(by_class[rng.permutation(400)[:300]])


def test_numbered_labels_are_a_category():
    rng, columns = table(0)
    assert "job" in features(columns | {"job": rng.choice(["1. Trade", "2. Office"], 400).tolist()})


def test_trials_take_rows_without_weight_and_tables_of_doubtful_columns_only():
    rng, columns = table(0)
    name, codes = words(rng.integers(900, size=400)), rng.integers(150, size=400)
    weighted = columns | {"name": name, "w": rng.integers(3, size=400)}
    assert set(forestcli.fit(weighted, "y", model="tree", weights="w").features) == {"x", "z"}
    assert features({"name": name, "y": columns["y"]}) == {"name"}
    assert features({"name": name, "shop": words(codes), "y": codes + columns["y"]}) == {"shop"}
