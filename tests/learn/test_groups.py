"""Figures hold on new groups, and no group is found where there is none."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from support import installed, read

import forestcli
from forestcli.data.dataset import Dataset
from forestcli.learn.copies import copies_of
from forestcli.learn.groups import with_groups


def snapshots(customers, months, seed=0, key="customer_id", noise=1.0):
    """Fixed traits that single each customer out, and a target that is mostly their own."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(customers), months)
    traits = rng.normal(size=(customers, 3)).round(4)
    own = traits[:, 0] + noise * rng.normal(size=customers)
    return pl.DataFrame(
        {
            key: [f"c{number}" for number in who],
            **{name: traits[who, place] for place, name in enumerate("abc")},
            "use": rng.normal(size=len(who)).round(3),
            "y": own[who] + 0.1 * rng.normal(size=len(who)),
        }
    )


def sales(key, levels, rows, seed, numeric=False):
    """A column whose values recur at random and move the target."""
    rng = np.random.default_rng(seed)
    which = rng.integers(levels, size=rows)
    effect, latitude = rng.normal(size=(2, levels))
    x, z = rng.normal(size=(2, rows))
    return pl.DataFrame(
        {
            key: which + 1000 if numeric else [f"k{number}" for number in which],
            "latitude": latitude[which],
            "x": x,
            "z": z,
            "y": 2 * effect[which] + x + 0.3 * rng.normal(size=rows),
        }
    )


def as_classes(frame):
    return frame.with_columns((pl.col("y") > 0).cast(int))


def decided(frame, **roles):
    frame.write_csv("t.csv")
    return with_groups(read("t.csv", "y", **roles))


def fitted(cli, store, frame, options=""):
    frame.write_csv("t.csv")
    cli("fit t.csv --target y --trees 40 --jobs 1", options)
    stored = store.load("t")
    return stored.model, stored.training


def is_whole(by_row, groups):
    return len(set(zip(groups.tolist(), by_row.tolist(), strict=True))) == len(set(groups.tolist()))


@pytest.mark.parametrize("options", [{}, {"tune": True}, {"ignore": "customer_id"}])
def test_the_auc_is_that_on_new_customers(store, options):
    model = forestcli.fit(as_classes(snapshots(1500, 3)), "y", trees=60, **options).save("m")
    new = as_classes(snapshots(6000, 1, seed=1))
    truth = roc_auc_score(new["y"], model.predict(new, proba=True)[:, -1])
    assert store.load("m").model.oob.auc == pytest.approx(truth, abs=0.03)


def test_intervals_cover_new_customers():
    model = forestcli.fit(snapshots(1200, 4), "y", trees=60)
    new = snapshots(4000, 1, seed=1)
    low, high = model.predict(new, interval=0.9).to_numpy()[:, 1:3].T
    assert 0.87 <= ((low <= new["y"].to_numpy()) & (new["y"].to_numpy() <= high)).mean() <= 0.93


@pytest.mark.parametrize("options", ["", "--balance", "--engine sklearn", "--no-replace"])
def test_bags_and_holdouts_take_whole_groups(cli, store, options):
    frame = as_classes(snapshots(60, 5)).sample(fraction=1, shuffle=True, seed=0)
    model, training = fitted(cli, store, frame, f"--holdout 0.25 {options}")
    names = frame["customer_id"].to_numpy()
    kept, held = names[training.data.rows - 1], names[training.holdout.rows - 1]
    assert not set(kept) & set(held) and len(held) == 75
    assert all(is_whole(bag, kept) for bag in training.in_bag(slice(0, len(kept)), 40))
    assert model.schema.group == "customer_id" and "customer_id" not in model.schema.names


