"""The scikit-learn engine and estimators, and the metrics against scikit-learn's own."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import AIR, CHURN, forest, friedman, mixed, write, write_rows

import forestcli
from forestcli import BoostClassifier, BoostRegressor, ForestClassifier, ForestRegressor


@pytest.mark.parametrize(("n_classes", "weighted"), [(0, False), (2, True), (3, False)])
def test_the_sklearn_engine_does_about_as_well(n_classes, weighted):
    rows = mixed(0, 600, n_classes, weighted)
    native, theirs = (forest(rows, trees=40, engine=engine)[0] for engine in ("native", "sklearn"))
    assert theirs.oob.loss == pytest.approx(native.oob.loss, rel=0.25)
    model, _ = forest(rows, trees=1, engine="sklearn", sample_fraction=1, replace=False)
    leaves = ~model.trees.is_split
    assert (
        np.bincount(model.trees.final_nodes(0, rows.data.values))[leaves]
        == model.trees.counts[leaves]
    ).all()


BOOTSTRAP = {
    "check_sample_weight_equivalence_on_dense_data": (
        "a weight of 2 and a repeated row are drawn into bags differently"
    )
}


@parametrize_with_checks(
    [
        ForestRegressor(20),
        ForestClassifier(20),
        BoostRegressor(12, learning_rate=0.5),
        BoostClassifier(8, learning_rate=0.5),
    ],
    expected_failed_checks=lambda estimator: BOOTSTRAP,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_estimators_work_in_a_search_and_match_the_command(cli):
    x, y = friedman(300, 0)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), ForestRegressor(30)),
        {"forestregressor__max_depth": [1, None]},
        cv=3,
    )
    assert search.fit(x, y).best_params_ == {"forestregressor__max_depth": None}
    rows = mixed(0, 2000, 3)
    cli("fit", write_rows("data.csv", rows), "--target y --trees 10")
    fitted = ForestClassifier(10, categorical_features=[3, 4]).fit(
        rows.data.values, rows.data.labels
    )
    assert fitted.predict_proba(rows.data.values)[:, 0].tolist() == cli(
        "predict data data.csv --proba"
    ).numbers("prob_L000")


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({}, ""),
        (
            {"n_estimators": 5, "max_features": 2, "max_depth": 2},
            "--trees 5 --mtry 2 --max-depth 2",
        ),
    ],
)
def test_a_boosting_estimator_matches_the_command(cli, parameters, options):
    rows = mixed(0, 600, 2)
    cli("fit", write_rows("data.csv", rows), "--target y --model boost", options)
    fitted = BoostClassifier(categorical_features=[3, 4], **parameters)
    fitted.fit(rows.data.values, rows.data.labels)
    expected = cli("predict data data.csv --proba").numbers("prob_L000")
    assert fitted.predict_proba(rows.data.values)[:, 0].tolist() == expected
    right = fitted.oob_decision_function_.argmax(axis=1) == rows.data.labels
    assert fitted.oob_score_ == pytest.approx(right.mean())
    assert fitted.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("target", ["churned", "plan", "monthly_fee"])
def test_metrics_match_scikit_learn(cli, target):
    header, *lines = CHURN.read_text().splitlines()
    cli(
        "fit",
        write("train.csv", "\n".join([header, *lines[:400]])),
        f"--target {target} --trees 30 --max-depth 3",
    )
    outcome = cli(
        "evaluate train", write("test.csv", "\n".join([header, *lines[400:]])), "--format json"
    )
    cli("predict train test.csv -o scored.csv", "--proba" * (target != "monthly_fee"))
    scored = pd.read_csv("scored.csv")
    truth, guess, chances = scored[target], scored["prediction"], scored.filter(like="prob_")
    if target == "monthly_fee":
        expected = {
            "mse": metrics.mean_squared_error(truth, guess),
            "mae": metrics.mean_absolute_error(truth, guess),
            "r2": metrics.r2_score(truth, guess),
        }
    else:
        columns = [-1] if target == "churned" else [0, 1, 2]
        indicators, scores = pd.get_dummies(truth).iloc[:, columns], chances.iloc[:, columns]
        last = sorted(set(truth))[-1]
        expected = {
            "error": 1 - metrics.accuracy_score(truth, guess),
            "auc": metrics.roc_auc_score(indicators, scores),
            "average_precision": metrics.average_precision_score(indicators, scores),
            "log_loss": metrics.log_loss(truth, chances),
            f"recall_{last}": metrics.recall_score(truth == last, guess == last),
            f"precision_{last}": metrics.precision_score(truth == last, guess == last),
        }
        assert outcome.json["confusion"] == metrics.confusion_matrix(truth, guess).tolist()
    assert ({name: outcome.json[name] for name in expected}, outcome.err) == (
        pytest.approx(expected),
        "",
    )
    if target == "churned":
        flagged = scored["prob_yes"] >= 0.2
        assert outcome.json["thresholds"][3]["lift"] == pytest.approx(
            (truth[flagged] == "yes").mean() / (truth == "yes").mean()
        )
    assert "400 of these 600 rows are training rows" in cli("evaluate train", CHURN, "--plot").err


def test_the_linear_baseline_gives_the_figures_of_lm(cli):
    cli("fit", AIR, "--target Ozone --features Wind,Temp --model tree")
    found = cli("evaluate airquality", AIR, "--baseline --format json").json
    assert [found["linear_training_r2"], found["linear_adjusted_r2"]] == pytest.approx(
        [0.5687, 0.5611], abs=5e-5
    )
    figures = [
        term[name] for term in found["coefficients"] for name in ("coefficient", "std_error")
    ]
    assert figures == pytest.approx([-71.0332, 23.5780, -3.0555, 0.6633, 1.8402, 0.2500], abs=5e-5)


def test_the_logistic_baseline_is_nearly_unpenalised(cli):
    cli("fit", CHURN, "--target churned --features monthly_fee,support_calls --trees 3")
    found = [
        term["coefficient"]
        for term in cli("evaluate churn", CHURN, "--baseline --format json").json["coefficients"]
    ]
    frame = pd.read_csv(CHURN)
    theirs = LogisticRegression(C=np.inf, tol=1e-9).fit(
        frame[["monthly_fee", "support_calls"]], frame["churned"]
    )
    assert found == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], rel=0.01)


def test_a_gap_in_a_pandas_category_stays_a_gap():
    frame = pd.DataFrame({"a": [0] * 60, "b": pd.Categorical([1, 2, None] * 20)})
    model = ForestRegressor(20, max_features=2).fit(frame.astype(float), [0, 10, 10] * 20)
    assert model.predict(frame[:3]).tolist() == [0, 10, 10]


def customers(n=300):
    """Only the plan matters, and the first column is an identifier."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"C{i:05}" for i in range(n)],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D"),
            "town": rng.choice(["Ayr", "Ely", None], n),
            "active": rng.random(n) < 0.5,
            "plan": pd.Categorical(rng.choice(["basic", "plus", "pro"], n)),
            "age": rng.normal(40, 9, n),
        },
        index=rng.permutation(n),
    )
    fee = frame["plan"].cat.codes * 10 + rng.normal(size=n)
    return frame, fee.rename("fee")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_estimators_take_the_frames_of_fit(cli, library):
    X, y = customers()
    X.assign(fee=y).to_csv("t.csv", index=False)
    if library == "polars":
        both = pl.read_csv("t.csv", try_parse_dates=True)
        X, y = both.drop("fee"), both["fee"]
    fitted = ForestRegressor(30, max_features=4, min_node_size=5).fit(X, y)
    cli("fit t.csv --target fee --trees 30 --mtry 4 --min-node-size 5")
    assert fitted.predict(X).tolist() == cli("predict t t.csv").numbers("prediction")
    assert fitted.oob_prediction_.tolist() == cli("predict t --oob").numbers("prediction")
    shares = dict(zip(X.columns, fitted.feature_importances_, strict=True))
    assert (shares["id"], max(shares, key=shares.get)) == (0, "plan")
    fitted.model_.save("kept")
    assert cli("explain kept t.csv --format csv").out == cli("explain t t.csv --format csv").out
    assert cli("evaluate kept t.csv --format csv").out == cli("evaluate t t.csv --format csv").out
    assert pickle.loads(pickle.dumps(fitted)).predict(X).tolist() == fitted.predict(X).tolist()


