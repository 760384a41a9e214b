"""A column of categories, coded as data/levels.py codes it."""

import math
import unicodedata
from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase, digits

from forestcli.data.cells import NUMBER_GAPS
from forestcli.data.levels import LevelCoder
from forestcli.data.names import PLAIN_NUMBER, TRUTH_VALUES, loosely
from forestcli.data.schema import Column, Schema
from forestcli.view.export.sql.numbers import BLANKS
from forestcli.view.export.sql.steps import Steps, case, cell_of

GAP = -1  # the code of a missing level
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
# Spreadsheet errors, which predict refuses, and full-width letters, which it narrows.
_UNREADABLE = ("#[A-Z]*[!?]", "Err:599", "*[０-９Ａ-Ｚａ-ｚ]*")


def read_level(steps: Steps, schema: Schema, column: Column) -> str:
    sql, coder = steps.dialect, LevelCoder(column)
    text = _tidied(steps, column)
    gaps = [gap for gap in ("", *NUMBER_GAPS) if math.isnan(coder.code(gap))]
    is_gap = steps.is_one_of(text, [*gaps, *schema.markers(column.name)])
    unreadable = " OR ".join(sql.matches(text, pattern) for pattern in _UNREADABLE)
    unseen = case([(unreadable, steps.refusal(column.name, text))], str(len(column.levels)))
    exact = {level: code for code, level in enumerate(column.levels)}
    found = [_lookup(steps, text, exact), *_loose_matches(steps, column, coder, text), unseen]
    branches = [(f"{text} IS NULL OR {is_gap}", str(GAP))]
    return steps.let(column.name, case(branches, f"coalesce({', '.join(found)})"))


def _lookup(steps: Steps, text: str, codes: dict[str, int]) -> str:
    return case(((steps.dialect.text(key), str(code)) for key, code in codes.items()), subject=text)


def _tidied(steps: Steps, column: Column) -> str:
    sql, cell = steps.dialect, cell_of(column.name)
    blanks = sql.text(BLANKS + "\ufeff\u200b")
    text = f"trim({sql.as_text(cell)}, {blanks})"
    for old, new in (("\u00a0", " "), ("\r\n", "\n"), ("\r", "\n")):
        if any(new in level for level in column.levels):
            text = f"replace({text}, {sql.text(old)}, {sql.text(new)})"
    # The table's type, not the user, has turned 12 into 12.0.
    is_padded = f"{sql.is_typed(cell)} AND trim({sql.as_text(cell)}, '-{digits}') = '.'"
    unpadded = f"rtrim(rtrim({sql.as_text(cell)}, '0'), '.')"
    return steps.let(column.name, case([(is_padded, unpadded)], text))


def _loose_matches(steps: Steps, column: Column, coder: LevelCoder, text: str) -> Iterator[str]:
    """As names.loosely: a word in another case, or a number with more zeros."""
    sql = steps.dialect
    words = dict(coder.boolean_codes)
    numbers: dict[str, int] = {}
    for code, level in enumerate(column.levels):
        key = loosely(level)
        if not PLAIN_NUMBER.fullmatch(key):
            # Adding or dropping a final point gives a spelling that only matches loosely.
            if coder.code(f"{key}.".swapcase()) == code:
                words |= dict.fromkeys(_spellings(level.removesuffix(".")), code)
        elif coder.code(key + "0" * (len(level) + 1)) == code:
            sign = "-" if key.startswith("-") else ""
            numbers[sign + key.lstrip("-").strip("0")] = code
    lower = steps.let(column.name, sql.ascii_lower(text))
    shortened = f"substr({lower}, 1, length({lower}) - 1)"
    if words:
        yield _lookup(steps, case([(f"{lower} LIKE '%.'", shortened)], lower), words)
    if numbers:
        yield _lookup(steps, _number_key(steps, column, lower), numbers)


def _spellings(level: str) -> list[str]:
    """SQL lowers only ASCII, so the usual cases and encodings of other letters are listed."""
    cases = (level, level.lower(), level.upper(), level.title(), level.capitalize())
    return [
        unicodedata.normalize(form, spelling).translate(_ASCII_LOWER)
        for spelling in (*cases, level.casefold())
        for form in ("NFC", "NFD", "NFKC")
    ]


def _number_key(steps: Steps, column: Column, lower: str) -> str:
    """12. for 012 and for 12.0, and NULL for what is no plain number."""
    sql = steps.dialect
    truths = [(f"{lower} = '{word}'", f"'{digit}'") for word, digit in TRUTH_VALUES.items()]
    without_sign = case([*truths, (sql.matches(lower, "[+-]*"), f"substr({lower}, 2)")], lower)
    body = steps.let(column.name, f"replace({without_sign}, ',', '.')")
    sign = case([(f"{lower} LIKE '-%'", "'-'")], "''")
    keys = [("''", f"ltrim({body}, '0') || '.'"), ("'.'", f"trim({body}, '0')")]
    key = case(keys, subject=f"trim({body}, '{digits}')")
    return steps.let(column.name, case([(sql.matches(body, "9*"), f"{sign} || {key}")]))
