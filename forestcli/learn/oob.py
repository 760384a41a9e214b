"""Out-of-bag predictions and error."""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.kernels.oob import add_tree
from forestcli.model.ensemble import OobReport
from forestcli.model.metrics import ratio
from forestcli.model.model import Model, Training
from forestcli.model.task import Classification, Task
from forestcli.model.trees import Trees
from forestcli.threads import Workers


class Tally:
    """Takes trees in order, so its sums do not depend on threads."""

    def __init__(self, data: Dataset, task: Task) -> None:
        self._data, self._task, outputs = data, task, task.n_outputs
        self.targets, self.weights = data.targets, data.weights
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
            return self.sums / self.voters[:, None]

    def report(self) -> OobReport | None:
        covered = self.voters > 0
        if not covered.any():
            return None
        task = self._task
        data = Dataset(self.sums, self.targets, self._data.rows, self.weights).take(covered)
        scores = self.scores()
        prediction = task.decide(scores[covered])
        loss, weight = np.array(self._history).transpose(1, 0, 2)
        by_class = ratio(loss, weight)[:, : task.n_classes]
        curve = np.column_stack([ratio(loss.sum(axis=1), weight.sum(axis=1)), by_class])
        report = OobReport(len(data), task.loss(prediction.answers, data), curve, scores=scores)
        if not isinstance(task, Classification):
            return report
        auc = None if task.positive is None else task.auc(prediction.scores, data)
        return replace(report, confusion=task.confusion(prediction.answers, data), auc=auc)


def oob_scores(model: Model, training: Training, workers: Workers) -> Floats:
    """Each training row's scores from the trees that never saw it, or NaN."""
    if model.oob and model.oob.scores is not None:
        return model.oob.scores
    return Tally.of(model, training, workers).scores()