@pytest.mark.filterwarnings("ignore:.*gives the target away")
def test_classes_and_rows_keep_their_places_when_some_have_no_weight():
    X, _ = customers()
    y = np.array(["a", "NA", "A"])[X["plan"].cat.codes]
    y[:5], weights = "B", np.where(np.arange(len(X)) < 9, 0, 2.0)
    fitted = ForestClassifier(40, max_features=1.0).fit(X, y, weights)
    assert fitted.model_.classes == fitted.classes_.tolist() == ["A", "B", "NA", "a"]
    assert np.isnan(fitted.oob_decision_function_[:9]).all()
    assert (fitted.classes_[fitted.oob_decision_function_[9:].argmax(axis=1)] == y[9:]).all()
    assert (fitted.predict(X)[9:] == y[9:]).all()


def test_a_frame_of_numbers_gives_its_names_to_the_model():
    X, y = customers()
    X = X[["active", "age"]].assign(fee=X["plan"].cat.codes)
    fitted = ForestRegressor(9, categorical_features=["fee"]).fit(X, y)
    model = forestcli.load(fitted.model_.save("kept").label)
    assert (model.features, model.model.task.target) == (["active", "age", "fee"], "fee_2")
    assert model.predict(X)["prediction"].to_list() == fitted.predict(X).tolist()


@pytest.mark.parametrize("columns", [["age"], ["age", "plan"]])
@pytest.mark.parametrize("weight", [-1, 1e300, 1e-300])
def test_weights_get_the_checks_of_the_command(columns, weight):
    X, y = customers(20)
    with pytest.raises(forestcli.InputError, match="'sample_weight' at row 20 is"):
        ForestRegressor(2).fit(X[columns], y, [1] * 19 + [weight])


def test_the_defaults_hold_on_a_large_table():
    x, y = friedman(30_000, 0)
    settings = ForestRegressor(2).fit(x, y).model_.model.predictor.settings
    assert (settings.trees, settings.mtry, settings.min_node_size) == (2, 3, 5)
