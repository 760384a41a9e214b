"""Foretell the loss of a whole forest from a few of its trees."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Bools, Floats
from forestcli.learn.fit import ranked
from forestcli.learn.forest import Backend, GrownForest, grow_forest
from forestcli.learn.oob import Tally
from forestcli.learn.ranks import RankedTable
from forestcli.learn.selection import Selection
from forestcli.model.forest import ForestSettings
from forestcli.model.model import Training
from forestcli.model.task import Regression
from forestcli.threads import Workers

_CELLS_PER_NODE = 100  # what a node is charged, in cells searched, for its time and its storage


@dataclass(frozen=True, eq=False)
class Trial:
    settings: ForestSettings
    errors: Floats  # each judged row's, foretold for settings.trees; NaN if no tree judged it
    loss: float
    variance: float  # of one tree's scores about the forest's
    cost: float  # of one tree; counted rather than timed, so that choices repeat

    def loss_with(self, trees: int) -> float:
        return self.loss + self.variance * (1 / trees - 1 / self.settings.trees)


class Trials:
    """They share a seed, and so their bags, which makes their differences less noisy.

    They are judged out of bag or, if later marks some rows, on those.
    """

    def __init__(
        self,
        rows: Selection,
        table: RankedTable,
        trees: int,
        workers: Workers,
        backend: Backend,
        later: Bools | None = None,
    ) -> None:
        if not rows.task.is_plain:  # only squared error, as the trees see it, can be foretold
            data = replace(rows.data, targets=table.targets)
            rows = replace(rows, task=Regression(rows.task.target), data=data)
        self._judged, self.forward = rows.data, later is not None
        if later is not None:
            self._judged, rows = rows.data.take(later), replace(rows, data=rows.data.take(~later))
            table = ranked(rows, workers)
        self._rows, self._table, self._trees = rows, table, trees
        self._workers = Workers(
            workers.jobs, lambda _, done, total: workers.report("Trying settings", done, total)
        )
        self._backend = backend
        self.done: dict[ForestSettings, Trial] = {}

    @property
    def baseline(self) -> float:
        """The loss of the best constant scores."""
        task, data, judged = self._rows.task, self._rows.data, self._judged
        constant = task.constant_scores(data)
        scores = np.broadcast_to(constant, (len(judged), task.n_outputs))
        return judged.mean(task.squared_errors(scores, judged.targets))

    def run(self, settings: ForestSettings) -> Trial:
        if settings not in self.done:
            few, rows = replace(settings, trees=self._trees), self._rows
            grown = grow_forest(
                rows.data, self._table, few, rows.task, self._workers, self._backend
            )
            self.done[settings] = self._judge(settings, grown)
        return self.done[settings]

    def noise(self, one: Trial, other: Trial) -> float:
        """The standard error of the difference between their losses."""
        return self._judged.standard_error(one.errors - other.errors)

    def _judge(self, settings: ForestSettings, grown: GrownForest) -> Trial:
        """The mean of k trees has an endless forest's squared error, plus the trees' variance / k.

        How far two halves of the trial disagree gives that variance.
        """
        one, other = self._halves(grown)
        voters = one.voters + other.voters
        with np.errstate(invalid="ignore", divide="ignore"):
            apart = ((one.scores() - other.scores()) ** 2).sum(axis=1)
            variances = apart * one.voters * other.voters / voters
            variance = float(np.nan_to_num(self._mean(variances)))
            scores = (one.sums + other.sums) / voters[:, None]
            excess = np.nan_to_num(variances, nan=variance) / voters
            errors = self._rows.task.squared_errors(scores, self._judged.targets)
            errors -= excess * (1 - self._trees / settings.trees)
        trees = grown.trees
        cells = float(np.sum(trees.counts, where=trees.is_split, dtype=float)) * settings.mtry
        cost = (cells + _CELLS_PER_NODE * len(trees.nodes)) / len(trees)
        return Trial(settings, errors, self._mean(errors), variance, cost)

    def _halves(self, grown: GrownForest) -> list[Tally]:
        trees, judged = grown.trees, self._judged
        training = Training(self._rows.data, grown.bags)
        halves = [Tally(judged, self._rows.task) for _ in range(2)]
        every = np.arange(len(judged), dtype=np.int32)

        def count(half: int) -> None:
            for index in range(half, len(trees), 2):
                rows = every if self.forward else training.out_of_bag(index)
                halves[half].add(trees, index, rows, trees.final_nodes(index, judged.values, rows))

        self._workers.run(count, range(2))
        return halves

    def _mean(self, by_row: Floats) -> float:
        """Of the rows that have a value. NaN if none has."""
        known = ~np.isnan(by_row)
        if not known.any():
            return np.nan
        return float(np.average(by_row[known], weights=self._judged.row_weights[known]))
