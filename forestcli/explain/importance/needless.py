"""The features that a new fit could leave out.

Two related features can each look needless and not both be, so they are judged as a set: the
longest run of the weakest that can be shuffled all together at next to no cost.
"""

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.shuffling import Rises
from forestcli.explain.importance.whole_model import model_rises, quick_rows
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

# A wrong value does about twice the harm of none, so a new fit loses at most half of this.
SHARE_OF_LOSS = 0.03
# Where most of the loss is noise, a small share of it may be much of what the model knows.
_SHARE_OF_SIGNAL = 0.01
_SIGNAL_ROWS = 3_000  # the limits need only be rough


def needless_features(
    model: Model, rows: Dataset | Training, alone: Rises, seed: int, workers: Workers
) -> list[int]:
    """alone holds each feature's own rise. The weakest come first."""
    order = _weakest_first(model.schema, alone.means[:, 0] + alone.errors[:, 0])

    def together(count: int, most_rows: int) -> Rises:
        of_feature = np.ones(len(order), np.int32)
        of_feature[order[:count]] = 0
        # New donors, because the order favours features that were lucky with the first ones.
        joined = Groups(["weakest"], of_feature)
        return model_rises(model, rows, joined, seed ^ 1, workers, most_rows)

    every = together(len(order), _SIGNAL_ROWS)
    if every.means[0, 0] <= 2 * every.errors[0, 0]:
        return []  # the model has learnt nothing, which says nothing of any one feature
    allowed = min(SHARE_OF_LOSS * every.loss, _SHARE_OF_SIGNAL * every.means[0, 0])
    # The first try is all those that may be cheap on their own, which often settles it.
    is_dear = alone.means[order, 0] - 2 * alone.errors[order, 0] > allowed
    count = min(int(np.append(is_dear, True).argmax()), len(order) - 1)
    safe, too_many = 0, count + 1
    while too_many - safe > max(safe // 16, 1):
        if together(count, quick_rows(model)).means[0, 0] <= allowed:
            safe = count
        else:
            too_many = count
        count = (safe + too_many) // 2
    return list(order[:safe].tolist())


def unused_features(schema: Schema, gains: Floats) -> list[int]:
    """With no rows to shuffle, only those that no split reads are known to be needless."""
    if not gains.any():
        return []
    dates_in_use = {date for part, date in schema.sources.items() if gains[part]}
    return [f for f in np.flatnonzero(gains == 0).tolist() if f not in dates_in_use]


def _weakest_first(schema: Schema, worth: Floats) -> Ints:
    """A date cannot go without its calendar features, so it waits for them."""
    worth = worth.copy()
    for part, date in schema.sources.items():
        worth[date] = max(worth[date], worth[part])
    is_date = np.isin(np.arange(len(worth)), list(schema.sources.values()))
    return np.lexsort((is_date, worth))
