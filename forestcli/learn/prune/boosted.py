"""Prune boosted trees by keeping only their first rounds, judged out of fold."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.errors import UsageError
from forestcli.learn.boost.out_of_fold import with_out_of_fold
from forestcli.learn.prune.base import Pruner
from forestcli.model.boosted import Boosted
from forestcli.model.build import joined
from forestcli.model.cp_table import CpTable
from forestcli.model.metrics import relative_error
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

_KEPT_SHARES = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.5, 0.65, 0.8, 1])
_MOST_ROWS = 100_000


class BoostedPruner(Pruner):
    """Its levels are numbers of rounds."""

    def __init__(self, model: Model, boosted: Boosted, workers: Workers) -> None:
        self._model, self._boosted, self._workers = model, boosted, workers
        self._rounds, self._members = boosted.settings.trees, boosted.settings.members
        self._per_round = len(boosted.trees) // (self._members * self._rounds)

    def level_for(self, cp: float | None, splits: int | None, trees: int | None) -> float | None:
        if cp is not None or splits is not None:
            raise UsageError("Boosted trees are pruned by rounds. Give --trees or --rule instead.")
        return trees

    def table(self, training: Training | None) -> CpTable:
        assert training
        rounds = np.unique(np.maximum(np.round(_KEPT_SHARES * self._rounds), 1)).astype(int)
        chosen = np.arange(len(training.data))[:: len(training.data) // _MOST_ROWS + 1]
        task = self._model.task
        data = task.class_weighted(training.data.take(chosen))
        in_bag = training.in_bag(slice(0, len(training.data)), self._members)[:, chosen]
        margins = np.tile(self._boosted.offset, (self._members, len(data), 1))

        def losses(of_rows: Floats) -> Floats:
            return task.pruning_losses(self._boosted.additive.linked(of_rows), data.targets)

        fitted, held_out = [], []
        for start, stop in zip([0, *rounds], rounds, strict=False):
            for member in range(self._members):
                run = self._boosted.additive.member(member).some(
                    start * self._per_round, stop * self._per_round
                )
                margins[member] += run.sums(data.values, self._workers)
            fitted.append(data.mean(losses(margins.mean(axis=0))))
            held_out.append(losses(margins[in_bag.argmin(axis=0), np.arange(len(data))]))
        baseline, weights = task.pruning_baseline(data) or 1, data.row_weights
        by_round = (self._boosted.trees.sizes // 2).reshape(self._members, self._rounds, -1)
        nsplit = by_round.mean(axis=(0, 2)).cumsum()[rounds - 1] / rounds
        table = CpTable.unvalidated(rounds * np.nan, nsplit, np.array(fitted) / baseline)
        if training.bags is None:
            return replace(table, rounds=rounds)
        total, squares = (np.array(held_out) ** power @ weights for power in (1, 2))
        xerror, xstd = relative_error(total, squares, weights.sum(), baseline * weights.sum())
        return replace(table, rounds=rounds, xerror=xerror, xstd=xstd)

    def pruned(self, level: float, training: Training | None) -> Model:
        source, rounds = self._boosted, min(int(level), self._rounds)
        members = [source.additive.member(member).trees for member in range(self._members)]
        kept = (
            member.tree(index) for member in members for index in range(rounds * self._per_round)
        )
        trees = joined(kept, source.trees.n_classes)
        settings = replace(source.settings, trees=rounds)
        smaller = replace(source, trees=trees, settings=settings, oob=None)
        model = replace(self._model, predictor=smaller, intervals=None)
        if training is None or source.oob is None:
            return model
        return with_out_of_fold(model, training, source.oob.curve[:rounds, 0], self._workers)
