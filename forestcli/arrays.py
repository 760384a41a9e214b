"""Names for the array types in use, and quick changes of layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forestcli.threads import ONE_THREAD, Workers

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Array = NDArray[Any]
Columns = dict[str, Sequence[Any] | Array]  # columns by name

# numpy transposes a large table several times faster in tiles that stay in the cache.
_TILE_CELLS, _TILE_COLUMNS = 65_536, 64
_TILES_PER_TASK = 64


def _tiles(n_rows: int, n_columns: int) -> list[tuple[slice, slice]]:
    height = _TILE_CELLS // max(min(n_columns, _TILE_COLUMNS), 1)
    return [
        (slice(row, row + height), slice(column, column + _TILE_COLUMNS))
        for row in range(0, n_rows, height)
        for column in range(0, n_columns, _TILE_COLUMNS)
    ]


def row_major(table: Array) -> Floats:
    """As float64 with contiguous rows: the table itself, if it already is."""
    if table.flags.c_contiguous and table.dtype == np.float64:
        return table
    result = np.empty(table.shape)
    for tile in _tiles(*table.shape):
        result[tile] = table[tile]
    return result


def side_by_side(columns: Sequence[Floats], workers: Workers = ONE_THREAD) -> Floats:
    result = np.empty((len(columns[0]), len(columns)))
    tiles = _tiles(*result.shape)

    def fill(part: slice) -> None:
        for rows, some in tiles[part]:
            result[rows, some] = np.array([column[rows] for column in columns[some]]).T

    workers.run(fill, workers.slices(len(tiles), _TILES_PER_TASK))
    return result


def columns_of(heads: Sequence[str], rows: Sequence[Sequence[Any]]) -> Columns:
    return {head: [row[i] for row in rows] for i, head in enumerate(heads)}


def stacked(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
