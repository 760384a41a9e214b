"""Count where a table's values fall, for comparing a batch with the training rows."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, longs
from cython.cimports.forestcli.kernels.checks import shaped, writable

BINS = cython.declare(i32, 14)  # below the first of 12 edges, between them, above the last, missing


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def bin_of(x: f64, edges: cython.pointer[f64]) -> i32:
    # The first edge is the training minimum, which is itself in range.
    third: i32 = 4 * (cython.cast(i32, x > edges[4]) + cython.cast(i32, x > edges[8]))
    found: i32 = third + (x >= edges[0])
    for edge in range(1, 4):
        found += x > edges[third + edge]
    return found + (x != x) * (BINS - 1)


def add_to_bins(
    table: np.ndarray, edges_by_feature: np.ndarray, bins: np.ndarray, extremes: np.ndarray
) -> None:
    """Add to each feature's bins, and widen its (lowest, highest) extremes."""
    n: i64 = table.shape[0]
    width: i64 = table.shape[1]
    values = doubles(shaped(table, (n, width)))
    edges = doubles(shaped(edges_by_feature, (width, BINS - 2)))
    counts, ends = longs(writable(bins, (width, BINS))), doubles(writable(extremes, (width, 2)))
    with cython.nogil:
        for row in range(n):
            for feature in range(width):
                x = values[row * width + feature]
                counts[feature * BINS + bin_of(x, edges + feature * (BINS - 2))] += 1
                if x < ends[2 * feature]:
                    ends[2 * feature] = x
                if x > ends[2 * feature + 1]:
                    ends[2 * feature + 1] = x
