"""95% intervals for figures on test rows. Units are taken as independent; a unit's rows are not."""

import math

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset

Interval = tuple[float, float]

FEWEST_UNITS = 5
Z_95 = 1.959964


def _student(degrees: int) -> float:
    """The 97.5% quantile of t, by Fisher's series. scipy is slow to import."""
    terms = (
        Z_95,
        (Z_95**3 + Z_95) / 4,
        (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96,
        (3 * Z_95**7 + 19 * Z_95**5 + 17 * Z_95**3 - 15 * Z_95) / 384,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


def margin(influences: Floats, data: Dataset) -> float:
    """Half an interval's width, for a figure that moves as the mean of these would. Or NaN."""
    weights = data.row_weights if data.groups is None else np.bincount(data.units, data.weights)
    count = np.count_nonzero(weights)
    if count < FEWEST_UNITS:
        return math.nan
    spread = data.standard_error(influences) * math.sqrt(count / (count - 1))
    return _student(int(count) - 1) * spread


def of_mean(by_row: Floats, data: Dataset) -> Interval:
    mean, half = data.mean(by_row), margin(by_row, data)
    return mean - half, mean + half


def of_loss(figure: float, losses: Floats, data: Dataset) -> Interval:
    """For a multiple of their mean. It is made on the log scale, as losses have a long tail."""
    return _times(figure, margin(losses / (data.mean(losses) or 1), data))


def of_explained(share: float, losses: Floats, baseline: Floats, data: Dataset) -> Interval:
    """For one less the ratio of two mean losses, such as R²."""
    influences = losses / (data.mean(losses) or 1) - baseline / data.mean(baseline)
    low, high = _times(1 - share, margin(influences, data))
    return 1 - high, 1 - low


def _times(figure: float, half: float) -> Interval:
    return figure * math.exp(-half), figure * math.exp(half)


def of_share(share: float, influences: Floats, data: Dataset) -> Interval:
    """Wilson's, for as many independent rows as would give this spread."""
    half = margin(influences, data)
    if math.isnan(half):
        return half, half
    slack = Z_95**2 / data.n_units
    if half > 0 and 0 < share < 1:
        slack = half**2 / (share * (1 - share))
    reach = math.sqrt(max(slack * share * (1 - share), 0) + slack**2 / 4)
    low, high = ((share + slack / 2 + side * reach) / (1 + slack) for side in (-1, 1))
    return max(low, 0), min(high, 1)
