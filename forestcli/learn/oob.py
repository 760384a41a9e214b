"""Out-of-bag predictions and error."""

from dataclasses import replace
from typing import Any

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.kernels.oob import add_tree
from forestcli.model.boosted import Boosted
from forestcli.model.ensemble import OobReport
from forestcli.model.metrics import Ranking, ratio
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Prediction, Task
from forestcli.model.trees import Trees
from forestcli.threads import Workers

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_TREES_BEFORE_SORTING = 8


class Tally:
    """Takes trees in order, so its sums do not depend on threads."""

    def __init__(self, data: Dataset, task: Task) -> None:
        self._data, self._task, outputs = data, task, task.n_outputs
        self.targets, self.weights = task.margins(data.targets), data.weights
        self.class_weights = task.decision_weights
        self.sums = np.zeros((len(data), outputs))
        self.voters, self.leaders = np.zeros((2, len(data)), np.int32)
        self._running = np.zeros((2, outputs))
        self.loss, self.covered = self._running  # by true class
        self._history: list[Floats] = []

    @classmethod
    def of(cls, model: Model, training: Training, workers: Workers) -> "Tally":
        trees = model.trees

        def walk(index: int) -> tuple[Ints, Ints]:
            rows = training.out_of_bag(index)
            return rows, trees.final_nodes(index, training.data.values, rows)

        tally = cls(training.data, model.task)
        for index, (rows, leaves) in enumerate(
            workers.map(walk, range(len(trees)), "Scoring out of bag")
        ):
            tally.add(trees, index, rows, leaves)
        return tally

    def add(self, trees: Trees, index: int, rows: Ints, leaves: Ints) -> None:
        add_tree(self, trees, index, rows, leaves)
        self._history.append(self._running.copy())

    def scores(self) -> Floats:
        """NaN for a row that every tree was grown on."""
        with np.errstate(invalid="ignore"):
            return self._task.linked(self.sums / self.voters[:, None])

    def report(self, trees: Trees) -> OobReport | None:
        covered = self.voters > 0
        if not covered.any():
            return None
        task = self._task
        data = replace(self._data, values=self.sums).take(covered)
        scores = self.scores()
        prediction = task.decide(scores[covered])
        loss, weight = np.array(self._history).transpose(1, 0, 2)
        by_class = ratio(loss, weight)[:, : task.n_classes]
        curve = np.column_stack([ratio(loss.sum(axis=1), weight.sum(axis=1)), by_class])
        constant = task.constant_scores(self._data)
        report = held_out_report(task, prediction, constant, data, curve, scores)
        if task.positive is not None:
            cells = _cells(trees, self._data)[covered]
            auc = _auc(prediction.scores[:, task.positive], cells, data, task.positive)
            return replace(report, auc=auc)
        return report


def held_out_report(
    task: Task,
    prediction: Prediction,
    constant: Floats,
    data: Dataset,
    curve: Floats,
    scores: Floats,
) -> OobReport:
    """The figures that forests and boosted trees share, beside those of the constant scores."""
    report = OobReport(len(data), task.loss(prediction.answers, data), curve, scores=scores)
    baseline = np.broadcast_to(constant, prediction.scores.shape)
    if not isinstance(task, Classification):
        return replace(
            report,
            figures=_own_figures(task, prediction, data),
            mae=data.mean(np.abs(prediction.answers - data.targets)),
            baseline_mae=data.mean(np.abs(task.decide(baseline).answers - data.targets)),
        )
    return replace(
        report,
        confusion=task.confusion(prediction.answers, data),
        log_loss=data.mean(task.log_losses(prediction.scores, data.targets)),
        baseline_log_loss=data.mean(task.log_losses(baseline, data.targets)),
    )