def test_a_trees_folds_take_whole_groups(cli, store):
    snapshots(60, 5).write_csv("t.csv")
    cli("fit t.csv --target y --model tree")
    folds = store.load("t").training.data.folds
    assert is_whole(folds, np.arange(300) // 5) and (np.bincount(folds) == 30).all()


def test_a_shown_tree_counts_the_bag_it_was_grown_on(cli, store):
    from forestcli.explain.outline import outline

    frame = snapshots(40, 4).with_columns(y=pl.col("a"))
    model, training = fitted(cli, store, frame, "--min-node-size 1 --mtry all")
    leaves = [entry for entry in outline(model, 3, lambda: training) if entry.is_leaf]
    assert sum(leaf.risk for leaf in leaves) == pytest.approx(0, abs=1e-9)


def test_one_huge_group_and_gaps_do_no_harm(cli, store):
    names = ["guest"] * 700 + [None] * 20 + [f"c{row // 4}" for row in range(280)]
    frame = snapshots(1000, 1).with_columns(customer_id=pl.Series(names))
    model, training = fitted(cli, store, frame, "--holdout 0.1")
    assert 80 <= len(training.holdout) <= 120 and training.holdout.rows.min() > 700
    assert training.data.n_units + training.holdout.n_units == 1 + 20 + 70
    assert model.oob.rows == len(training.data)


def test_a_group_can_be_named_or_turned_off(cli, store):
    frame = snapshots(60, 5, key="store")
    assert fitted(cli, store, frame, "--group store")[1].data.n_units == 60
    model, training = fitted(cli, store, frame, "--group store --features store,a")
    assert model.schema.names == ["store", "a"] and training.data.n_units == 60
    for options in ("--group none", "--features customer_id,a"):
        model, training = fitted(cli, store, snapshots(60, 5), options)
        assert training.data.groups is None and "customer_id" in model.schema.names


def test_a_bad_group_is_refused(cli):
    snapshots(20, 3).with_columns(one=1).write_csv("t.csv")
    assert "different columns" in cli("fit t.csv --target y --group y", status=2).err
    assert "fewer than two" in cli("fit t.csv --target y --group one", status=1).err
    assert "customer_id" in cli("fit t.csv --target y --group customer", status=None).err


def test_the_installed_command_says_what_it_found():
    snapshots(40, 4).write_csv("t.csv")
    run = installed("fit", "t.csv", "--target", "y", "--trees", "5")
    assert run.returncode == 0 and b"'customer_id' stay together (40 groups)" in run.stderr


@pytest.mark.parametrize("key", ["customerID", "patient", "Account No", "plot_id", "site", "Kunde"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_an_identifier_is_found_whatever_its_name_or_order(key, shuffle):
    frame = snapshots(50, 6, key=key).sample(fraction=1, shuffle=shuffle, seed=0)
    (found, _), (ignored, _) = decided(frame), decided(frame, ignore=[key])
    assert found.schema.group == ignored.schema.group == key
    assert np.array_equal(found.data.groups, ignored.data.groups)


def test_an_ignored_column_in_doubt_is_the_group():
    visits = snapshots(60, 40, key="ref").sample(600, shuffle=True, seed=0)
    file, doubtful = decided(visits)
    assert (file.schema.group, doubtful) == (None, "ref")
    assert decided(visits, ignore=["ref"])[0].schema.group == "ref"


def test_orders_give_way_to_their_customers():
    orders = pl.Series("order_id", [f"o{row // 2}" for row in range(300)])
    file, _ = decided(snapshots(50, 6).with_columns(orders))
    assert file.schema.group == "customer_id" and "order_id" not in file.schema.names


@pytest.mark.parametrize("key", ["postcode", "zip", "product_id", "storeId", "variety", "code"])
def test_values_that_recur_stay_features(key):
    for seed, (levels, rows) in enumerate([(40, 400), (100, 600), (200, 800), (60, 3000)] * 2):
        file, doubtful = decided(sales(key, levels, rows, seed, numeric=seed > 3))
        assert file.data.groups is None and key in file.schema.names
        assert doubtful == key or key in ("variety", "code")


def test_a_feature_in_doubt_keeps_its_forest_and_gains_a_figure(cli, store):
    frame = sales("postcode", 100, 2000, 0)
    model, _ = fitted(cli, store, frame)
    plain, _ = fitted(cli, store, frame, "--group none")
    assert model.trees.nodes.tobytes() == plain.trees.nodes.tobytes()
    [check] = model.origin.checks
    assert (check.held_out, check.column) == ("unseen", "postcode")
    # Nothing tells of a new postcode's effect, whose variance is 4.
    assert check.metrics["mse"] > 3 and model.oob.loss < 1


def test_copies_of_a_rare_class_earn_nothing(cli, store):
    values = np.random.default_rng(0).normal(size=(2000, 4))
    frame = pl.DataFrame(values, list("abcd")).with_columns(y=np.arange(2000) % 25 == 0)
    frame = pl.concat([frame, frame.filter("y").sample(240, with_replacement=True, seed=0)])
    model, training = fitted(cli, store, frame)
    assert training.data.n_units == 2000 and model.oob.auc < 0.62
    assert fitted(cli, store, frame, "--group none")[0].oob.auc > 0.9


def test_copies_under_new_identifiers_join_their_groups():
    frame = snapshots(50, 4)
    again = frame.head(80).with_columns(pl.col("customer_id") + "x")
    groups = decided(pl.concat([frame, again]))[0].data.groups
    assert np.array_equal(groups[:80], groups[200:]) and len(set(groups)) == 50


def coarse_rows(seed):
    """Few, correlated, lopsided values, so that many rows agree by chance."""
    rng = np.random.default_rng(seed)
    rows, width = rng.choice([100, 500, 3000]), rng.integers(1, 12)
    latent = rng.uniform(0, 2) * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, width))
    values = np.floor(np.maximum(latent, rng.uniform(-3, 1, width)) * rng.uniform(0.3, 3, width))
    targets = values[:, 0] + rng.choice([0, 1]) * rng.normal(size=rows) > 0.5
    return Dataset(values, targets.astype(float), np.arange(rows))


def test_rows_that_agree_by_chance_are_not_copies():
    assert sum(copies_of(coarse_rows(seed), True) is not None for seed in range(200)) == 0


def test_a_table_that_is_there_twice_has_copies_however_coarse():
    rng = np.random.default_rng(0)
    data = Dataset(
        rng.integers(8, size=(300, 3)) * 1.0, rng.integers(2, size=300) * 1.0, np.arange(300)
    )
    found = copies_of(data.take(np.tile(np.arange(300), 2)), True)
    assert np.array_equal(found[:300], found[300:])


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_units_whole_and_even(seed):
    groups = np.random.default_rng(seed).integers(200, size=1000) * 7
    folds = Dataset(np.zeros((1000, 1)), np.zeros(1000), groups, groups=groups).deal_folds(5, seed)
    assert is_whole(folds, groups) and np.ptp(np.bincount(folds)) <= 15


@pytest.mark.parametrize("label", ["seq", "ticket"])
def test_copies_that_were_labelled_afterwards_stay_together(label):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(400, 2)), list("ab"))
    frame = frame.with_columns(y=np.arange(400) % 20 == 0)
    frame = pl.concat([frame, *[frame.filter("y")] * 6])
    labels = {"seq": np.arange(520), "ticket": [f"T{i}" for i in rng.integers(900, size=520)]}
    assert decided(frame.with_columns(pl.Series(label, labels[label])))[0].data.n_units == 400


