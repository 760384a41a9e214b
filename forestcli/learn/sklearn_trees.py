"""Turn scikit-learn's node arrays into ours."""

import numpy as np

from forestcli.arrays import Array, Floats, Ints
from forestcli.model.build import with_leaf_values
from forestcli.model.trees import FEATURE_SHIFT, MISSING_RIGHT, SPLIT, Trees, as_records


def float64_thresholds(thresholds: Floats) -> Floats:
    """scikit-learn rounds x to float32 before comparing.

    These are the largest x that it sends left.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def converted(source: Array, values: Floats, n_classes: int, weights_are_draws: bool) -> Trees:
    """source and values are the nodes and values of a scikit-learn Tree's state."""
    splits = np.flatnonzero(source["left_child"] >= 0)
    left, right = source["left_child"][splits], source["right_child"][splits]
    # Our numbering, with children side by side.
    order: Ints = np.append(0, np.column_stack([left, right]))
    place = np.zeros(len(source), np.intp)
    place[order] = np.arange(len(order))
    covers = source["weighted_n_node_samples"]
    has_gap_sides = "missing_go_to_left" in (source.dtype.names or ())
    gaps_go_right = (
        source["missing_go_to_left"][splits] == 0 if has_gap_sides else covers[right] > covers[left]
    )

    nodes = np.zeros((len(order), 2), np.int64)
    records, at = as_records(nodes), place[splits]
    records["threshold"][at] = float64_thresholds(source["threshold"][splits])
    records["code"][at] = (
        SPLIT | MISSING_RIGHT * gaps_go_right | source["feature"][splits] << FEATURE_SHIFT
    )
    records["child"][at] = place[left]
    values = values[order, 0]
    if n_classes:
        values = values / values.sum(axis=1, keepdims=True)  # before 1.4 they were counts
    if weights_are_draws:
        return with_leaf_values(
            nodes, np.empty(0), values, covers[order].round(), np.empty(0), n_classes
        )
    return with_leaf_values(
        nodes, np.empty(0), values, source["n_node_samples"][order], covers[order], n_classes
    )
