"""Fit small models with the libraries that are installed, and record their own answers.

    python make.py NAME.zip                     the synthetic table, as in the archives here
    python make.py NAME.zip TABLE.csv TARGET    a real one, with larger models

It needs pandas, scikit-learn, XGBoost and LightGBM, and not forestcli.
"""

import json
import os
import pickle
import re
import sys
import tempfile
import warnings
import zipfile

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import sklearn
import xgboost as xgb
from sklearn import ensemble as en
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))
ROUNDS, DEPTH = (30, 6) if len(sys.argv) > 2 else (4, 3)


def synthetic(n=300):
    x = pd.DataFrame(
        {
            "age": rng.normal(40, 9, n).round(1),
            "plan": rng.choice(["basic", "plus", "pro", "very rare"], n, p=[0.4, 0.3, 0.28, 0.02]),
            "net calls": rng.integers(-2, 4, n).astype(float),
            "town": rng.choice(["Ayr", "Ely", "Rye", "Århus"], n),
            "active": rng.random(n) < 0.5,
        }
    )
    signal = x.age / 9 + 2 * (x.plan == "plus") + 2 * (x["net calls"] == 0) + x.active
    signal += 1.5 * x.town.isin(["Ely", "Århus"]) + rng.normal(0, 0.3, n)
    for name in ("age", "town"):
        gaps = rng.random(n) < 0.1
        x[name], signal = x[name].mask(gaps), signal + gaps
    return x, signal.round(2)


def probes(x, thresholds):
    """Training rows; then rows with a gap, an unseen level, or a value on or beside a threshold."""
    rows = [x.head(60)]
    for name in x.select_dtypes(exclude=bool):
        values = [np.nan, "never seen"]
        if name not in WORDS:
            seen = np.unique(x[name].dropna())
            cuts = [*seen, *(seen[1:] + seen[:-1]) / 2]
            cuts = [*rng.permutation(cuts)[:12], *rng.permutation(thresholds.get(name, []))[:12]]
            beside = np.nextafter(np.array(cuts)[:, None], [-np.inf, np.inf]).ravel()
            values = [np.nan, 0, -1e6, *cuts, *beside]
        values = [*values[:2] * 5, *values]
        rows.append(x.sample(len(values), replace=True, random_state=0).assign(**{name: values}))
    return pd.concat(rows, ignore_index=True)


def typed(frame):
    return frame.astype({name: x[name].astype("category").dtype for name in WORDS})


def coded(frame):
    return frame.assign(**{c: typed(frame)[c].cat.codes.replace(-1, np.nan) for c in WORDS}) * 1.0


def steps(numbers, words, sparse=0.0):
    parts = [("n", numbers, NUMBERS), ("w", words, WORDS)]
    return ColumnTransformer(parts, remainder="passthrough", sparse_threshold=sparse)


def one_hot(**options):
    return pre.OneHotEncoder(**{"handle_unknown": "ignore", **options})


def ordinal(**options):
    return pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, **options)


def record(file, model, target, form=typed, shap=None):
    """form turns raw rows into what the model takes. Only those that it codes lose their names."""
    rows = form(new)
    if isinstance(model, xgb.Booster):
        rows = xgb.DMatrix(rows, enable_categorical=True)
    if file.startswith("tree-"):  # apart from its forest, it can check nothing
        scores = model.predict(np.ascontiguousarray(rows, np.float32), check_input=False)
    else:
        scores = getattr(model, "predict_proba", model.predict)(rows)
    if file.endswith(".pkl"):
        with open(file, "wb") as out:
            pickle.dump(model, out, protocol=2)
    elif file.endswith(".joblib"):
        joblib.dump(model, file)
    else:
        getattr(model, "booster_", model).save_model(file)
    np.save(f"{file}.scores.npy", scores.reshape(len(new), -1))
    if shap:
        few = form(new[::8])
        if "xgb" in file:
            booster = model.get_booster() if hasattr(model, "get_booster") else model
            found = booster.predict(xgb.DMatrix(few, enable_categorical=True), pred_contribs=True)
        else:
            found = model.predict(few, pred_contrib=True)
        np.save(f"{file}.shap.npy", found.reshape(len(few), -1, x.shape[1] + 1))
    cases[file] = {"target": target, "rows": "coded" if form is coded else "raw"}


