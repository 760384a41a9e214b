"""Run rounds of boosting for one member."""

from concurrent.futures import ThreadPoolExecutor

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    Pool,
    copied,
    doubles,
    f64,
    i32,
    i64,
    new_doubles,
    new_ints,
    octets,
    push,
    reserve,
    scratch,
    squared,
    u8,
    u64,
)
from cython.cimports.forestcli.kernels.cache import prefetch
from cython.cimports.forestcli.kernels.checks import claim, require, shaped, weights_of, writable
from cython.cimports.forestcli.kernels.histogram import (
    AHEAD,
    COUNT_BITS,
    Finder,
    Rows,
    Split,
    Sums,
    best_split,
    count_of,
    fill_histogram,
    mark_sides,
    minus,
    newton_step,
    open_finder,
    plus,
    right_is_larger,
)
from cython.cimports.forestcli.kernels.losses import (
    POISSON,
    SOFTMAX,
    SQUARED,
    Derivatives,
    Loss,
    apply_link,
    derivatives,
)
from cython.cimports.forestcli.kernels.random import draw_features, next_random, stream
from cython.cimports.forestcli.kernels.route import FEATURE_SHIFT, MISSING_RIGHT, SPLIT, Node, Span
from cython.cimports.forestcli.kernels.search import key_at, value_of_key
from cython.cimports.forestcli.kernels.splits import LevelSplit, write_levels
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memcpy

# A node waiting to be grown. It has n sampled rows from start, and n_others rows from others,
# which only follow the splits. With histogram >= 0, that one holds all its features' sums.
Pending = cython.struct(
    node=i32, depth=i32, start=i32, others=i32, n_others=i32, histogram=i32, sums=Sums, value=f64
)
# Trees end to end. sizes holds each one's numbers of nodes and of pool items.
Finished = cython.struct(nodes=Pool, counts=Pool, weights=Pool, pool=Pool, sizes=Pool)
KEPT_HISTOGRAMS = cython.declare(i32, 12)
MOST_THREADS = cython.declare(i32, 4)
CELLS_A_THREAD = cython.declare(i64, 200_000)  # rows times features, to pay for waking it
ROWS_A_THREAD = cython.declare(i64, 4_000)  # to pay for adding up its bins
LONGEST_STEP = cython.declare(f64, 4.0)  # under a link, where a hessian near 0 says little


