import csv
import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from support import (
    AIR,
    CHURN,
    IRIS,
    REFERENCE,
    WORKERS,
    forest,
    friedman,
    mixed,
    reference,
    rows_of,
    selection,
    write_rows,
)

from forestcli.explain.rules.measure import Measurer
from forestcli.explain.rules.patterns import frequent_patterns
from forestcli.explain.rules.pipeline import Pipeline
from forestcli.learn.cart import fit_tree
from forestcli.model.conditions import Condition

INTREES = reference("forest/rules.json")


def as_condition(term, names):
    feature = names.index(term["feature"])
    if term["op"] == "in":
        return Condition(feature, levels=frozenset(map(int, term["value"])))
    return Condition(feature, **{"high" if term["op"] == "<=" else "low": term["value"]})


@pytest.mark.parametrize("name", INTREES["cases"])
def test_measuring_and_pruning_agree_with_intrees(name):
    case = INTREES["cases"][name]
    rows = rows_of(IRIS, "Species") if name == "iris" else rows_of(AIR, "Ozone", omit=True)
    data, classes = rows.data, case.get("class_order", [])
    if "cuts" in case:
        data = replace(data, targets=np.searchsorted(case["cuts"], data.targets).astype(float))
    rules = [
        tuple(as_condition(term, rows.schema.names) for term in rule["terms"])
        for rule in case["rules"]
    ]

    def check(found, i, expected):
        assert found.freq[i] * len(data) == pytest.approx(expected["rows"])
        assert len(found.rules[i]) == expected["len"]
        if classes:
            assert (classes[int(found.pred[i])], found.err[i]) == (
                expected["pred"],
                pytest.approx(expected["err"], abs=0.00051),
            )
        else:
            assert [found.pred[i], found.err[i]] == pytest.approx(
                [expected["pred"], expected["err"]], abs=1e-7
            )

    measurer = Measurer(rules, data, len(classes), WORKERS)
    for i, rule in enumerate(case["rules"]):
        if rule["metric"] is None:
            assert measurer.measured().freq[i] == 0
            continue
        check(measurer.measured(), i, rule["metric"])
        for setting, chosen in case["prune_settings"].items():
            pruned = measurer.pruned(chosen["decay"] == "relative", chosen["max_decay"])
            check(pruned, i, rule["pruned"][setting])
            assert pruned.rules[i] == tuple(
                rules[i][position - 1] for position in rule["pruned"][setting]["kept"]
            )


def satisfied(text, row):
    """Apply a printed condition to a row of text, knowing nothing of the model."""

    def value(cell):
        return cell if re.match(r"\d{4}-", cell) else float(cell)

    def holds(term):
        if term.startswith("("):
            return any(map(holds, term[1:-1].split(" or ")))
        if found := re.fullmatch(r"(\S+) is (not )?missing", term):
            return (row[found[1]] == "") != bool(found[2])
        if found := re.fullmatch(r"(\S+) (not )?in \{(.*)\}", term):
            return row[found[1]] != "" and (row[found[1]] in found[3].split(", ")) != bool(found[2])
        low, name, sign, limit = re.fullmatch(r"(?:(\S+) < )?(\S+) (<=|>) (\S+)", term).groups()
        if row[name] == "" or (low and not value(low) < value(row[name])):
            return False
        return (value(row[name]) <= value(limit)) == (sign == "<=")

    return text == "else" or all(map(holds, text.split(" and ")))


def tiny_values(n_classes):
    rows = mixed(4, 300, n_classes)
    rows.data.values[:, :2] *= 1e-7
    return write_rows("tiny.csv", rows)


@pytest.mark.parametrize("options", ["--trees 12", "--model tree"])
@pytest.mark.parametrize("case", ["churn", 0, 3])
def test_printed_conditions_select_the_rows_that_the_table_says(cli, case, options):
    path, target = (CHURN, "churned") if case == "churn" else (tiny_values(case), "y")
    cli("fit", path, f"--target {target} --name m", options)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    for stage in ("extracted", "pruned", "selected"):
        for rule in cli(f"rules m --stage {stage} --format csv").rows[::7]:
            assert sum(satisfied(rule["condition"], row) for row in rows) == pytest.approx(
                float(rule["freq"]) * len(rows)
            )
    rules = cli("rules m --save list --format csv").rows
    first = [next(rule for rule in rules if satisfied(rule["condition"], row)) for row in rows]
    for rule in rules:
        caught = [row[target] for row, taken in zip(rows, first, strict=True) if taken is rule]
        assert len(caught) == pytest.approx(float(rule["freq"]) * len(rows))
        errors = [
            (float(y) - float(rule["pred"])) ** 2 if case == 0 else y != rule["pred"]
            for y in caught
        ]
        assert np.mean(errors) == pytest.approx(float(rule["err"]))
    for rule, scored in zip(first, cli("predict list", path).rows, strict=True):
        assert scored["prediction"] == rule["pred"] or float(scored["prediction"]) == float(
            rule["pred"]
        )
    assert cli("show list --format csv").rows[: len(rules)] == rules
    assert cli("pdp list --format csv").rows


