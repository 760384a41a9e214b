"""Fold a Pipeline's steps into the splits, so that the trees read raw columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.learn.imports.foreign import Nodes, Unsupported
from forestcli.learn.imports.inputs import UNSEEN, Input
from forestcli.learn.imports.nodes import RawTree, float64_thresholds

_MOST_COPIED_NODES = 5_000_000
Range = tuple[float, float]  # low < x <= high


class Folder:
    """Rewrites splits on a model's inputs as splits on the columns that they come from."""

    def __init__(
        self, inputs: Sequence[Input], columns: Ints, levels: Sequence[Sequence[object]]
    ) -> None:
        """columns has the column of each input, and levels the raw levels of each column."""
        self._inputs, self._columns, self._levels = inputs, columns, levels
        self._by_level = np.array([len(levels[column]) > 0 for column in columns])
        self._seen = cache(self._seen_by_trees)
        self._gaps = np.array([each.apply(self._raw(i)[-1:])[0] for i, each in enumerate(inputs)])
        self._copied = 0

    def _raw(self, feature: int) -> Array:
        if not self._by_level[feature]:
            return np.array([np.nan])
        return np.array([*self._levels[self._columns[feature]], UNSEEN, np.nan], object)

    def _seen_by_trees(self, feature: int) -> Floats:
        """For each level, an unseen one and a gap."""
        return self._inputs[feature].apply(self._raw(feature))

    def folded(
        self, trees: Sequence[Nodes], is_float32: bool, occurs: Callable[[int, Range], bool]
    ) -> Iterator[RawTree]:
        """occurs says whether a column can be expected to hold a number in a range."""
        if is_float32:
            trees = [replace(tree, threshold=float64_thresholds(tree.threshold)) for tree in trees]
        blanked = {}
        for feature in np.flatnonzero(~self._by_level).tolist():
            ranges = self._inputs[feature].blanked_ranges()
            if ranges := [each for each in ranges if occurs(self._columns[feature], each)]:
                blanked[feature] = ranges
        for tree, thresholds in zip(trees, self._raw_thresholds(trees), strict=True):
            raw = self._folded(tree, thresholds)
            yield self._with_blanks(tree, raw, blanked) if blanked else raw

    def _raw_thresholds(self, trees: Sequence[Nodes]) -> list[Floats]:
        """All trees together, so that each input is bisected once."""
        features = np.concatenate([np.where(tree.left < 0, -1, tree.feature) for tree in trees])
        if features.max() >= len(self._inputs):
            raise ValueError("a split is on a feature that the model lacks")
        thresholds = np.concatenate([tree.threshold for tree in trees])
        for feature, each in enumerate(self._inputs):
            if each.is_rescaled and not self._by_level[feature]:
                own = features == feature
                thresholds[own] = each.raw_thresholds(thresholds[own])
        return np.split(thresholds, np.cumsum([len(tree.left) for tree in trees])[:-1])

    def _folded(self, tree: Nodes, thresholds: Floats) -> RawTree:
        features = np.where(tree.left < 0, 0, tree.feature)
        if not self._by_level[features[list(tree.level_tests)]].all():
            raise Unsupported("it takes rescaled numbers as levels")
        gaps = self._gaps[features]
        gaps_left = np.where(np.isnan(gaps), tree.gaps_left, gaps <= tree.threshold)
        right_levels = {}
        for node in np.flatnonzero((tree.left >= 0) & self._by_level[features]).tolist():
            left = _go_left(tree, node, self._seen(int(features[node])))
            right_levels[node], gaps_left[node] = ~left[:-1], left[-1]
        columns = self._columns[features]
        return RawTree(
            replace(tree, feature=columns, threshold=thresholds, gaps_left=gaps_left), right_levels
        )

    def _with_blanks(self, tree: Nodes, raw: RawTree, blanked: dict[int, list[Range]]) -> RawTree:
        """Where a number counts as missing, it may not go the way of its neighbours.

        Such a split becomes a chain of splits, with a copy of a branch for each run of numbers.
        Copies share their original's cover, which keeps SHAP values as they were.
        """
        exceptions: dict[int, list[tuple[Range, bool]]] = {}
        affected = (tree.left >= 0) & np.isin(tree.feature, list(blanked))
        for node in np.flatnonzero(affected).tolist():
            each, exceptions[node] = self._inputs[tree.feature[node]], []
            for ends in blanked[tree.feature[node]]:
                is_left = _go_left(tree, node, each.apply(np.array(ends[1:])))[0]
                exceptions[node].append((ends, bool(is_left)))
        copied = _chained(raw, exceptions, _MOST_COPIED_NODES - self._copied)
        self._copied += max(len(copied.nodes.left) - len(tree.left), 0)
        return copied


