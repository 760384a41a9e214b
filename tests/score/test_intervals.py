"""Intervals and quantiles, on simulations whose truth is known."""

import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import AIR, IRIS, ROOT, WORKERS, installed

import forestcli
from forestcli.model import migration
from forestcli.model.intervals import interval_levels, noise_inputs


def skewed(n, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.random(n), rng.normal(size=n)
    return pl.DataFrame({"a": a, "b": b, "y": np.exp(2 * a + rng.normal(0, 1.2, n))})


@pytest.mark.parametrize("options", [{"trees": 60}, {"model": "tree"}, {"model": "boost"}])
@pytest.mark.parametrize("sign", [1, -1])
def test_skewed_targets_are_missed_equally_on_each_side(options, sign):
    old, new = (skewed(n, n).with_columns(pl.col("y") * sign) for n in (3000, 8000))
    found = forestcli.fit(old, target="y", **options).predict(new, interval=0.9)
    assert 0.035 < (new["y"] < found["lower"]).mean() < 0.065
    assert 0.035 < (new["y"] > found["upper"]).mean() < 0.065
    assert (found["lower"] > 0).all() == (sign > 0)
    assert found["prediction"].is_between(found["lower"], found["upper"]).all()


def test_quantiles_come_near_the_true_ones_and_never_cross():
    new, levels = skewed(8000, 1), np.array([0.01, 0.1, 0.11, 0.5, 0.89, 0.9, 0.99])
    model = forestcli.fit(skewed(3000, 0), target="y", trees=60)
    found = model.predict(new, quantiles=levels).drop("prediction").to_numpy()
    assert (np.diff(found) >= 0).all()
    normal = np.quantile(np.random.default_rng(0).normal(0, 1.2, 10**5), levels)
    best = np.exp(2 * new["a"].to_numpy()[:, None] + normal)
    misses = new["y"].to_numpy()[:, None] - np.array([found, best])
    loss, least = np.maximum(levels * misses, (levels - 1) * misses).mean(axis=(1, 2))
    assert loss < 1.1 * least


def test_counts_with_zeros_get_no_negative_bound():
    rows = skewed(1000, 0).with_columns((pl.col("y") / 3).floor())
    model = forestcli.fit(rows, target="y", trees=30, task="regression")
    assert model.predict(skewed(1000, 1), interval=0.98)["lower"].min() == 0


def test_the_command_names_its_columns_and_its_limits(cli):
    cli("fit", AIR, "--target Ozone --trees 30 --name m")
    found = cli("predict m", AIR, "--bare --interval 0.8 --quantiles 0.1,0.9")
    assert list(found.rows[0]) == ["prediction", "lower", "upper", "q_0.1", "q_0.9"]
    assert found.numbers("lower") == found.numbers("q_0.1")
    assert found.numbers("upper") == found.numbers("q_0.9")
    for bad in ("0", "1", "0.5,0.5", "nan", "a", "90"):
        assert "--quantiles cannot be" in cli("predict m", AIR, "--quantiles", bad, status=2).err
    assert "from 0.00" in cli("predict m", AIR, "--quantiles 0.0001", status=2).err
    assert "at most 0.98" in cli("predict m", AIR, "--interval 0.999", status=2).err
    cli("fit", IRIS, "--target Species --trees 5 --name c")
    assert b"--proba" in installed("predict", "c", IRIS, "--quantiles", "0.5").stderr


def test_format_1_intervals_stay_exactly_symmetric(monkeypatch):
    stored, convert = [], migration._Migration._intervals

    def noting_sizes(self, fields):
        stored.append(self._read(fields["scores"]))
        return convert(self, fields)

    monkeypatch.setattr(migration._Migration, "_intervals", noting_sizes)
    folder = Path(ROOT, "tests", "stored", "format-1")
    fitted = forestcli.load(folder / "forest.joblib")
    values, intervals = fitted.rows(folder / "rows.csv", {}).values, fitted.model.intervals
    predictions, sizes = fitted.model.answers(values, WORKERS), stored[0]
    inputs = noise_inputs(values, intervals.features, predictions)
    noise = intervals.noise.sums(inputs, WORKERS)[:, 0] / len(intervals.noise) + intervals.floor
    for coverage in np.arange(1, 99) / 100:
        half = noise * sizes[math.ceil((len(sizes) + 1) * coverage) - 1]
        found = intervals.quantiles(values, predictions, interval_levels(coverage), WORKERS)
        assert np.array_equal(found, [predictions - half, predictions + half])
