"""A feature is worth no more than the set of closely related features that holds it.

Shuffling one of them alone makes rows unlike any real ones. Deep trees predict those badly even if
the feature is useless. Shuffling the whole set keeps the rows real, and so gives a fair limit.
"""

from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.shuffling import Rises
from forestcli.explain.importance.whole_model import model_rises
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

_CLOSE = 0.7  # rank correlation
_MOST_FEATURES, _MOST_ROWS = 100, 1_000


def limited_rises(
    model: Model,
    rows: Dataset | Training,
    groups: Groups,
    seed: int,
    workers: Workers,
    most_rows: int | None = None,
) -> Rises:
    rises = model_rises(model, rows, groups, seed, workers, most_rows)
    by_feature = rises.means[groups.of_feature, 0]
    is_alone = np.bincount(groups.of_feature)[groups.of_feature] == 1
    features = np.flatnonzero(is_alone & (model.schema.n_levels <= 2))
    features = features[np.argsort(-by_feature[features], kind="stable")[:_MOST_FEATURES]]
    data = rows.data if isinstance(rows, Training) else rows
    sets = [features[each] for each in _close_sets(data.sample(_MOST_ROWS, 0).values[:, features])]
    if not sets:
        return rises
    set_of_feature = np.full(len(by_feature), len(sets), np.int32)
    for number, members in enumerate(sets):
        set_of_feature[members] = number
    joined = Groups([str(members) for members in sets], set_of_feature)
    limits = model_rises(model, rows, joined, seed, workers, most_rows)
    related = np.concatenate(sets)
    over = related[by_feature[related] > limits.means[set_of_feature[related], 0]]
    means, errors, limited = rises.means.copy(), rises.errors.copy(), groups.of_feature[over]
    means[limited] = limits.means[set_of_feature[over]]
    errors[limited] = limits.errors[set_of_feature[over]]
    return replace(rises, means=means, errors=errors, limited=limited.tolist())


def _close_sets(values: Floats) -> list[Ints]:
    """The sets of two or more columns that chains of close correlations join."""
    if values.shape[1] < 2:
        return []
    ranks = np.column_stack([_centred_ranks(column) for column in values.T])
    lengths = np.linalg.norm(ranks, axis=0)
    is_close = np.abs(ranks.T @ ranks) > _CLOSE * np.outer(lengths, lengths)
    labels = np.arange(len(is_close))
    for first, second in np.argwhere(np.triu(is_close, 1)):
        labels[labels == labels[second]] = labels[first]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def _centred_ranks(column: Floats) -> Floats:
    """Ties share a rank, and a gap takes the middle one."""
    known = np.sort(column[~np.isnan(column)])
    ranks = np.searchsorted(known, column) + np.searchsorted(known, column, "right") - len(known)
    return np.where(np.isnan(column), 0.0, ranks)
