"""Merge neighbouring ranks into bins that fit a byte, for the split search of boosting."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Array, Bytes, Floats
from forestcli.learn.ranks import RankedTable, packed_columns
from forestcli.threads import Workers

MOST_BINS = 255


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows as the boosting kernel reads them."""

    table: RankedTable  # whose ranks are bins, and whose distinct values are their upper ends
    by_row: Bytes  # the same bins as (rows, features); 0 for a feature that needs more than a byte
    loss: int


def _binned(ranks: Array, distinct: Floats, most: int) -> tuple[Array, Floats]:
    """Bins of like numbers of rows. A common value uses up only one."""
    lasts = np.arange(len(distinct))
    if len(distinct) > most:
        sizes = np.bincount(ranks)[1:]
        filled = np.cumsum(np.minimum(sizes, np.sort(sizes)[-most:][0] + sizes.sum() // most))
        lasts = np.unique(np.searchsorted(filled * most, filled[-1] * np.arange(1, most + 1)))
        bin_of_rank = np.repeat(np.arange(len(lasts) + 1), np.append(1, np.diff(lasts, prepend=-1)))
        ranks = bin_of_rank.astype(np.uint8).take(ranks)
    below, above = distinct[lasts[:-1]], distinct[lasts[:-1] + 1]
    with np.errstate(invalid="ignore"):
        middle = below / 2 + above / 2
    ends = np.where((below <= middle) & (middle < above), middle, below)
    return ranks, np.append(ends, np.inf)  # a cut at the last parts values from gaps


def binned(table: RankedTable, loss: int, most: int, workers: Workers) -> Problem:
    def column(feature: int) -> tuple[Array, Floats]:
        ranks, distinct = table.column(feature)
        return (ranks, distinct) if table.n_levels[feature] else _binned(ranks, distinct, most)

    n_features = len(table.n_levels)
    pieces = workers.map(
        lambda some: [column(feature) for feature in range(n_features)[some]],
        workers.slices(n_features, n_features),
    )
    columns = [pair for piece in pieces for pair in piece]
    by_column = np.zeros((n_features, len(table.targets)), np.uint8)
    for feature, (bins, _) in enumerate(columns):
        if bins.itemsize == 1:
            by_column[feature] = bins
    # The values themselves are not needed again, and would have to travel to a cluster.
    table = replace(table, values=table.values[:0], **packed_columns(columns))
    return Problem(table, np.ascontiguousarray(by_column.T), loss)
