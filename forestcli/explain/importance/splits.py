"""Importance from the splits alone, which needs no rows."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.cart import Cart
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.threads import Workers


def split_gains(model: Model, workers: Workers, with_surrogates: bool = False) -> Floats:
    """By feature: R's IncNodePurity or MeanDecreaseGini, or rpart's score."""
    n_features = len(model.schema.features)
    if isinstance(model.predictor, RuleList):
        return np.full(n_features, np.nan)
    trees = model.trees
    if isinstance(model.predictor, Cart):
        return model.predictor.importance(n_features, with_surrogates)

    def of_tree(index: int) -> Floats:
        return np.bincount(trees.tree(index).features, trees.gains(index), n_features).astype(float)

    return np.sum(list(workers.map(of_tree, range(len(trees)))), axis=0) / len(trees)


def usage(model: Model, workers: Workers) -> Floats:
    """By feature: more than 0 if the model reads it at all."""
    if isinstance(model.predictor, RuleList):
        features = [condition.feature for rule in model.predictor.rules for condition in rule]
        return np.isin(np.arange(len(model.schema.features)), features).astype(float)
    return split_gains(model, workers, with_surrogates=True)
