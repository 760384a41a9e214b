"""Association, groups of related features, and the features that could be dropped."""

import shlex

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import AIR, selection

import forestcli
from forestcli.explain.association import associations, closest_ties, related_sets

pytestmark = pytest.mark.filterwarnings("ignore::forestcli.errors.ForestWarning")


def test_association_is_spearmans_rho_the_correlation_ratio_or_cramers_v():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 4)) / 2
    x[:, 1] = np.exp(x[:, 1]).round()
    x[:, 2], x[:, 3] = np.digitize(x[:, 2], [-1, 0, 1]) * 3 % 4, np.digitize(x[:, 3], [-1, 1])
    rows = selection(x, x[:, 0], [0, 0, 4, 3])
    found = associations(rows.schema, rows.data, range(4), range(4))
    ranks = stats.rankdata(x[:, 0])
    means = [ranks[x[:, 2] == level].mean() for level in x[:, 2]]
    counts = stats.contingency.crosstab(x[:, 2], x[:, 3]).count
    expected = [
        stats.spearmanr(x[:, 0], x[:, 1]).statistic,
        np.std(means) / ranks.std(),
        stats.contingency.association(counts),
    ]
    assert found[[0, 0, 2], [1, 2, 3]] == pytest.approx(expected, abs=0.003)
    assert found == pytest.approx(found.T)


@pytest.mark.parametrize("n", [3, 12, 30, 100, 1500])
def test_unrelated_features_are_never_tied(n):
    for seed in range(5):
        rng = np.random.default_rng([n, seed])
        levels = [2, 3, 10, 50, n] * 2
        columns = [rng.integers(count, size=n) for count in levels]
        columns += [rng.random(n) < 2 / n for _ in range(10)]  # rare flags
        columns += [np.where(rng.random(n) < gaps, np.nan, rng.random(n)) for gaps in (0, 0.5, 1)]
        columns += [np.zeros(n), *rng.standard_cauchy((6, n))]
        rows = selection(np.column_stack(columns), rng.random(n), levels + [0] * 20)
        assert closest_ties(rows.schema, rows.data, range(30)) == {}
        assert related_sets(rows.schema, rows.data, range(30)) == []


def table(n=600, seed=0):
    rng = np.random.default_rng(seed)
    size, age = rng.normal(size=(2, n))
    return pl.DataFrame(
        {
            "size": size,
            "area": size + rng.normal(size=n) / 20,
            "band": np.array(list("cadb"))[np.digitize(size, [-1, 0, 1])],
            "age": age,
            "it's, odd": rng.random(n),
            "a=b $x": rng.choice(list("pqr"), n),
            "y": size + age + rng.normal(size=n) / 2,
        }
    )


def test_groups_are_found_or_named(cli):
    model = forestcli.fit(table(), target="y", trees=40).save("m")
    found = cli("importance m --group auto --format json").json
    assert found["groups"] == {"size+area+band": ["size", "area", "band"]}
    assert found["rows"] == model.importance(group=["size,area,band"]).to_dict()["rows"]
    found = cli("importance m --group auto --group big=size,age --format json").json
    assert found["groups"] == {"big": ["size", "age"], "area+band": ["area", "band"]}
    named = model.importance(group={"big": ["size", "age"], "odd": "it's, odd"})
    assert named.details["groups"] == {"big": ["size", "age"], "odd": ["it's, odd"]}
    assert "size, age" in str(named)
    assert list(model.importance(group="a=b $x,age").details["groups"]) == ["a=b $x+age"]
    assert "named 'age'" in cli("importance m --group age=size,area", status=2).err
    assert "no features" in cli("importance m --group big=", status=2).err


@pytest.mark.parametrize("kind", ["forest", "boost"])
def test_noise_is_listed_for_a_shell_and_causes_are_not(cli, kind):
    table(1500).write_csv("t.csv")
    cli("fit t.csv --target y --trees 100 --name m --model", kind)
    found = cli("importance m --format json").json
    assert set(found["droppable"]) <= {"it's, odd", "a=b $x"}
    # Boosting leans on noise a little, so chance may keep either feature off its list.
    assert len(found["droppable"]) >= (1 if kind == "boost" else 2)
    assert cli("importance m --top 1").out.splitlines()[-1] == found["ignore_option"]
    cli("fit t.csv --target y --trees 2 --name lean", shlex.split(found["ignore_option"]))
    kept = set(forestcli.load("m").features) - set(found["droppable"])
    assert set(forestcli.load("lean").features) == kept


def test_copies_that_each_look_needless_are_not_all_dropped():
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, 1500))
    copies = {f"copy{i}": weak + rng.normal(size=1500) / 50 for i in range(20)}
    rows = pl.DataFrame({"x": strong, **copies, "y": strong + weak / 3 + rng.normal(size=1500)})
    found = forestcli.fit(rows, target="y", trees=100).importance()
    assert np.median(found.table["importance"]) < 0.015  # each alone, where the loss is over 1
    assert len(found.details["droppable"]) < 20


def test_a_date_stays_while_its_calendar_is_needed():
    rng = np.random.default_rng(0)
    hours = rng.integers(24 * 60, size=(2, 1500))
    times = (np.datetime64("2024-01-01T00:00") + 60 * hours).astype(str)
    y = (hours[0] % 24 > 12) + rng.normal(size=1500) / 4
    rows = pl.DataFrame({"when": times[0], "other": times[1], "y": y})
    for options in ({"trees": 60, "mtry": "all"}, {"model": "tree", "max_surrogate": 0}):
        dropped = forestcli.fit(rows, target="y", **options).importance().details["droppable"]
        assert dropped == ["other", "when.weekday"]
        lean = forestcli.fit(rows, target="y", ignore=dropped, trees=2)
        assert lean.features == ["when", "when.hour"]


def test_a_model_that_learnt_nothing_lists_nothing():
    rows = table().with_columns(pl.col("y").shuffle(0))
    assert forestcli.fit(rows, target="y", trees=40).importance().details["droppable"] == []


def test_a_rule_list_is_shuffled_too():
    rules = forestcli.fit(AIR, target="Ozone", trees=20).rule_list()
    found = rules.importance(group="auto")
    assert found.table["feature"][0] in ("Temp", "Wind")
    assert "its training rows" in " ".join(str(found).split())
