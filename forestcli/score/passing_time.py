"""Features that change only because time passes: dates, counters and parts of the calendar."""

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.names import spelled_out
from forestcli.data.schema import Column
from forestcli.model.profile import Profile

_YEAR = 365.25
_CYCLES = {  # the last word of a name, and the highest value that it can take
    **dict.fromkeys(["holiday", "weekend", "workday", "workingday"], 2),
    **dict.fromkeys(["quarter", "qtr", "season"], 4),
    **dict.fromkeys(["weekday", "dayofweek", "dow", "wday"], 7),
    **dict.fromkeys(["month", "mnth", "mon", "mo"], 12),
    **dict.fromkeys(["hour", "hr"], 24),
    **dict.fromkeys(["day", "dayofmonth", "dom", "mday"], 31),
    **dict.fromkeys(["week", "weekofyear"], 53),
    **dict.fromkeys(["dayofyear", "doy", "yday"], 366),
}
_COUNTERS = {"year", "yr", "id", "timestamp"}
_SPANS = {"per", "last", "past", "this", "next"}  # visits_last_week is no part of the calendar
_FEWEST_IN_ORDER = 8  # rows; fewer may be in order by chance


def _last_word(name: str) -> str:
    words = spelled_out(name).split()
    if words[-1:] in (["name"], ["num"], ["number"]):
        words.pop()
    if not words or _SPANS.intersection(words):
        return ""
    if words[-2:-1] == ["of"]:
        return "".join(words[-3:])
    return words[-1]


def _whole(edges: Floats) -> bool:
    return bool(((np.abs(edges) < 2**63) & (np.floor(edges) == edges)).all())


def date_limits(low: float, high: float) -> tuple[float, float]:
    """The earliest and latest believable dates, given those of training."""
    return low - min(max(high - low, _YEAR), 50 * _YEAR), high + 25 * _YEAR


def cycle_length(column: Column, edges: Floats) -> int:
    """For a feature such as the month, the highest value or most levels. Otherwise 0."""
    length = _CYCLES.get(_last_word(column.name), 0)
    if column.kind == "category":
        fits = len(column.levels) <= length
    else:
        fits = edges[0] >= 0 and edges[-1] <= length and _whole(edges)
    return length if fits else 0


def counts_on(name: str, feature: int, training: Profile, batch: Profile, first: Floats) -> bool:
    """Whether the feature is a counter, which the batch, with these first values, carries on."""
    edges = training.edges[feature]
    low, high = edges[[0, -1]].tolist()
    least, most = batch.extremes[feature].tolist()
    width, size = high - low, batch.rows / training.rows
    if least < low or most > high + 1000 * width * max(size, 1):
        return False
    if most - least > width * max(50 * size, 1) or not _whole(np.append(edges, [least, most])):
        return False
    gaps = np.diff(edges)
    even = 0 < gaps.max() <= 4 * gaps.min()
    first = first[~np.isnan(first)]
    rises, falls = int((first[1:] > first[:-1]).sum()), int((first[1:] < first[:-1]).sum())
    if even and max(rises, falls) == len(first) - 1 >= _FEWEST_IN_ORDER - 1:
        return True
    word = _last_word(name)
    if word in ("year", "yr") and most <= high + 25 and width < 25:
        return True
    was_in_order = training.design_effects[feature] > max(training.rows / 20, 1)
    one_for_each_row = abs(width + 1 - training.rows) <= 1
    was_counter = even and (was_in_order or one_for_each_row or word in _COUNTERS)
    return bool(was_counter and (least >= high or (most > high and min(rises, falls) == 0)))
