# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Send rows down trees."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, octets, u32
from cython.cimports.forestcli.kernels.route import (
    LANES,
    Tree,
    add_value,
    descend_lanes,
    forest_of,
    n_outputs,
    tree_at,
    tree_of,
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
    tree: cython.pointer[Tree],
    table: cython.pointer[f64],
    width: i64,
    chosen: cython.pointer[i32],
    n: i64,
    gaps: cython.bint,
    at: cython.pointer[u32],
) -> cython.void:
    """Where the first min(n, LANES) rows end: those of the table, or those that chosen lists."""
    rows = cython.declare(cython.pointer[f64][LANES])
    for lane in range(LANES):
        row: i64 = min(lane, n - 1)
        rows[lane] = table + width * (row if chosen == cython.NULL else chosen[row])
        at[lane] = 0
    descend_lanes(tree, rows, at, gaps)


def add_predictions(
    trees: object, first: i32, last: i32, table: np.ndarray, totals: np.ndarray
) -> None:
    """Add the values of trees first to last - 1 to each row's totals, in tree order."""
    forest = forest_of(trees)
    x, sums = doubles(table), doubles(totals)
    n: i64 = table.shape[0]
    width: i64 = table.shape[1]
    at = cython.declare(u32[LANES])
    with cython.nogil:
        gaps = any_missing(x, n * width)
        for index in range(first, last):
            tree = tree_at(cython.address(forest), index)
            start: i64 = 0
            while start < n:
                walk(
                    cython.address(tree), x + start * width, width, cython.NULL, n - start, gaps, at
                )
                for lane in range(min(LANES, n - start)):
                    add_value(
                        cython.address(tree),
                        at[lane],
                        sums + (start + lane) * n_outputs(cython.address(tree)),
                    )
                start += LANES


def final_nodes(
    trees: object, index: i32, table: np.ndarray, rows: np.ndarray, gaps: cython.bint
) -> np.ndarray:
    """The node of one tree where each listed row ends. gaps may be False if no value is missing."""
    tree = tree_of(trees, index)
    result = np.empty(len(rows), np.int32)
    x, chosen, ends = doubles(table), ints(rows), ints(result)
    n: i64 = len(rows)
    width: i64 = table.shape[1]
    at = cython.declare(u32[LANES])
    start: i64 = 0
    with cython.nogil:
        while start < n:
            walk(cython.address(tree), x, width, chosen + start, n - start, gaps, at)
            for lane in range(min(LANES, n - start)):
                ends[start + lane] = at[lane]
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
