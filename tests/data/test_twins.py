"""Spellings of one word are one level, but codes whose case has a meaning stay apart."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from support import read

import forestcli


def levels_of(cells, targets=None, **roles):
    if targets is None:
        targets = np.random.default_rng(0).normal(size=len(cells))
    pl.DataFrame({"x": list(cells), "y": targets}).write_csv("t.csv")
    return set(read("t.csv", "y", **roles).schema.features[0].levels)


def test_a_careless_file_gives_the_clean_files_model(cli):
    rng = np.random.default_rng(0)
    town = rng.choice(["Oslo", "New York", "Århus", "Rio"], 300)
    late = np.where(rng.random(300) < np.where(town == "Oslo", 0.8, 0.2), "Yes", "No")
    clean = pl.DataFrame({"town": town, "x": rng.random(300), "late": late})
    slips = [str, str, str, str, str.lower, str.upper, "{}.".format]
    careless = clean.with_columns(
        pl.Series(name, [rng.choice(slips)(cell) for cell in clean[name]])
        for name in ("town", "late")
    )
    clean.write_csv("clean.csv"), careless.write_csv("careless.csv")
    cli("fit clean.csv --target late --trees 5")
    told = cli("fit careless.csv --target late --trees 5").err
    assert "is read as 'No'" in told and "warning" not in told
    expected = cli("predict clean clean.csv --bare --proba")
    found = cli("predict careless careless.csv --bare --proba --strict")
    assert (found.out, found.err) == (expected.out, "")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (town, x)")
        database.executemany("INSERT INTO data VALUES (?, ?)", careless[:, :2].rows())
        rows = database.execute(forestcli.load("careless").export("sql")).fetchall()
    assert [row[-1] for row in rows] == [row["prediction"] for row in expected.rows]


@pytest.mark.parametrize(
    ("usual", "slips"),
    [
        (["TX", "CA"], ["tx", "Ca"]),
        (["M", "F", "X"], ["m", "f"]),
        (["Y", "N"], ["y"]),
        ([">50K", "<=50K"], [">50K.", "<=50K."]),
        (["PayPal", "iOS", "PhD"], ["paypal", "IOS", "phd"]),
        (["S", "M", "XL", "XXL"], ["s", "xl"]),
        (["I", "II", "IV"], ["ii", "iv"]),
    ],
)
def test_the_commonest_spelling_stays(usual, slips):
    assert levels_of(usual * 30 + slips * 15) == set(usual)


@pytest.mark.parametrize(
    "levels",
    [
        ["AA", "Aa", "aa"],
        ["AA", "aa", "BB", "bb"],
        ["A/A", "A/a", "a/a"],
        ["AaBb", "AABb", "aabb", "AABB"],
        ["AB", "Ab", "aB", "ab"],
        ["type AA", "type Aa", "type aa"],
        ["A", "a", "B", "b", "C"],
        ["A+", "a+", "B-", "b-"],
        ["Aaa", "AAA", "Baa"],
        ["mW", "MW"],
        ["1.1", "1.10", "x"],
        ["NA", "na", "EU", ""],
        list(map("".join, np.random.default_rng(0).choice(list("abcdeABCDE"), (300, 3)))),
    ],
)
def test_codes_stay_apart(levels):
    assert levels_of(levels * 12) == set(levels) - {""}


def test_a_rare_genotype_stays_but_a_rare_letter_is_a_slip():
    assert levels_of(["AA"] * 200 + ["Aa", "Unknown", "Unknown", "unknown"]) == {
        "AA",
        "Aa",
        "Unknown",
    }
    assert levels_of(["A", "B"] * 100 + ["a"]) == {"A", "B"}


@pytest.mark.parametrize("as_classes", [False, True])
def test_the_target_keeps_short_codes_apart_but_seldom_by_chance(as_classes):
    kept = []
    for seed, effect in enumerate([2] + [0] * 30):
        rng = np.random.default_rng(seed)
        cells = rng.choice(["CO", "Co", "Ni"], 200)
        targets = effect * (cells == "CO") + rng.normal(size=200)
        kept.append(len(levels_of(cells, targets > 1 if as_classes else targets)))
    assert kept == [3] + [2] * 30


def test_categorical_keeps_every_spelling():
    assert levels_of(["Polish", "polish"] * 10, categorical=["x"]) == {"Polish", "polish"}
