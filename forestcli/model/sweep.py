"""A faster way to score many rows with small trees. kernels/sweep.py follows the plan made here."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from forestcli.arrays import Array, Bytes, Floats, Ints, row_major
from forestcli.kernels import builds_of
from forestcli.kernels.layout import LEVEL_LIST, LEVEL_MASK, MISSING_RIGHT, UNSEEN_RIGHT
from forestcli.model.conditions import listed_levels
from forestcli.model.trees import Trees, features_of
from forestcli.threads import Workers

_FEWEST_ROWS, _FEWEST_ROWS_A_NODE = 2_000, 4  # to pay for the plan
_MOST_LABELS, _MOST_THRESHOLDS, _LEVELS_A_COLUMN = 256, 255, 7  # what a byte holds
# Beyond these, walking each row down each tree is quicker.
_MOST_INSTRUCTIONS_A_DEPTH, _MOST_COLUMNS_A_TREE = 2, 1
_ROWS_PER_TASK = 16_384


@dataclass(frozen=True, eq=False)
class Sweep:
    kernel: ModuleType
    features: Ints  # of each byte column
    codes: Ints
    thresholds: Floats
    columns: Ints  # of each step
    tests: Bytes  # (steps, 4): label, jump, mask, limit
    starts: Ints  # of each tree's steps
    leaves: Ints  # (trees, labels)
    values: Floats  # of those leaves
    margins: Ints | None  # the one output that each tree adds to, if each has only one

    def sums(self, trees: Trees, table: Floats, workers: Workers) -> Floats:
        """Exactly those of Trees.sums."""

        def of_some(rows: slice) -> Floats:
            sums: Floats = self.kernel.swept_values(trees, self, row_major(table[rows]))
            return sums

        return np.concatenate(
            list(workers.map(of_some, workers.slices(len(table), _ROWS_PER_TASK)))
        )


@dataclass(frozen=True, eq=False)
class _Steps:
    sources: Ints  # (columns, 2): feature and code
    nodes: Ints
    columns: Ints
    masks: Bytes
    limits: Bytes


def pays_to_plan(trees: Trees, n_rows: int) -> bool:
    return n_rows >= max(_FEWEST_ROWS, _FEWEST_ROWS_A_NODE * len(trees.nodes) // len(trees))


def plan_sweep(trees: Trees) -> Sweep | None:
    """None unless it would be quicker than walking."""
    most_leaves = (int(trees.sizes.max()) + 1) // 2
    if trees.has_surrogates or most_leaves > 3 * _MOST_LABELS:  # too many, even if shared
        return None
    kernel, rows_at_once = next(builds_of("sweep"))
    if not (labelled := kernel.label_nodes(trees, min(most_leaves, _MOST_LABELS))):
        return None
    by_level = trees.records["code"] & (LEVEL_MASK | LEVEL_LIST) > 0
    ranked, thresholds = _rank_steps(trees.records, np.flatnonzero(trees.is_split & ~by_level))
    leveled = _level_steps(trees, np.flatnonzero(trees.is_split & by_level))
    sources = np.concatenate([ranked.sources, leveled.sources])
    nodes = np.append(ranked.nodes, leveled.nodes)
    if len(nodes) > _MOST_INSTRUCTIONS_A_DEPTH * rows_at_once * np.log2(trees.sizes).sum():
        return None
    if len(sources) > _MOST_COLUMNS_A_TREE * len(trees):
        return None
    order = np.argsort(nodes, kind="stable")
    nodes = nodes[order]
    moves, *leaves = labelled
    tests = np.empty((len(nodes), 4), np.uint8)
    tests[:, 0], tests[:, 1] = moves.take(nodes, axis=0).T
    tests[:, 2] = np.append(ranked.masks, leveled.masks)[order]
    tests[:, 3] = np.append(ranked.limits, leveled.limits)[order]
    columns = np.append(ranked.columns, leveled.columns + len(thresholds)).astype(np.int32)[order]
    features, codes = np.ascontiguousarray(sources.T, np.int32)
    starts = np.searchsorted(nodes, trees.starts)
    return Sweep(kernel, features, codes, thresholds, columns, tests, starts, *leaves)


def _distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Of numbers from 0: the distinct pairs in order, and each pair's place among them."""
    span = second.max(initial=0) + 1
    keys = first.astype(np.int64) * span + second
    if keys.max(initial=0) < 8 * len(keys):  # counting is quicker than sorting
        is_present = np.bincount(keys) > 0
        distinct, places = np.flatnonzero(is_present), np.cumsum(is_present)[keys] - 1
    else:
        distinct, places = np.unique(keys, return_inverse=True)
    return np.column_stack(np.divmod(distinct, span)), places


def _rank_steps(records: Array, nodes: Ints) -> tuple[_Steps, Floats]:
    """A feature gets a column for each side that gaps take, and for each 255 thresholds."""
    splits = records.take(nodes)
    sources = 2 * features_of(splits) + (splits["code"] & MISSING_RIGHT > 0)
    values, value_of_split = np.unique(splits["threshold"], return_inverse=True)
    cuts, cut_of_split = _distinct_pairs(sources, value_of_split)
    in_source = np.arange(len(cuts)) - np.searchsorted(cuts[:, 0], cuts[:, 0])
    run, rank = np.divmod(in_source, _MOST_THRESHOLDS)
    columns, column = _distinct_pairs(cuts[:, 0], run)
    thresholds = np.full((len(columns), _MOST_THRESHOLDS), np.inf)
    thresholds[column, rank] = values[cuts[:, 1]]
    features, gaps_go_right = np.divmod(columns[:, 0], 2)
    columns = np.column_stack([features, 255 * gaps_go_right])
    masks, limits = np.full(len(nodes), 255, np.uint8), (rank ^ 128).astype(np.uint8)[cut_of_split]
    return _Steps(columns, nodes, column[cut_of_split], masks, limits), thresholds


def _level_steps(trees: Trees, nodes: Ints) -> _Steps:
    """A step for each seven levels moves those that do not go the way of unseen ones."""
    splits = trees.records.take(nodes)
    pool_starts = trees.pool_starts[np.searchsorted(trees.starts, nodes, "right") - 1]
    splits["start"] += np.where(splits["code"] & LEVEL_LIST, pool_starts, 0).astype(np.int32)
    owners, levels, sides = listed_levels(splits, trees.pool)
    usual = splits["code"] & UNSEEN_RIGHT > 0
    # Gaps are level -1.
    moved = np.append(sides != usual[owners], (splits["code"] & MISSING_RIGHT > 0) != usual)
    owners = np.append(owners, np.arange(len(splits)))[moved]
    places = np.append(levels + 1, np.zeros(len(splits), np.intp))[moved]
    group = places // _LEVELS_A_COLUMN
    pairs, step = _distinct_pairs(owners, group)
    masks = np.bincount(step, 1 << (places - group * _LEVELS_A_COLUMN), len(pairs)).astype(np.uint8)
    owner, group = pairs.T
    columns, column = _distinct_pairs(features_of(splits)[owner], group)
    columns[:, 1] = _LEVELS_A_COLUMN * columns[:, 1] - 1
    return _Steps(columns, nodes[owner], column, masks, np.zeros_like(masks))
