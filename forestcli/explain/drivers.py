"""The leading features' contributions, averaged so that no single row shows."""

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
    feature: int
    column: Column
    output: int  # the one that it moves most
    size: float  # its mean absolute contribution
    segments: list[str]  # from low values to high, without the small ones
    means: Floats  # of their contributions
    trend: int | None  # see Summary.trend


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
        trend = None if column.kind == "category" else summary.trend(slot, feature)
        names = [segments.names[number] for number in kept.tolist()]
        found.append(Driver(feature, column, summary.outputs[slot], size, names, means, trend))
    return found
