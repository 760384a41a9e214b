"""Out-of-bag predictions and error."""

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.kernels.oob import add_tree
from forestcli.learn.metrics import Ranking, confusion_matrix
from forestcli.model.model import Training
from forestcli.model.records import OobReport
from forestcli.model.trees import Trees, choose_classes
from forestcli.threads import Workers


class Tally:
    """Takes trees in order, so its sums do not depend on threads."""

    def __init__(self, data: Dataset, n_classes: int, emphasis: Floats) -> None:
        self._data, self._n_classes = data, n_classes
        outputs = n_classes or 1
        self.targets, self.weights = data.targets, data.weights
        self.emphasis = emphasis if len(emphasis) else np.ones(outputs)
        self.sums = np.zeros((len(data), outputs))
        self.voters, self.leaders = np.zeros((2, len(data)), np.int32)
        self._running = np.zeros((2, outputs))
        self.loss, self.covered = self._running  # by true class
        self._history: list[Floats] = []

    @classmethod
    def of(cls, trees: Trees, training: Training, emphasis: Floats, workers: Workers) -> "Tally":
        def walk(index: int) -> tuple[Ints, Ints]:
            rows = training.out_of_bag(index)
            return rows, trees.final_nodes(index, training.data.values, rows)

        tally = cls(training.data, trees.n_classes, emphasis)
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
        data = Dataset(self.sums, self.targets, self._data.rows, self.weights).take(covered)
        scores = self.scores()[covered]
        loss, weight = np.array(self._history).transpose(1, 0, 2)
        with np.errstate(invalid="ignore", divide="ignore"):
            curve = np.column_stack(
                [loss.sum(axis=1) / weight.sum(axis=1), (loss / weight)[:, : self._n_classes]]
            )
        if not self._n_classes:
            error = np.average((scores[:, 0] - data.targets) ** 2, weights=data.weights)
            return OobReport(len(data), float(error), curve, np.empty((0, 0)), None)
        labels = choose_classes(scores, self.emphasis)
        confusion = confusion_matrix(data.labels, labels, self._n_classes, data.weights)
        auc = (
            Ranking(scores[:, 1], data.labels == 1, data.row_weights).auc()
            if self._n_classes == 2
            else None
        )
        return OobReport(
            len(data),
            float(np.average(labels != data.labels, weights=data.weights)),
            curve,
            confusion,
            auc,
        )