def fitted(file, model, target, form=typed, shap=False, **options):
    labels = y[target]
    if "xgb" in file and target in ("two", "three"):
        labels = labels.astype("category").cat.codes
    record(file, model.fit(form(x), labels, **options), target, form, shap)


def xgboost_cases():
    size = {"max_depth": DEPTH, "n_jobs": 1, "tree_method": "hist", "max_cat_to_onehot": 3}
    own = {"n_estimators": ROUNDS, "enable_categorical": True, **size}
    fitted("xgb-number.json", xgb.XGBRegressor(**own), "number", shap=True)
    fitted("xgb-two.ubj", xgb.XGBClassifier(**own), "two", shap=True)
    fitted("xgb-three.joblib", xgb.XGBClassifier(**own), "three", shap=True)
    fitted("xgb-count.pkl", xgb.XGBRegressor(objective="count:poisson", **own), "count", shap=True)
    fitted("xgb-dart.json", xgb.XGBRegressor(booster="dart", rate_drop=0.5, **own), "number")
    fitted("xgb-forest.joblib", xgb.XGBRFClassifier(**own), "three")
    fitted("xgb-zero.joblib", xgb.XGBRegressor(missing=0, **size, n_estimators=4), "number", coded)
    stopped = xgb.XGBRegressor(early_stopping_rounds=2, **own)
    fitted("xgb-stopped.joblib", stopped, "number", eval_set=[(typed(x), -y.number)], verbose=False)
    rows = xgb.DMatrix(typed(x), y.two == "yes", enable_categorical=True)
    both = xgb.train({"objective": "multi:softprob", "num_class": 2, **size}, rows, ROUNDS)
    record("xgb-softmax-of-two.pkl", both, "two")
    plain = {"n_estimators": ROUNDS, **size}
    scaled = make_pipeline(SimpleImputer(strategy="median"), pre.StandardScaler())
    for name, numbers, sparse in (("dense", scaled, 0), ("sparse", "passthrough", 1)):
        model = make_pipeline(steps(numbers, one_hot(), sparse), xgb.XGBClassifier(**plain))
        fitted(f"xgb-{name}-pipeline.joblib", model, "two", pd.DataFrame)


def lightgbm_cases():
    own = {"n_estimators": ROUNDS, "max_depth": DEPTH, "n_jobs": 1, "verbose": -1}
    own |= {"min_data_per_group": 5, "cat_smooth": 1, "min_child_samples": 5}
    fitted("lgb-number.txt", lgb.LGBMRegressor(**own), "number", shap=True)
    fitted("lgb-two.joblib", lgb.LGBMClassifier(sigmoid=0.7, **own), "two")
    fitted("lgb-three.pkl", lgb.LGBMClassifier(**own), "three", shap=True)
    fitted("lgb-count.txt", lgb.LGBMRegressor(objective="poisson", **own), "count", shap=True)
    fitted("lgb-zero.txt", lgb.LGBMRegressor(zero_as_missing=True, **own), "number", shap=True)
    forest = lgb.LGBMClassifier(boosting_type="rf", subsample=0.6, subsample_freq=1, **own)
    fitted("lgb-forest.txt", forest, "two")
    fitted("lgb-dart.txt", lgb.LGBMRegressor(boosting_type="dart", skip_drop=0, **own), "number")
    fitted("lgb-codes.txt", lgb.LGBMRegressor(**own), "number", coded, categorical_feature=WORDS)

    def ordered(frame):
        return typed(frame).assign(**{c: typed(frame)[c].cat.as_ordered() for c in WORDS[:1]})

    fitted("lgb-ordered.txt", lgb.LGBMRegressor(**own), "number", ordered)
    model = make_pipeline(steps(pre.MinMaxScaler(), ordinal()), lgb.LGBMClassifier(**own))
    fitted("lgb-pipeline.joblib", model, "three", pd.DataFrame)


