"""Catch a row of units under the header, where no column that is read would refuse it."""

import csv
import io
import itertools
import re
from collections.abc import Iterable

from forestcli.data.blocks import Block, TextBlock
from forestcli.data.cells import NUMBER_GAPS
from forestcli.data.reader import Reader
from forestcli.errors import InputError

_ROWS_BELOW = 50
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_NO_UNIT = re.compile(r"[-\u2013\u2014]+|\[.*]|\(\D*\)|(?i:units?|text|string)")
_UNIT = re.compile(r"(1/)?[^\d?]\D*[23]?")


def units_in(reader: Reader, first: Block, known: Iterable[str]) -> list[str]:
    """The first row's cells if it holds only units, and else none. known are levels or markers."""
    if not isinstance(first, TextBlock) or not reader.options.header:
        return []
    lines = (line.decode() for line in io.BytesIO(first.records))
    rows = itertools.islice(csv.reader(lines, delimiter=first.sep), 1, _ROWS_BELOW + 2)
    cells, gaps = [cell.strip() for cell in next(rows)], {"", *NUMBER_GAPS}
    filled = {i: cell for i, cell in enumerate(cells) if cell not in gaps}
    if not filled or not all(map(_UNIT.fullmatch, filled.values())):
        return []
    if {text.rpartition("=")[2] for text in known}.intersection(filled.values()):
        return []
    below = [set(map(str.strip, column)) - gaps for column in zip(*rows, strict=False)]
    numeric = {
        i for i, column in enumerate(below) if column and all(map(_NUMBER.fullmatch, column))
    }
    are_units = numeric and all(
        i in numeric or (_NO_UNIT.fullmatch(cell) and cell not in below[i])
        for i, cell in filled.items()
    )
    return cells if are_units else []


def units_error(reader: Reader, first: Block) -> InputError:
    line = int(first.lines[0])
    return InputError(
        f"The cells at {reader.place(line)} are units, and not data. "
        f"Pass --drop-lines {line} to read the file without that line."
    )
