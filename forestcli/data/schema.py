"""What a model knows about its columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal

import numpy as np

from forestcli.arrays import Ints
from forestcli.data.names import NameIndex, split_names
from forestcli.errors import UsageError
from forestcli.phrases import quoted, suggestion

Kind = Literal["number", "date", "category"]
EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86_400


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def date_text(days: float) -> str:
    moment = EPOCH + timedelta(milliseconds=round(days * SECONDS_PER_DAY * 1000))
    return moment.isoformat(" ").removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Column:
    """Encoded, a number is itself, a date is days since 1970, and a level is its position.

    A gap is NaN, and a level that training never saw is len(levels).
    """

    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    unit: str = ""  # written beside every number, such as "kg"
    date_order: str = ""  # "dmy" or "mdy", if the training file had such dates
    clock: str = ""  # "local" if its times had no zone, "zoned" if they had one other than UTC

    def text(self, value: float) -> str:
        """An encoded value as a file would hold it."""
        if math.isnan(value):
            return ""
        if self.kind == "category":
            return self.levels[int(value)] if value < len(self.levels) else "(unseen)"
        return date_text(value) if self.kind == "date" else number_text(value)

    def plain(self, value: float) -> float | str | None:
        """An encoded value for CSV or JSON."""
        if math.isnan(value):
            return None
        return float(value) if self.kind == "number" else self.text(value)


@dataclass(frozen=True)
class Schema:
    features: tuple[Column, ...]
    target: Column
    # How the training file was read; later files start from the same choices.
    file_columns: tuple[str, ...] = ()
    na: tuple[str, ...] = ()
    decimal: str | None = None
    date_format: str | None = None
    weights: str | None = None

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.features]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.levels

    @cached_property
    def n_levels(self) -> Ints:
        return np.array([len(column.levels) for column in self.features], np.int32)

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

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

    def class_number(self, name: str) -> int:
        if not self.classes:
            raise UsageError(
                f"{quoted(self.target.name)} is a number, so there are no classes to choose."
            )
        found = NameIndex(self.classes).find(name)
        if len(found) != 1:
            raise UsageError(
                f"The target has no class {quoted(name)}. {suggestion(name, self.classes)}"
            )
        return found[0]

    def to_json(self) -> dict[str, Any]:
        names = ("file_columns", "na", "decimal", "date_format", "weights")
        rest = {name: getattr(self, name) for name in names}
        return {"features": [vars(c) for c in self.features], "target": vars(self.target), **rest}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        def column(fields: dict[str, Any]) -> Column:
            return Column(**{**fields, "levels": tuple(fields["levels"])})

        return cls(
            features=tuple(column(fields) for fields in stored["features"]),
            target=column(stored["target"]),
            file_columns=tuple(stored["file_columns"]),
            na=tuple(stored["na"]),
            decimal=stored["decimal"],
            date_format=stored["date_format"],
            weights=stored["weights"],
        )
