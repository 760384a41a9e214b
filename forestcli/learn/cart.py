"""Fit one tree as rpart does, with its cross-validated cp table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.errors import InputError, UsageError
from forestcli.kernels.cart import CartGrower
from forestcli.learn.calibrate import MOST_RESIDUALS, calibrate
from forestcli.learn.cart_problem import Problem
from forestcli.learn.cart_tree import grow_tree, with_cp_table
from forestcli.learn.fit import new_model
from forestcli.learn.metrics import relative_error
from forestcli.learn.rows import Selection
from forestcli.model.model import Model, Training
from forestcli.model.records import CartDetail
from forestcli.model.settings import TreeSettings
from forestcli.model.trees import Trees
from forestcli.threads import Workers

_WHOLE = -1  # in place of a fold: the tree on all rows


def _with_folds(data: Dataset, settings: TreeSettings) -> Dataset:
    if data.folds is None and settings.xval:
        data = replace(
            data, folds=np.random.default_rng(settings.seed).permutation(len(data)) % settings.xval
        )
    if data.folds is not None and len(np.unique(data.folds[data.row_weights > 0])) < 2:
        error = UsageError if settings.xval == 1 else InputError
        raise error(
            "Cross-validation needs at least two folds with some weight. Change --xval or --folds."
        )
    return data


def _grow_each(
    problem: Problem, data: Dataset, folds: Sequence[int], workers: Workers
) -> Iterator[tuple[Trees, CartDetail]]:
    """A tree without each fold. A fold's complexities are rescaled to the whole data's weight."""
    cancelled = np.zeros(1, np.uint8)
    whole = CartGrower(problem, np.arange(len(data)), True, cancelled)
    root_risk = whole.root_risk()
    if not root_risk > 0:
        raise InputError(
            "With these losses or weights the root makes no error, so nothing can be learned. "
            "Check them."
        )

    def grow(fold: int) -> tuple[Trees, CartDetail]:
        grower, unit = whole, root_risk
        if fold != _WHOLE:
            rows = np.flatnonzero(data.folds != fold)
            grower = CartGrower(problem, rows, False, cancelled)
            unit *= problem.weights[rows].sum() / problem.weights.sum()
        return grow_tree(problem, grower, problem.settings.cp * unit, unit, fold == _WHOLE)

    try:
        yield from workers.map(grow, folds, "Growing trees")
    finally:
        cancelled[0] = True


def _probes(cps: Floats) -> Floats:
    """A cp inside each row's range. The small excess makes a tie count as pruned."""
    return np.append(10 * cps[0], np.sqrt(cps[:-1] * cps[1:])) * (1 + 1e-12)


class _HeldOut:
    """Sums the held-out rows' errors at every probe, in one climb from where each row ends."""

    def __init__(self, problem: Problem, data: Dataset, cps: Floats) -> None:
        self._problem, self._data, self._probes = problem, data, _probes(cps)
        self._changes = np.zeros((2, len(cps) + 1))
        self.predictions = np.full(len(data), np.nan)  # at the last probe

    def add(self, fold: int, trees: Trees, detail: CartDetail) -> None:
        rows = np.flatnonzero(self._data.folds == fold).astype(np.int32)
        split_from = np.searchsorted(-self._probes, -detail.complexity, side="right")
        parents = trees.parents()
        nodes = trees.final_nodes(0, self._data.values, rows)
        until = np.full(len(rows), len(self._probes))
        while len(rows):
            since = np.where(nodes == 0, 0, split_from[parents[nodes]])
            self._count(rows, self._errors(rows, nodes, trees, detail), since, until)
            last = (since < until) & (until == len(self._probes))
            self.predictions[rows[last]] = trees.values[nodes[last], 0]
            rows, until, nodes = rows[nodes > 0], since[nodes > 0], parents[nodes[nodes > 0]]

    def _errors(self, rows: Ints, nodes: Ints, trees: Trees, detail: CartDetail) -> Floats:
        targets = self._data.targets[rows]
        if self._problem.costs is None:
            return (targets - trees.values[nodes, 0]) ** 2
        return self._problem.costs[targets.astype(np.intp), detail.labels[nodes]]

    def _count(self, rows: Ints, errors: Floats, since: Ints, until: Ints) -> None:
        # Summed from the last probe back, where errors are smallest, so that a 0 stays exact.
        for changes, power in zip(self._changes, (1, 2), strict=True):
            amounts = self._problem.weights[rows] * errors**power * (since < until)
            changes += np.bincount(until, amounts, len(changes)) - np.bincount(
                since, amounts, len(changes)
            )

    def errors(self, root_risk: float) -> tuple[Floats, Floats]:
        total, squares = np.cumsum(self._changes[:, :0:-1], axis=1)[:, ::-1]
        return relative_error(total, squares, self._problem.weights.sum(), root_risk)


def fit_tree(rows: Selection, settings: TreeSettings, workers: Workers) -> tuple[Model, Training]:
    data, problem = _with_folds(rows.data, settings), Problem.of(rows, settings, workers)
    folds = [] if data.folds is None else np.unique(data.folds).tolist()
    grown = _grow_each(problem, data, [_WHOLE, *folds], workers)
    trees, detail = next(grown)
    detail = with_cp_table(trees, detail, settings.cp)
    held_out = _HeldOut(problem, data, np.maximum(detail.table.cp, 0))
    for fold, fold_tree in zip(folds, grown, strict=True):
        held_out.add(fold, *fold_tree)
    if folds and len(trees.nodes) > 1:
        xerror, xstd = held_out.errors(detail.risks[0])
        detail = replace(detail, table=replace(detail.table, xerror=xerror, xstd=xstd))
    model = replace(new_model(rows, trees, replace(settings, xval=len(folds))), cart=detail)
    return _with_intervals(model, data, held_out.predictions, workers), Training(
        data, holdout=rows.holdout
    )


def _with_intervals(model: Model, data: Dataset, held_out: Floats, workers: Workers) -> Model:
    if model.schema.classes:
        return model
    return replace(
        model, intervals=calibrate(model.trees, data, held_out, model.schema.n_levels, workers)
    )


def recalibrated(model: Model, data: Dataset, workers: Workers) -> Model:
    """Intervals for a pruned tree, from just enough of its folds."""
    assert model.cart and isinstance(model.settings, TreeSettings)
    if model.schema.classes or data.folds is None:
        return model
    cps = model.cart.table.cp
    problem = Problem.of(
        Selection(model.schema, data), replace(model.settings, cp=float(cps[-1])), workers
    )
    folds, sizes = np.unique(data.folds, return_counts=True)
    needed = folds[np.cumsum(sizes) - sizes < MOST_RESIDUALS].tolist()
    held_out = _HeldOut(problem, data, cps)
    for fold, fold_tree in zip(needed, _grow_each(problem, data, needed, workers), strict=True):
        held_out.add(fold, *fold_tree)
    return _with_intervals(model, data, held_out.predictions, workers)
