"""Exported SQL, run in each engine and compared with predict."""

import csv
import functools
import io
from dataclasses import replace
from datetime import datetime, timedelta

import joblib
import numpy as np
import pandas as pd
import pytest
from engines import QueryError, started
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import CHURN, IRIS, installed, selection, write_rows

import forestcli
from forestcli.view.export.sql.dates import read_date
from forestcli.view.export.sql.dialects import DIALECTS
from forestcli.view.export.sql.numbers import read_number
from forestcli.view.export.sql.steps import Steps

pytestmark = pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")

NAMES = [
    'the "plan"',
    "o'clock; --",
    "back\\",
    "select",
    "Größe",
    "a.b",
    "v0_x",
    "data",
    "%s :x $1",
]
NAMES += ["step0", "value", "NULL", "/* x", "answer"]
WORDS = ["no'rth", 'so"uth', "a\\", "\\'; --", "Été", "null", "None", "U.S.", "a,b", "two\nlines"]
WORDS += ["Ab", "aB", "50%", "a b"]
GAPS = ["", " ", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "NULL", "\\N", "?"]
TYPES = ["FLOAT8", "INTEGER", "BOOLEAN", "TEXT", "FLOAT8", "BOOLEAN", "TIMESTAMP", "TIME"]
KINDS = {
    "tree": {"model": "tree", "cp": 0, "xval": 0},
    "staying": {"model": "tree", "cp": 0, "xval": 0, "use_surrogate": 0},
    "forest": {"trees": 4, "min_node_size": 8},
    "pair": {"trees": 2, "min_node_size": 1},  # whose votes often tie
    "balanced": {"trees": 3, "min_node_size": 20, "balance": True},
    "boost": {"model": "boost", "trees": 2, "learning_rate": 0.5, "max_depth": 3},
    "rules": {"trees": 3, "max_depth": 3},
}


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def engine(request):
    with started(request.param) as running:
        yield running


