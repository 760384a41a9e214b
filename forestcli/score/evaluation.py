"""How well predictions match the true values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.model.ensemble import OobReport
from forestcli.model.metrics import Ranking, precision_and_recall, ratio
from forestcli.model.model import Model
from forestcli.model.task import Classification, Prediction, Task

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Evaluation:
    task: Task
    data: Dataset
    prediction: Prediction

    @cached_property
    def metrics(self) -> dict[str, float | None]:
        return self.task.metrics(self.prediction, self.data)

    def thresholds(self, label: int) -> dict[str, Floats]:
        """What flagging the rows as this class from each probability up would give."""
        data = self.data
        ranking = Ranking(self.prediction.scores[:, label], data.targets == label, data.row_weights)
        at = np.searchsorted(-ranking.thresholds, -np.array(THRESHOLDS), side="right")
        hits = np.append(0, ranking.hits)
        flagged = np.append(0, ranking.hits + ranking.false_alarms)
        precision = ratio(hits[at], flagged[at])
        return {
            "threshold": np.array(THRESHOLDS),
            "flagged": flagged[at] / flagged[-1],
            "precision": precision,
            "recall": ratio(hits[at], hits[-1]),
            "lift": ratio(precision, hits[-1] / flagged[-1]),
        }

    def calibration(self) -> tuple[Floats, Floats]:
        """By band, mean probability and observed share of the positive or predicted class."""
        labels, weights = self.task.explained_outputs(self.prediction), self.data.row_weights
        stated = self.prediction.scores[np.arange(len(labels)), labels]
        bands = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        totals, means, hits = (
            np.bincount(bands, weights * part) for part in (1, stated, labels == self.data.labels)
        )
        return means[totals > 0] / totals[totals > 0], hits[totals > 0] / totals[totals > 0]


def class_metrics(task: Classification, confusion: Floats) -> dict[str, float]:
    precision, recall = precision_and_recall(confusion)
    metrics = {}
    if task.positive is not None:
        metrics = {"precision": precision[task.positive], "recall": recall[task.positive]}
    for label, name in enumerate(task.classes):
        metrics |= {f"precision_{name}": precision[label], f"recall_{name}": recall[label]}
    return metrics


def oob_metrics(model: Model, oob: OobReport) -> dict[str, float | None]:
    task, baseline = model.task, model.origin.baseline_loss
    if oob.figures:
        return {"oob_rows": oob.rows, **{figure[0]: figure[1] for figure in oob.figures}}
    if not isinstance(task, Classification):
        return {
            "oob_rows": oob.rows,
            "oob_mse": oob.loss,
            "pct_var_explained": 100 * (1 - oob.loss / baseline) if baseline else None,
            "baseline_mse": baseline,
            "oob_rmse": oob.loss**0.5,
            "baseline_rmse": baseline**0.5,
            "oob_mae": oob.mae,
            "baseline_mae": oob.baseline_mae,
        }
    assert oob.confusion is not None
    by_class = class_metrics(task, oob.confusion)
    return {
        "oob_rows": oob.rows,
        "oob_error": oob.loss,
        "baseline_error": baseline,
        "oob_recall": by_class.get("recall"),
        "oob_precision": by_class.get("precision"),
        "oob_auc": oob.auc,
        "oob_log_loss": oob.log_loss,
        "baseline_log_loss": oob.baseline_log_loss,
        **{f"class_error_{name}": 1 - by_class[f"recall_{name}"] for name in task.classes},
    }


def rows_seen_in_training(data: Dataset, training: Dataset) -> int:
    """0 unless they are clearly more than rows with few distinct values would give by chance."""
    known, hashes = np.sort(training.hashes()), data.hashes()
    seen = int(
        np.count_nonzero(known[np.minimum(known.searchsorted(hashes), len(known) - 1)] == hashes)
    )
    same_table = seen >= len(training) and np.array_equal(
        np.sort(hashes[np.isin(data.rows, training.rows)]), known
    )
    return seen if same_table or seen / len(data) > 0.05 + 2 * training.repeated_share() else 0
