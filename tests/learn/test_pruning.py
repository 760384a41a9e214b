import itertools

import numpy as np
import pytest
from support import (
    AIR,
    CHURN,
    IRIS,
    REFERENCE,
    WORKERS,
    forest,
    friedman,
    mixed,
    selection,
    write_rows,
)

from forestcli.learn.boost.fit import fit_boosted
from forestcli.learn.cart.fit import fit_tree
from forestcli.learn.held_out import held_out_prediction
from forestcli.learn.prune.boosted import BoostedPruner
from forestcli.learn.prune.forest import ForestPruner


def relative_errors(model, training):
    """The MSE or Brier score over a constant's: on the training rows, and held out."""
    data, n_classes = training.data, model.task.n_classes
    truth = np.eye(n_classes)[data.labels] if n_classes else data.targets[:, None]

    def error(scores):
        errors = np.square(scores - truth).sum(axis=1)
        known = ~np.isnan(errors)
        return np.average(errors[known], weights=data.row_weights[known])

    constant = error(np.average(truth, axis=0, weights=data.row_weights))
    both = model.predict(data.values, WORKERS), held_out_prediction(model, training, WORKERS)
    return [error(prediction.scores) / constant for prediction in both]


@pytest.mark.parametrize("options", ["--trees 100", "--model boost"])
def test_the_default_rule_keeps_what_a_model_knows_of_a_rare_class(cli, options):
    cli("fit", CHURN, "--target churned", options)
    figures = {row["metric"]: row["value"] for row in cli("prune churn --format csv").rows}
    assert float(figures["oob_auc"]) > 0.8


@pytest.mark.parametrize(
    ("data", "target"), [(AIR, "Ozone"), (REFERENCE / "forest/data/vehicle.csv", "Class")]
)
def test_each_listed_cp_gives_the_listed_size(cli, store, data, target):
    cli("fit", data, f"--target {target} --model tree --name t --cp 0 --min-split 8 --xval 3")
    before = store.resolve("t").path.read_bytes()
    exact = cli("printcp t --format csv").rows
    printed = [line.split()[1] for line in cli("printcp t").out.splitlines()[-len(exact) :]]
    assert target == "Ozone" or np.diff([int(row["nsplit"]) for row in exact]).max() > 1  # tied cps
    for row, short in zip(exact, printed, strict=True):
        for option in (f"--cp {row['cp']}", f"--cp {short}", f"--splits {row['nsplit']}"):
            assert len(cli("prune t --format csv", option).rows) == 2 * int(row["nsplit"]) + 1
    assert store.resolve("t").path.read_bytes() == before


def test_rules_choose_by_cross_validated_error(cli):
    cli("fit", AIR, "--target Ozone --model tree --name t")
    table = cli("printcp t --format csv")
    errors, sizes = np.array(table.numbers("xerror")), np.array(table.numbers("nsplit"))
    limit = errors.min() + table.numbers("xstd")[errors.argmin()]
    assert len(cli("prune t --rule min --format csv").rows) == 2 * sizes[errors.argmin()] + 1
    assert len(cli("prune t --format csv").rows) == 2 * sizes[errors <= limit].min() + 1
    assert "upper" in cli("predict t-pruned", AIR, "--interval 0.8").rows[0]


def test_a_bare_root_is_explained(cli):
    assert "less than --cp 0.6" in cli("fit", AIR, "--target Ozone --model tree --cp 0.6").err
    assert "too few" in cli("fit", AIR, "--target Ozone --model tree --min-split 200").err
    cli("fit", AIR, "--target Ozone --model tree --xval 0")
    assert "left no split" in cli("prune airquality --cp 0.9").err
    assert "--cp or --splits" in cli("prune airquality", status=2).err


def test_information_gain_with_fractional_weights_matches_brute_force():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(90, 1)), rng.uniform(0.5, 3, 90)
    y = np.digitize(x[:, 0] + rng.normal(size=90) / 3, [-0.5, 0.8])

    def entropy(rows):
        totals = np.bincount(y[rows], w[rows])
        return -sum(total * np.log(total / totals.sum()) for total in totals if total)

    order = np.argsort(x[:, 0])
    best = max(entropy(order) - entropy(order[:k]) - entropy(order[k:]) for k in range(7, 84))
    model, _ = fit_tree(selection(x, y, n_classes=3, weights=w), WORKERS, criterion="information")
    assert model.predictor.split_scores[0, 0] == pytest.approx(best)


def test_many_levels_with_many_classes_are_still_separated():
    rng = np.random.default_rng(0)
    levels = rng.integers(200, size=4000)
    y = np.where(rng.random(4000) < 0.9, levels % 5, rng.integers(5, size=4000))
    model, _ = fit_tree(selection(levels[:, None], y, [200], 5), WORKERS)
    assert (
        model.predict(np.arange(200.0)[:, None], WORKERS).answers == np.arange(200) % 5
    ).mean() > 0.97


