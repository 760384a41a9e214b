"""A feature is worth no more than the set of closely related features that holds it.

Shuffling one of them alone makes rows unlike any real ones. Deep trees predict those badly even if
the feature is useless. Shuffling the whole set keeps the rows real, and so gives a fair limit.
"""

from dataclasses import replace

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.explain.association import related_sets
from forestcli.explain.importance.feature_sets import Groups
from forestcli.explain.importance.shuffling import Rises
from forestcli.explain.importance.whole_model import model_rises
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

_MOST_FEATURES = 100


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
    features = np.flatnonzero(is_alone)
    features = features[np.argsort(-by_feature[features], kind="stable")[:_MOST_FEATURES]]
    data = rows.data if isinstance(rows, Training) else rows
    sets = related_sets(model.schema, data, features.tolist())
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
