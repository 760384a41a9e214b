"""Parquet files, as the same blocks that CSV gives."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.blocks import Block, as_matrix
from forestcli.errors import InputError
from forestcli.phrases import quoted

SIGNATURE = b"PAR1\x15"
_CELLS_PER_BLOCK = 4_000_000
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@dataclass(eq=False)
class ParquetBlock(Block):
    columns: list[pl.Series]
    lines: Ints

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        return [self.columns[column] for column in columns]

    def last_row(self) -> Sequence[object]:
        return [series[-1] for series in self.columns if not series.dtype.is_nested()]

    def text(self, columns: Sequence[int], rows: int | None = None) -> list[pl.Series]:
        return [as_text(series[:rows]) for series in self.cells(columns)]

    def numbers(self, columns: Sequence[int]) -> tuple[Floats, Bools]:
        chosen = self.cells(columns)
        # Other types go by way of text, so a 32-bit 0.1 is the 0.1 that a CSV file would hold.
        exact = np.array(
            [series.dtype == pl.Float64 or series.dtype.is_integer() for series in chosen]
        )
        blank = pl.Series(np.full(len(self), np.nan))
        values = as_matrix(
            pl.DataFrame(
                {str(i): s.cast(pl.Float64) if exact[i] else blank for i, s in enumerate(chosen)}
            )
        )
        return values, ~exact | np.isinf(values).any(axis=0)


def as_text(series: pl.Series) -> pl.Series:
    try:
        return series.alias("cell").cast(pl.String)
    except _FAILURES:
        raise InputError(
            f"Column {quoted(series.name)} holds {series.dtype}, which cannot be read as text. "
            "Leave it out: with --ignore in fit, and with --keep elsewhere."
        ) from None


class ParquetSource:
    def __init__(self, stream: io.BufferedReader, name: str) -> None:
        self._name = name
        self._file: IO[bytes] = stream
        if not (isinstance(stream, io.BufferedReader) and stream.seekable()):
            # Parquet's index is at its end, so a pipe has to be saved first.
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
            with stream:
                shutil.copyfileobj(stream, self._file)
            self._file.seek(0)
        try:
            self._frame = pl.scan_parquet(self._file)
            self.names = self._frame.collect_schema().names()
        except _FAILURES as error:
            raise self._damaged(error) from None

    def blocks(self) -> Iterator[Block]:
        done = 0
        try:
            for frame in self._frame.collect_batches(
                chunk_size=min(65_536, _CELLS_PER_BLOCK // len(self.names))
            ):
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
