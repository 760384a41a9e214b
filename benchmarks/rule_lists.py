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


def figures(name):
    frame, target = pl.read_csv(exported(name), infer_schema=False), TARGETS[name]
    frame = frame.drop_nulls(target)
    held = np.random.default_rng(0).random(len(frame)) < 0.3
    training, test = frame.filter(~held), frame.filter(held)
    tree = forestcli.fit(training, target, model="tree").evaluate(test).to_dict()["mse"]
    found = forestcli.fit(training, target).rules(test).to_dict()
    return (
        name,
        f"{found['list_loss'] / tree:.2f}",
        f"{found['estimated_loss'] / found['list_loss']:.2f}",
        str(max(len(rule["condition"]) for rule in found["rows"])),
    )


def rule_lists(names):
    print_table(
        "Rule lists",
        ["Table", "Test MSE over a tree's", "Estimate over test MSE", "Longest rule"],
        [figures(name) for name in names or TABLES],
    )
