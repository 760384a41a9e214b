"""One column's text, and the errors that point into it."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.errors import InputError
from forestcli.phrases import listed, quoted

# What programs write for a missing number. In a column of text most of these are words.
NUMBER_GAPS = (
    "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NaT", "<NA>", "null", "NULL", "None",
    r"\N",
)  # fmt: skip
SPREADSHEET_ERROR = r"^\s*(#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|Err:5[0-9]{2})\s*$"
_MOST_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    raw: pl.Series
    lines: Ints
    place: Callable[[int], str]
    na: Collection[str]
    typed: bool = False  # the file holds numbers, so no decimal mark or unit applies
    as_categories: str = ""  # the option that would keep every cell, where there is one
    has_lines: bool = True  # which --drop-lines could drop
    # Where numbers or dates stand among text: the cells, with those in a spelling of one meaning.
    respelled: pl.Series | None = None

    @cached_property
    def measured(self) -> pl.Series:
        """The cells trimmed, with null for whatever means missing among numbers and dates."""
        measured = self._measure(self.raw)
        if self.respelled is None:
            return measured
        return self.respelled.str.strip_chars().set(measured.is_null(), None)

    @cached_property
    def written(self) -> pl.Series:
        """The cells that are not empty, each once, in order of appearance."""
        return self.raw.drop_nulls().unique(maintain_order=True)

    @cached_property
    def distinct(self) -> pl.Series:
        """The measured cells, each once, in order of appearance."""
        measured = self._measure(self.written) if self.respelled is None else self.measured
        return measured.drop_nulls().unique(maintain_order=True)

    def _measure(self, cells: pl.Series) -> pl.Series:
        trimmed = cells.str.strip_chars()
        return trimmed.set(trimmed.is_in(["", *NUMBER_GAPS, *self.na]).fill_null(False), None)

    def spread(self, values: Floats) -> Floats:
        """Give each row the value of its distinct cell, and NaN to gaps."""
        return lookup(self.measured, self.distinct, values)

    def error(self, odd: Sequence[str] | pl.Series, problem: str, remedy: str = "") -> InputError:
        """Point at the first of the odd cells. Remedies that lose nothing come first."""
        cell, *others = [text.strip() for text in odd[:_MOST_SHOWN]]
        row = ((self.raw.str.strip_chars() == cell) | (self.measured == cell)).arg_true()[0]
        cell, line = self.raw[row].strip(), int(self.lines[row])
        message = f"Column {quoted(self.name)} has {quoted(cell)} at {self.place(line)}, {problem}"
        if others and not remedy:
            message += f" (likewise {listed(others)})"
        message += f". {remedy or 'Correct it'}"
        if self.as_categories:
            message += f", or pass {self.as_categories} if the column holds categories"
        if not remedy:
            markers = [shlex.quote(f"{self.name}={text[:60]}") for text in (cell, *others)]
            message += f". If it means missing, pass --na {' --na '.join(markers)}"
            if self.has_lines:
                message += f"; if that line is not data, --drop-lines {line}"
        return InputError(re.sub(r"[\r\n]", " ", message) + ".")


class Problems:
    """Gathers each column's error, so that one run reports them all."""

    def __init__(self) -> None:
        self._messages: dict[str, str] = {}

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._messages[name] = error.message

    def report(self) -> None:
        names, messages = list(self._messages), list(self._messages.values())
        if len(messages) == 1:
            raise InputError(messages[0])
        if messages:
            shown = [f"({i}) {text}" for i, text in enumerate(messages[:_MOST_SHOWN], 1)]
            raise InputError(
                f"{len(names):,} columns cannot be read: {listed(names, 100)}. {' '.join(shown)}"
            )


def lookup(cells: pl.Series, keys: pl.Series, values: Floats) -> Floats:
    if len(keys) == 0:
        return np.full(len(cells), np.nan)
    found = cells.replace_strict(keys, pl.Series(values), default=None, return_dtype=pl.Float64)
    return found.to_numpy(writable=True)
