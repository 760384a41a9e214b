"""The day of a date: in digits, with a month's name, or as a quarter, week or other period."""

import re
from string import ascii_lowercase, digits

from forestcli.data.dates import MONTHS_IN, short_years
from forestcli.data.schema import Column, Schema
from forestcli.errors import UsageError
from forestcli.view.export.sql.steps import Steps, case

# Y, M and D are digits, and _ is any of - / and the point.
_ONE_MEANING = (
    "YYYY_MM_DD", "YYYY_M_DD", "YYYY_MM_D", "YYYY_M_D", "YYYY-MM", "YYYYMMDD", "MM/YYYY", "M/YYYY",
)  # fmt: skip
_BY_ORDER = {
    "": (),
    "dmy": ("DD_MM_YYYY", "D_MM_YYYY", "DD_M_YYYY", "D_M_YYYY"),
    "mdy": ("MM_DD_YYYY", "M_DD_YYYY", "MM_D_YYYY", "M_D_YYYY"),
}
# What is left without the word. N is the month's day or the period's number, and D the week's day.
_BESIDE_A_WORD = ("YYYY", "N YYYY", "NN YYYY", "YYYY N", "YYYY NN", "YYYY NN D")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_ORDINALS = {"1st": "1", "2nd": "2", "3rd": "3", "th": ""}
_MANY_WEEKS = 7 * 200_000  # days, so that no remainder is of a negative number


def read_day(steps: Steps, schema: Schema, column: Column, text: str) -> str:
    """Days since 1970, or NULL."""
    sql, name = steps.dialect, column.name
    stated = re.sub(r"[^%]*(?:(%)\d*(.))?", r"\1\2", schema.date_format or "")
    if re.match("(?:%[aA])?(?:%d%[mbB]|%[mbB]%d|%[bB])%y", stated):
        text = _with_century(steps, name, text, short_years(schema.date_format or ""))
    named, later = _named_day(steps, name, text)
    iso_day = steps.let(name, _in_digits(steps, text, _order(schema, column, stated), named))
    days = steps.let(name, sql.days(iso_day))
    monday = f"{days} - ({days} + {_MANY_WEEKS + 3}) % 7"
    return steps.let(name, f"coalesce({monday} + {later}, {days})")


def _order(schema: Schema, column: Column, stated: str) -> str:
    if stated.startswith("%Y%d"):
        raise UsageError(
            f"SQL could not tell dates written as {schema.date_format!r} from ISO dates. "
            "Fit to dates written as 2024-12-31."
        )
    if not stated:
        return column.date_order
    return {"%d%m%Y": "dmy", "%m%d%Y": "mdy"}.get(stated[:6].replace("y", "Y"), "")


def _with_century(steps: Steps, name: str, text: str, years: range) -> str:
    sql = steps.dialect
    year = f"substr({text}, length({text}) - 1)"
    is_short = f"{sql.matches(text, '*[a-z/. -]99')} AND NOT {sql.matches(text, '*9999*')}"
    whole = case(((f"'{each % 100:02}'", f"'{each}'") for each in years), subject=year)
    lengthened = f"substr({text}, 1, length({text}) - 2) || {whole}"
    return steps.let(name, case([(is_short, lengthened)], text))


def _has_layout(steps: Steps, text: str, layout: str) -> str:
    return steps.dialect.matches(text, re.sub("[YMND]", "9", layout).replace("_", "[/.-]"))


def _field(text: str, layout: str, letter: str) -> str:
    return f"substr({text}, {layout.index(letter) + 1}, {layout.count(letter)})"


def _in_digits(steps: Steps, text: str, order: str, otherwise: str) -> str:
    def padded(layout: str, letter: str) -> str:
        if letter not in layout:
            return "'01'"
        found = _field(text, layout, letter)
        return f"'0' || {found}" if layout.count(letter) == 1 else found

    branches = (
        (_has_layout(steps, text, layout), " || '-' || ".join(padded(layout, x) for x in "YMD"))
        for layout in (*_ONE_MEANING, *_BY_ORDER[order])
    )
    return case(branches, otherwise)


def _word_and_numbers(steps: Steps, name: str, text: str) -> tuple[str, str]:
    """'march' and '3 2020' of 'tue, march 3rd, 2020'. Both are NULL if there is no word."""
    sql = steps.dialect
    is_weekday = steps.is_one_of(f"substr({text}, 1, 3)", _WEEKDAYS)
    words = case([(is_weekday, f"ltrim({text}, '{ascii_lowercase}')")], text)
    for old, new in (*_ORDINALS.items(), *((mark, " ") for mark in "-/.,:_")):
        words = f"replace({words}, '{old}', '{new}')"
    words = steps.let(name, case([(sql.matches(text, "*[a-z]*"), words)]))
    word = steps.let(name, f"trim({words}, '{digits} ')")
    numbers = f"replace(replace(replace({words}, {word}, ' '), '  ', ' '), '  ', ' ')"
    return word, steps.let(name, f"trim({numbers})")


def _named_day(steps: Steps, name: str, text: str) -> tuple[str, str]:
    """As YYYY-MM-DD. A week gives a day of week 1, and also the days after that week's Monday."""
    word, numbers = _word_and_numbers(steps, name, text)

    def field(letter: str) -> str:
        layouts = [layout for layout in _BESIDE_A_WORD if letter in layout]
        return case((_has_layout(steps, numbers, x), _field(numbers, x, letter)) for x in layouts)

    def padded(number: str) -> str:
        return f"substr(CAST(100 + {number} AS TEXT), 2)"

    year = steps.let(name, field("Y"))
    count, weekday = (steps.let(name, f"CAST({field(letter)} AS INTEGER)") for letter in "ND")
    months = {"sept": 9}
    for number, month_name in enumerate(_MONTHS, 1):
        months |= {month_name: number, month_name[:3]: number}
    month = steps.let(
        name, case(((f"'{k}'", f"'{v:02}'") for k, v in months.items()), subject=word)
    )
    is_week = f"{word} = 'w' AND {count} <= 53 AND coalesce({weekday}, 1) BETWEEN 1 AND 7"
    endings = [(is_week, "'01-04'"), (f"{weekday} IS NOT NULL", "NULL")]
    for unit, size in MONTHS_IN.items():
        is_period = f"{word} = '{unit.lower()}' AND {count} BETWEEN 1 AND {12 // size}"
        endings.append((is_period, padded(f"1 + ({count} - 1) * {size}") + " || '-01'"))
    ending = case(endings, f"{month} || '-' || {padded(f'coalesce({count}, 1)')}")
    later = case([(is_week, f"7 * ({count} - 1) + coalesce({weekday}, 1) - 1")])
    return steps.let(name, f"{year} || '-' || {ending}"), steps.let(name, later)
