"""The guesses and warnings of a fit stay silent on healthy tables, and catch what they should."""

import numpy as np
import polars as pl
import pytest
from support import read, read_with_target, refused, selection

from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.learn.audit import audit


def numbered(values):
    return {f"x{j}": column for j, column in enumerate(values.T)}


def wide(rng):
    return {**numbered(rng.integers(-1, 2, (40, 300))), "y": rng.choice(["a", "b"], 40)}


def tiny(rng):
    n = rng.integers(3, 13)
    return {**numbered(rng.integers(0, 6, (n, 2))), "y": np.arange(n) % 4}


def sparse(rng):
    counts = rng.geometric(0.4, (40, 200)) * (rng.random((40, 200)) < 0.08)
    gaps = np.where(rng.random((40, 100)) < 0.04, np.nan, rng.normal(size=(40, 100)))
    rare = rng.permutation(40) < rng.integers(1, 3)
    return {**numbered(np.column_stack([counts, gaps])), "y": rare * 1}


def coded(rng):
    mood = rng.normal(size=(400, 1))
    answers = np.clip(3 + mood + rng.normal(size=(400, 8)) / 3, 1, 5).round()
    return {
        **numbered(answers),
        "grade": rng.choice(list("aAbB"), 400),
        "y": answers[:, 0] + answers[:, 1],
    }


def rated(rng):
    n = rng.integers(4, 60)
    ratings = [*rng.choice(["Poor", "Average", "Good"], n - 1), "Average"]
    return {
        "rating": ratings,
        "note": [*rng.choice(["Total", "Partial"], n - 1), None],
        "year": np.full(n, 2025),
        "built": rng.integers(2005, 2010, n),
        "y": rng.integers(1, 6, n) + np.arange(n) % 3 / 4,
    }


def stores(rng):
    store = rng.integers(25, size=400)
    return {**numbered(rng.normal(size=(25, 3))[store]), "y": rng.integers(2, size=400)}


@pytest.mark.parametrize(
    ("make", "tables"), [(wide, 8), (tiny, 60), (sparse, 8), (coded, 8), (rated, 60), (stores, 4)]
)
def test_healthy_tables_raise_no_alarm(make, tables):
    for seed in range(tables):
        pl.DataFrame(make(np.random.default_rng(seed))).fill_nan(None).write_csv("a.csv")
        file = read("a.csv", "y")
        assert audit(file.schema, file.data) == [], seed
        assert {reason for _, reason in file.left_out} <= {"empty"}, seed


@pytest.mark.parametrize(
    ("label", "footer"), [("Total", np.sum), (None, np.sum), ("Average", np.mean)]
)
def test_a_footer_is_refused_only_where_targets_are_used(label, footer):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        values = rng.gamma(2, 10, (30, 3)).round(2)
        values = np.vstack([values, footer(values, axis=0).round(2)])
        frame = pl.DataFrame({"shop": [*rng.choice(list("abc"), 30), label], **numbered(values)})
        frame.write_csv("a.csv")
        with refused("--drop-lines 32"):
            read("a.csv", "x0")
        frame.write_parquet("a.parquet")
        schema = read("a.parquet", "x0").schema
        assert len(read_dataset("a.csv", ReadOptions(), schema)) == 31
        with refused("--drop-lines 32"):
            read_with_target("a.csv", ReadOptions(), schema)


def warnings(values, targets, n_classes=0):
    rows = selection(values, targets, n_classes=n_classes)
    return " ".join(audit(rows.schema, rows.data))


def test_leaks_are_named():
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(200, 50)), np.arange(200) < 20
    assert "'x3' nearly gives the target away." in warnings(values, values[:, 3] * 2)
    values[:, 0] += 20 * labels
    values[labels, 1] = np.nan
    found = warnings(values, labels, 2)
    assert "'x0' nearly gives the target away." in found
    assert "'x1' nearly gives the target away by being missing" in found
