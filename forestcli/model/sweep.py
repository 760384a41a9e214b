"""A faster way to score many rows with small trees. kernels/sweep.py follows the plan made here."""

from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Floats, Ints, row_major
from forestcli.kernels.layout import LEVEL_LIST, LEVEL_MASK, MISSING_RIGHT, UNSEEN_RIGHT
from forestcli.kernels.sweep import swept_values
from forestcli.model.conditions import listed_levels
from forestcli.model.trees import Trees, features_of
from forestcli.threads import Workers

FEWEST_ROWS = 2_000  # to pay for the plan
_MOST_NODES, _MOST_THRESHOLDS = 256, 255  # what a byte holds
# Beyond these, walking each row down each tree is quicker.
_MOST_STEPS_A_TREE, _MOST_COLUMNS_A_TREE = 130, 1
_ROWS_PER_TASK = 8_192


@dataclass(frozen=True, eq=False)
class Sweep:
    features: Ints  # of each byte column
    codes: Ints
    thresholds: Floats
    steps: Ints  # (steps, 5): column, node, test, if false, if true
    starts: Ints  # of each tree's steps

    def sums(self, trees: Trees, table: Floats, workers: Workers) -> Floats:
        """Exactly those of Trees.sums."""

        def of_some(rows: slice) -> Floats:
            return swept_values(trees, self, row_major(table[rows]))

        return np.concatenate(
            list(workers.map(of_some, workers.slices(len(table), _ROWS_PER_TASK)))
        )


def plan_sweep(trees: Trees) -> Sweep | None:
    """None unless it would be quicker than walking."""
    if trees.has_surrogates or trees.sizes.max() > _MOST_NODES:
        return None
    splits = np.flatnonzero(trees.is_split)
    by_level = trees.records["code"][splits] & (LEVEL_MASK | LEVEL_LIST) > 0
    ranked, thresholds, rank_steps = _rank_steps(trees.records, splits[~by_level])
    leveled, level_steps = _level_steps(trees, splits[by_level])
    level_steps[:, 0] += len(ranked)
    columns, steps = np.concatenate([ranked, leveled]), np.concatenate([rank_steps, level_steps])
    if len(steps) > _MOST_STEPS_A_TREE * len(trees) or len(columns) > _MOST_COLUMNS_A_TREE * len(
        trees
    ):
        return None
    steps = steps[np.argsort(steps[:, 1], kind="stable")]
    starts = np.searchsorted(steps[:, 1], trees.starts)
    steps[:, 1] -= np.repeat(trees.starts[:-1], np.diff(starts))
    steps[:, 3] = np.where(steps[:, 3] < 0, steps[:, 1], steps[:, 3])
    features, codes = np.ascontiguousarray(columns.T, np.int32)
    return Sweep(features, codes, thresholds, steps.astype(np.int32), starts)


def _distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Of numbers from 0: the distinct pairs in order, and each pair's place among them."""
    span = second.max(initial=0) + 1
    keys, places = np.unique(first.astype(np.int64) * span + second, return_inverse=True)
    return np.column_stack(np.divmod(keys, span)), places


def _rank_steps(records: Array, nodes: Ints) -> tuple[Ints, Floats, Ints]:
    """A feature gets a column for each side that gaps take, and for each 255 thresholds."""
    splits = records[nodes]
    sources = 2 * features_of(splits) + (splits["code"] & MISSING_RIGHT > 0)
    values, value_of_split = np.unique(splits["threshold"], return_inverse=True)
    cuts, cut_of_split = _distinct_pairs(sources, value_of_split)
    in_source = np.arange(len(cuts)) - np.searchsorted(cuts[:, 0], cuts[:, 0])
    run, rank = np.divmod(in_source, _MOST_THRESHOLDS)
    columns, column = _distinct_pairs(cuts[:, 0], run)
    thresholds = np.full((len(columns), _MOST_THRESHOLDS), np.inf)
    thresholds[column, rank] = values[cuts[:, 1]]
    features, gaps_go_right = np.divmod(columns[:, 0], 2)
    left = splits["child"]
    steps = np.column_stack([column[cut_of_split], nodes, rank[cut_of_split], left, left + 1])
    return np.column_stack([features, 255 * gaps_go_right]), thresholds, steps


def _level_steps(trees: Trees, nodes: Ints) -> tuple[Ints, Ints]:
    """A step for each eight levels moves the listed ones, and the last moves all others too."""
    splits = trees.records[nodes]
    pool_starts = trees.pool_starts[np.searchsorted(trees.starts, nodes, "right") - 1]
    splits["start"] += np.where(splits["code"] & LEVEL_LIST, pool_starts, 0).astype(np.int32)
    owners, levels, sides = listed_levels(splits, trees.pool)
    usual = (splits["code"] & UNSEEN_RIGHT > 0).astype(np.intp)
    # Gaps are level -1. Every split gets a step for them, so that none is without one.
    listed = np.append(sides != usual[owners], (splits["code"] & MISSING_RIGHT > 0) != usual)
    owners = np.append(owners, np.arange(len(splits)))
    octet, bit = np.divmod(np.append(levels + 1, np.zeros(len(splits), np.intp)), 8)
    pairs, step = _distinct_pairs(owners, octet)
    owner, octet = pairs.T
    columns, column = _distinct_pairs(features_of(splits)[owner], octet)
    masks = np.bincount(step, listed << bit, len(pairs)).astype(np.intp)
    is_last = np.diff(owner, append=len(splits)) > 0
    child, usual = splits["child"][owner], usual[owner]
    otherwise = np.where(is_last, child + usual, -1)  # -1 stays
    steps = np.column_stack([column, nodes[owner], masks, otherwise, child + 1 - usual])
    return np.column_stack([columns[:, 0], 8 * columns[:, 1] - 1]), steps
