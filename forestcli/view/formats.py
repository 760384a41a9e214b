"""A page's numbers as CSV or JSON, at full precision."""

import csv
import io
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from forestcli.view.page import Column, Page


def plain(value: Any) -> Any:
    """Python's own types, with None for a number that JSON cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain_column(column: Column) -> list[Any]:
    if isinstance(column, np.ndarray) and (column.dtype.kind != "f" or np.isfinite(column).all()):
        return list(column.tolist())
    return list(plain(column))


def _rows(page: Page) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_plain_column, page.table.values()), strict=True)


def page_csv(page: Page) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(page.table)
    for row in _rows(page):
        writer.writerow([str(cell).lower() if isinstance(cell, bool) else cell for cell in row])
    return out.getvalue()


def page_json(page: Page) -> str:
    if list(page.table) == ["metric", "value"]:
        body = dict(_rows(page))
    else:
        body = {"rows": [dict(zip(page.table, row, strict=True)) for row in _rows(page)]}
    return json.dumps(body | plain(page.extra), allow_nan=False) + "\n"


def json_text(value: Any) -> str:
    return json.dumps(plain(value), allow_nan=False) + "\n"
