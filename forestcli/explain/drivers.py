"""The leading features, and their contributions averaged so that no single row shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Column
from forestcli.explain.importance import Groups, importance
from forestcli.explain.importance.related import limited_rises
from forestcli.explain.importance.whole_model import quick_rows
from forestcli.explain.summary import Summary
from forestcli.model.model import Model, Training
from forestcli.score.breakdown import segments_of
from forestcli.threads import Workers

_FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Leaders:
    """The most important features, in order."""

    features: Ints
    scores: Floats
    errors: Floats | None  # None if splits were counted, and nothing was shuffled

    @property
    def helpful(self) -> Ints:
        """Those whose importance is more than noise."""
        return self.features[self.scores > (0 if self.errors is None else 2 * self.errors)]


def leaders(model: Model, rows: Dataset | Training | None, most: int, workers: Workers) -> Leaders:
    """By importance's default measure, on a sample of a large table."""
    groups, errors = Groups.of(model.schema), None
    if rows is None:
        scores = importance(model, None, groups, 0, workers).scores[:, 0]
    else:
        rises = limited_rises(model, rows, groups, 0, workers, quick_rows(model))
        scores, errors = rises.means[:, 0], rises.errors[:, 0]
    order = np.argsort(-scores, kind="stable")[:most]
    return Leaders(order, scores[order], None if errors is None else errors[order])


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
