"""Which column says when each row happened."""

import re
from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.dataset import Dataset
from forestcli.data.names import spelled_out
from forestcli.data.schema import Column, Schema
from forestcli.errors import InputError
from forestcli.phrases import quoted

_FEWEST_ROWS = 50
_MOST_GAPS = 0.1  # a date that is often missing is of something that need not happen
_ONE_WAY = 0.5  # rises less falls, as a share of both
_IN_ORDER = 0.9  # correlation with the row number
_LONGEST_RECORD = 30 * 365  # days; unordered dates that span more are the ages of things
_BIRTH = re.compile(r"birth|\b(dob|born|bday)\b")


def with_given_time(
    schema: Schema, data: Dataset, column: Column, times: Floats
) -> tuple[Schema, Dataset]:
    name = quoted(column.name)
    if column.kind not in ("date", "number"):
        raise InputError(
            f"--time {name} holds neither dates nor numbers, so it cannot order the rows. "
            "Name a column that does, such as a date or a year."
        )
    if len(np.unique(times[~np.isnan(times)])) < 2:
        raise InputError(
            f"--time {name} never changes, so no row is later than another. Name another column."
        )
    return replace(schema, time=column, time_is_given=True), replace(data, times=times.copy())


def with_found_time(schema: Schema, data: Dataset) -> tuple[Schema, Dataset]:
    """The date that advances down the file, or else the most recent.

    A row's other dates, such as when its customer signed up, mostly come before its own.
    """
    ranks: dict[int, tuple[float, bool, float]] = {}
    for feature, column in enumerate(schema.features):
        if column.kind != "date" or _BIRTH.search(spelled_out(column.name)):
            continue
        days = data.values[:, feature]
        days = days[~np.isnan(days)]
        if len(days) < max(_FEWEST_ROWS, (1 - _MOST_GAPS) * len(data)) or not np.ptp(days):
            continue
        early, middle, late = np.quantile(days, [0.025, 0.5, 0.975])
        progress, in_order = _progress(days), _follows_rows(days)
        if progress or in_order:
            ranks[feature] = (progress, True, -middle)  # of two in step, the earlier leads
        elif late - early <= _LONGEST_RECORD:
            ranks[feature] = (0, False, middle)
    if not ranks:
        return schema, data
    best = max(ranks, key=ranks.__getitem__)
    times = data.values[:, best].copy()
    return replace(schema, time=schema.features[best]), replace(data, times=times)


def _progress(days: Floats) -> float:
    """How often a row is later than the one above, or else earlier; 0 if there is no such order.

    Where each customer's months follow one another, the month scores above the day of joining.
    """
    steps = np.sign(np.diff(days))
    net = abs(steps.sum())
    return net / len(steps) if net >= _ONE_WAY * np.count_nonzero(steps) else 0.0


def _follows_rows(days: Floats) -> bool:
    places = np.searchsorted(np.sort(days), days)
    return bool(abs(np.corrcoef(places, np.arange(len(days)))[0, 1]) >= _IN_ORDER)
