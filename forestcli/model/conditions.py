"""Splits and rules as conditions on single features."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Bools, Floats
from forestcli.model import trees as layout
from forestcli.model.trees import LEFT, RIGHT, STAY, Trees


@dataclass(frozen=True)
class Condition:
    """low < x <= high, or for a category x in levels, whose last code stands for unseen ones."""

    feature: int
    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] | None = None
    missing: bool = False  # whether a gap satisfies it

    def __and__(self, other: "Condition") -> "Condition":
        levels = None if self.levels is None or other.levels is None else self.levels & other.levels
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.feature, low, high, levels, self.missing and other.missing)

    @property
    def length(self) -> int:
        """Terms, as inTrees counts them: a range with two ends has two."""
        return 1 + (math.isfinite(self.low) and math.isfinite(self.high))

    def holds(self, column: Floats) -> Bools:
        if self.levels is None:
            found = (column > self.low) & (column <= self.high)
        else:
            # The table's last place, for gaps and all higher levels, stays False.
            table = np.zeros(max(self.levels, default=0) + 2, bool)
            table[list(self.levels)] = True
            found = table[np.fmin(column, len(table) - 1).astype(np.intp)]
        return found | np.isnan(column) if self.missing else found


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """One condition for each feature, in column order."""
    by_feature: dict[int, Condition] = {}
    for condition in conditions:
        earlier = by_feature.get(condition.feature)
        by_feature[condition.feature] = condition if earlier is None else earlier & condition
    return tuple(by_feature[feature] for feature in sorted(by_feature))


@dataclass(frozen=True)
class Split:
    """A node or surrogate, decoded. Its sides are the conditions for going LEFT and RIGHT."""

    feature: int
    sides: tuple[Condition, Condition]

    @property
    def by_level(self) -> bool:
        return self.sides[LEFT].levels is not None

    @property
    def low_side(self) -> int:
        """The side of values at or below the threshold."""
        return LEFT if self.sides[LEFT].low == -math.inf else RIGHT

    @property
    def threshold(self) -> float:
        return self.sides[self.low_side].high


def decode_split(record: Array, tree: Trees, n_levels: Array) -> Split:
    """tree is the single tree that the record belongs to."""
    code = int(record["code"])
    feature = code >> layout.FEATURE_SHIFT
    gap_side = STAY if tree.is_cart else int(bool(code & layout.MISSING_RIGHT))
    if code & (layout.LEVEL_MASK | layout.LEVEL_LIST):
        sides = _level_sides(record, tree, int(n_levels[feature]))
        left, right = (
            Condition(
                feature,
                levels=frozenset(np.flatnonzero(sides == side).tolist()),
                missing=gap_side == side,
            )
            for side in (LEFT, RIGHT)
        )
        return Split(feature, (left, right))
    threshold = float(record["threshold"])
    below = Condition(feature, high=threshold, missing=gap_side == LEFT)
    above = Condition(feature, low=threshold, missing=gap_side == RIGHT)
    return Split(feature, (above, below) if code & layout.FLIPPED else (below, above))


def _level_sides(record: Array, tree: Trees, n_levels: int) -> Array:
    if record["code"] & layout.LEVEL_MASK:
        return record["mask"] >> np.arange(n_levels + 1, dtype=np.uint64) & 1
    unlisted = STAY if tree.is_cart else int(bool(record["code"] & layout.UNSEEN_RIGHT))
    items = tree.pool[record["start"] :][: record["length"]]
    if record["code"] & layout.LIST_AS_BITS:
        return np.unpackbits(items.view(np.uint8), count=n_levels + 1, bitorder="little") ^ unlisted
    entries = items.astype(np.intp)
    sides = np.full(n_levels + 1, unlisted)
    sides[entries >> 1] = entries & 1
    return sides
