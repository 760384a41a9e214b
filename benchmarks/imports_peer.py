"""Fit a boosted model with another library, save it, and time its own methods. Prints JSON."""

import json
import sys
import time

import polars as pl

TREES, PREDICTED, EXPLAINED, AVERAGED, POINTS = 500, 200_000, 2_000, 1_000, 20


def seconds(job, repeats=3):
    """The least wall and CPU time."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [min(each) for each in zip(*times, strict=True)]


def xgboost(x, y, new, jobs):
    import xgboost as xgb

    model = xgb.XGBRegressor(n_estimators=TREES, learning_rate=0.05, n_jobs=jobs).fit(x, y)
    model.save_model("xgboost.model.ubj")
    few = xgb.DMatrix(new[:EXPLAINED], feature_names=list(x))
    return xgb.__version__, {
        "predict": seconds(lambda: model.predict(new)),
        "SHAP": seconds(lambda: model.get_booster().predict(few, pred_contribs=True), 1),
    }


def lightgbm(x, y, new, jobs):
    import lightgbm as lgb

    model = lgb.LGBMRegressor(n_estimators=TREES, learning_rate=0.05, n_jobs=jobs, verbose=-1)
    booster = model.fit(x, y).booster_
    booster.save_model("lightgbm.model.txt")
    few = new[:EXPLAINED]
    return lgb.__version__, {
        "predict": seconds(lambda: booster.predict(new, num_threads=jobs), 1),
        "SHAP": seconds(lambda: booster.predict(few, pred_contrib=True, num_threads=jobs), 1),
    }


def sklearn(x, y, new, jobs):
    import joblib
    import sklearn
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.inspection import partial_dependence
    from threadpoolctl import threadpool_limits

    model = HistGradientBoostingRegressor(max_iter=TREES, learning_rate=0.05, early_stopping=False)

    def curves():
        for name in x:
            partial_dependence(model, x[:AVERAGED], [name], method="brute", grid_resolution=POINTS)

    with threadpool_limits(jobs):
        joblib.dump(model.fit(x, y), "sklearn.model.joblib")
        return sklearn.__version__, {"dependence": seconds(curves, 1)}


if __name__ == "__main__":
    library, train, test, jobs = sys.argv[1:]
    x = pl.read_csv(train).to_pandas()
    y, new = x.pop("y"), pl.read_csv(test).drop("y").to_numpy(order="c")
    print(json.dumps(globals()[library](x, y, new, int(jobs))))
