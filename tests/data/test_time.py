"""Calendar features, the time column, and the figure on later rows."""

import sqlite3
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import forestcli
from forestcli.learn.forward import latest

START = datetime(2021, 1, 1)


def rentals(n=900, hours=17, seed=0):
    """Rush hours on working days, and a summer season."""
    rng = np.random.default_rng(seed)
    when = [START + timedelta(hours=hours * i) for i in range(n)]
    busy = [10.0 * (t.weekday() < 5 and 7 <= t.hour < 19) + 4 * (5 < t.month < 9) for t in when]
    return pl.DataFrame({"when": when, "x": rng.normal(size=n), "y": busy + rng.normal(size=n)})


def dated(**days):
    table = {name: [START + timedelta(days=float(d)) for d in ds] for name, ds in days.items()}
    n = len(next(iter(table.values())))
    return pl.DataFrame(table | {"y": np.random.default_rng(0).normal(size=n)})


def fit(table, **options):
    return forestcli.fit(table, "y", **{"trees": 10, "jobs": 1} | options)


def metrics(model):
    return dict(zip(*model.show().table.values(), strict=True))


def test_the_calendar_carries_cycles_into_later_rows():
    table = rentals(1200)
    early, late = table[:900], table[900:]

    def r2(**options):
        errors = fit(early, **options).predict(late)["prediction"] - late["y"]
        return 1 - (errors**2).mean() / late["y"].var()

    assert r2() > 0.8
    assert r2(no_calendar=True) < 0.1


@pytest.mark.parametrize(
    ("days", "parts"),
    [
        (np.arange(400) / 24, ["hour"]),
        (np.arange(300) / 1440, []),
        (np.arange(365), ["weekday"]),
        (np.arange(730), ["weekday", "month"]),
        (np.arange(150) * 7, ["month"]),
        (
            np.arange("2021-01", "2031-01", dtype="M8[M]").astype("M8[D]").astype(int) - 18628,
            ["month"],
        ),
        (np.arange(40) * 19.3, []),
    ],
)
def test_only_covered_cycles_are_added(days, parts):
    assert fit(dated(t=days), trees=1).features == ["t", *(f"t.{part}" for part in parts)]


@pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")
def test_parts_match_pythons_calendar_in_files_dicts_and_sql(cli):
    rentals().write_csv("train.csv")
    cli("fit train.csv --target y --trees 5 --name m")
    model, rng = forestcli.load("m"), np.random.default_rng(1)
    moments = [
        datetime(1960, 1, 1, tzinfo=UTC) + timedelta(hours=int(hours), seconds=int(seconds))
        for hours, seconds in zip(rng.integers(700_000, size=60), [0, -1] * 30, strict=True)
    ]
    naive = [t.replace(tzinfo=None).isoformat() for t in moments]
    rows = [{"when": when, "x": 0.5} for when in [*naive, None]]
    table = pl.DataFrame(rows)
    table.write_csv("new.csv")
    shown = {
        (row["row"], row["feature"]): row["value"]
        for row in cli("explain m new.csv --format csv").rows
    }
    for number, t in enumerate(moments, 1):
        parts = [shown[str(number), f"when.{part}"] for part in ("hour", "weekday", "month")]
        assert parts == [str(t.hour), t.strftime("%a"), str(t.month)]
    assert shown["61", "when.hour"] == ""
    expected = cli("predict m new.csv").numbers("prediction")
    assert model.row_encoder.encode(rows) is not None
    assert model.predict(rows)["prediction"].to_list() == expected
    table.write_csv("bare.csv", include_header=False)
    assert cli("predict m bare.csv --no-header").numbers("prediction") == expected
    database = sqlite3.connect(":memory:")
    database.execute('CREATE TABLE data ("when", x)')
    database.executemany("INSERT INTO data VALUES (?, 0.5)", [[t] for t in [*naive, "NA"]])
    found = [row[-1] for row in database.execute(cli("export m --to sql").out)]
    database.close()
    assert found == pytest.approx(expected)


def test_every_command_takes_them_as_features(cli):
    rentals(400).write_csv("train.csv")
    cli("fit train.csv --target y --trees 20 --name m")
    assert cli("importance m --format csv").rows[0]["feature"] == "when.hour"
    assert "Sat" in cli("pdp m when.weekday --format csv").out
    assert "when.hour" in cli("rules m --format csv").out
    assert "when.hour=" in cli("predict m train.csv --reasons 1").out
    assert cli("predict m train.csv --oob").numbers("prediction") == cli("predict m --oob").numbers(
        "prediction"
    )


def test_a_batch_from_one_hour_is_no_drift(cli):
    rentals().write_csv("train.csv")
    cli("fit train.csv --target y --trees 2 --name m")
    rentals(200, hours=0.001, seed=1).write_csv("new.csv")
    assert cli("predict m new.csv --strict").err == ""


def test_a_column_named_like_a_part_stays_itself():
    table = rentals(300).rename({"x": "When Hour"})
    model = fit(table)
    assert model.features == ["when", "When Hour", "when.hour.2", "when.weekday"]
    assert model.rows(table, {}).values[:, 1].tolist() == table["When Hour"].to_list()


