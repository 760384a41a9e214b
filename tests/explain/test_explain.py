"""Explanations against brute force, the shap package and R's bands."""

import itertools
import math

import numpy as np
import pytest
from support import (
    AIR,
    CHURN,
    IRIS,
    WORKERS,
    assert_in_band,
    forest,
    mixed,
    reference,
    rows_of,
    selection,
    split_at,
)

from forestcli.explain import averages, interaction
from forestcli.explain.contributions import path_contributions, shap_values
from forestcli.explain.dependence import dependence, grid_for, loess, pair_dependence
from forestcli.explain.grids import default_grid, inside_hull
from forestcli.explain.importance import Groups, importance
from forestcli.explain.sampling import Sampling
from forestcli.kernels.permute import shuffled
from forestcli.learn.boost.fit import fit_boosted
from forestcli.learn.cart.fit import fit_tree
from forestcli.model.predictor import Additive

BANDS = reference("forest/bands.json")
EVERY_ROW = Sampling(10**9)
KINDS = list(itertools.product(["forest", "tree", "staying tree", "boost"], [0, 3]))
KINDS.append(("boost", 2))


def fitted(kind, n_classes, n=70):
    rows = mixed(5, n, n_classes, weighted=n_classes == 3)
    if kind == "forest":
        return forest(rows, trees=4, mtry=3, min_node_size=4)[0], rows.data
    if kind == "boost":
        return fit_boosted(rows, WORKERS, trees=4, learning_rate=0.5, min_bucket=3)[0], rows.data
    settings = {"min_split": 8, "min_bucket": 3, "cp": 0, "xval": 0}
    return fit_tree(rows, WORKERS, use_surrogate=2 if kind == "tree" else 0, **settings)[
        0
    ], rows.data


def at_points(model, values, features, points):
    """(rows, points, outputs), by setting the features and predicting."""
    tables = [values.copy() for _ in points]
    for table, point in zip(tables, points, strict=True):
        table[:, features] = point
    return np.stack([model.predict(table, WORKERS).scores for table in tables], axis=1)


def same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_dependence_matches_brute_force(kind, n_classes):
    model, data = fitted(kind, n_classes)
    grids = {feature: grid_for(model, data, feature, None) for feature in range(5)}
    for curve in dependence(model, data, grids, EVERY_ROW, WORKERS, ice=True).curves:
        expected = at_points(model, data.values, [curve.feature], curve.grid)
        same(curve.each_row, expected)
        same(curve.mean, expected.mean(axis=0))
        if curve.feature < 3:
            same(
                curve.when_missing,
                at_points(model, data.values, [curve.feature], [np.nan]).mean(axis=0)[0],
            )
    for pair in ([0, 1], [3, 0], [4, 3]):
        some = [grids[feature][::-5][::-1] for feature in pair]
        found = pair_dependence(model, data, pair, some, EVERY_ROW, WORKERS).mean
        same(
            found.reshape(-1, found.shape[2]),
            at_points(model, data.values, pair, list(itertools.product(*some))).mean(axis=0),
        )


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_h_matches_brute_force(kind, n_classes):
    model, data = fitted(kind, n_classes)

    def effect(features):
        curve = at_points(model, data.values, features, data.values[:, features]).mean(axis=0)
        return curve - curve.mean(axis=0)

    whole = effect([0, 1, 2, 3, 4])
    found = interaction.overall(model, data, range(5), EVERY_ROW, WORKERS)
    for j in range(5):
        rest = whole - effect([j]) - effect([k for k in range(5) if k != j])
        same(
            found.numerators[j] / found.denominators[j],
            (rest**2).sum(axis=0) / (whole**2).sum(axis=0),
        )
    pairs = [(0, 1), (0, 3), (4, 2)]
    found = interaction.pairwise(model, data, pairs, EVERY_ROW, WORKERS)
    for i, (j, k) in enumerate(pairs):
        same(found.numerators[i], ((effect([j, k]) - effect([j]) - effect([k])) ** 2).mean(axis=0))
        same(found.denominators[i], (effect([j, k]) ** 2).mean(axis=0))


