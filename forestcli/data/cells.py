"""One column's text, and the errors that point into it."""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.errors import InputError
from forestcli.phrases import quoted

# What programs write for a missing number. In a column of text most of these are words.
NUMBER_GAPS = (
    "NA",
    "na",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NAN",
    "NaT",
    "<NA>",
    "null",
    "NULL",
    "None",
    r"\N",
)
SPREADSHEET_ERROR = r"^\s*(#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|Err:5[0-9]{2})\s*$"


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    raw: pl.Series
    lines: Ints
    place: Callable[[int], str]
    na: Collection[str]

    @cached_property
    def measured(self) -> pl.Series:
        """The cells trimmed, with null for whatever means missing among numbers and dates."""
        return self._measure(self.raw)

    @cached_property
    def written(self) -> pl.Series:
        """The cells that are not empty, each once, in order of appearance."""
        return self.raw.drop_nulls().unique(maintain_order=True)

    @cached_property
    def distinct(self) -> pl.Series:
        """The measured cells, each once, in order of appearance."""
        return self._measure(self.written).drop_nulls().unique(maintain_order=True)

    def _measure(self, cells: pl.Series) -> pl.Series:
        trimmed = cells.str.strip_chars()
        return trimmed.set(trimmed.is_in(["", *NUMBER_GAPS, *self.na]).fill_null(False), None)

    def spread(self, values: Floats) -> Floats:
        """Give each row the value of its distinct cell, and NaN to gaps."""
        return lookup(self.measured, self.distinct, values)

    def error(
        self, cell: str, problem: str, remedy: str | None = None, or_else: str = ""
    ) -> InputError:
        """Point at the first row that holds this cell."""
        row = (self.raw.str.strip_chars() == cell.strip()).arg_true()[0]
        line = int(self.lines[row])
        if remedy is None:
            remedy = f"Fix that cell, or pass --na {shlex.quote(cell[:60])} if it means missing"
            remedy += f", or --drop-lines {line} if that line is not data"
        return InputError(
            f"Column {quoted(self.name)} has {quoted(cell)} at {self.place(line)}, {problem}. "
            f"{remedy}.{or_else}"
        )


def lookup(cells: pl.Series, keys: pl.Series, values: Floats) -> Floats:
    if len(keys) == 0:
        return np.full(len(cells), np.nan)
    found = cells.replace_strict(keys, pl.Series(values), default=None, return_dtype=pl.Float64)
    return found.to_numpy(writable=True)
