"""Round a threshold without moving a training row to its other side."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from itertools import chain

from forestcli.data.schema import INFINITE, SECONDS_PER_DAY, Column


def infinity_beside(threshold: float) -> float:
    """The infinity that a threshold parts from all finite values, or else 0.

    Such a threshold lies halfway to the number that stands for infinity, give or take rounding.
    """
    if 0.49 * INFINITE < abs(threshold) < 0.51 * INFINITE:
        return math.copysign(math.inf, threshold)
    return 0.0


def _candidates(column: Column, threshold: float, digits: int) -> Iterator[float]:
    """Ever closer to the threshold."""
    if column.kind == "date":
        seconds = threshold * SECONDS_PER_DAY
        units = (SECONDS_PER_DAY, 3600, 60, 1)
        return (
            step(seconds / unit) * unit / SECONDS_PER_DAY
            for unit in units
            for step in (round, math.floor, math.ceil)
        )
    roundings = (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING)
    exact = Decimal(threshold)
    shorter = (
        float(Context(d, rounding).plus(exact)) for d in range(digits, 17) for rounding in roundings
    )
    return chain([0.0], shorter) if digits == 1 else shorter


def rounded_threshold(
    column: Column, threshold: float, below: float, above: float, digits: int, strict: bool = False
) -> float:
    """The first rounding to at least these digits that still parts below from above.

    The split is x <= threshold, or x < threshold if strict.
    """
    if not math.isfinite(threshold):
        return threshold
    for candidate in _candidates(column, threshold, digits):
        if strict and below < candidate <= above:
            return candidate
        if not strict and below <= candidate < above:
            return candidate
    return threshold
