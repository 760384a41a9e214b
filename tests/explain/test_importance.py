"""The whole model's importance, against brute force and simulations whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from support import AIR, CHURN, WORKERS, forest, installed, mixed, selection

import forestcli
from forestcli.explain.importance import Groups, importance, ranked_features, whole_model
from forestcli.learn.boost.fit import fit_boosted
from forestcli.learn.cart.fit import fit_tree
from forestcli.threads import Workers


def fitted(kind, rows):
    if kind == "forest":
        return forest(rows, trees=6)
    if kind == "boost":
        return fit_boosted(rows, WORKERS, trees=4)
    return fit_tree(rows, WORKERS, min_split=8, cp=0, xval=0)


def slow_scores(model, values, unseen):
    """The mean of the members that each row is new to, through the link."""
    if unseen is None:
        return model.predict(values, WORKERS).scores
    view = model.tree_model.additive
    margins = np.array([view.member(m).margins(values, WORKERS) for m in range(view.divisor)])
    mean = (margins * unseen[:, :, None]).sum(axis=0) / np.maximum(unseen.sum(axis=0), 1)[:, None]
    return view.link(mean) if view.link else mean


def slow_estimate(rises, weights, units):
    mean = np.average(rises, weights=weights)
    parts = [np.sum((weights * (rises - mean))[units == unit]) for unit in set(units)]
    return mean, np.std(parts, ddof=1) * len(parts) ** 0.5 / weights.sum()


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    ("kind", "out_of_bag"),
    [("forest", True), ("forest", False), ("boost", True), ("boost", False), ("tree", False)],
)
def test_it_matches_brute_force(kind, out_of_bag, n_classes, monkeypatch):
    monkeypatch.setattr(whole_model, "_ROWS_PER_BLOCK", 90)
    rows = mixed(n_classes, 403, n_classes, weighted=True)
    model, training = fitted(kind, rows)
    data = replace(rows.data, groups=np.arange(403) % 50 * 7)
    groups, unseen, kept = Groups.of(rows.schema, [[0, 3]]), None, np.ones(403, bool)
    if out_of_bag:
        unseen = 1 - np.unpackbits(training.bags, axis=1, count=403, bitorder="little")
        kept = unseen.any(axis=0)
    given = replace(training, data=data) if out_of_bag else data
    found = importance(model, given, groups, 3, WORKERS)

    def losses(values, donors):
        both = unseen * unseen[:, donors] if out_of_bag else None
        assert both is None or both[:, kept].any(axis=0).all()
        truth = np.eye(n_classes)[data.labels] if n_classes else data.targets[:, None]
        return ((slow_scores(model, values, both) - truth) ** 2).sum(axis=1)

    assert found.shuffles > 1
    donors = [whole_model.donors_for(given, 3, k) for k in range(found.shuffles)]
    assert all(abs(np.corrcoef(d, np.arange(403))[0, 1]) < 0.2 for d in donors)
    subsets = [kept, *(kept & (data.targets == label) for label in range(n_classes))]
    for group in range(4):
        moves = groups.of_feature == group
        tables = [(np.where(moves, data.values[d], data.values), d) for d in donors]
        rises = np.mean([losses(table, d) - losses(data.values, d) for table, d in tables], axis=0)
        expected = [slow_estimate(rises[s], data.weights[s], data.groups[s]) for s in subsets]
        pairs = np.column_stack([found.scores[group], found.errors[group]])
        np.testing.assert_allclose(pairs, expected, rtol=0, atol=1e-9)
    alone = importance(model, given, groups, 3, Workers(1))
    assert np.array_equal(alone.scores, found.scores)


def test_a_weak_cause_outranks_correlated_noise():
    rng = np.random.default_rng(0)
    cause = rng.integers(2, size=12_000)
    noise = 0.9**0.5 * rng.normal(size=(12_000, 1)) + 0.1**0.5 * rng.normal(size=(12_000, 3))
    happened = rng.random(12_000) < np.where(cause, 0.25, 0.08)
    rows = selection(np.column_stack([noise, cause]), happened, [0, 0, 0, 2], 2)
    found = importance(*forest(rows, trees=100), Groups.of(rows.schema), 0, WORKERS)
    assert found.scores[3, 0] == pytest.approx(0.17**2, rel=0.3)
    assert np.abs(found.scores[:3, 0]).max() < found.scores[3, 0] / 5
    assert sorted(found.limited) == ["x0", "x1", "x2"]


@pytest.mark.parametrize("seed", range(3))
def test_related_features_that_matter_keep_their_own_rises(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(500, 1)) + rng.normal(size=(500, 3)) / 3
    rows = selection(x, 2 * x[:, 0] + x[:, 1] + rng.normal(size=500))
    found = importance(*forest(rows, trees=60), Groups.of(rows.schema), 0, WORKERS)
    assert (found.order.tolist(), list(found.limited)) == ([0, 1, 2], [])


@pytest.mark.parametrize("kind", ["forest", "tree"])
def test_a_feature_in_no_group_is_left_alone(kind):
    rows = mixed(3, 200)
    model, every = fitted(kind, rows)[0], Groups.of(rows.schema, [[0, 1]])
    one = Groups(["both"], np.array([0, 0, 1, 1, 1], np.int32))
    found = [whole_model.model_rises(model, rows.data, each, 0, WORKERS) for each in (one, every)]
    assert found[0].means[0] == pytest.approx(found[1].means[0])


def test_other_commands_rank_features_as_importance_does():
    rows = mixed(1, 300, 2)
    model, training = forest(rows, trees=30)
    found = importance(model, training, Groups.of(rows.schema), 0, WORKERS)
    assert ranked_features(model, training, WORKERS) == found.order.tolist()


def test_measures_share_their_columns_and_rs_figures(cli):
    cli("fit", CHURN, "--target churned --ignore id --trees 30 --name m")
    model, tree = (cli("importance m --format csv", more).rows for more in ("", "--measure tree"))
    assert list(model[0]) == list(tree[0])
    of_r = [
        {row["feature"]: (row["scaled"], row["scaled_yes"], row["impurity"]) for row in rows}
        for rows in (model, tree)
    ]
    assert of_r[0] == of_r[1]
    assert model[0]["importance"] != tree[0]["importance"]
    assert cli("importance m --format csv --top 2").rows == model[:2]
    assert "the model's Brier score" in " ".join(cli("importance m").out.split())
    assert installed("importance", "m", "--top", "0").returncode == 2


def test_boosted_trees_are_not_measured_alone():
    model = forestcli.fit(AIR, target="Ozone", model="boost", trees=5)
    first = model.importance().to_polars().row(0, named=True)
    assert first["scaled"] == pytest.approx(first["importance"] / first["std_error"])
    with pytest.raises(forestcli.UsageError, match="only together"):
        model.importance(measure="tree")
