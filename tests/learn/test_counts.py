"""Counts and log targets, against simulations of known truth and scikit-learn."""

import sqlite3
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance
from support import installed, refused

import forestcli
from forestcli.errors import UsageError

KINDS = {"forest": {"trees": 40, "mtry": 2}, "boost": {}, "tree": {"cp": 0.002}}
each_kind = pytest.mark.parametrize("kind", KINDS)


def simulated(n, seed, base=-1.5):
    """Exposure falls as the rate rises, so counts alone point the wrong way."""
    rng = np.random.default_rng(seed)
    x, high = rng.random(n), rng.random(n) < 0.4
    truth = np.exp(base + 1.5 * x + 0.7 * high)
    years = rng.uniform(0.5, 2, n) * np.exp(1 - 2 * x)
    return pl.DataFrame(
        {
            "x": x,
            "zone": np.where(high, "a", "b"),
            "junk": rng.random(n),
            "years": years,
            "claims": rng.poisson(truth * years),
            "price": 1000 * truth * np.exp(rng.normal(0, 0.6, n)),
            "w": rng.integers(1, 4, n),
            "truth": truth,
        }
    )


TRAIN, TEST = simulated(3000, 0), simulated(3000, 1)


def fit_counts(kind, frame=TRAIN, **options):
    options = {"features": "x,zone,junk", "exposure": "years", **KINDS[kind], **options}
    return forestcli.fit(frame, "claims", model=kind, task="poisson", **options)


def fit_prices(kind, frame=TRAIN):
    options = {"features": "x,zone,junk", **KINDS[kind]}
    return forestcli.fit(frame, "price", model=kind, log_target=True, **options)


def figures(result):
    return dict(result.to_polars().rows())


def with_cell(column, row, value):
    cells = TRAIN[column].cast(float).scatter(row - 1, value)
    return TRAIN.with_columns(cells)


@each_kind
def test_counts_recover_the_rate_and_are_measured_as_in_scikit_learn(kind):
    model = fit_counts(kind, weights="w")
    found = model.predict(TEST, interval=0.9)
    rate, expected, claims = found["predicted_rate"], found["prediction"], TEST["claims"]
    assert expected.to_numpy() == pytest.approx((rate * TEST["years"]).to_numpy())
    assert (rate / TEST["truth"]).log().std() < 0.33  # the overall rate gives 0.55
    assert expected.sum() == pytest.approx((TEST["truth"] * TEST["years"]).sum(), rel=0.05)
    assert ((found["lower"] <= claims) & (claims <= found["upper"])).mean() >= 0.9
    assert (found["upper"] - found["lower"]).mean() < 3
    metrics = figures(model.evaluate(TEST))
    theirs = mean_poisson_deviance(claims, expected, sample_weight=TEST["w"])
    assert metrics["deviance"] == pytest.approx(theirs)
    exposed = TEST["w"] * TEST["years"]
    theirs = d2_tweedie_score(claims / TEST["years"], rate, sample_weight=exposed, power=1)
    assert metrics["d2"] == pytest.approx(theirs)


@pytest.mark.parametrize("kind", ["forest", "boost"])
def test_out_of_bag_figures_are_those_of_the_out_of_bag_predictions(kind):
    model = fit_counts(kind)
    found = model.predict(oob=True, keep="claims")
    assert found["claims"].to_list() == TRAIN["claims"].to_list()
    theirs = mean_poisson_deviance(found["claims"], found["prediction"])
    assert figures(model.show())["oob_deviance"] == pytest.approx(theirs)
    model = fit_prices(kind)
    errors = model.predict(oob=True)["prediction"] - TRAIN["price"]
    assert figures(model.show())["oob_mse"] == pytest.approx((errors**2).mean())


