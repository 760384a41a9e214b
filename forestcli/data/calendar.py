"""A date's hour, weekday and month, as features of their own.

A date is an instant, which orders the rows. Its parts follow the clock as it is written, so that a
rush hour stays where it is when the clocks change.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.names import folded
from forestcli.data.schema import SECONDS_PER_DAY, Column, Kind, Schema

_FEWEST_ROWS, _FEWEST_VALUES = 50, 3
_FEWEST_MONTH_DAYS = 8  # monthly dates fall on every weekday, and it means nothing
_THURSDAY = 3  # the first day of 1970
MINUTES_PER_DAY = 1440
_WINTER = (11, 0, 1)  # December to February


@dataclass(frozen=True)
class Part:
    steps: Callable[[Ints], Ints]  # from hours since 1970 to steps since the start of a cycle
    length: int  # steps in a cycle
    repeats: float  # in how many cycles the average value must have been seen
    first: int = 0
    levels: tuple[str, ...] = ()


def _months(hours: Ints) -> Ints:
    return hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)


PARTS = {
    "hour": Part(lambda hours: hours, 24, repeats=2.5),
    "weekday": Part(
        lambda hours: hours // 24 + _THURSDAY,
        7,
        repeats=2.5,
        levels=("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    ),
    # Within one year, a season cannot be told from a trend.
    "month": Part(_months, 12, repeats=1.5, first=1),
}


def _whole_hours(days: Floats) -> Ints:
    """Rounded to milliseconds first, because a float of days can fall just short of an hour."""
    return np.rint(days * (SECONDS_PER_DAY * 1000)).astype(np.int64) // 3_600_000


def offset_for_utc(trained: tuple[int, ...]) -> int | None:
    """What turns a time written in UTC into training's clock, unless it had several."""
    if not trained or 0 in trained:
        return 0
    return trained[0] if len(trained) == 1 else None


def on_clock(days: Floats, offsets: Floats | None) -> Floats:
    """In whole milliseconds, so that midnight cannot fall just short of its day."""
    if offsets is None:
        return days
    per_day = SECONDS_PER_DAY * 1000
    return (np.rint(days * per_day) + np.nan_to_num(offsets) * 60_000) / per_day


def _training_offsets(column: Column, days: Floats, offsets: Floats | None) -> tuple[int, ...]:
    if offsets is None or column.clock == "local":
        return ()
    found = tuple(np.unique(offsets[~np.isnan(offsets)]).astype(int).tolist())
    if found == (60,):
        months = _months(_whole_hours(days[~np.isnan(days)])) % 12
        if not np.isin(months, _WINTER).any():
            return 0, 60  # it may be London's summer
    if found == (0,):
        return ()
    return found or (0,)


def fill_calendar(
    schema: Schema, values: Floats, offsets: Mapping[str, Floats] | None = None
) -> None:
    """Write the derived features of these rows, whose other features are there already.

    offsets has each row's minutes east of UTC, by the date's name.
    """
    for feature, source in schema.sources.items():
        column, days = schema.features[feature], values[:, source]
        if offsets and column.offsets:
            days = on_clock(days, offsets[column.source])
        part = PARTS[column.part]
        known = ~np.isnan(days)
        values[:, feature] = np.nan
        values[known, feature] = part.steps(_whole_hours(days[known])) % part.length + part.first


def _covered_parts(days: Floats) -> list[str]:
    """Those whose values vary and come round again, so that there is a cycle to learn."""
    days = days[~np.isnan(days)]
    if len(days) < _FEWEST_ROWS:
        return []
    hours = np.unique(_whole_hours(days))
    dates = hours.astype("datetime64[h]").astype("datetime64[D]")
    is_daily = len(np.unique(dates - dates.astype("datetime64[M]"))) >= _FEWEST_MONTH_DAYS
    covered = []
    for name, part in PARTS.items():
        steps = np.unique(part.steps(hours))
        n_values = len(np.unique(steps % part.length))
        recurs = n_values >= _FEWEST_VALUES and len(steps) >= part.repeats * n_values
        if recurs and (is_daily or name != "weekday"):
            covered.append(name)
    return covered


def _free_name(wanted: str, taken: Collection[str]) -> str:
    name, number = wanted, 1
    while folded(name) in taken:
        number += 1
        name = f"{wanted}.{number}"
    return name


def with_calendar(
    schema: Schema,
    data: Dataset,
    unwanted: Collection[str] = (),
    offsets: Mapping[str, Floats] | None = None,
) -> tuple[Schema, Dataset]:
    """With each date's covered parts after the other features, but for those named unwanted."""
    taken = {folded(name) for name in (*schema.file_columns, *schema.names)}
    refused, added = {folded(name) for name in unwanted}, []
    for column, values in zip(schema.features, data.values.T, strict=True):
        if column.kind != "date":
            continue
        written = offsets.get(column.name) if offsets else None
        clocks = _training_offsets(column, values, written)
        for part in _covered_parts(on_clock(values, written)):
            name, levels = _free_name(f"{column.name}.{part}", taken), PARTS[part].levels
            taken.add(folded(name))
            if folded(name) not in refused:
                kind: Kind = "category" if levels else "number"
                added.append(
                    Column(name, kind, levels, source=column.name, part=part, offsets=clocks)
                )
    if not added:
        return schema, data
    schema = replace(schema, features=(*schema.features, *added))
    values = np.pad(data.values, ((0, 0), (0, len(added))))
    fill_calendar(schema, values, offsets)
    return schema, replace(data, values=values)


def is_part_name(name: str, is_column: Callable[[str], object]) -> bool:
    """Whether it has the form DATE.hour, and the file has no such column of its own."""
    source, _, part = name.strip().rpartition(".")
    return part in PARTS and bool(is_column(source)) and not is_column(name)


def is_derivable(schema: Schema, column: Column) -> bool:
    """Whether a derived column's record, which may have come from any file, can be followed."""
    dates = [each.name for each in schema.features if each.kind == "date" and not each.source]
    part = PARTS.get(column.part)
    return column.source in dates and part is not None and column.levels == part.levels