def expected_given(tree, row, known):
    """A tree's value when only the known features steer the row."""
    values = tree.node_values(0)

    def side_taken(node):
        if not tree.has_surrogates:
            split = split_at(tree, tree.records[node], [0, 0, 0, 4, 70])
            return int(split.sides[1].holds(row[[split.feature]])[0])
        for split in (split_at(tree, each, [0, 0, 0, 4, 70]) for each in tree.splits_at(node)):
            for side in (0, 1):
                if split.sides[side].holds(row[[split.feature]])[0]:
                    return side
        return int(tree.fallback[node])

    def value(node):
        if not tree.is_split[node]:
            return values[node]
        child = tree.records["child"][node]
        if tree.features[node] in known:
            side = side_taken(node)
            return values[node] if side == 2 else value(child + side)
        return np.average(
            [value(child), value(child + 1)], axis=0, weights=tree.covers[child : child + 2]
        )

    return value(0)


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_shap_matches_enumerating_subsets(kind, n_classes):
    model, data = fitted(kind, n_classes)
    tree = model.trees.tree(0)
    found = shap_values(Additive(tree), data.values, range(tree.n_outputs))
    for i in range(0, 70, 9):
        subsets = [
            frozenset(s) for size in range(6) for s in itertools.combinations(range(5), size)
        ]
        worth = {s: expected_given(tree, data.values[i], s) for s in subsets}
        same(found[i, :, 0], worth[frozenset()])
        for j in range(5):
            same(
                found[i, :, j + 1],
                sum(
                    (worth[s | {j}] - worth[s]) / 5 / math.comb(4, len(s))
                    for s in subsets
                    if j not in s
                ),
            )


def deep_forest():
    """Each row has a feature of its own, so paths are long and hold many features."""
    x = np.eye(100) + np.random.default_rng(0).random((100, 100)) / 10
    rows = selection(np.round(x), np.random.default_rng(1).normal(size=100))
    model = forest(rows, trees=2, mtry=100, min_node_size=1, sample_fraction=1, replace=False)[0]
    assert model.trees.depths(0).max() > 60
    return model, rows.data


@pytest.mark.parametrize("case", [*KINDS, "deep"])
def test_contributions_add_up_to_the_prediction(case):
    model, data = deep_forest() if case == "deep" else fitted(*case)
    trees, additive = model.trees, model.predictor.additive
    expected = model.predict(data.values, WORKERS).scores
    outputs = [1] if model.task.n_classes == 2 else range(trees.n_outputs)
    firsts = np.full(len(data), outputs[0])
    for found in (
        shap_values(additive, data.values, outputs),
        path_contributions(additive, data.values, firsts, len(outputs)),
    ):
        same(additive.linked(found.sum(axis=2)), expected)


def test_the_other_class_of_two_gets_the_opposite_log_odds():
    model, data = fitted("boost", 2)
    chances = model.predict(data.values, WORKERS).scores
    found = shap_values(model.predictor.additive, data.values, [0]).sum(axis=2)
    same(found[:, 0], np.log(chances[:, 0] / chances[:, 1]))


def test_shap_of_boosted_classes_is_the_sum_over_trees():
    model, data = fitted("boost", 3)
    additive = model.predictor.additive
    each = [Additive(model.trees.tree(t)) for t in range(len(model.trees))]
    expected = sum(shap_values(tree, data.values, range(3)) for tree in each) / additive.divisor
    same(shap_values(additive, data.values, range(3))[:, :, 1:], expected[:, :, 1:])


def test_dependence_through_a_link_does_not_depend_on_blocks_of_rows(monkeypatch):
    monkeypatch.setattr(averages, "_SUMS_PER_BLOCK", 3000)
    test_h_matches_brute_force("boost", 2)
    test_dependence_matches_brute_force("boost", 3)


def test_path_contributions_of_a_known_tree(cli):
    cli("fit", AIR, "--target Ozone --model tree --cp 0.055")
    found = {
        row["feature"]: float(row["contribution"])
        for row in cli("explain airquality", AIR, "--row 1 --format csv").rows
    }
    assert found == pytest.approx(
        {"(baseline)": 42.129, "Temp": -15.585, "Wind": -4.211, "Solar.R": 0, "Month": 0, "Day": 0},
        abs=1e-3,
    )
    first = cli("predict airquality", AIR, "--reasons 3").rows[0]
    assert [first[f"reason_{k}"] for k in (1, 2, 3)] == [
        "Temp=67 (-15.59)",
        "Wind=7.4 (-4.211)",
        "",
    ]


