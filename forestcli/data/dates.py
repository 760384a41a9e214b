"""Dates and times, as days since 1970. Day and month are never swapped on a guess."""

import contextlib
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.calendar import offset_for_utc
from forestcli.data.cells import Cells, lookup
from forestcli.data.schema import EPOCH, SECONDS_PER_DAY, Column
from forestcli.errors import InputError

_MOMENT = (
    r"^(?P<date>.*?)(?:,?[T ]+(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?|-(\d\d)|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})")
_SHORT_YEAR = re.compile(r"\d\d?([-/])\d\d?\1\d\d|\d\d\.\d\d\.\d\d")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/(\d{4})")
# Only years that a code is unlikely to hit on.
_PERIOD = re.compile(r"(?P<year>(?:19|20)\d\d)[-/ :_]?(?P<unit>[HQMW])(?P<count>\d\d?)", re.I)
_PERIOD_FIRST = re.compile(r"(?P<unit>[HQW])(?P<count>\d\d?)[-/ ](?P<year>(?:19|20)\d\d)", re.I)
_WEEK_DATE = re.compile(r"\d{4}-W\d\d-[1-7]")
MONTHS_IN = {"H": 6, "Q": 3, "M": 1}
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_COULD_BE_DATE = rf"\d\D+\d|{_MONTH}\D*\d"
_NAMED_SHORT_YEAR = re.compile(
    rf"(\d\d?[-/. ]?)?{_MONTH}[a-z]*(?(1)[-/. ]?|(?:[-/ ]\d\d?(?:,? |[-/])|-))\d\d"
)
_NAMED_ZONE = r"^\d{4}-\d\d-\d\d[T ]\d"  # or any other ending that needs a format
_COULD_BE_ZONED = r":.*[-+ZT]"
_FIRST_YEAR = re.compile(r"%(\d{4})y")
_USUAL_SHORT_YEARS = range(1969, 2040)  # 40 to 68 are as often births as dates to come
_WEEKDAY = re.compile(r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ")
_NAMED_MONTHS = (
    "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%Y %b %d", "%b %Y", "%B %Y",
)  # fmt: skip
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


def _period_days(year: str, unit: str, count: str) -> float:
    """The first day of a half-year, quarter, month or ISO week."""
    if unit.upper() != "W":
        return _calendar_days(year, str(1 + (int(count) - 1) * MONTHS_IN[unit.upper()]))
    # Other ways to count weeks give any year a week 0 or 53.
    first_monday = _days(datetime.fromisocalendar(int(year), 1, 1))
    return first_monday + 7 * (int(count) - 1) if int(count) <= 53 else np.nan


def _formatted_days(text: str, *formats: str) -> float:
    for pattern in formats:
        with contextlib.suppress(ValueError, OverflowError, re.error):
            return _days(datetime.strptime(text, pattern))
    return np.nan


def short_years(date_format: str) -> range:
    """The years that two digits can mean."""
    if first_year := _FIRST_YEAR.search(date_format):
        return range(int(first_year[1]), int(first_year[1]) + 100)
    return _USUAL_SHORT_YEARS


def _stated_moment(text: str, date_format: str) -> datetime | None:
    """As strptime, but %Z is UTC on every machine, and %1930y is a year from 1930 to 2029."""
    pattern, first_year = _FIRST_YEAR.sub("%y", date_format), _FIRST_YEAR.search(date_format)
    for zone in ("UTC", "GMT") if "%Z" in pattern else ("",):
        with contextlib.suppress(ValueError, OverflowError, re.error):
            moment = datetime.strptime(text, pattern.replace("%Z", zone))
            if first_year:
                start = int(first_year[1])
                return moment.replace(year=start + (moment.year - start) % 100)
            if "%y" not in pattern or moment.year in _USUAL_SHORT_YEARS:
                return moment
    return None


def _stated_days(text: str, date_format: str) -> float:
    with contextlib.suppress(OverflowError):
        if moment := _stated_moment(text, date_format):
            return _days(moment)
    return np.nan


def _has_short_year(cell: str) -> bool:
    date = re.split(r",?[T ]+(?=\d\d?:)", cell)[0]
    return bool(_SHORT_YEAR.fullmatch(date.split(" ")[0]) or _NAMED_SHORT_YEAR.fullmatch(date))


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
    elif found := _PERIOD.fullmatch(date) or _PERIOD_FIRST.fullmatch(date):
        days = _period_days(**found.groupdict())
    elif _WEEK_DATE.fullmatch(date):
        days = _formatted_days(date, "%G-W%V-%u")
    elif len(date) < 40 and re.search(_MONTH, date):
        words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-/.,]", " ", _WEEKDAY.sub("", date))
        days = _formatted_days(" ".join(words.split()).replace("Sept ", "Sep "), *_NAMED_MONTHS)
    else:
        return _NOT_A_DATE
    return days, days


def _parts(cells: pl.Series) -> pl.DataFrame:
    return cells.str.normalize("NFKC").str.extract_groups(_MOMENT).struct.unnest()


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).fill_null(0)


def _offset() -> pl.Expr:
    """In minutes east of UTC."""
    sign = 1 - 2 * pl.col("sign").eq_missing("-")
    return (_number("zone_hour") * 60 + _number("zone_minute")) * sign


