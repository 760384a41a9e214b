"""Count the leaves that rows share with training rows, and keep the nearest of those."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import i32, i64, ints, longs, octets, u8
from cython.cimports.forestcli.kernels.checks import indices, long_indices, require, shaped

SPAN = cython.declare(i32, 128)  # training rows whose counts stay in registers


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def offer(best: cython.pointer[i64], k: i32, count: i64, inverted_row: i64) -> cython.void:
    """A key is the count, then the row's number inverted, so that the larger key is the nearer."""
    key: i64 = count << 32 | inverted_row
    place: i64 = k - 1
    if key > best[place]:
        while place and key > best[place - 1]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = key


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
                offer(best, k, counts[met[at]], n_training - 1 - met[at])
                counts[met[at]] = 0
            best += k
    return n_training - 1 - (keys & 0xFFFFFFFF), keys >> 32


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_span(
    own: cython.pointer[u8], theirs: cython.pointer[u8], n_trees: i64, totals: cython.pointer[i32]
) -> i32:
    """The leaves that one row shares with each row of a span. Returns the most."""
    counts = cython.declare(u8[128])
    for i in range(128):
        totals[i] = 0
    first: i64 = 0
    while first < n_trees:
        for i in range(128):
            counts[i] = 0
        for tree in range(first, min(first + 255, n_trees)):
            leaf = own[tree]
            for i in range(128):
                counts[i] += theirs[128 * tree + i] == leaf
        for i in range(128):
            totals[i] += counts[i]
        first += 255
    most: i32 = 0
    for i in range(128):
        most = max(most, totals[i])
    return most


def nearest_by_comparing(
    leaves_by_row: np.ndarray, training_leaves: np.ndarray, n_training: i32, k: i32
) -> tuple[np.ndarray, np.ndarray]:
    """As nearest_rows, and quicker where leaves are large, because bytes compare many at a time.

    training_leaves is (spans, trees, 128), where a span is that many training rows.
    """
    n: i64 = leaves_by_row.shape[0]
    n_trees: i64 = leaves_by_row.shape[1]
    require(k > 0 and n_training > 0, "a row to find")
    n_spans: i64 = (n_training - 1) // SPAN + 1
    own = octets(shaped(leaves_by_row, (n, n_trees)))
    theirs = octets(shaped(training_leaves, (n_spans, n_trees, SPAN)))
    keys = np.zeros((n, k), np.int64)
    totals = cython.declare(i32[128])
    all_best = longs(keys)
    with cython.nogil:
        for span in range(n_spans):
            first: i64 = span * SPAN
            for row in range(n):
                best = all_best + row * k
                most = count_span(own + row * n_trees, theirs + first * n_trees, n_trees, totals)
                if most > best[k - 1] >> 32:
                    for i in range(min(SPAN, n_training - first)):
                        offer(best, k, totals[i], n_training - 1 - first - i)
    return n_training - 1 - (keys & 0xFFFFFFFF), keys >> 32
