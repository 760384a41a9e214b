"""The leading features' contributions, averaged over segments so that no single row shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.schema import Column
from forestcli.explain.summary import Summary
from forestcli.score.breakdown import segments_of

_FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Driver:
    column: Column
    output: int  # the one that it moves most
    size: float  # its mean absolute contribution
    segments: list[str]  # from low values to high, without the small ones
    means: Floats  # of their contributions
    trend: int  # 1 if they rise with the value, -1 if they fall, and else 0


def _trend(means: Floats) -> int:
    """Only if what runs against the trend is small beside it."""
    if len(means) < 2 or not np.ptp(means):
        return 0
    for sign in (1, -1):
        setbacks = np.maximum.accumulate(sign * means) - sign * means
        if setbacks.max() <= np.ptp(means) / 4:
            return sign
    return 0


def drivers(summary: Summary, columns: Sequence[Column], features: Sequence[int]) -> list[Driver]:
    """Those of these features that contribute anything, in the same order."""
    found = []
    for feature in features:
        column, slot = columns[feature], int(summary.mean_abs[:, feature].argmax())
        if not (size := float(summary.mean_abs[slot, feature])):
            continue
        segments = segments_of(column, summary.values[:, feature])
        sizes = np.bincount(segments.of_rows)
        kept = np.flatnonzero(sizes >= _FEWEST_ROWS)
        means = np.bincount(segments.of_rows, summary.amounts[:, slot, feature])[kept] / sizes[kept]
        is_known = kept < len(segments.names) - 1  # the last segment is of missing values
        trend = 0 if column.kind == "category" else _trend(means[is_known])
        names = [segments.names[number] for number in kept.tolist()]
        found.append(Driver(column, summary.outputs[slot], size, names, means, trend))
    return found
