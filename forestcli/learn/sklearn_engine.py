"""Grow a forest's trees with scikit-learn, on our bags."""

from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from forestcli.arrays import Array, Floats, Ints
from forestcli.errors import InputError
from forestcli.learn.imports.from_sklearn import tree_nodes
from forestcli.learn.imports.nodes import RawTree, converted, float64_thresholds
from forestcli.learn.ranks import RankedTable
from forestcli.model.forest import ForestSettings
from forestcli.model.trees import LEVEL_LIST, UNSEEN_RIGHT, Trees


class SklearnGrower:
    def __init__(self, table: RankedTable, settings: ForestSettings) -> None:
        self._table, self._settings = table, settings
        if np.fmax.reduce(np.abs(table.values), axis=None) > np.finfo(np.float32).max:
            raise InputError(
                "A value is too large for scikit-learn, which works in float32. Drop --engine."
            )
        self._values = np.asfortranarray(table.values, np.float32)

    def grow(self, bag: Ints, index: int, attempt: int) -> Trees:
        table, settings = self._table, self._settings
        weights = bag.astype(float) * (1 if table.weights is None else table.weights)
        ranks = {
            int(feature): self._level_ranks(int(feature), weights)
            for feature in np.flatnonzero(table.n_levels)
        }
        for feature, rank in ranks.items():
            self._values[:, feature] = rank[
                np.nan_to_num(table.values[:, feature], nan=-1).astype(np.intp)
            ]
        # Its size limits count distinct rows, of which a bag with replacement has 63%.
        distinct_share = 0.632 if settings.replace and not table.n_classes else 1
        kind = DecisionTreeClassifier if table.n_classes else DecisionTreeRegressor
        estimator = kind(
            max_features=settings.mtry,
            max_depth=settings.max_depth,
            min_samples_split=max(round(distinct_share * (settings.min_node_size + 1)), 2),
            min_samples_leaf=settings.min_bucket,
            random_state=int(
                np.random.default_rng([settings.seed, index, attempt]).integers(2**31)
            ),
        )
        state = estimator.fit(self._values, table.targets, weights).tree_.__getstate__()
        nodes = tree_nodes(state, table.n_classes > 0, table.weights is None)
        nodes = replace(nodes, threshold=float64_thresholds(nodes.threshold))
        tree = converted(RawTree(nodes, {}), table.n_classes, table.values)
        return _with_level_splits(tree, ranks)

    def _level_ranks(self, feature: int, weights: Floats) -> Floats:
        """It has no categories, so levels are ordered by their targets in the bag alone, which
        keeps the other rows truly out of bag. NaN for levels not in the bag, and last, for gaps."""
        table, size = self._table, self._table.n_levels[feature] + 1
        present = ~np.isnan(table.values[:, feature])
        codes = table.values[present, feature].astype(np.intp)
        targets = table.targets[present]
        weights = weights[present]
        totals = np.bincount(codes, weights, size)
        seen = totals > 0
        if table.n_classes and seen.any():
            cells = np.bincount(
                codes * table.n_classes + targets.astype(np.intp), weights, size * table.n_classes
            )
            shares = cells.reshape(size, -1)[seen] / totals[seen, None]
            centred = shares - np.average(shares, axis=0, weights=totals[seen])
            scores = (
                shares
                @ np.linalg.svd(centred * np.sqrt(totals[seen, None]), full_matrices=False)[2][0]
            )
        else:
            scores = np.bincount(codes, weights * targets, size)[seen] / totals[seen]
        ranks = np.full(size, np.nan)
        ranks[seen] = np.argsort(np.argsort(scores, kind="stable"))
        return ranks


def _with_level_splits(tree: Trees, ranks: dict[int, Floats]) -> Trees:
    """Turn thresholds on level ranks into lists of the smaller child's levels."""
    records, features, size = tree.records, tree.features, len(tree.pool)
    lists: list[Array] = [tree.pool]
    for node in np.flatnonzero(tree.is_split & np.isin(features, list(ranks))):
        record, rank = records[node], ranks[features[node]]
        larger = int(tree.counts[record["child"] + 1] > tree.counts[record["child"]])
        levels = np.flatnonzero(
            rank <= record["threshold"] if larger else rank > record["threshold"]
        )
        record["code"] |= LEVEL_LIST
        if larger:
            record["code"] |= UNSEEN_RIGHT
        record["start"], record["length"] = size, len(levels)
        lists.append(2.0 * levels + 1 - larger)
        size += len(levels)
    return Trees.single(
        tree.nodes, np.concatenate(lists), tree.counts, tree.weights, tree.n_classes
    )
