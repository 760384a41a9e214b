"""Imports, against the answers of the libraries that fitted them."""

import bz2
import gzip
import json
import os
import pickle
import runpy
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from support import WORKERS, mixed

import forestcli
from forestcli.explain.contributions import shap_values

STORED = Path(__file__).parents[1] / "stored/imports"
COMPARE = runpy.run_path(str(STORED / "compare.py"))
CASES = [
    pytest.param(archive.stem, file, case, id=f"{archive.stem}-{file}")
    for archive in sorted(STORED.glob("*.zip"))
    for file, case in COMPARE["cases_in"](archive).items()
]
ESTIMATORS = [
    ensemble.RandomForestRegressor(50, oob_score=True, random_state=np.random.RandomState(0)),
    ensemble.RandomForestClassifier(
        25, oob_score=True, min_samples_leaf=3, class_weight="balanced", random_state=0
    ),
    ensemble.ExtraTreesRegressor(5, random_state=0),
    ensemble.ExtraTreesClassifier(5, max_leaf_nodes=20, random_state=0),
    tree.DecisionTreeRegressor(random_state=0),
    tree.DecisionTreeClassifier(max_depth=5, random_state=0),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_an_import_predicts_and_explains_as_the_original(cli, store, estimator):
    import shap

    classify = "Classifier" in type(estimator).__name__
    data = mixed(0, 150, 3 * classify).data
    frame = pd.DataFrame(data.values, columns=list("abcde"))
    y = np.array([10, 2, 7])[data.labels] if classify else data.targets
    estimator.fit(frame, y)
    frame.assign(y=y).iloc[:, ::-1].to_csv("train.csv", index=False)
    if classify:
        Path("saved.joblib").write_bytes(pickle.dumps(estimator))
    else:
        joblib.dump(estimator, "saved.joblib", compress=3)
    cli("import saved.joblib --data train.csv --target y --name m")
    model = store.load("m").model

    first = getattr(estimator, "estimators_", [estimator])[0].tree_
    probes = [data.values]
    for node in np.flatnonzero((first.feature >= 0) & np.isfinite(first.threshold)):
        rounded = np.float32(first.threshold[node])
        halfway = [
            (float(rounded) + float(np.nextafter(rounded, np.float32(end)))) / 2
            for end in (-99, 99)
        ]
        for value in (
            near
            for at in (first.threshold[node], *halfway)
            for near in (at, *np.nextafter(at, [-99, 99]))
        ):
            probes.append(np.where(np.arange(5) == first.feature[node], value, data.values[::10]))
    x = pd.DataFrame(np.concatenate(probes), columns=frame.columns)
    found = model.predict(np.ascontiguousarray(x), WORKERS)
    np.testing.assert_allclose(
        found.scores,
        estimator.predict_proba(x) if classify else estimator.predict(x)[:, None],
        rtol=0,
        atol=1e-12,
    )
    if classify:
        assert [row["prediction"] for row in cli("predict m train.csv").rows] == list(
            map(str, estimator.predict(frame))
        )

    theirs = (
        shap.TreeExplainer(estimator).shap_values(frame, check_additivity=False).reshape(150, 5, -1)
    )
    ours = shap_values(model.predictor.additive, data.values, range(model.trees.n_outputs))[
        :, :, 1:
    ]
    np.testing.assert_allclose(ours.transpose(0, 2, 1), theirs, atol=1e-9)
    if getattr(estimator, "oob_score", False):
        assert 1 - model.oob.loss / (
            1 if classify else model.origin.baseline_loss
        ) == pytest.approx(estimator.oob_score_)
        frame.assign(y=y)[::-1].to_csv("reversed.csv", index=False)
        assert "no OOB error" in cli("import saved.joblib --data reversed.csv --target y").out
    trees = getattr(estimator, "estimators_", [estimator])
    assert cli("summary m --format json").json["nodes"] == sum(t.tree_.node_count for t in trees)
    for command in ("importance", "pdp", "interact"):
        assert {row["feature"] for row in cli(command, "m --format csv").rows} == set("abcde")
    assert sum(cli("rules m --format csv").numbers("freq")) == pytest.approx(1)
    assert cli("printcp m --format csv").numbers("rel_error")[0] == pytest.approx(1, abs=0.1)
    assert len(cli("export m --to json").json["trees"]) == len(trees)
    cli("prune m --splits 3 --name small")
    assert (store.load("small").model.trees.sizes // 2).mean() <= 3


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imports")
    for archive in STORED.glob("*.zip"):
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(folder / archive.stem)
    return folder


@pytest.fixture
def refusal(cli, store, saved):
    """Of the file m."""

    def message(target="number"):
        train = saved / "newest/raw-train.csv"
        err = cli("import m --target", target, "--data", train, status=1).err
        assert store.names() == []
        return err

    return message


@pytest.mark.parametrize(("versions", "file", "case"), CASES)
def test_files_give_their_libraries_scores_and_shap_values(saved, versions, file, case):
    found = COMPARE["differences"](saved / versions, file, case)
    assert max(found.values()) < (1e-6 if "xgb" in file else 1e-13)


@pytest.mark.parametrize("versions", ["oldest", "middle", "newest"])
def test_weighted_forests_keep_their_bags_counts_and_settings(saved, versions):
    def imported(file, target):
        return COMPARE["imported"](saved / versions, file, {"rows": "raw", "target": target}).model

    balanced = imported("forest-search.pkl", "two")
    assert balanced.oob.rows > 200
    assert balanced.predictor.settings.min_bucket == 3
    assert balanced.predictor.settings.sample_fraction == 0.8
    heavy = imported("forest-weighted.joblib", "number")
    assert heavy.oob.rows > 200
    assert 0 < heavy.trees.counts.min() < heavy.trees.counts.max() <= 300


@pytest.mark.parametrize(
    ("file", "target"), [("xgb-dense-pipeline.joblib", "two"), ("lgb-count.txt", "count")]
)
def test_every_command_works_on_a_boosted_import(cli, saved, file, target):
    train = saved / "newest/raw-train.csv"
    shown = cli("import", saved / "newest" / file, "--name m --target", target, "--data", train)
    assert "no OOF error" in shown.out
    raw = {"age", "plan", "net calls", "town", "active"}
    for command in ("importance", "pdp", "interact"):
        assert {row["feature"] for row in cli(command, "m --format csv").rows} == raw
    assert "--data" in cli("importance m").out
    for command in (["importance", "m", "--data", train], "printcp m"):
        told = cli(command)
        assert "so optimistic" in " ".join(told.out.split()) or "are training rows" in told.err
    assert (cli("show m --format json").json["task"] == "poisson") == (target == "count")
    assert "training rows" in cli("evaluate m", train).err
    for command in ("summary m", "rules m --max-len 1", "export m --to sql"):
        cli(command)
    cli("explain m", train, "--method shap --row 1")
    cli("prune m --trees 2")
    cli("predict m-pruned", train)


def test_what_a_file_does_not_name_is_said_and_nothing_else(cli, saved):
    def warnings(versions, file, target):
        folder = saved / versions
        return cli(
            "import", folder / file, "--target", target, "--data", folder / "raw-train.csv"
        ).err

    assert "no names for the levels of 'plan'" in warnings("middle", "xgb-forest.joblib", "three")
    assert "they are 'no', 'yes'" in warnings("newest", "xgb-two.ubj", "two")
    for file in ("xgb-dart.json", "lgb-number.txt", "boosting-number.joblib"):
        assert "warning" not in warnings("newest", file, "number")


@pytest.mark.parametrize("versions", ["oldest", "middle"])
@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("xgb-number.json", "number"),
        ("xgb-two.ubj", "two"),
        ("xgb-three.joblib", "three"),
        ("xgb-count.pkl", "count"),
    ],
)
def test_a_guess_at_the_order_of_levels_is_proven_or_refused(cli, saved, versions, file, target):
    folder = saved / versions
    command = "import", folder / file, "--target", target, "--data"
    assert "levels" not in cli(*command, folder / "raw-train.csv").err
    Path("other.csv").write_text((folder / "raw-train.csv").read_text().replace("basic", "zero"))
    assert "not number them in sorted order" in cli(*command, "other.csv", status=1).err
    frame = pd.read_csv("other.csv").astype({"town": "category"})
    frame["plan"] = pd.Categorical(frame.plan, ["zero", "plus", "pro", "very rare"])
    if target in ("two", "three"):
        frame[target] = frame[target].astype("category").cat.codes
    schema = forestcli.import_model(folder / file, frame, target).model.schema
    assert schema.features[1].levels == ("zero", "plus", "pro", "very rare")


