"""Prune a tree as rpart does."""

from dataclasses import replace

import numpy as np

from forestcli.learn.cart.fit import pruned_intervals
from forestcli.learn.cart.tree import cut_back
from forestcli.learn.prune.base import CpPruner
from forestcli.model.cart import Cart
from forestcli.model.cp_table import CpTable
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

_PRINTED_PRECISION = 5e-5  # a table shows five significant digits


class CartPruner(CpPruner):
    needs_rows = False

    def __init__(self, model: Model, cart: Cart, workers: Workers) -> None:
        self._model, self._cart, self._workers = model, cart, workers

    def table(self, training: Training | None) -> CpTable:
        return self._cart.table

    def cp_for_splits(self, splits: int) -> float:
        return float(self._cart.table.cp[self._cart.table.nsplit <= splits][-1])

    def pruned(self, cp: float, training: Training | None) -> Model:
        """The table keeps its first rows, and ends at cp."""
        cp, is_split = self._as_listed(cp), self._cart.trees.is_split
        stays_split = is_split & (self._cart.complexity > cp)
        if (stays_split == is_split).all():
            return self._model
        rows = np.count_nonzero(self._cart.table.cp > cp) + 1
        old = self._cart.table
        cps = np.append(old.cp[:rows][:-1], cp)
        table = CpTable(
            cps, old.nsplit[:rows], old.rel_error[:rows], old.xerror[:rows], old.xstd[:rows]
        )
        cart = replace(cut_back(self._cart, stays_split), table=table, pruned_at=cp)
        model = replace(self._model, predictor=cart, intervals=None)
        if training is None:
            return model
        return replace(model, intervals=pruned_intervals(model, cart, training.data, self._workers))

    def _as_listed(self, cp: float) -> float:
        """A cp copied from the printed table means that row, even if it was rounded down."""
        listed = self._cart.table.cp
        nearest = float(listed[np.abs(listed - cp).argmin()])
        return nearest if 0 < nearest - cp <= _PRINTED_PRECISION * nearest else cp
