"""What a model knows about its columns."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.names import NameIndex, markers_of, split_names
from forestcli.errors import UsageError
from forestcli.phrases import quoted, suggestion

Kind = Literal["number", "date", "time", "category"]
EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86_400
INFINITE = sys.float_info.max  # stands for an infinite feature, so that kernels see finite numbers


def number_text(value: float) -> str:
    if abs(value) == INFINITE:
        value = math.copysign(math.inf, value)
    return repr(float(value)).removesuffix(".0")


def date_text(days: float) -> str:
    moment = EPOCH + timedelta(milliseconds=round(days * SECONDS_PER_DAY * 1000))
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def time_text(hours: float) -> str:
    minutes, milliseconds = divmod(round(hours * 3_600_000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".removesuffix(".000")


@dataclass(frozen=True)
class Column:
    """How one column's cells become numbers.

    A date is days since 1970, a time of day is hours since midnight, and a level is its position.
    A gap is NaN, and a level that training never saw is len(levels).
    """

    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    unit: str = ""  # written beside every number, such as "kg"
    date_order: str = ""  # "dmy" or "mdy", if the training file had such dates
    clock: str = ""  # "local" if its times had no zone, "zoned" if they had one other than UTC
    is_flag: bool = False  # a number that was only ever 0 or 1, for which true and false will do
    source: str = ""  # the date feature that it is worked out from, if files do not hold it
    part: str = ""  # which of that date's calendar.PARTS it is
    offsets: tuple[int, ...] = ()  # minutes east of UTC of a part's training clocks; none for UTC
    variants: tuple[str, ...] = ()  # a few other spellings of its levels that training held

    def text(self, value: float) -> str:
        """An encoded value as a file would hold it."""
        if math.isnan(value):
            return ""
        if self.kind == "category":
            return self.levels[int(value)] if value < len(self.levels) else "(unseen)"
        return {"number": number_text, "date": date_text, "time": time_text}[self.kind](value)

    def plain(self, value: float) -> float | str | None:
        """An encoded value for CSV or JSON."""
        if math.isnan(value):
            return None
        if self.kind == "number" and abs(value) != INFINITE:
            return float(value)
        return self.text(value)


@dataclass(frozen=True)
class Schema:
    features: tuple[Column, ...]
    target: Column
    # How the training file was read; later files start from the same choices.
    file_columns: tuple[str, ...] = ()
    na: tuple[str, ...] = ()  # each is TEXT or COL=TEXT; see markers
    decimal: str | None = None
    date_format: str | None = None
    weights: str | None = None
    sep: str | None = None
    has_full_header: bool = False  # known to have had a cell for every field
    time: Column | None = None  # what orders the rows; it need not be a feature
    time_is_given: bool = False  # by --time, rather than found
    group: str | None = None  # the column whose values were drawn whole; it is not a feature
    exposure: Column | None = None  # what counts are divided by; it is not a feature

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.features]

    @cached_property
    def inputs(self) -> list[int]:
        """The features that files hold. The others are worked out from these."""
        return [i for i, column in enumerate(self.features) if not column.source]

    @cached_property
    def sources(self) -> dict[int, int]:
        """For each of the other features, the input that it comes from."""
        derived = ((i, column) for i, column in enumerate(self.features) if column.source)
        return {i: self.names.index(column.source) for i, column in derived}

    @cached_property
    def input_names(self) -> list[str]:
        return [self.names[i] for i in self.inputs]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.levels

    @cached_property
    def n_levels(self) -> Ints:
        return np.array([len(column.levels) for column in self.features], np.int32)

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

    def markers(self, name: str) -> tuple[str, ...]:
        """What the fit's --na made missing in one column."""
        return markers_of(name, self.na, self._file_index.find)

    @cached_property
    def _file_index(self) -> NameIndex:
        return NameIndex(self.file_columns or [*self.names, self.target.name])

    def feature_number(self, name: str) -> int:
        found = self._index.find(name)
        if len(found) != 1:
            raise UsageError(
                f"The model has no feature {quoted(name)}. {suggestion(name, self.names)}"
            )
        return found[0]

    def feature_numbers(self, items: Sequence[str]) -> list[int]:
        """Of names that may be joined by commas."""
        return [self.feature_number(name) for name in split_names(items, self._index.find)]
