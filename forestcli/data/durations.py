"""Lengths of time, as pandas, ISO 8601 and stopwatches write them, in days."""

from datetime import timedelta

import polars as pl

from forestcli.data.schema import SECONDS_PER_DAY
from forestcli.data.times import hours_of

_SECONDS = {"days": SECONDS_PER_DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_SPELLINGS = (
    # The sign is the days' alone: -1 days +23:00:00 is an hour ago.
    r"^(?P<sign>)(?P<days>-?[0-9]+) days?,? \+?"
    r"(?P<hours>[0-9]{1,2}):(?P<minutes>[0-9]{2}):(?P<seconds>[0-9]{2}(?:\.[0-9]+)?)$",
    r"^(?P<sign>-?)P(?:(?P<days>[0-9]+)D)?"
    r"(?:T(?:(?P<hours>[0-9]+)H)?(?:(?P<minutes>[0-9]+)M)?(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)S)?)?$",
    r"^(?P<sign>-?)(?P<days>)(?:(?P<hours>[0-9]+):)??"
    r"(?P<minutes>[0-9]+):(?P<seconds>[0-5][0-9](?:\.[0-9]+)?)$",
)
COULD_BE_DURATION = r"^-?(?:[0-9]+ days?,? \+?[0-9]|PT?[0-9]|[0-9]+:[0-9])"


def days_of(cells: pl.Series) -> pl.Series:
    """Null where a cell is no duration."""
    terms = [
        pl.col(part).cast(pl.Float64, strict=False) * seconds for part, seconds in _SECONDS.items()
    ]
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    total = pl.when(pl.coalesce(terms).is_not_null()).then(sign * pl.sum_horizontal(terms))
    first, second, third = (
        cells.str.extract_groups(spelling).struct.unnest().select(total).to_series()
        for spelling in _SPELLINGS
    )
    seconds = first.fill_null(second).fill_null(third)
    # polars would multiply by the reciprocal, and miss whole days by a rounding.
    return pl.Series(seconds.to_numpy() / SECONDS_PER_DAY, nan_to_null=True)


def outlast_the_day(cells: pl.Series) -> bool:
    """Whether cells that look like times of day are surely durations. One odd cell is a slip."""
    too_long = hours_of(cells).is_null()
    if too_long.sum() < 2 or (days := days_of(cells)).has_nulls():
        return False
    is_short = cells.str.count_matches(":") == 1
    if is_short.all() or not is_short.any():
        return True
    # 59:10 beside 1:02:03 is in minutes, but a spreadsheet's 23:10 beside 26:12:00 is in hours.
    return bool((too_long & is_short).any() and (days.filter(~is_short) < 2 / 24).any())


def duration_text(length: timedelta) -> str:
    """With its days even if there are none, or it would pass for a time of day."""
    return str(length) if length.days else f"0 days {length}"
