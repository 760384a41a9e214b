"""Whether test rows are training rows, or only agree with some by chance."""

import math

import numpy as np

from forestcli.arrays import Array
from forestcli.data.dataset import Dataset

_LOG_ODDS = 9  # chance gives so many matches less than once in exp(9) times
_FINE_COLUMNS, _FINE_SHARE, _FEWEST_FINE_ROWS = 2, 0.9, 30
_FEWEST_FINE_MATCHES = 3  # one or two may be rows of zeros, or of gaps


def rows_seen_in_training(data: Dataset, training: Dataset, has_group_column: bool) -> int:
    """How many agree with a training row in every feature and the target; 0 if chance would do."""
    weighted = data.weights is not None and training.weights is not None
    hashes, trained = _hashes(data, weighted), _hashes(training, weighted)
    fresh, counts = np.unique(hashes, return_counts=True)
    originals = trained
    if training.groups is not None and not has_group_column:  # its units are copies of a row
        originals = trained[np.unique(training.groups, return_index=True)[1]]
    known, known_counts = np.unique(originals, return_counts=True)
    at = np.minimum(fresh.searchsorted(known), len(fresh) - 1)
    matches = np.where(fresh[at] == known, counts[at], 0)
    if not matches.any():
        return 0
    # Of the rows that occur just twice in all: twice in training, once in each, twice in the test.
    pairs = (
        int(((known_counts == 2) & (matches == 0)).sum()),
        int(((known_counts == 1) & (matches == 1)).sum()),
        int((counts == 2).sum() - (matches == 2).sum()),
    )
    has_twins = len(known) < len(originals) or pairs[2] > 0
    if (
        _beyond_chance(*pairs, len(data) / (len(data) + len(originals)))
        or np.array_equal(hashes[np.isin(data.rows, training.rows)], trained)
        or (pairs[1] >= _FEWEST_FINE_MATCHES and not has_twins and _is_fine(training))
    ):
        return int(matches.sum())
    return 0


def _hashes(data: Dataset, weighted: bool) -> Array:
    """Two tables of counts have the same rows, and differ in their weights."""
    if not weighted:
        return data.hashes()
    return data.hashes() + Dataset(data.row_weights[:, None], data.targets, data.rows).hashes()


def _beyond_chance(in_training: int, across: int, in_test: int, test_share: float) -> bool:
    """Chance puts twins within the two sets too, but a leak puts them only across.

    However the sets' distributions differ, chance gives on average at most twice the geometric
    mean of the other two counts.
    """
    total, most = in_training + across + in_test, 2 * math.sqrt(in_training * in_test)
    chance = max(2 * test_share * (1 - test_share), most / max(in_training + in_test + most, 1))
    if across <= chance * total:
        return False
    sides = ((across, chance), (total - across, 1 - chance))
    return sum(n * math.log(n / (total * share)) for n, share in sides if n) > _LOG_ODDS


def _is_fine(training: Dataset) -> bool:
    """With measurements that hardly ever repeat, a few matches are no accident."""
    columns = (*training.values.T, training.targets)
    fine = sum(len(np.unique(column)) >= _FINE_SHARE * len(training) for column in columns)
    return fine >= _FINE_COLUMNS and len(training) >= _FEWEST_FINE_ROWS