def customers(n=200):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.choice([-999, 20, 31.5, 47, 60], n),
            "city": rng.choice([f" c{i}" for i in range(80)], n),
            "grade": rng.choice([1, 2, 30], n),
            "plan": rng.choice(["a", "b", "None"], n),
            "id": np.arange(n),
        }
    )
    frame["y"] = frame.age.clip(0) / 20 + (frame.city < " c4") + (frame.grade == 2) + rng.random(n)
    frame["y"] += 2 * (frame.plan == "None")
    frame.to_csv("train.csv", index=False)
    return pd.read_csv("train.csv")  # where None is a gap


@pytest.mark.parametrize(
    "encoder", [pre.OneHotEncoder(), pre.OrdinalEncoder(), pre.TargetEncoder()]
)
def test_a_live_pipeline_reads_raw_rows(encoder):
    frame = customers()
    numbers = make_pipeline(
        SimpleImputer(missing_values=-999, add_indicator=True), pre.MaxAbsScaler()
    )
    steps = make_column_transformer(
        (numbers, ["age"]), (encoder, ["city", "grade", "plan"]), sparse_threshold=0
    )
    model = make_pipeline(steps, ensemble.RandomForestRegressor(5, random_state=0))
    model.fit(frame.drop(columns="y"), frame.y)
    for data in (frame, "train.csv"):
        ours = forestcli.convert(model, data, target="y")
        assert ours.features == ["age", "city", "grade", "plan"]
        np.testing.assert_allclose(ours.predict(data)["prediction"], model.predict(frame))


