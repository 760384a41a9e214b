"""On real tables: rule lists beside a default tree, and their estimates beside their test loss."""

import numpy as np
import polars as pl
from junk import TARGETS, exported
from measure import print_table

import forestcli

TABLES = (
    "modeldata-concrete",
    "ISLR-College",
    "MASS-Boston",
    "ISLR-Hitters",
    "modeldata-Sacramento",
    "ISLR-Carseats",
)


def one_split(frame, target, seed):
    held = np.random.default_rng(seed).random(len(frame)) < 0.3
    training, test = frame.filter(~held), frame.filter(held)
    tree = forestcli.fit(training, target, model="tree").evaluate(test).to_dict()["mse"]
    found = forestcli.fit(training, target).rules(test).to_dict()
    longest = max(len(rule["condition"]) for rule in found["rows"])
    return tree, found["list_loss"], found["estimated_loss"], longest


def figures(name):
    """Over five splits, as one test set of a small table says little."""
    frame, target = pl.read_csv(exported(name), infer_schema=False), TARGETS[name]
    splits = [one_split(frame.drop_nulls(target), target, seed) for seed in range(5)]
    tree, listed, estimate, longest = np.array(splits).T
    ratios = listed.mean() / tree.mean(), estimate.mean() / listed.mean()
    return name, *(f"{ratio:.2f}" for ratio in ratios), int(longest.max())


def rule_lists(names):
    print_table(
        "Rule lists",
        ["Table", "Test MSE over a tree's", "Estimate over test MSE", "Longest rule"],
        [figures(name) for name in names or TABLES],
    )
