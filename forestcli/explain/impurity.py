"""Importance from the splits themselves."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.model import Model
from forestcli.model.trees import FEATURE_SHIFT, Trees, as_records
from forestcli.threads import Workers


def cart_importance(model: Model, with_surrogates: bool = True) -> Floats:
    """rpart's: each split's gain goes to its feature, and in part to its surrogates'."""
    assert model.cart
    cart = model.cart
    nodes = np.repeat(np.arange(len(cart.risks)), np.diff(cart.split_starts))
    positions, primaries = np.arange(len(nodes)), cart.split_starts[nodes]
    is_surrogate = positions >= cart.split_starts[nodes + 1] - cart.n_surrogates[nodes]
    credit = (positions == primaries) + cart.split_scores[:, 1] * is_surrogate * with_surrogates
    features = (as_records(cart.splits)["code"] >> FEATURE_SHIFT).astype(np.intp)
    return np.bincount(
        features, cart.split_scores[primaries, 0] * credit, len(model.schema.features)
    ).astype(float)


def mean_gains(trees: Trees, n_features: int, workers: Workers) -> Floats:
    """R's IncNodePurity or MeanDecreaseGini."""

    def of_tree(index: int) -> Floats:
        return np.bincount(trees.tree(index).features, trees.gains(index), n_features).astype(float)

    return np.sum(list(workers.map(of_tree, range(len(trees)))), axis=0) / len(trees)
