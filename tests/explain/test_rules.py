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
    loss,
    mixed,
    reference,
    rows_of,
    selection,
    write_rows,
)

import forestcli
from forestcli.explain.rules.distil import unseen_scores
from forestcli.explain.rules.measure import Measurer
from forestcli.explain.rules.patterns import frequent_patterns
from forestcli.explain.rules.pipeline import Pipeline
from forestcli.learn.cart.fit import fit_tree
from forestcli.model.conditions import Condition
from forestcli.model.task import Classification, Regression
from forestcli.view.page import Table
from forestcli.view.screen import Screen
from forestcli.view.terminal.tables import draw_table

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

    task = Classification("y", tuple(classes), ()) if classes else Regression("y")
    measurer = Measurer(rules, data, task, WORKERS)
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
    cli("fit", path, f"--target {target} --name m --no-calendar", options)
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
    return Pipeline(*forest(rows, **settings), None, None, 0, WORKERS).ordered()


def test_a_regression_list_does_not_depend_on_units():
    rows = rows_of(AIR, "Ozone")
    small = replace(rows, data=replace(rows.data, targets=rows.data.targets / 2**20))
    whole, scaled = (listed(each, trees=50) for each in (rows, small))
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


def list_loss(rules, task, test):
    return task.loss(rules.answers_to(test.values), test)


def test_lists_beat_intrees_on_its_baseline():
    sets = [
        rows_of(IRIS, "Species"),
        rows_of(REFERENCE / "data/glass.csv", "Type", task="classification"),
    ]
    sets += [rows_of(path, "Class") for path in sorted((REFERENCE / "forest/data").glob("*.csv"))]
    errors, conditions = np.zeros((2, 6, 5))
    for (i, (train, test)), seed in itertools.product(enumerate(map(split, sets)), range(5)):
        found = listed(train, seed=seed + 1)
        errors[i, seed] = list_loss(found, train.task, test)
        conditions[i, seed] = sum(term.length for rule in found.rules for term in rule)
    print(
        "errors",
        errors.mean(axis=1).round(3),
        errors.mean(),
        "conditions",
        conditions.mean(axis=1),
        conditions.mean(axis=1).sum(),
    )
    assert errors.mean() <= 0.155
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
        list_loss(listed(train, trees=200), train.task, test)
        / loss(fit_tree(train, WORKERS, xval=0)[0], test)
        for train, test in map(split, sets)
    ]
    print("loss over a default tree's:", np.round(ratios, 3), np.mean(ratios))
    assert np.mean(ratios) <= 0.95


def test_a_blend_is_scored_only_by_trees_that_saw_neither_of_its_rows():
    rows = mixed(1, 60)
    model, training = forest(rows, trees=30)
    pairs = np.random.default_rng(0).integers(60, size=(2, 60))
    seen = training.in_bag(slice(0, 60), 30).astype(bool)
    unseen = ~seen[:, pairs[0]] & ~seen[:, pairs[1]]
    unseen = np.where(unseen.any(axis=0), unseen, ~seen[:, pairs[0]])
    values = np.array(
        [model.trees.tree(t).sums(rows.data.values, WORKERS)[:, 0] for t in range(30)]
    )
    with np.errstate(invalid="ignore"):
        expected = (values * unseen).sum(axis=0) / unseen.sum(axis=0)
    found = unseen_scores(model, training, rows.data, pairs, WORKERS)
    np.testing.assert_allclose(found[:, 0], expected)


def test_names_are_not_memorised():
    def people(seed, n):
        rng = np.random.default_rng(seed)
        x = rng.random(n)
        names = rng.integers(350, size=n)
        return selection(
            np.column_stack([names, x]), (x > 0.5) ^ (rng.random(n) < 0.2), [350, 0], 2
        )

    train, test = people(0, 400), people(1, 4000).data
    assert list_loss(listed(train, trees=100), train.task, test) < 0.23  # the best is 0.2


