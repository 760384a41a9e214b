"""Dates and times, read with the arithmetic of data/dates.py and data/times.py.

The engines' own parsers differ from each other, and depend on the session's zone.
"""

from dataclasses import dataclass
from string import digits

from forestcli.data.calendar import MINUTES_PER_DAY, offset_for_utc
from forestcli.data.schema import SECONDS_PER_DAY, Column, Schema
from forestcli.view.export.sql.days import read_day
from forestcli.view.export.sql.numbers import measured
from forestcli.view.export.sql.steps import Steps, case, cell_of


@dataclass(frozen=True)
class Moment:
    days: str  # since 1970, in UTC
    offset: str  # in minutes east of UTC; NULL if no zone is written
    text: str


def read_time(steps: Steps, schema: Schema, column: Column) -> str:
    sql = steps.dialect
    text = measured(steps, schema, column, sql.as_text(cell_of(column.name)))
    has_points = " OR ".join(sql.matches(text, f"{hour}[.]99[.]99") for hour in ("9", "99"))
    clock = case([(has_points, f"replace({text}, '.', ':')")], text)
    minutes, second = _clock(steps, column, steps.let(column.name, clock))
    seconds = f"({minutes} * 60 + {second})"
    branches = [(f"{text} IS NULL", "NULL"), (f"{seconds} <= 86400", f"{seconds} / 3600")]
    return steps.let(column.name, case(branches, steps.refusal(column.name, text)))


def read_date(steps: Steps, schema: Schema, column: Column) -> Moment:
    sql, name = steps.dialect, column.name
    text = measured(steps, schema, column, sql.as_iso_text(cell_of(name)))
    # The hour stands before the first colon, but for that of 2016:Q1.
    colon = f"{sql.position}(substr({text}, 6), ':')"
    before_hour = f"rtrim(substr({text}, 1, {colon} + 4), '{digits}')"
    head = steps.let(name, case([(f"{colon} > 0", before_hour)], text))
    day = steps.let(name, f"lower(rtrim({head}, ' T,'))")
    rest = f"substr({text}, length({head}) + 1)"
    rest = steps.let(name, f"replace(replace({rest}, 'UTC', 'Z'), 'GMT', 'Z')")
    zone = steps.let(name, f"ltrim({rest}, '{digits}:. AaPpMm')")
    clock = f"rtrim(substr({rest}, 1, length({rest}) - length({zone})))"
    minutes, second = _clock(steps, column, case([(f"{rest} = ''", "'00:00'")], clock))
    offset = steps.let(name, _offset(steps, column, rest, zone))
    seconds = f"({minutes} - {offset}) * 60 + {second}"
    days = sql.as_real(read_day(steps, schema, column, day))
    total = f"{days} * {SECONDS_PER_DAY} + ({seconds})"
    value = steps.let(name, case([(f"{minutes} < 1440", f"({total}) / {SECONDS_PER_DAY}")]))
    is_unread = f"{value} IS NULL AND {text} IS NOT NULL"
    value = steps.let(name, case([(is_unread, steps.refusal(name, text))], value))
    return Moment(value, case([(f"{zone} <> ''", offset)]), text)


def read_part(steps: Steps, column: Column, date: Moment, gap: int) -> str:
    sql, days = steps.dialect, date.days
    if column.offsets:
        usual = offset_for_utc(column.offsets)
        in_utc = str(usual)
        if usual is None:
            in_utc = steps.refusal(column.source, f"{date.text} || ' (UTC, not local time)'")
        offset = case([("0", in_utc)], f"coalesce({date.offset}, 0)", subject=date.offset)
        days = steps.let(column.name, f"{days} + {sql.as_real(offset)} / {MINUTES_PER_DAY}")
    part = sql.calendar(column.part, days)
    if column.levels:  # the weekdays, from Monday
        part = f"coalesce(({part} + 6) % 7, {gap})"
    return steps.let(column.name, part)


def _clock(steps: Steps, column: Column, text: str) -> tuple[str, str]:
    """Whole minutes since midnight, and the seconds beyond them. One is NULL if it is no time."""
    sql, name = steps.dialect, column.name
    lower = steps.let(name, f"lower({text})")
    padding = case([(sql.matches(lower, "9:*"), "'0'")], "''")
    clock = steps.let(name, f"{padding} || rtrim({lower}, ' apm')")
    half = steps.let(name, f"ltrim({lower}, '{digits}:. ')")
    hour, minute = (f"CAST(substr({clock}, {start}, 2) AS INTEGER)" for start in (1, 4))
    hours = [
        (f"{half} = ''", hour),
        (f"{half} = 'am' AND {hour} <= 12", f"{hour} % 12"),
        (f"{half} = 'pm' AND {hour} <= 12", f"{hour} % 12 + 12"),
    ]
    minutes = case([(sql.matches(clock, "99:[0-5]9*"), f"{case(hours)} * 60 + {minute}")])
    tail = f"substr({clock}, 6)"
    has_fraction = f"{sql.matches(tail, ':[0-5]9[.]9*')} AND rtrim({tail}, '{digits}') LIKE ':__.'"
    has_seconds = f"{sql.matches(tail, ':[0-5]9')} OR {has_fraction}"
    seconds = [(f"{tail} = ''", sql.number(0)), (has_seconds, sql.parsed(f"substr({clock}, 7)"))]
    return steps.let(name, minutes), steps.let(name, case(seconds))


def _offset(steps: Steps, column: Column, time: str, zone: str) -> str:
    """In minutes. Local times and zoned ones do not mix, so the other kind gives NULL."""
    sql = steps.dialect
    branches = [(f"{time} = '' OR {zone} IN ('Z', '+00', '+0000', '+00:00', '-00:00')", "0")]
    if column.clock != "zoned":
        branches.append((f"{zone} = ''", "0"))
    if column.clock != "local":
        hours = f"CAST(substr({zone}, 2, 2) AS INTEGER) * 60"
        minutes = f"CAST('0' || ltrim(substr({zone}, 4), ':') AS INTEGER)"
        sign = f"CAST(substr({zone}, 1, 1) || '1' AS INTEGER)"
        is_offset = " OR ".join(sql.matches(zone, f"[+-]99{end}") for end in ("", "99", ":99"))
        branches.append((is_offset, f"{sign} * ({hours} + {minutes})"))
    return case(branches)
