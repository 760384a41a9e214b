"""Quarters and weeks are dates, and stopwatch times are durations."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from support import read, refused

import forestcli


def column_of(cells):
    pl.DataFrame({"x": cells * 4, "y": np.arange(4 * len(cells)) % 5 / 2}).write_csv("t.csv")
    file = read("t.csv", "y")
    return file.schema.features[0], file.data.values[: len(cells), 0].tolist()


@pytest.mark.parametrize(
    ("cells", "starts"),
    [
        (["2016Q1", "2016-Q2", "2016 q3", "Q4 2016"], ["01-01", "04-01", "07-01", "10-01"]),
        (["2016-W05", "2016W06", "2016-W05-3"], ["02-01", "02-08", "02-03"]),
        (["2016M01", "2016M12", "2016H2"], ["01-01", "12-01", "07-01"]),
    ],
)
def test_a_period_is_its_first_day(cells, starts):
    column, days = column_of(cells)
    assert column.kind == "date"
    assert days == [(date.fromisoformat(f"2016-{day}") - date(1970, 1, 1)).days for day in starts]


@pytest.mark.parametrize(
    "cells",
    [
        ["Q1", "Q2", "Q3"],
        ["4711Q1", "3020Q2", "1234W05"],
        ["2016Q5", "2016Q0", "2016W60", "2016M13"],
        ["16:9", "4:3", "21:9", "16:10"],
    ],
)
def test_codes_stay_categories(cells):
    assert column_of(cells)[0].kind == "category"


def test_a_new_quarter_is_no_drift(cli):
    quarters = [f"{2010 + row // 80}Q{row // 20 % 4 + 1}" for row in range(420)]
    x, noise = np.random.default_rng(0).normal(size=(2, 420))
    rows = pl.DataFrame({"quarter": quarters, "x": x, "y": x + noise})
    rows[:400].write_csv("t.csv"), rows[400:].write_csv("new.csv")
    cli("fit t.csv --target y --trees 10")
    assert "quarter" not in cli("predict t new.csv --strict").err


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["87:54", "12:05", "45:00.5"], [5274, 725, 2700.5]),
        (["26:12:00", "3:00:01", "120:00:00"], [94320, 10801, 432000]),
        (["59:10", "1:02:03", "31:00"], [3550, 3723, 1860]),
    ],
)
def test_times_beyond_a_day_are_durations(cells, seconds):
    column, days = column_of(cells)
    assert (column.unit, days) == ("days", pytest.approx(np.array(seconds) / 86400))
    model = forestcli.fit("t.csv", "y", trees=5)
    for cell, value in zip(cells, days, strict=True):  # alone, some look like times of day
        assert model.rows({"x": cell}, {}).values[0, 0] == value


@pytest.mark.parametrize("cells", [["09:30", "18:00", "25:00"], ["23:10", "26:12:00", "27:00:00"]])
def test_a_slip_or_an_unclear_mixture_is_refused(cells):
    with refused("not a time of day"):
        column_of(cells)


@pytest.mark.parametrize("features", ["x", "x,when"])
@pytest.mark.parametrize("clock", ["00:00+09:00", "23:30-05:00", "00:00+05:20"])
def test_evaluate_counts_a_zoned_time_on_its_written_day(cli, features, clock):
    days = [f"2024-03-{day:02}" for day in range(1, 29)] * 2
    x = np.random.default_rng(0).random(len(days))
    pl.DataFrame({"when": [f"{day}T{clock}" for day in days], "x": x, "y": x}).write_csv("t.csv")
    cli("fit t.csv --target y --trees 2 --features", features)
    found = cli("evaluate t t.csv --by when:day --format csv").rows
    assert sorted(row["segment"] for row in found for _ in range(int(row["rows"]))) == sorted(days)
