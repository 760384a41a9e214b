"""Cost-complexity pruning of a whole forest, judged out of bag."""

import math
from dataclasses import replace

import numpy as np

from forestcli.arrays import Array, Floats
from forestcli.kernels.prune import add_pruned_predictions, complexities
from forestcli.kernels.shares import listed_shares
from forestcli.learn.fit import with_oob
from forestcli.learn.prune.base import CpPruner
from forestcli.model.build import joined, kept_nodes, with_leaf_values
from forestcli.model.cp_table import CpTable
from forestcli.model.forest import Forest
from forestcli.model.metrics import relative_error
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Counts
from forestcli.model.trees import Trees
from forestcli.threads import Workers

# Of all splits, the shares that the table's levels keep. Most of the choice is among large trees.
_KEPT_SHARES = np.array([0.002, 0.01, 0.03, 0.07, 0.13, 0.22, 0.33, 0.45, 0.6, 0.8])
_CACHED_TOTALS, _FEWEST_ROWS_PER_TASK = 500_000, 500


def _values_at(tree: Trees, chosen: Array) -> Floats:
    """Those of some nodes, without a row of many classes for each of the others."""
    if (listed := listed_shares(tree, 0)) is None:
        return tree.node_values(0)[chosen]
    nodes, labels, shares = listed
    chosen = np.arange(len(tree.nodes))[chosen]
    places = np.full(len(tree.nodes), len(chosen))  # the others share a spare row
    places[chosen] = np.arange(len(chosen))
    values = np.zeros((len(chosen) + 1, tree.n_classes))
    values[places[nodes], labels] = shares
    return values[:-1]


class ForestPruner(CpPruner):
    """cp is a split's gain in squared error or Gini impurity, as a share of the root's impurity."""

    def __init__(self, model: Model, workers: Workers) -> None:
        self._model, self._trees, self._workers = model, model.trees, workers
        impurity = model.origin.baseline_loss or 1
        if isinstance(model.task, Classification):
            impurity = 1 - np.dot(model.task.shares, model.task.shares)
        if isinstance(model.task, Counts):  # its baseline is a deviance, and gains are not
            first = self._trees.tree(0)
            impurity = first.gains(0).sum() / first.covers[0] or 1

        def of_tree(index: int) -> Floats:
            root_weight = self._trees.tree(index).covers[0]
            return complexities(self._trees, index, self._trees.gains(index)) / (
                impurity * root_weight
            )

        self._complexities = list(workers.map(of_tree, range(len(self._trees)), "Ranking splits"))

    def cp_for_splits(self, splits: int) -> float:
        pooled = np.concatenate([cps[cps > 0] for cps in self._complexities])
        surplus = len(pooled) - splits * len(self._trees)
        return float(np.partition(pooled, surplus - 1)[surplus - 1]) if surplus > 0 else 0.0

    def _levels(self) -> Floats:
        """From the cp that leaves only roots down to 0, in three digits that can be typed."""
        top = max(cps[0] for cps in self._complexities)
        if top <= 0:
            return np.zeros(1)
        sample = np.concatenate([cps[cps > 0] for cps in self._complexities[:30]] + [[top]])
        inner = [float(f"{cp:.3g}") for cp in np.quantile(sample, 1 - _KEPT_SHARES)]
        unit = 10 ** (math.floor(math.log10(top)) - 2)
        return np.unique(
            [float(f"{(top // unit + 1) * unit:.3g}"), *(cp for cp in inner if cp < top), 0]
        )[::-1]

    def table(self, training: Training | None) -> CpTable:
        assert training
        task = self._model.task
        data, trees, cps = task.class_weighted(training.data), self._trees, self._levels()
        first_levels = [
            np.searchsorted(-cps, -tree, "right").astype(np.uint8) for tree in self._complexities
        ]
        starting = sum(np.bincount(first, minlength=len(cps) + 1) for first in first_levels)
        nsplit = np.cumsum(starting)[:-1] / len(trees)
        weights, singles = data.row_weights, list(map(trees.tree, range(len(trees))))

        def score(rows: slice) -> list[Floats]:
            in_bag = training.in_bag(rows, len(trees))
            totals = np.zeros((rows.stop - rows.start, 2, len(cps), trees.n_outputs))
            for index, first in enumerate(first_levels):
                leaves = trees.final_nodes(index, data.values[rows])
                add_pruned_predictions(singles[index], first, leaves, in_bag[index], totals)
            voters, targets = len(trees) - in_bag.sum(axis=0), data.targets[rows]
            totals[:, 1] += totals[:, 0]
            totals[:, 1] /= len(trees)
            totals[:, 0] /= np.maximum(voters, 1)[:, None, None]
            out, fitted = self._losses(totals[:, 0], targets), self._losses(totals[:, 1], targets)
            counted = weights[rows] * (voters > 0)
            return [weights[rows] @ fitted, *(counted @ out**power for power in (0, 1, 2))]

        most_rows = max(_CACHED_TOTALS // (len(cps) * trees.n_outputs), _FEWEST_ROWS_PER_TASK)
        parts = self._workers.map(
            score, self._workers.slices(len(data), most_rows), "Scoring each size"
        )
        fitted, covered, total, squares = np.sum(list(parts), axis=0)
        baseline = task.pruning_baseline(data) or 1
        table = CpTable.unvalidated(cps, nsplit, fitted / (baseline * weights.sum()))
        if not covered[0]:
            return table
        xerror, xstd = relative_error(total, squares, covered[0], baseline * covered[0])
        return replace(table, xerror=xerror, xstd=xstd)

    def _losses(self, scores: Floats, targets: Floats) -> Floats:
        """From (rows, levels, outputs) to (rows, levels)."""
        task = self._model.task
        levels = (task.linked(level) for level in scores.swapaxes(0, 1))
        return np.column_stack([task.pruning_losses(level, targets) for level in levels])

    def pruned(self, cp: float, training: Training | None) -> Model:
        def prune(index: int) -> Trees:
            tree = self._trees.tree(index)
            kept, nodes = kept_nodes(tree, self._complexities[index] > cp)
            weights = tree.weights[kept] if len(tree.weights) else tree.weights
            values, counts = _values_at(tree, kept), tree.counts[kept]
            return with_leaf_values(nodes, tree.pool, values, counts, weights, tree.n_classes)

        each = self._workers.map(prune, range(len(self._trees)), "Pruning")
        source, trees = self._model.tree_model, joined(each, self._trees.n_classes)
        smaller = replace(source, trees=trees, pruned_at=max(cp, source.pruned_at or 0))
        if isinstance(smaller, Forest):
            smaller = replace(smaller, oob=None, tuning=())
        model = replace(self._model, predictor=smaller, intervals=None)
        return with_oob(model, training, self._workers) if training else model
