"""Where a model fails: its figures for each segment of the rows, and its largest misses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forestcli.arrays import Array, Columns, Floats, Ints
from forestcli.data.keys import names_a_code
from forestcli.data.schema import Column
from forestcli.errors import UsageError
from forestcli.phrases import quoted
from forestcli.score.evaluation import Evaluation
from forestcli.score.labelled import Labelled
from forestcli.score.uncertainty import of_mean

FEWEST_ROWS = 30  # to judge a segment by
PERIODS = ("day", "week", "month", "quarter", "year")
_MOST_SEGMENTS, _MOST_VALUES, _MOST_BANDS = 1_000, 31, 10
_LONGEST_BY_DAY, _LONGEST_BY_MONTH = 45, 5 * 365
_MISSING, _OTHERS = "(missing)", "(others)"


@dataclass(frozen=True, eq=False)
class Segments:
    names: Sequence[str]
    of_rows: Ints


def segments_by(rows: Labelled, by: str) -> Segments:
    """by is a column's name, which for dates may end in :day, :month and so on."""
    name, _, period = by.rpartition(":")
    if rows.has(by) or not name or not (period in PERIODS or rows.has(name)):
        return segments_of(*rows.column(by))
    column, values = rows.column(name)
    if column.kind != "date" or period not in PERIODS:
        raise UsageError(
            f"--by {quoted(by)} names no column. Only a column of dates takes a period, which is "
            f"one of {', '.join(PERIODS)}."
        )
    return segments_of(column, values, period)


def segments_of(column: Column, values: Floats, period: str | None = None) -> Segments:
    """The levels of a category, the periods of a date, or bands of a number."""
    known = ~np.isnan(values)
    if not known.any():
        return Segments([_MISSING], np.zeros(len(values), np.intp))
    if column.kind == "date":
        names, codes = _periods(values[known], period)
    else:
        names, codes = _values_or_bands(column, values[known])
    of_rows = np.full(len(values), len(names))
    of_rows[known] = codes
    return Segments([*names, _MISSING], of_rows)


def _periods(days: Floats, period: str | None) -> tuple[list[str], Ints]:
    if period is None:
        period = "day"
        if np.ptp(days) > _LONGEST_BY_DAY:
            period = "month" if np.ptp(days) <= _LONGEST_BY_MONTH else "year"
    whole = np.floor(days).astype(np.int64)
    calendar = np.arange(whole.min(), whole.max() + 1)
    if period == "week":  # named by its Monday; day 0 was a Thursday
        calendar -= (calendar + 3) % 7
    starts: Array = calendar.astype("datetime64[D]")
    if period not in ("day", "week"):
        starts = starts.astype("datetime64[Y]" if period == "year" else "datetime64[M]")
    if period == "quarter":
        starts -= (starts.astype(np.int64) % 3).astype("timedelta64[M]")
    distinct, codes = np.unique(starts, return_inverse=True)
    names = distinct.astype(str).tolist()
    if period == "quarter":
        names = [f"{name[:-3]}-Q{int(name[-2:]) // 3 + 1}" for name in names]
    return names, codes[whole - whole.min()]


def _values_or_bands(column: Column, values: Floats) -> tuple[list[str], Ints]:
    if column.kind == "category":
        return [column.text(code) for code in range(len(column.levels) + 1)], values.astype(np.intp)
    ordered = np.sort(values)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    are_labels = len(distinct) <= _MOST_VALUES or names_a_code(column.name)
    if len(distinct) <= _MOST_BANDS or (are_labels and not (distinct % 1).any()):
        return list(map(column.text, distinct)), distinct.searchsorted(values)
    count = min(max(len(values) // FEWEST_ROWS, 2), _MOST_BANDS)
    highs = np.unique(ordered[np.arange(1, count + 1) * len(values) // count - 1])
    lows = np.append(distinct[0], distinct[distinct.searchsorted(highs[:-1], "right")])
    names = [f"[{column.text(a)}, {column.text(b)}]" for a, b in zip(lows, highs, strict=True)]
    return names, highs.searchsorted(values)


def segment_table(evaluation: Evaluation, segments: Segments) -> Columns:
    """segment, rows, the metrics, the bias and too_small. The highest loss comes first."""
    names, codes = [*segments.names, _OTHERS], segments.of_rows
    sizes = np.bincount(codes, minlength=len(names))
    if np.count_nonzero(sizes) > _MOST_SEGMENTS:
        places = np.argsort(np.argsort(-sizes, kind="stable"))
        codes = np.where(places[codes] < _MOST_SEGMENTS, codes, len(names) - 1)
        sizes = np.bincount(codes, minlength=len(names))
    order = np.argsort(codes.astype(np.min_scalar_type(len(names))), kind="stable")
    ends = np.cumsum(sizes)
    found: list[dict[str, Any]] = []
    for code in np.flatnonzero(np.bincount(codes, evaluation.data.weights)):
        part = evaluation.take(order[ends[code] - sizes[code] : ends[code]])
        size = len(part.data)
        figures = dict(part.metrics)
        if part.differences is not None:
            low, high = of_mean(part.differences, part.written)
            figures |= {"difference_low": low, "difference_high": high}
        figures |= part.bias() | {"too_small": size < FEWEST_ROWS}
        found.append({"segment": names[code], "rows": size, **figures})
    found.sort(key=lambda row: -row[evaluation.loss_key])
    return {head: [row[head] for row in found] for head in found[0]}


def largest_misses(evaluation: Evaluation, rows: Labelled, count: int) -> Columns:
    """By smooth loss, so for classes the most confident mistakes come first."""
    task, data, errors = evaluation.task, evaluation.data, evaluation.losses
    if task.n_classes:
        # Under a threshold a right answer can have the larger Brier score, which is at most 2.
        errors = errors + 2 * evaluation.misses
    least = np.partition(errors, -min(count, len(errors)))[-min(count, len(errors))]
    chosen = np.flatnonzero(errors >= least)
    chosen = chosen[np.argsort(-errors[chosen], kind="stable")[:count]]
    table: Columns = {
        "row": data.rows[chosen],
        "actual": task.decoded(evaluation.written.targets[chosen]),
        "prediction": task.decoded(evaluation.expected[chosen]),
    }
    return {**table, **rows.input_cells(chosen, list(table))}
