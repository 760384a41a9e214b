"""Count the leaves that rows share with training rows, and keep the nearest of those."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import i32, i64, ints, longs
from cython.cimports.forestcli.kernels.checks import indices, long_indices, require


def nearest_rows(
    leaves_by_row: np.ndarray, leaf_starts: np.ndarray, by_leaf: np.ndarray, n_training: i32, k: i32
) -> tuple[np.ndarray, np.ndarray]:
    """The k training rows that share most leaves with each row, and how many they share.

    by_leaf lists the training rows of each leaf in turn. Ties go to the earlier row, and places
    that no row fills have a count of 0.
    """
    n: i64 = leaves_by_row.shape[0]
    n_trees: i64 = leaves_by_row.shape[1]
    require(k > 0 and n_training > 0, "a row to find")
    leaves = indices(leaves_by_row, (n, n_trees), len(leaf_starts) - 1, "leaf")
    starts = long_indices(leaf_starts, len(leaf_starts), len(by_leaf) + 1, "start")
    members = indices(by_leaf, (len(by_leaf),), n_training, "training row")
    # A key is the count, then the row's number inverted, so that the larger key is the nearer.
    keys, work = np.zeros((n, k), np.int64), np.zeros((2, n_training + 1), np.int32)
    best, counts, met = longs(keys), ints(work[0]), ints(work[1])
    with cython.nogil:
        for row in range(n):
            n_met: i64 = 0
            for tree in range(n_trees):
                leaf = leaves[row * n_trees + tree]
                for at in range(starts[leaf], starts[leaf + 1]):
                    member = members[at]
                    met[n_met] = member
                    n_met += counts[member] == 0
                    counts[member] += 1
            for at in range(n_met):
                key: i64 = cython.cast(i64, counts[met[at]]) << 32 | (n_training - 1 - met[at])
                counts[met[at]] = 0
                place: i64 = k - 1
                if key > best[place]:
                    while place and key > best[place - 1]:
                        best[place] = best[place - 1]
                        place -= 1
                    best[place] = key
            best += k
    return n_training - 1 - (keys & 0xFFFFFFFF), keys >> 32
