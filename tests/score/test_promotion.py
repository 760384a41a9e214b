"""Comparing two models, and the manual's recipe that rests on it."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import COMMAND, ROOT, installed

import forestcli
from forestcli.data.dataset import Dataset
from forestcli.model.task import Classification
from forestcli.score.evaluation import Evaluation
from forestcli.score.overlap import rows_seen_in_training


def table(n, seed, levels="abc"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 2)).round(5), columns=["x", "z"])
    frame["plan"] = rng.choice(list(levels), n)
    frame["y"] = (2 * frame.x + (frame.plan == "c") + rng.normal(size=n)).round(4)
    frame["size"] = pd.cut(frame.y, [-99, -1, 1, 99], labels=["low", "mid", "high"]).astype(str)
    frame["site"] = rng.integers(25, size=n) + 100 * seed
    return frame


def fit(frame, name, features, target="y", **options):
    return forestcli.fit(frame, target, features=features, trees=20, **options).save(name)


@pytest.mark.filterwarnings("ignore:.plan. has")
def test_the_difference_is_paired_by_group_and_decides_the_status(cli):
    test = table(300, 3)
    test.to_csv("test.csv", index=False)
    new = fit(table(300, 1), "new", "x,plan")
    old = fit(table(300, 2, "bcd"), "old", "z,plan", group="site")
    ours, theirs = ((m.predict(test)["prediction"].to_numpy() - test.y) ** 2 for m in (new, old))
    mean = (ours - theirs).mean()
    totals = (ours - theirs - mean).groupby(test.site).sum()
    half = stats.t.ppf(0.975, 24) * totals.sem() * 25 / 300
    found = cli("evaluate new test.csv --against old --require better --format json").json
    assert [found[f"difference{end}"] for end in ("", "_low", "_high")] == pytest.approx(
        [mean, mean - half, mean + half], rel=1e-4
    )
    assert found["against_mse"] == pytest.approx(theirs.mean())
    piped = installed(
        *[
            "evaluate",
            "old",
            "-",
            "--against",
            "new",
            "--require",
            "no-worse",
            "--by",
            "plan",
            "--format",
            "csv",
        ],
        input=Path("test.csv").read_bytes(),
    )
    assert piped.returncode == 3 and b"old@1 is worse than new@1" in piped.stderr
    assert b",difference,difference_low,difference_high," in piped.stdout
    cli("evaluate new test.csv --against new --require no-worse")
    cli("evaluate new test.csv --against new --require better", status=3)
    with pytest.raises(forestcli.RefusedError, match="require='better'") as raised:
        old.evaluate(test, against=new, require="better")
    assert raised.value.result.to_dict()["difference"] == pytest.approx(-mean)
    assert "no column 'site'" in cli_err(cli, test.drop(columns="site"))


def cli_err(cli, rows, status=0):
    rows.to_csv("rows.csv", index=False)
    return cli("evaluate new rows.csv --against old", status=status).err


def test_a_refusal_outlives_the_reader_of_its_output():
    fit(table(100, 1), "m", "x")
    table(50, 2).to_csv("test.csv", index=False)
    reader, writer = os.pipe()
    os.close(reader)
    words = [COMMAND, *["evaluate", "m", "test.csv", "--against", "m", "--require", "better"]]
    assert subprocess.run(words, stdout=writer, stderr=subprocess.DEVNULL).returncode == 3
    os.close(writer)


def test_models_may_know_different_classes():
    first, second, test = table(300, 1), table(300, 2), table(200, 3)
    new = fit(first, "new", "x,z", "size")
    old = fit(second.replace({"size": {"mid": "tiny"}}), "old", "x", "size")
    truth = pd.get_dummies(test["size"], prefix="prob") * 1.0

    def brier(model):
        chances = model.predict(test, proba=True).drop("prediction").to_dict(as_series=False)
        return (pd.DataFrame(chances).sub(truth, fill_value=0) ** 2).sum(axis=1).mean()

    found = new.evaluate(test, against="old").to_dict()
    assert found["difference"] == pytest.approx(brier(new) - brier(old))
    with pytest.raises(forestcli.UsageError, match="same target"):
        new.evaluate(test, against=fit(first, "number", "x"))


def test_rows_that_either_model_was_trained_on_are_refused(cli):
    rows = {"new": table(300, 1), "old": table(300, 2, "bcd")}
    fit(rows["new"], "new", "x,z")
    fit(rows["old"], "old", "z,plan")
    for name, trained in rows.items():
        mixed = pd.concat([table(200, 3), trained.sample(3, random_state=0)])
        assert f"3 of these 203 rows are training rows of {name}@1" in cli_err(cli, mixed, 1)


def coarse(rng, n, levels, columns, tilt=1.0):
    """Skewed and correlated codes. tilt makes rare ones commoner."""
    common = rng.exponential(tilt, (n, 1))
    values = np.minimum(
        np.floor((common + rng.exponential(size=(n, columns))) * levels / 6), levels
    )
    return Dataset(values, (rng.random(n) < 0.3) * 1.0, np.arange(n))


def test_chance_matches_are_no_alarm_but_a_leak_among_them_is():
    rng, alarms, matched = np.random.default_rng(0), 0, 0
    for _ in range(600):
        shape = rng.choice([2, 5, 20, 300, 10**5]), rng.integers(1, 8)
        training = coarse(rng, rng.choice([30, 300, 3000]), *shape)
        fresh = coarse(rng, rng.choice([10, 300, 3000]), *shape, rng.choice([1, 1, 2]))
        alarms += rows_seen_in_training(fresh, training, False) > 0
        matched += np.isin(fresh.hashes(), training.hashes()).any()
    assert alarms == 0 and matched > 300
    everything = coarse(rng, 4000, 8, 6)
    training, test = everything.take(np.arange(3000)), everything.take(np.arange(2700, 4000))
    assert rows_seen_in_training(test, training, False) >= 300


@pytest.mark.parametrize("size", [1, 10])
def test_of_equally_good_models_one_is_rarely_called_better(size):
    rng, passed = np.random.default_rng(size), 0
    task, groups = Classification("y", ("a", "b"), (0.8, 0.2), 1), np.arange(500) // size
    for _ in range(400):
        risk, luck, *errors = rng.normal(size=(4, 500 // size))[:, groups]
        data = Dataset(np.empty((500, 0)), (risk + luck > 1.2) * 1.0, groups, groups=groups)
        ours, theirs = (
            Evaluation(task, data, task.decide(np.c_[1 - chances, chances]))
            for chances in stats.norm.cdf(risk - 1.2 + np.array(errors) / 2)
        )
        both = replace(ours, differences=ours.losses - theirs.losses)
        passed += both.intervals["difference"][1] < 0
    assert 0 < passed <= 20


def test_a_dry_run_names_what_gc_then_deletes(cli):
    model = fit(table(50, 1), "m", "x")
    model.save("m"), model.save("m")
    cli("models tag m@1 prod")
    assert cli("models gc --dry-run").out == "Would delete m@2\n"
    assert forestcli.models().gc() == ["m@2"]


def test_the_recipe_runs_as_cron_would_run_it(cli, tmp_path):
    page = (ROOT / "docs/recipe.md").read_text()
    for name, script in re.findall(r"```sh\n# (\S+\.sh)\n(.*?)```", page, re.DOTALL):
        script = script.replace("/srv/churn", str(tmp_path))
        Path(name).write_text(script.replace("/opt/forestcli/bin", str(Path(COMMAND).parent)))

    def run(*words):
        done = subprocess.run(["/bin/sh", *words], env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def customers(day, n, seed, rule=1):
        frame = table(n, seed)[["x", "z"]].assign(id=np.arange(n) + seed * 10**4, day=day)
        churned = rule * frame.x + np.random.default_rng(seed + 99).normal(0, 0.5, n) > 0.5
        return frame.assign(churned=np.where(churned, "yes", "no"))

    def report(month):
        return pd.read_csv(f"reports/{month}.csv").set_index("segment")

    for folder in ("in", "labelled"):
        Path(folder).mkdir()
    customers("2025-01-15", 150, 1).to_csv("labelled/2025-01.csv", index=False)
    run("first.sh")
    nights = [customers(f"2025-02-0{day}", 100, 1 + day) for day in (1, 2)]
    for night in nights:
        night.drop(columns="churned").to_csv(f"in/{night.day[0]}.csv", index=False)
        assert run("nightly.sh", night.day[0]) == ""
    pd.concat(nights).to_csv("labelled/2025-02.csv", index=False)
    assert run("monthly.sh", "2025-02") == ""
    assert report("2025-02").rows.to_dict() == {"churn@1": 200}
    assert report("2025-02").auc.min() > 0.85
    assert Path("store/churn/prod.tag").read_text() == "2\n"
    # A month of wrong labels spoils the next candidate, which must stay out of production.
    customers("2025-02-15", 500, 5, rule=-1).to_csv("labelled/2025-02.csv", index=False)
    night = customers("2025-03-01", 200, 6)
    night.drop(columns="churned").to_csv("in/2025-03-01.csv", index=False)
    night.to_csv("labelled/2025-03.csv", index=False)
    run("nightly.sh", "2025-03-01")
    assert "churn@3 is worse than churn@2" in run("monthly.sh", "2025-03")
    assert list(report("2025-03").index) == ["churn@2"]
    assert [row["tags"] for row in cli("models list --format csv").rows] == ["prod", ""]
