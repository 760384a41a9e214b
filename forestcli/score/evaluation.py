"""How well predictions match the true values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.model.costs import Costs
from forestcli.model.metrics import Ranking, precision_and_recall, ratio
from forestcli.model.task import Classification, Prediction, Task
from forestcli.score import uncertainty
from forestcli.score.uncertainty import Interval

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_LOSS_KEYS = ("cost", "error", "deviance", "log_rmse", "mse")
_OF_SCORES = ("auc", "average_precision", "log_loss")


@dataclass(frozen=True, eq=False)
class Evaluation:
    task: Task
    data: Dataset
    prediction: Prediction
    has_scores: bool = True  # or else only the classes are known, and score 0 or 1
    auc: float | None = None  # out of bag, where ties need the trees to be found
    # By row:
    covered: Floats | None = None  # 1 if its prediction interval holds the true value
    differences: Floats | None = None  # its loss, less another model's

    def take(self, rows: Ints) -> "Evaluation":
        """Without the features, which no figure needs."""
        return Evaluation(
            self.task,
            replace(self.data, values=self.data.values[:, :0]).take(rows),
            self.prediction.take(rows),
            self.has_scores,
            covered=None if self.covered is None else self.covered[rows],
            differences=None if self.differences is None else self.differences[rows],
        )

    def with_bounds(self, lower: Floats, upper: Floats) -> "Evaluation":
        targets = self.written.targets
        return replace(self, covered=((lower <= targets) & (targets <= upper)).astype(float))

    @cached_property
    def written(self) -> Dataset:
        """The rows with their targets and weights as in the file: counts, and not rates."""
        return self.data.as_counts()

    @cached_property
    def expected(self) -> Floats:
        """The answers on that scale."""
        return replace(self.prediction, exposures=self.data.exposures).expected

    @cached_property
    def losses(self) -> Floats:
        return self.per_row(self.task.smooth_losses(self.prediction.scores, self.data.targets))

    @cached_property
    def misses(self) -> Floats:
        """By row: 1 for a wrong class, or the distance from the true number."""
        if self.task.n_classes:
            return self.task.losses(self.prediction.answers, self.data.targets)
        return np.abs(self.expected - self.written.targets)

    def per_row(self, losses: Floats) -> Floats:
        """A rate's loss is for one unit of exposure."""
        return losses if self.data.exposures is None else losses * self.data.exposures

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        metrics = self.task.metrics(self.prediction, self.data)
        if self.auc is not None:
            metrics["auc"] = self.auc
        if not self.has_scores:
            metrics = {name: x for name, x in metrics.items() if name not in _OF_SCORES}
        if self.costs:
            metrics["cost"] = self.data.mean(self._row_costs)
        if self.covered is not None:
            metrics["coverage"] = self.written.mean(self.covered)
        if self.differences is not None:
            metrics["difference"] = self.written.mean(self.differences)
        return metrics

    @property
    def loss_key(self) -> str:
        """The metric by which one set of rows is worse than another."""
        return next(name for name in _LOSS_KEYS if name in self.metrics)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """At 95%, for those metrics that have one, if there are enough rows or groups."""
        found = {name: self._interval(name, x) for name, x in self.metrics.items() if x is not None}
        return {name: ends for name, ends in found.items() if ends and np.isfinite(ends).all()}

    def _interval(self, name: str, figure: float) -> Interval | None:
        task, rows = self.task, self.written
        match name:
            case "mse" | "rmse" | "log_rmse":
                squares = self.losses if name == "log_rmse" else self.misses**2
                ends = uncertainty.of_loss(rows.mean(squares), squares, rows)
                return ends if name == "mse" else (ends[0] ** 0.5, ends[1] ** 0.5)
            case "mae":
                return uncertainty.of_loss(figure, self.misses, rows)
            case "deviance":
                return uncertainty.of_loss(figure, self.losses, rows)
            case "r2":
                spread = (rows.targets - rows.mean(rows.targets)) ** 2
                return uncertainty.of_explained(figure, self.misses**2, spread, rows)
            case "d2":
                constant = task.losses(
                    np.array(self.data.mean(self.data.targets)), self.data.targets
                )
                return uncertainty.of_explained(figure, self.losses, self.per_row(constant), rows)
            case "error":
                return uncertainty.of_share(figure, self.misses, rows)
            case "auc" if self.task.positive is not None:
                return uncertainty.of_share(figure, self.ranking.auc_influences(), rows)
            case "log_loss" if isinstance(task, Classification):
                losses = task.log_losses(self.prediction.scores, rows.targets)
                return uncertainty.of_loss(figure, losses, rows)
            case "cost":
                return uncertainty.of_loss(figure, self._row_costs, rows)
            case "coverage" if self.covered is not None:
                return uncertainty.of_share(figure, self.covered, rows)
            case "difference" if self.differences is not None:
                return uncertainty.of_mean(self.differences, rows)
        return None

    def bias(self) -> dict[str, float]:
        """The mean true and predicted value, or share and probability of the positive class."""
        if self.task.positive is not None:
            actual = self.data.mean(self.is_positive)
            predicted = self.data.mean(self.prediction.scores[:, self.task.positive])
        elif self.task.n_classes:
            return {}
        else:
            actual, predicted = map(self.written.mean, (self.written.targets, self.expected))
        return {"actual": actual, "predicted": predicted, "bias": predicted - actual}

    # The rest is for two classes.

    @property
    def costs(self) -> Costs | None:
        return Costs(*self.task.costs) if self.task.costs else None

    @cached_property
    def is_positive(self) -> Bools:
        return self.data.targets == self.task.positive

    @cached_property
    def flagged(self) -> Bools:
        return self.prediction.answers == self.task.positive

    @cached_property
    def _row_costs(self) -> Floats:
        assert self.costs
        return self.costs.of_rows(self.flagged, self.is_positive)

    @cached_property
    def ranking(self) -> Ranking:
        scores = self.prediction.scores[:, self.task.positive]
        return Ranking(scores, self.is_positive, self.data.row_weights)

    def threshold(self) -> dict[str, float]:
        """The one that these answers follow, if it is of interest and they follow one."""
        task = self.task
        if task.positive is None or not self.has_scores:
            return {}
        if (threshold := task.threshold) is None:
            if not self.costs:
                return {}
            weights = task.decision_weights
            threshold = float(weights[1 - task.positive] / weights.sum())
        scores = self.prediction.scores[:, task.positive]
        disagree = (self.flagged != (scores >= threshold)) & ~np.isclose(scores, threshold)
        return {} if disagree.any() else {"threshold": threshold}

    def cost_choices(self) -> dict[str, float | None]:
        """What other decisions would cost. The best is best on these rows only."""
        assert self.costs
        curve = self.costs.curve(self.ranking)
        choices: dict[str, float | None] = {"cost_flag_none": curve[0], "cost_flag_all": curve[-1]}
        if self.has_scores:
            best = curve.argmin()
            threshold = self.ranking.thresholds[best - 1] if best else None
            choices |= {"best_threshold": threshold, "best_cost": curve[best]}
        return choices

    def thresholds(self) -> dict[str, Floats]:
        """What flagging the rows from each probability up would give."""
        ranking = self.ranking
        at = np.searchsorted(-ranking.thresholds, -np.array(THRESHOLDS), side="right")
        hits, shares = np.append(0, ranking.hits), ranking.flagged_shares()
        precision = ratio(hits[at], np.append(0, ranking.hits + ranking.false_alarms)[at])
        table = {
            "threshold": np.array(THRESHOLDS),
            "flagged": shares[at],
            "precision": precision,
            "recall": ratio(hits[at], hits[-1]),
            "lift": ratio(precision, hits[-1] / (hits[-1] + ranking.false_alarms[-1])),
        }
        if self.costs:
            table["cost"] = self.costs.curve(ranking)[at]
        return table


def class_metrics(task: Classification, confusion: Floats) -> dict[str, float]:
    precision, recall = precision_and_recall(confusion)
    metrics = {}
    if task.positive is not None:
        metrics = {"precision": precision[task.positive], "recall": recall[task.positive]}
    for label, name in enumerate(task.classes):
        metrics |= {f"precision_{name}": precision[label], f"recall_{name}": recall[label]}
    return metrics
