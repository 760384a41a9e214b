"""A column of numbers, read as data/numbers.py reads it."""

import math

import polars as pl

from forestcli.data.cells import NUMBER_GAPS
from forestcli.data.names import TRUTH_VALUES
from forestcli.data.numbers import singular
from forestcli.data.schema import Column, Schema
from forestcli.limits import MAX_MAGNITUDE
from forestcli.view.export.sql.durations import read_duration
from forestcli.view.export.sql.steps import Steps, case, cell_of

BLANKS = " \t\n\r\u00a0"
_WORDS = {"inf": math.inf, "infinity": math.inf}
_ZEROS = "000,000,000,000,000"


def measured(steps: Steps, schema: Schema, column: Column, text: str) -> str:
    """The text trimmed, or NULL for a gap."""
    trimmed = steps.let(column.name, f"trim({text}, {steps.dialect.text(BLANKS)})")
    is_gap = steps.is_one_of(trimmed, ["", *NUMBER_GAPS, *schema.markers(column.name)])
    return steps.let(column.name, case([(is_gap, "NULL")], trimmed))


def read_number(steps: Steps, schema: Schema, column: Column) -> str:
    sql, cell = steps.dialect, cell_of(column.name)
    text = plain = measured(steps, schema, column, sql.as_exact_text(cell))
    if column.unit:
        plain = steps.let(column.name, _without_unit(steps, plain, column.unit))
    if schema.decimal:
        plain = _with_point(steps, column, plain, schema.decimal)
    words = {sign + word: value for word, value in _WORDS.items() for sign in ("", "+")}
    words |= {f"-{word}": -value for word, value in _WORDS.items()}
    if column.is_flag:
        words |= {word: float(digit) for word, digit in TRUTH_VALUES.items()}
    meanings = [(sql.text(word), sql.number(value)) for word, value in words.items()]
    meanings += [(f"'{sign}nan'", "NULL") for sign in ("", "+", "-")]
    by_word = case(meanings, steps.refusal(column.name, text), f"lower({text})")
    if singular(column.unit) == "day":
        by_word = f"coalesce({read_duration(steps, column.name, text)}, {by_word})"
    branches = [(f"{text} IS NULL", "NULL"), (sql.is_number(plain), sql.parsed(plain))]
    value = steps.let(column.name, case(branches, by_word))
    markers = pl.Series(schema.markers(column.name), dtype=pl.String).cast(pl.Float64, strict=False)
    if numbers := [sql.number(marker) for marker in markers.drop_nulls().drop_nans()]:
        is_marker = f"{value} IN ({', '.join(numbers)})"
        value = steps.let(column.name, case([(is_marker, "NULL")], value))
    return value


def read_exposure(steps: Steps, schema: Schema, column: Column) -> str:
    sql, value = steps.dialect, read_number(steps, schema, column)
    is_impossible = f"{value} < 0 OR {value} > {sql.number(MAX_MAGNITUDE)}"
    refusal = steps.refusal(column.name, sql.as_text(value))
    return steps.let(column.name, case([(is_impossible, refusal)], value))


def _without_unit(steps: Steps, text: str, unit: str) -> str:
    sql, branches = steps.dialect, []
    spellings = [unit] if len(unit) <= 2 else [f"{singular(unit)}s", singular(unit)]
    for spelling in spellings:
        written, size = sql.text(spelling), len(spelling)
        has_suffix = f"substr({text}, length({text}) - {size - 1}) = {written}"
        branches.append((has_suffix, f"rtrim(substr({text}, 1, length({text}) - {size}))"))
        for sign in ("", "-"):
            prefix = sign + spelling
            has_prefix = f"substr({text}, 1, {len(prefix)}) = {sql.text(prefix)}"
            branches.append((has_prefix, f"'{sign}' || ltrim(substr({text}, {len(prefix) + 1}))"))
    # Beside percentages, a bare 0.5 may mean 50%.
    return case(branches, "NULL" if unit == "%" else text)


def _with_point(steps: Steps, column: Column, text: str, mark: str) -> str:
    """Without marks between thousands, and with a decimal point. NULL if the marks are astray."""
    sql, separator = steps.dialect, "," if mark == "." else "."
    digits = f"ltrim({text}, '+-')"
    whole = f"substr({digits}, 1, {sql.position}({digits} || '{mark}', '{mark}') - 1)"
    zeros = _ZEROS.replace(",", separator)
    padded = f"(substr('{zeros}', 1, {len(zeros)} - length({whole})) || {whole})"
    in_threes = sql.matches(padded, _ZEROS.replace("0", "9").replace(",", f"[{separator}]"))
    is_stray = sql.matches(text, f"*[{mark}]*[{separator}]*")
    is_grouped = f"{sql.matches(digits, '[1-9]*')} AND {in_threes} AND NOT {is_stray}"
    branches = [
        (f"{sql.position}({text}, '{separator}') = 0", f"replace({text}, ',', '.')"),
        (is_grouped, f"replace(replace({text}, '{separator}', ''), ',', '.')"),
    ]
    if mark == ",":
        branches.insert(0, (steps.let(column.name, sql.is_typed(cell_of(column.name))), text))
    return steps.let(column.name, case(branches))
