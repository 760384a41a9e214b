"""Prediction intervals: held-out residuals, rescaled by how noisy each region is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.errors import UsageError
from forestcli.model.trees import Trees
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Intervals:
    noise: Trees  # predicts the size of a residual, from some features and then the prediction
    features: Sequence[int]
    floor: float  # added to the noise, so that no region has zero width
    scores: Floats  # sorted sizes of held-out residuals, each over its noise

    def multiplier(self, coverage: float) -> float:
        rank = math.ceil((len(self.scores) + 1) * coverage)
        if rank > len(self.scores):
            most = math.floor(1e4 * len(self.scores) / (len(self.scores) + 1)) / 1e4
            raise UsageError(
                f"{len(self.scores):,} residuals support an --interval of at most {most}. "
                "Ask for less."
            )
        return float(self.scores[rank - 1])

    def half_widths(
        self, values: Floats, predictions: Floats, coverage: float, workers: Workers
    ) -> Floats:
        inputs = noise_inputs(values, self.features, predictions)
        noise = self.noise.sums(inputs, workers)[:, 0] / len(self.noise)
        return (noise + self.floor) * self.multiplier(coverage)


def noise_inputs(values: Floats, features: Sequence[int], predictions: Floats) -> Floats:
    inputs = np.empty((len(values), len(features) + 1))
    inputs[:, :-1], inputs[:, -1] = values[:, list(features)], predictions
    return inputs
