"""The flat node arrays that hold every tree and forest. kernels/route.pxd reads the same layout."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from forestcli.arrays import Array, Bools, Bytes, Floats, Ints, row_major
from forestcli.kernels import predict, shares, values, verify
from forestcli.kernels.layout import (  # noqa: F401
    FEATURE_SHIFT,
    FLIPPED,
    LEFT,
    LEVEL_LIST,
    LEVEL_MASK,
    LIST_AS_BITS,
    MISSING_RIGHT,
    RIGHT,
    SPLIT,
    STAY,
    UNSEEN_RIGHT,
)
from forestcli.threads import Workers

# The first five fields share eight bytes; a node's code says which one it uses.
NODE = np.dtype(
    {
        "names": ["threshold", "mask", "value", "start", "length", "code", "child"],
        "formats": ["f8", "u8", "f8", "i4", "i4", "u4", "i4"],
        "offsets": [0, 0, 0, 0, 4, 8, 12],
    }
)

# Enough rows to pay for loading a tree into the cache, and enough work to pay for a task.
_ROWS_PER_TASK, _CELLS_PER_TASK = 32_768, 700_000
_WALKS_PER_TASK = 20_000
_NODES_WORTH_SORTING = 6_000
_COLUMNS_READ_BY_A_TREE = 16


def as_records(nodes: Ints) -> Array:
    return nodes.view(NODE)[:, 0]


def features_of(records: Array) -> Ints:
    return (records["code"] >> FEATURE_SHIFT).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees laid end to end. Children and pool positions count from their own tree's start."""

    nodes: Ints  # (nodes, 2): NODE records, held as plain integers
    pool: Floats  # level lists, and the (class, share) pairs of mixed leaves
    counts: Ints  # rows at each node, repeats included
    weights: Floats  # empty when equal to counts
    starts: Ints
    pool_starts: Ints
    flags: Bytes  # per tree, every flag that its nodes use
    n_classes: int  # 0 for regression

    has_surrogates = False
    # The kernels read these of any trees. Only a SurrogateTree has them.
    values, surrogates = np.empty((0, 0)), np.empty((0, 2), np.int64)
    surrogate_starts, fallback = np.empty(0, np.int32), np.empty(0, np.uint8)

    @classmethod
    def single(
        cls,
        nodes: Ints,
        pool: Floats,
        counts: Ints,
        weights: Floats,
        n_classes: int,
        used_flags: int | None = None,
        **more: Array,
    ) -> Self:
        if used_flags is None:
            used_flags = int(np.bitwise_or.reduce(as_records(nodes)["code"])) & 0xFF
        flags = np.array([used_flags], np.uint8)
        starts, pool_starts = np.array([[0, len(nodes)], [0, len(pool)]], np.int64)
        return cls(nodes, pool, counts, weights, starts, pool_starts, flags, n_classes, **more)

    def __len__(self) -> int:
        return len(self.flags)

    @cached_property
    def n_columns(self) -> int:
        """The fewest that a table may have. Kernels ask first, so the nodes are verified once."""
        return verify.columns_read(self)

    @property
    def n_outputs(self) -> int:
        return self.n_classes or 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def tree(self, index: int) -> "Trees":
        """One tree, sharing this one's memory."""
        if len(self) == 1:
            return self
        nodes = slice(*self.starts[index : index + 2])
        pool = self.pool[slice(*self.pool_starts[index : index + 2])]
        return Trees.single(
            self.nodes[nodes],
            pool,
            self.counts[nodes],
            self.weights[nodes],
            self.n_classes,
            self.flags[index],
        )

    def some(self, start: int, stop: int) -> "Trees":
        """A run of trees, sharing this one's memory."""
        starts, pool_starts = self.starts[start : stop + 1], self.pool_starts[start : stop + 1]
        nodes, pool = slice(starts[0], starts[-1]), self.pool[pool_starts[0] : pool_starts[-1]]
        return Trees(
            *(self.nodes[nodes], pool, self.counts[nodes], self.weights[nodes]),
            *(starts - starts[0], pool_starts - pool_starts[0], self.flags[start:stop]),
            self.n_classes,
        )

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes + self.pool.nbytes + self.counts.nbytes + self.weights.nbytes

    @property
    def records(self) -> Array:
        return as_records(self.nodes)

    @property
    def is_split(self) -> Bools:
        return (self.records["code"] & SPLIT).astype(bool)

    @property
    def features(self) -> Ints:
        return features_of(self.records)

    @property
    def covers(self) -> Floats:
        return self.weights if len(self.weights) else self.counts.astype(float)

    def parents(self) -> Ints:
        """Of a single tree; the root is its own parent."""
        splits = np.flatnonzero(self.is_split)
        children = self.records["child"][splits]
        parents = np.zeros(len(self.nodes), np.int32)
        parents[children] = parents[children + 1] = splits
        return parents

    def node_values(self, index: int) -> Floats:
        """Each node's mean or class shares, as (nodes, outputs)."""
        return values.node_values(self, index)

    def depths(self, index: int) -> Ints:
        return values.node_depths(self, index)

    def gains(self, index: int) -> Floats:
        if (gains := shares.sparse_gains(self, index)) is not None:
            return gains
        return values.split_gains(self, index, self.node_values(index))

    def leading_features(self, n_features: int, most: int) -> list[int]:
        """Those whose splits the most rows pass through, in the order of the columns."""
        traffic = np.bincount(self.features, self.counts * self.is_split, n_features)
        return sorted(np.argsort(-traffic, kind="stable")[:most].tolist())

    def final_nodes(
        self, index: int, table: Floats, rows: Ints | None = None, gaps: bool = True
    ) -> Ints:
        rows = np.arange(len(table), dtype=np.int32) if rows is None else rows
        return predict.final_nodes(self, index, table, rows, gaps)

    def thresholds(self, feature: int, with_surrogates: bool = True) -> Floats:
        """Those on one ordered feature, sorted."""
        splits = self.records
        if with_surrogates and self.has_surrogates:
            splits = as_records(np.concatenate([self.nodes, self.surrogates]))
        is_ordered = splits["code"] & (SPLIT | LEVEL_MASK | LEVEL_LIST) == SPLIT
        found = splits["threshold"][is_ordered & (features_of(splits) == feature)]
        return np.unique(found[np.isfinite(found)])

    def sums(self, table: Floats, workers: Workers, until_decided: Floats | None = None) -> Floats:
        """Of the trees' values, as (rows, outputs). Threads split rows, so sums keep their order.

        Given class weights, a row stops once no other class can catch up.
        """
        sums = np.empty((len(table), self.n_outputs))
        # Where a row's walks read few of its values, copying it would take longer than they do.
        in_place = (
            table.shape[1] > _COLUMNS_READ_BY_A_TREE * len(self)
            and table.dtype == np.float64
            and table.flags.f_contiguous
            and not self.has_surrogates
        )

        def fill(rows: slice) -> None:
            if in_place:
                sums[rows] = predict.summed_values(
                    self, table, rows.start, rows.stop, until_decided
                )
                return
            values, order = self._alike_together(row_major(table[rows]))
            sums[rows][order] = predict.summed_values(self, values, 0, len(values), until_decided)

        # A piece of a wide table is kept small, so that a copy of it stays in the cache.
        most_rows = max(_CELLS_PER_TASK // table.shape[1], len(self.nodes) // len(self) // 8, 1)
        if len(table) * len(self) <= _WALKS_PER_TASK:
            fill(slice(0, len(table)))
        else:
            workers.run(
                fill,
                workers.slices(
                    len(table), min(most_rows, _ROWS_PER_TASK), _WALKS_PER_TASK // len(self)
                ),
            )
        return sums

    def _alike_together(self, table: Floats) -> tuple[Floats, Ints | slice]:
        """Neighbours in one tree share many nodes of the others, and so find them cached."""
        if len(self) < max(table.shape[1] // 4, 4) or self.starts[1] < _NODES_WORTH_SORTING:
            return table, slice(None)
        order = self.final_nodes(0, table).argsort()
        return table.take(order, axis=0), order


@dataclass(frozen=True, eq=False)
class SurrogateTree(Trees):
    """CART's one tree. Its rows can stay at inner nodes, whose values are therefore stored."""

    values: Array = field()
    surrogates: Array = field()
    surrogate_starts: Array = field()
    fallback: Array = field()  # LEFT, RIGHT or STAY, where no split can tell

    has_surrogates = True

    def splits_at(self, node: int) -> Array:
        """The records of a node's split, then of its surrogates."""
        start, end = self.surrogate_starts[node : node + 2]
        return as_records(np.concatenate([self.nodes[node : node + 1], self.surrogates[start:end]]))


class TreesBuilder:
    """Joins forest trees as they arrive. Arrays grow in place, so memory never holds two copies."""

    def __init__(self, n_classes: int, expected_trees: int = 1) -> None:
        self._n_classes, self._expected_trees = n_classes, expected_trees
        self._arrays: dict[str, Array] = {
            "nodes": np.empty((0, 2), np.int64),
            "pool": np.empty(0),
            "counts": np.empty(0, np.int32),
            "weights": np.empty(0),
            "flags": np.empty(0, np.uint8),
        }
        self._ends = {name: [0] for name in self._arrays}

    def add(self, tree: Trees) -> None:
        for name, array in self._arrays.items():
            part, ends = getattr(tree, name), self._ends[name]
            ends.append(ends[-1] + len(part))
            if len(ends) == 2:  # one large array gets large pages, which fill much faster
                shape = (len(part) * self._expected_trees * 11 // 10, *array.shape[1:])
                array = self._arrays[name] = np.empty(shape, array.dtype)
            if ends[-1] > len(array):
                array.resize((ends[-1], *array.shape[1:]), refcheck=False)
            array[ends[-2] : ends[-1]] = part

    def finish(self) -> Trees:
        for name, array in self._arrays.items():
            array.resize((self._ends[name][-1], *array.shape[1:]), refcheck=False)
        starts, pool_starts = np.array([self._ends["nodes"], self._ends["pool"]], np.int64)
        return Trees(
            starts=starts, pool_starts=pool_starts, n_classes=self._n_classes, **self._arrays
        )