def test_dummies_and_classes_with_spaces_are_read_as_they_were_written(cli):
    frame = customers()
    x, y = pd.get_dummies(frame[["age", "plan"]]), np.where(frame.y > 3, " >50K", " <=50K")
    model = ensemble.RandomForestClassifier(5, random_state=0).fit(x, y)
    joblib.dump(model, "m")
    x.assign(y=y).to_csv("dummies.csv", index=False)
    cli("import m --data dummies.csv --target y --name own")
    frame.assign(y=y).to_csv("raw.csv", index=False)
    cli("import m --data raw.csv --target y --name raw")
    for arguments in ("own dummies.csv", "raw raw.csv"):
        found = cli("predict", arguments, "--proba").numbers("prob_>50K")
        np.testing.assert_allclose(found, model.predict_proba(x)[:, 1])
    assert forestcli.load("raw").features == ["age", "plan"]


@pytest.mark.parametrize("names", [["good", "bad"], ["low", "middle", "high"]])
def test_numbered_classes_get_their_own_names_in_any_order(names):
    frame = customers()
    numbers = pd.qcut(frame.y, len(names), labels=False)
    model = ensemble.GradientBoostingClassifier(n_estimators=3).fit(
        frame[["age", "grade"]], numbers
    )
    assert forestcli.convert(model, frame.assign(y=np.array(names)[numbers]), "y").classes == names


class OwnStep(pre.StandardScaler):
    pass


def ending_in_a_tree(step):
    x = pd.DataFrame({"age": [1.0, 2, 3], "net calls": [3.0, 1, 1]})
    return make_pipeline(step, tree.DecisionTreeRegressor()).fit(x, [1, 2, 3])


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        (LinearRegression(), "LinearRegression"),
        (ending_in_a_tree(PCA()), "PCA"),
        (ending_in_a_tree(pre.FunctionTransformer(np.log)), "numpy.log"),
        (make_pipeline(tree.DecisionTreeRegressor()), "not been fitted"),
        (tree.DecisionTreeRegressor().fit([[1], [2]], [[1, 2], [3, 4]]), "several targets"),
        (tree.DecisionTreeRegressor().fit([[1], [2]], [1, 2]), "--features"),
        ({"a": 1}, "holds a dict"),
        (print, "builtins.print"),
    ],
)
def test_other_objects_are_refused_by_name(refusal, thing, words):
    joblib.dump(thing, "m")
    assert words in refusal()


@pytest.mark.parametrize(
    ("step", "words"), [(OwnStep(), "OwnStep"), (pre.FunctionTransformer(lambda x: x), "lambda")]
)
def test_a_live_model_with_code_of_its_own_is_refused(saved, step, words):
    with pytest.raises(forestcli.InputError, match=words):
        forestcli.convert(ending_in_a_tree(step), saved / "newest/raw-train.csv", target="number")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (gzip.compress(b"X\n\0\0\0\3"), ".rds"),
        (bz2.compress(b"RDX3\nX\n"), ".RData"),
        (b"CBM1....", "CatBoost"),
        (b"binf....", "old binary"),
        (b'{"tree_info": []}', "JSON dump"),
        (b"a,b\n1,2\n", "not a pickle"),
        (b"", "not a pickle"),
        ("refused-linear_tree.txt", "linear trees"),
        ("refused-custom.txt", "objective custom"),
        ("refused-gblinear.json", "gblinear"),
    ],
)
def test_other_files_are_refused_by_name(refusal, saved, content, words):
    is_stored = isinstance(content, str)
    Path("m").write_bytes((saved / "newest" / content).read_bytes() if is_stored else content)
    assert words in refusal()


@pytest.mark.parametrize("file", ["xgb-two.ubj", "xgb-dart.json", "lgb-dart.txt", "xgb-count.pkl"])
def test_a_file_that_is_cut_short_is_refused(refusal, saved, file):
    whole = (saved / "newest" / file).read_bytes()
    for share in (0.1, 0.5, 0.9):
        Path("m").write_bytes(whole[: int(share * len(whole))])
        assert "cut short" in refusal()


def test_a_field_that_we_do_not_know_is_refused(refusal, saved):
    document = json.loads((saved / "newest/xgb-number.json").read_text())
    document["learner"]["gradient_booster"]["model"]["trees"][2]["oblique"] = []
    Path("m").write_text(json.dumps(document))
    assert "'oblique'" in refusal()
    text = (saved / "newest/lgb-number.txt").read_text()
    Path("m").write_text(text.replace("shrinkage=", "oblique=1\nshrinkage="))
    assert "'oblique'" in refusal()
    model = ending_in_a_tree(pre.StandardScaler())
    model[0].oblique_ = True
    version = model[0].__getstate__()["_sklearn_version"].encode()
    Path("m").write_bytes(pickle.dumps(model).replace(version, b"9" + version[1:]))
    assert "'oblique_'" in refusal()


def test_nothing_in_a_file_runs(refusal):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    for thing in (MakesAFolder(), np.array([MakesAFolder()])):
        joblib.dump(thing, "m")
        refusal()
    assert not Path("made").exists()