@pytest.mark.parametrize("classify", [False, True])
def test_the_estimate_is_near_the_loss_on_new_rows(classify):
    def drawn(n, seed):
        x, y = friedman(n, seed)
        return selection(x, y > 14, n_classes=2) if classify else selection(x, y)

    train, test = drawn(300, 0), drawn(4000, 1).data
    model = Pipeline(*forest(train, trees=200), None, None, 0, WORKERS).rule_list()
    assert loss(model, train.data) < 0.75 * loss(model, test)
    assert model.predictor.estimated_loss == pytest.approx(loss(model, test), rel=0.25)


def test_the_estimate_holds_back_whole_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 10)
    rows = selection(rng.random((30, 5))[groups], rng.normal(size=30)[groups])
    rows = replace(rows, data=replace(rows.data, groups=groups))
    model = Pipeline(*forest(rows, trees=50), None, None, 0, WORKERS).rule_list()
    assert model.predictor.estimated_loss > 0.9 * rows.data.targets.var()  # there is no signal


@pytest.mark.parametrize("kind", ["forest", "boost"])
def test_a_saved_list_keeps_its_estimate(cli, kind):
    cli("fit", IRIS, f"--target Species --trees 20 --model {kind}")
    estimate = cli("rules iris --save list --format json").json["estimated_loss"]
    assert 0 < estimate < 0.15
    assert cli("show list --format json").json["estimated_loss"] == estimate


@pytest.mark.parametrize("name_length", [3, 60])
def test_rules_stay_short_with_many_or_long_levels(name_length):
    rng = np.random.default_rng(0)
    codes = rng.integers(60, size=(2, 1500))
    frame = {f"c{i}": [f"n{code:0{name_length}}" for code in codes[i]] for i in range(2)}
    frame["y"] = (codes[0] % 2 * 2 + codes[1] % 2 + rng.normal(0, 0.1, 1500)).tolist()
    found = forestcli.fit(frame, target="y", trees=20, group="none").rules(max_rules=8).to_dict()
    conditions = [rule["condition"] for rule in found["rows"]]
    assert max(map(len, conditions)) <= 400
    assert found["estimated_loss"] < 0.75 * np.var(frame["y"])


def risky(seed, n, effect):
    rng = np.random.default_rng(seed)
    frame = {f"x{i}": rng.random(n).round(3) for i in range(4)}
    frame["zone"] = np.char.add("z", rng.integers(40, size=n).astype(str))
    risk = 0.05 + effect * ((frame["x0"] > 0.8) & (frame["x1"] < 0.3))
    frame["y"] = np.where(rng.random(n) < risk, "yes", "no")
    return {name: column.tolist() for name, column in frame.items()}


def test_segments_find_a_rare_outcome_and_measure_it_on_other_rows():
    model = forestcli.fit(risky(0, 4000, 0.3), target="y", trees=50, group="none")
    top = model.rules(segments=True).to_polars().row(0, named=True)
    assert list(top) == ["rule", "len", "freq", "rate", "lift", "condition"]
    assert top["freq"] > 0.02
    assert top["rate"] == pytest.approx(0.35, abs=0.1)
    new = risky(1, 2000, 0.3)
    rows = [
        dict(zip(new, map(str, cells), strict=True)) for cells in zip(*new.values(), strict=True)
    ]
    for segment in model.rules(new, segments=True).to_polars().iter_rows(named=True):
        hits = [row["y"] == "yes" for row in rows if satisfied(segment["condition"], row)]
        expected = len(hits) / 2000, np.mean(hits), np.mean(hits) / (new["y"].count("yes") / 2000)
        assert (segment["freq"], segment["rate"], segment["lift"]) == pytest.approx(expected)


def test_noise_seldom_has_segments():
    models = (
        forestcli.fit(risky(s, 1500, 0), target="y", trees=20, group="none") for s in range(10)
    )
    assert sum(len(model.rules(segments=True).table["rule"]) for model in models) <= 2


def test_long_rules_wrap_at_and():
    table = Table([], [["age > 30 and plan in {a, b} and x <= 1"]], "w", wrap_before="and ")
    lines = draw_table(table, Screen(width=24), 24)
    assert lines == ["age > 30", "and plan in {a, b}", "and x <= 1"]
