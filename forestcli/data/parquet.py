"""Parquet files, as the same blocks that CSV gives."""

import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.blocks import Block
from forestcli.data.source import Source
from forestcli.errors import InputError
from forestcli.phrases import quoted

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_CELLS_PER_BLOCK = 4_000_000
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@dataclass(eq=False)
class ParquetBlock(Block):
    columns: list[pl.Series]
    lines: Ints

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        return [self.columns[column] for column in columns]

    def text(self, columns: Sequence[int], rows: int | None = None) -> list[pl.Series]:
        return [as_text(series[:rows]) for series in self.cells(columns)]

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Bools]:
        typed = np.array([series.dtype.is_numeric() for series in self.cells(columns)], bool)
        values = np.full((len(self), len(columns)), np.nan, order="F")
        for slot in np.flatnonzero(typed).tolist():
            series = self.columns[columns[slot]]
            if series.dtype != pl.Float64 and not series.dtype.is_integer():
                series = series.cast(pl.String)  # so that a 32-bit 0.1 is the 0.1 of a CSV file
            values[:, slot] = series.cast(pl.Float64).to_numpy()
        return values, ~typed | np.isinf(values).any(axis=0)


def rows_per_block(width: int) -> int:
    return min(65_536, _CELLS_PER_BLOCK // width)


def as_text(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Duration:
        return series.alias("cell").dt.to_string("iso")
    try:
        return series.alias("cell").cast(pl.String)
    except _FAILURES:
        raise InputError(
            f"Column {quoted(series.name)} holds {series.dtype}, which cannot be read as text. "
            "Leave it out: with --ignore in fit, and with --keep elsewhere."
        ) from None


class ParquetSource:
    def __init__(self, source: Source, expected: Collection[str]) -> None:
        self._name = source.name
        self._file: IO[bytes] = source.file
        try:
            if not source.file.seekable():
                # Parquet's index is at its end, so a pipe has to be saved first.
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
                with source.file:
                    self._file.writelines(source.pieces())
            self._file.seek(0)
            self._frame = pl.scan_parquet(self._file)
            # pandas writes an unnamed index to CSV with no name, and so it is read here.
            self.names = [
                "" if _PANDAS_INDEX.fullmatch(name) and name not in expected else name
                for name in self._frame.collect_schema().names()
            ]
        except _FAILURES as error:
            raise self._damaged(error) from None

    def blocks(self) -> Iterator[Block]:
        done = 0
        try:
            for frame in self._frame.collect_batches(chunk_size=rows_per_block(len(self.names))):
                if frame.height:
                    yield ParquetBlock(
                        frame.get_columns(), np.arange(done, done + frame.height) + 1
                    )
                done += frame.height
        except _FAILURES as error:
            raise self._damaged(error) from None

    def close(self) -> None:
        self._file.close()

    def _damaged(self, error: BaseException) -> InputError:
        reason = str(error).partition("\n")[0]
        return InputError(
            f"{self._name} is not a readable Parquet file ({reason}). Fetch it again."
        )
