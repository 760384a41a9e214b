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
    tree: cython.pointer[Tree],
    table: cython.pointer[f64],
    width: i64,
    chosen: cython.pointer[i32],
    n: i64,
    gaps: cython.bint,
    ends: cython.pointer[i32],
) -> cython.void:
    """Find where up to LANES rows end: the first of the table, or those that chosen lists."""
    lanes = cython.declare(Lane[LANES])
    for lane in range(n):
        lanes[lane] = Lane(
            table + width * (lane if chosen == cython.NULL else chosen[lane]), 0, lane
        )
    descend_lanes(tree, lanes, n, gaps, ends)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def group_end(forest: cython.pointer[Forest], first: i32) -> i32:
    """Small trees are taken several at a time, so that rows are fetched once for all of them."""
    last = first + 1
    while last < forest.n_trees and forest.starts[last + 1] - forest.starts[first] <= CACHED_NODES:
        last += 1
    return last


def add_predictions(trees: object, table: np.ndarray, totals: np.ndarray) -> None:
    """Add each tree's value to each row's totals, in tree order."""
    forest = forest_of(trees)
    x, sums = doubles(table), doubles(totals)
    n: i64 = table.shape[0]
    width: i64 = table.shape[1]
    ends = cython.declare(i32[LANES])
    first: i32 = 0
    with cython.nogil:
        # In a wide table, looking for gaps would cost more than allowing for them.
        gaps: cython.bint = width > forest.n_trees or any_missing(x, n * width)
        while first < forest.n_trees:
            last = group_end(cython.address(forest), first)
            start: i64 = 0
            while start < n:
                count: i64 = min(LANES, n - start)
                for index in range(first, last):
                    tree = tree_at(cython.address(forest), index)
                    walk(
                        cython.address(tree),
                        x + start * width,
                        width,
                        cython.NULL,
                        count,
                        gaps,
                        ends,
                    )
                    for lane in range(count):
                        add_value(
                            cython.address(tree),
                            ends[lane],
                            sums + (start + lane) * n_outputs(cython.address(tree)),
                        )
                start += LANES
            first = last


def final_nodes(
    trees: object, index: i32, table: np.ndarray, rows: np.ndarray, gaps: cython.bint
) -> np.ndarray:
    """The node of one tree where each listed row ends. gaps may be False if no value is missing."""
    tree = tree_of(trees, index)
    result = np.empty(len(rows), np.int32)
    x, chosen, ends = doubles(table), ints(rows), ints(result)
    n: i64 = len(rows)
    width: i64 = table.shape[1]
    start: i64 = 0
    with cython.nogil:
        while start < n:
            walk(
                cython.address(tree),
                x,
                width,
                chosen + start,
                min(LANES, n - start),
                gaps,
                ends + start,
            )
            start += LANES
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
