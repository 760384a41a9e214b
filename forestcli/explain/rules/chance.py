"""Whether a set of rows differs from the rest by more than chance would explain."""

import math

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.model.task import Classification, Task

_FALSE_DISCOVERIES = 0.05


def deviances(task: Task, data: Dataset, sets: Ints, n_sets: int) -> Floats:
    """Of each set's mean from that of all rows, as (sets, outputs). By chance, each is about χ²(1).

    Unequal weights count as fewer rows.
    """
    weights = data.row_weights
    squares = np.bincount(sets, weights**2, n_sets)
    sizes = np.bincount(sets, weights, n_sets) ** 2 / np.maximum(squares, 1e-300)
    means = task.mean_scores(data, sets, n_sets)
    overall = task.constant_scores(data)
    if not isinstance(task, Classification):
        variance = data.mean((data.targets - overall[0, 0]) ** 2)
        return sizes[:, None] * (means - overall) ** 2 / max(variance, 1e-300)
    # The binomial's own, as a normal curve would make a few rows of a rare class look remarkable.
    means, overall = means.clip(1e-12, 1 - 1e-12), overall.clip(1e-12, 1 - 1e-12)
    each = means * np.log(means / overall) + (1 - means) * np.log((1 - means) / (1 - overall))
    return 2 * sizes[:, None] * each.clip(0)


def standing_out(task: Task, data: Dataset, sets: Ints, count: int, out_of: int) -> Bools:
    """Of the sets below count, by Benjamini and Hochberg's rule for out_of tests.

    Set number count has the other rows.
    """
    largest = deviances(task, data, sets, count + 1)[:count].max(axis=1)
    chances = np.array([math.erfc(math.sqrt(each / 2)) for each in largest])
    chances *= len(task.reported_outputs)
    ordered = np.sort(chances)
    passed = ordered[ordered * out_of <= _FALSE_DISCOVERIES * np.arange(1, count + 1)]
    return chances <= passed.max(initial=-1)
