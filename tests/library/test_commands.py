"""Python gives what the command gives, and each option does what it says."""

import io
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.tree import DecisionTreeRegressor
from support import AIR, CHURN, IRIS

import forestcli

pytestmark = pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")

FITS = {
    "classes": (CHURN, "churned", "--trees 4 --holdout 0.7", {"trees": 4, "holdout": 0.7}),
    "numbers": (AIR, "Ozone", "--trees 4 --seed 3", {"trees": 4, "seed": 3}),
    "tree": (IRIS, "Species", "--model tree", {"model": "tree"}),
}


def both(cli, kind):
    """The command stores it as m; Python fits it to a frame, and stores it elsewhere as m."""
    path, target, words, options = FITS[kind]
    cli("fit", path, f"--target {target} --name m", words)
    return forestcli.fit(pl.read_csv(path, null_values="NA"), target, **options).save(
        "m", store="other"
    )


def frame_of(text, like):
    return pl.read_csv(io.StringIO(text), schema=like.schema)


@pytest.mark.parametrize("kind", FITS)
def test_every_result_is_the_commands(cli, kind):
    model, path = both(cli, kind), FITS[kind][0]
    frame, (a, b) = pd.read_csv(path), model.features[2:4]
    for words, result in [
        (["show", "m"], model.show()),
        (["summary", "m"], model.summary()),
        (["printcp", "m"], model.printcp()),
        (["importance", "m"], model.importance()),
        (["importance", "m", "--data", path], model.importance(frame)),
        (["pdp", "m", a, b], model.pdp(a, b)),
        (["pdp", "m", a, b, "--pair"], model.pdp([a, b], pair=True)),
        (["interact", "m", "--top", 3], model.interact(top=3)),
        (["explain", "m", path, "--row", 2], model.explain(path, row=2)),
        (["rules", "m"], model.rules()),
        (["evaluate", "m", path], model.evaluate(frame)),
    ]:
        assert result.to_csv() == cli(words, "--format csv").out, words
        found = result.to_polars()
        assert_frame_equal(found, frame_of(result.to_csv(), found), check_exact=True)
        assert str(result).split()[:5] == cli(words).out.split()[:5], words
        assert str(result).split()[0].strip(":") in result._repr_html_(), words
    assert model.importance().to_dict() == cli("importance m --format json").json


@pytest.mark.parametrize("kind", FITS)
def test_predictions_exports_and_derived_models_are_the_commands(cli, kind):
    model, path = both(cli, kind), FITS[kind][0]
    words, options = ("--proba", {"proba": True})
    if kind == "numbers":
        words, options = "--interval 0.8", {"interval": 0.8}
    found = model.predict(path, reasons=2, **options)
    cli("predict m", path, "--bare --reasons 2 -o scores.parquet", words)
    assert_frame_equal(found, pl.read_parquet("scores.parquet"), check_exact=True)
    model.predict_to("scores.csv", path)
    assert Path("scores.csv").read_text() == cli("predict m", path).out
    for to in ("sql", "json"):
        assert model.export(to) == cli(f"export m --to {to}").out
    cli("prune m --splits 1 --name small")
    cli("rules m --save list")
    for name, derived in {"small": model.prune(splits=1), "list": model.rule_list()}.items():
        assert derived.predict(path).equals(forestcli.load(name).predict(path))
        assert not derived.predict(path).equals(model.predict(path)) or kind == "tree"


def test_reports_imports_dry_runs_and_listings_are_the_commands(cli):
    model = both(cli, "tree")
    cli("report m -o page.html")
    assert model.report() == Path("page.html").read_text()
    dry = cli("fit", CHURN, "--target churned --dry-run --format csv")
    assert forestcli.dry_run(CHURN, "churned").to_csv() == dry.out
    frame = pd.read_csv(AIR)
    joblib.dump(DecisionTreeRegressor().fit(frame[["Wind", "Day"]], frame["Temp"]), "t.joblib")
    cli("import t.joblib --target Temp --name t --data", AIR)
    imported = forestcli.import_model("t.joblib", frame, "Temp")
    assert imported.predict(frame)["prediction"].to_list() == cli("predict t", AIR).numbers(
        "prediction"
    )
    assert forestcli.models().list().to_csv() == cli("models list --format csv").out


