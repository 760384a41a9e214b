"""Dates and times in digits, read with the arithmetic of data/dates.py and data/times.py.

The engines' own parsers differ from each other, and depend on the session's zone.
"""

import re
from string import digits

from forestcli.data.schema import SECONDS_PER_DAY, Column, Schema
from forestcli.errors import UsageError
from forestcli.view.export.sql.numbers import measured
from forestcli.view.export.sql.steps import Steps, case, cell_of

# Y, M and D are digits, and _ is any of - / and the point.
_ONE_MEANING = (
    "YYYY_MM_DD", "YYYY_M_DD", "YYYY_MM_D", "YYYY_M_D", "YYYY-MM", "YYYYMMDD", "MM/YYYY", "M/YYYY",
)  # fmt: skip
_BY_ORDER = {
    "": (),
    "dmy": ("DD_MM_YYYY", "D_MM_YYYY", "DD_M_YYYY", "D_M_YYYY"),
    "mdy": ("MM_DD_YYYY", "M_DD_YYYY", "MM_D_YYYY", "M_D_YYYY"),
}


def read_time(steps: Steps, schema: Schema, column: Column) -> str:
    sql = steps.dialect
    text = measured(steps, schema, column, sql.as_text(cell_of(column.name)))
    has_points = " OR ".join(sql.matches(text, f"{hour}[.]99[.]99") for hour in ("9", "99"))
    clock = case([(has_points, f"replace({text}, '.', ':')")], text)
    minutes, second = _clock(steps, column, steps.let(column.name, clock))
    seconds = f"({minutes} * 60 + {second})"
    branches = [(f"{text} IS NULL", "NULL"), (f"{seconds} <= 86400", f"{seconds} / 3600")]
    return steps.let(column.name, case(branches, steps.refusal(column.name, text)))


def read_date(steps: Steps, schema: Schema, column: Column) -> str:
    sql, name = steps.dialect, column.name
    text = measured(steps, schema, column, sql.as_iso_text(cell_of(name)))
    spaced = steps.let(name, f"replace(replace(replace({text}, 'UTC', 'Z'), 'GMT', 'Z'), 'T', ' ')")
    end = f"{sql.position}({spaced} || ' ', ' ')"
    day = steps.let(name, f"substr({spaced}, 1, {end} - 1)")
    rest = steps.let(name, f"ltrim(substr({spaced}, {end}))")
    zone = steps.let(name, f"ltrim({rest}, '{digits}:. AaPpMm')")
    clock = f"rtrim(substr({rest}, 1, length({rest}) - length({zone})))"
    minutes, second = _clock(steps, column, case([(f"{rest} = ''", "'00:00'")], clock))
    days = steps.let(name, sql.days(steps.let(name, _iso_day(steps, day, _order(schema, column)))))
    offset = steps.let(name, _offset(steps, column, rest, zone))
    seconds = f"({minutes} - {offset}) * 60 + {second}"
    total = f"{sql.as_real(days)} * {SECONDS_PER_DAY} + ({seconds})"
    value = steps.let(name, case([(f"{minutes} < 1440", f"({total}) / {SECONDS_PER_DAY}")]))
    is_unread = f"{value} IS NULL AND {text} IS NOT NULL"
    return steps.let(name, case([(is_unread, steps.refusal(name, text))], value))


def read_part(steps: Steps, column: Column, days: str, gap: int) -> str:
    part = steps.dialect.calendar(column.part, days)
    if column.levels:  # the weekdays, from Monday
        part = f"coalesce(({part} + 6) % 7, {gap})"
    return steps.let(column.name, part)


def _order(schema: Schema, column: Column) -> str:
    stated = re.sub("[^%]*(%.)?", r"\1", schema.date_format or "")
    if stated.startswith("%Y%d"):
        raise UsageError(
            f"SQL could not tell dates written as {schema.date_format!r} from ISO dates. "
            "Fit to dates written as 2024-12-31."
        )
    return {"%d%m%Y": "dmy", "%m%d%Y": "mdy"}.get(stated[:6], "") if stated else column.date_order


def _iso_day(steps: Steps, day: str, order: str) -> str:
    def field(layout: str, letter: str) -> str:
        if letter not in layout:
            return "'01'"
        found = f"substr({day}, {layout.index(letter) + 1}, {layout.count(letter)})"
        return f"'0' || {found}" if layout.count(letter) == 1 else found

    return case(
        (
            steps.dialect.matches(day, re.sub("[YMD]", "9", layout).replace("_", "[/.-]")),
            " || '-' || ".join(field(layout, letter) for letter in "YMD"),
        )
        for layout in (*_ONE_MEANING, *_BY_ORDER[order])
    )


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
