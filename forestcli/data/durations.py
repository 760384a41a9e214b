"""Lengths of time, as pandas and ISO 8601 write them, in days."""

from datetime import timedelta

import polars as pl

from forestcli.data.schema import SECONDS_PER_DAY

_SECONDS = {"days": SECONDS_PER_DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_SPELLINGS = (
    # The sign is the days' alone: -1 days +23:00:00 is an hour ago.
    r"^(?P<sign>)(?P<days>-?[0-9]+) days?,? \+?"
    r"(?P<hours>[0-9]{1,2}):(?P<minutes>[0-9]{2}):(?P<seconds>[0-9]{2}(?:\.[0-9]+)?)$",
    r"^(?P<sign>-?)P(?:(?P<days>[0-9]+)D)?"
    r"(?:T(?:(?P<hours>[0-9]+)H)?(?:(?P<minutes>[0-9]+)M)?(?:(?P<seconds>[0-9]+(?:\.[0-9]+)?)S)?)?$",
)
COULD_BE_DURATION = r"^-?(?:[0-9]+ days?,? \+?[0-9]|PT?[0-9])"


def days_of(cells: pl.Series) -> pl.Series:
    """Null where a cell is no duration."""
    terms = [pl.col(part).cast(pl.Float64) * seconds for part, seconds in _SECONDS.items()]
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    total = pl.when(pl.coalesce(terms).is_not_null()).then(sign * pl.sum_horizontal(terms))
    first, second = (
        cells.str.extract_groups(spelling).struct.unnest().select(total).to_series()
        for spelling in _SPELLINGS
    )
    # polars would multiply by the reciprocal, and miss whole days by a rounding.
    return pl.Series(first.fill_null(second).to_numpy() / SECONDS_PER_DAY, nan_to_null=True)


def duration_text(length: timedelta) -> str:
    """With its days even if there are none, or it would pass for a time of day."""
    return str(length) if length.days else f"0 days {length}"
