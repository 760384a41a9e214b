"""Choose a cp, and prune a tree or a forest at it."""

from dataclasses import replace

import numpy as np

from forestcli.errors import UsageError
from forestcli.learn.cart import recalibrated
from forestcli.learn.cart_tree import cut_back
from forestcli.learn.prune_forest import ForestPruner
from forestcli.model.model import Model, Training
from forestcli.model.records import CpTable
from forestcli.threads import Workers

_PRINTED_PRECISION = 5e-5  # a table shows five significant digits


def _cp_by_rule(table: CpTable, rule: str) -> float:
    if not len(table.xerror):
        if len(table.cp) == 1:
            return float(table.cp[0])
        raise UsageError(
            "--rule needs cross-validated or out-of-bag errors, and this model has none. "
            "Pass --cp or --splits."
        )
    return float(table.cp[table.best_row if rule == "min" else table.one_se_row])


def _as_listed(table: CpTable, cp: float) -> float:
    """A cp copied from the printed table means that row, even if it was rounded down."""
    nearest = float(table.cp[np.abs(table.cp - cp).argmin()])
    return nearest if 0 < nearest - cp <= _PRINTED_PRECISION * nearest else cp


def prune_tree(model: Model, cp: float) -> Model:
    """As in rpart, the table keeps its first rows and ends at cp."""
    assert model.cart
    stays_split = model.trees.is_split & (model.cart.complexity > cp)
    if (stays_split == model.trees.is_split).all():
        return model
    trees, detail = cut_back(model.trees, model.cart, stays_split)
    rows = np.count_nonzero(detail.table.cp > cp) + 1
    table = CpTable(*(column[:rows] for column in vars(detail.table).values()))
    detail = replace(detail, table=replace(table, cp=np.append(table.cp[:-1], cp)))
    return replace(
        model,
        predictor=trees,
        cart=detail,
        origin=replace(model.origin, pruned_at=cp),
        intervals=None,
    )


def prune(
    model: Model,
    training: Training | None,
    cp: float | None,
    splits: int | None,
    rule: str,
    workers: Workers,
) -> Model:
    """By cp, or else by splits, or else by rule. A forest's rule needs its training rows."""
    if model.cart:
        table = model.cart.table
        if cp is None:
            cp = (
                _cp_by_rule(table, rule)
                if splits is None
                else float(table.cp[table.nsplit <= splits][-1])
            )
        smaller = prune_tree(model, _as_listed(table, cp))
        return (
            smaller
            if smaller is model or training is None
            else recalibrated(smaller, training.data, workers)
        )
    pruner = ForestPruner(model, workers)
    if splits is not None:
        cp = pruner.cp_for_splits(splits)
    elif cp is None:
        assert training
        cp = _cp_by_rule(pruner.table(training), rule)
    return pruner.pruned(cp, training)
