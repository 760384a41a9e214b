"""Durations, infinities, a saved index and coded identifiers, from file to answer."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import read

import forestcli
from forestcli.data.durations import days_of
from forestcli.learn.groups import with_groups

WAITS = [timedelta(seconds=int(s)) for s in np.random.default_rng(0).integers(-9e4, 4e5, 60)]
WAITS += [timedelta(0), timedelta(days=2), timedelta(milliseconds=1500)]
DAYS = [wait / timedelta(days=1) for wait in WAITS]


def test_durations_are_days_however_they_come():
    table = {"wait": WAITS, "y": np.random.default_rng(0).normal(DAYS).round(2)}
    pd.DataFrame(table).to_csv("t.csv", index=False)
    pl.DataFrame(table).write_parquet("t.parquet")
    assert read("t.csv", "y").data.values[:, 0].tolist() == DAYS
    model = forestcli.fit("t.csv", "y", trees=5)
    expected = model.predict({"wait": DAYS})
    for data in ("t.csv", "t.parquet", table, pd.DataFrame(table), pl.DataFrame(table)):
        assert np.array_equal(forestcli.fit(data, "y", trees=5).predict(data), expected)
        assert np.array_equal(model.predict(data), expected)


def test_codes_are_no_durations():
    codes = pl.Series(["P", "PT", "P1", "PT2", "P12A", "PD", "3 days ago", "16:9", "12:75"])
    assert days_of(codes).is_null().all()


@pytest.mark.parametrize("infinity", ["inf", "-inf"])
def test_a_threshold_beside_an_infinity_names_it(cli, infinity):
    ratios = np.where(np.arange(200) % 2, float(infinity), np.linspace(-9, 9, 200))
    pl.DataFrame({"r": ratios, "y": np.where(np.isinf(ratios), "a", "b")}).write_csv("t.csv")
    cli("fit t.csv --target y --model tree --name cart")
    cli("fit t.csv --target y --trees 5 --name forest")
    finite_side = "r<inf" if infinity == "inf" else "r>-inf"
    for command in ("show cart --diagram", "show forest --tree 1"):
        assert "e+30" not in cli(command).out
    assert finite_side in cli("show cart").out.replace(" ", "")
    rules = cli("rules forest").out.replace(" ", "")
    assert finite_side in rules or f"r={infinity}" in rules


def test_a_saved_index_does_not_excuse_an_extra_field(cli):
    pd.DataFrame({"a": np.arange(20) / 3, "y": np.arange(20) / 7}).to_csv("t.csv", sep=";")
    cli("fit t.csv --target y --trees 3")
    with open("new.csv", "w") as file:
        file.write("a;y\n1;2;3\n4;5;6\n")
    assert "one field more" in cli("predict t new.csv", status=1).err


def found(key, labels, who):
    rng = np.random.default_rng(0)
    effect = rng.normal(size=who.max() + 1)
    noise = rng.normal(size=(3, len(who)))
    table = {"u": noise[0], key: labels, "v": noise[1], "y": effect[who] + 0.3 * noise[2]}
    pl.DataFrame(table).write_csv("t.csv")
    file, doubtful = with_groups(read("t.csv", "y"))
    return file.schema.group, doubtful


@pytest.mark.parametrize("key", ["customer", "Patient", "customer_id_hash", "customer_unique_id"])
def test_people_are_groups_with_many_shuffled_rows(key):
    who = np.random.default_rng(1).integers(40, size=1600)
    assert found(key, [f"c{i}" for i in who], who) == (key, None)


@pytest.mark.parametrize("key", ["subject", "family", "customer_zip_code", "account_code_type"])
def test_names_near_those_of_people_stay_features(key):
    who = np.random.default_rng(1).integers(40, size=1600)
    assert found(key, [f"c{i}" for i in who], who)[0] is None


def test_numbered_places_are_in_doubt_and_measurements_are_not():
    who = np.repeat(np.arange(40), 10)
    for key in ("state", "County"):
        assert found(key, 2 * who + 1, who) == (None, key)
    for key in ("area", "city_mpg", "age"):
        assert found(key, 2 * who + 1, who) == (None, None)


def test_gaps_that_came_with_a_missing_target_are_no_drift(cli):
    def survey(seed, absent):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "y"])
        frame.loc[rng.random(600) < absent, ["b", "y"]] = np.nan
        return frame

    survey(0, 0.25).to_csv("t.csv", index=False)
    cli("fit t.csv --target y --trees 3")
    survey(1, 0.25).to_csv("new.csv", index=False)
    assert "missing" not in cli("predict t new.csv --strict").err
    survey(2, 0.7).to_csv("new.csv", index=False)
    assert "'b' is missing" in cli("predict t new.csv --strict", status=3).err
