"""Make forest trees from dense arrays: for imports, pruning and rebalancing."""

from collections.abc import Iterable

import numpy as np

from forestcli.arrays import Bools, Floats, Ints
from forestcli.kernels.values import reachable, sum_upwards
from forestcli.model.trees import LEVEL_LIST, SPLIT, Trees, TreesBuilder, as_records


def with_leaf_values(
    nodes: Ints, pool: Floats, values: Floats, counts: Ints, weights: Floats, n_classes: int
) -> Trees:
    """A tree with these splits, whose leaves take their rows of values. Alters nodes."""
    records = as_records(nodes)
    leaves = np.flatnonzero(records["code"] & SPLIT == 0)
    records["code"][leaves], records["child"][leaves] = 0, leaves
    pool = _keep_level_lists(nodes, pool)
    if n_classes:
        pool = _store_shares(nodes, leaves, values[leaves], pool)
    else:
        records["value"][leaves] = values[leaves, 0]
    return Trees.single(nodes, pool, counts.astype(np.int32), weights, n_classes)


def _keep_level_lists(nodes: Ints, pool: Floats) -> Floats:
    records = as_records(nodes)
    listed = np.flatnonzero(records["code"] & LEVEL_LIST)
    old_starts, lengths = records["start"][listed], records["length"][listed]
    records["start"][listed] = np.cumsum(lengths) - lengths
    return pool[ranges(old_starts, lengths)]


def _store_shares(nodes: Ints, leaves: Ints, shares: Floats, pool: Floats) -> Floats:
    records = as_records(nodes)
    n_present = np.count_nonzero(shares, axis=1)
    mixed = n_present > 1
    lengths = 2 * n_present * mixed
    records["length"][leaves] = lengths
    records["start"][leaves] = np.where(
        mixed, len(pool) + np.cumsum(lengths) - lengths, shares.argmax(axis=1)
    )
    mixed_shares = shares[mixed]
    where = np.nonzero(mixed_shares)
    return np.concatenate([pool, np.column_stack([where[1], mixed_shares[where]]).ravel()])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The positions in each range, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def kept_nodes(tree: Trees, stays_split: Bools) -> tuple[Ints, Ints]:
    """Which nodes remain if only these splits do, and those nodes renumbered."""
    kept = np.flatnonzero(reachable(tree, stays_split))
    new_number = np.zeros(len(tree.nodes), np.int32)
    new_number[kept] = np.arange(len(kept))
    nodes = tree.nodes[kept]
    nodes[~stays_split[kept]] = 0
    records = as_records(nodes)
    records["child"] = new_number[np.where(stays_split[kept], records["child"], kept)]
    return kept, nodes


def node_sums(tree: Trees, values: Floats, amounts: Floats | None = None) -> Floats:
    """The amounts of the rows that pass through each node of one tree, or else their number."""
    sums = np.bincount(tree.final_nodes(0, values), amounts, len(tree.nodes)).astype(float)
    sum_upwards(tree, 0, sums)
    return sums


def joined(trees: Iterable[Trees], n_classes: int) -> Trees:
    builder = TreesBuilder(n_classes)
    for tree in trees:
        builder.add(tree)
    return builder.finish()