def test_importance_on_data_measures_that_data(cli):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 400))
    pl.DataFrame({"a": a, "b": b, "y": a + b}).write_csv("t.csv")
    pl.DataFrame({"a": a, "b": 0.5, "y": a + 0.5}).write_csv("flat.csv")
    cli("fit t.csv --target y --trees 20")
    assert min(cli("importance t --format csv").numbers("importance")) > 1
    found = cli("importance t --data flat.csv --format csv").numbers("importance")
    assert found == [pytest.approx(2, rel=0.3), pytest.approx(0, abs=1e-12)]


def test_class_and_positive_choose_the_class_that_is_spoken_of(cli):
    for positive in ("yes", "no"):
        cli("fit", CHURN, f"--target churned --trees 5 --positive {positive} --name {positive}")
    yes, no = (cli(f"pdp {name} logins --format csv") for name in ("yes", "no"))
    assert {row["class"] for row in no.rows} == {"no"}
    assert np.add(yes.numbers("prediction"), no.numbers("prediction")) == pytest.approx(1)
    assert cli("pdp yes logins --class no --format csv").out == no.out
    for command in (["explain", "yes", CHURN, "--row", 1], ["interact", "yes", "--top", 2]):
        assert {row["class"] for row in cli(command, "--class no --format csv").rows} == {"no"}


def test_grid_points_top_and_scale(cli):
    model, frame = both(cli, "classes"), pl.read_csv(CHURN)
    chances = [
        model.predict(frame.with_columns(logins=pl.lit(x)), proba=True)["prob_yes"] for x in (1, 9)
    ]
    words = ["pdp", "m", "logins", "--grid", "1,9", "--data", CHURN, "--format", "csv"]
    assert cli(words).numbers("value") == [1, 9]
    assert cli(words).numbers("prediction") == pytest.approx([p.mean() for p in chances])
    assert model.pdp("logins", grid=[1, 9], data=frame).to_csv() == cli(words).out
    assert len(cli("pdp m monthly_fee --points 4 --format csv").rows) == 4
    for command in ("pdp", "interact"):
        assert len({row["feature"] for row in cli(command, "m --top 2 --format csv").rows}) == 2

    # With one row, and no probability of 0 or 1, the centred logit is half the log odds.
    smooth = forestcli.fit(frame, "churned", trees=20, min_bucket=100).save("smooth")
    frame[:1].write_csv("one.csv")
    p = smooth.predict(frame[:1].with_columns(logins=1), proba=True)["prob_yes"][0]
    found = cli("pdp smooth logins --grid 1,9 --scale logit --data one.csv --format csv")
    assert found.numbers("prediction")[0] == pytest.approx(np.log(p / (1 - p)) / 2)


def test_no_keep_data_stores_no_rows(cli, store):
    cli("fit", AIR, "--target Ozone --trees 5 --no-keep-data --name bare")
    cli("fit", AIR, "--target Ozone --trees 5 --name full")
    assert not store.resolve("bare").data_path.exists()
    assert cli("predict bare", AIR).out == cli("predict full", AIR).out
    for model in (forestcli.load("bare"), forestcli.fit(AIR, "Ozone", trees=5, no_keep_data=True)):
        with pytest.raises(forestcli.StoreError, match="Pass `data`"):
            model.pdp("Temp")


def test_only_force_deletes_a_tagged_version(cli, store):
    model, models = forestcli.fit(AIR, "Ozone", trees=2), forestcli.models()
    for name in ("a", "b"):
        models.tag(model.save(name).label, "prod")
    assert "--force" in cli("models rm a@1", status=1).err
    with pytest.raises(forestcli.StoreError, match="`force`"):
        models.rm("b@1")
    assert store.names() == ["a", "b"]
    cli("models rm a@1 --force")
    assert models.rm("b@1", force=True) == ["b@1"]
    assert models.list().to_polars().is_empty()
