"""Predicting how often an event happens."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Floats
from forestcli.data.dataset import Dataset
from forestcli.model.task.base import Prediction
from forestcli.model.task.regression import Regression
from forestcli.phrases import quoted

_TINY = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Counts(Regression):
    """Targets and scores are rates, and weights include the exposure: see Dataset.as_rates.

    So a weighted mean is events over exposure, and a loss is per unit of exposure.
    """

    rate: float  # of the training rows
    exposure: str | None = None  # the column; without one, each row's is 1

    name = "poisson"
    loss_name, squared_error_name = "deviance", "MSE of the rate"
    score_range = (0, np.inf)
    is_plain = False

    @property
    def title(self) -> str:
        return "rates regression"

    @property
    def baseline_name(self) -> str:
        return "the overall rate"

    @property
    def unit_loss_name(self) -> str:
        return self.loss_name if self.exposure is None else f"{self.loss_name} per {self.exposure}"

    @property
    def meaning(self) -> str:
        if self.exposure is None:
            return f"A prediction is the expected (mean) count of {self.target}."
        return (
            f"The model gives a mean rate, {self.output_name(0)}. predict writes it as "
            f"predicted_rate, and times {self.exposure} as prediction, the expected count."
        )

    def output_name(self, output: int) -> str:
        return self.target if self.exposure is None else f"{self.target} per {self.exposure}"

    def output_subject(self, output: int) -> str:
        return self.output_name(output)

    def losses(self, answers: Array, targets: Floats) -> Floats:
        rates = np.maximum(answers, _TINY * self.rate)
        ratios = np.where(targets > 0, targets, rates) / rates
        return 2 * (targets * np.log(ratios) - targets + rates)

    def squared_errors(self, scores: Floats, targets: Floats) -> Floats:
        return (scores[:, 0] - targets) ** 2

    def baseline_loss(self, data: Dataset) -> float:
        rate = data.mean(data.targets)
        return self.loss(np.array(rate), data) if rate else 0.0

    def metrics(self, prediction: Prediction, data: Dataset) -> dict[str, float | None]:
        """Of counts and expected counts, row by row."""
        counts, expected = data.as_counts(), prediction.answers * data.row_exposures
        errors = expected - counts.targets
        loss, baseline = self.loss(prediction.answers, data), self.baseline_loss(data)
        return {
            "deviance": loss * counts.mean(data.row_exposures),
            "d2": 1 - loss / baseline if baseline else None,
            "rmse": counts.mean(errors**2) ** 0.5,
            "mae": counts.mean(np.abs(errors)),
            "mean_count": counts.mean(counts.targets),
            "mean_prediction": counts.mean(expected),
        }

    def check_targets(self, data: Dataset) -> None:
        data.refuse_rows(
            data.targets < 0,
            f"The target {quoted(self.target)} is negative",
            "--task poisson needs counts of 0 or more. Mend those rows, or fit without it.",
        )

    def rates_without_events(self, exposures: Floats) -> Floats:
        """For a forest's leaves, as a rate of 0 would call an event impossible.

        It is under 1% of the overall rate, and expects under a tenth of an event in the leaf.
        """
        return 1 / (10 * exposures + 100 / self.rate)