def test_rare_events_beat_the_overall_rate_and_no_rate_is_zero():
    train, test = simulated(6000, 2, base=-4), simulated(6000, 3, base=-4)
    assert figures(fit_counts("forest", train).evaluate(test))["d2"] > 0
    deep = fit_counts("forest", train, min_bucket=1, trees=3)
    assert deep.predict(test)["predicted_rate"].min() > 0


@pytest.mark.parametrize("dispersion", [0.2, 1])
def test_intervals_widen_with_overdispersion(dispersion):
    def spread(seed):
        frame, rng = simulated(3000, seed, base=3), np.random.default_rng(seed + 10)
        means = frame["truth"] * frame["years"] * rng.gamma(1 / dispersion, dispersion, 3000)
        return frame.with_columns(claims=rng.poisson(means))

    test = spread(5)
    found = fit_counts("boost", spread(4)).predict(test, interval=0.9)
    covered = (found["lower"] <= test["claims"]) & (test["claims"] <= found["upper"])
    assert 0.88 < covered.mean() < 0.94


def test_the_baseline_is_a_poisson_regression():
    def design(frame):
        return frame.select("x", pl.col("zone") == "b", "junk").to_numpy()

    theirs = PoissonRegressor(alpha=0, tol=1e-10, max_iter=1000)
    theirs.fit(design(TRAIN), TRAIN["claims"] / TRAIN["years"], TRAIN["years"])
    deviance = mean_poisson_deviance(TEST["claims"], theirs.predict(design(TEST)) * TEST["years"])
    ours = figures(fit_counts("tree").evaluate(TEST, baseline=True))
    assert ours["linear_deviance"] == pytest.approx(deviance, rel=1e-5)


def test_a_weight_is_as_good_as_copies_of_the_row():
    rows = TRAIN.head(300)
    copies = rows[np.repeat(np.arange(300), rows["w"])]
    limits = {"min_split": 2, "min_bucket": 1, "max_depth": 3, "xval": 0, "group": "none"}
    weighted = fit_counts("tree", rows, weights="w", **limits).predict(TEST)["prediction"]
    copied = fit_counts("tree", copies, **limits).predict(TEST)["prediction"]
    assert weighted.to_numpy() == pytest.approx(copied.to_numpy())


def test_rows_without_exposure():
    model, row = fit_counts("tree"), {"x": 0.5, "zone": "a", "junk": 0.5}
    with refused("lacks 'years'.*1s to get the rates"):
        model.predict(row)
    ((prediction, rate),) = model.predict(row | {"years": 1}).rows()
    assert prediction == rate
    assert len(model.explain(row).to_polars()) and len(model.explain(row, similar=1).to_polars())
    found = model.predict([row | {"years": years} for years in (0, 2, None)])
    assert found["prediction"].to_list() == [0, 2 * rate, None]
    with refused("lacks 'years'"):
        model.evaluate(TEST.drop("years"))
    idle = TRAIN.head(5).with_columns(years=0.0, claims=pl.lit(0, pl.Int64))
    padded = fit_counts("tree", pl.concat([TRAIN, idle]))
    assert padded.predict(TEST).equals(model.predict(TEST))


def test_equal_counts_have_rates_to_learn_and_none_have_no_share_explained():
    rng = np.random.default_rng(0)
    waits = TRAIN.with_columns(claims=1, years=rng.exponential(1 / TRAIN["truth"].to_numpy()))
    model = fit_counts("tree", waits)
    assert (model.predict(TEST)["predicted_rate"] / TEST["truth"]).log().std() < 0.33
    assert "d2" not in figures(model.evaluate(TEST.with_columns(claims=0)))


