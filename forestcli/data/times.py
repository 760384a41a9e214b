"""Times of day, as hours since midnight."""

import polars as pl

from forestcli.arrays import Floats
from forestcli.data.cells import Cells

_WITH_COLONS = r"^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?$"
_WITH_POINTS = r"^([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)$"
_COULD_BE_DATE = r"^\d\d?\.(0[1-9]|[12]\d|3[01])\."
_PARTS = (
    r"^(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?P<half>[ap]m)?$"
)


def look_like_times(cells: pl.Series) -> pl.Series:
    cells = cells.str.normalize("NFKC")
    with_points = cells.str.contains(_WITH_POINTS)
    # 10.03.04 may be a date, but 18.00.00 and 09.45.10 cannot be.
    certain = with_points & ~cells.str.contains(_COULD_BE_DATE)
    if 4 * certain.sum() < with_points.sum():
        return cells.str.contains(_WITH_COLONS)
    return cells.str.contains(_WITH_COLONS) | with_points


def hours_of(cells: pl.Series) -> pl.Series:
    """Null where a cell is no time of day."""
    cells = cells.str.normalize("NFKC").str.to_lowercase().str.replace(_WITH_POINTS, "$1:$2:$3")
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    of_half_day = pl.when(hour <= 12).then(hour % 12 + 12 * (pl.col("half") == "pm"))
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(of_half_day)
    seconds = hour * 3600 + minute * 60 + second.fill_null(0)
    parts = cells.str.extract_groups(_PARTS).struct.unnest()
    found = parts.select(pl.when(seconds <= 24 * 3600).then(seconds)).to_series()
    return pl.Series(found.to_numpy() / 3600, nan_to_null=True)


def read_times(cells: Cells) -> Floats:
    hours = hours_of(cells.distinct)
    if hours.has_nulls():
        raise cells.error(cells.distinct.filter(hours.is_null()), "which is not a time of day")
    return cells.spread(hours.to_numpy())
