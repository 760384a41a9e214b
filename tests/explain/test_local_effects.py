"""Accumulated local effects, against iml's and against simulations whose truth is known."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import AIR, CHURN, installed

import forestcli
from forestcli.model.predictor import Predictor

REFERENCE = Path(__file__).parents[1] / "reference"
IML = {}
for line in csv.DictReader((REFERENCE / "ale/iml.csv").read_text().splitlines()):
    IML.setdefault((line["feature"], line["grid"]), {})[line["value"]] = float(line["effect"])


class Formula(Predictor):
    kind = title = "formula"
    thresholds = leaves = check = None

    def __init__(self, schema, function):
        self.schema, self.function = schema, function

    def scores(self, values, workers):
        columns = {
            column.name: np.array(column.levels)[own.astype(int)] if column.levels else own
            for column, own in zip(self.schema.features, values.T, strict=True)
        }
        return self.function(columns)[:, None]


def with_formula(fitted, function):
    predictor = Formula(fitted.model.schema, function)
    return replace(fitted, model=replace(fitted.model, predictor=predictor))


def of_cars(cars):
    """As in reference/ale/make.R."""
    letters, power, size = np.char.str_len, cars["Horsepower"], cars["EngineSize"]
    cylinders = np.searchsorted(["3", "4", "5", "6", "8", "rotary"], cars["Cylinders"]) + 1
    return (
        np.sqrt(power) * size
        + (cars["Weight"] > 3000) * power / 9
        + letters(cars["Type"]) ** 2 * cars["Weight"] / 1000
        + letters(cars["DriveTrain"]) * size * letters(cars["Origin"])
        + cylinders**2 * np.log(power)
    )


@pytest.mark.parametrize(("feature", "grid"), IML)
def test_it_agrees_with_iml(feature, grid):
    features = sorted({name for name, _ in IML})
    options = {"features": features, "categorical": "Cylinders", "model": "tree", "xval": 0}
    fitted = forestcli.fit(REFERENCE / "data/cars93.csv", target="Price", **options)
    table = with_formula(fitted, of_cars).pdp(feature, ale=True, grid=grid or None).table
    values = [str(value).removesuffix(".0") for value in table["value"]]
    found = dict(zip(values, table["prediction"], strict=True))
    assert found == pytest.approx(IML[feature, grid], abs=1e-9)


def tied(n, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.random(n)
    b, zone = a + rng.normal(size=n) / 50, np.array(list("dbeac"))[(a * 5).astype(int)]
    return pl.DataFrame({"a": a, "b": b, "zone": zone, "c": rng.random(n), "y": a + rng.random(n)})


def test_it_ignores_what_a_model_does_far_from_the_rows():
    fitted = forestcli.fit(tied(2000), target="y", model="tree", xval=0)
    wild = with_formula(fitted, lambda x: x["a"] + 50 * (x["a"] - x["b"] > 0.3))
    table = wild.pdp("a", ale=True).table
    assert table["prediction"] == pytest.approx(table["value"].astype(float) - 0.5, abs=0.02)


def test_a_sample_keeps_every_level_and_says_so(cli):
    rows = tied(600).with_columns(pl.Series("zone", [*"ab" * 299, "rare", "rarer"]))
    fitted = forestcli.fit(rows, target="y", model="tree", xval=0)
    formula = with_formula(fitted, lambda x: np.char.str_len(x["zone"]) + x["a"])
    every, some = (formula.pdp("zone", ale=True, sample=n).table for n in ("all", 10))
    assert some["prediction"] == pytest.approx(every["prediction"])
    assert np.ptp(some["prediction"]) == pytest.approx(4)
    fitted.save("m")
    assert "sample of 10 of the 600" in cli("pdp m zone --ale --sample 10").err


@pytest.mark.parametrize("kind", ["forest --trees 10", "boost --trees 5", "tree", "rules"])
def test_every_kind_of_model_has_the_usual_columns(cli, kind):
    cli(
        "fit", CHURN, "--target churned --ignore id --name m --model", kind.replace("rules", "tree")
    )
    if kind == "rules":
        forestcli.load("m").rule_list().save("m")
    plain, local = (cli("pdp m --format csv", more).rows for more in ("", "--ale"))
    assert list(plain[0]) == list(local[0])
    assert {row["feature"] for row in plain} == {row["feature"] for row in local}
    assert min(float(row["prediction"]) for row in local) < 0
    assert cli("pdp m --format csv --ale --jobs 1").rows == local
    assert "accumulated local effects" in cli("pdp m --ale --scale logit").out


def test_dates_move_as_numbers_do_and_gaps_are_left_out():
    days = np.random.default_rng(0).integers(40, size=300)
    dates = [str(np.datetime64("2024-03-01") + day) for day in days]
    rows = pl.DataFrame({"day": [None, *dates], "y": np.arange(301.0) % 70})
    fitted = forestcli.fit(rows, target="y", model="tree", xval=0, no_calendar=True)
    table = with_formula(fitted, lambda x: 2 * x["day"]).pdp("day", ale=True, points=2).table
    assert list(table["value"]) == ["2024-03-01", "2024-04-09"]
    assert table["prediction"] == pytest.approx([-39, 39])


def test_options_that_cannot_apply_are_refused(cli):
    cli("fit", AIR, "--target Ozone --trees 5 --name m")
    for more in ("--ice", "--observed", "Wind --pair", "--grid 60,NA"):
        assert "--ale" in cli("pdp m Temp --ale", more, status=2).err
    assert cli("pdp m Temp --ale --grid 70 --format csv").numbers("prediction") == [0]
    assert installed("pdp", "m", "Temp", "--ale", "--smooth", "--center").returncode == 0


def test_plain_dependence_points_to_it_only_for_a_tied_feature(cli):
    forestcli.fit(tied(300), target="y", trees=5).save("m")
    assert "'a' is strongly tied to 'b'" in cli("pdp m a").err
    assert "--ale" in cli("pdp m zone").err
    assert "--ale" not in cli("pdp m c").err + cli("pdp m a --ale").err


def test_curves_and_levels_are_limited_where_they_are_very_many(cli):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"a": [f"v{i % 1500}" for i in range(4500)], "y": rng.random(4500)})
    forestcli.fit(rows, target="y", trees=2, features="a", group="none").save("levels")
    outcome = cli("pdp levels a --format csv")
    assert (len(outcome.rows), "commonest levels of 'a'" in outcome.err) == (1000, True)
    rows = pl.DataFrame({"a": rng.random(1500), "y": [f"c{i % 300}" for i in range(1500)]})
    table = forestcli.fit(rows, target="y", trees=2).pdp("a", ice=True).table
    assert len(table["row"]) <= 1_000_000
    assert len(set(table["class"])) == 300