def test_impossible_counts_and_exposures_are_named():
    event = int(np.argmax(TRAIN["claims"].to_numpy())) + 1
    model = fit_counts("tree")
    for frame, message in [
        (with_cell("claims", 7, -1), "'claims' is negative in row 7"),
        (with_cell("years", 7, -1), "'years' is negative or extreme in row 7"),
        (with_cell("years", 7, None), "'years' is missing or not a number in row 7"),
        (with_cell("years", event, 0), "'years' is 0, and yet the count is not"),
    ]:
        with refused(message):
            fit_counts("tree", frame)
        with refused(message):
            model.evaluate(frame)
    with pytest.warns(Warning, match="have fractions"):
        fit_counts("tree", with_cell("claims", 7, 0.5))
    with refused("--log-target is for regression", UsageError):
        fit_counts("tree", log_target=True)


@each_kind
def test_a_log_target_gives_the_median_in_its_own_units(kind):
    model = fit_prices(kind)
    found, price = model.predict(TEST, interval=0.9), TEST["price"]
    # The mean would be 1.2 times the median.
    assert (found["prediction"] / TEST["truth"]).median() == pytest.approx(1000, rel=0.05)
    assert 0.88 < ((found["lower"] <= price) & (price <= found["upper"])).mean() < 0.925
    mae = (found["prediction"] - price).abs().mean()
    assert figures(model.evaluate(TEST))["mae"] == pytest.approx(mae)
    contributions = model.explain(TEST, row=1, method="shap").to_polars()["contribution"]
    assert np.exp(contributions.sum()) == pytest.approx(found["prediction"][0])
    assert "log of price" in str(model.explain(TEST, row=1))
    curve = model.pdp("zone").to_polars()[:, -1]
    by_hand = model.predict(TRAIN.with_columns(zone=pl.lit("a")), allow_drift="zone")
    assert curve.max() == pytest.approx(by_hand["prediction"].mean(), rel=0.03)


@each_kind
def test_a_log_target_is_a_fit_to_the_logs(kind):
    logs = TRAIN.with_columns(np.log(TRAIN["price"]))
    plain = forestcli.fit(logs, "price", model=kind, features="x,zone,junk", **KINDS[kind])
    ours = fit_prices(kind).predict(TEST)["prediction"]
    assert ours.to_numpy() == pytest.approx(plain.predict(TEST)["prediction"].exp().to_numpy())


def test_a_log_target_must_be_positive():
    with refused("'price' is 0 or negative in row 9"):
        fit_prices("tree", with_cell("price", 9, 0))
    with refused("'price' is 0 or negative in row 9"):
        fit_prices("tree").evaluate(with_cell("price", 9, -5))


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("tree", "claims --exposure years"),
        ("boost", "claims --exposure years"),
        ("forest", "price --log-target"),
    ],
)
def test_every_command(cli, kind, target):
    TRAIN.head(300).write_csv("train.csv")
    test = TEST.head(50)
    test.write_csv("test.csv")
    size = "" if kind == "tree" else "--trees 10"
    report = cli(f"fit train.csv --features x,zone --target {target} --model {kind} --name m", size)
    assert "mean rate" in report.out + report.err or "median" in report.out + report.err
    for command in (
        "summary m",
        "printcp m",
        "prune m --splits 2" if kind != "boost" else "prune m",
        "evaluate m-pruned test.csv --baseline --plot",
        "interact m",
        "rules m",
        "rules m --segments",
        "report m -o report.html",
        "export m --to json",
    ):
        cli(command)
    assert all(rise > 0 for rise in cli("importance m --format csv").numbers("scaled"))
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(test.columns)})")
    database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * test.width)})", test.rows())
    query = cli("export m --to sql").out.rstrip("; \n")
    found = [value for (value,) in database.execute(f"SELECT prediction FROM ({query})")]
    assert found == pytest.approx(cli("predict m test.csv").numbers("prediction"))


def test_the_installed_command_fits_counts_without_an_exposure():
    TRAIN.head(300).write_csv(path := Path("train.csv"))
    options = ["--target", "claims", "--task", "poisson", "--features", "x,zone", "--trees", 20]
    done = installed("fit", path, *options)
    assert (done.returncode, b"OOB deviance" in done.stdout) == (0, True)
