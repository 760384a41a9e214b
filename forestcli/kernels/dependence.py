"""Average a forest's predictions over rows whose fixed features are set to given points.

Two sets go down a tree together: splits on the fixed features divide the points, and all other
splits divide the rows. A walk starts only at the topmost splits on a fixed feature; elsewhere a row
keeps its own leaf. So the sums here are changes from each row's own prediction.
"""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, new_ints, scratch, u32
from cython.cimports.forestcli.kernels.checks import claim, require, require_index, shaped, writable
from cython.cimports.forestcli.kernels.route import (
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    Forest,
    Node,
    Tree,
    feature_of,
    forest_of,
    forest_side,
    is_split,
    n_outputs,
    tree_at,
)
from cython.cimports.forestcli.kernels.values import edge_above, fill_parents
from cython.cimports.libc.math import NAN
from cython.cimports.libc.string import memcpy

# Sums along points are differences: a range adds at its start and subtracts at its end.
# Ordered points are sorted numbers, perhaps with NaN last, so a set of them is a range and a flag.
Query = cython.struct(
    first=i32, second=i32, points=cython.pointer[f64], n_points=i32,
    ordered=cython.bint, mass_before=cython.pointer[f64],
    by_point=cython.pointer[f64], by_row=cython.pointer[f64], by_both=cython.pointer[f64],
)  # fmt: skip
Visit = cython.struct(node=i32, row_start=i32, n_rows=i32, low=i32, high=i32, with_gap=i32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def partition_by(
    node: Node,
    pool: cython.pointer[f64],
    column: cython.pointer[f64],
    items: cython.pointer[i32],
    n: i32,
    possible: u32,
) -> i32:
    # Sides are found first: a store whose address waits for a cache miss holds up later loads.
    sides = cython.declare(u32[256])
    n_left: i64 = 0
    start: i64 = 0
    while start < n:
        count: i64 = min(256, n - start)
        for i in range(count):
            sides[i] = forest_side(cython.address(node), pool, column[items[start + i]], possible)
        for i in range(count):
            item = items[start + i]
            items[start + i] = items[n_left]
            items[n_left] = item
            n_left += 1 - sides[i]
        start += count
    return n_left


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def partition(
    tree: cython.pointer[Tree],
    node: cython.pointer[Node],
    column: cython.pointer[f64],
    items: cython.pointer[i32],
    n: i32,
) -> i32:
    """Move the items that go left to the front, and return how many they are."""
    if node.code & (LEVEL_MASK | LEVEL_LIST):
        return partition_by(
            node[0], tree.pool, column, items, n, MISSING_RIGHT | LEVEL_MASK | LEVEL_LIST
        )
    return partition_by(node[0], tree.pool, column, items, n, MISSING_RIGHT)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def first_above(points: cython.pointer[f64], low: i32, high: i32, threshold: f64) -> i32:
    length = high - low
    while length > 1:
        half = length >> 1
        low += half * (points[low + half - 1] <= threshold)
        length -= half
    return low + (length == 1 and points[low] <= threshold)


@cython.final
@cython.cclass
class Walker:
    owner: list
    is_idle: cython.bint
    forest: Forest
    tree: Tree
    columns: cython.pointer[f64]
    n_rows: i32
    n_features: i32
    origin: f64
    queries: cython.pointer[Query]
    n_queries: i32
    by_leaf: cython.pointer[i32]  # the rows, in the order of their own leaves
    row_starts: cython.pointer[i32]
    row_counts: cython.pointer[i32]
    own_leaves: cython.pointer[i32]
    parents: cython.pointer[i32]
    first_split: cython.pointer[i32]  # of each feature, then the next on the same feature
    next_split: cython.pointer[i32]
    rows: cython.pointer[i32]
    point_order: cython.pointer[i32]
    stack: cython.pointer[Visit]
    steps: i64

    def __init__(self, trees: object, columns: np.ndarray, origin: f64, queries: list) -> None:
        """columns is the rows transposed.

        origin is taken off regression leaves, to keep sums small.
        """
        require(self.owner is None, "to be set up only once")
        queries = [tuple(query) for query in queries]
        owner = self.owner = [trees, columns, queries]
        self.forest, self.columns, self.origin = forest_of(trees), doubles(columns), origin
        self.n_features, self.n_rows = columns.shape
        self.n_queries = len(queries)
        require(self.forest.all.values == cython.NULL, "a forest")
        require(self.n_features >= self.forest.all.n_columns, "every column that the trees read")
        self.queries = cython.cast(
            cython.pointer[Query], scratch(self.owner, self.n_queries, cython.sizeof(Query))
        )
        most_points: i64 = 0
        for i in range(self.n_queries):
            self.queries[i] = self.checked(queries[i])
            most_points = max(most_points, self.queries[i].n_points)
        size: i64 = trees.sizes.max()
        self.by_leaf, self.rows = new_ints(owner, self.n_rows), new_ints(owner, self.n_rows)
        self.row_starts, self.row_counts = new_ints(owner, size), new_ints(owner, size)
        self.parents, self.next_split = new_ints(owner, size), new_ints(owner, size)
        self.own_leaves = new_ints(owner, self.n_rows)
        self.first_split = new_ints(owner, self.n_features)
        self.point_order = new_ints(owner, most_points)
        self.stack = cython.cast(
            cython.pointer[Visit], scratch(self.owner, size + 2, cython.sizeof(Visit))
        )
        self.is_idle = True

    @cython.cfunc
    def checked(self, query: tuple) -> Query:
        first, second, points, ordered, mass_before, by_point, by_row, by_both = query
        require_index(first, self.n_features, "feature")
        require_index(second, self.n_features, "feature")
        n_fixed, n = points.shape
        require(n > 0 and n_fixed >= len({first, second}), "points for each fixed feature")
        outputs = n_outputs(cython.address(self.forest.all))
        if by_row is not None:
            writable(by_row, (self.n_rows, outputs))
            shaped(mass_before, (n + 1,))
        if by_both is not None:
            writable(by_both, (self.n_rows, n + 1, outputs))
        writable(by_point, (n + 1, outputs))
        return Query(
            first, second, doubles(points), n, ordered, doubles(mass_before),
            doubles(by_point), doubles(by_row), doubles(by_both),
        )  # fmt: skip

    def add_trees(self, first: i32, last: i32) -> int:
        """Add these trees to the queries' sums. Returns the work done so far, in row steps."""
        require(0 <= first <= last <= self.forest.n_trees, "a range of the forest's trees")
        claim(cython.address(self.is_idle))
        with cython.nogil:
            for index in range(first, last):
                self.tree = tree_at(cython.address(self.forest), index)
                self.sort_rows()
                for number in range(self.n_queries):
                    self.answer(self.queries + number)
        self.is_idle = True
        return self.steps

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def column(self, node: cython.pointer[Node]) -> cython.pointer[f64]:
        return self.columns + cython.cast(i64, feature_of(node)) * self.n_rows

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def sort_rows(self) -> cython.void:
        """Give each node its run of rows, and chain the splits on each feature."""
        fill_parents(cython.address(self.tree), self.parents)
        for feature in range(self.n_features):
            self.first_split[feature] = -1
        for row in range(self.n_rows):
            self.by_leaf[row] = row
        self.row_starts[0], self.row_counts[0] = 0, self.n_rows
        for index in range(self.tree.size):
            node, start, n = self.tree.nodes + index, self.row_starts[index], self.row_counts[index]
            if not is_split(node):
                for i in range(start, start + n):
                    self.own_leaves[i] = index
                continue
            n_left = partition(
                cython.address(self.tree), node, self.column(node), self.by_leaf + start, n
            )
            self.row_starts[node.child], self.row_counts[node.child] = start, n_left
            self.row_starts[node.child + 1] = start + n_left
            self.row_counts[node.child + 1] = n - n_left
            self.steps += n
            if n:
                self.next_split[index] = self.first_split[feature_of(node)]
                self.first_split[feature_of(node)] = index

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def answer(self, query: cython.pointer[Query]) -> cython.void:
        for point in range(0 if query.ordered else query.n_points):
            self.point_order[point] = point
        for which in range(1 if query.second == query.first else 2):
            node = self.first_split[query.second if which else query.first]
            while node >= 0:
                if (
                    edge_above(
                        cython.address(self.tree), self.parents, node, query.first, query.second
                    )
                    == 0
                ):
                    self.walk_from(query, node)
                node = self.next_split[node]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def walk_from(self, query: cython.pointer[Query], top: i32) -> cython.void:
        start, n = self.row_starts[top], self.row_counts[top]
        memcpy(self.rows, self.by_leaf + start, n * cython.sizeof(i32))
        with_gap: i32 = (
            query.ordered and query.points[query.n_points - 1] != query.points[query.n_points - 1]
        )
        self.take_back_own_leaves(query, start, n)
        self.stack[0] = Visit(top, 0, n, 0, query.n_points - with_gap, with_gap)
        waiting: i32 = 1
        while waiting:
            waiting -= 1
            left = self.stack[waiting]
            node = self.tree.nodes + left.node
            self.steps += 16  # a visit costs about as much as this many rows
            if not is_split(node):
                self.credit_leaf(query, left)
                continue
            right: Visit = left
            left.node, right.node = node.child, node.child + 1
            self.divide(query, node, cython.address(left), cython.address(right))
            self.stack[waiting] = right
            waiting += (right.n_rows > 0) & ((right.high > right.low) | right.with_gap)
            self.stack[waiting] = left
            waiting += (left.n_rows > 0) & ((left.high > left.low) | left.with_gap)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def divide(
        self,
        query: cython.pointer[Query],
        node: cython.pointer[Node],
        left: cython.pointer[Visit],
        right: cython.pointer[Visit],
    ) -> cython.void:
        feature = feature_of(node)
        if feature != query.first and feature != query.second:
            self.steps += left.n_rows
            left.n_rows = partition(
                cython.address(self.tree),
                node,
                self.column(node),
                self.rows + left.row_start,
                left.n_rows,
            )
            right.row_start += left.n_rows
            right.n_rows -= left.n_rows
        elif query.ordered:
            left.high = right.low = first_above(
                query.points, left.low, left.high, node.payload.threshold
            )
            right.with_gap &= forest_side(node, cython.NULL, NAN, MISSING_RIGHT)
            left.with_gap -= right.with_gap
        else:
            self.steps += left.high - left.low
            column: cython.pointer[f64] = query.points + query.n_points * (feature != query.first)
            left.high = right.low = left.low + partition(
                cython.address(self.tree),
                node,
                column,
                self.point_order + left.low,
                left.high - left.low,
            )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def take_back_own_leaves(self, query: cython.pointer[Query], start: i32, n: i32) -> cython.void:
        i: i32 = 0
        while i < n:
            leaf = self.own_leaves[start + i]
            self.credit(query, leaf, self.rows + i, self.row_counts[leaf], 0, query.n_points, -1)
            i += self.row_counts[leaf]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def credit_leaf(self, query: cython.pointer[Query], visit: Visit) -> cython.void:
        rows = self.rows + visit.row_start
        if query.ordered:
            self.credit(query, visit.node, rows, visit.n_rows, visit.low, visit.high, 1)
            if visit.with_gap:
                self.credit(
                    query, visit.node, rows, visit.n_rows, query.n_points - 1, query.n_points, 1
                )
            return
        self.steps += 3 * (visit.high - visit.low)
        i: i32 = visit.low
        while i < visit.high:  # neighbouring points often share a leaf, and then make one range
            low: i32 = self.point_order[i]
            high: i32 = low
            while i < visit.high and self.point_order[i] == high:
                i, high = i + 1, high + 1
            self.credit(query, visit.node, rows, visit.n_rows, low, high, 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def credit(
        self,
        query: cython.pointer[Query],
        leaf: i32,
        rows: cython.pointer[i32],
        n: i32,
        low: i32,
        high: i32,
        sign: f64,
    ) -> cython.void:
        payload = self.tree.nodes[leaf].payload
        if self.tree.n_classes == 0:
            self.add(query, 0, sign * (payload.value - self.origin), rows, n, low, high)
        elif payload.span.length == 0:
            self.add(query, payload.span.start, sign, rows, n, low, high)
        else:
            for item in range(payload.span.start, payload.span.start + payload.span.length, 2):
                self.add(
                    query,
                    cython.cast(i32, self.tree.pool[item]),
                    sign * self.tree.pool[item + 1],
                    rows,
                    n,
                    low,
                    high,
                )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add(
        self,
        query: cython.pointer[Query],
        output: i64,
        value: f64,
        rows: cython.pointer[i32],
        n: i32,
        low: i64,
        high: i64,
    ) -> cython.void:
        width: i64 = n_outputs(cython.address(self.tree))
        query.by_point[low * width + output] += value * n
        query.by_point[high * width + output] -= value * n
        if query.by_row != cython.NULL:
            self.steps += n
            amount: f64 = value * (query.mass_before[high] - query.mass_before[low])
            for i in range(n):
                query.by_row[rows[i] * width + output] += amount
        if query.by_both != cython.NULL:
            for i in range(n):
                curve = (
                    query.by_both
                    + rows[i] * (query.n_points + cython.cast(i64, 1)) * width
                    + output
                )
                curve[low * width] += value
                curve[high * width] -= value
