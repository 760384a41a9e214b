"""Splits and rules as conditions on single features."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.model import trees as layout
from forestcli.model.build import ranges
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
            found = column > self.low
            if self.high < math.inf:
                found &= column <= self.high
        else:
            # The table's last place, for gaps and all higher levels, stays False.
            table = np.zeros(max(self.levels, default=0) + 2, bool)
            table[list(self.levels)] = True
            found = table[np.fmin(column, len(table) - 1).astype(np.intp)]
        return found | np.isnan(column) if self.missing else found


Rule = tuple[Condition, ...]
Matcher = Callable[[Condition], Bools]  # which rows satisfy a condition


def matches(rule: Rule, holds: Matcher, n_rows: int) -> Bools:
    found = np.ones(n_rows, bool)
    for condition in rule:
        found &= holds(condition)
    return found


def first_matches(rules: Sequence[Rule], holds: Matcher, n_rows: int) -> Ints:
    """The number of each row's first matching rule, or len(rules) if it has none."""
    # Counting the rules that a row gets past is many times quicker than assigning through masks.
    passed, is_free = np.zeros(n_rows, np.min_scalar_type(len(rules))), np.ones(n_rows, bool)
    for rule in rules:
        is_free &= ~matches(rule, holds, n_rows)
        passed += is_free.view(np.uint8)
    return passed.astype(np.intp)


def merged(conditions: Iterable[Condition]) -> Rule:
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


def decode_splits(
    records: Array, tree: Trees, n_levels: Ints, named: Mapping[int, Ints] | None = None
) -> list[Split]:
    """tree is the single tree that the records belong to.

    A feature in named keeps only those levels, numbered in that order, and then its unseen one.
    """
    owners, levels, sides = listed_levels(records, tree.pool)
    order = np.argsort(owners, kind="stable")
    bounds = owners[order].searchsorted(np.arange(len(records) + 1)).tolist()
    codes, thresholds = records["code"].tolist(), records["threshold"].tolist()
    splits = []
    for at, (code, threshold) in enumerate(zip(codes, thresholds, strict=True)):
        feature = code >> layout.FEATURE_SHIFT
        gap_side = unlisted_side = STAY
        if not tree.has_surrogates:
            gap_side = RIGHT if code & layout.MISSING_RIGHT else LEFT
            unlisted_side = RIGHT if code & layout.UNSEEN_RIGHT else LEFT
        if code & (layout.LEVEL_MASK | layout.LEVEL_LIST):
            own = order[bounds[at] : bounds[at + 1]]
            side_of_level = np.full(n_levels[feature] + 1, unlisted_side)
            side_of_level[levels[own]] = sides[own]
            if named and feature in named:
                side_of_level = np.append(side_of_level[named[feature]], unlisted_side)
            splits.append(_level_split(feature, side_of_level, gap_side))
            continue
        below = Condition(feature, high=threshold, missing=gap_side == LEFT)
        above = Condition(feature, low=threshold, missing=gap_side == RIGHT)
        splits.append(Split(feature, (above, below) if code & layout.FLIPPED else (below, above)))
    return splits


def _level_split(feature: int, side_of_level: Ints, gap_side: int) -> Split:
    def going(side: int) -> Condition:
        levels = frozenset(np.flatnonzero(side_of_level == side).tolist())
        return Condition(feature, levels=levels, missing=gap_side == side)

    return Split(feature, (going(LEFT), going(RIGHT)))


def split_nodes(tree: Trees, depth: int | None = None) -> Ints:
    """Of a single tree; with a depth, only the shallower ones."""
    wanted = tree.is_split
    if depth is not None:
        wanted &= tree.depths(0) < depth
    return np.flatnonzero(wanted)


def splits_above(tree: Trees, n_levels: Ints, depth: int | None = None) -> dict[int, Split]:
    nodes = split_nodes(tree, depth)
    return dict(
        zip(nodes.tolist(), decode_splits(tree.records[nodes], tree, n_levels), strict=True)
    )


def listed_levels(records: Array, pool: Floats) -> tuple[Ints, Ints, Ints]:
    """(position in records, level, side) for each level that these splits name.

    In a forest, all other levels go the way of unseen ones. In CART they have no side.
    """
    codes = records["code"]
    masked = np.flatnonzero(codes & layout.LEVEL_MASK)
    pooled = np.flatnonzero(codes & layout.LEVEL_LIST)
    lengths = records["length"][pooled]
    owners, items = np.repeat(pooled, lengths), pool[ranges(records["start"][pooled], lengths)]
    is_word = codes[owners] & layout.LIST_AS_BITS > 0
    unseen_right = codes & layout.UNSEEN_RIGHT > 0

    masks = records["mask"][masked]
    words = np.append(np.where(unseen_right[masked], ~masks, masks), items[is_word].view(np.uint64))
    first_levels = np.append(0 * masked, 64 * ranges(0 * lengths, lengths)[is_word])
    word, bit = np.divmod(
        np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")), 64
    )
    bit_owners = np.append(masked, owners[is_word])[word]

    entries = items[~is_word].astype(np.intp)
    return (
        np.append(bit_owners, owners[~is_word]),
        np.append(first_levels[word] + bit, entries >> 1),
        np.append(~unseen_right[bit_owners], entries & 1),
    )
