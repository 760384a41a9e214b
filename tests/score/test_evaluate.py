"""evaluate's figures, against direct computations and scikit-learn."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from support import write

import forestcli
from forestcli.data.dataset import Dataset
from forestcli.learn.threshold import cheapest_threshold
from forestcli.model.costs import Costs
from forestcli.model.task import Classification, Regression
from forestcli.score.evaluation import Evaluation

KINDS = ["--trees 30", "--model boost --trees 20", "--model tree"]


def customers(name, n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n)}).round(5)
    frame["plan"] = rng.choice(["a", "b", "c"], n)
    frame["spend"] = (3 * frame.x + rng.normal(size=n) * np.where(frame.plan == "c", 4, 1)).round(4)
    frame["churn"] = np.where(rng.logistic(size=n) < 1.5 * frame.x - 2, "yes", "no")
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(120, size=n), "D")
    frame["id"] = np.arange(n) + seed * 10**6
    frame.to_csv(f"{name}.csv", index=False)
    return frame


def fit(cli, target, options="--trees 30", name="m"):
    return cli(f"fit train.csv --target {target} --features x,z,plan --name {name}", options)


def scored(cli, options="", model="m"):
    cli(f"predict {model} test.csv -o scored.csv", options)
    return pd.read_csv("scored.csv")


def cost(truth, flagged):
    return np.mean(5 * ((truth == "yes") & ~flagged) + ((truth == "no") & flagged))


@pytest.fixture
def test():
    customers("train", 600, 1)
    return customers("test", 400, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_everything_follows_the_threshold_that_costs_choose(cli, store, test, kind):
    fit(cli, "churn", f"{kind} --cost 5,1")
    threshold = store.load("m").model.task.threshold
    assert 0.05 < threshold < 0.35
    cli("prune m --rule min")
    cli("rules m --save m-rules")
    for model in ("m-rules", "m-pruned", "m"):
        rows = scored(cli, "--proba", model)
        flagged = rows.prob_yes >= threshold
        assert ((rows.prediction == "yes") == flagged).all()
        assert (flagged & (rows.prob_yes < 0.5)).any()
        assert scored(cli, "", model).prediction.equals(rows.prediction)
    found = cli("evaluate m test.csv --format json").json
    every = [cost(test.churn, rows.prob_yes >= at) for at in rows.prob_yes.unique()]
    expected = {
        "threshold": threshold,
        "cost": cost(test.churn, flagged),
        "best_cost": min(every),
        "cost_flag_none": 5 * (test.churn == "yes").mean(),
        "cost_flag_all": (test.churn == "no").mean(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    other = cli(f"evaluate m test.csv --threshold {found['best_threshold']} --format json").json
    assert other["cost"] == pytest.approx(min(every))
    assert "share flagged" in cli("evaluate m test.csv --plot").out


@pytest.mark.parametrize("kind", KINDS[:2])
def test_without_data_the_figures_are_the_fits_out_of_bag_ones(cli, test, kind):
    report = fit(cli, "churn", f"{kind} --cost 5,1 --format json").json
    cli("predict m --oob --proba -o oob.csv")
    rows, found = pd.read_csv("oob.csv"), cli("evaluate m --format json").json
    assert report["cost"] == pytest.approx(cost(rows.churn, rows.prob_yes >= report["threshold"]))
    assert [found[name] for name in ("cost", "error", "auc")] == pytest.approx(
        [report[name] for name in ("cost", "oob_error", "oob_auc")]
    )
    curve = "loss by round" if "boost" in kind else "error by number of trees"
    assert curve in cli("show m --plot").out
    assert cli("models list --format csv").numbers("value") == [report["oob_auc"]]


def test_a_tree_without_data_is_cross_validated(cli, test):
    fit(cli, "spend", "--model tree")
    xerror = cli("printcp m --format csv").numbers("xerror")[-1]
    assert 1 - cli("evaluate m --format json").json["r2"] == pytest.approx(xerror)
    fit(cli, "spend", "--model tree --xval 0")
    assert "--holdout" in cli("evaluate m", status=2).err


def rows_of(targets, groups=None):
    return Dataset(
        np.empty((len(targets), 0)), targets * 1.0, np.arange(len(targets)), groups=groups
    )


@pytest.mark.parametrize(("n", "power"), [(200, 1), (20_000, 2)])
def test_the_threshold_is_steady_on_few_rows_and_mends_wrong_probabilities_on_many(n, power):
    rng, costs, ours, cheapest = np.random.default_rng(0), Costs(4, 1), [], []

    def regret(at):  # true chances are uniform, so the cost is a parabola about 0.2
        return 2.5 * (at ** (1 / power) - 0.2) ** 2

    for _ in range(20):
        chances = rng.random(n)
        truth, scores = rng.random(n) < chances, chances**power
        ours.append(regret(cheapest_threshold(scores, rows_of(truth), 1, costs)))
        order = np.argsort(scores)
        cheapest.append(regret(scores[order][np.where(truth, 4, -1)[order].cumsum().argmin()]))
    assert np.mean(ours) < (np.mean(cheapest) / 2 if power == 1 else regret(0.2) / 30)


@pytest.mark.parametrize("kind", KINDS)
def test_exports_carry_the_threshold(cli, store, test, kind):
    fit(cli, "churn", f"{kind} --cost 5,1")
    with closing(sqlite3.connect(":memory:")) as database:
        test.to_sql("data", database, index=False)
        found = pd.read_sql(cli("export m --to sql").out, database)
    assert found.prediction.equals(scored(cli).prediction)
    head = cli("export m --to json").json
    assert (head["positive"], head["threshold"]) == ("yes", store.load("m").model.task.threshold)


def test_segments_have_the_figures_of_their_rows(cli, test):
    fit(cli, "spend")
    rows = scored(cli, "--interval 0.8")
    rows["month"], rows["covered"] = rows.day.str[:7], rows.spend.between(rows.lower, rows.upper)
    rows["week"] = pd.to_datetime(rows.day).dt.to_period("W").dt.start_time.astype(str)
    for by, key in {"plan": "plan", "day": "month", "day:week": "week"}.items():
        table = cli(f"evaluate m test.csv --by {by} --interval 0.8 --format csv")
        assert table.numbers("mse") == sorted(table.numbers("mse"), reverse=True)
        assert sum(table.numbers("rows")) == len(rows)
        for found in table.rows:
            part = rows[rows[key] == found["segment"]]
            assert [float(found[name]) for name in ("rows", "mse", "bias", "coverage")] == (
                pytest.approx([
                    len(part),
                    metrics.mean_squared_error(part.spend, part.prediction),
                    (part.prediction - part.spend).mean(),
                    part.covered.mean(),
                ])
            )  # fmt: skip
            assert found["too_small"] == str(len(part) < 30).lower()
    for band in cli("evaluate m test.csv --by x --format csv").rows:
        low, high = map(float, band["segment"].strip("[]").split(","))
        assert int(band["rows"]) == rows.x.between(low, high).sum() == 40
    assert cli("evaluate m --by plan --format csv").rows[0]["segment"] == "c"
    assert "Did you mean 'plan'" in cli("evaluate m test.csv --by plna", status=2).err


def test_gaps_and_new_levels_are_segments_and_the_worst_rows_come_as_written(cli, test):
    fit(cli, "spend")
    test.loc[:9, "plan"], test.loc[10:14, "plan"], test.loc[3, "spend"] = None, "new\nline", None
    test.assign(row="r").to_csv("test.csv", index=False)
    table = cli("evaluate m test.csv --by plan --format csv")
    sizes = {row["segment"]: row["rows"] for row in table.rows}
    assert (sizes["(missing)"], sizes["new\nline"]) == ("9", "5")
    for _ in range(2):
        rows = scored(cli)
        worst = (rows.prediction - rows.spend).abs().nlargest(7).index
        table = cli("evaluate m test.csv --worst 7 --format csv")
        assert list(table.rows[0]) == ["row", "actual", "prediction", *test, "input_row"]
        assert table.numbers("row") == list(worst + 1)
        assert table.numbers("id") == list(test.id[worst])
        assert table.numbers("prediction") == pytest.approx(rows.prediction[worst])
        test.drop(columns="plan").assign(plan="a", row="r")[[*test, "row"]].to_csv(
            "test.csv", index=False
        )


@pytest.mark.parametrize("size", [1, 8])
def test_intervals_hold_the_true_figure_about_95_times_in_100(size):
    rng = np.random.default_rng(size)
    tasks = Regression("y"), Classification("y", ("a", "b"), (0.5, 0.5), 1)

    def evaluations(units):
        groups = np.repeat(np.arange(units), size)
        signal, noise = (
            rng.normal(size=units)[groups] + rng.normal(0, 0.3, len(groups)) for _ in "ab"
        )
        chances = stats.norm.cdf(signal)
        cases = (signal + noise, signal[:, None]), (signal > noise, np.c_[1 - chances, chances])
        for task, (truth, scores) in zip(tasks, cases, strict=True):
            yield Evaluation(
                task, rows_of(truth, groups if size > 1 else None), task.decide(scores)
            )

    truth = {k: x for each in evaluations(200_000 // size) for k, x in each.metrics.items()}
    held = pd.DataFrame(
        {
            name: low <= truth[name] <= high
            for each in evaluations(150)
            for name, (low, high) in each.intervals.items()
        }
        for _ in range(250)
    ).mean()
    assert set(held.index) == {"mse", "rmse", "mae", "r2", "error", "auc", "log_loss"}
    assert held.between(0.9, 0.99).all(), held


def test_coefficients_are_listed_on_request(cli, test):
    fit(cli, "spend")
    assert "Linear model" not in cli("evaluate m test.csv --baseline").out
    assert "Linear model" in cli("evaluate m test.csv --coefficients").out


@pytest.mark.parametrize(
    ("target", "options", "ending"),
    [("churn", "--proba", "csv"), ("spend", "--interval 0.8", "parquet"), ("churn", "", "csv.gz")],
)
def test_late_labels_give_the_figures_of_the_rows_that_match(cli, test, target, options, ending):
    fit(cli, target)
    cli(f"predict m test.csv --keep id,plan --prefix p_ -o log.{ending}", options)
    known = test.sample(300, random_state=0)
    known.to_csv("known.csv", index=False)
    strangers = known.head(7).assign(id=np.arange(7.0))  # which also makes every id end in .0
    pd.concat([known, strangers])[["id", target]].to_csv("labels.csv", index=False)
    late = f"evaluate m labels.csv --scores log.{ending} --on id --prefix p_"
    direct = f"evaluate m known.csv {options.replace('--proba', '')}"
    found, expected = (cli(command, "--format json").json for command in (late, direct))
    assert [found.pop(f"unmatched{part}") for part in ("", "_labels", "_scores")] == [107, 7, 100]
    assert found | {"measured_on": "data"} == {name: expected[name] for name in found}
    assert (found.keys() == expected.keys(), "auc" in found) == (
        bool(options),
        options == "--proba",
    )
    if options:
        assert (
            cli(late, "--by plan").out.split("By")[1] == cli(direct, "--by plan").out.split("By")[1]
        )


def test_late_labels_refuse_keys_that_repeat_or_never_match(cli, test):
    fit(cli, "churn")
    cli("predict m test.csv --keep id,day,plan -o log.csv")
    late = "evaluate m labels.csv --scores log.csv --on"
    pd.concat([test, test.head(1)]).to_csv("labels.csv", index=False)
    assert "second time at line 402 of labels.csv" in cli(late, "id", status=1).err
    test.drop_duplicates("day").to_csv("labels.csv", index=False)
    assert "of log.csv" in cli(late, "day", status=1).err
    assert cli(late, "day,id --format json").json["rows"] == test.day.nunique()
    write("labels.csv", "id,churn\nx7,yes\n")
    assert "No key" in cli(late, "id", status=1).err


def test_counts_are_measured_as_counts_from_a_file_or_a_log(cli, test):
    for name in ("train", "test"):
        rows, rng = pd.read_csv(f"{name}.csv"), np.random.default_rng(len(name))
        rows["years"] = rng.uniform(0.2, 3, len(rows))
        rows["claims"] = rng.poisson(rows.years * np.exp(rows.x / 2))
        rows.to_csv(f"{name}.csv", index=False)
    fit(cli, "claims", "--trees 30 --task poisson --exposure years")
    fit(cli, "claims", "--trees 30 --min-bucket 30", "plain")
    theirs, rows = scored(cli, model="plain").prediction, scored(cli)
    deviance = metrics.mean_poisson_deviance(rows.claims, rows.prediction)
    found = cli("evaluate m test.csv --against plain --format json").json
    assert found["difference"] == pytest.approx(
        deviance - metrics.mean_poisson_deviance(rows.claims, theirs)
    )
    assert found["deviance_low"] < deviance < found["deviance_high"]
    rows[["id", "claims"]].to_csv("labels.csv", index=False)
    late = cli("evaluate m labels.csv --scores scored.csv --on id --by plan --format json").json
    assert late["overall"]["deviance"] == pytest.approx(deviance)
    part = rows[rows.plan == late["rows"][0]["segment"]]
    assert late["rows"][0]["bias"] == pytest.approx((part.prediction - part.claims).mean())
    (worst,) = cli("evaluate m test.csv --worst 1 --format csv").rows
    assert float(worst["actual"]) == float(worst["claims"])


def test_lines_dropped_unasked_are_reported_and_harmless_ones_are_not(cli, test):
    fit(cli, "spend")
    text = test.to_csv(index=False)
    write("twice.csv", text + text)
    write("titled.csv", f"Monthly extract\n\n{text}\n\n")
    model = forestcli.load("m")
    for command in ("predict", "evaluate"):
        assert "Skipped 1 repeated header line" in cli(command, "m twice.csv").err
        assert cli(command, "m twice.csv --quiet").err == cli(command, "m titled.csv").err == ""
        with pytest.warns(forestcli.ForestWarning, match="Skipped 1 repeated header"):
            getattr(model, command)("twice.csv")
    with pytest.warns(forestcli.ForestWarning, match="Skipped 1 repeated header"):
        forestcli.fit("twice.csv", "spend", trees=2, features="x")