@pytest.mark.parametrize(("data", "target"), [(CHURN, "churned"), (IRIS, "Species")])
@pytest.mark.parametrize("method", ["path", "shap"])
def test_explain_agrees_with_predict(cli, data, target, method):
    cli("fit", data, f"--target {target} --trees 10 --name m")
    scored, totals = cli("predict m", data, "--proba").rows, {}
    for line in cli("explain m", data, f"--method {method} --keep {target} --format json").json[
        "rows"
    ]:
        assert line[target] == scored[line["row"] - 1][target]
        totals[line["row"], line["class"]] = (
            totals.get((line["row"], line["class"]), 0) + line["contribution"]
        )
    assert len({row for row, _ in totals}) == len(scored)
    same(list(totals.values()), [float(scored[row - 1][f"prob_{name}"]) for row, name in totals])


@pytest.mark.parametrize("n_classes", [0, 3])
def test_permutation_importance_follows_its_definition(n_classes):
    rows = mixed(2, 120, n_classes, weighted=True)
    model, training = forest(rows, trees=6)
    groups, data = Groups.of(rows.schema, [[0, 3]]), rows.data
    rises = np.zeros((6, 4))
    for t, g in itertools.product(range(6), range(4)):
        out = training.out_of_bag(t)
        changed = np.where(
            groups.of_feature == g, data.values[shuffled(out, 0, t)], data.values[out]
        )
        after, before = (
            model.task.losses(
                model.task.decide(model.trees.tree(t).sums(x, WORKERS)).answers, data.targets[out]
            )
            for x in (changed, data.values[out])
        )
        rises[t, g] = np.average(after - before, weights=data.weights[out])
    found = importance(model, training, groups, 0, WORKERS, "tree")
    same(found.scores[:, 0], rises.mean(axis=0))
    same(found.errors[:, 0], rises.std(axis=0) / 6**0.5)


def test_a_binary_signal_outranks_rich_noise():
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [rng.normal(size=500), rng.integers(60, size=500), rng.integers(2, size=500)]
    )
    rows = selection(x, x[:, 2] * 0.6 + rng.normal(size=500), [0, 60, 2])
    found = importance(*forest(rows), Groups.of(rows.schema), 0, WORKERS)
    assert (found.order[0], found.impurity.argmin()) == (2, 2)


def test_airquality_explanations_fall_inside_the_bands():
    rows = rows_of(AIR, "Ozone", omit=True)
    bands = BANDS["airquality"]
    h = BANDS["airquality_interaction"]
    fits, names = [forest(rows, mtry=2, seed=seed) for seed in range(5)], rows.schema.names
    ranks = [
        importance(*fit, Groups.of(rows.schema), seed, WORKERS, "tree")
        for seed, fit in enumerate(fits)
    ]
    overall = [
        interaction.overall(m, rows.data, range(5), Sampling(), WORKERS).measures([0])
        for m, _ in fits
    ]
    for j, name in enumerate(names):
        assert_in_band([r.scores[j, 0] for r in ranks], bands["inc_mse_raw"][name])
        assert_in_band([r.errors[j, 0] for r in ranks], bands["inc_mse_se"][name])
        assert_in_band([r.scaled[j, 0] for r in ranks], bands["inc_mse_scaled"][name])
        assert_in_band([r.impurity[j] for r in ranks], bands["inc_node_purity"][name])
        assert_in_band([h2[j] ** 0.5 for h2, _ in overall], h["h_overall_all_rows"][name])
    for name, band in bands["pdp"].items():
        grids = {names.index(name): np.array(band["grid"], float)}
        assert_in_band(
            [
                dependence(m, rows.data, grids, Sampling(), WORKERS).curves[0].mean[:, 0]
                for m, _ in fits
            ],
            band,
        )
    pairs = list(itertools.combinations(range(5), 2))
    found = [
        interaction.pairwise(m, rows.data, pairs, Sampling(), WORKERS).measures([0])
        for m, _ in fits
    ]
    for i, (j, k) in enumerate(pairs):
        assert_in_band(
            [h2[i] ** 0.5 for h2, _ in found], h["h_pairwise_all_rows"][f"{names[j]}:{names[k]}"]
        )
        assert_in_band(
            [strength[i] for _, strength in found],
            h["h_pairwise_unnormalised_all_rows"][f"{names[j]}:{names[k]}"],
        )