def _own_figures(task: Task, held_out: Prediction, data: Dataset) -> list[list[Any]]:
    """The metrics of a task that is not plain, each beside a constant prediction's."""
    if task.is_plain:
        return []
    constant = task.constant_scores(data).repeat(len(data), axis=0)
    baseline, figures = task.metrics(task.decide(constant), data), []
    for name, value in task.metrics(held_out, data).items():
        if name == "r2":
            figures.append(["pct_var_explained", None if value is None else 100 * value])
        else:
            figures.append([f"oob_{name}", value])
        if name in ("deviance", "mse", "rmse", "mae", "log_rmse"):
            figures.append([f"baseline_{name}", baseline[name]])
    return figures


def _cells(trees: Trees, data: Dataset) -> Ints:
    """A number from 1 that rows of both classes share if the trees cannot tell them apart, or 0."""
    rows, keys = np.arange(len(data), dtype=np.int32), np.zeros(len(data), np.uint64)
    cells = np.zeros(len(data), np.intp)
    for count in range(1, len(trees) + 1):
        keys += trees.final_nodes(count - 1, data.values, rows).astype(np.uint64)
        keys *= _HASH_MULTIPLIER
        # Dropping the settled rows costs more than walking, so it is done only now and then.
        if count.bit_count() > 1 and count < len(trees):
            continue
        # A few bits of each key settle most rows without a sort.
        slots = keys >> np.uint64(64 - (4 * len(data)).bit_length())
        mixed = _holds_both_classes(slots.astype(np.intp), data.targets[rows])
        rows, keys = rows[mixed], keys[mixed]
        if count >= min(_TREES_BEFORE_SORTING, len(trees)):
            _, first, found = np.unique(keys, return_index=True, return_inverse=True)
            features = Dataset(data.values[rows], np.zeros(len(rows)), rows).hashes()
            mixed = _holds_both_classes(found, data.targets[rows])
            are_equal = (features == features[first[found]])[mixed].all()
            rows, keys, found = rows[mixed], keys[mixed], found[mixed]
            if are_equal:
                break  # no tree can part equal rows
    cells[rows] = found + 1
    return cells


def _holds_both_classes(slots: Ints, targets: Floats) -> Bools:
    """For each row, whether its slot has a row of the other class."""
    classes = targets.astype(np.intp)
    seen = np.zeros((slots.max(initial=0) + 1, 2), bool)
    seen[slots, classes] = True
    return seen[slots, 1 - classes]


def _auc(scores: Floats, cells: Ints, data: Dataset, positive: int) -> float | None:
    """Pairs within a cell count as ties, as they would on new rows.

    Their out-of-bag scores differ only by each row's own absence from its leaves, which lowers
    every positive row and raises every negative one.
    """
    is_positive, weights = data.targets == positive, data.row_weights
    whole = Ranking(scores, is_positive, weights)
    if not whole.has_both:
        return None
    tied = cells > 0
    by_cell, ranks = cells[tied].astype(float), np.unique(scores[tied], return_inverse=True)[1]
    as_ties, as_scored = (
        _pairs_in_order(Ranking(order, is_positive[tied], weights[tied]))
        for order in (by_cell, by_cell * len(ranks) + ranks)
    )
    return whole.auc() + (as_ties - as_scored) / float(whole.hits[-1] * whole.false_alarms[-1])


def _pairs_in_order(ranking: Ranking) -> float:
    return float(np.trapezoid(np.append(0, ranking.hits), np.append(0, ranking.false_alarms)))


def out_of_fold_scores(model: Model, training: Training, workers: Workers) -> Floats:
    additive = model.tree_model.additive
    scores = np.full((len(training.data), model.task.n_outputs), np.nan)
    for member in range(additive.divisor):
        rows = training.out_of_bag(member)
        scores[rows] = additive.member(member).scores(training.data.values[rows], workers)
    return scores


def oob_scores(model: Model, training: Training, workers: Workers) -> Floats:
    """Each training row's scores from the trees that never saw it, or NaN."""
    if model.oob and model.oob.scores is not None:
        return model.oob.scores
    if isinstance(model.predictor, Boosted):
        return out_of_fold_scores(model, training, workers)
    return Tally.of(model, training, workers).scores()
