"""A table's numbers as CSV or JSON, at full precision."""

import csv
import io
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from forestcli.arrays import Array, Columns


def plain(value: Any) -> Any:
    """Python's own types, with None for a number that JSON cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain_column(column: Sequence[Any] | Array) -> list[Any]:
    if isinstance(column, np.ndarray) and (column.dtype.kind != "f" or np.isfinite(column).all()):
        return list(column.tolist())
    return list(plain(column))


def _rows(table: Columns) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_plain_column, table.values()), strict=True)


def records(table: Columns) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in _rows(table)]


def csv_text(table: Columns) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(table)
    for row in _rows(table):
        writer.writerow([str(cell).lower() if isinstance(cell, bool) else cell for cell in row])
    return out.getvalue()


def document(table: Columns, details: dict[str, Any]) -> dict[str, Any]:
    """What JSON holds. A table of metrics gives a key to each."""
    if list(table) == ["metric", "value"]:
        return dict(_rows(table)) | plain(details)
    return {"rows": records(table), **plain(details)}


def json_text(value: Any) -> str:
    return json.dumps(plain(value), allow_nan=False) + "\n"
