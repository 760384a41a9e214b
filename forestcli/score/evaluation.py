"""How well predictions match the true values."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.learn.metrics import Ranking, confusion_matrix, variance
from forestcli.model.model import Model, Prediction

THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_CALIBRATION_BINS = 10


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is 0."""
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=np.asarray(whole) != 0)


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: Model
    data: Dataset
    prediction: Prediction

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.data.weights))

    def metrics(self) -> dict[str, float | None]:
        """With scikit-learn's definitions.

        Over several classes, rankings are each against the rest, averaged.
        """
        data, loss = self.data, self._mean(self.prediction.losses(self.data.targets))
        if not self.model.schema.classes:
            errors, spread = np.abs(self.prediction.scores[:, 0] - data.targets), variance(data)
            return {
                "mse": loss,
                "rmse": loss**0.5,
                "mae": self._mean(errors),
                "r2": 1 - loss / spread if spread else None,
            }
        rankings = [
            ranking
            for ranking in map(self.ranking, self.model.reported_outputs)
            if ranking.has_both
        ]
        tiny = np.finfo(float).eps
        return {
            "error": loss,
            "baseline_error": self._mean(data.targets != np.argmax(self.model.origin.class_shares)),
            "auc": float(np.mean([ranking.auc() or 0 for ranking in rankings]))
            if rankings
            else None,
            "average_precision": float(
                np.mean([ranking.average_precision() for ranking in rankings])
            )
            if rankings
            else None,
            "log_loss": self._mean(
                -np.log(
                    np.clip(
                        self.prediction.scores[np.arange(len(data)), data.labels], tiny, 1 - tiny
                    )
                )
            ),
        }

    def confusion(self) -> Floats:
        return confusion_matrix(
            self.data.labels,
            self.prediction.labels,
            len(self.model.schema.classes),
            self.data.weights,
        )

    def ranking(self, label: int) -> Ranking:
        return Ranking(
            self.prediction.scores[:, label], self.data.labels == label, self.data.row_weights
        )

    def thresholds(self, label: int) -> dict[str, Floats]:
        """What flagging the rows from each probability up would give."""
        ranking = self.ranking(label)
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
        rows = np.arange(len(self.data))
        labels = (
            self.prediction.labels
            if self.model.positive is None
            else np.full(len(rows), self.model.positive)
        )
        stated, weights = self.prediction.scores[rows, labels], self.data.row_weights
        bands = np.minimum(stated * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
        totals, means, hits = (
            np.bincount(bands, weights * part) for part in (1, stated, labels == self.data.labels)
        )
        return means[totals > 0] / totals[totals > 0], hits[totals > 0] / totals[totals > 0]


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
