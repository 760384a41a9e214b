"""Healthy batches pass in silence, and broken ones do not."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import hypergeom
from support import CHURN, COMMAND, write

from forestcli.data.schema import Column, Schema
from forestcli.model.profile import Profile
from forestcli.score.chance import chance_of_excess
from forestcli.score.drift import DriftMonitor

HEADER, *LINES = CHURN.read_text().splitlines()


@pytest.fixture
def churn(cli):
    cli("fit", CHURN, "--target churned --trees 20")


def changed(column, change):
    at = HEADER.split(",").index(column)
    rows = [line.split(",") for line in LINES]
    return write(
        "batch.csv",
        "\n".join([HEADER, *(",".join([*r[:at], change(r[at]), *r[at + 1 :]]) for r in rows)]),
    )


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("plan", lambda cell: cell.replace("pro", "max"), "unseen levels"),
        ("plan", lambda cell: "pro", "shifted"),
        ("monthly_fee", lambda cell: f"{float(cell) * 100:.0f}", "outside its training range"),
        ("monthly_fee", lambda cell: f"{float(cell) / 4 + 15:.2f}", "shifted"),
        ("logins", lambda cell: cell if len(cell) == 1 else "", "is missing in"),
    ],
)
def test_drift_is_reported_and_strict_refuses_it(cli, churn, column, change, words):
    batch = changed(column, change)
    assert words in cli("predict churn", batch).err
    assert cli("predict churn", batch, "--strict", status=3).out == ""
    cli("predict churn", batch, "--strict -o out.csv --drift-report drift.json", status=3)
    assert not Path("out.csv").exists()
    assert [
        f["feature"] for f in json.loads(Path("drift.json").read_text())["features"] if f["marked"]
    ] == [column]


def test_a_dead_feed_fails(cli, churn):
    batch = changed("monthly_fee", lambda cell: "")
    failed = cli("predict churn", batch, status=1)
    assert ("'monthly_fee' is blank" in failed.err, failed.out) == (True, "")
    assert len(cli("predict churn", batch, "--allow-blank monthly_fee").rows) == 600


def test_a_feature_can_be_excused(cli, churn):
    batch = changed("monthly_fee", lambda cell: f"{float(cell) * 100:.0f}")
    assert cli("predict churn", batch, "--strict --allow-drift monthly_fee,plan").err == ""
    cli("predict churn", batch, "--strict --allow-drift plan --allow-blank monthly_fee", status=3)
    cli("predict churn", batch, "--allow-drift fee", status=2)
    batch = changed("monthly_fee", lambda cell: "")
    assert cli("predict churn", batch, "--strict --allow-blank monthly_fee").err == ""


@pytest.mark.parametrize("rows", [1, 29, 200_000])
def test_a_feed_with_no_values_writes_nothing(cli, churn, rows):
    blank = "c1" + "," * HEADER.count(",")
    text = "\n".join([HEADER, *[blank] * rows, ""])
    ran = subprocess.run([COMMAND, "predict", "churn"], input=text, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, "Every feature is blank" in ran.stderr) == (1, "", True)


def test_a_blank_row_among_good_ones_is_scored(cli, churn):
    batch = write("batch.csv", "\n".join([HEADER, "c1" + "," * HEADER.count(","), *LINES[:2]]))
    assert len(cli("predict churn", batch, "--strict").rows) == 3


def test_the_chance_of_an_excess_is_a_close_bound_on_fishers():
    rng = np.random.default_rng(0)
    for n, m in rng.integers(1, 400, (200, 2)).tolist():
        found, trained = int(rng.integers(n + 1)), int(rng.integers(m + 1))
        exact = hypergeom.sf(found - 1, n + m, found + trained, n)
        assert chance_of_excess(found, n, trained, m) >= exact * (1 - 1e-6)
        assert exact > 1e-3 or chance_of_excess(found, n, trained, m) <= exact * 1.2


class Watched:
    """Encodes named columns as a fit would. Names that start with c_ are categories."""

    def __init__(self, training):
        self.levels = {k: np.unique(v) for k, v in training.items() if k.startswith("c_")}
        kinds = {"date": "date", "clock": "time", **dict.fromkeys(self.levels, "category")}
        columns = [
            Column(name, kinds.get(name, "number"), tuple(map(str, self.levels.get(name, ()))))
            for name in training
        ]
        self.schema = Schema(tuple(columns), Column("y"))
        self.profile = Profile.of(self.encode(training)[0], self.schema.n_levels)

    def encode(self, table):
        values, unseen = np.column_stack(list(table.values())).astype(float), {}
        for name, levels in self.levels.items():
            i, known = self.schema.names.index(name), np.isin(table[name], levels)
            values[:, i] = np.where(known, np.searchsorted(levels, table[name]), len(levels))
            unseen[i] = {str(k): n for k, n in Counter(table[name][~known]).most_common(20)}
        return values, unseen

    def drift(self, table):
        monitor = DriftMonitor(self.schema, self.profile)
        values, unseen = self.encode(table)
        monitor.add(values)
        return monitor.measure(unseen)

    def marked(self, table):
        return {feature.feature for feature in self.drift(table).features if feature.marked}


def plain(rng, n, night):
    return {
        "age": rng.normal(45, 12, n).round(),
        "fee": rng.lognormal(5, 0.5, n),
        "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.random(n)),
        "c_plan": rng.integers(3, size=n),
    }


def tails(rng, n, night):
    return {
        "claim": rng.pareto(1, n),
        "income": rng.lognormal(10, 2, n),
        "change": rng.standard_t(2, n),
        "visits": rng.negative_binomial(0.5, 0.1, n),
    }


def sparse(rng, n, night):
    return {
        "flag": rng.random(n) < 0.005,
        "refund": np.where(rng.random(n) < 0.03, rng.lognormal(3, 1.5, n), 0),
        "seldom": np.where(rng.random(n) < 0.97, np.nan, rng.normal(size=n)),
        "faults": rng.poisson(0.1, n),
    }


def levels(rng, n, night):
    return {
        "c_city": np.floor(rng.pareto(0.8, n)),
        "c_word": rng.zipf(1.3, n),
        "c_shop": rng.integers(200, size=n),
    }


def dated(rng, n, night):
    """Training covers ten months. Each batch is one later day."""
    days = np.full(n, 300 + night) if night else np.sort(rng.integers(300, size=n))
    return {
        "date": 20_000 + days,
        "clock": rng.random(n) * (3600 if night else 86_400),
        "serial": (5000 + night * n if night else 0) + np.arange(n),
        "month": days // 31 % 12 + 1,
        "c_weekday": days % 7,
        "heat": np.sin(days / 20) + rng.normal(0, 0.5, n),
    }


def wide(rng, n, night):
    return {f"x{i}": rng.gamma(0.5 + i % 5, size=n).round(i % 3) for i in range(100)}


def false_alarms(source, trained, scored, models=10, nights=10):
    findings = []
    for seed in range(models):
        rng = np.random.default_rng([seed, trained, scored])
        model = Watched(source(rng, trained, 0))
        findings += [model.drift(source(rng, scored, 1 + i)).findings for i in range(nights)]
    return [found for found in findings if found]


@pytest.mark.parametrize("source", [plain, tails, sparse, levels, dated])
@pytest.mark.parametrize(("trained", "scored"), [(300, 10), (300, 3000), (5000, 100)])
def test_at_most_one_healthy_batch_in_a_hundred_warns(source, trained, scored):
    assert len(false_alarms(source, trained, scored)) <= 1


def test_many_features_raise_no_more_alarms():
    assert len(false_alarms(wide, 300, 30, models=4)) <= 1


@pytest.mark.parametrize("n", [10, 100, 5000])
def test_broken_columns_are_caught(n):
    rng = np.random.default_rng(n)
    model, batch = Watched(plain(rng, 300, 0)), plain(rng, n, 1)
    for broken in (
        {"fee": batch["fee"] * 100},
        {"fee": batch["fee"] / 100},
        {"fee": np.full(n, 150)},
        {"fee": np.full(n, np.nan)},
        {"fee": np.full(n, sys.float_info.max)},
        {"fee": batch["age"], "age": batch["fee"]},
        {"c_plan": batch["c_plan"] + 10},
    ):
        assert model.marked(batch | broken) == set(broken)


def test_a_renamed_level_is_caught_among_many_new_ones():
    rng = np.random.default_rng(0)
    model, batch = Watched(levels(rng, 2000, 0)), levels(rng, 1000, 1)
    batch["c_word"][batch["c_word"] == 4] = -1
    assert model.marked(batch) == {"c_word"}


def test_time_moves_on_but_not_anywhere():
    rng = np.random.default_rng(0)
    model, batch = Watched(dated(rng, 3000, 0)), dated(rng, 20, 700)
    for broken in (
        {},
        {"date": batch["date"] + 36_525},
        {"date": batch["date"] - 3000},
        {"month": batch["month"] + 100},
        {"serial": -batch["serial"]},
        {"heat": batch["heat"] * 1.8 + 32},
        {"heat": np.zeros(20)},
        {"heat": batch["heat"] / 100},
        {"c_weekday": batch["c_weekday"] + 10},
    ):
        assert model.marked(batch | broken) == set(broken)


def test_counters_and_months_pass_when_training_says_nothing_of_order():
    rng = np.random.default_rng(0)
    order = rng.permutation(3000)
    training = {name: values[order] for name, values in dated(rng, 3000, 0).items()}
    assert Watched(training).marked(dated(rng, 500, 40)) == {"heat"}


def test_infinities_overflow_nothing():
    rng = np.random.default_rng(0)
    huge = sys.float_info.max
    for share in (0.01, 0.3):
        values = rng.choice([-huge, 1, 2, huge], 1000, p=[share, 0.5 - share, 0.5 - share, share])
        assert not Watched({"x": values[:500]}).drift({"x": values[500:]}).findings
        assert Watched({"x": np.abs(values)}).marked({"x": np.full(9, -huge)})


def test_a_stray_serial_number_is_no_drift_but_a_stray_price_is(cli):
    def table(name, rows):
        return write(name, "sample,price,y\n" + "".join(f"{a},{b},{a % 7}\n" for a, b in rows))

    numbers = np.random.default_rng(0).integers(1_000_000, 1_400_000, 400)
    rows = np.column_stack([numbers, numbers[::-1].round(-2)])
    cli("fit", table("t.csv", rows[:300]), "--target y --trees 2 --features sample,price")
    rows[300] *= 10
    warned = cli("predict t", table("new.csv", rows[300:])).err
    assert "'price' is outside" in warned and "'sample'" not in warned
    rows[300:330, 0] *= 10
    assert "'sample' is outside" in cli("predict t", table("new.csv", rows[300:])).err
