"""A float or a date is taken as it is, however the model reads text."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.data.schema import Column, Schema
from forestcli.errors import InputError

MARCH_4 = (date(2024, 3, 4) - date(1970, 1, 1)).days


def read(data, column, **how):
    schema = Schema((column,), Column("y"), **how)
    return read_dataset(data, ReadOptions(), schema).values[:, 0]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame])
def test_floats_among_text_ignore_the_decimal_comma(frame):
    cells = [1.234, "NA", "1,5", -2.5e-7, 7, None, -999.0, 0.1 + 0.2]
    found = read(frame({"x": cells}), Column("x"), decimal=",", sep=",", na=("-999",))
    np.testing.assert_array_equal(
        found, [1.234, np.nan, 1.5, -2.5e-7, 7, np.nan, np.nan, 0.1 + 0.2]
    )
    both = read(frame({"x": [1.234, "1.234"]}), Column("x"), decimal=",", sep=",")
    assert both.tolist() == [1.234, 1234]
    with pytest.raises(InputError, match="'oops' at row 2"):
        read(frame({"x": [1.234, "oops"]}), Column("x"))


def test_dates_ignore_the_date_format():
    day, noon = date(2024, 3, 4), datetime(2024, 3, 4, 12)
    pl.DataFrame({"x": [day]}).write_parquet("a.parquet")
    for data, expected in [
        ("a.parquet", [0]),
        ({"x": [day, "2024-03-04", noon]}, [0, 30, 0.5]),
        ([{"x": day}], [0]),
        (pl.DataFrame({"x": [noon, None]}), [0.5, np.nan]),
        (pd.DataFrame({"x": pd.to_datetime([day, day + timedelta(1), None])}), [0, 1, np.nan]),
    ]:
        found = read(data, Column("x", "date"), date_format="%Y-%d-%m")
        np.testing.assert_array_equal(found - MARCH_4, expected)
