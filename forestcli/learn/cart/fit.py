"""Fit one tree as rpart does, with its cross-validated cp table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.errors import InputError, UsageError, refuse_options
from forestcli.kernels.cart import CartGrower
from forestcli.learn.calibrate import MOST_RESIDUALS, calibrate
from forestcli.learn.cart.problem import Problem
from forestcli.learn.cart.tree import grow_tree, with_cp_table
from forestcli.learn.fit import new_model
from forestcli.learn.selection import Selection
from forestcli.model.cart import Cart, TreeSettings
from forestcli.model.count_intervals import CountIntervals
from forestcli.model.intervals import Intervals
from forestcli.model.metrics import relative_error
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Prediction
from forestcli.threads import Workers

_WHOLE = -1  # in place of a fold: the tree on all rows


def _with_folds(data: Dataset, settings: TreeSettings) -> Dataset:
    if data.folds is None and settings.xval:
        data = replace(data, folds=data.deal_folds(settings.xval, settings.seed))
    if data.folds is not None and len(np.unique(data.folds[data.row_weights > 0])) < 2:
        error = UsageError if settings.xval == 1 else InputError
        raise error(
            "Cross-validation needs at least two folds with some weight. Change --xval or --folds."
        )
    return data


def _grow_each(
    problem: Problem, data: Dataset, folds: Sequence[int], workers: Workers
) -> Iterator[Cart]:
    """A tree without each fold. A fold's complexities are rescaled to the whole data's weight."""
    cancelled = np.zeros(1, np.uint8)
    whole = CartGrower(problem, np.arange(len(data)), True, cancelled)
    root_risk = whole.root_risk()
    if not root_risk > 0:
        raise InputError(
            "With these losses or weights the root makes no error, so nothing can be learned. "
            "Check them."
        )

    def grow(fold: int) -> Cart:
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
        # At the last probe.
        self.scores = np.full((len(data), problem.task.n_outputs), np.nan)
        self.answers = np.zeros(len(data), np.intp if problem.task.n_classes else float)

    def add(self, fold: int, cart: Cart) -> None:
        trees = cart.trees
        rows = np.flatnonzero(self._data.folds == fold).astype(np.int32)
        split_from = np.searchsorted(-self._probes, -cart.complexity, side="right")
        parents, reached = trees.parents(), cart.node_answers(0, self._problem.task)
        nodes = trees.final_nodes(0, self._data.values, rows)
        until = np.full(len(rows), len(self._probes))
        while len(rows):
            since = np.where(nodes == 0, 0, split_from[parents[nodes]])
            errors = self._problem.errors(cart.predicted[nodes], rows)
            self._count(rows, errors, since, until)
            last = (since < until) & (until == len(self._probes))
            self.scores[rows[last]] = reached.scores[nodes[last]]
            self.answers[rows[last]] = reached.answers[nodes[last]]
            rows, until, nodes = rows[nodes > 0], since[nodes > 0], parents[nodes[nodes > 0]]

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


def fit_tree(rows: Selection, workers: Workers, **given: Any) -> tuple[Model, Training]:
    """given holds those of the settings that the user chose."""
    if not isinstance(rows.task, Classification):
        for_classes = {name: given.get(name) for name in ("criterion", "priors", "loss")}
        refuse_options("is for classification, and this is a regression. Drop it", **for_classes)
    elif rows.task.costs and given.get("loss") is None:
        # Or else a rare class's splits, which mend no errors, would all be pruned.
        miss, false_alarm = rows.task.costs
        upper, lower = (false_alarm, miss) if rows.task.positive else (miss, false_alarm)
        given["loss"] = [[0, upper], [lower, 0]]
    if given.pop("folds", None) and "xval" in given:
        raise UsageError("--folds and --xval both set the folds. Give one of them.")
    settings = TreeSettings.with_defaults(**given)
    data = _with_folds(rows.data, settings)
    folds = [] if data.folds is None else np.unique(data.folds).tolist()
    problem = Problem.of(rows, replace(settings, xval=len(folds)), workers)
    grown = _grow_each(problem, data, [_WHOLE, *folds], workers)
    cart = with_cp_table(next(grown))
    held_out = _HeldOut(problem, data, np.maximum(cart.table.cp, 0))
    for fold, fold_tree in zip(folds, grown, strict=True):
        held_out.add(fold, fold_tree)
    if folds and len(cart.trees.nodes) > 1:
        xerror, xstd = held_out.errors(cart.risks[0])
        cart = replace(cart, table=replace(cart.table, xerror=xerror, xstd=xstd))
    model = new_model(rows, cart, workers)
    intervals = calibrate(model, data, held_out.scores[:, 0], workers)
    return replace(model, intervals=intervals), Training(data, holdout=rows.holdout)


def pruned_intervals(
    model: Model, cart: Cart, data: Dataset, workers: Workers
) -> Intervals | CountIntervals | None:
    """From just enough of the pruned tree's folds."""
    if isinstance(model.task, Classification) or data.folds is None:
        return None
    found = cross_validated(model, cart, data, workers, MOST_RESIDUALS)
    return calibrate(model, data, found.scores[:, 0], workers)


def cross_validated(
    model: Model, cart: Cart, data: Dataset, workers: Workers, enough: float = np.inf
) -> Prediction:
    """Each row by a tree of this size grown without its fold. Once there are enough, NaN."""
    assert data.folds is not None
    settings = replace(cart.settings, cp=float(cart.table.cp[-1]))
    problem = Problem.of(Selection(model.schema, model.task, data), settings, workers)
    folds, sizes = np.unique(data.folds, return_counts=True)
    needed = folds[np.cumsum(sizes) - sizes < enough].tolist()
    held_out = _HeldOut(problem, data, np.maximum(cart.table.cp, 0))
    for fold, fold_tree in zip(needed, _grow_each(problem, data, needed, workers), strict=True):
        held_out.add(fold, fold_tree)
    return Prediction(held_out.scores, held_out.answers)
