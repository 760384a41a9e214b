"""Columns that may only number the rows."""

import re

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema

COUNTER_NAME = re.compile(
    r"(?i)(^|[\W_])(no|nr|num|number|seq|sequence|serial|obs|observation|record|row|line|case"
    r"|counter|idx|index)\W*$|^#$"
)
MEASUREMENT_NAME = re.compile(
    r"(?i)(^|[\W_])(year|yr|quarter|month|week|day|hour|minute|second|time|period|age|dose|dosage"
    r"|depth|distance|temp|temperature|size|weight|height|length)s?($|[\W_])"
)
_FEWEST_ROWS, _FEWEST_DATES = 30, 20
_YEARS = (1500, 2200)


def counters(schema: Schema, data: Dataset) -> list[int]:
    """Whole numbers that never repeat and fill most of their range, in any order of the rows."""
    if len(data) < _FEWEST_ROWS:
        return []
    head = np.sort(data.values[:_FEWEST_ROWS], axis=0)
    likely = (head == head.round()).all(axis=0) & (head[1:] > head[:-1]).all(axis=0)
    found = []
    for feature in np.flatnonzero(likely).tolist():
        column, values = schema.features[feature], data.values[:, feature]
        low, high = float(values.min()), float(values.max())
        if column.kind != "number" or column.unit or _YEARS[0] <= low < high <= _YEARS[1]:
            continue
        if low >= 0 and high - low < 2 * len(data):
            steps = np.diff(np.sort(values))
            if (steps >= 1).all() and not (steps % 1).any():
                found.append(feature)
    return found


def follows_a_date(schema: Schema, data: Dataset, order: Ints) -> bool:
    """Whether a date puts the rows in this order too, and so holds any trend that there is."""
    for feature, column in enumerate(schema.features):
        if column.kind == "date":
            steps = np.diff(data.values[order, feature])
            rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
            if max(rises, falls) >= _FEWEST_DATES * (1 + min(rises, falls)):
                return True
    return False
