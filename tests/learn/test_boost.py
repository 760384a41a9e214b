"""Boosted trees against brute force, against known truth, and through the command."""

import itertools
import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from support import (
    AIR,
    COMMAND,
    IRIS,
    WORKERS,
    friedman,
    installed,
    mixed,
    refused,
    selection,
    write_rows,
)

import forestcli
from forestcli.learn.auto import fit_best
from forestcli.learn.boost import fit as boosting
from forestcli.learn.boost import losses
from forestcli.learn.boost.bins import binned
from forestcli.learn.boost.fit import fit_boosted
from forestcli.learn.boost.members import Job, JobRunner
from forestcli.learn.fit import ranked
from forestcli.learn.forest_fit import fit_forest
from forestcli.model.boosted import BoostSettings
from forestcli.model.links import LINKS
from forestcli.threads import Workers


def run_rounds(rows, loss, in_bag, rounds, bins=255, **changes):
    width = len(rows.schema.features)
    settings = replace(BoostSettings(rounds, 0.5, 4, width, 3, 1.0, 1, l2=2.0), **changes)
    problem = binned(ranked(rows, WORKERS), loss.kernel, bins, WORKERS)
    start = np.repeat(loss.start(rows.task, rows.data)[:, None], len(in_bag), axis=1)
    job = Job(settings, 0, in_bag, start, range(rounds))
    return start, JobRunner(problem, np.zeros(1, np.uint8))(job)


def squared_error(model, rows):
    scores = model.predict(rows.data.values, WORKERS).scores
    return rows.data.mean(model.task.squared_errors(scores, rows.data.targets))


def every_division(column, is_category):
    """Gaps are tried on each side, and alone."""
    gaps, values = np.isnan(column), np.unique(column[~np.isnan(column)])
    if is_category:
        subsets = (itertools.combinations(values, size + 1) for size in range(len(values)))
        lefts = [np.isin(column, subset) for subset in itertools.chain(*subsets)]
    else:
        lefts = [column <= value for value in values]
    return lefts + [left | gaps for left in lefts]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["SQUARED", "POISSON", "LOGISTIC", "SOFTMAX"])
def test_splits_and_leaves_match_trying_every_division(seed, kind):
    n_classes, loss = {"LOGISTIC": 2, "SOFTMAX": 3}.get(kind, 0), getattr(losses, kind)
    source = mixed(seed, 150, n_classes, weighted=seed % 2).data
    targets = np.floor(np.exp(source.targets / 3)) if kind == "POISSON" else source.targets
    # Ordering the levels finds their best division only without penalties or a least leaf.
    n_levels, l2, least = ([0, 0, 0, 4], 0.0, 1) if seed < 2 else ([0, 0, 0, 0], 2.0, 4)
    rows = selection(source.values[:, :4], targets, n_levels, n_classes, source.weights)
    x, weights, in_bag = rows.data.values, rows.data.row_weights, np.arange(150) % 5 > 0
    options = {"l2": l2, "min_bucket": least, "learning_rate": 0.1}
    _, first = run_rounds(rows, loss, in_bag, 1, **options)
    _, both = run_rounds(rows, loss, in_bag, 2, **options)
    n_margins, link = len(first.margins), LINKS[loss.link]
    means = (link(first.margins.T) if link else first.margins.T)[:, -1]
    gradients = weights * (rows.task.observed(targets, rows.task.n_outputs - 1) - means)
    hessians = weights * {"SQUARED": 1, "POISSON": means}.get(kind, means * (1 - means))
    penalty = l2 * (hessians[in_bag].mean() if kind == "POISSON" else weights.mean())

    def step(part, start):
        return (gradients - start * hessians)[part].sum() / (hessians[part].sum() + penalty)

    def worth(part, start):
        return step(part, start) ** 2 * (hessians[part].sum() + penalty)

    tree = both.trees.tree(2 * n_margins - 1)
    leaves, parents = tree.final_nodes(0, x), tree.parents()
    at = [in_bag & (leaves == node) for node in range(len(parents))]
    for node in range(len(parents) - 1, 0, -1):
        at[parents[node]] = at[parents[node]] | at[node]
    assert [part.sum() for part in at] == tree.counts.tolist() and len(at) > 9
    assert tree.covers == pytest.approx([weights[part].sum() for part in at])
    values = np.zeros(len(at))
    for node, part in enumerate(at):
        value = values[node] = values[parents[node]] + step(part, values[parents[node]])
        if not tree.is_split[node]:
            value = value if kind == "SQUARED" else np.clip(value, -4, 4)
            assert tree.sums(x[part], WORKERS)[0, -1] == pytest.approx(0.1 * value, rel=1e-5)
            continue
        best = max(
            worth(part & left, value) + worth(part & ~left, value)
            for feature in range(4)
            for left in every_division(x[:, feature], n_levels[feature])
            if min((part & left).sum(), (part & ~left).sum()) >= least
        )
        child = tree.records["child"][node]
        found = worth(at[child], value) + worth(at[child + 1], value)
        assert found == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("levels", [70, 300, 3000])