def best_subtree(tree, gains, alpha):
    """The splits worth keeping when each costs alpha, by the textbook recursion."""

    def visit(node):
        if not tree.is_split[node]:
            return 0, set()
        (left, some), (right, more) = (visit(tree.records["child"][node] + side) for side in (0, 1))
        profit = gains[node] - alpha + left + right
        return (profit, {node} | some | more) if profit > 1e-12 else (0, set())

    return visit(0)[1]


@pytest.mark.parametrize(("n_classes", "weighted"), list(itertools.product([0, 3], [False, True])))
def test_a_forests_table_agrees_with_pruning_and_rescoring(n_classes, weighted):
    rows = mixed(3, 150, n_classes, weighted)
    model, training = forest(rows, trees=15)
    pruner, baseline = ForestPruner(model, WORKERS), model.origin.baseline_loss
    table = pruner.table(training)
    impurity = 1 - np.square(model.task.shares).sum() if n_classes else baseline
    assert (len(table.cp) >= 9, table.nsplit[0], table.cp[-1]) == (True, 0, 0)
    for cp, nsplit, rel_error, xerror in zip(
        table.cp, table.nsplit, table.rel_error, table.xerror, strict=True
    ):
        smaller = pruner.pruned(cp, training)
        for index in range(15):
            tree = model.trees.tree(index)
            kept = best_subtree(tree, tree.gains(0), cp * impurity * tree.covers[0])
            assert smaller.trees.sizes[index] == 2 * len(kept) + 1
        assert nsplit == pytest.approx(smaller.trees.is_split.sum() / 15)
        assert [rel_error, xerror] == pytest.approx(relative_errors(smaller, training))


def test_the_default_rule_halves_a_forest_for_little_error():
    x, y = friedman(20_000, 0)
    model, training = forest(selection(x[:10_000], y[:10_000]), trees=100)
    pruner = ForestPruner(model, WORKERS)
    smaller = pruner.pruned(pruner.level_by_rule("1se", training), training)
    before, after = (
        np.mean((m.answers(x[10_000:], WORKERS) - y[10_000:]) ** 2) for m in (model, smaller)
    )
    print(
        "nodes kept:",
        len(smaller.trees.nodes) / len(model.trees.nodes),
        "test MSE ratio:",
        after / before,
    )
    assert len(smaller.trees.nodes) <= len(model.trees.nodes) / 2
    assert after <= 1.03 * before


def test_a_forests_tree_lists_its_own_deviances_and_safe_thresholds(cli):
    rng = np.random.default_rng(0)
    x = 1000 + rng.permutation(60)[:, None] * 1e-7
    write_rows("close.csv", selection(x, rng.normal(size=60)))
    for options, show in (("--trees 2", "--tree 2"), ("--model tree --min-split 6", "")):
        cli("fit close.csv --target y", options)
        nodes = cli("show close --format csv", show).rows
        assert float(nodes[0]["deviance"]) > float(nodes[1]["deviance"]) > 0 or nodes[1]["n"] == "1"
        assert len({node["split"][4:] for node in nodes}) == (len(nodes) + 1) // 2
    threshold = float(nodes[1]["split"][4:])
    assert (
        int(nodes[1]["n"])
        == ((x < threshold) if "<" in nodes[1]["split"] else (x >= threshold)).sum()
    )


@pytest.mark.parametrize(
    ("data", "target"),
    [
        (AIR, "Ozone"),
        (IRIS, "Species"),
        (CHURN, "churned"),
        (REFERENCE / "data/soybean.csv", "Class"),
    ],
)
def test_diagrams_fit_80_columns_and_show_every_node(cli, data, target):
    nodes = cli("fit", data, f"--target {target} --model tree --name t --format csv").rows
    drawn = cli("show t --diagram").out
    assert max(map(len, drawn.splitlines())) <= 80
    assert drawn.count("n=") == len(nodes)
    assert cli("show t --diagram --depth 1").out.count("n=") == 3


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_boosted_table_agrees_with_pruning_and_rescoring(n_classes):
    rows = mixed(3, 150, n_classes, weighted=True)
    model, training = fit_boosted(rows, WORKERS, trees=20)
    pruner = BoostedPruner(model, model.predictor, WORKERS)
    table = pruner.table(training)
    assert (table.rounds[0], table.rounds[-1]) == (1, 20)
    for rounds, rel_error, xerror in zip(table.rounds, table.rel_error, table.xerror, strict=True):
        smaller = pruner.pruned(rounds, training)
        assert len(smaller.trees) == len(model.trees) * rounds / 20
        assert [rel_error, xerror] == pytest.approx(relative_errors(smaller, training))
