"""A zoned time is an instant for order, and the clock as written for its calendar features."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from engines import QueryError, started
from support import refused

import forestcli
from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")


def moments(*zones, start=(2021, 1, 1), n=900, hours=19):
    first = datetime(*start, tzinfo=UTC)
    return [
        (first + timedelta(hours=hours * i)).astimezone(ZoneInfo(zones[i % len(zones)]))
        for i in range(n)
    ]


def table(times, spell=datetime.isoformat):
    return pl.DataFrame(
        {"when": list(map(spell, times)), "y": [t.hour + t.weekday() / 7 for t in times]}
    )


def fit(rows, **options):
    return forestcli.fit(rows, "y", trees=3, mtry="all", jobs=1, **options)


def read(model, rows):
    return read_dataset(rows, ReadOptions(), model.model.schema).values


def expected(model, times):
    parts = {
        "when": [t.timestamp() / 86400 for t in times],
        "when.hour": [t.hour for t in times],
        "when.weekday": [t.weekday() for t in times],
        "when.month": [t.month for t in times],
    }
    return np.column_stack([parts[name] for name in model.features])


@pytest.mark.parametrize(
    ("zones", "spell", "options"),
    [
        (["Europe/Oslo"], datetime.isoformat, {}),
        (["America/New_York", "Asia/Kolkata", "UTC"], datetime.isoformat, {}),
        (["Australia/Sydney"], lambda t: t, {}),
        (["Europe/London"], "{:%d/%b/%Y:%H:%M %z}".format, {"date_format": "%d/%b/%Y:%H:%M %z"}),
    ],
)
def test_parts_follow_the_written_clock(zones, spell, options):
    times = moments(*zones)
    fit(table(times, spell), **options).save("m")
    model = forestcli.load("m")
    assert len(model.features) == 4
    np.testing.assert_array_equal(model.training().data.values, expected(model, times))
    np.testing.assert_array_equal(read(model, table(times, spell)), expected(model, times))


@pytest.mark.parametrize("zone", ["Europe/London", "America/Chicago"])
def test_a_model_of_the_summer_follows_the_clocks_into_winter(zone):
    model = fit(table(moments(zone, start=(2021, 5, 1), n=400, hours=5)))
    winter = moments(zone, start=(2021, 12, 1), n=30)
    np.testing.assert_array_equal(read(model, table(winter)), expected(model, winter))


@pytest.mark.parametrize(("trained", "later"), [("UTC", "Asia/Tokyo"), ("Africa/Lagos", "UTC")])
def test_where_training_had_one_clock_utc_is_converted(trained, later):
    model = fit(table(moments(trained)))
    rows = table(moments(later, n=50), lambda t: t.isoformat(" "))
    np.testing.assert_array_equal(read(model, rows), expected(model, moments(trained, n=50)))
    assert model.predict(rows.to_dicts()).equals(model.predict(rows))


def test_utc_is_refused_where_the_local_clock_is_unknown():
    rows, in_utc = table(moments("Europe/Oslo")), table(moments("UTC", n=3))
    for later in (in_utc, in_utc.to_dicts()):
        with refused("in UTC, but the model learned local hours"):
            fit(rows).predict(later)
    assert len(fit(rows, no_calendar=True).predict(in_utc)) == 3


def test_a_model_of_plain_dates_takes_the_written_day():
    midnights = [
        datetime(2021, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo")) + timedelta(i) for i in range(60)
    ]
    model = fit(table(midnights, "{:%Y-%m-%d}".format))
    np.testing.assert_array_equal(read(model, table(midnights)), expected(model, midnights))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_sql_follows_the_same_clock(dialect):
    def run(model, times):
        cells = [[t and t.isoformat()] for t in times]
        found = engine.run(model.export("sql", dialect=dialect), {"when": "TEXT"}, cells)
        return list(map(float, found["prediction"]))

    with started(dialect) as engine:
        for trained, later in [("Asia/Kolkata", "UTC"), ("Europe/Oslo", "America/St_Johns")]:
            model, times = fit(table(moments(trained))), moments(trained, later, n=500, hours=23)
            rows = {"when": [*table(times)["when"], None]}
            assert run(model, [*times, None]) == pytest.approx(
                model.predict(rows)["prediction"].to_list()
            )
        with pytest.raises(QueryError, match="UTC, not local time"):
            run(model, moments("UTC", n=1))