def test_limits_are_kept(cli):
    cli("fit", REFERENCE / "forest/data/vehicle.csv", "--target Class --trees 30")
    rules = cli("rules vehicle --max-rules 5 --max-len 2 --format csv").rows
    assert (len(rules), max(int(rule["len"]) for rule in rules), rules[-1]["condition"]) == (
        5,
        2,
        "else",
    )


def listed(rows, **settings):
    return Pipeline(forest(rows, **settings)[0], rows.data, None, None, 0, WORKERS).rule_list()


def test_a_regression_list_does_not_depend_on_units():
    rows = rows_of(AIR, "Ozone")
    small = replace(rows, data=replace(rows.data, targets=rows.data.targets / 2**20))
    whole, scaled = (listed(each, trees=50).predictor for each in (rows, small))
    assert whole.rules == scaled.rules
    np.testing.assert_allclose(whole.values, scaled.values * 2**20)


def test_patterns_follow_their_definition():
    rng = np.random.default_rng(0)
    terms = [Condition(feature, high=1) for feature in range(6)]
    rules = [tuple(terms[i] for i in np.flatnonzero(rng.random(6) < 0.4)) for _ in range(200)]
    labels = np.array([terms[0] in rule or rng.random() < 0.2 for rule in rules], float)
    expected = {}
    for subset, label in itertools.product(
        [s for k in (1, 2, 3) for s in itertools.combinations(terms, k)], (0, 1)
    ):
        having = labels[[set(subset) <= set(rule) for rule in rules]]
        if (having == label).sum() >= max(2, len(having) / 2):
            expected[frozenset(subset), label] = (
                (having == label).sum() / 200,
                (having == label).mean(),
            )
    assert {
        (frozenset(p.terms), p.label): (p.support, p.confidence)
        for p in frequent_patterns(rules, labels)
    } == expected


def split(rows):
    test = np.arange(len(rows.data)) % 10 >= 7
    return replace(rows, data=rows.data.take(~test)), rows.data.take(test)


def loss(model, test):
    return model.task.losses(model.answers(test.values, WORKERS), test.targets).mean()


def test_lists_beat_intrees_on_its_baseline():
    sets = [
        rows_of(IRIS, "Species"),
        rows_of(REFERENCE / "data/glass.csv", "Type", task="classification"),
    ]
    sets += [rows_of(path, "Class") for path in sorted((REFERENCE / "forest/data").glob("*.csv"))]
    errors, conditions = np.zeros((2, 6, 5))
    for (i, (train, test)), seed in itertools.product(enumerate(map(split, sets)), range(5)):
        model = listed(train, seed=seed + 1)
        errors[i, seed] = loss(model, test)
        conditions[i, seed] = sum(term.length for rule in model.predictor.rules for term in rule)
    print(
        "errors",
        errors.mean(axis=1).round(3),
        errors.mean(),
        "conditions",
        conditions.mean(axis=1),
        conditions.mean(axis=1).sum(),
    )
    assert errors.mean() <= 0.17
    assert conditions.mean(axis=1).sum() <= 150


@pytest.mark.parametrize("classify", [False, True])
def test_lists_beat_a_default_tree_on_other_data(classify):
    if classify:
        sets = [
            selection(x, y, n_classes=y.max() + 1)
            for x, y in (load(return_X_y=True) for load in (load_wine, load_breast_cancer))
        ]
        sets.append(rows_of(REFERENCE / "data/soybean.csv", "Class"))
    else:
        sets = [
            selection(*load_diabetes(return_X_y=True)),
            selection(*friedman(1500, 1)),
            rows_of(AIR, "Ozone"),
        ]
    ratios = [
        loss(listed(train, trees=200), test) / loss(fit_tree(train, WORKERS, xval=0)[0], test)
        for train, test in map(split, sets)
    ]
    print("loss over a default tree's:", np.round(ratios, 3), np.mean(ratios))
    assert np.mean(ratios) <= 0.95
