"""Importance and quantiles against rows that the model never saw, on real tables. Times are CPU."""

import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from measure import HERE, once, print_table
from scipy.stats import spearmanr

import forestcli

MOST_ROWS = 5_000
REPEATS = 10  # of the test rows, so that scoring takes long enough to time
LEVELS = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])
NUMBERS = {
    "modeldata-concrete": "compressive_strength",
    "modeldata-ames": "Sale_Price",
    "AER-CPS1988": "wage",
    "ISLR-College": "Outstate",
    "ggplot2-diamonds": "price",
    "Ecdat-Computers": "price",
}
CLASSES = {
    "modeldata-mlc_churn": "churn",
    "modeldata-credit_data": "Status",
    "Ecdat-HI": "whi",
    "carData-Arrests": "released",
}
PEER = f"peers/bin/python {HERE / 'held_out_peer.py'}"


def split(name):
    if not Path(f"{name}.csv").exists():
        once(f"{PEER} export {name}")
    rows = pl.read_csv(f"{name}.csv", infer_schema_length=None)
    rows = rows.sample(fraction=1, shuffle=True, seed=0)[:MOST_ROWS]
    return rows[: rows.height * 3 // 5], rows[rows.height * 3 // 5 :]


def cpu(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def held_out_rises(fitted, rows):
    """By predicting again: each feature's mean rise in loss, and its standard error."""
    data, model, rng = fitted.rows(rows, {}, True), fitted.model, np.random.default_rng(0)

    def losses(values):
        return model.task.squared_errors(model.predict(values, fitted.workers).scores, data.targets)

    before = losses(data.values)
    for feature, name in enumerate(fitted.features):
        values = data.values.copy()
        rng.shuffle(values[:, feature])
        rises = losses(values) - before
        yield name, rises.mean(), rises.std() / len(rises) ** 0.5


def importance_rows(tables):
    correlations = []
    for name, target in tables.items():
        train, test = split(name)
        fitted, fitting = cpu(forestcli.fit, train, target=target, jobs=1)
        clear = {f: rise for f, rise, error in held_out_rises(fitted, test) if rise > 2 * error}
        results = [cpu(fitted.importance, measure=measure) for measure in ("tree", "model")]
        scores = [dict(result.to_polars()[:, :2].rows()) for result, _ in results]
        found = [spearmanr([each[f] for f in clear], [*clear.values()])[0] for each in scores]
        correlations.append(found)
        yield name, len(clear), *np.round(found, 2), f"{results[1][1] / fitting:.2f}"
    yield "Mean", "", *np.mean(correlations, axis=0).round(2), ""


def quantile_rows(tables):
    for name, target in tables.items():
        train, test = split(name)
        train.write_csv("train.csv"), pl.concat([test] * REPEATS).write_csv("test.csv")
        seconds = float(once(f"{PEER} quantiles {target} {' '.join(map(str, LEVELS))}").out)
        fitted = forestcli.fit(train, target=target, trees=100, jobs=1)
        values, model = fitted.rows(test, {}).values, fitted.model
        values = np.tile(values, (REPEATS, 1))
        answers, predicting = cpu(model.answers, values, fitted.workers)
        ours, bounding = cpu(model.intervals.quantiles, values, answers, LEVELS, fitted.workers)
        truth = np.tile(test[target].to_numpy(), REPEATS)
        misses = truth[:, None] - np.array([ours.T, np.load("quantiles.npy")])
        loss, peer_loss = np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean(axis=(1, 2))
        below, above = (misses[0, :, 0] < 0).mean(), (misses[0, :, -1] > 0).mean()
        shares = (f"{share:.1%}" for share in (1 - below - above, below, above))
        yield name, *shares, f"{loss / peer_loss:.2f}", f"{seconds / (predicting + bounding):.1f}x"


def held_out(only):
    warnings.simplefilter("ignore")

    def chosen(tables):
        return {name: target for name, target in tables.items() if name in only or not only}

    print_table(
        "Rank correlation of importance with the held-out rise in loss",
        ["Table", "Features above noise", "--measure tree", "Default", "Time over the fit's"],
        importance_rows(chosen(NUMBERS | CLASSES)),
    )
    print_table(
        "90% intervals, and quantiles against quantile-forest, with 100 trees each",
        ["Table", "Inside", "Below", "Above", "Pinball loss over the peer's", "Scoring speed"],
        quantile_rows(chosen(NUMBERS)),
    )
