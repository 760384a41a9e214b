"""Quantiles of a count: a negative binomial about the expected count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.model.checks import require
from forestcli.model.widening import STANDARD_ERRORS, Widening, extra_variance
from forestcli.threads import Workers

_DISPERSIONS: list[float] = np.geomspace(1e-8, 1e3, 221).tolist()
_MOST_ROWS, _FEWEST_ROWS = 100_000, 10


@dataclass(frozen=True, eq=False)
class CountIntervals:
    """variance = mean + dispersion x mean², so a dispersion near 0 is a Poisson distribution."""

    dispersion: float
    widenings: Sequence[Widening] = ()  # each adds to the dispersion

    most_coverage = 0.9999

    @classmethod
    def likeliest(cls, counts: Floats, expected: Floats) -> "CountIntervals | None":
        """expected holds held-out predictions, or NaN."""
        known = np.flatnonzero(expected > 0)
        if len(known) < _FEWEST_ROWS:
            return None
        known = known[:: len(known) // _MOST_ROWS + 1]
        counts, expected = counts[known], expected[known]
        distinct, repeats = np.unique(counts, return_counts=True)

        def likelihood(dispersion: float) -> float:
            size = 1 / dispersion
            ways = [math.lgamma(count + size) - math.lgamma(size) for count in distinct.tolist()]
            tails = (counts + size) * np.log1p(expected * dispersion)
            return float(repeats @ ways + counts.sum() * math.log(dispersion) - tails.sum())

        rough = max(range(0, len(_DISPERSIONS), 10), key=lambda i: likelihood(_DISPERSIONS[i]))
        return cls(max(_DISPERSIONS[max(rough - 9, 0) : rough + 10], key=likelihood))

    def supports(self, level: float) -> bool:
        return round(abs(2 * level - 1), 14) <= self.most_coverage

    def quantiles(
        self, values: Floats, predictions: Floats, levels: Sequence[float], workers: Workers
    ) -> Floats:
        """As (levels, rows). They are whole, so an interval covers at least what it claims."""
        from scipy.stats import nbinom

        dispersions = self.dispersion + extra_variance(self.widenings, values)
        chances = 1 / (1 + dispersions * predictions)
        return np.maximum(nbinom.ppf(np.array(levels)[:, None], 1 / dispersions, chances), 0)

    def excess(self, data: Dataset, predictions: Floats, workers: Workers) -> float:
        """The extra dispersion of these rows, given their predicted rates. 0 if within chance."""
        counts, expected = data.as_counts().targets, predictions * data.row_exposures
        variances = (expected + self.dispersion * expected**2).clip(1e-12)
        squares = (counts - expected) ** 2 / variances
        if squares.mean() - 1 < STANDARD_ERRORS * squares.std() / math.sqrt(data.n_units):
            return 0.0
        theirs = self.likeliest(counts, expected)
        return max(theirs.dispersion - self.dispersion, 0.0) if theirs else 0.0

    def check(self, n_levels: Ints) -> None:
        require(0 < self.dispersion < math.inf, "dispersion")
        for widening in self.widenings:
            widening.check(len(n_levels))
