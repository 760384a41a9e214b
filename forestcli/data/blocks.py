"""Runs of rows, whose columns can be had as text or as numbers.

Columns go by position. Users' names never reach polars, which would read some as patterns.
"""

import csv
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from forestcli.arrays import Bools, Bytes, Floats, Ints

_CACHED_BYTES = 100_000


class Block(ABC):
    lines: Ints  # where each row stands in its file
    is_last: bool = False  # if that is known already

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def text(self, columns: Sequence[int], rows: int | None = None) -> list[pl.Series]:
        """The cells as written, of all rows or the first few. An empty cell is null."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Bools]:
        """Stored or plainly written numbers, and which columns may also hold something else."""

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        """The cells to pass through to the output, in the file's own types."""
        return self.text(columns)

    def may_have_leading_zeros(self) -> bool:
        return True


class TextBlock(Block):
    def __init__(self, records: bytes, lines: Ints, sep: str, width: int, is_last: bool) -> None:
        self.lines, self.is_last, self.sep, self.width = lines, is_last, sep, width
        # Without a header, polars takes the width from a first row that may be blank.
        self.records = sep.join(map(str, range(width))).encode() + b"\n" + records

    def _read(self, columns: Sequence[int], **options: Any) -> pl.DataFrame:
        wanted = sorted(set(columns))
        frame = pl.read_csv(self.records, separator=self.sep, columns=wanted, **options)
        return (
            frame
            if wanted == list(columns)
            else frame[:, np.searchsorted(wanted, columns).tolist()]
        )

    def text(self, columns: Sequence[int], rows: int | None = None) -> list[pl.Series]:
        if not columns:
            return []
        return self._read(columns, infer_schema=False, null_values=[""], n_rows=rows).get_columns()

    def last_row(self) -> Sequence[object]:
        start = self.records.rfind(b"\n", 0, -1) + 1
        while self.records.count(b'"', start) % 2:  # that break was inside quotes
            start = self.records.rfind(b"\n", 0, start - 1) + 1
        return next(csv.reader([self.records[start:].decode()], delimiter=self.sep))

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Bools]:
        schema = dict.fromkeys(map(str, range(self.width)), pl.Float64)
        try:
            values = as_matrix(self._read(columns, schema=schema, null_values=["NA"]))
        except pl.exceptions.ComputeError:
            values = as_matrix(self._read(columns, schema=schema, ignore_errors=True))
            return values, np.asarray(~np.isfinite(values).all(axis=0))
        return values, np.asarray(np.isinf(values).any(axis=0))

    def may_have_leading_zeros(self) -> bool:
        data = np.frombuffer(self.records, np.uint8)
        starts = range(0, len(data), _CACHED_BYTES)
        return any(_has_leading_zero(data[start : start + _CACHED_BYTES + 2]) for start in starts)


def _has_leading_zero(text: Bytes) -> bool:
    is_digit = (text - ord("0")) < 10
    starts_number = ~is_digit[:-2] & (text[:-2] != ord("."))
    return bool((starts_number & (text[1:-1] == ord("0")) & is_digit[2:]).any())


def as_matrix(frame: pl.DataFrame) -> Floats:
    """With each column contiguous."""
    return frame.to_numpy(order="fortran", writable=True)
