"""What a model knows about its columns."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal

import numpy as np

from forestcli.arrays import Ints
from forestcli.errors import UsageError, quoted, suggestion

Kind = Literal["number", "date", "category"]
EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86_400
PLAIN_NUMBER = re.compile(r"([+-]?)0*(\d+?)(?:[.,]0*|[.,](\d*?[1-9])0*)?")


def tidy(text: str) -> str:
    """A name or level without the differences that nobody can see."""
    text = text.strip().strip("\ufeff\u200b")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def folded(name: str) -> str:
    """One key for signed_up, Signed Up and signed.up."""
    key = name.casefold()
    return key if key.isalnum() else re.sub(r"(?<=\w)[\s._-]+(?=\w)", " ", key)


def loosely(level: str) -> str:
    """One key for 12, 12.0 and 012, and one for a word in any case, width or with a full stop."""
    level = unicodedata.normalize("NFKC", level)
    if number := PLAIN_NUMBER.fullmatch(level):
        return f"{number[1].strip('+')}{number[2]}.{number[3] or ''}"
    return level.casefold().removesuffix(".")


def find_name(name: str, names: list[str]) -> list[int]:
    """Where a name stands: exactly, or failing that when folded."""
    name = tidy(name)
    exact = [i for i, candidate in enumerate(names) if candidate == name]
    return exact or [i for i, candidate in enumerate(names) if folded(candidate) == folded(name)]


def split_names(items: Sequence[str], is_name: Callable[[str], object]) -> list[str]:
    """Split at commas, except where the whole item is a name."""
    return [
        name
        for item in items
        for name in ([item] if is_name(item) else item.split(","))
        if name.strip()
    ]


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

    def feature_number(self, name: str) -> int:
        found = find_name(name, self.names)
        if len(found) != 1:
            raise UsageError(
                f"The model has no feature {quoted(name)}. {suggestion(name, self.names)}"
            )
        return found[0]

    def feature_numbers(self, items: Sequence[str]) -> list[int]:
        """Of names that may be joined by commas."""
        return [
            self.feature_number(name)
            for name in split_names(items, lambda item: find_name(item, self.names))
        ]

    def class_number(self, name: str) -> int:
        if not self.classes:
            raise UsageError(
                f"{quoted(self.target.name)} is a number, so there are no classes to choose."
            )
        found = find_name(name, list(self.classes))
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