@pytest.mark.parametrize(("mtry", "cuts", "depth"), [(1, 2, 3), (3, 0, 6), (3, 1, 20)])
def test_stored_trees_route_every_row_as_the_fit_did(levels, mtry, cuts, depth):
    rng, n = np.random.default_rng(levels), 4000
    x = np.column_stack([rng.normal(size=n), rng.integers(levels, size=n), rng.integers(3, size=n)])
    y = x[:, 0] + np.sin(x[:, 1]) + rng.normal(size=n)
    x[rng.random(x.shape) < 0.1] = np.nan
    x[:20, 0], x[20:40, 0] = np.finfo(float).max, -np.finfo(float).max
    rows, in_bag = selection(x, y, [0, levels, 3]), rng.random(n) < 0.8
    options = {
        "mtry": mtry,
        "cuts": cuts,
        "max_depth": depth,
        "sample_fraction": 0.6,
        "level_noise": 4,
    }
    start, block = run_rounds(rows, losses.SQUARED, in_bag, 8, bins=40, **options)
    margins = start[0] + block.trees.sums(x, WORKERS)[:, 0]
    assert margins == pytest.approx(block.margins[0], abs=1e-10)
    assert block.errors[-1] == pytest.approx(((margins - y)[~in_bag] ** 2).sum())
    assert block.trees.counts.min() >= 3 and block.trees.depths(0).max() <= depth
    assert block.trees.counts[0] == pytest.approx(0.6 * in_bag.sum(), rel=0.06)


def test_rows_out_of_bag_cannot_change_a_member():
    rows, in_bag = mixed(0, 300), np.arange(300) % 3 > 0
    swapped = rows.data.targets.copy()
    swapped[~in_bag] = swapped[~in_bag][::-1]
    other = replace(rows, data=replace(rows.data, targets=swapped))
    one, two = (run_rounds(each, losses.SQUARED, in_bag, 5)[1] for each in (rows, other))
    assert one.margins == pytest.approx(two.margins) and one.errors[-1] < two.errors[-1]


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_model_is_the_same_on_any_number_of_threads(n_classes):
    rows = mixed(1, 300, n_classes, weighted=True)
    one, many = (fit_boosted(rows, Workers(jobs))[0] for jobs in (1, 7))
    one.check()
    assert np.array_equal(one.trees.nodes, many.trees.nodes)
    assert np.array_equal(one.trees.pool, many.trees.pool)
    errors = one.task.squared_errors(one.oob.scores, rows.data.targets)
    assert one.oob.curve[-1, 0] == pytest.approx(rows.data.mean(errors))


@pytest.mark.parametrize("mtry", [7, 24])
def test_spare_threads_that_share_large_nodes_change_nothing(mtry, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=(80_001, 24)).astype(float)
    x[:, 0] = rng.integers(300, size=len(x))
    rows = selection(x, x[:, 0] % 7 + x[:, 1] / 9 + rng.normal(size=len(x)), [300] + [0] * 23)
    tasks, submit = [], ThreadPoolExecutor.submit

    def counted(*arguments):
        tasks.append(threading.current_thread() is not threading.main_thread())
        return submit(*arguments)

    one = fit_boosted(rows, Workers(1), trees=2, mtry=mtry)[0]
    monkeypatch.setattr(ThreadPoolExecutor, "submit", counted)
    many = fit_boosted(rows, Workers(20), trees=2, mtry=mtry)[0]
    assert any(tasks) and np.array_equal(one.trees.nodes, many.trees.nodes)
    assert np.array_equal(one.trees.pool.view(np.int64), many.trees.pool.view(np.int64))


def test_it_beats_the_forest_on_a_smooth_target_and_its_figure_holds():
    rows, new = (selection(*friedman(2000, seed)) for seed in (0, 1))
    model, forest = fit_boosted(rows, WORKERS)[0], fit_forest(rows, WORKERS, trees=100)[0]
    assert squared_error(model, new) < 0.5 * squared_error(forest, new)
    assert 0.95 < model.oob.loss / squared_error(model, new) < 1.25


def test_stopping_and_picking_find_nothing_in_noise():
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        model, _ = fit_boosted(selection(rng.random((300, 6)), rng.normal(size=300)), WORKERS)
        ratios.append(model.oob.loss / model.origin.baseline_loss)
        assert model.predictor.settings.trees < 200
    assert np.mean(ratios) > 0.99


def test_whole_groups_are_held_out():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 10)
    rows = selection(rng.random((80, 4))[groups], rng.normal(size=80)[groups])
    leaky = fit_boosted(rows, WORKERS, trees=60)[0]
    honest = fit_boosted(replace(rows, data=replace(rows.data, groups=groups)), WORKERS)[0]
    assert leaky.oob.loss < 0.6 * leaky.origin.baseline_loss
    assert honest.oob.loss > 0.85 * honest.origin.baseline_loss


