"""Tables in memory give what the same table gives as a CSV file."""

import csv
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from support import read_with_target

from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Reader
from forestcli.data.roles import Roles
from forestcli.data.rows import RowEncoder
from forestcli.data.schema import Column, Schema
from forestcli.data.training import read_training
from forestcli.errors import ForestError

OPTIONS = ReadOptions()


def train(data):
    return read_training(data, OPTIONS, Roles("y"), lambda cells: None)


def encoded(data, schema):
    return read_dataset(data, OPTIONS, schema).values


def some_rows():
    choices = {
        "number": [0.1, -2.5, 1e-9],
        "count": [1, 2, 30],
        "word": ["a", "NA", "é b"],
        "code": ["007", "012"],
        "flag": [True, False],
        "day": [date(2020, 1, 2), date(1969, 3, 4)],
        "moment": [datetime(2020, 1, 2, 3, 4, 5), datetime(2021, 6, 7, 8, 9, 10, 500_000)],
        "utc": [datetime(2020, 1, 2, 3, tzinfo=UTC), datetime(2020, 7, 2, 3, tzinfo=UTC)],
        "time": [time(1, 2, 3), time(23, 0)],
        "price": [Decimal("1.10"), Decimal("2.25")],
    }
    pick = random.Random(0).choice
    return [
        {**{name: pick([*values, None]) for name, values in choices.items()}, "y": pick([3, 4])}
        for _ in range(40)
    ]


def pandas_frame():
    frame = pd.DataFrame(some_rows())
    frame = frame.assign(
        nullable=frame["count"].astype("Int64"),
        small=frame["number"].astype("float32"),
        truth=frame["flag"].astype("boolean"),
        string=frame["word"].astype("string"),
        category=frame["word"].astype("category"),
        midnight=pd.to_datetime(frame["day"]),
        zoned=frame["utc"].dt.tz_convert("Europe/Paris"),
        wait=pd.to_timedelta(frame["count"], unit="h"),
        mixed=[1, "a", np.float32(0.1), pd.NA, pd.NaT] * 8,
    )
    frame[7] = 1.5
    return frame.set_axis(pd.Index([5, 2] * 20, name="index"))


@pytest.mark.parametrize("form", ["pandas", "polars", "lazy", "rows", "columns"])
def test_a_table_reads_as_its_csv_file(form, tmp_path):
    path, data = tmp_path / "table.csv", some_rows()
    if form == "pandas":
        data = pandas_frame()
        data.to_csv(path, index=False)
    elif form in ("polars", "lazy"):
        data = pl.DataFrame(data).with_columns(pl.col("word").cast(pl.Categorical))
        data.write_csv(path)
        data = data.lazy() if form == "lazy" else data
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(data[0]))
            writer.writeheader()
            writer.writerows(data)
        if form == "columns":
            data = {name: [row[name] for row in data] for name in data[0]}
        else:
            data[1:] = [{k: v for k, v in row.items() if v is not None} for row in data[1:]]
    from_file, from_memory = train(path), train(data)
    assert from_memory.schema == from_file.schema
    assert_array_equal(from_memory.data.values, from_file.data.values)
    assert_array_equal(from_memory.data.targets, from_file.data.targets)
    assert_array_equal(encoded(data, from_file.schema), from_file.data.values)
    assert_array_equal(encoded(path, from_memory.schema), from_file.data.values)
    if form == "pandas":
        pd.testing.assert_frame_equal(data, pandas_frame())


