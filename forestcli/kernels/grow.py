# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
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
    octets,
    push,
    reserve,
    scratch,
    u8,
    u32,
    u64,
)
from cython.cimports.forestcli.kernels.levels import search_levels
from cython.cimports.forestcli.kernels.numeric import search_numeric
from cython.cimports.forestcli.kernels.random import random_below, stream
from cython.cimports.forestcli.kernels.route import (
    FEATURE_SHIFT,
    LEVEL_LIST,
    LEVEL_MASK,
    MASK_BITS,
    MISSING_RIGHT,
    SPLIT,
    UNSEEN_RIGHT,
    Node,
    midpoint,
)
from cython.cimports.forestcli.kernels.search import (
    MISSING_KEY,
    Columns,
    Cut,
    Keys,
    Sample,
    Search,
    columns_of,
    copy_rows,
    gather,
    keys_around,
    load_node,
    open_search,
    value_of_key,
)
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdlib import free

# A node waiting to be grown: its rows are samples[buffer][start : start + n].
Pending = cython.struct(node=i32, start=i32, n=i32, depth=i32, buffer=i32, table=i32)
# A subtree's ranks are copied out once its rows are this sparse in a table too large for the cache.
SPARSE = cython.declare(i32, 16)
CACHED_BYTES = cython.declare(i64, 400_000)
Choice = cython.struct(
    cut=Cut, feature=i32, has_gaps=cython.bint, missing_right=cython.bint, n_levels=i32
)


