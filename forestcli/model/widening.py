"""Wider intervals for rows of a kind that held-out residuals say nothing about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.model.checks import require

STANDARD_ERRORS = 2.5  # by which rows must do worse than usual, or it may be chance
_MOST_HORIZONS = 3


@dataclass(frozen=True, eq=False)
class Widening:
    """For rows later than training's, or with a value that it lacked."""

    extra: float  # variance, in the terms of the intervals that hold it
    feature: int | None = None  # without one, every row is meant
    last: float = 0  # training's latest time
    horizon: float = 1  # how far ahead extra was measured
    known: Floats | None = None  # or else training's values

    def by_row(self, values: Floats) -> Floats:
        if self.feature is None:
            return np.full(len(values), self.extra)
        column = values[:, self.feature]
        if self.known is not None:
            return np.where(np.isin(column, self.known) | np.isnan(column), 0, self.extra)
        # A trend's error grows in step with time. A row without a time is most likely later too.
        horizons = np.fmax((column - self.last) / self.horizon, 1).clip(max=_MOST_HORIZONS)
        return np.where(column <= self.last, 0, self.extra * horizons**2)

    def check(self, n_features: int) -> None:
        require(0 <= self.extra < math.inf and self.horizon > 0, "widening")
        if self.feature is not None:
            require(self.feature in range(n_features), "widening")


def extra_variance(widenings: Sequence[Widening], values: Floats) -> Floats | float:
    return sum(each.by_row(values) for each in widenings)