def write_csv(path, names, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([names, *rows])
    return path


def predicted(model, names, rows, proba=False):
    path = write_csv("later.csv", [*names, "filler"], [[*row, "x"] for row in rows])
    return model.predict(path, proba=proba).to_dict(as_series=False)


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, values in expected.items():
        if isinstance(values[0], str):
            assert found[name] == values
        else:
            numbers = np.array([None if cell == "" else cell for cell in found[name]], float)
            np.testing.assert_allclose(numbers, np.array(values, float), rtol=1e-13)


def assert_matches(engine, model, types, rows, proba=False):
    query = model.export("sql", dialect=engine.name, proba=proba)
    expected = predicted(model, types, rows, proba)
    assert len(set(expected["prediction"])) > 1
    assert_same(engine.run(query, types, rows), expected)


def clean_rows(rng, n):
    """One column for each of TYPES, with a signal in every one."""
    size, count = rng.normal(size=n).round(3), rng.integers(9, size=n)
    flag, word, code, truth = (rng.integers(k, size=n) for k in (2, len(WORDS), 3, 2))
    hours, minutes = rng.integers(24 * 1200, size=n), rng.integers(1440, size=n)
    moments = [datetime(1968, 1, 1) + timedelta(hours=int(hour)) for hour in hours]
    weekend = np.array([moment.weekday() > 3 for moment in moments])
    summer = np.array([moment.month > 6 for moment in moments])
    signal = size / 2 + count / 6 + flag + word % 2 + code / 2 + truth + weekend + summer
    signal += hours / 20_000 + (hours % 24 > 11) + minutes / 900
    columns = [size, count, flag, np.array(WORDS, object)[word], code]
    columns += [np.where(truth, "True", "False"), moments]
    columns.append([f"{minute // 60:02}:{minute % 60:02}" for minute in minutes])
    return [list(map(str, row)) for row in zip(*columns, strict=True)], signal


def respelled(rng, position, cell):
    """The same value as a person or a program may write it, or an unusual one."""
    if position in (0, 1):
        others = [f"{float(cell):.17e}", "inf", "-Infinity", "+INF", "-999", "-999.0", "+.5", "5."]
    elif position == 2:
        others = ["TRUE", "false", "1.0"]
    elif position == 3:
        others = [
            cell.upper(),
            cell.lower(),
            f"{cell}.",
            "mars",
            "Zürich",
            "E\u0301te\u0301",
            "u.s",
        ]
        others += ["a\u00a0b", "two\r\nlines", "0"]
    elif position == 4:
        others = [f"0{cell}", f"{cell}.00", f"+{cell}", f"-{cell}", "unknown", "true", "10", ".0"]
    elif position == 5:
        others = ["0", "1", "1.0", cell.upper(), "maybe"]
    elif position == 6:
        others = [cell[:7], cell[:10], cell[:16], cell.replace("-", "/"), cell.replace(" ", "T")]
        others += [f"{cell}+00", f"{cell}Z", f"{cell} UTC", f"{cell[:14]}59:59.999"]
        others += ["1969-2-3 4:05 pm", "19700102", "03/1969"]
    else:
        others = [
            cell.removeprefix("0"),
            f"{cell}:30.25",
            "12:10 AM",
            "1:10pm",
            "24:00",
            "18.00.00",
        ]
    return [f" {cell}\t", *others][rng.integers(len(others) + 1)]


def put_on_thresholds(rng, model, rows):
    for position in (0, 6, 7):
        column = model.model.schema.features[position]
        thresholds = model.model.predictor.thresholds(position)
        for threshold in rng.permutation(thresholds[np.abs(thresholds) < 1e9])[:25]:
            rows[rng.integers(len(rows))][position] = column.text(threshold)


@functools.cache
def scenario(seed, kind, n_classes):
    """A model with awkward names, and a typed and an all-text table with predict's answers."""
    rng = np.random.default_rng(seed)
    names = rng.permutation(NAMES)[: len(TYPES)].tolist()
    rows, signal = clean_rows(rng, 300)
    rows = [["" if rng.random() < 0.03 else cell for cell in row] for row in rows]
    labels = rng.permutation(WORDS[:5])[np.argsort(np.argsort(signal)) ** 2 * n_classes // 300**2]
    train = [[*row, y] for row, y in zip(rows, labels if n_classes else signal, strict=True)]
    model = forestcli.fit(
        write_csv("train.csv", [*names, "y"], train),
        target="y",
        na=["?", "-999"],
        categorical=[names[4]],
        time="none",
        seed=seed,
        **KINDS[kind],
    )
    if kind == "rules":
        model = model.rule_list()
    if n_classes == 2 and seed % 2:
        task = replace(model.model.task, threshold=0.5 if kind == "pair" else 0.3)
        model = replace(model, model=replace(model.model, task=task))
    typed, text = clean_rows(rng, 150)[0], clean_rows(rng, 400)[0]
    put_on_thresholds(rng, model, typed)
    for row in typed:
        row[0] = rng.choice([row[0], "Infinity", "-Infinity", "NaN", "-999"], p=[0.8, *[0.05] * 4])
        row[4] = rng.choice([row[4], "7", "-999"], p=[0.8, 0.1, 0.1])
        row[:] = [None if rng.random() < 0.1 else str(cell) for cell in row]
    for row in text:
        for position, draw in enumerate(rng.random(len(row))):
            if draw < 0.1:
                row[position] = [None, *GAPS][rng.integers(len(GAPS) + 1)]
            elif draw < 0.5:
                row[position] = respelled(rng, position, row[position])
    put_on_thresholds(rng, model, text)
    tables = [(dict(zip(names, TYPES, strict=True)), typed), (dict.fromkeys(names, "TEXT"), text)]
    return model, [(*table, predicted(model, *table, bool(n_classes))) for table in tables]


SCENARIOS = [
    (0, "tree", 0), (1, "tree", 2), (2, "staying", 3), (3, "forest", 0), (4, "pair", 3),
    (5, "pair", 2), (6, "balanced", 2), (7, "boost", 0), (8, "boost", 2), (9, "boost", 2),
    (10, "boost", 3), (11, "rules", 0), (13, "rules", 2),
]  # fmt: skip


@pytest.mark.parametrize(("seed", "kind", "n_classes"), SCENARIOS)
def test_every_row_has_the_answer_of_predict(engine, seed, kind, n_classes):
    model, tables = scenario(seed, kind, n_classes)
    query = model.export("sql", dialect=engine.name, table='my "table', proba=bool(n_classes))
    for types, rows, expected in tables:
        assert len({*expected["prediction"]}) > 1
        assert_same(engine.run(query, types, rows, 'my "table'), expected)
    if kind == "pair":
        scores = np.sort(list(expected.values())[1:], axis=0)
        assert (scores[-1] == scores[-2]).any()


def lookup_model(cells, sep=",", **options):
    """A tree that gives each of these cells its own answer."""
    lines = [f'"{cell}"{sep}{y}' for y, cell in enumerate(cells)] * 4
    with open("train.csv", "w", encoding="utf-8") as file:
        file.write("\n".join([f"x{sep}y", *lines]) + "\n")
    settings = {"model": "tree", "cp": 0, "min_split": 2, "xval": 0, "task": "regression"}
    return forestcli.fit("train.csv", target="y", **settings, **options)


DAYS = ["13/01/2020", "1/2/2020", "02.03.2020", "4-03-2020 10:30", "2020-04-05"]
SPELLINGS = {
    "comma": (
        ["-1.234,5", "1,125", "2,5", "900", "1.125", "1.000.000"],
        ["1.5", "1,2,3", "1,2.345"],
    ),
    "thousands": (["-$5", "$1.25", "$12,500", "$1,000,000.5"], ["$1,25", "€5", "$", "0,125"]),
    "unit": (["1 year", "2 years", "3.5 years", "12 years"], ["3 months", "years"]),
    "percent": (["0.5%", "5%", "12.5 %", "50%"], ["0.5"]),
    "plain": (["1", "2", "3.5"], ["abc", "1x", "1e", "0x10", "true", "1 2", "-", "."]),
    "day first": (DAYS, ["01/13/2020", "30/02/2020", "1/2/20", "3 Mrz 2020", "now", "2020"]),
    "month first": (["01/13/2020", "2/1/2020", "03/02/2020 1:00 PM"], ["2020-01-01 10:00+02"]),
    "zoned": (
        [
            "2020-01-01T10:00+05:30",
            "2020-01-01 07:00Z",
            "2020-01-01 05:00-0330",
            "2020-01-01 8:00-03",
        ],
        ["2020-01-01 10:00", "2020-01-01 25:00Z", "2020-01-01 10:00 CET"],
    ),
    "month names": (
        [
            "Jan 2020", "3 Feb 2020", "FEBRUARY 21st, 2020", "04MAR2020", "2020 Mar 05",
            "Fri, 06 Mar 2020 10:00:00 GMT", "March 6, 2020, 1:00 PM", "4th August 2020",
            "Sept. 2, 2020", "03-OCT-2020",
        ],
        ["31 Feb 2020", "Marc 2020", "3 Mar", "3 Mar 20", "Mar 3 4 2020", "Mar Apr 2020"],
    ),
    "periods": (
        [
            "1965-W02", "1965W03", "2015W53", "2016:Q1", "2016-W05", "2016-W05-3", "2016M03",
            "Q2 2016", "2016H2", "2016 q4",
        ],
        ["2016Q5", "2016Q0", "2016Q35", "2016Q", "2016W54", "2016-W05-8", "2016X1", "Q1"],
    ),
    "durations": (
        [
            "-P2D", "-1 days +23:00:00", "-0:30", "PT0.25S", "12:05", "87:54.5", "PT2H",
            "0 days 03:00:00", "26:12:00", "1 day, 6:00:00", "P1DT12H", "2 days",
        ],
        ["P1M", "P", "PT1X", "1:61", "1:2:3:04", "x days 01:00:00", "3 weeks"],
    ),
    "time": (
        ["9:30", "10:15:20", "1:00 pm", "23:59"],
        ["25:00", "10:61", "13:00 pm", "10:00:1", "9"],
    ),
    "levels": (["a", "b", "c"], ["#DIV/0!", "Err:502", "ａ"]),
}  # fmt: skip


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_cell_is_read_as_in_training_or_stops_the_query(engine, kind):
    readable, unreadable = SPELLINGS[kind]
    model = lookup_model(readable, ";" if kind == "comma" else ",")
    query = model.export("sql", dialect=engine.name)
    found = engine.run(query, {"x": "TEXT"}, [[cell] for cell in readable])
    assert_same(found, {"prediction": list(range(len(readable)))})
    for cell in unreadable:
        with pytest.raises(QueryError, match=r'"x" has a cell that SQL cannot read|out of range'):
            engine.run(query, {"x": "TEXT"}, [[readable[0]], [cell]])
    if kind == "comma":  # a number that the table holds is never taken for thousands
        assert_same(engine.run(query, {"x": "FLOAT8"}, [["1.125"]]), {"prediction": [1]})
    if kind == "zoned":
        found = engine.run(query, {"x": "TIMESTAMPTZ"}, [["2020-01-01 09:00:00+02"]])
        assert_same(found, {"prediction": [1]})


@pytest.mark.parametrize("kind", ["month names", "periods", "durations"])
def test_a_cell_has_exactly_the_value_that_predict_gives_it(engine, kind):
    cells = SPELLINGS[kind][0]
    model = lookup_model(cells)
    schema, steps = model.model.schema, Steps(DIALECTS[engine.name])
    if kind == "durations":
        value = read_number(steps, schema, schema.features[0])
    else:
        value = read_date(steps, schema, schema.features[0]).days
    found = engine.run(steps.query("data", {"value": value}), {"x": "TEXT"}, [[c] for c in cells])
    assert (
        list(map(float, found["value"])) == model.training().data.values[: len(cells), 0].tolist()
    )


@pytest.mark.parametrize(
    ("date_format", "cells"),
    [
        ("%d-%b-%1950y", ["01-Jan-50", "02-Feb-99", "03-Mar-00", "04-Apr-49"]),
        ("%m/%d/%y", ["1/2/69", "2/1/69", "01/02/05", "2039-01-02"]),
        ("%b-%y", ["Dec-99", "Jan-11", "Feb-11"]),
    ],
)
def test_a_stated_date_format_sets_the_century(engine, date_format, cells):
    model = lookup_model(cells, date_format=date_format)
    assert_matches(engine, model, {"x": "TEXT"}, [[cell] for cell in cells])


def test_a_stated_date_format_sets_the_order(engine):
    cells = ["01/02/2020", "02/01/2020", "03/01/2020"]
    model = lookup_model(cells, date_format="%m/%d/%Y")
    assert_matches(engine, model, {"x": "TEXT"}, [[cell] for cell in cells])
    assert_matches(engine, model, {"x": "DATE"}, [["2020-01-02"], ["2020-02-01"], [None]])
    model = lookup_model(["2020-01-02", "2020-02-01", "2020-13-01"], date_format="%Y-%d-%m")
    with pytest.raises(forestcli.UsageError, match="from ISO dates"):
        model.export("sql", dialect=engine.name)


def test_a_very_deep_tree_and_over_a_thousand_trees_fit_the_parsers(engine):
    x = np.arange(400.0)[:, None]
    path = write_rows("deep.csv", selection(x, x[:, 0] % 2, n_classes=2))
    rows = [[str(value)] for value in range(0, 400, 7)]
    deep = forestcli.fit(path, target="y", trees=1, no_replace=True, sample_fraction=1)
    assert deep.model.trees.depths(0).max() > 100
    assert_matches(engine, deep, {"x0": "INTEGER"}, rows)
    many = forestcli.fit(path, target="y", trees=1100, max_depth=1)
    assert_matches(engine, many, {"x0": "INTEGER"}, rows, proba=True)


@functools.cache
def count_model(kind, has_exposure):
    rng = np.random.default_rng(0)
    x, years = rng.random(100).round(1), rng.uniform(0.5, 3, 100).round(2)
    frame = pd.DataFrame({"x": x, "years": years, "y": 1 + rng.poisson(years * np.exp(3 * x))})
    options = {"task": "poisson", "exposure": "years"} if has_exposure else {"log_target": True}
    model = forestcli.fit(frame, target="y", **options, **KINDS[kind])
    return model.rule_list() if kind == "rules" else model


@pytest.mark.parametrize("kind", ["tree", "forest", "boost", "rules"])
def test_counts_and_logs_have_their_links_and_exposures(engine, kind):
    types = {"x": "FLOAT8", "years": "TEXT"}
    rows = [["0.1", "2"], ["0.5", "0"], [None, "1.5"], ["0.9", "0.25"], ["0.7", "NA"]]
    for has_exposure in (False, True):
        assert_matches(engine, count_model(kind, has_exposure), types, rows)
    query = count_model(kind, True).export("sql", dialect=engine.name)
    with pytest.raises(QueryError, match='"years" has a cell'):
        engine.run(query, types, [["1", "-2"]])


def test_an_imported_boosted_pipeline_reads_raw_rows(engine):
    frame = pd.read_csv(CHURN)
    x, y = frame[["region", "logins", "monthly_fee"]], frame["plan"]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["region"]),
        remainder=StandardScaler(),
    )
    theirs = make_pipeline(encoder, HistGradientBoostingClassifier(max_iter=3, max_depth=4))
    model = forestcli.convert(theirs.fit(x, y), frame, target="plan")
    later = x.replace("west", "mars")
    rows = [[None if pd.isna(cell) else str(cell) for cell in row] for row in later.to_numpy()]
    query = model.export("sql", dialect=engine.name, proba=True)
    found = engine.run(query, dict.fromkeys(x, "TEXT"), rows)
    assert_same(found, answers_of(theirs, later))