@cython.final
@cython.cclass
class Grower:
    """Reusable working memory for one thread."""

    owner: list
    columns: Columns
    tables: cython.pointer[Columns]  # all rows, then ever smaller copies
    table: cython.pointer[Columns]  # the one in use
    copies_pay: cython.bint
    search: Search
    targets: cython.pointer[f64]
    row_weights: cython.pointer[f64]
    cancelled: cython.pointer[u8]
    n_rows: i32
    mtry: i32
    min_node_size: i32
    max_depth: i32
    state: u64
    features: cython.pointer[i32]
    samples: cython.pointer[Sample]
    pending: cython.pointer[Pending]
    keys: cython.pointer[i32]
    best_keys: cython.pointer[i32]
    best_levels: cython.pointer[i32]
    side_of_level: cython.pointer[u8]
    nodes: cython.pointer[Node]
    counts: cython.pointer[i32]
    weights: cython.pointer[f64]
    pool: Pool
    n_nodes: i32
    flags: u32

    def __init__(self, table: object, settings: object, cancelled: np.ndarray) -> None:
        self.owner = [table, cancelled]
        self.columns = columns_of(table)
        self.targets, self.row_weights = doubles(table.targets), doubles(table.weights)
        self.cancelled = octets(cancelled)
        self.n_rows = len(table.targets)
        self.mtry, self.min_node_size = settings.mtry, settings.min_node_size
        self.max_depth = (
            self.n_rows if settings.max_depth is None else min(settings.max_depth, self.n_rows)
        )
        self.search.n_classes = table.n_classes
        self.search.min_leaf = settings.min_bucket
        self.search.exhaustive_levels = 10  # as randomForest
        n: i64 = self.n_rows
        most_levels: i64 = table.n_levels.max()
        open_search(cython.address(self.search), self.owner, n, most_levels)
        self.features = cython.cast(
            cython.pointer[i32], scratch(self.owner, self.columns.n_features, 4)
        )
        self.samples = cython.cast(
            cython.pointer[Sample], scratch(self.owner, 2 * n + 1, cython.sizeof(Sample))
        )
        self.pending = cython.cast(
            cython.pointer[Pending], scratch(self.owner, n + 1, cython.sizeof(Pending))
        )
        self.keys = cython.cast(cython.pointer[i32], scratch(self.owner, n, 4))
        self.best_keys = cython.cast(cython.pointer[i32], scratch(self.owner, n, 4))
        self.best_levels = cython.cast(cython.pointer[i32], scratch(self.owner, most_levels + 1, 4))
        self.side_of_level = cython.cast(
            cython.pointer[u8], scratch(self.owner, most_levels + 1, 1)
        )
        self.nodes = cython.cast(
            cython.pointer[Node], scratch(self.owner, 2 * n, cython.sizeof(Node))
        )
        self.counts = cython.cast(cython.pointer[i32], scratch(self.owner, 2 * n, 4))
        self.weights = cython.cast(cython.pointer[f64], scratch(self.owner, 2 * n, 8))

        self.open_tables()

    @cython.cfunc
    def open_tables(self) -> cython.void:
        # A copy takes every feature, which is a waste if nodes draw only a few.
        self.copies_pay = self.columns.n_features <= 8 * self.mtry
        self.tables = cython.cast(
            cython.pointer[Columns], scratch(self.owner, 32, cython.sizeof(Columns))
        )
        self.tables[0] = self.columns
        table: cython.pointer[Columns] = self.tables
        n: i64 = self.n_rows // SPARSE
        while n and self.copies_pay:
            table += 1
            table[0] = self.columns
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
        """Grow on rows drawn bag[row] times.

        Returns nodes, pool, counts, weights and the flags used.
        """
        draws = ints(bag)
        self.state = stream(seed, tree, 2 * attempt + 1)
        with cython.nogil:
            self.grow_from(self.take_rows(draws))
        if self.pool.exhausted:
            raise MemoryError
        if self.cancelled[0]:
            raise InterruptedError  # the tree is unfinished, and unsafe to walk
        return (
            copied(self.nodes, self.n_nodes, cython.sizeof(Node), np.int64).reshape(-1, 2),
            copied(self.pool.items, self.pool.size, 8, np.float64),
            copied(self.counts, self.n_nodes, 4, np.int32),
            copied(
                self.weights, self.n_nodes if self.row_weights != cython.NULL else 0, 8, np.float64
            ),
            self.flags,
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def take_rows(self, draws: cython.pointer[i32]) -> i32:
        n: i32 = 0
        for row in range(self.n_rows):
            weight = draws[row] * (
                self.row_weights[row] if self.row_weights != cython.NULL else 1.0
            )
            self.samples[n] = Sample(weight, self.targets[row], row, draws[row])
            n += draws[row] > 0
        return n

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def grow_from(self, n: i32) -> cython.void:
        for feature in range(self.columns.n_features):
            self.features[feature] = feature
        self.n_nodes, self.pool.size, self.flags = 1, 0, 0
        self.pending[0] = Pending(0, 0, n, 0, 0, 0)
        waiting: i32 = 1
        while waiting and not self.cancelled[0] and not self.pool.exhausted:
            waiting -= 1
            task = self.pending[waiting]
            load_node(cython.address(self.search), self.rows_of(task.buffer, task.start), task.n)
            self.counts[task.node] = self.search.draws
            if self.row_weights != cython.NULL:
                self.weights[task.node] = self.search.weight
            n_left = self.try_split(cython.address(task)) if self.may_split(task) else 0
            if n_left == 0:
                self.write_leaf(task.node)
                continue
            child = self.nodes[task.node].child
            self.pending[waiting] = Pending(
                child + 1,
                task.start + n_left,
                task.n - n_left,
                task.depth + 1,
                1 - task.buffer,
                task.table,
            )
            self.pending[waiting + 1] = Pending(
                child, task.start, n_left, task.depth + 1, 1 - task.buffer, task.table
            )
            waiting += 2
        if waiting == 0:
            self.place_thresholds()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def choose_table(self, task: cython.pointer[Pending]) -> cython.void:
        """Growth is depth first, so a copy is not needed again once its subtree is done."""
        self.table = self.tables + task.table
        if (
            self.copies_pay
            and self.table.n_bytes > CACHED_BYTES
            and task.n <= self.table.n_rows // SPARSE
        ):
            copy_rows(self.table, self.search.samples, task.n, self.table + 1)
            self.table += 1
            task.table += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def place_thresholds(self) -> cython.void:
        """Turn ranks into values in one pass, where the cache misses overlap."""
        for index in range(self.n_nodes):
            node = self.nodes + index
            if node.code & (SPLIT | LEVEL_MASK | LEVEL_LIST) == SPLIT:
                neighbours = node.payload.span
                node.payload.threshold = self.threshold(
                    node.code >> FEATURE_SHIFT,
                    Keys(cython.NULL, neighbours.start, neighbours.length),
                )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def rows_of(self, buffer: i32, start: i32) -> cython.pointer[Sample]:
        return self.samples + cython.cast(i64, buffer) * self.n_rows + start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def may_split(self, task: Pending) -> cython.bint:
        size: i64 = task.n if self.search.n_classes else self.search.draws
        return (
            not self.search.pure
            and task.depth < self.max_depth
            and (size > self.min_node_size or task.node == 0)
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_split(self, task: cython.pointer[Pending]) -> i32:
        """Split the loaded node and return how many rows went left; 0 if it cannot split."""
        self.choose_table(task)
        choice = Choice(Cut(-1.0, 0), -1, False, False, 0)
        for drawn in range(self.mtry):
            other = drawn + random_below(
                cython.address(self.state), self.columns.n_features - drawn
            )
            self.features[drawn], self.features[other] = self.features[other], self.features[drawn]
            self.try_feature(self.features[drawn], cython.address(choice))
        if choice.feature < 0:
            return 0
        node = self.nodes + task.node
        node.code = SPLIT | (choice.feature << FEATURE_SHIFT)
        node.child = self.n_nodes
        self.n_nodes += 2
        out = self.rows_of(1 - task.buffer, task.start)
        n_left = (
            self.split_levels(node, cython.address(choice), out)
            if choice.n_levels
            else self.split_numbers(node, cython.address(choice), out)
        )
        self.flags |= node.code & 0xFF
        return n_left

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_feature(self, feature: i32, choice: cython.pointer[Choice]) -> cython.void:
        keys = gather(self.table, feature, self.search.samples, self.search.n, self.keys)
        if keys.low == keys.high:
            return
        if self.columns.n_levels[feature]:
            won = self.try_levels(keys, choice)
        else:
            won = (
                self.try_with_gaps(keys, choice)
                if keys.low == MISSING_KEY
                else self.try_numbers(keys, choice)
            )
            if won:
                choice.n_levels = 0
        if won:
            choice.feature, choice.has_gaps = feature, keys.low == MISSING_KEY
            self.keys, self.best_keys = self.best_keys, self.keys

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_numbers(self, keys: Keys, choice: cython.pointer[Choice]) -> cython.bint:
        # Any keys that the search merges stay on their own side of its cut.
        return search_numeric(cython.address(self.search), keys, cython.address(choice.cut))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_with_gaps(self, keys: Keys, choice: cython.pointer[Choice]) -> cython.bint:
        """Search with the gaps below every value, then, in mirror image, above every value."""
        n, moved = self.search.n, self.search.keys
        gap = keys_around(keys.of_row, n, MISSING_KEY).high - 1
        for i in range(n):
            moved[i] = max(keys.of_row[i], gap)
        won = search_numeric(
            cython.address(self.search), Keys(moved, gap, keys.high), cython.address(choice.cut)
        )
        if won:
            choice.missing_right = choice.cut.limit == gap
            if choice.missing_right:
                choice.cut.limit = keys.high
        for i in range(n):
            moved[i] = (keys.high + 1 - keys.of_row[i]) * (keys.of_row[i] != MISSING_KEY)
        if search_numeric(
            cython.address(self.search), Keys(moved, 0, keys.high - gap), cython.address(choice.cut)
        ):
            choice.missing_right, choice.cut.limit = True, keys.high - choice.cut.limit
            won = True
        return won

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def try_levels(self, keys: Keys, choice: cython.pointer[Choice]) -> cython.bint:
        score = search_levels(cython.address(self.search), keys, choice.cut.score)
        if score <= choice.cut.score:
            return False
        choice.cut.score, choice.n_levels = score, self.search.n_levels
        for i in range(choice.n_levels):
            self.best_levels[i] = self.search.levels[i]
            self.side_of_level[self.search.levels[i]] = self.search.sides[i]
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def partition(
        self,
        sides: cython.pointer[i32],
        out: cython.pointer[Sample],
        right_is_larger: cython.pointer[cython.bint],
    ) -> i32:
        """Fill out from both ends, without branches. Returns the number of rows on the left."""
        samples, n = self.search.samples, self.search.n
        n_right: i64 = 0
        right_draws: i64 = 0
        for i in range(cython.cast(i64, n)):
            side: i64 = sides[i]
            out[i - n_right + side * (n - 1 - i)] = samples[i]
            n_right += side
            right_draws += side * samples[i].draws
        right_is_larger[0] = 2 * right_draws > self.search.draws
        return n - n_right

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def split_numbers(
        self,
        node: cython.pointer[Node],
        choice: cython.pointer[Choice],
        out: cython.pointer[Sample],
    ) -> i32:
        keys, n, limit = self.best_keys, self.search.n, choice.cut.limit
        neighbours = keys_around(keys, n, limit)
        # Until place_thresholds, the node holds the ranks on either side.
        node.payload.span.start, node.payload.span.length = neighbours.low, neighbours.high
        gap_side: i32 = choice.has_gaps and choice.missing_right
        for i in range(n):
            keys[i] = (keys[i] > limit) | ((keys[i] == MISSING_KEY) & gap_side)
        right_is_larger: cython.bint = False
        n_left = self.partition(keys, out, cython.address(right_is_larger))
        node.code |= MISSING_RIGHT * (
            gap_side if choice.has_gaps else cython.cast(i32, right_is_larger)
        )
        return n_left

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def threshold(self, feature: i32, neighbours: Keys) -> f64:
        if neighbours.high == 0x7FFFFFFF:
            return INFINITY  # present against missing
        below = value_of_key(cython.address(self.columns), feature, neighbours.low)
        above = value_of_key(cython.address(self.columns), feature, neighbours.high)
        middle = midpoint(below, above)
        return middle if below <= middle < above else below

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def split_levels(
        self,
        node: cython.pointer[Node],
        choice: cython.pointer[Choice],
        out: cython.pointer[Sample],
    ) -> i32:
        keys = self.best_keys
        for i in range(self.search.n):
            keys[i] = self.side_of_level[keys[i]]
        larger: cython.bint = False
        n_left = self.partition(keys, out, cython.address(larger))
        gap_side: i32 = (
            self.side_of_level[MISSING_KEY] if choice.has_gaps else cython.cast(u8, larger)
        )
        node.code |= MISSING_RIGHT * gap_side + UNSEEN_RIGHT * larger
        if self.columns.n_levels[choice.feature] < MASK_BITS:
            self.write_mask(node, choice, larger)
        else:
            self.write_list(node, choice, larger)
        return n_left

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def write_mask(
        self, node: cython.pointer[Node], choice: cython.pointer[Choice], larger: u64
    ) -> cython.void:
        mask: u64 = ~cython.cast(u64, 0) * larger
        for i in range(cython.cast(i32, choice.has_gaps), choice.n_levels):
            key = self.best_levels[i]
            mask ^= (self.side_of_level[key] ^ larger) << (key - 1)
        node.code |= LEVEL_MASK
        node.payload.mask = mask

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def write_list(
        self, node: cython.pointer[Node], choice: cython.pointer[Choice], larger: i32
    ) -> cython.void:
        """List the smaller child's levels; all others, seen or not, go to the larger."""
        node.code |= LEVEL_LIST
        node.payload.span.start = self.pool.size
        if reserve(cython.address(self.pool), choice.n_levels):
            for i in range(cython.cast(i32, choice.has_gaps), choice.n_levels):
                key = self.best_levels[i]
                if self.side_of_level[key] != larger:
                    push(cython.address(self.pool), 2 * (key - 1) + self.side_of_level[key])
        node.payload.span.length = self.pool.size - node.payload.span.start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def write_leaf(self, index: i32) -> cython.void:
        node, search = self.nodes + index, cython.address(self.search)
        node.code, node.child = 0, index
        if search.n_classes == 0:
            node.payload.value = search.mean
        elif search.pure:
            node.payload.span.start, node.payload.span.length = search.present[0], 0
        elif reserve(cython.address(self.pool), 2 * search.n_present):
            node.payload.span.start, node.payload.span.length = self.pool.size, 2 * search.n_present
            for slot in range(search.n_present):
                push(cython.address(self.pool), search.present[slot])
                push(cython.address(self.pool), search.shares[slot])