def test_numbered_rows_that_agree_by_chance_are_not_copies():
    for seed in range(20):
        data = coarse_rows(seed)
        frame = pl.DataFrame(data.values).with_columns(y=data.targets).with_row_index("seq")
        assert decided(frame)[0].data.groups is None


def incidents(count, seed, shared_target=True, shared_features=True):
    """About three rows for each moment, in time order. Only `risk` bears on the target."""
    rng = np.random.default_rng(seed)
    event = np.sort(rng.integers(count, size=3 * count))

    def drawn(is_shared):
        return rng.normal(size=count)[event] if is_shared else rng.normal(size=len(event))

    seconds = np.sort(rng.integers(30_000_000, size=count))[event] + 30_000_000 * seed
    columns = {name: drawn(shared_features).round(3) for name in ("risk", "north", "east")}
    return pl.DataFrame(columns | {"age": drawn(False).round(3)}).with_columns(
        at=pl.Series(np.datetime64("2020-01-01", "ms") + 1000 * seconds),
        y=np.where(columns["risk"] / 2 + drawn(shared_target) > 0, "yes", "no"),
    )


def test_rows_of_one_event_stay_together():
    model, new = forestcli.fit(incidents(700, 0), "y", trees=60), incidents(1500, 1)
    found = roc_auc_score(new["y"] == "yes", model.predict(new, proba=True)["prob_yes"])
    assert model.model.oob.auc == pytest.approx(found, abs=0.06)
    assert "at" in model.model.schema.names
    parted = forestcli.fit(incidents(700, 0), "y", trees=60, group="none")
    assert parted.model.oob.auc > found + 0.2


@pytest.mark.parametrize("shared", [(True, False), (False, True), (False, False)])
@pytest.mark.parametrize("seed", range(5))
def test_rows_that_only_share_a_time_stay_apart(seed, shared):
    assert decided(incidents(300, seed, *shared))[0].data.groups is None
