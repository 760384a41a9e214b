"""Turn other libraries' nodes and thresholds into ours."""

from dataclasses import dataclass, replace

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.learn.imports.foreign import Nodes
from forestcli.learn.imports.inputs import Blank
from forestcli.model.build import node_sums, with_leaf_values
from forestcli.model.trees import (
    FEATURE_SHIFT,
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    SPLIT,
    UNSEEN_RIGHT,
    Trees,
    as_records,
)

_MASK_BITS = 64
_LEAST_COVER = 1e-12


def float64_thresholds(thresholds: Floats) -> Floats:
    """The largest numbers that are at most these once rounded to float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def float32_blank(low: float, high: float) -> Blank:
    """Of the numbers that are from low to high once all are rounded to float32."""
    low, high = np.array([low, high], np.float32).tolist()
    below, high = float64_thresholds(np.array([np.nextafter(low, -np.inf), high]))
    return Blank(np.nextafter(below, np.inf), high)


@dataclass(frozen=True, eq=False)
class RawTree:
    """Nodes whose features are columns, and whose thresholds and gaps are those of raw rows."""

    nodes: Nodes
    right_levels: dict[int, Bools]  # of a level split: each level, and then the unseen ones


def converted(raw: RawTree, n_classes: int, rows: Floats) -> Trees:
    """One tree in our layout. rows are counted at each node if the library kept no counts."""
    tree = raw.nodes
    splits = np.flatnonzero(tree.left >= 0)
    # Our numbering, with children side by side.
    order: Ints = np.append(0, np.column_stack([tree.left[splits], tree.right[splits]]))
    place = np.zeros(len(tree.left), np.intp)
    place[order] = np.arange(len(order))
    nodes = np.zeros((len(order), 2), np.int64)
    records, at = as_records(nodes), place[splits]
    records["threshold"][at] = tree.threshold[splits]
    gap_flags = np.where(tree.gaps_left[splits], 0, MISSING_RIGHT)
    records["code"][at] = SPLIT | gap_flags | tree.feature[splits].astype(np.int64) << FEATURE_SHIFT
    records["child"][at] = place[tree.left[splits]]
    pool = _store_levels(records, {place[node]: right for node, right in raw.right_levels.items()})
    covers = np.empty(0) if tree.covers is None else np.maximum(tree.covers[order], _LEAST_COVER)
    counts = np.zeros(len(order), np.int32) if tree.counts is None else tree.counts[order]
    ours = with_leaf_values(nodes, pool, tree.values[order], counts, covers, n_classes)
    if tree.counts is not None:
        return ours
    return replace(ours, counts=node_sums(ours, rows).astype(np.int32))


def _store_levels(records: Array, right_levels: dict[int, Bools]) -> Floats:
    """Returns the pool."""
    lists, size = [np.empty(0)], 0
    for node, right in right_levels.items():
        record, unseen_right = records[node], bool(right[-1])
        if unseen_right:
            record["code"] |= UNSEEN_RIGHT
        if len(right) <= _MASK_BITS:
            bits = np.full(_MASK_BITS, unseen_right)
            bits[: len(right)] = right
            record["mask"] = np.packbits(bits, bitorder="little").view("<u8")[0]
            record["code"] |= LEVEL_MASK
        else:
            levels = np.flatnonzero(right != unseen_right)
            record["start"], record["length"] = size, len(levels)
            record["code"] |= LEVEL_LIST
            lists.append(2.0 * levels + right[levels])
            size += len(levels)
    return np.concatenate(lists)


def for_margin(tree: Trees, margin: int, n_margins: int) -> Trees:
    """A regression tree, as one that adds to one of several margins."""
    nodes, leaves = tree.nodes.copy(), np.flatnonzero(~tree.is_split)
    records = as_records(nodes)
    pairs = np.column_stack([np.full(len(leaves), margin), records["value"][leaves]])
    records["start"][leaves] = len(tree.pool) + 2 * np.arange(len(leaves))
    records["length"][leaves] = 2
    return Trees.single(nodes, np.append(tree.pool, pairs), tree.counts, tree.weights, n_margins)