def _both_readings(cells: pl.Series, date_format: str | None) -> tuple[Floats, Floats]:
    parts = _parts(cells)
    afternoon = pl.col("half").str.to_lowercase().eq_missing("pm")
    hour = (
        pl.when(pl.col("half").is_null())
        .then(_number("hour"))
        .otherwise(_number("hour") % 12 + 12 * afternoon)
    )
    seconds = (
        parts.select((hour * 60 + _number("minute") - _offset()) * 60 + _number("second"))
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
        stated = np.array([_stated_days(cell, date_format) for cell in cells])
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
    found |= np.array([_has_short_year(cell) for cell in cells])
    found |= cells.str.contains(_NAMED_ZONE).to_numpy()
    if date_format:
        found |= ~np.isnan([_stated_days(cell, date_format) for cell in cells])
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
            raise cells.error(cells.distinct.filter(found), problem, "Write them all in one way")
    return known


def read_dates(
    cells: Cells, trained: Column | None, date_format: str | None
) -> tuple[Floats, Column]:
    """A column's days, and how they are spelled. Only training settles the day's place."""
    texts, column = cells.distinct, trained or Column(cells.name, "date")
    day_first, month_first = _both_readings(texts, date_format)
    no_day_first, no_month_first = np.isnan(day_first), np.isnan(month_first)
    if len(odd := texts.filter(no_day_first & no_month_first)):
        raise _unknown_spelling(cells, odd, date_format)
    order = column.date_order
    if trained is None and (no_day_first | no_month_first).any():
        order = "dmy" if no_month_first.sum() >= no_day_first.sum() else "mdy"
    if not order and len(odd := texts.filter(np.abs(day_first - month_first) > 0)):
        raise cells.error(odd, "where the day or the month could come first", _formats(odd[0]))
    days = {"dmy": day_first, "mdy": month_first, "": np.fmin(day_first, month_first)}[order]
    if len(odd := texts.filter(np.isnan(days))):
        others = "training had" if trained else "its other dates have"
        problem = f"but {others} the {'month' if order == 'mdy' else 'day'} first"
        raise cells.error(odd, problem, "Write them in one way and name it with --date-format")
    return cells.spread(days), replace(column, date_order=order, clock=_clock(cells, column.clock))


def read_offsets(cells: Cells, date_format: str | None) -> Floats:
    """Of dates that read_dates takes: minutes east of UTC, or NaN where no zone is written."""
    texts = cells.distinct
    if "%z" not in (date_format or "") and not texts.str.contains(_COULD_BE_ZONED).any():
        return np.full(len(cells.raw), np.nan)
    found = _parts(texts).select(pl.when(pl.col("zone").is_not_null()).then(_offset()))
    offsets = found.to_series().to_numpy(writable=True)
    if date_format and "%z" in date_format:
        for place, text in enumerate(texts):
            if moment := _stated_moment(text, date_format):
                offsets[place] = (moment.utcoffset() or timedelta()) / timedelta(minutes=1)
    return cells.spread(offsets)


def clock_offsets(cells: Cells, trained: tuple[int, ...], date_format: str | None) -> Floats:
    """In a later file, the minutes from each instant to the clock that its parts follow."""
    offsets = read_offsets(cells, date_format)
    if (in_utc := offsets == 0).any():
        if (usual := offset_for_utc(trained)) is None:
            raise cells.error(
                cells.measured.filter(in_utc),
                "which is in UTC, but the model learned local hours and days, at several offsets",
                "Write each time with its local offset, as in training",
            )
        offsets[in_utc] = usual
    return offsets


def _unknown_spelling(cells: Cells, odd: pl.Series, date_format: str | None) -> InputError:
    if _has_short_year(odd[0]):
        remedy = f"{_formats(odd[0])}, where %1950y reads years as 1950 to 2049 (name any start)"
        return cells.error(odd, "where a two-digit year leaves the date unclear", remedy)
    problem = "which is not a date in a known spelling (--date-format names another)"
    if "%Z" in (date_format or ""):
        problem = "but %Z in --date-format reads only UTC and GMT"
        return cells.error(odd, problem, "Write offsets such as -05:00")
    return cells.error(odd, problem)


def _formats(cell: str) -> str:
    """A remedy that spells out the formats that this cell could have."""
    date, *time = re.split(r"(?=[T ]\d\d?:)", cell, maxsplit=1)
    date = re.sub(r"\d+$", "%1950y" if _has_short_year(cell) else "%Y", date)
    clock = ""
    if time:
        clock = time[0][0] + ":".join(["%H", "%M", "%S"][: time[0].count(":") + 1])
        if half := re.search(" ?[AaPp][Mm]", time[0]):
            clock = clock.replace("%H", "%I") + half[0][:-2] + "%p"
    number = r"(?<![%\d])\d+"
    if name := re.search(rf"{_MONTH}[a-z]*", date):
        date = date.replace(name[0], "%b" if len(name[0]) == 3 else "%B")
        formats = [re.sub(number, "%d", date)]
    else:
        formats = [
            re.sub(number, second, re.sub(number, first, date, count=1))
            for first, second in (("%d", "%m"), ("%m", "%d"))
        ]
    return "Pass --date-format " + " or ".join(f"'{each}{clock}'" for each in formats)
