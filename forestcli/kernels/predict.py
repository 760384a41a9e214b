"""Send rows down trees."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.bits import bit_length, lowest_bit
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, octets, u32, u64
from cython.cimports.forestcli.kernels.cache import prefetch
from cython.cimports.forestcli.kernels.checks import indices, optional, require, shaped
from cython.cimports.forestcli.kernels.route import (
    LANES,
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    Forest,
    Lane,
    Node,
    Tree,
    add_value,
    descend,
    feature_of,
    forest_of,
    forest_side,
    n_outputs,
    rows_for,
    tree_at,
    tree_of,
    walk_lanes,
)
from cython.cimports.forestcli.kernels.votes import group_end, is_open

CACHED_NODES = cython.declare(i64, 20_000)
CACHED_COLUMNS = cython.declare(i64, 1_000)  # in wider rows, each step waits for memory
COUNTS_OF_VOTES = cython.declare(i32, 32)
# The chosen rows of a table. gaps says whether any of their values may be missing.
Rows = cython.struct(
    table=cython.pointer[f64],
    row_stride=i64,
    column_stride=i64,
    chosen=cython.pointer[i32],
    n=i64,
    gaps=cython.bint,
)
Pace = cython.struct(steps=i32, gaps=cython.bint, column_stride=i64, is_scattered=cython.bint)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def any_missing(values: cython.pointer[f64], n: i64) -> cython.bint:
    missing: i32 = 0
    for i in range(n):
        missing |= values[i] != values[i]
    return missing


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step(
    tree: cython.pointer[Tree], lanes: cython.pointer[Lane], n: i64, possible: u32, stride: i64
) -> cython.void:
    """Without branches: rows at level lists are only marked, and take their step afterwards."""
    nodes = tree.nodes
    was_at = cython.declare(cython.pointer[Node][LANES])
    listed: u64 = 0
    for i in range(n):
        node = nodes + lanes[i].node
        x = lanes[i].row[feature_of(node) * stride]
        lanes[i].node = node.child + forest_side(node, cython.NULL, x, possible & ~LEVEL_LIST)
        if possible & LEVEL_LIST:
            was_at[i], listed = node, 2 * listed + ((node.code // LEVEL_LIST) & 1)
    while listed:
        i = n - 1 - lowest_bit(listed)
        node, listed = was_at[i], listed & (listed - 1)
        x = lanes[i].row[feature_of(node) * stride]
        lanes[i].node = node.child + forest_side(node, tree.pool, x, LEVEL_LIST)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def take_steps(
    tree: cython.pointer[Tree], lanes: cython.pointer[Lane], n: i64, pace: Pace, levels: u32
) -> cython.void:
    for _ in range(pace.steps):
        if pace.is_scattered:
            for i in range(n):
                prefetch(lanes[i].row + feature_of(tree.nodes + lanes[i].node) * pace.column_stride)
            step(tree, lanes, n, levels | MISSING_RIGHT, pace.column_stride)
        elif pace.gaps:
            step(tree, lanes, n, levels | MISSING_RIGHT, 1)
        else:
            step(tree, lanes, n, levels, 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def advance(
    tree: cython.pointer[Tree], lanes: cython.pointer[Lane], n: i64, job: cython.p_void
) -> cython.void:
    pace = cython.cast(cython.pointer[Pace], job)
    if tree.flags & LEVEL_LIST:
        take_steps(tree, lanes, n, pace[0], LEVEL_MASK | LEVEL_LIST)
    elif tree.flags & LEVEL_MASK:
        take_steps(tree, lanes, n, pace[0], LEVEL_MASK)
    else:
        take_steps(tree, lanes, n, pace[0], 0)
    pace.steps = 3


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk(
    tree: cython.pointer[Tree], rows: cython.pointer[Rows], start: i64, ends: cython.pointer[i32]
) -> i64:
    """Find where the next few rows from start end. Returns how many they are."""
    lanes = cython.declare(Lane[LANES])
    count: i64 = min(LANES, rows.n - start)
    for lane in range(count):
        lanes[lane] = Lane(rows.table + rows.row_stride * rows.chosen[start + lane], 0, lane)
    if tree.fallback != cython.NULL:
        for lane in range(count):
            ends[lane] = descend(tree, 0, lanes[lane].row)
    else:
        # Few rows finish above the depth of a balanced tree.
        is_scattered: cython.bint = rows.column_stride != 1 or rows.row_stride > CACHED_COLUMNS
        pace = Pace(bit_length(tree.size // 3), rows.gaps, rows.column_stride, is_scattered)
        walk_lanes(tree, lanes, count, advance, cython.address(pace), ends)
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_group(
    forest: cython.pointer[Forest],
    first: i32,
    last: i32,
    rows: cython.pointer[Rows],
    sums: cython.pointer[f64],
) -> cython.void:
    ends = cython.declare(i32[LANES])
    width: i64 = n_outputs(cython.address(forest.all))
    start: i64 = 0
    while start < rows.n:
        for index in range(first, last):
            tree = tree_at(forest, index)
            for lane in range(walk(cython.address(tree), rows, start, ends)):
                add_value(
                    cython.address(tree), ends[lane], sums + rows.chosen[start + lane] * width
                )
        start += LANES


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def keep_open_rows(
    rows: cython.pointer[Rows],
    sums: cython.pointer[f64],
    class_weights: cython.pointer[f64],
    n_classes: i64,
    votes_left: f64,
) -> cython.void:
    kept: i64 = 0
    for i in range(rows.n):
        row = rows.chosen[kept] = rows.chosen[i]
        kept += is_open(sums + row * n_classes, class_weights, n_classes, votes_left)
    rows.n = kept


def summed_values(
    trees: object, table: np.ndarray, start: i32, stop: i32, weights: np.ndarray | None
) -> np.ndarray:
    """The trees' values for a run of rows, added in tree order. The table may be column-major.

    With class weights, a row's sums stop once it is certain which is the largest when weighted.
    """
    forest = forest_of(trees)
    require(0 <= start <= stop <= len(table), "a run of the table's rows")
    totals = np.zeros((stop - start, n_outputs(cython.address(forest.all))))
    every_row = np.arange(stop - start, dtype=np.int32)
    width: i64 = table.shape[1]
    rows = Rows(cython.NULL, width, 1, ints(every_row), stop - start, True)
    if table.flags.c_contiguous or forest.all.fallback != cython.NULL:
        rows.table = rows_for(cython.address(forest.all), table[start:stop])
        # In a wide table, looking for gaps would cost more than allowing for them.
        with cython.nogil:
            rows.gaps = width > forest.n_trees or any_missing(rows.table, rows.n * width)
    else:
        require(table.ndim == 2 and width >= forest.all.n_columns, "every column that trees read")
        rows.table, rows.row_stride, rows.column_stride = doubles(table.T) + start, 1, len(table)
    sums, class_weights = doubles(totals), doubles(optional(weights, (forest.all.n_classes,)))
    done: i32 = 0
    next_count: i32 = forest.n_trees // 2 + 1
    with cython.nogil:
        while done < forest.n_trees and rows.n:
            last = group_end(cython.address(forest), done, CACHED_NODES)
            add_group(cython.address(forest), done, last, cython.address(rows), sums)
            done = last
            if class_weights != cython.NULL and done >= next_count:
                keep_open_rows(
                    cython.address(rows),
                    sums,
                    class_weights,
                    forest.all.n_classes,
                    forest.n_trees - done,
                )
                next_count = done + forest.n_trees // COUNTS_OF_VOTES
    return totals


def final_nodes(
    trees: object, index: i32, table: np.ndarray, chosen: np.ndarray, gaps: cython.bint
) -> np.ndarray:
    """The node of one tree where each chosen row ends. gaps may be False if no value is missing."""
    tree = tree_of(trees, index)
    result = np.empty(len(chosen), np.int32)
    values, ends = rows_for(cython.address(tree), table), ints(result)
    numbers = indices(chosen, result.shape, len(table), "row")
    rows = Rows(values, table.shape[1], 1, numbers, len(chosen), gaps)
    start: i64 = 0
    with cython.nogil:
        while start < rows.n:
            start += walk(cython.address(tree), cython.address(rows), start, ends + start)
    return result


def out_of_bag_rows(packed_bag: np.ndarray, n_rows: i32) -> np.ndarray:
    """The rows whose bit is clear; the first row is the lowest bit."""
    require(0 <= n_rows < 1 << 30, "a count of rows")
    bits = octets(shaped(packed_bag, ((n_rows + 7) // 8,)))
    result = np.empty(n_rows + 1, np.int32)
    rows = ints(result)
    n: i32 = 0
    with cython.nogil:
        for row in range(n_rows):
            rows[n] = row
            n += 1 - ((bits[row >> 3] >> (row & 7)) & 1)
    return result[:n]
