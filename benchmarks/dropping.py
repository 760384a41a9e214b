"""On real tables: what it costs to fit again without the features that importance says to drop."""

import numpy as np
import polars as pl
from junk import exported
from measure import print_table

import forestcli

TARGETS = {
    "modeldata-ames": "Sale_Price",
    "modeldata-attrition": "Attrition",
    "modeldata-cells": "class",
    "modeldata-mlc_churn": "churn",
    "modeldata-credit_data": "Status",
    "ISLR-Caravan": "Purchase",
    "ISLR-College": "Outstate",
    "ISLR-Hitters": "Salary",
    "MASS-Boston": "medv",
}


def test_loss(model, test, target):
    """MSE, or the Brier score."""
    if not model.classes:
        return model.evaluate(test).to_dict()["mse"]
    truth = test[target].to_numpy()[:, None] == np.array(model.classes)
    scores = model.predict(test, proba=True).to_numpy()[:, -len(model.classes) :].astype(float)
    return ((scores - truth) ** 2).sum(axis=1).mean()


def one_split(frame, target, seed, **options):
    held = np.random.default_rng(seed).random(len(frame)) < 0.3
    training, test = frame.filter(~held), frame.filter(held)
    full = forestcli.fit(training, target, **options)
    dropped = full.importance().details["droppable"]
    lean = forestcli.fit(training, target, ignore=dropped, **options)
    losses = [test_loss(model, test, target) for model in (full, lean)]
    return len(full.features), len(dropped), *losses


def figures(frame, target, splits=5, **options):
    found = [one_split(frame.drop_nulls(target), target, seed, **options) for seed in range(splits)]
    features, dropped, full, lean = np.array(found).T
    changes = lean.sum() / full.sum() - 1, (lean / full).max() - 1
    return f"{dropped.min():.0f} to {dropped.max():.0f} of {features.max():.0f}", *(
        f"{c:+.1%}" for c in changes
    )


def dropping(names):
    print_table(
        "Dropping the features that `importance` lists, over five splits",
        ["Table", "Dropped", "Change in test loss", "Worst split"],
        (
            [name, *figures(pl.read_csv(exported(name), infer_schema=False), TARGETS[name])]
            for name in names or TARGETS
        ),
    )
