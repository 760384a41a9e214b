# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Count where a table's values fall, for comparing a batch with the training rows."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i64, longs
from cython.cimports.libc.math import INFINITY, nextafter

EDGES = cython.declare(i64, 12)
BINS = cython.declare(i64, 14)  # below the first edge, between the edges, above the last, missing
ROWS_PER_PASS = cython.declare(i64, 128)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_column(
    values: cython.pointer[f64],
    stride: i64,
    n: i64,
    edges: cython.pointer[f64],
    bins: cython.pointer[i64],
    extremes: cython.pointer[f64],
) -> cython.void:
    """Counting the values above every edge needs no search, and vectorises."""
    above = cython.declare(f64[12])
    limits = cython.declare(f64[12])
    for edge in range(12):
        above[edge], limits[edge] = 0, edges[edge]
    limits[0] = nextafter(edges[0], -INFINITY)  # the training minimum is itself in range
    low, high = extremes[0], extremes[1]
    present: i64 = 0
    for row in range(n):
        x = values[row * stride]
        for edge in range(12):
            above[edge] += 1.0 if x > limits[edge] else 0.0
        present += x == x
        low, high = min(low, x), max(high, x)
    extremes[0], extremes[1] = low, high
    bins[BINS - 1] += n - present
    for edge in range(EDGES):
        bins[edge] += present - cython.cast(i64, above[edge])
        present = cython.cast(i64, above[edge])
    bins[EDGES] += present


def add_to_bins(
    table: np.ndarray, edges_by_feature: np.ndarray, bins: np.ndarray, extremes: np.ndarray
) -> None:
    """Add to each feature's bins, and widen its (lowest, highest) extremes."""
    values, edges = doubles(table), doubles(edges_by_feature)
    counts, ends = longs(bins), doubles(extremes)
    rows_left: i64 = table.shape[0]
    width: i64 = table.shape[1]
    with cython.nogil:
        while rows_left:
            n = min(rows_left, ROWS_PER_PASS)
            for i in range(width):
                add_column(values + i, width, n, edges + i * EDGES, counts + i * BINS, ends + 2 * i)
            values += n * width
            rows_left -= n