def answers_of(classifier, x):
    scores = zip(classifier.classes_, classifier.predict_proba(x).T, strict=True)
    return {"prediction": classifier.predict(x).tolist()} | {f"prob_{c}": p for c, p in scores}


def test_an_imported_forest_keeps_its_32_bit_thresholds(engine):
    frame = pd.read_csv(IRIS)
    x, y = frame.drop(columns="Species"), frame["Species"]
    theirs = RandomForestClassifier(4, random_state=0).fit(x, y)
    joblib.dump(theirs, "theirs.joblib")
    model = forestcli.import_model("theirs.joblib", data=IRIS, target="Species")
    later = (x + 0.05).round(2)
    query = model.export("sql", dialect=engine.name, proba=True)
    found = engine.run(query, dict.fromkeys(x, "TEXT"), later.astype(str).to_numpy().tolist())
    assert_same(found, answers_of(theirs, later))


def test_the_command_takes_a_dialect_and_refuses_what_does_not_apply(cli, monkeypatch):
    cli("fit", IRIS, "--target Species --trees 3 --name m")
    done = installed("export", "m", "--to", "sql", "--dialect", "duckdb", "--proba")
    names, *rows = csv.reader(io.StringIO(IRIS.read_text()))
    with started("duckdb") as duckdb:
        found = duckdb.run(done.stdout.decode(), dict.fromkeys(names, "TEXT"), rows)
    assert_same(found, predicted(forestcli.load("m"), names, rows, proba=True))
    for option in ("--dialect duckdb", "--proba"):
        assert "is for --to sql" in cli("export m --to json", option, status=2).err
    monkeypatch.setattr("forestcli.view.export.sql.query.MOST_TREES", 2)
    assert "Prune it" in cli("export m --to sql", status=2).err
    cli("fit", IRIS, "--target Sepal.Width --trees 3 --name n")
    assert "regression" in cli("export n --to sql --proba", status=2).err
    with pytest.raises(forestcli.UsageError, match="postgres"):
        forestcli.load("m").export("sql", dialect="mysql")


@pytest.mark.parametrize("words", [("No", "Yes"), ("F", "T"), ("n", "y", "n/k")])
def test_words_that_a_database_loaded_as_booleans_keep_their_levels(engine, words):
    table = {"member": list(words) * 20, "y": [1.5, 7.5, 20.5][: len(words)] * 20}
    model = forestcli.fit(table, "y", model="tree", task="regression", group="none")
    expected = {"prediction": [1.5, 7.5]}
    assert predicted(model, ["member"], [["false"], ["TRUE"]]) == expected
    assert model.predict([{"member": False}, {"member": True}]).to_dict(as_series=False) == expected
    kind = "TEXT" if engine.name == "sqlite" else "BOOLEAN"  # SQLite converts no words
    query = model.export("sql", dialect=engine.name)
    assert_same(engine.run(query, {"member": kind}, [["false"], ["true"]]), expected)
