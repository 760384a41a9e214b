"""Predicting a class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.names import NameIndex, loosely
from forestcli.errors import UsageError
from forestcli.model.checks import require, within
from forestcli.model.metrics import Ranking, confusion_matrix
from forestcli.model.task.base import Prediction, Task
from forestcli.phrases import quoted, suggestion


@dataclass(frozen=True, eq=False)
class Classification(Task):
    classes: tuple[str, ...]
    shares: Sequence[float]  # of the training rows
    positive: int | None = None  # of two classes, the one that reports speak of
    class_weights: Floats | None = None  # multiply the probabilities before a class is chosen
    threshold: float | None = None  # instead, the positive class is chosen from here up
    costs: Sequence[float] | None = None  # of a miss, and of a false alarm

    name = "classification"
    loss_name, squared_error_name, impurity_name = "error", "Brier score", "Gini impurity"
    score_range = (0, 1)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @property
    def reported_outputs(self) -> list[int]:
        """Of two classes, the second only mirrors the first."""
        return list(range(self.n_classes)) if self.positive is None else [self.positive]

    @property
    def commonest(self) -> int:
        return int(np.argmax(self.shares))

    @property
    def baseline_name(self) -> str:
        return self.classes[self.commonest]

    @property
    def decision_weights(self) -> Floats:
        if self.threshold is not None and self.positive is not None:
            return np.where(np.arange(2) == self.positive, 1 - self.threshold, self.threshold)
        return super().decision_weights if self.class_weights is None else self.class_weights

    def check(self) -> None:
        require(self.decision_weights.shape == (self.n_classes,), "class weights")
        require(self.positive in ((0, 1) if self.n_classes == 2 else (None,)), "classes")

    def check_answers(self, answers: Array) -> None:
        require(within(answers, self.n_classes), "classes")

    def decide(self, scores: Floats) -> Prediction:
        if self.threshold is not None and self.positive is not None:
            flagged = scores[:, self.positive] >= self.threshold
            return Prediction(scores, np.where(flagged, self.positive, 1 - self.positive))
        weighted = scores if self.class_weights is None else scores * self.class_weights
        return Prediction(scores, weighted.argmax(axis=1))  # a tie goes to the first class

    def reconsidered(self, prediction: Prediction) -> Prediction:
        return prediction if self.threshold is None else self.decide(prediction.scores)

    def losses(self, answers: Array, targets: Floats) -> Floats:
        return (answers != targets).astype(float)

    def squared_errors(self, scores: Floats, targets: Floats) -> Floats:
        return np.einsum("ij,ij->i", scores, scores) - 2 * _of_true_class(scores, targets) + 1

    def smooth_losses(self, scores: Floats, targets: Floats) -> Floats:
        return self.squared_errors(scores, targets)

    def class_weighted(self, data: Dataset) -> Dataset:
        return replace(data, weights=data.row_weights * self.decision_weights[data.labels])

    def log_losses(self, scores: Floats, targets: Floats) -> Floats:
        tiny = np.finfo(float).eps
        return -np.log(np.clip(_of_true_class(scores, targets), tiny, 1 - tiny))

    def mean_scores(self, data: Dataset, groups: Ints, n_groups: int) -> Floats:
        cells = groups * self.n_classes + data.labels
        totals = np.bincount(cells, data.weights, n_groups * self.n_classes).reshape(n_groups, -1)
        weights = totals.sum(axis=1, keepdims=True)
        return totals / np.where(weights > 0, weights, 1)

    def baseline_loss(self, data: Dataset) -> float:
        return 1 - float(self.constant_scores(data).max())

    @property
    def _weighs_classes(self) -> bool:
        return bool(np.ptp(self.decision_weights) > 0)

    def pruning_losses(self, scores: Floats, targets: Floats) -> Floats:
        # By the plain error rate, a model of a rare class is seldom better than its root.
        if self._weighs_classes:
            return super().pruning_losses(scores, targets)
        return self.squared_errors(scores, targets)

    def pruning_baseline(self, data: Dataset) -> float:
        if self._weighs_classes:
            return self.baseline_loss(data)
        return 1 - float(np.square(self.constant_scores(data)).sum())

    @property
    def pruning_note(self) -> str:
        if self._weighs_classes:
            return (
                "Errors weigh each class as the model's decision does, and are relative to the "
                "best constant answer."
            )
        return "Errors are Brier scores, relative to always predicting the class shares."

    def confusion(self, answers: Array, data: Dataset) -> Floats:
        return confusion_matrix(data.labels, answers, self.n_classes, data.weights)

    def rankings(self, scores: Floats, data: Dataset) -> dict[int, Ranking]:
        """Each reported class against the rest, if the rows have both."""
        found = {
            label: Ranking(scores[:, label], data.targets == label, data.row_weights)
            for label in self.reported_outputs
        }
        return {label: ranking for label, ranking in found.items() if ranking.has_both}

    def auc(self, scores: Floats, data: Dataset) -> float | None:
        return _mean([ranking.auc() for ranking in self.rankings(scores, data).values()])

    def metrics(self, prediction: Prediction, data: Dataset) -> dict[str, float | None]:
        rankings = self.rankings(prediction.scores, data).values()
        return {
            "error": self.loss(prediction.answers, data),
            "baseline_error": self.loss(np.array(self.commonest), data),
            "auc": _mean([ranking.auc() for ranking in rankings]),
            "average_precision": _mean([ranking.average_precision() for ranking in rankings]),
            "log_loss": data.mean(self.log_losses(prediction.scores, data.targets)),
        }

    def strata(self, targets: Floats) -> Array:
        return targets

    def observed(self, targets: Floats, output: int | Ints) -> Floats:
        return (targets == output).astype(float)

    def explained_outputs(self, prediction: Prediction) -> Ints:
        """The positive class of two, or else the one predicted."""
        if self.positive is None:
            return prediction.answers
        return super().explained_outputs(prediction)

    def class_number(self, name: str) -> int:
        found = NameIndex(self.classes).find(name)
        found = found or [k for k, own in enumerate(self.classes) if loosely(own) == loosely(name)]
        if len(found) != 1:
            raise UsageError(
                f"The target has no class {quoted(name)}. {suggestion(name, self.classes)}"
            )
        return found[0]

    def output_subject(self, output: int) -> str:
        return self.classes[output]

    def output_name(self, output: int) -> str:
        return f"P({self.classes[output]})"

    def class_column(self, outputs: Sequence[int] | Ints) -> dict[str, Any]:
        return {"class": self.decoded(np.asarray(outputs))}

    def decoded(self, answers: Array) -> list[Any]:
        return list(np.array(self.classes, object)[answers.astype(np.intp)])


def _of_true_class(scores: Floats, targets: Floats) -> Floats:
    return scores[np.arange(len(scores)), targets.astype(np.intp)]


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
