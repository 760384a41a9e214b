# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Send rows down trees."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, octets
from cython.cimports.forestcli.kernels.route import (
    LANES,
    Forest,
    Lane,
    Tree,
    add_value,
    descend_lanes,
    forest_of,
    n_outputs,
    tree_at,
    tree_of,
)

CACHED_NODES = cython.declare(i64, 20_000)
MOST_GROUPED = cython.declare(i32, 16)
COUNTS_OF_VOTES = cython.declare(i32, 32)
# The chosen rows of a table. gaps says whether any of their values may be missing.
Rows = cython.struct(
    table=cython.pointer[f64], width=i64, chosen=cython.pointer[i32], n=i64, gaps=cython.bint
)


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
def walk(
    tree: cython.pointer[Tree], rows: cython.pointer[Rows], start: i64, ends: cython.pointer[i32]
) -> i64:
    """Find where the next few rows from start end. Returns how many they are."""
    lanes = cython.declare(Lane[LANES])
    count: i64 = min(LANES, rows.n - start)
    for lane in range(count):
        lanes[lane] = Lane(rows.table + rows.width * rows.chosen[start + lane], 0, lane)
    descend_lanes(tree, lanes, count, rows.gaps, ends)
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def group_end(forest: cython.pointer[Forest], first: i32) -> i32:
    """Small trees are taken several at a time, so that rows are fetched once for all of them."""
    last, limit = first + 1, min(first + MOST_GROUPED, forest.n_trees)
    while last < limit and forest.starts[last + 1] - forest.starts[first] <= CACHED_NODES:
        last += 1
    return last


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
def is_open(
    votes: cython.pointer[f64], stakes: cython.pointer[f64], n_classes: i64, votes_left: f64
) -> cython.bint:
    """Whether a second class could still draw level with the leader."""
    lead: f64 = 0.0
    for label in range(n_classes):
        lead = max(lead, votes[label] * stakes[label])
    rivals: i32 = 0
    for label in range(n_classes):
        rivals += (votes[label] + votes_left) * stakes[label] >= lead * (1 - 1e-9)
    return rivals > 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def keep_open_rows(
    rows: cython.pointer[Rows],
    sums: cython.pointer[f64],
    stakes: cython.pointer[f64],
    n_classes: i64,
    votes_left: f64,
) -> cython.void:
    kept: i64 = 0
    for i in range(rows.n):
        row = rows.chosen[kept] = rows.chosen[i]
        kept += is_open(sums + row * n_classes, stakes, n_classes, votes_left)
    rows.n = kept


def summed_values(trees: object, table: np.ndarray, class_stakes: np.ndarray | None) -> np.ndarray:
    """The trees' values for each row, added in tree order.

    With stakes, a row's sums stop once it is certain which is the largest when times its stake.
    """
    forest = forest_of(trees)
    totals = np.zeros((len(table), trees.n_outputs))
    every_row = np.arange(len(table), dtype=np.int32)
    rows = Rows(doubles(table), table.shape[1], ints(every_row), len(table), True)
    sums, stakes = doubles(totals), doubles(class_stakes)
    done: i32 = 0
    next_count: i32 = forest.n_trees // 2 + 1
    with cython.nogil:
        # In a wide table, looking for gaps would cost more than allowing for them.
        rows.gaps = rows.width > forest.n_trees or any_missing(rows.table, rows.n * rows.width)
        while done < forest.n_trees and rows.n:
            last = group_end(cython.address(forest), done)
            add_group(cython.address(forest), done, last, cython.address(rows), sums)
            done = last
            if stakes != cython.NULL and done >= next_count:
                keep_open_rows(
                    cython.address(rows), sums, stakes, forest.all.n_classes, forest.n_trees - done
                )
                next_count = done + forest.n_trees // COUNTS_OF_VOTES
    return totals


def final_nodes(
    trees: object, index: i32, table: np.ndarray, chosen: np.ndarray, gaps: cython.bint
) -> np.ndarray:
    """The node of one tree where each chosen row ends. gaps may be False if no value is missing."""
    tree = tree_of(trees, index)
    result = np.empty(len(chosen), np.int32)
    rows, ends = Rows(doubles(table), table.shape[1], ints(chosen), len(chosen), gaps), ints(result)
    start: i64 = 0
    with cython.nogil:
        while start < rows.n:
            start += walk(cython.address(tree), cython.address(rows), start, ends + start)
    return result


def out_of_bag_rows(packed_bag: np.ndarray, n_rows: i32) -> np.ndarray:
    """The rows whose bit is clear; the first row is the lowest bit."""
    result = np.empty(n_rows + 1, np.int32)
    bits, rows = octets(packed_bag), ints(result)
    n: i32 = 0
    with cython.nogil:
        for row in range(n_rows):
            rows[n] = row
            n += 1 - ((bits[row >> 3] >> (row & 7)) & 1)
    return result[:n]
