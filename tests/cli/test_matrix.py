"""Every kind of model, on every kind of target, through every command."""

import re

import numpy as np
import polars as pl
import pytest
from engines import SQLite
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import forestcli

TARGETS = {
    "number": "",
    "flag": "--cost 5,1",
    "grade": "",
    "count": "--exposure years",
    "price": "--log-target",
}
FITS = {
    "forest": "--trees 8 --min-node-size 10",
    "tree": "--model tree",
    "boost": "--model boost --trees 3 --max-depth 2 --learning-rate 0.5",
}
EXTRAS = [
    "",
    "--weights w",
    "--group shop --holdout 0.2",
    "--time day --holdout 0.2",
    "--weights w",
]
COMMANDS = [
    "show m",
    "importance m --data new.csv --group auto",
    "pdp m a c --ale --points 4",
    "interact m --sample 10",
    "explain m --summary --sample 20",
    "explain m new.csv --similar 2 --row 1",
    "evaluate m new.csv --against m --by c",
    "export m --to json",
]


def table(rows, seed):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=rows), random.random(rows), random.choice(list("pqr"), rows)
    signal = a + (c == "p") + b * (a > 0) + random.normal(0, 0.6, rows)
    years = random.uniform(0.5, 3, rows)
    columns = {
        "id": np.arange(rows),
        "a": np.where(random.random(rows) < 0.05, np.nan, a),
        "b": b,
        "c": c,
        "day": (np.datetime64("2020-01-01") + seed * rows + np.arange(rows)).astype(str),
        "shop": [f"s{seed}-{shop}" for shop in random.integers(0, 40, rows)],
        "w": random.integers(1, 4, rows),
        "years": years,
        "number": 10 * signal,
        "flag": np.where(signal > 1.3, "yes", "no"),
        "grade": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1.3])],
        "count": random.poisson(years * np.exp(signal / 2)),
        "price": 100 * np.exp(signal),
    }
    return pl.DataFrame(columns).fill_nan(None)


@pytest.fixture(autouse=True)
def files(store, monkeypatch):
    monkeypatch.setenv("FORESTCLI_JOBS", "1")
    table(200, 0).write_csv("old.csv")
    table(60, 1).write_csv("new.csv")


def fit(cli, kind, target, extra=""):
    cli(
        f"fit old.csv --name m --features a,b,c --target {target}",
        TARGETS[target],
        FITS[kind],
        extra,
    )


def frame(outcome):
    return pl.read_csv(outcome.out.encode(), infer_schema_length=None)


def check_contributions(model, scores, method):
    """Through their scale's link, they add up to what predict gives."""

    def totals(**options):
        found = model.explain("new.csv", method=method, **options).to_polars()
        sums = found.group_by("row", maintain_order=True).agg(pl.sum("contribution"))
        return sums["contribution"].to_numpy(), found["scale"][0] if "scale" in found else None

    if not model.classes:
        sums, scale = totals()
        assert (np.exp(sums) if scale else sums) == pytest.approx(scores[:, -1].to_numpy())
        return
    by_class, scales = zip(*(totals(class_=name) for name in model.classes), strict=True)
    sums = np.column_stack(by_class)
    if scales[0]:
        sums = expit(sums) if len(model.classes) == 2 else softmax(sums, axis=1)
    assert sums == pytest.approx(scores[:, 1:].to_numpy())


def check_commands(cli, methods=("path", "shap")):
    for command in COMMANDS:
        assert not re.search(r"\b(nan|inf)\b", cli(command).out), command
    model = forestcli.load("m")
    proba = "--proba" if model.classes else ""
    scores = frame(cli("predict m new.csv --bare", proba))
    for method in methods:
        check_contributions(model, scores, method)

    cells = pl.read_csv("new.csv", infer_schema=False)
    query = cli("export m --to sql", proba).out
    found = SQLite().run(query, dict.fromkeys(cells.columns, "TEXT"), cells.rows())
    for column in scores:
        assert found[column.name] == pytest.approx(column.to_list())

    cli("predict m new.csv --keep id -o scores.csv", proba)
    direct = cli("evaluate m new.csv --format json").json
    late = cli("evaluate m new.csv --scores scores.csv --on id --format json").json
    figures = {name: value for name, value in direct.items() if isinstance(value, float)}
    assert figures
    assert {name: late[name] for name in figures} == pytest.approx(figures)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", FITS)
def test_each_model_goes_through_each_command(cli, kind, target):
    turn = list(FITS).index(kind) + list(TARGETS).index(target)
    fit(cli, kind, target, EXTRAS[turn % len(EXTRAS)])
    if turn % 2:
        cli("prune m --rule min --name m")
    check_commands(cli)


@pytest.mark.parametrize("target", ["flag", "count", "price"])
def test_a_rule_list_goes_through_each_command(cli, target):
    fit(cli, "boost", target)
    cli("rules m --max-rules 4 --save m")
    check_commands(cli, methods=[None])


@pytest.mark.parametrize("target", ["count", "grade"])
def test_an_import_goes_through_each_command(cli, target):
    rows = pl.read_csv("old.csv").with_columns(pl.col("c").cast(pl.Categorical))
    theirs = HistGradientBoostingRegressor(loss="poisson", max_iter=3)
    if target == "grade":
        theirs = HistGradientBoostingClassifier(max_iter=3)
    theirs.fit(rows["a", "b", "c"], rows[target])
    forestcli.convert(theirs, "old.csv", target=target).save("m")
    check_commands(cli)


def test_boosted_figures_are_called_out_of_fold_everywhere(cli):
    fit(cli, "boost", "number")
    for command in ("evaluate m", "printcp m --plot", "importance m", "rules m --max-rules 3"):
        text = " ".join(cli(command).out.split())
        assert re.search("out.of.fold", text), command
        assert not re.search("out.of.bag|OOB", text), command


def test_show_and_summary_count_boosted_trees_alike(cli):
    fit(cli, "boost", "grade")
    for command in ("show", "summary"):
        found = cli(command, "m --format json").json
        assert (found["rounds"], found["trees"]) == (3, 3 * 5 * 3)


def test_under_a_threshold_mistakes_are_the_worst_rows(cli):
    fit(cli, "boost", "flag")
    rows = cli("evaluate m --worst 200 --format csv").rows
    is_right = [row["actual"] == row["prediction"] for row in rows]
    assert is_right == sorted(is_right)
    assert len(set(is_right)) == 2
    assert "best constant answer" in " ".join(cli("printcp m").out.split())


def test_a_rule_list_names_its_deviance_apart_from_that_of_a_row(cli):
    fit(cli, "boost", "count")
    assert "Model deviance per years" in cli("rules m --max-rules 3").out


@pytest.mark.parametrize("target", TARGETS)
def test_boosting_reports_every_figure_that_a_forest_does(cli, target):
    reports = {}
    for kind in ("forest", "boost"):
        fit(cli, kind, target)
        reports[kind] = cli("show m --format json").json
    assert reports["forest"].keys() - reports["boost"].keys() == {"mtry", "min_node_size"}
    measured = cli("evaluate m --format json").json
    name = "mae" if "mae" in measured else "log_loss"
    assert reports["boost"][f"oob_{name}"] == pytest.approx(measured[name])


@pytest.mark.parametrize("command", ["importance m", "rules m --max-rules 2", "rules m --segments"])
def test_training_rows_given_as_data_are_pointed_out(cli, command):
    fit(cli, "boost", "number")
    assert "200 of these 200 rows are training rows" in cli(command, "--data old.csv").err
    assert "training rows" not in cli(command, "--data new.csv").err
