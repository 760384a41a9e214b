"""Predicting a number: its mean, or on the log scale its median."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.model.metrics import variance
from forestcli.model.task.base import Prediction, Task
from forestcli.phrases import quoted


@dataclass(frozen=True, eq=False)
class Regression(Task):
    name = "regression"
    loss_name = squared_error_name = "MSE"
    impurity_name = "squared error"

    @property
    def baseline_name(self) -> str:
        return "the mean"

    def decide(self, scores: Floats) -> Prediction:
        return Prediction(scores, scores[:, 0])

    def losses(self, answers: Array, targets: Floats) -> Floats:
        return (answers - targets) ** 2

    def squared_errors(self, scores: Floats, targets: Floats) -> Floats:
        return self.losses(scores[:, 0], targets)

    def mean_scores(self, data: Dataset, groups: Ints, n_groups: int) -> Floats:
        weights = np.bincount(groups, data.weights, n_groups)
        totals = np.bincount(groups, data.row_weights * data.targets, n_groups)
        return (totals / np.where(weights > 0, weights, 1))[:, None]

    def baseline_loss(self, data: Dataset) -> float:
        return variance(data.targets, data.weights)

    def metrics(self, prediction: Prediction, data: Dataset) -> dict[str, float | None]:
        mse, spread = self.loss(prediction.answers, data), self.baseline_loss(data)
        return {
            "mse": mse,
            "rmse": mse**0.5,
            "mae": data.mean(np.abs(prediction.answers - data.targets)),
            "r2": 1 - mse / spread if spread else None,
        }

    def strata(self, targets: Floats) -> Array:
        return np.argsort(np.argsort(targets)) * 10 // len(targets)


@dataclass(frozen=True, eq=False)
class LogRegression(Regression):
    """Trees are grown on the target's log. Targets, scores and metrics stay in its own units."""

    loss_name = squared_error_name = "MSE of logs"
    impurity_name = "squared error of logs"
    link = "log"
    is_plain = False

    @property
    def baseline_name(self) -> str:
        return "the geometric mean"

    @property
    def meaning(self) -> str:
        return (
            f"Fitted to the log of {self.target}: a prediction is a median (a geometric mean) in "
            "its own units, and lies below the mean."
        )

    def margins(self, targets: Floats) -> Floats:
        return np.log(targets)

    def losses(self, answers: Array, targets: Floats) -> Floats:
        # A linear baseline or a row that no tree judged can give 0.
        return (np.log(np.maximum(answers, np.finfo(float).tiny)) - np.log(targets)) ** 2

    def mean_scores(self, data: Dataset, groups: Ints, n_groups: int) -> Floats:
        logs = replace(data, targets=np.log(data.targets))
        return np.exp(super().mean_scores(logs, groups, n_groups))

    def baseline_loss(self, data: Dataset) -> float:
        return variance(np.log(data.targets), data.weights)

    def metrics(self, prediction: Prediction, data: Dataset) -> dict[str, float | None]:
        in_units = Regression(self.target).metrics(prediction, data)
        return in_units | {"log_rmse": self.loss(prediction.answers, data) ** 0.5}

    def check_targets(self, data: Dataset) -> None:
        data.refuse_rows(
            data.targets <= 0,
            f"The target {quoted(self.target)} is 0 or negative",
            "--log-target needs positive values. Mend those rows, or fit without it; for counts, "
            "use --task poisson.",
        )
