"""Each job as a user of a Python peer would script it: JOB PEER ARGUMENTS...

Trees match in size: nodesize 5 is min_samples_split 4 in scikit-learn, 6 in intelex, and
min_examples 2 in YDF. Seconds spent inside fit or predict go to standard output.
"""

import sys
import time
from functools import partial

import polars as pl


def clocked(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    print(time.perf_counter() - start)
    return result


def read(path):
    return pl.read_csv(path, infer_schema_length=1000)


def matrix(frame, levels):
    codes = [
        pl.col(name).cast(pl.Enum(known), strict=False).to_physical()
        for name, known in levels.items()
    ]
    return frame.drop("y").with_columns(codes).to_numpy()


def estimator(peer, classify, trees, mtry, categories):
    if peer == "forestcli":
        from forestcli import ForestClassifier, ForestRegressor

        return (ForestClassifier if classify else ForestRegressor)(
            trees, categorical_features=categories
        )
    if peer == "intelex":
        from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor
    else:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
    shared = {"max_features": mtry, "oob_score": True, "n_jobs": -1, "random_state": 0}
    if classify:
        return RandomForestClassifier(trees, **shared)
    return RandomForestRegressor(trees, min_samples_split=6 if peer == "intelex" else 4, **shared)


def fit(peer, path, trees):
    frame = read(path)
    classify, p = frame["y"].dtype == pl.String, frame.width - 1
    mtry = int(p**0.5) if classify else max(p // 3, 1)
    if peer == "ydf":
        import ydf

        ydf.verbose(0)
        task = ydf.Task.CLASSIFICATION if classify else ydf.Task.REGRESSION
        settings = {
            "num_trees": int(trees),
            "max_depth": -1,
            "min_examples": 1 if classify else 2,
            "num_candidate_attributes": mtry,
        }
        clocked(
            ydf.RandomForestLearner(label="y", task=task, **settings).train, frame.to_pandas()
        ).save("ydf.model")
        return
    import joblib

    levels = {
        column.name: column.drop_nulls().unique().sort().to_list()
        for column in frame.drop("y")
        if column.dtype == pl.String
    }
    model = estimator(
        peer, classify, int(trees), mtry, [frame.drop("y").columns.index(name) for name in levels]
    )
    classes = frame["y"].unique().sort() if classify else None
    y = classes.search_sorted(frame["y"]) if classify else frame["y"]
    clocked(model.fit, matrix(frame, levels), y.to_numpy())
    joblib.dump((model, levels, classes.to_list() if classify else None), f"{peer}.model")


def ydf_scores(score, frame):
    try:
        return clocked(score, frame.to_pandas())
    except ValueError:  # its fast engine refuses very large trees
        return clocked(partial(score, use_slow_engine=True), frame.to_pandas())


def predict(peer, path):
    frame = read(path)
    if peer == "ydf":
        import ydf

        model = ydf.load_model("ydf.model")
        score = model.predict_class if model.task() == ydf.Task.CLASSIFICATION else model.predict
        found = ydf_scores(score, frame)
    else:
        import joblib

        model, levels, classes = joblib.load(f"{peer}.model")
        found = clocked(model.predict, matrix(frame, levels))
        found = pl.Series(classes).gather(found.astype(int)) if classes else found
    pl.DataFrame({"prediction": found}).write_csv("predictions.csv")


def proba(peer, path):
    frame = read(path)
    if peer == "ydf":
        import ydf

        model = ydf.load_model("ydf.model")
        found, classes = ydf_scores(model.predict, frame), model.label_classes()
        found = found if found.ndim == 2 else [1 - found, found]
    else:
        import joblib

        model, levels, classes = joblib.load(f"{peer}.model")
        found = clocked(model.predict_proba, matrix(frame, levels))
    pl.DataFrame(found, [f"prob_{name}" for name in classes]).write_csv("predictions.csv")


def explain(job, path):
    import joblib

    model, frame = joblib.load("sklearn.model")[0], read(path)
    x = matrix(frame, {})
    if job == "pdp":
        from sklearn.inspection import partial_dependence

        for feature in range(x.shape[1]):
            partial_dependence(model, x, [feature], method="brute", grid_resolution=51)
    elif job == "woodelf":
        from woodelf.pdp import woodelf_pdp

        woodelf_pdp(model, frame.drop("y").to_pandas(), k=51)
    elif job == "importance":
        from sklearn.inspection import permutation_importance

        permutation_importance(model, x, frame["y"].to_numpy(), n_repeats=1)
    else:
        import shap

        pl.DataFrame(shap.TreeExplainer(model).shap_values(x)).write_csv("shap.csv")


if __name__ == "__main__":
    jobs = {"fit": fit, "predict": predict, "proba": proba, "explain": explain}
    jobs[sys.argv[1]](*sys.argv[2:])
