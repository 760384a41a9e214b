"""Data frames and dicts, as the blocks that the same table would give from a file."""

import enum
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Protocol

import numpy as np
import polars as pl

from forestcli.data.blocks import Block
from forestcli.data.durations import duration_text
from forestcli.data.parquet import ParquetBlock, rows_per_block
from forestcli.errors import InputError, UsageError
from forestcli.phrases import quoted

EXACT_INTEGERS = 2**53  # a float holds every integer below this
_TYPED = (float, np.floating, Decimal, date, np.datetime64)
_COLLECTIONS = (list, tuple, set, frozenset, Mapping, np.ndarray, pl.Series)


class PandasFrame(Protocol):
    """Described by what it does, since pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...

    @property
    def columns(self) -> Any: ...


Table = pl.DataFrame | pl.LazyFrame | PandasFrame | Mapping[Any, Any] | Sequence[Mapping[Any, Any]]


@dataclass(eq=False)
class FrameBlock(ParquetBlock):
    typed_rows: dict[int, pl.Series]  # in columns that became text, the cells that were not text


class FrameSource:
    def __init__(self, data: Table) -> None:
        if isinstance(data, pl.DataFrame | pl.LazyFrame) or _is_pandas(data, "DataFrame"):
            self.name, self.subject = "the data frame", "The data frame"
            named = _frame_columns(data)
        else:
            self.name, self.subject = "the rows", "The data"
            named = _dict_columns(data)
        if not named:
            raise InputError(f"{self.subject} is empty. Give it at least one column and one row.")
        self.names = [_name(label) for label, _ in named]
        self._columns = [
            _series(column).alias(name) for name, (_, column) in zip(self.names, named, strict=True)
        ]
        self._typed_rows = {
            position: rows
            for position, (_, column) in enumerate(named)
            if self._columns[position].dtype == pl.String and (rows := _typed_rows(column)).any()
        }

    def blocks(self) -> Iterator[Block]:
        height, step = len(self._columns[0]), rows_per_block(len(self._columns))
        for start in range(0, height, step):
            stop = min(start + step, height)
            columns = [column[start:stop] for column in self._columns]
            typed = {position: rows[start:stop] for position, rows in self._typed_rows.items()}
            yield FrameBlock(columns, np.arange(start, stop) + 1, typed)

    def close(self) -> None:
        """Nothing was opened."""


def _is_pandas(value: object, kind: str) -> bool:
    # Whoever holds one of its objects has imported it already.
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def _name(label: object) -> str:
    if isinstance(label, tuple):  # pandas' columns in several levels
        return "_".join(filter(None, map(_name, label)))
    return "" if label is None else str(label).encode(errors="replace").decode()


def _frame_columns(frame: Any) -> list[tuple[object, Any]]:
    if isinstance(frame, pl.LazyFrame):
        try:
            frame = frame.collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"The lazy frame failed to run ({reason}). Mend its query.") from error
    if isinstance(frame, pl.DataFrame):
        return [(series.name, series) for series in frame.get_columns()]
    return list(frame.items())


def _dict_columns(data: Any) -> list[tuple[object, Any]]:
    if _is_pandas(data, "Series") and all(isinstance(label, str) for label in data.index):
        return [(label, [value]) for label, value in data.items()]  # one row of a frame
    if isinstance(data, Mapping):
        if all(map(_is_column, data.values())):
            _require_aligned(data)
            return list(data.items())
        data = [data]
    if not isinstance(data, list | tuple):
        raise UsageError(
            f"The data is of type {type(data).__name__}, which has no named columns. Pass a path, "
            "a pandas or polars data frame, a dict, or a list of dicts."
        )
    for number, row in enumerate(data, 1):
        if not isinstance(row, Mapping):
            raise UsageError(
                f"Row {number} is of type {type(row).__name__}. Make each row a dict from column "
                "names to values."
            )
    keys = dict.fromkeys(key for row in data for key in row)
    return [(key, [row.get(key) for row in data]) for key in keys]


def _is_column(value: object) -> bool:
    if isinstance(value, list | tuple | range | pl.Series):
        return True
    return getattr(value, "ndim", 0) == 1


def _require_aligned(columns: Mapping[Any, Any]) -> None:
    names = list(columns)
    for name in names[1:]:
        if len(columns[name]) != len(columns[names[0]]):
            raise InputError(
                f"Columns {quoted(_name(names[0]))} and {quoted(_name(name))} differ in length: "
                f"{len(columns[names[0]]):,} and {len(columns[name]):,}. Give each a value per row."
            )
    indexes = [column.index for column in columns.values() if _is_pandas(column, "Series")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError(
            "The columns have different indexes, so their rows may not match. "
            "Join them in a data frame first."
        )


def _series(column: Any) -> pl.Series:
    """With null for every kind of gap, as a CSV file would have an empty cell."""
    if _is_pandas(column, "Series"):
        series = _from_pandas(column)
    elif isinstance(column, pl.Series) and column.dtype != pl.Object:
        series = column
    elif type(column) is np.ndarray and _holds_numbers(column.dtype):
        series = pl.Series(column)
    else:
        series = _from_values(list(column))
    if series.dtype.is_float():
        return series.fill_nan(None)
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        return series.cast(pl.String).replace("", None)
    return series


def _typed_rows(column: Any) -> pl.Series:
    """Which cells are floats or dates. It may be empty if none are."""
    if isinstance(column, pl.Series) and column.dtype != pl.Object:
        return pl.Series(dtype=pl.Boolean)
    if _is_pandas(column, "Series"):
        if column.dtype.kind == "M":
            return pl.Series(np.ones(len(column), bool))
        column = column.tolist()
    if set(map(type, column)) <= {str, type(None)}:
        return pl.Series(dtype=pl.Boolean)
    return pl.Series([isinstance(cell, _TYPED) for cell in column], dtype=pl.Boolean)


def _holds_numbers(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.char in "bhilqBHILQfd" and dtype.isnative


def _from_pandas(column: Any) -> pl.Series:
    gaps = column.isna().to_numpy()
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if _holds_numbers(dtype):
        values = pl.Series(column.to_numpy(dtype, copy=True, na_value=0))
        return values.set(pl.Series(gaps), None)
    if column.dtype.kind in "Mm":
        column = column.astype(str)  # as to_csv spells them, and far faster than one by one
    cells = np.array(column.to_numpy(object))  # a copy, since the caller's must not change
    cells[gaps] = None
    return _from_values(cells.tolist())


def plain_value(value: Any) -> Any:
    """None for a gap, an int or a float for a number, and text for any other single value."""
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, str):
        return str(value) or None
    if isinstance(value, float):
        return None if value != value else float(value)
    if isinstance(value, np.floating):
        return plain_value(float(str(value)))  # so that a 32-bit 0.1 is the 0.1 of a CSV file
    if isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64):
        return int(value)
    if isinstance(value, Decimal):
        if value.is_nan():
            return None
        is_whole = value.is_finite() and value.same_quantum(1)
        return int(value) if is_whole else float(value)
    if type(value) is timedelta:
        return duration_text(value)
    if value is None or value is np.ma.masked:
        return None
    if isinstance(value, _COLLECTIONS):
        return value
    text = str(value)
    return None if text in ("NaT", "<NA>") else text


def _from_values(cells: list[Any]) -> pl.Series:
    values = cells
    if not set(map(type, cells)) <= {str, type(None)}:
        values = [plain_value(cell) for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if not kinds <= {int, float, str}:
        return _unreadable(cells)
    is_numeric = bool(kinds) and str not in kinds
    if is_numeric and all(abs(value) < EXACT_INTEGERS for value in values if type(value) is int):
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64)
    try:
        if kinds != {str}:
            values = [None if value is None else str(value) for value in values]
        return pl.Series(values, dtype=pl.String)
    except ValueError:  # half a surrogate pair, or an integer of thousands of digits
        return _unreadable(cells)


def _unreadable(cells: list[Any]) -> pl.Series:
    """A column that is refused only if it is used."""
    return pl.Series([object(), *cells], dtype=pl.Object)[1:]  # polars goes by the first value