def test_iris_explanations_fall_inside_the_bands():
    rows, bands = rows_of(IRIS, "Species"), BANDS["iris"]
    fits = [forest(rows, seed=seed) for seed in range(5)]
    ranks = [
        importance(*fit, Groups.of(rows.schema), seed, WORKERS, "tree")
        for seed, fit in enumerate(fits)
    ]
    curves = bands["pdp_probability"]["Petal.Width"]
    # As R's seq builds it: its 0.7 is one step above a threshold that many trees share.
    grid = 0.1 + 0.2 * np.arange(len(curves["grid"]))
    means = [
        dependence(m, rows.data, {3: grid}, Sampling(), WORKERS).curves[0].mean for m, _ in fits
    ]
    for j, name in enumerate(rows.schema.names):
        assert_in_band([r.scores[j, 0] for r in ranks], bands["mean_decrease_accuracy_raw"][name])
        assert_in_band(
            [r.scaled[j, 0] for r in ranks], bands["mean_decrease_accuracy_scaled"][name]
        )
        assert_in_band([r.impurity[j] for r in ranks], bands["mean_decrease_gini"][name])
        for k, species in enumerate(rows.schema.classes):
            assert_in_band(
                [r.scores[j, k + 1] for r in ranks],
                bands["class_decrease_accuracy_raw"][species][name],
            )
            assert_in_band([mean[:, k] for mean in means], curves[species])


def test_logits_are_taken_before_averaging():
    model, data = fitted("forest", 3)
    logs = np.log(np.maximum(at_points(model, data.values, [0], [-1, 1]), 2.220446049250313e-16))
    found = (
        dependence(model, data, {0: np.array([-1.0, 1])}, EVERY_ROW, WORKERS, logit=True)
        .curves[0]
        .mean
    )
    same(found, (logs - logs.mean(axis=2, keepdims=True)).mean(axis=0))


def test_default_grids_reach_the_bulk_and_the_tail():
    rng, column = np.random.default_rng(0), selection(np.zeros((1, 1)), [0]).schema.features[0]
    skewed = rng.lognormal(0, 3, 5000)
    grid = default_grid(column, skewed, 51)
    assert ((grid < np.median(skewed)).sum() > 10, grid[-1], (grid > grid[-1] / 2).sum() > 4) == (
        True,
        skewed.max(),
        True,
    )
    assert default_grid(column, np.arange(57.0, 98), 51).tolist() == list(range(57, 98))
    assert not (default_grid(column, rng.integers(300, size=999).astype(float), 51) % 1).any()
    assert len(default_grid(column, np.append(np.zeros(9900), rng.random(100)), 51)) > 30


def test_the_hull_keeps_its_edges():
    from scipy.spatial import Delaunay

    lattice = np.array(list(itertools.product([0.1, 0.2, 0.3], repeat=2)))
    assert inside_hull(lattice, lattice).all()
    observed, points = np.random.default_rng(0).normal(size=(2, 300, 2))
    assert (
        inside_hull(2 * points, observed) == (Delaunay(observed).find_simplex(2 * points) >= 0)
    ).all()


def test_loess_is_a_local_weighted_quadratic():
    x, y = np.arange(20.0) ** 1.3, np.random.default_rng(0).normal(size=20)
    distances = np.abs(x - x[6])
    weights = np.clip(1 - (distances / np.sort(distances)[14]) ** 3, 0, None) ** 3
    assert loess(x, y[:, None])[6, 0] == pytest.approx(
        np.polyval(np.polyfit(x, y, 2, w=weights**0.5), x[6])
    )
