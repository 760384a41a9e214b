"""Rank-encode the features once, so that split searches compare small integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from forestcli.arrays import Bytes, Floats, Ints, row_major
from forestcli.data.dataset import Dataset
from forestcli.kernels.ranks import codes_by_hashing, ranks_by_order, ranks_on_grid
from forestcli.threads import Workers

_CELLS_PER_TASK = 400_000
_SAMPLE_VALUES, _MOST_POINTS_A_ROW = 8192, 4


@dataclass(frozen=True, eq=False)
class RankedTable:
    """Training rows as the growers read them. Rank 0 is a gap; a level's rank is its code + 1."""

    values: Floats  # (rows, features)
    targets: Floats  # class numbers, for classification
    weights: Floats | None
    n_classes: int
    n_levels: Ints  # 0 for an ordered feature
    has_gaps: Bytes
    ranks: Bytes  # columns at offsets, with 1 << shift bytes a row
    offsets: Ints
    shifts: Bytes
    distinct: Floats  # each ordered feature's sorted values, from distinct_starts
    distinct_starts: Ints
    units: Ints | None = None  # what bags draw, if not single rows

    def column(self, feature: int) -> tuple[Ints, Floats]:
        """Its ranks, and its distinct values."""
        kind = np.dtype(f"u{1 << self.shifts[feature]}")
        ranks = np.frombuffer(self.ranks, kind, len(self.targets), self.offsets[feature])
        return ranks, self.distinct[slice(*self.distinct_starts[feature : feature + 2])]


def rank_values(column: Floats) -> tuple[Ints, Floats]:
    """Each value's rank from 1, with 0 for a gap, and the distinct values in order."""
    if hashed := codes_by_hashing(column):
        codes, distinct = hashed
        order = distinct.argsort()
        rank_of_code = np.zeros(len(order) + 1, np.int32)
        rank_of_code[order + 1] = np.arange(1, len(order) + 1)
        return rank_of_code.take(codes), distinct[order]
    if gridded := _ranks_of_rounded(column):
        return gridded
    # numpy's fast sort gives up on NaN. Values are finite, so infinity can stand in.
    column = np.fmax(column, -np.inf)
    order = column.argsort()
    return ranks_by_order(column.take(order), order)


def _ranks_of_rounded(column: Floats) -> tuple[Ints, Floats] | None:
    """Numbers with a fixed count of decimals lie on a grid, whose step a sample shows."""
    steps = np.diff(np.sort(column[:: len(column) // _SAMPLE_VALUES + 1] / 2))
    steps = steps[steps > 0]
    if len(column) < 2 * _SAMPLE_VALUES or len(steps) == 0:
        return None
    low, high, step = float(np.nanmin(column)), float(np.nanmax(column)), 2 * float(steps.min())
    if not (high - low) / step < _MOST_POINTS_A_ROW * len(column):
        return None
    return ranks_on_grid(column, low, step, round((high - low) / step) + 1)


def _rank_column(column: Floats, n_levels: int) -> tuple[Ints, Floats]:
    ranks, distinct = (np.fmax(column + 1, 0), np.empty(0)) if n_levels else rank_values(column)
    return ranks.astype(np.min_scalar_type(n_levels or len(distinct))), distinct


def packed_columns(ranked: list[tuple[Ints, Floats]]) -> dict[str, Any]:
    """The fields of a RankedTable that hold each feature's ranks and distinct values."""
    # Each column starts on a multiple of 4, as its widest type requires.
    offsets = np.cumsum([0] + [-(-ranks.nbytes // 4) * 4 for ranks, _ in ranked], dtype=np.int64)
    packed = np.zeros(offsets[-1], np.uint8)
    for offset, (ranks, _) in zip(offsets.tolist(), ranked, strict=False):
        packed[offset : offset + ranks.nbytes] = ranks.view(np.uint8)
    return {
        "ranks": packed,
        "offsets": offsets,
        "shifts": np.array([ranks.itemsize // 2 for ranks, _ in ranked], np.uint8),
        "distinct": np.concatenate([distinct for _, distinct in ranked]),
        "distinct_starts": np.cumsum([0] + [len(each) for _, each in ranked], dtype=np.int64),
    }


def rank_table(data: Dataset, n_classes: int, n_levels: Ints, workers: Workers) -> RankedTable:
    values = data.values
    n_rows, n_features = values.shape

    def rank_some(features: slice) -> list[tuple[Ints, Floats]]:
        columns = row_major(values[:, features].T)
        return [
            _rank_column(*pair) for pair in zip(columns, n_levels[features].tolist(), strict=True)
        ]

    pieces = workers.slices(n_features, max(1, _CELLS_PER_TASK // n_rows))
    ranked = [column for piece in workers.map(rank_some, pieces) for column in piece]
    return RankedTable(
        values=values,
        targets=data.targets,
        weights=data.weights,
        units=None if data.groups is None else data.units,
        n_classes=n_classes,
        n_levels=n_levels,
        has_gaps=np.array([ranks.min() == 0 for ranks, _ in ranked], np.uint8),
        **packed_columns(ranked),
    )