def test_one_part_can_be_ignored():
    assert fit(rentals(), ignore="x,when.month").features == ["when", "when.hour", "when.weekday"]


def test_a_models_features_can_be_named_again():
    table = rentals(300)
    features = fit(table).features
    assert fit(table, features=features).features == features
    with pytest.raises(forestcli.UsageError, match="comes with its date"):
        fit(table, features="x,when.hour")


def test_a_tree_notes_its_later_figure(cli):
    rentals(300).write_csv("train.csv")
    assert "latest 60 rows" in cli("fit train.csv --target y --model tree").err


def test_the_time_is_the_date_that_orders_the_rows():
    rng = np.random.default_rng(0)
    events, ages = np.sort(rng.uniform(0, 700, 240)), rng.uniform(-70, -18, 240) * 365
    joined, months = np.repeat(np.arange(-400, 0, 20), 12), np.tile(np.arange(12) * 30, 20)
    shuffled = rng.permutation(events)
    cases = [
        (dated(start=ages, t=events), "t"),
        (dated(expires=rng.uniform(800, 2000, 240), t=events[::-1]), "t"),
        (dated(shipped=events + rng.uniform(0, 9, 240), t=events), "t"),
        (dated(joined=shuffled - rng.uniform(0, 900, 240), t=shuffled), "t"),
        (dated(joined=joined, t=months), "t"),
        (dated(start=ages), None),
        (dated(dateOfBirth=events), None),
        (dated(t=events).with_columns(pl.when(pl.col("y") > 0).then("t")), None),
    ]
    for table, expected in cases:
        time = fit(table, trees=1).model.schema.time
        assert (time and time.name) == expected


def drifting(n=1000):
    rng = np.random.default_rng(0)
    year, x = rng.integers(2000, 2020, n), rng.normal(size=n)
    return pl.DataFrame({"year": year, "x": x, "y": 3 * x + year / 2 + rng.normal(size=n)})


@pytest.mark.parametrize("kind", ["forest", "tree", "boost"])
def test_the_later_figure_is_that_of_a_fit_to_earlier_rows(kind):
    table, options = drifting(), {"model": kind, "trees": None if kind == "tree" else 100}
    model = fit(table, time="year", **options)
    late = table.filter(pl.col("year") >= 2016)
    errors = (
        fit(table.filter(pl.col("year") < 2016), **options).predict(late)["prediction"] - late["y"]
    )
    figures = model.model.origin.check_metrics()
    assert figures["later_rows"] == len(late)
    assert figures["later_mse"] == pytest.approx((errors**2).mean(), rel=0.25)


def test_the_check_changes_no_prediction_and_can_be_turned_off(cli):
    table = rentals(300).with_columns(pl.col("y") > 5)
    table.write_csv("train.csv")
    on = cli("fit train.csv --target y --trees 9 --name on --format csv").out
    off = cli("fit train.csv --target y --trees 9 --name off --format csv --time none").out
    assert all(f"later_{name}," in on for name in ("rows", "error", "auc"))
    assert "later_" not in off
    assert cli("predict on train.csv --proba").out == cli("predict off train.csv --proba").out
    assert "later_rows" not in metrics(forestcli.load("on").prune(splits=2))


@pytest.mark.parametrize(
    "options", [{}, {"balance": True}, {"model": "tree", "trees": None}, {"model": "boost"}]
)
def test_a_class_that_only_comes_late_is_an_error_of_the_check(options):
    table = drifting(300).with_columns(
        y=pl.when(pl.col("year") > 2017).then(pl.lit("new")).otherwise((pl.col("x") > 0).cast(str))
    )
    figures = fit(table, time="year", **options).model.origin.check_metrics()
    assert figures["later_error"] >= (table["y"] == "new").sum() / figures["later_rows"] - 1e-9


def test_a_named_time_holds_out_the_latest_rows_even_if_it_is_no_feature():
    table = drifting()
    model = fit(table, time="year", ignore="year", holdout=0.25)
    held = model.training().holdout.rows - 1
    assert model.features == ["x"]
    assert held.tolist() == np.flatnonzero(table["year"] >= 2015).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_is_the_nearest_that_parts_no_time(seed):
    rng = np.random.default_rng(seed)
    times, share = np.append(rng.integers(6, size=40), np.nan), rng.uniform(0.05, 0.9)
    chosen = latest(times, share)
    sizes = [(times >= cut).sum() for cut in np.unique(times)[1:-1]]
    assert abs(chosen.sum() - 41 * share) == min(abs(size - 41 * share) for size in sizes)
    assert times[chosen].min() > np.nanmax(times[~chosen])


@pytest.mark.parametrize(
    ("time", "status", "words"),
    [("y", 2, "different columns"), ("k", 1, "neither dates"), ("c", 1, "never changes")],
)
def test_a_time_that_orders_nothing_is_refused(cli, time, status, words):
    drifting(60).with_columns(k=pl.lit("a"), c=1).write_csv("train.csv")
    assert words in cli("fit train.csv --target y --time", time, status=status).err
