"""Dates and times, as days since 1970. Day and month are never swapped on a guess."""

import contextlib
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.cells import Cells, lookup
from forestcli.data.schema import EPOCH, SECONDS_PER_DAY, Column

_MOMENT = (
    r"^(?P<date>.*?)(?:,?[T ]+(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?|-(\d\d)|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})")
_SHORT_YEAR = re.compile(r"\d\d?([-/])\d\d?\1\d\d|\d\d\.\d\d\.\d\d")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/(\d{4})")
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_COULD_BE_DATE = rf"\d\D+\d|{_MONTH}\D*\d"
# Plainly dates or times, but not to be read without a format: Jan-20, 10:15, and named zones.
_NEEDS_FORMAT = rf"^({_MONTH}-\d\d|\d\d?:\d\d(:\d\d)?( ?[APap][Mm])?|\d{{4}}-\d\d-\d\d[T ]\d.*)$"
_WEEKDAY = re.compile(r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ")
_NAMED_MONTHS = (
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
    "%d%b%Y",
    "%Y %b %d",
    "%b %Y",
    "%B %Y",
)
_NOT_A_DATE = (np.nan, np.nan)


def _days(moment: datetime) -> float:
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - EPOCH).total_seconds() / SECONDS_PER_DAY


def _calendar_days(year: str, month: str, day: str = "1") -> float:
    try:
        return _days(datetime(int(year), int(month), int(day)))
    except ValueError:
        return np.nan


def _formatted_days(text: str, *formats: str) -> float:
    for pattern in formats:
        with contextlib.suppress(ValueError, OverflowError, re.error):
            return _days(datetime.strptime(text, pattern))
    return np.nan


@lru_cache(maxsize=1 << 16)
def _readings(date: str) -> tuple[float, float]:
    """The day meant if days come before months, and if they come after; NaN where impossible."""
    if found := _YEAR_LAST.fullmatch(date):
        first, second, year = found.groups()
        return _calendar_days(year, second, first), _calendar_days(year, first, second)
    if found := _YEAR_FIRST.fullmatch(date):
        days = _calendar_days(*filter(None, found.groups()))
    elif found := _MONTH_AND_YEAR.fullmatch(date):
        days = _calendar_days(found[2], found[1])
    elif len(date) < 40 and re.search(_MONTH, date):
        words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-/.,]", " ", _WEEKDAY.sub("", date))
        days = _formatted_days(" ".join(words.split()).replace("Sept ", "Sep "), *_NAMED_MONTHS)
    else:
        return _NOT_A_DATE
    return days, days


def _both_readings(cells: pl.Series, date_format: str | None) -> tuple[Floats, Floats]:
    parts = cells.str.normalize("NFKC").str.extract_groups(_MOMENT).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    afternoon = pl.col("half").str.to_lowercase().eq_missing("pm")
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * afternoon)
    )
    zone = (number("zone_hour") * 60 + number("zone_minute")) * (
        1 - 2 * pl.col("sign").eq_missing("-")
    )
    seconds = (
        parts.select((hour * 60 + number("minute") - zone) * 60 + number("second"))
        .to_series()
        .to_numpy()
    )
    dates = parts["date"].drop_nulls().unique()
    readings = np.array([_readings(date) for date in dates]).reshape(-1, 2)
    day_first, month_first = (
        (lookup(parts["date"], dates, days) * SECONDS_PER_DAY + seconds) / SECONDS_PER_DAY
        for days in readings.T
    )
    if date_format:
        stated = np.array([_formatted_days(cell, date_format) for cell in cells])
        known = ~np.isnan(stated)
        # Against a stated format, only a spelling with one meaning is still a date.
        day_first = month_first = np.where(
            known, stated, np.where(day_first == month_first, day_first, np.nan)
        )
    return day_first, month_first


def look_like_dates(cells: pl.Series, date_format: str | None) -> pl.Series:
    if not cells.str.normalize("NFKC").str.contains(r"\d" if date_format else _COULD_BE_DATE).any():
        return pl.Series(np.zeros(len(cells), bool))
    day_first, month_first = _both_readings(cells, None)
    found = ~(np.isnan(day_first) & np.isnan(month_first))
    # Eight digits are a number, unless the user has said otherwise.
    found &= ~cells.str.contains(r"^\d+$").to_numpy()
    found |= np.array([bool(_SHORT_YEAR.fullmatch(cell.split()[0])) for cell in cells])
    found |= cells.str.contains(_NEEDS_FORMAT).to_numpy()
    if date_format:
        found |= ~np.isnan([_formatted_days(cell, date_format) for cell in cells])
    return pl.Series(found)


def _clock(cells: Cells, known: str) -> str:
    """Times with a zone become UTC, and would be hours away from local times beside them."""
    parts = cells.distinct.str.extract_groups(_MOMENT).struct.unnest()
    kinds = {
        "local": parts["hour"].is_not_null() & parts["zone"].is_null(),
        "zoned": parts["zone"].str.contains("[1-9]").fill_null(False),
    }
    for clock, found in kinds.items():
        if found.any() and (known := known or clock) != clock:
            problem = (
                f"but other times here or in training have {'a' if known == 'zoned' else 'no'} "
                "time zone"
            )
            raise cells.error(cells.distinct.filter(found)[0], problem, "Write them all in one way")
    return known


def read_dates(
    cells: Cells, column: Column, date_format: str | None, or_else: str = ""
) -> tuple[Floats, Column]:
    """A column's days, and the column with whatever these cells settled about its spelling."""
    order = column.date_order
    day_first, month_first = _both_readings(cells.distinct, date_format)
    if not order:
        only_day_first = (np.isnan(month_first) & ~np.isnan(day_first)).sum()
        only_month_first = (np.isnan(day_first) & ~np.isnan(month_first)).sum()
        if only_day_first or only_month_first:
            order = "dmy" if only_day_first >= only_month_first else "mdy"
        elif (doubtful := np.abs(day_first - month_first) > 0).any():
            cell = cells.distinct[int(doubtful.argmax())]
            raise cells.error(
                cell, "where the day or the month could come first", _format_remedy(cell)
            )
    days = month_first if order == "mdy" else day_first
    if np.isnan(days).any():
        first = int(np.isnan(days).argmax())
        cell = cells.distinct[first]
        if _SHORT_YEAR.fullmatch(cell.split()[0]):
            raise cells.error(
                cell,
                "where the order of day, month and year is unclear",
                _format_remedy(cell),
                or_else,
            )
        if not (np.isnan(day_first[first]) and np.isnan(month_first[first])):
            problem = f"but its other dates have the {'month' if order == 'mdy' else 'day'} first"
            raise cells.error(
                cell, problem, "Write them in one way, and name it with --date-format"
            )
        raise cells.error(
            cell,
            "which is not a date in a known spelling",
            or_else=" For other spellings, pass --date-format." + or_else,
        )
    return cells.spread(days), replace(column, date_order=order, clock=_clock(cells, column.clock))


def _format_remedy(cell: str) -> str:
    date, *time = cell.split(maxsplit=1)
    mark = next((character for character in date if character in "-/."), "/")
    year = "%y" if _SHORT_YEAR.fullmatch(date) else "%Y"
    clock = " " + ":".join(["%H", "%M", "%S"][: time[0].count(":") + 1]) if time else ""
    return f"Pass --date-format '%d{mark}%m{mark}{year}{clock}' or '%m{mark}%d{mark}{year}{clock}'"
