"""Put a category's levels in a line, with those whose rows are alike next to each other.

This is Apley and Zhu's order: the distance between two levels adds up, over the other features,
how differently their rows are spread, and classical scaling reduces it to one dimension.
"""

import numpy as np

from forestcli.arrays import Floats, Ints

_QUANTILES, _MOST_LEVELS, _MOST_FEATURES = 100, 300, 200


class LevelOrder:
    def __init__(self, values: Floats, n_levels: Ints) -> None:
        self._n_levels = n_levels
        compared = range(0, len(n_levels), len(n_levels) // _MOST_FEATURES + 1)
        self._bins = {f: _bins(values[:, f], n_levels[f] > 0) for f in compared}

    def of(self, feature: int, places: Ints, size: int) -> Ints:
        """places holds each row's level, from 0 to size, or size itself to leave the row out."""
        if size < 3:
            return np.arange(size)
        distances = np.zeros((size, size))
        for other, bins in self._bins.items():
            if other != feature:
                distances += _distances(places, size, bins, self._n_levels[other] > 0)
        squares = distances**2
        squares -= squares.mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        line = np.linalg.eigh(-squares)[1][:, -1] if distances.any() else np.zeros(size)
        # Rounding and the vector's sign differ between machines, and must not settle ties.
        line = np.round(line, 9)
        return np.argsort(line * np.sign(line[np.abs(line).argmax()]), kind="stable")


def _bins(column: Floats, is_category: bool) -> Ints:
    """A level's rank by its rows, or the first quantile at or above a number. -1 is a gap."""
    if is_category:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_LEVELS)[codes]
    known = np.sort(column[~np.isnan(column)])
    if len(known) == 0:
        return np.full(len(column), -1)
    edges = np.unique(known[np.arange(_QUANTILES) * (len(known) - 1) // (_QUANTILES - 1)])
    return np.where(np.isnan(column), -1, np.searchsorted(edges, column))


def _distances(places: Ints, size: int, bins: Ints, is_category: bool) -> Floats:
    """Total variation distances for a category, and Kolmogorov-Smirnov's for a number."""
    width = int(bins.max()) + 2
    counts = np.bincount(places * width + bins + 1, minlength=(size + 1) * width)
    counts = counts.reshape(-1, width)[:size, 1:]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if is_category:
        return np.array([np.abs(shares - own).sum(axis=1) / 2 for own in shares])
    below = shares.cumsum(axis=1)
    return np.array([np.abs(below - own).max(axis=1, initial=0) for own in below])