@cython.final
@cython.cclass
class Booster:
    """Reusable working memory for one member at a time."""

    owner: list
    is_idle: cython.bint
    cancelled: cython.pointer[u8]
    finder: Finder
    loss: Loss
    n_rows: i64
    row_weights: cython.pointer[f64]
    is_weighted: cython.bint
    mean_weight: f64
    in_bag: cython.pointer[u8]
    # Spare threads, and the large node that they are summing.
    threads: i32
    helpers: object
    shared_rows: Rows
    shared_features: i32
    # Settings.
    learning_rate: f64
    max_depth: i32
    mtry: i32
    sample_fraction: f64
    l2: f64
    level_l2: f64
    level_cost: f64
    noise: f64
    level_noise: f64
    # The tree at hand. Rows move between two buffers, by the parity of their depth.
    margin: i32
    unit: f64  # a value of 1 among the integer sums, as a margin
    numbers: cython.pointer[i32]
    sums: cython.pointer[Sums]
    features: cython.pointer[i32]
    histograms: cython.pointer[Sums]
    pending: cython.pointer[Pending]
    nodes: cython.pointer[Node]
    counts: cython.pointer[f64]
    weights: cython.pointer[f64]
    n_nodes: i32
    pool: Pool
    finished: Finished

    def __init__(self, problem: object, cancelled: np.ndarray) -> None:
        require(self.owner is None, "to be set up only once")
        owner = self.owner = [problem, cancelled]
        table = problem.table
        open_finder(cython.address(self.finder), owner, table, problem.by_row)
        n: i64 = len(table.targets)
        width: i32 = len(table.n_levels)
        self.n_rows, self.cancelled = n, octets(shaped(cancelled, (1,)))
        self.is_weighted = table.weights is not None
        owner.append(table.weights if self.is_weighted else np.ones(n))
        self.row_weights = weights_of(owner[len(owner) - 1], n, False)
        self.mean_weight = owner[len(owner) - 1].mean()
        self.loss = Loss(problem.loss, 1, n, doubles(table.targets), cython.NULL, cython.NULL)
        require(SQUARED <= self.loss.kind <= SOFTMAX, "a known loss")
        if self.loss.kind == SOFTMAX:
            self.loss.n_margins = table.n_classes
            require(table.n_classes > 1, "several classes")
        self.loss.means = new_doubles(owner, n * self.loss.n_margins)
        self.numbers, self.features = new_ints(owner, 2 * n), new_ints(owner, width)
        self.sums = cython.cast(cython.pointer[Sums], scratch(owner, 2 * n, cython.sizeof(Sums)))
        n_bins: i64 = self.finder.table.starts[width]
        self.histograms = cython.cast(
            cython.pointer[Sums],
            scratch(owner, n_bins * (KEPT_HISTOGRAMS + MOST_THREADS), cython.sizeof(Sums)),
        )
        self.pending = cython.cast(
            cython.pointer[Pending], scratch(owner, n + 1, cython.sizeof(Pending))
        )
        self.nodes = cython.cast(cython.pointer[Node], scratch(owner, 2 * n, cython.sizeof(Node)))
        self.counts, self.weights = new_doubles(owner, 2 * n), new_doubles(owner, 2 * n)
        self.is_idle = True

    def __dealloc__(self) -> None:
        free(self.pool.items)
        free(self.finished.nodes.items)
        free(self.finished.counts.items)
        free(self.finished.weights.items)
        free(self.finished.pool.items)
        free(self.finished.sizes.items)

    def boost(
        self,
        settings: object,
        member: u64,
        in_bag: object,
        margins: object,
        rounds: range,
        threads: i32 = 1,
    ) -> tuple:
        """Add these rounds to the (margins, rows) array.

        Returns the arrays of their trees, and the summed squared error out of bag after each round.
        """
        claim(cython.address(self.is_idle))
        try:
            self.take_settings(settings)
            self.in_bag = octets(shaped(in_bag, (self.n_rows,)))
            require(in_bag.any(), "a bag that is not empty")
            self.loss.margins = doubles(writable(margins, (self.loss.n_margins, self.n_rows)))
            require(np.abs(margins).max() < 1e100, "finite margins")
            errors = np.zeros(len(rounds))
            self.threads = min(threads, MOST_THREADS)
            self.helpers = ThreadPoolExecutor(MOST_THREADS - 1)
            with self.helpers:
                self.run(settings.seed, member, rounds.start, len(rounds), doubles(errors))
            return self.result(), errors
        finally:
            self.is_idle = True

    @cython.cfunc
    def take_settings(self, settings: object) -> cython.void:
        self.learning_rate, self.sample_fraction = settings.learning_rate, settings.sample_fraction
        self.max_depth, self.mtry = settings.max_depth, settings.mtry
        self.l2, self.level_l2 = settings.l2, settings.level_l2
        self.level_cost, self.noise = settings.level_cost, settings.noise
        self.level_noise = settings.level_noise
        self.finder.min_leaf, self.finder.cuts = (
            min(settings.min_bucket, self.n_rows),
            settings.cuts,
        )
        require(0 < self.mtry <= self.finder.table.columns.n_features, "an mtry among the features")
        require(0 < self.learning_rate <= 1 and 0 < self.sample_fraction <= 1, "shares up to 1")
        require(self.finder.min_leaf > 0, "a positive leaf size")
        for penalty in (self.l2, self.level_l2, self.level_noise):
            require(0 <= penalty < 1e9, "modest penalties")

    @cython.cfunc
    def run(
        self, seed: u64, member: u64, first: u64, n_rounds: i32, errors: cython.pointer[f64]
    ) -> cython.void:
        out = cython.address(self.finished)
        out.nodes.size = out.counts.size = out.weights.size = out.pool.size = out.sizes.size = 0
        with cython.nogil:
            apply_link(cython.address(self.loss))
            for done in range(n_rounds):
                self.finder.state = stream(seed, first + done, member)
                for margin in range(self.loss.n_margins):
                    if not self.cancelled[0]:
                        self.margin = margin
                        self.grow()
                if self.cancelled[0]:
                    break
                apply_link(cython.address(self.loss))
                errors[done] = self.error_out_of_bag()
        if self.pool.exhausted:
            raise MemoryError
        if self.cancelled[0]:
            raise InterruptedError

    @cython.cfunc
    def result(self) -> tuple:
        out = cython.address(self.finished)
        return (
            copied(out.nodes.items, out.nodes.size, 8, np.int64).reshape(-1, 2),
            copied(out.pool.items, out.pool.size, 8, np.float64),
            copied(out.counts.items, out.counts.size, 8, np.float64).astype(np.int32),
            copied(out.weights.items, out.weights.size, 8, np.float64),
            copied(out.sizes.items, out.sizes.size, 8, np.float64).astype(np.int64).reshape(-1, 2),
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def error_out_of_bag(self) -> f64:
        loss, weights, in_bag = self.loss, self.row_weights, self.in_bag
        total: f64 = 0.0
        for margin in range(loss.n_margins):
            for row in range(loss.n_rows):
                residual = derivatives(loss, margin, row).gradient
                total += squared(residual) * weights[row] * cython.cast(i32, in_bag[row] == 0)
        return total

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def draw_rows(self, fraction: f64) -> i32:
        """Put a sample of the bag first, and all other rows after it."""
        numbers, in_bag, state = self.numbers, self.in_bag, self.finder.state
        limit: u64 = max(cython.cast(i64, fraction * 65536), 1)
        n: i64 = 0
        last: i64 = self.n_rows - 1
        bits: u64 = 0
        for row in range(self.n_rows):
            bits = bits >> 16 if row & 3 else next_random(cython.address(state))
            is_drawn: i64 = ((bits & 0xFFFF) < limit) & (in_bag[row] != 0)
            numbers[n] = numbers[last] = row
            n += is_drawn
            last -= 1 - is_drawn
        self.finder.state = state
        return n

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def load_gradients(self, n: i32) -> Sums:
        """As integers, on scales that their sums just fit. The penalties get the same scales."""
        loss, numbers, weights, sums = self.loss, self.numbers, self.row_weights, self.sums
        exact = cython.cast(cython.pointer[Derivatives], sums + self.n_rows)
        size: f64 = 1e-130
        squares: f64 = 0.0
        hessian: f64 = 1e-130
        margin: i64 = self.margin
        for i in range(n):
            one, weight = derivatives(loss, margin, numbers[i]), weights[numbers[i]]
            one = exact[i] = Derivatives(one.gradient * weight, one.hessian * weight)
            size += abs(one.gradient)
            squares += squared(one.gradient)
            hessian += one.hessian
        gradient_scale: f64 = 2.0**61 / size
        hessian_scale: f64 = 2.0 ** (62 - COUNT_BITS) / hessian
        total = Sums(0, 0)
        for i in range(n):
            mass = cython.cast(i64, exact[i].hessian * hessian_scale) + 1
            gradient = cython.cast(i64, exact[i].gradient * gradient_scale)
            sums[i] = Sums(gradient, (mass << COUNT_BITS) + 1)
            total = plus(total, sums[i])
        self.unit = hessian_scale / gradient_scale
        # An exposure can be in any units, so penalties on rates count average rows.
        one_row: f64 = hessian_scale * (hessian / n if loss.kind == POISSON else self.mean_weight)
        self.finder.l2, self.finder.level_l2 = self.l2 * one_row, self.level_l2 * one_row
        chance_gain: f64 = squares * gradient_scale * gradient_scale / (hessian * hessian_scale)
        self.finder.level_cost = self.level_cost * chance_gain
        self.finder.level_noise = 3 * self.level_noise * chance_gain
        self.finder.noise = self.noise * chance_gain
        return total

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def grow(self) -> cython.void:
        n = self.draw_rows(self.sample_fraction)
        if n == 0:
            n = self.draw_rows(1.0)
        total, width = self.load_gradients(n), self.finder.table.columns.n_features
        for feature in range(width):
            self.features[feature] = feature
        root = Pending(
            0, 0, 0, n, self.n_rows - n, -1, total, newton_step(total, 0, self.finder.l2)
        )
        # With all features summed, each further level costs about a third of the rows.
        if width * (2.0 + self.max_depth) < 3.4 * self.mtry * self.max_depth:
            root.histogram = 0
            self.sum_features(root, width, self.histograms)
        self.n_nodes, self.pool.size, self.pending[0] = 1, 0, root
        waiting: i32 = 1
        while waiting and not self.cancelled[0]:
            waiting -= 1
            waiting += self.grow_node(self.pending[waiting], self.pending + waiting)
        if waiting == 0:
            self.keep_tree()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def rows_of(self, task: Pending) -> Rows:
        start: i64 = (task.depth & 1) * self.n_rows + task.start
        return Rows(self.numbers + start, self.sums + start, count_of(task.sums))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def others_of(self, task: Pending) -> cython.pointer[i32]:
        return self.numbers + (task.depth & 1) * self.n_rows + task.others

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def histogram_at(self, index: i64) -> cython.pointer[Sums]:
        table = cython.address(self.finder.table)
        return self.histograms + index * table.starts[table.columns.n_features]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sum_features(self, task: Pending, count: i32, out: cython.pointer[Sums]) -> cython.void:
        table, rows = cython.address(self.finder.table), self.rows_of(task)
        parts: i64 = min(self.threads, cython.cast(i64, rows.n) * count // CELLS_A_THREAD)
        parts = min(parts, rows.n // ROWS_A_THREAD)
        self.shared_rows, self.shared_features = rows, count
        if parts < 2 or not self.sum_in_parts(parts, out):
            fill_histogram(table, rows, self.features, count, out)
            return
        for part in range(1, parts):
            other = self.histogram_at(KEPT_HISTOGRAMS + part)
            for k in range(count):
                for i in range(table.starts[self.features[k]], table.starts[self.features[k] + 1]):
                    out[i] = plus(out[i], other[i])

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def sum_in_parts(self, parts: i64, out: cython.pointer[Sums]) -> cython.bint:
        """Sums are integers, so they do not depend on the parts. False if no thread can start."""
        try:
            others = [self.helpers.submit(self.help, part, parts) for part in range(1, parts)]
        except RuntimeError:
            self.helpers.shutdown()
            self.threads = 1
            return False
        self.sum_part(0, parts, out)
        for other in others:
            other.result()
        return True

    @cython.cfunc
    def help(self, part: i64, parts: i64) -> cython.void:
        self.sum_part(part, parts, self.histogram_at(KEPT_HISTOGRAMS + part))

    @cython.cfunc
    def sum_part(self, part: i64, parts: i64, out: cython.pointer[Sums]) -> cython.void:
        table, rows = cython.address(self.finder.table), self.shared_rows
        start, stop = rows.n * part // parts, rows.n * (part + 1) // parts
        some = Rows(rows.numbers + start, rows.sums + start, stop - start)
        with cython.nogil:
            fill_histogram(table, some, self.features, self.shared_features, out)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def may_split(self, task: Pending) -> cython.bint:
        return task.depth < self.max_depth and count_of(task.sums) >= 2 * self.finder.min_leaf

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def grow_node(self, task: Pending, children: cython.pointer[Pending]) -> i32:
        """Make it a leaf or a split, and return how many children now wait."""
        finder, features = cython.address(self.finder), self.features
        if not self.may_split(task):
            return self.make_leaf(task)
        n_features = finder.table.columns.n_features
        draw_features(cython.address(finder.state), features, n_features, self.mtry)
        histogram = self.histogram_at(task.histogram if task.histogram >= 0 else KEPT_HISTOGRAMS)
        if task.histogram < 0:
            self.sum_features(task, self.mtry, histogram)
        finder.total, finder.value = task.sums, task.value
        split = best_split(finder, histogram, features, self.mtry)
        if split.feature < 0:
            return self.make_leaf(task)
        mark_sides(finder, histogram, split)
        self.write_split(self.nodes + task.node, split, histogram)
        left, right = self.child(task, split.left), self.child(task, minus(task.sums, split.left))
        right.start += count_of(left.sums)
        if left.depth == self.max_depth and not self.is_weighted:
            self.finish_leaves(task, split.feature, left, right)
            return 0
        left.n_others = self.move_rows(task, split.feature, left)
        right.others, right.n_others = task.others + left.n_others, task.n_others - left.n_others
        children[0], children[1] = left, right
        if right_is_larger(finder, split):
            children[0], children[1] = right, left
        self.divide_histogram(task, children, children + 1)
        return 2

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def child(self, parent: Pending, sums: Sums) -> Pending:
        start = self.finder.value
        value = start + newton_step(sums, start, self.finder.l2)
        self.n_nodes += 1
        return Pending(
            self.n_nodes - 1, parent.depth + 1, parent.start, parent.others, 0, -1, sums, value
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def divide_histogram(
        self, parent: Pending, larger: cython.pointer[Pending], smaller: cython.pointer[Pending]
    ) -> cython.void:
        """Sum the smaller child and subtract it, if that beats summing mtry features of both."""
        if not (0 <= parent.histogram < KEPT_HISTOGRAMS - 1 and self.may_split(larger[0])):
            return
        width: i64 = self.finder.table.columns.n_features
        n_bins: i64 = self.finder.table.starts[width]
        direct: i64 = self.mtry * (count_of(parent.sums) * 5 // 4 + n_bins // width)
        if width * count_of(smaller.sums) + n_bins > direct:
            return
        larger.histogram, smaller.histogram = parent.histogram, parent.histogram + 1
        whole, part = self.histogram_at(larger.histogram), self.histogram_at(smaller.histogram)
        self.sum_features(smaller[0], width, part)
        for i in range(n_bins):
            whole[i] = minus(whole[i], part[i])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_split(
        self, node: cython.pointer[Node], split: Split, histogram: cython.pointer[Sums]
    ) -> cython.void:
        finder = cython.address(self.finder)
        columns = cython.address(finder.table.columns)
        node.code, node.child = SPLIT | (split.feature << FEATURE_SHIFT), self.n_nodes
        if columns.n_levels[split.feature]:
            larger_side = right_is_larger(finder, split)
            levels = LevelSplit(finder.keys, finder.n_keys, finder.side_of_key, larger_side)
            write_levels(node, levels, columns.n_levels[split.feature], cython.address(self.pool))
        else:
            node.code |= MISSING_RIGHT * split.missing_right
            node.payload.threshold = value_of_key(columns, split.feature, split.limit)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def move_rows(self, task: Pending, feature: i32, left: Pending) -> i32:
        """Into the children's buffer. Returns how many of the other rows went left."""
        columns, sides = cython.address(self.finder.table.columns), self.finder.side_of_key
        column, shift = columns.ranks + columns.offsets[feature], columns.shifts[feature]
        divide_rows(self.rows_of(task), column, shift, sides, self.rows_of(left))
        others, out = self.others_of(task), self.others_of(left)
        n_left: i64 = 0
        last: i64 = task.n_others - 1
        for i in range(task.n_others):
            row = others[i]
            side: i64 = sides[key_at(column, shift, row)]
            out[n_left] = out[last] = row
            n_left += 1 - side
            last -= side
        return n_left

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def write_leaf(self, task: Pending) -> f64:
        step: f64 = task.value * self.unit
        if self.loss.kind != SQUARED:
            step = min(max(step, -LONGEST_STEP), LONGEST_STEP)
        step *= self.learning_rate
        node, pool = self.nodes + task.node, cython.address(self.pool)
        node.code, node.child, node.payload.value = 0, task.node, step
        if self.loss.n_margins > 1 and reserve(pool, 2):
            node.payload.span = Span(pool.size, 2)
            push(pool, self.margin)
            push(pool, step)
        self.counts[task.node] = count_of(task.sums)
        return step

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def make_leaf(self, task: Pending) -> i32:
        step, rows, others = self.write_leaf(task), self.rows_of(task), self.others_of(task)
        margins = self.loss.margins + self.margin * self.n_rows
        for i in range(rows.n):
            margins[rows.numbers[i]] += step
        for i in range(task.n_others):
            margins[others[i]] += step
        if self.is_weighted:
            weight: f64 = 0.0
            for i in range(rows.n):
                weight += self.row_weights[rows.numbers[i]]
            self.weights[task.node] = weight
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def finish_leaves(
        self, task: Pending, feature: i32, left: Pending, right: Pending
    ) -> cython.void:
        """Two leaves at once, without moving their rows."""
        steps = cython.declare(f64[2])
        steps[0], steps[1] = self.write_leaf(left), self.write_leaf(right)
        columns, sides = cython.address(self.finder.table.columns), self.finder.side_of_key
        column, shift = columns.ranks + columns.offsets[feature], columns.shifts[feature]
        rows, others = self.rows_of(task), self.others_of(task)
        margins = self.loss.margins + self.margin * self.n_rows
        add_steps(rows.numbers, rows.n, column, shift, sides, steps, margins)
        add_steps(others, task.n_others, column, shift, sides, steps, margins)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def keep_tree(self) -> cython.void:
        n, out = self.n_nodes, cython.address(self.finished)
        sizes = cython.declare(f64[2])
        sizes[0], sizes[1] = n, self.pool.size
        for index in range(n - 1, -1, -1):
            child = self.nodes[index].child
            if child != index:
                self.counts[index] = self.counts[child] + self.counts[child + 1]
                self.weights[index] = self.weights[child] + self.weights[child + 1]
        self.pool.exhausted |= not (
            append(cython.address(out.nodes), self.nodes, 2 * n)
            and append(cython.address(out.counts), self.counts, n)
            and append(cython.address(out.weights), self.weights, n if self.is_weighted else 0)
            and append(cython.address(out.pool), self.pool.items, self.pool.size)
            and append(cython.address(out.sizes), sizes, 2)
        )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def divide_rows(
    rows: Rows, column: cython.pointer[u8], shift: u8, sides: cython.pointer[u8], left: Rows
) -> cython.void:
    """The right child's rows follow the left's. No branch depends on the data."""
    next_left: i64 = 0
    next_right: i64 = left.n
    for i in range(rows.n):
        if i + AHEAD < rows.n:
            prefetch(column + rows.numbers[i + AHEAD])
        row = rows.numbers[i]
        side: i64 = sides[key_at(column, shift, row)]
        place: i64 = next_left + ((next_right - next_left) & -side)
        left.numbers[place], left.sums[place] = row, rows.sums[i]
        next_left += 1 - side
        next_right += side


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_steps(
    numbers: cython.pointer[i32],
    n: i64,
    column: cython.pointer[u8],
    shift: u8,
    sides: cython.pointer[u8],
    steps: cython.pointer[f64],
    margins: cython.pointer[f64],
) -> cython.void:
    for i in range(n):
        if i + AHEAD < n:
            prefetch(margins + numbers[i + AHEAD])
            prefetch(column + numbers[i + AHEAD])
        margins[numbers[i]] += steps[sides[key_at(column, shift, numbers[i])]]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def append(pool: cython.pointer[Pool], items: cython.p_void, n: i64) -> cython.bint:
    if not reserve(pool, n):
        return False
    if n:
        memcpy(pool.items + pool.size, items, n * cython.sizeof(f64))
    pool.size += n
    return True
