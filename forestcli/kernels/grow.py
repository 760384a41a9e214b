"""Grow one tree of a forest."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    Pool,
    copied,
    doubles,
    f64,
    i32,
    i64,
    ints,
    new_doubles,
    new_ints,
    octets,
    push,
    reserve,
    scratch,
    u8,
    u32,
    u64,
)
from cython.cimports.forestcli.kernels.checks import claim, require, shaped, weights_of
from cython.cimports.forestcli.kernels.choose import Choice, Chooser, choose_split, open_chooser
from cython.cimports.forestcli.kernels.pairwise import choose_pairwise, suits_pairwise
from cython.cimports.forestcli.kernels.random import draw_features, stream
from cython.cimports.forestcli.kernels.route import (
    FEATURE_SHIFT,
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    SPLIT,
    Node,
    Span,
    feature_of,
    midpoint,
)
from cython.cimports.forestcli.kernels.search import (
    MISSING_KEY,
    NO_KEY,
    Columns,
    Sample,
    Search,
    columns_of,
    copy_rows,
    keys_around,
    load_rows,
    load_totals,
    value_of_key,
)
from cython.cimports.forestcli.kernels.splits import LevelSplit, write_levels
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdlib import free

# A node waiting to be grown: its rows are samples[buffer][start : start + n].
Pending = cython.struct(node=i32, start=i32, n=i32, depth=i32, buffer=i32, table=i32)
Division = cython.struct(n_left=i32, larger_side=i32)
# A subtree's ranks are copied out once its rows are this sparse in a table too large for the cache.
SPARSE = cython.declare(i32, 16)
CACHED_BYTES = cython.declare(i64, 400_000)


@cython.final
@cython.cclass
class Grower:
    """Reusable working memory for one thread."""

    owner: list
    is_idle: cython.bint
    tables: cython.pointer[Columns]  # all rows, then ever smaller copies
    copies_pay: cython.bint
    chooser: Chooser
    targets: cython.pointer[f64]
    row_weights: cython.pointer[f64]
    cancelled: cython.pointer[u8]
    n_rows: i32
    min_node_size: i32
    max_depth: i32
    samples: cython.pointer[Sample]
    pending: cython.pointer[Pending]
    nodes: cython.pointer[Node]
    counts: cython.pointer[i32]
    weights: cython.pointer[f64]
    pool: Pool
    n_nodes: i32
    flags: u32

    def __init__(self, table: object, settings: object, cancelled: np.ndarray) -> None:
        require(self.owner is None, "to be set up only once")
        owner = self.owner = [table, cancelled]
        columns = columns_of(table)
        n: i64 = columns.n_rows
        self.targets, self.n_rows = doubles(table.targets), n
        if table.weights is not None:
            self.row_weights = weights_of(table.weights, n, False)
        self.cancelled = octets(shaped(cancelled, (1,)))
        self.min_node_size = settings.min_node_size
        self.max_depth = n if settings.max_depth is None else min(settings.max_depth, n)
        open_chooser(cython.address(self.chooser), owner, table, settings)
        self.samples = cython.cast(
            cython.pointer[Sample], scratch(owner, 2 * n + 1, cython.sizeof(Sample))
        )
        self.pending = cython.cast(
            cython.pointer[Pending], scratch(owner, n + 1, cython.sizeof(Pending))
        )
        self.nodes = cython.cast(cython.pointer[Node], scratch(owner, 2 * n, cython.sizeof(Node)))
        self.counts = new_ints(owner, 2 * n)
        self.weights = new_doubles(owner, 2 * n)
        self.open_tables(columns)
        self.is_idle = True

    @cython.cfunc
    def open_tables(self, columns: Columns) -> cython.void:
        # A copy takes every feature, which is a waste if nodes draw only a few.
        self.copies_pay = columns.n_features <= 8 * self.chooser.mtry
        self.tables = cython.cast(
            cython.pointer[Columns], scratch(self.owner, 32, cython.sizeof(Columns))
        )
        self.tables[0] = columns
        table: cython.pointer[Columns] = self.tables
        n: i64 = self.n_rows // SPARSE
        while n and self.copies_pay:
            table += 1
            table[0] = columns
            table.ranks = cython.cast(
                cython.pointer[u8], scratch(self.owner, n * table.n_features, 4)
            )
            table.offsets = cython.cast(
                cython.pointer[i64], scratch(self.owner, table.n_features, 8)
            )
            n //= SPARSE

    def __dealloc__(self) -> None:
        free(self.pool.items)

    def grow(self, bag: np.ndarray, seed: u64, tree: u64, attempt: u64) -> tuple:
        """Nodes, pool, counts, weights and flags of a tree on rows drawn bag[row] times."""
        draws = ints(shaped(bag, (self.n_rows,)))
        total: u64 = 0
        for row in range(self.n_rows):
            total += cython.cast(u32, draws[row])  # which makes a negative count too large
        require(0 < total <= 0x7FFFFFFF, "a bag that is not empty and has no negative counts")
        claim(cython.address(self.is_idle))
        self.chooser.state = stream(seed, tree, 2 * attempt + 1)
        with cython.nogil:
            self.grow_from(self.take_rows(draws))
        try:
            return self.result()
        finally:
            self.is_idle = True

    @cython.cfunc
    def result(self) -> tuple:
        if self.pool.exhausted:
            raise MemoryError
        if self.cancelled[0]:
            raise InterruptedError  # the tree is unfinished, and unsafe to walk
        n_weights: i32 = self.n_nodes if self.row_weights != cython.NULL else 0
        return (
            copied(self.nodes, self.n_nodes, cython.sizeof(Node), np.int64).reshape(-1, 2),
            copied(self.pool.items, self.pool.size, 8, np.float64),
            copied(self.counts, self.n_nodes, 4, np.int32),
            copied(self.weights, n_weights, 8, np.float64),
            self.flags,
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def take_rows(self, draws: cython.pointer[i32]) -> i32:
        n: i32 = 0
        for row in range(self.n_rows):
            weight: f64 = self.row_weights[row] if self.row_weights != cython.NULL else 1.0
            self.samples[n] = Sample(draws[row] * weight, self.targets[row], row, draws[row])
            n += draws[row] > 0
        return n

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def grow_from(self, n: i32) -> cython.void:
        for feature in range(self.tables.n_features):
            self.chooser.features[feature] = feature
        self.n_nodes, self.pool.size, self.flags = 1, 0, 0
        self.pending[0] = Pending(0, 0, n, 0, 0, 0)
        waiting: i32 = 1
        while waiting and not self.cancelled[0] and not self.pool.exhausted:
            waiting -= 1
            task = self.pending[waiting]
            self.load(task)
            n_left = self.try_split(cython.address(task)) if self.may_split(task) else 0
            if n_left == 0:
                write_leaf(
                    self.nodes,
                    task.node,
                    cython.address(self.chooser.search),
                    cython.address(self.pool),
                )
                continue
            child = self.nodes[task.node].child
            self.pending[waiting] = below(task, child + 1, n_left, task.n - n_left)
            self.pending[waiting + 1] = below(task, child, 0, n_left)
            waiting += 2
        if waiting == 0:
            place_thresholds(self.nodes, self.n_nodes, self.tables)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def rows_of(self, buffer: i64, start: i32) -> cython.pointer[Sample]:
        return self.samples + buffer * self.n_rows + start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def load(self, task: Pending) -> cython.void:
        search = cython.address(self.chooser.search)
        load_totals(search, self.rows_of(task.buffer, task.start), task.n)
        self.counts[task.node] = search.draws
        if self.row_weights != cython.NULL:
            self.weights[task.node] = search.weight

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def may_split(self, task: Pending) -> cython.bint:
        search = cython.address(self.chooser.search)
        size: i64 = task.n if search.n_classes else search.draws
        is_large: cython.bint = size > self.min_node_size or task.node == 0
        return is_large and not search.pure and task.depth < self.max_depth

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def table_for(self, task: cython.pointer[Pending]) -> cython.pointer[Columns]:
        """Growth is depth first, so a copy is not needed again once its subtree is done."""
        table = self.tables + task.table
        if self.copies_pay and table.n_bytes > CACHED_BYTES and task.n <= table.n_rows // SPARSE:
            copy_rows(table, self.chooser.search.samples, task.n, table + 1)
            task.table += 1
        return self.tables + task.table

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_split(self, task: cython.pointer[Pending]) -> i32:
        """Split the loaded node and return how many rows went left; 0 if it cannot split."""
        chooser, node = cython.address(self.chooser), self.nodes + task.node
        table = self.table_for(task)
        load_rows(cython.address(chooser.search))
        draw_features(
            cython.address(chooser.state), chooser.features, table.n_features, chooser.mtry
        )
        if suits_pairwise(cython.address(chooser.search)):
            choice = choose_pairwise(chooser, table)
        else:
            choice = choose_split(chooser, table)
        if choice.feature < 0:
            return 0
        node.code, node.child = SPLIT | (choice.feature << FEATURE_SHIFT), self.n_nodes
        self.n_nodes += 2
        out = self.rows_of(1 - task.buffer, task.start)
        if choice.n_levels == 0:
            division = split_numbers(node, chooser, choice, out)
        else:
            division = split_levels(chooser, out)
            split = LevelSplit(
                chooser.levels, choice.n_levels, chooser.side_of_level, division.larger_side
            )
            n_levels = self.tables.n_levels[choice.feature]
            write_levels(node, split, n_levels, cython.address(self.pool))
        self.flags |= node.code & 0xFF
        return division.n_left


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def below(parent: Pending, node: i32, offset: i32, n: i32) -> Pending:
    start: i32 = parent.start + offset
    return Pending(node, start, n, parent.depth + 1, 1 - parent.buffer, parent.table)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def partition(
    search: cython.pointer[Search], sides: cython.pointer[i32], out: cython.pointer[Sample]
) -> Division:
    """Fill out from both ends, without branches."""
    samples = search.samples
    n: i64 = search.n
    n_right: i64 = 0
    right_draws: i64 = 0
    for i in range(n):
        side: i64 = sides[i]
        out[i - n_right + side * (n - 1 - i)] = samples[i]
        n_right += side
        right_draws += side * samples[i].draws
    return Division(n - n_right, 2 * right_draws > search.draws)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def split_numbers(
    node: cython.pointer[Node],
    chooser: cython.pointer[Chooser],
    choice: Choice,
    out: cython.pointer[Sample],
) -> Division:
    keys, n, limit = chooser.keys, chooser.search.n, choice.cut.limit
    neighbours = keys_around(keys, n, limit)
    node.payload.span = Span(neighbours.low, neighbours.high)  # until place_thresholds
    gap_side: i32 = choice.has_gaps and choice.missing_right
    for i in range(n):
        keys[i] = (keys[i] > limit) | ((keys[i] == MISSING_KEY) & gap_side)
    division = partition(cython.address(chooser.search), keys, out)
    node.code |= MISSING_RIGHT * (gap_side if choice.has_gaps else division.larger_side)
    return division


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def split_levels(chooser: cython.pointer[Chooser], out: cython.pointer[Sample]) -> Division:
    keys, side_of_level = chooser.keys, chooser.side_of_level
    for i in range(chooser.search.n):
        keys[i] = side_of_level[keys[i]]
    return partition(cython.address(chooser.search), keys, out)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_leaf(
    nodes: cython.pointer[Node],
    index: i32,
    search: cython.pointer[Search],
    pool: cython.pointer[Pool],
) -> cython.void:
    node = nodes + index
    node.code, node.child = 0, index
    if search.n_classes == 0:
        node.payload.value = search.mean
    elif search.pure:
        node.payload.span = Span(search.present[0], 0)
    elif reserve(pool, 2 * search.n_present):
        node.payload.span = Span(pool.size, 2 * search.n_present)
        for slot in range(search.n_present):
            push(pool, search.present[slot])
            push(pool, search.shares[slot])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def threshold_between(
    columns: cython.pointer[Columns], feature: i32, low_key: i32, high_key: i32
) -> f64:
    if high_key == NO_KEY:
        return INFINITY  # present against missing
    low, high = value_of_key(columns, feature, low_key), value_of_key(columns, feature, high_key)
    middle = midpoint(low, high)
    return middle if low <= middle < high else low


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def place_thresholds(
    nodes: cython.pointer[Node], n_nodes: i32, columns: cython.pointer[Columns]
) -> cython.void:
    """Turn the ranks on either side into values, in one pass where the cache misses overlap."""
    for index in range(n_nodes):
        node = nodes + index
        if node.code & (SPLIT | LEVEL_MASK | LEVEL_LIST) == SPLIT:
            keys = node.payload.span
            node.payload.threshold = threshold_between(
                columns, feature_of(node), keys.start, keys.length
            )