def test_levels_and_classes_match_however_they_are_typed():
    features = (Column("a", "category", ("false", "true")), Column("b", "category", ("3", "4")))
    schema = Schema(features, Column("y", "category", ("3.0", "4.0")))
    rows = [{"a": True, "b": 3.0, "y": 4}, {"a": np.False_, "b": np.int8(4), "y": 3}]
    for data in (rows, pd.DataFrame(rows)):
        found = read_with_target(data, OPTIONS, schema)
        assert (found.values.tolist(), found.targets.tolist()) == ([[1, 0], [0, 1]], [1, 0])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "type NoneType"),
        (np.ones((2, 2)), "type ndarray"),
        ([], "is empty"),
        ({}, "is empty"),
        ([[1, 2]], "Row 1 is of type list"),
        ({"x": [1], "z": [1, 2]}, "differ in length"),
        ({"x": pd.Series([1, 2]), "z": pd.Series([1, 2], [1, 0])}, "different indexes"),
        ({"z": 1}, "The data lacks 'x'"),
        ({"x": "many"}, "row 1 of the rows"),
        ({"x": [1], "z": 1}, "cannot be read"),
        ({"x": "\ud800"}, "cannot be read"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "both named"),
        (pd.DataFrame({"x": []}), "no rows"),
        (pl.LazyFrame({"x": ["a"]}).cast(pl.Int8), "failed to run"),
    ],
)
def test_bad_data_gets_an_error_without_remedies_for_files(data, message):
    with pytest.raises(ForestError, match=message) as caught:
        encoded(data, Schema((Column("x"),), Column("y")))
    assert not any(option in str(caught.value) for option in ("--sep", "--drop-lines"))


def test_unused_values_may_be_anything():
    row = {"x": 2, "tags": ["a"], "user": {"id": 1}, "wait": timedelta(1), 3: object()}
    assert encoded(row, Schema((Column("x"),), Column("y"))).tolist() == [[2]]
    assert Reader(row, OPTIONS).path is None


def test_importing_changes_no_process_state():
    script = """
import csv, logging, os, signal, sys, polars
signal.siginterrupt = signal.signal = None
state = lambda: (csv.field_size_limit(), dict(os.environ), logging.root.level)
before = state()
import forestcli.data.training, forestcli.data.encode, forestcli.data.rows
assert state() == before and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_row_encoder_agrees_with_the_reader_whenever_it_answers():
    numbers = [0, 1, 3, 3.0, -999, 0.1, 1.234, 2**60, np.inf, np.float32(0.1), Decimal("1.5")]
    numbers += [True, "false", "1.234", "-999.0", "1,5", "007", "2 kg", [1]]
    levels = ["a", " A", "NA", "?", "new", "#REF!", "#N/A", True, "TRUE", 3, 3.0, "3.0", 2.5, 0]
    dates = [date(2020, 1, 2), date(33, 1, 2), "2020-02-30", "1969-12-31", "01/02/2020", 20200102]
    dates += [datetime(2020, 1, 2, 3, 4, 5, 678), "2020-01-02T03:04:05Z", "2020-01-02 03:04:05"]
    cases = [
        (Column("x"), numbers),
        (Column("x", is_flag=True), numbers),
        (Column("x", unit="kg"), numbers),
        (Column("x", unit="%"), numbers),
        (Column("x", "category", ("03", "3", "?", "NA", "a", "true")), levels),
        (Column("x", "category", ("0", "1", "2.5", "3")), levels),
        (Column("x", "date", date_order="dmy"), dates),
        (Column("x", "date", clock="zoned"), dates),
        (Column("x", "time"), [time(1, 2, 3, 456), "23:59:59", "24:00:01", "1:02 pm", 3]),
    ]
    rng, answered = random.Random(0), 0
    for _ in range(2000):
        column, values = rng.choice(cases)
        schema = Schema(
            (column,),
            Column("y"),
            na=rng.choice([(), ("-999", "?", "3.0", "1969-12-31")]),
            decimal=rng.choice([None, ".", ","]),
            sep=rng.choice(",;"),
            date_format=rng.choice([None, None, "%Y-%d-%m"]),
        )
        rows = [
            {"x": rng.choice([*values, None, np.nan, ""]), rng.choice(["z", "z", "X", "x "]): 1}
            for _ in range(rng.randint(1, 3))
        ]
        if (quick := RowEncoder(schema).encode(rows)) is not None:
            answered += 1
            assert_array_equal(quick, encoded(rows, schema), str((schema, rows)))
    assert 300 < answered < 1500


def test_the_row_encoder_answers_for_ordinary_rows():
    rows = some_rows()
    trained = train(rows)
    assert_array_equal(RowEncoder(trained.schema).encode(rows), trained.data.values)
    assert_array_equal(RowEncoder(trained.schema).encode(rows[0]), trained.data.values[:1])