def test_the_units_of_targets_and_weights_do_not_matter():
    rows = mixed(2, 200, weighted=True)
    data = replace(
        rows.data, targets=rows.data.targets * 2.0**-40, weights=rows.data.weights * 2**30
    )
    plain, scaled = (fit_boosted(r, WORKERS, trees=20)[0] for r in (rows, replace(rows, data=data)))
    assert scaled.oob.scores * 2.0**40 == pytest.approx(plain.oob.scores)


@pytest.mark.parametrize("fit", [fit_boosted, fit_best])
@pytest.mark.parametrize(
    ("targets", "n_classes"),
    [([0, 1], 0), ([0, 1], 2), ([0, 1, 2], 3), ([0] * 40 + [1], 2), ([0] * 9 + [1] * 9 + [2], 3)],
)
def test_tiny_tables_and_classes_of_one_row(fit, targets, n_classes):
    x = np.column_stack([np.arange(len(targets)), np.full(len(targets), np.nan)])
    model, training = fit(selection(x, targets, None, n_classes), WORKERS)
    model.check(), training.check(model)
    assert np.isfinite(model.predict(x, WORKERS).scores).all()


def test_options_override(cli, store):
    options = "--trees 7 --learning-rate 0.3 --max-depth 2 --mtry all --min-bucket 9"
    cli("fit", AIR, "--target Ozone --model boost --name m --sample-fraction 1", options)
    boosted = store.load("m").model.predictor
    trees, settings = boosted.trees, boosted.settings
    assert (len(trees), settings.learning_rate, settings.mtry) == (7 * settings.members, 0.3, 5)
    assert trees.sizes.max() == 7 and trees.counts.min() >= 9 and trees.counts[0] in (92, 93)
    with refused("--mtry 9 is more than the 5 features", forestcli.errors.UsageError):
        forestcli.fit(AIR, "Ozone", model="boost", mtry=9)


def test_a_fit_that_cannot_fit_in_memory_is_refused_early(monkeypatch):
    monkeypatch.setattr(boosting, "available_bytes", lambda: 50_000_000)
    fit_boosted(mixed(0, 300), WORKERS)
    with refused("Lower --trees"):
        fit_boosted(mixed(0, 300), WORKERS, trees=1_000_000)


def test_a_named_time_stops_before_a_pattern_that_ends_is_learnt():
    rng, n = np.random.default_rng(0), 2000
    x, times = rng.normal(size=(n, 3)), np.arange(float(n))
    rows = selection(x, x[:, 0] * np.where(times < 0.8 * n, 1, -1) + rng.normal(size=n))
    timed = replace(
        rows, data=replace(rows.data, times=times), schema=replace(rows.schema, time_is_given=True)
    )
    rounds = [fit_boosted(each, WORKERS)[0].predictor.settings.trees for each in (timed, rows)]
    assert rounds[0] < 5 < rounds[1]


def test_ctrl_c_ends_a_fit_at_once(store):
    write_rows("data.csv", selection(*friedman(5000, 0)))
    fit = "fit data.csv --target y --model boost --trees 50000 --max-depth 3 --mtry all --jobs 1"
    with subprocess.Popen([COMMAND, *fit.split()], stderr=subprocess.PIPE) as child:
        time.sleep(1.5)
        child.send_signal(signal.SIGINT)
        assert child.wait(10) in (130, -signal.SIGINT)


def test_auto_stores_the_best_and_shows_what_it_tried(store):
    write_rows("smooth.csv", selection(*friedman(1000, 0)))
    fitted = installed("fit", "smooth.csv", "--target", "y", "--model", "auto", "--format", "json")
    tried = {each["model"]: each["loss"] for each in json.loads(fitted.stdout)["tried"]}
    model = store.load("smooth").model
    assert model.predictor.kind == "boost" and tried["boost"] == pytest.approx(model.oob.loss)
    forest = forestcli.fit("smooth.csv", "y").model
    assert tried["forest"] == pytest.approx(forest.oob.loss, rel=0.05)
    assert tried["linear"] == pytest.approx(6.9, rel=0.15)  # of Friedman's problem
    shown = installed("show", "smooth").stdout.decode()
    assert "linear baseline" in shown and "stored" in shown


def test_auto_stores_the_default_forest_where_that_wins(monkeypatch):
    stunted = boosting.candidates
    monkeypatch.setattr(boosting, "candidates", lambda r, n, _: stunted(r, n, {"trees": 1}))
    auto, forest = (forestcli.fit(IRIS, "Species", model=kind).model for kind in ("auto", "forest"))
    assert np.array_equal(auto.trees.nodes, forest.trees.nodes) and len(auto.origin.tried) == 3
