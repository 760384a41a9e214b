"""Exports, checked by running them."""

import csv
import json
import re
import sqlite3
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from engines import SQLite
from support import CHURN, selection, write_rows

NAMES = {"plan": 'the "plan"', "logins": "o'clock; --", "region": "<script>alert(1)</script>"}
KINDS = [
    "--model tree --cp 0.001",
    "--model tree --use-surrogate 0",
    "--trees 7 --min-node-size 9",
    "rules",
]


def awkward_files():
    """Hostile names and levels to train on, and more gaps and unseen levels to score."""
    header, *rows = csv.reader(
        CHURN.read_text().replace("north", "no'rth <b>").replace("yes", "y'es").splitlines()
    )
    header, rng = [NAMES.get(name, name) for name in header], np.random.default_rng(0)
    later = [
        [row[0], *("" if rng.random() < 0.15 else cell.replace("west", "mars") for cell in row[1:])]
        for row in rows
    ]
    for name, body in (("train.csv", rows), ("later.csv", later)):
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows([header, *body])
    return header, later


def fit(cli, target, kind):
    cli(
        "fit train.csv --name m --categorical support_calls --target",
        target,
        "--trees 20" if kind == "rules" else kind,
    )
    if kind == "rules":
        cli("rules m --save m")
    return [row["prediction"] for row in cli("predict m later.csv").rows]


def assert_same(found, expected):
    assert found == (
        expected
        if isinstance(found[0], str)
        else pytest.approx(list(map(float, expected)), rel=1e-12)
    )


def from_json(model, row):
    """Score a row by the documented meaning of the JSON export."""
    features = {feature["name"]: feature for feature in model["features"]}
    for name, feature in features.items():
        if "source" in feature:
            code = {"hour": "%H", "weekday": "%a", "month": "%m"}[feature["part"]]
            date = row[feature["source"]]
            row[name] = date and np.datetime64(date).item().strftime(code)

    def number(name):
        return (
            float(np.datetime64(row[name]).astype(int))
            if features[name]["type"] == "date"
            else float(row[name])
        )

    def holds(test):
        name = test["feature"]
        if row[name] == "":
            return test["missing"]
        if "levels" in test:
            return (
                row[name] in test["levels"]
                if row[name] in features[name]["levels"]
                else test["unseen"]
            )
        return test.get("above", -np.inf) < number(name) <= test.get("at_most", np.inf)

    def side(node):
        if "splits" in node:
            return next(
                (side for split in node["splits"] for side, test in split.items() if holds(test)),
                node["otherwise"],
            )
        if row[node["feature"]] == "":
            return node["missing"]
        if node["threshold"] is not None:
            return "left" if number(node["feature"]) <= node["threshold"] else "right"
        return (
            "left"
            if (row[node["feature"]] in node["levels"]) == (node["others"] == "right")
            else "right"
        )

    def value(nodes, at=0):
        node = nodes[at]
        return (
            np.array(node["value"])
            if node.get("left") is None or side(node) == "stay"
            else value(nodes, node[side(node)])
        )

    if "rules" in model:
        return next(
            rule["value"][0] for rule in model["rules"] if all(map(holds, rule["conditions"]))
        )
    total = sum(value(nodes) for nodes in model["trees"])
    margins = total / model.get("divisor", len(model["trees"])) + model.get("offset", 0)
    link = model.get("link", "identity")
    if link == "logit":
        margins = np.array([0, margins[0]])
    if link in ("logit", "softmax"):
        return np.exp(margins) / np.exp(margins).sum()
    if model["classes"]:
        return margins
    return {"identity": margins[0], "log": np.exp(margins[0])}[link]


@pytest.mark.parametrize("target", ["monthly_fee", "churned", "plan"])
def test_json_and_dot_of_a_boosted_model(cli, target):
    header, rows = awkward_files()
    expected = fit(cli, [NAMES.get(target, target)], "--model boost --trees 3 --learning-rate 0.5")
    model = json.loads(cli("export m --to json").out)
    found = [from_json(model, dict(zip(header, row, strict=True))) for row in rows]
    if model["classes"]:
        scored = cli("predict m later.csv --proba")
        for name, scores in zip(model["classes"], np.transpose(found), strict=True):
            assert_same(scores.tolist(), scored.numbers(f"prob_{name}"))
        found = [model["classes"][scores.argmax()] for scores in found]
    assert_same(found, expected)
    nodes, dot = model["trees"][1], cli("export m --to dot --tree 2").out
    drawn = sorted(map(float, re.findall(r'\n  n\d+ \[label="(.*?)\\n', dot)))
    assert drawn == pytest.approx(sorted(sum(node["value"]) for node in nodes), rel=0.01, abs=1e-3)
    subjects = {"churned": "the log-odds of y'es", "plan": "the log-score of plus"}
    assert f'added to {subjects.get(target, target)}"' in dot


