"""How each feature was distributed in training."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.kernels.tally import add_to_bins

N_EDGES = 12
BELOW, ABOVE, MISSING = 0, N_EDGES, N_EDGES + 1
_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 200_000, 200


@dataclass(eq=False)
class Profile:
    """Counts of rows, by bin for numbers and dates and by level for categories."""

    edges: Floats  # (features, N_EDGES): the minimum, ten quantiles, the maximum
    bins: Ints  # (features, N_EDGES + 2), from BELOW to MISSING
    extremes: Floats  # (features, 2)
    n_levels: Ints
    level_counts: Ints  # each category's levels, then its unseen ones, end to end

    @classmethod
    def empty(cls, edges: Floats, n_levels: Ints) -> "Profile":
        bins = np.zeros((len(edges), N_EDGES + 2), np.int64)
        extremes = np.tile([np.inf, -np.inf], (len(edges), 1))
        return cls(
            edges, bins, extremes, n_levels, np.zeros((n_levels + (n_levels > 0)).sum(), np.int64)
        )

    @classmethod
    def of(cls, values: Floats, n_levels: Ints) -> "Profile":
        step = max(1, len(values) // max(_SAMPLE_CELLS // values.shape[1], _FEWEST_SAMPLE_ROWS))
        ordered = np.sort(values[::step].T, axis=1)
        present = np.count_nonzero(~np.isnan(ordered), axis=1)
        positions = np.linspace(0, np.maximum(present - 1, 0), N_EDGES, axis=1).astype(int)
        edges = np.ascontiguousarray(np.take_along_axis(ordered, positions, axis=1))
        edges[:, 0], edges[:, -1] = np.fmin.reduce(values), np.fmax.reduce(values)
        profile = cls.empty(edges, n_levels)
        profile.add(values)
        return profile

    @property
    def rows(self) -> int:
        return int(self.bins[0].sum())

    def add(self, values: Floats) -> None:
        add_to_bins(values, self.edges, self.bins, self.extremes)
        for feature in np.flatnonzero(self.n_levels).tolist():
            codes, counts = values[:, feature], self.levels(feature)
            counts += np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(counts))

    def levels(self, feature: int) -> Ints:
        """Rows at each level of one category; the last count is of unseen levels."""
        before = self.n_levels[:feature]
        start = int(before.sum() + np.count_nonzero(before))
        return self.level_counts[start : start + self.n_levels[feature] + 1]
