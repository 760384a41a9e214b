"""Quantiles of a row's target: held-out residuals, moved and stretched to suit its region."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.model.checks import check_trees, require
from forestcli.model.predictor import Additive
from forestcli.model.trees import Trees
from forestcli.model.widening import STANDARD_ERRORS, Widening, extra_variance
from forestcli.threads import Workers

# Quantiles this far out never pass the prediction, so that it lies inside the usual intervals.
_ENCLOSING = 0.8
_CHECKED = 0.9  # the coverage that a widening restores
_MOST_STRETCH = 1e6


@dataclass(frozen=True, eq=False)
class Intervals:
    """quantile = prediction + bias + (noise + floor) x that quantile of the scores.

    The two small forests read some features, and then the prediction.
    """

    noise: Trees  # predicts the size of a residual
    features: Sequence[int]
    floor: float  # so that no region has zero width
    scores: Floats  # sorted held-out residuals, each less its bias and over its noise
    bias: Trees | None = None  # predicts the residual itself
    lowest: float | None = None  # no quantile lies below it
    logarithmic: bool = False  # the sum is made on the log scale
    widenings: Sequence[Widening] = ()  # each adds to the noise's square, in squared floors

    @property
    def most_coverage(self) -> float:
        """Of the widest interval that the scores support, rounded down."""
        return math.floor(1e4 * (len(self.scores) - 1) / (len(self.scores) + 1)) / 1e4

    def rank(self, level: float) -> int:
        """From 1, and rounded outwards as conformal prediction needs. It may pass either end."""
        middle, coverage = (len(self.scores) + 1) / 2, _coverage(level)
        outwards = math.ceil(middle * abs(coverage) + middle % 1) + math.floor(middle)
        return outwards if coverage >= 0 else len(self.scores) + 1 - outwards

    def supports(self, level: float) -> bool:
        return 1 <= self.rank(level) <= len(self.scores)

    def quantiles(
        self, values: Floats, predictions: Floats, levels: Sequence[float], workers: Workers
    ) -> Floats:
        """As (levels, rows). Every step keeps the order of the scores, so they never cross."""
        require(all(map(self.supports, levels)), "levels")
        centres, bias, noise = self._parts(values, predictions, workers)
        residuals = np.outer(self.scores[[self.rank(level) - 1 for level in levels]], noise)
        if self.widenings:
            extra = self.floor * np.sqrt(extra_variance(self.widenings, values))
            residuals += np.outer(self._spreads(levels), np.hypot(noise, extra) - noise)
        residuals += bias
        for level, row in zip(levels, residuals, strict=True):
            if _coverage(level) >= _ENCLOSING:
                np.maximum(row, 0, out=row)
            elif _coverage(level) <= -_ENCLOSING:
                np.minimum(row, 0, out=row)
        found = centres * np.exp(residuals) if self.logarithmic else centres + residuals
        return found if self.lowest is None else np.maximum(found, self.lowest)

    def excess(self, data: Dataset, predictions: Floats, workers: Workers) -> float:
        """The extra variance that 90% intervals need to hold these rows. 0 if within chance."""
        centres, bias, noise = self._parts(data.values, predictions, workers)
        residuals = data.targets - centres
        if self.logarithmic:
            residuals = np.log(data.targets.clip(np.finfo(float).tiny)) - np.log(centres)
        low, high = np.quantile(self.scores, interval_levels(_CHECKED))
        if low == high:
            return 0.0
        stretches = np.abs(2 * (residuals - bias) / noise - (low + high)) / (high - low)
        chance = _CHECKED * (1 - _CHECKED) * (1 / data.n_units + 1 / len(self.scores))
        if _CHECKED - np.mean(stretches <= 1) < STANDARD_ERRORS * math.sqrt(chance):
            return 0.0
        needed = (stretches.clip(max=_MOST_STRETCH) ** 2 - 1) * (noise / self.floor) ** 2
        return float(np.quantile(needed, _CHECKED))

    def _spreads(self, levels: Sequence[float]) -> Floats:
        """Half the width of the interval that ends at each level; negative for a lower end.

        A widening adds these, alike on both sides, because the next change may go either way.
        """
        ranks = np.array([self.rank(level) for level in levels])
        return (self.scores[ranks - 1] - self.scores[-ranks]) / 2

    def _parts(
        self, values: Floats, predictions: Floats, workers: Workers
    ) -> tuple[Floats, Floats | float, Floats]:
        """Each row's centre, bias and noise."""
        inputs = noise_inputs(values, self.features, predictions)
        centres = predictions if self.lowest is None else np.maximum(predictions, self.lowest)
        noise, *bias = (forest.margins(inputs, workers)[:, 0] for forest in self._forests)
        return centres, sum(bias), noise + self.floor

    @cached_property
    def _forests(self) -> list[Additive]:
        """Kept, because each plans its quickest way to score."""
        both = (self.noise, self.bias)
        return [Additive(trees, len(trees)) for trees in both if trees is not None]

    def check(self, n_levels: Ints) -> None:
        require(self.scores.ndim == 1 and len(self.scores) > 0, "residuals")
        input_levels = np.append(n_levels[list(self.features)], np.int32(0))
        for trees in (self.noise, self.bias):
            if trees is not None:
                check_trees(trees, input_levels, 0)
        for widening in self.widenings:
            widening.check(len(n_levels))


def interval_levels(coverage: float) -> list[float]:
    """Those of the two bounds, which miss equally often."""
    return [(1 - coverage) / 2, (1 + coverage) / 2]


def _coverage(level: float) -> float:
    """Of the interval that ends at this level; negative for a lower end."""
    return round(2 * level - 1, 14)


def noise_inputs(values: Floats, features: Sequence[int], predictions: Floats) -> Floats:
    inputs = np.empty((len(values), len(features) + 1))
    inputs[:, :-1], inputs[:, -1] = values[:, list(features)], predictions
    return inputs