@pytest.mark.parametrize("kind", KINDS)
def test_json_holds_all_that_it_takes_to_predict_and_dot_every_node(cli, kind):
    header, rows = awkward_files()
    expected = fit(cli, "monthly_fee", kind)
    model = json.loads(cli("export m --to json").out)
    assert_same([from_json(model, dict(zip(header, row, strict=True))) for row in rows], expected)
    dot = cli("export m --to dot", "--tree 1" * ("--trees" in kind)).out
    nodes = 2 * len(model["rules"]) - 1 if kind == "rules" else len(model["trees"][0])
    assert len(re.findall(r' -> n\d+ \[label="(?:[^"\\]|\\.)*"\];', dot)) == nodes - 1


def test_json_and_sql_apply_the_threshold_that_costs_set(cli):
    cli("fit", CHURN, "--target churned --trees 9 --min-node-size 30 --cost 9,1 --name m")
    rows = list(csv.DictReader(CHURN.read_text().splitlines()))
    expected = [row["prediction"] for row in cli("predict m", CHURN).rows]
    model = json.loads(cli("export m --to json").out)
    assert (model["positive"], model["threshold"] < 0.4) == ("yes", True)
    flagged = [from_json(model, dict(row))[1] >= model["threshold"] for row in rows]
    assert np.where(flagged, "yes", "no").tolist() == expected
    cells = [list(row.values()) for row in rows]
    found = SQLite().run(cli("export m --to sql").out, dict.fromkeys(rows[0], "TEXT"), cells)
    assert found["prediction"] == expected


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links = set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value[0] for name, value in attributes if name in ("href", "src")}


@pytest.mark.parametrize(
    ("target", "options"),
    [("churned", "--trees 20 --holdout 0.2"), ("monthly_fee", "--model tree")],
)
def test_a_report_is_offline_escaped_and_free_of_rows(cli, target, options):
    awkward_files()
    cli("fit train.csv --target", target, options)
    cli("report train -o report.html")
    text = Path("report.html").read_text()
    parsed = Tags(text)
    assert ("script" in parsed.tags, "svg" in parsed.tags, parsed.links) == (False, True, {"#"})
    assert all(
        f"<h2>{name}</h2>" in text
        for name in ("Performance", "Importance", "Dependence", "Interactions", "Rules")
    )
    assert "&lt;script&gt;" in text and "no'rth <b>" not in text and "C1001" not in text


def test_a_table_is_not_overwritten_by_mistake(cli):
    awkward_files()
    before = Path("train.csv").read_bytes()
    cli("fit train.csv --target churned --trees 2")
    for command in ("report train", "export train --to json"):
        cli(command, "-o train.csv", status=2)
    assert Path("train.csv").read_bytes() == before


@pytest.mark.parametrize("n_levels", [63, 64, 300, 600])
def test_every_form_of_level_split_survives_pruning_and_export(cli, n_levels):
    rng = np.random.default_rng(n_levels)
    x = np.column_stack([rng.permutation(1500) % n_levels, rng.random(1500)])
    y = rng.normal(size=n_levels)[x[:, 0].astype(int)] + x[:, 1]
    x[rng.random(1500) < 0.01, 0] = np.nan
    train = write_rows("train.csv", selection(x, y, [n_levels, 0]))
    Path("later.csv").write_text(Path(train).read_text().replace("L01", "new"))
    rows = list(csv.DictReader(Path("later.csv").read_text().splitlines()))
    cli("fit train.csv --target y --trees 3 --mtry all --name m")
    cli("prune m --splits 100 --name m")
    expected = [row["prediction"] for row in cli("predict m later.csv").rows]
    exported = json.loads(cli("export m --to json").out)
    assert_same([from_json(exported, row) for row in rows], expected)
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (x0, x1)")
    database.executemany("INSERT INTO data VALUES (:x0, :x1)", rows)
    assert_same([row[-1] for row in database.execute(cli("export m --to sql").out)], expected)
    database.close()