def _go_left(tree: Nodes, node: int, values: Floats) -> Bools:
    gaps = np.isnan(values)
    if test := tree.level_tests.get(node):
        left = test(np.where(gaps, -1, values).astype(np.int64))
    else:
        left = values <= tree.threshold[node]
    return np.where(gaps, tree.gaps_left[node], left)


def _runs(
    threshold: float, exceptions: list[tuple[Range, bool]], within: Range
) -> list[tuple[float, bool]]:
    """The end of each run of numbers that go one way, and whether that is left."""
    cuts = {threshold, *(end for ends, _ in exceptions for end in ends)}
    runs: list[tuple[float, bool]] = []
    for end in [*sorted(cut for cut in cuts if within[0] < cut < within[1]), within[1]]:
        sides = (is_left for (low, high), is_left in exceptions if low < end <= high)
        is_left = next(sides, end <= threshold)
        if runs and runs[-1][1] == is_left:
            runs.pop()
        runs.append((end, is_left))
    if len(runs) == 1:  # the other branch stays, for gaps and for SHAP
        runs.append((np.inf, not runs[0][1]))
    return runs


def _chained(raw: RawTree, exceptions: dict[int, list[tuple[Range, bool]]], room: int) -> RawTree:
    tree = raw.nodes
    covers = tree.counts if tree.covers is None else tree.covers
    assert covers is not None
    # Each new node: its original, its share of the cover, the numbers that reach it, and its runs.
    queue: list[tuple[int, float, dict[int, Range], list | None]] = [(0, 1.0, {}, None)]
    made = []
    for node, share, bounds, runs in queue:
        if len(queue) > room + len(tree.left):
            raise Unsupported(
                "it takes a number such as 0 as missing, in trees too deep to rewrite",
                "Fit it to dense data whose gaps are NaN",
            )
        left, right, first = tree.left[node], tree.right[node], len(queue)
        threshold, gaps_left = tree.threshold[node], tree.gaps_left[node]
        cover = share * covers[node]
        if node in exceptions:
            column = tree.feature[node]
            low, high = bounds.get(column, (-np.inf, np.inf))
            if runs is None:
                ends = _runs(threshold, exceptions[node], (low, high))
                sides = [left if is_left else right for _, is_left in ends]
                runs = [
                    (end, side, share / sides.count(side))
                    for (end, _), side in zip(ends, sides, strict=True)
                ]
            cover = sum(part * covers[side] for _, side, part in runs)
            (threshold, side, part), *rest = runs
            gaps_left = gaps_left == (side == left)
            queue.append((side, part, bounds | {column: (low, threshold)}, None))
            above = bounds | {column: (threshold, high)}
            if len(rest) == 1:
                queue.append((rest[0][1], rest[0][2], above, None))
            else:
                queue.append((node, share, above, rest))
        elif left >= 0:
            queue += [(left, share, bounds, None), (right, share, bounds, None)]
        made.append((node, first if left >= 0 else -1, threshold, gaps_left, cover))
    old, lefts, thresholds, gap_sides, shared = map(np.array, zip(*made, strict=True))
    nodes = Nodes(
        *(lefts, lefts + 1, tree.feature[old], thresholds, gap_sides, tree.values[old]),
        counts=None,
        covers=shared,
        margin=tree.margin,
    )
    levels = {new: raw.right_levels[k] for new, k in enumerate(old) if k in raw.right_levels}
    return RawTree(nodes, levels)
