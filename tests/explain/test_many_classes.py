"""The shortcuts that many classes take give what the plain ways do."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import forestcli
from forestcli.data.dataset import Dataset
from forestcli.explain import averages
from forestcli.explain.contributions import path_contributions, shap_values
from forestcli.explain.rules.measure import RuleBits
from forestcli.explain.rules.sums import ClassSums
from forestcli.learn.softmax import softmax_regression
from forestcli.model.conditions import Condition
from forestcli.threads import Workers


def table(n_classes, n=500, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % n_classes
    return np.column_stack([rng.normal(y, 3), rng.normal(y % 3, 1)]), y


def fitted(n_classes, **options):
    x, y = table(n_classes)
    rows = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": [f"c{k}" for k in y]})
    return forestcli.fit(rows, "y", **options), x


@pytest.fixture(scope="module")
def forest():
    return fitted(70, trees=3, min_node_size=3)


def by_hand(trees, row):
    """(classes, 1 + features), from the steps down each tree."""
    sums = np.zeros((trees.n_classes, 3))
    for tree in map(trees.tree, range(len(trees))):
        values, parents, node = tree.node_values(0), tree.parents(), tree.final_nodes(0, row)[0]
        while node:
            sums[:, 1 + tree.features[parents[node]]] += values[node] - values[parents[node]]
            node = parents[node]
        sums[:, 0] += values[0]
    return sums / len(trees)


@pytest.mark.parametrize("count", [1, 7, 70])
def test_path_contributions_follow_the_nodes_shares(forest, count):
    model, x = forest[0].model, forest[1]
    for row in range(8):
        first = row * 10 % (71 - count)
        found = path_contributions(model.tree_model.additive, x[[row]], np.array([first]), count)
        expected = by_hand(model.trees, x[[row]])[first : first + count]
        assert found[0] == pytest.approx(expected, abs=1e-12)


def test_shap_values_add_up_to_each_class(forest):
    model, x = forest[0].model, forest[1][:20]
    found = shap_values(model.tree_model.additive, x, range(70))
    assert found.sum(axis=2) == pytest.approx(model.predict(x, Workers()).scores, abs=1e-12)


def test_json_lists_every_share(forest):
    for index, nodes in enumerate(json.loads(forest[0].export("json"))["trees"]):
        tree = forest[0].model.trees.tree(index)
        assert [node["value"] for node in nodes] == tree.node_values(0).tolist()
        assert [node["n"] for node in nodes] == tree.counts.tolist()


def test_a_pruned_tree_keeps_the_shares_of_its_nodes(forest):
    whole, pruned = forest[0].model.trees, forest[0].prune(splits=10).model.trees
    for index in range(len(whole)):
        assert 3 < pruned.sizes[index] < whole.sizes[index]
        assert pruned.node_values(index)[:3] == pytest.approx(whole.node_values(index)[:3])


@pytest.mark.parametrize("seed", range(5))
def test_insertion_gains_match_trying_each_list(seed):
    rng, (x, y) = np.random.default_rng(seed), table(12, 130, seed)
    weights, places = rng.random(len(y)), rng.choice([0, 1, 3, 4], len(y))
    rules = [(Condition(0, low, low + 6), Condition(1, high=2)) for low in range(-3, 12, 2)]
    sums = ClassSums(Dataset(x, y.astype(float), np.arange(len(y)), weights), 12)
    found = RuleBits(rules, x, Workers(2)).insertion_gains(sums, places, 5)

    def right(sets):
        return sum(np.bincount(y, weights * (sets == each)).max() for each in set(sets))

    for rule, gains in zip(rules, found, strict=True):
        matched = rule[0].holds(x[:, 0]) & rule[1].holds(x[:, 1])
        lists = [np.where(matched & (places >= at), -1, places) for at in range(5)]
        assert gains == pytest.approx([right(sets) - right(places) for sets in lists])


@pytest.mark.parametrize(("n_classes", "n_noise"), [(30, 0), (30, 25), (3, 2)])
def test_logistic_coefficients_match_scikit_learn(n_classes, n_noise):
    rng, (x, y) = np.random.default_rng(1), table(n_classes)
    x, weights = np.column_stack([x, rng.normal(size=(len(y), n_noise))]), 0.5 + rng.random(len(y))
    design = np.column_stack([np.ones(len(y)), (x - x.mean(axis=0)) / x.std(axis=0)])
    theirs = LogisticRegression(C=100, fit_intercept=False, solver="newton-cg", tol=1e-10)
    expected = theirs.fit(design, y, weights).coef_.T
    found = softmax_regression(design, y, n_classes, weights, 1e-11)
    assert found == pytest.approx(expected, abs=0.01)


def test_boosted_pairs_in_many_blocks_match_predicting(monkeypatch):
    boosted, x = fitted(4, model="boost", trees=3)
    model, x = boosted.model, x[np.argsort(x[:40, 0])]
    queries = [averages.Query((0, 1), x), averages.Query((0,), x[:, :1], np.full(40, 1 / 40))]
    expected = averages.averages(model, x, queries, Workers(), transform=lambda scores: scores)
    monkeypatch.setattr(averages, "_SUMS_PER_BLOCK", 1_000)
    alone, shared = (averages.averages(model, x, queries, Workers(jobs)) for jobs in (1, 2))
    for one, two, plain in zip(alone, shared, expected, strict=True):
        assert (one.by_point == two.by_point).all()
        assert one.by_point == pytest.approx(plain.by_point)
    assert alone[1].by_row == pytest.approx(expected[1].by_row)