def sklearn_cases():
    size = {"max_depth": DEPTH, "random_state": 0}
    numbers = make_pipeline(SimpleImputer(add_indicator=True), pre.RobustScaler())
    grouped = one_hot(min_frequency=0.05, handle_unknown="infrequent_if_exist", drop="first")
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), grouped)
    for target, model in {
        "number": en.GradientBoostingRegressor(n_estimators=ROUNDS, **size),
        "two": en.GradientBoostingClassifier(loss="exponential", n_estimators=ROUNDS, **size),
        "three": en.GradientBoostingClassifier(n_estimators=ROUNDS, **size),
    }.items():
        model = make_pipeline(steps(numbers, words), model)
        fitted(f"boosting-{target}.joblib", model, target, pd.DataFrame)
    own = {"max_iter": ROUNDS, "categorical_features": WORDS, **size}
    form = typed if SKLEARN >= (1, 4) else coded
    for target, model in {
        "count": en.HistGradientBoostingRegressor(loss="poisson", **own),
        "two": en.HistGradientBoostingClassifier(**own),
        "three": en.HistGradientBoostingClassifier(**own),
    }.items():
        fitted(f"histogram-{target}.joblib", model, target, form)
    forest = en.RandomForestClassifier(
        np.int64(ROUNDS),
        min_samples_leaf=np.int64(3),
        max_depth=DEPTH,
        class_weight="balanced",
        random_state=np.random.RandomState(0),
    )
    model = make_pipeline(steps(numbers, one_hot()), forest)
    search = GridSearchCV(model, {"randomforestclassifier__max_samples": [0.8]}, cv=2)
    fitted("forest-search.pkl", search, "two", pd.DataFrame)
    model = make_pipeline(
        steps(numbers, ordinal(encoded_missing_value=-2)), en.RandomForestRegressor(4, **size)
    )
    weights = {"randomforestregressor__sample_weight": rng.integers(1, 4, len(x)) * 10**8}
    fitted("forest-weighted.joblib", model, "number", pd.DataFrame, **weights)
    if SKLEARN >= (1, 10):
        own = {"categorical_features": WORDS, **size}
        fitted("forest-levels.joblib", en.RandomForestRegressor(ROUNDS, **own), "number")
        fitted("extra-levels.joblib", en.ExtraTreesClassifier(ROUNDS, **own), "three")
        tree = en.RandomForestRegressor(1, **own).fit(coded(x), y.number).estimators_[0]
        record("tree-of-a-forest.joblib", tree, "number", coded)


def refused_cases():
    def squared(truth, guess):
        return guess - truth, np.ones(len(guess))

    numbers = x[NUMBERS].fillna(0)
    for file, model in {
        "linear_tree.txt": lgb.LGBMRegressor(n_estimators=2, linear_tree=True, verbose=-1),
        "custom.txt": lgb.LGBMRegressor(n_estimators=2, objective=squared, verbose=-1),
        "gblinear.json": xgb.XGBRegressor(n_estimators=2, booster="gblinear"),
    }.items():
        model.fit(numbers, y.number)
        getattr(model, "booster_", model).save_model(f"refused-{file}")


if len(sys.argv) > 2:
    x = pd.read_csv(sys.argv[2]).dropna(subset=sys.argv[3])
    x = x.sample(min(len(x), 3000), random_state=0).reset_index(drop=True)
    signal = x.pop(sys.argv[3])
else:
    x, signal = synthetic()
WORDS = [name for name in x if not pd.api.types.is_numeric_dtype(x[name])]
NUMBERS = [name for name in x if name not in WORDS and x[name].dtype != bool]
ranks = signal.rank(pct=True)
y = pd.DataFrame({"number": signal, "count": rng.poisson(4 * ranks)})
y["two"] = np.where(ranks > 0.6, "yes", "no")
y["three"] = np.select([ranks < 0.3, ranks < 0.7], ["low", "middle"], "high")
text = lgb.train({"verbose": -1}, lgb.Dataset(x[NUMBERS], signal), ROUNDS).model_to_string()
cuts = {}
for features, values in re.findall(r"split_feature=(.*)\n.*\nthreshold=(.*)", text):
    for feature, value in zip(features.split(), values.split(), strict=True):
        if abs(float(value)) < 1e30:
            cuts.setdefault(NUMBERS[int(feature)], []).append(float(value))
new, cases = probes(x, cuts), {}

with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for make in (xgboost_cases, lightgbm_cases, sklearn_cases, refused_cases):
            make()
        for name, form in (("raw", pd.DataFrame), ("coded", coded)):
            form(x).join(y).to_csv(f"{name}-train.csv", index=False)
            form(new).to_csv(f"{name}-new.csv", index=False)
        for file in sorted(os.listdir()):
            archive.write(file)
    versions = {each.__name__: each.__version__ for each in (sklearn, joblib, xgb, lgb)}
    archive.writestr("cases.json", json.dumps({"versions": versions, "cases": cases}, indent=1))
