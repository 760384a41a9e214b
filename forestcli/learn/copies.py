"""Find copied rows: those that agree in every feature and the target more than chance allows."""

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.data.dataset import Dataset

_FEWEST_COPIED = 5
_LEAST_SHARE = 0.02  # of a class's distinct rows; fewer copies barely move a figure
_MOST_SAMPLED = 5_000
_MOST_TIMES = 10
_MOST_TWINS = 100  # that one row counts for


def copies_of(data: Dataset, has_classes: bool) -> Ints | None:
    """For each row, the first row that it copies, or else itself. None if there are no copies."""
    hashes = data.hashes()
    if np.count_nonzero(np.diff(np.sort(hashes)) == 0) < _FEWEST_COPIED:
        return None
    _, first, kinds, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    # Oversampling copies one class only, so the class with most repeats is the one to judge.
    labels = np.zeros(len(first), np.intp)
    if has_classes:
        labels = data.labels[first]
    repeated = np.bincount(labels, sizes > 1)
    shares = repeated / np.maximum(np.bincount(labels), 1)
    shares[repeated < _FEWEST_COPIED] = 0
    if shares.max() < _LEAST_SHARE:
        return None
    judged = labels == shares.argmax()
    rows = np.random.default_rng(0).permutation(first[judged])[:_MOST_SAMPLED]
    if not (_are_multiplied(sizes[judged]) or _beyond_chance(data, hashes, rows, shares.max())):
        return None
    # One row that is far commoner than the other repeats, such as all zeros, is no copy.
    is_common = sizes > max(20 * np.median(sizes[sizes > 1]), len(data) / 100)
    return np.where(is_common[kinds], np.arange(len(data)), first[kinds])


def _are_multiplied(sizes: Ints) -> bool:
    """Whether many rows occur just k times, and hardly any k - 1 or k + 1. Chance is smoother."""
    counts = np.bincount(sizes, minlength=_MOST_TIMES + 2)[: _MOST_TIMES + 2]
    return bool((counts[2:-1] > 20 + 5 * (counts[1:-2] + counts[3:])).any())


def _beyond_chance(data: Dataset, hashes: Array, rows: Ints, repeated: float) -> bool:
    """Whether this share of rows with a twin is far more than these rows would have by chance.

    Where rows agree by chance, many more agree in all columns but one. So such near twins say how
    many twins to expect, even among correlated columns.
    """
    twins = _counts(hashes, rows)

    def by_chance(column: int) -> tuple[Floats, Floats]:
        """Each row's expected twins, and the share of rows that have its value in this column."""
        part = data.column_hashes(column)
        share = _counts(part, rows) / len(data)
        near_twins = _counts(hashes - part, rows) - twins
        return near_twins * share / np.maximum(1 - share, 1 / len(data)), share

    # Strangers who agree in every feature often differ in their target; copies never do.
    n_features = data.values.shape[1]
    expected, _ = by_chance(n_features)
    if np.minimum(twins - 1, _MOST_TWINS).mean() <= 2 * np.minimum(expected, _MOST_TWINS).mean():
        return False
    if_independent = np.full(len(rows), float(len(data)))
    for column in range(n_features):
        here, share = by_chance(column)
        expected = np.maximum(expected, here)
        if_independent *= share
        if repeated <= 2 * _share_with_twin(expected):
            return False
    return repeated > 2 * _share_with_twin(np.maximum(expected, if_independent))


def _share_with_twin(expected: Floats) -> float:
    return float(-np.expm1(-expected).mean())


def _counts(values: Array, rows: Ints) -> Ints:
    """How often each of these rows' values occurs."""
    ordered, wanted = np.sort(values), values[rows]
    return np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted)
