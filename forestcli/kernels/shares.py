"""The values and gains of kernels/values.py, to the bit, at a cost that many classes do not raise.

Most nodes hold only a few of the classes, so only those are listed.
"""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    new_doubles,
    new_ints,
    scratch,
    squared,
)
from cython.cimports.forestcli.kernels.route import Tree, is_split, tree_of, weight_of
from cython.cimports.forestcli.kernels.shares import Shares
from cython.cimports.libc.string import memcpy

FEWEST_CLASSES = cython.declare(i32, 16)  # below this, whole rows of shares are quicker


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def are_sparse(tree: cython.pointer[Tree]) -> cython.bint:
    return tree.n_classes >= FEWEST_CLASSES and tree.values == cython.NULL


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def make_room(tree: cython.pointer[Tree], shares: cython.pointer[Shares]) -> i64:
    """Give each node room for the most classes that it could hold. Returns the total."""
    total: i64 = 0
    for node in range(tree.size - 1, -1, -1):
        if is_split(tree.nodes + node):
            below = shares.lengths + tree.nodes[node].child
            shares.lengths[node] = min(below[0] + below[1], tree.n_classes)
        else:
            shares.lengths[node] = max(tree.nodes[node].payload.span.length // 2, 1)
        shares.starts[node] = total
        total += shares.lengths[node]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fill_leaf(tree: cython.pointer[Tree], node: i32, shares: cython.pointer[Shares]) -> cython.void:
    """An insertion sort. A class that a file lists twice is added up, as in prediction."""
    span = tree.nodes[node].payload.span
    labels, values = shares.labels + shares.starts[node], shares.values + shares.starts[node]
    if span.length == 0:
        labels[0], values[0] = span.start, 1
        return
    n: i32 = 0
    for item in range(span.start, span.start + span.length, 2):
        label: i32 = cython.cast(i32, tree.pool[item])
        place: i32 = 0
        while place < n and labels[place] < label:
            place += 1
        if place == n or labels[place] != label:
            for later in range(n, place, -1):
                labels[later], values[later] = labels[later - 1], values[later - 1]
            labels[place], values[place] = label, 0
            n += 1
        values[place] += tree.pool[item + 1]
    shares.lengths[node] = n


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fill_split(
    tree: cython.pointer[Tree], node: i32, shares: cython.pointer[Shares]
) -> cython.void:
    """Merge the lists of its children."""
    child = tree.nodes[node].child
    left_weight, right_weight = weight_of(tree, child), weight_of(tree, child + 1)
    right_share = right_weight / (left_weight + right_weight)
    left: i64 = shares.starts[child]
    right: i64 = shares.starts[child + 1]
    end: i64 = shares.starts[node]
    left_end, right_end = left + shares.lengths[child], right + shares.lengths[child + 1]
    distance: f64 = 0.0
    while left < left_end or right < right_end:
        left_label: i32 = shares.labels[left] if left < left_end else tree.n_classes
        right_label: i32 = shares.labels[right] if right < right_end else tree.n_classes
        left_value: f64 = shares.values[left] if left_label <= right_label else 0.0
        right_value: f64 = shares.values[right] if right_label <= left_label else 0.0
        shares.labels[end] = min(left_label, right_label)
        shares.values[end] = left_value + right_share * (right_value - left_value)
        distance += squared(left_value - right_value)
        left += left_label <= right_label
        right += right_label <= left_label
        end += 1
    shares.lengths[node] = end - shares.starts[node]
    shares.gains[node] = distance * left_weight * right_weight / (left_weight + right_weight)


@cython.cfunc
@cython.exceptval(check=True)
def shares_of(tree: cython.pointer[Tree], owner: list) -> Shares:
    """Only if are_sparse(tree)."""
    shares = cython.declare(Shares)
    shares.starts = cython.cast(cython.pointer[i64], scratch(owner, tree.size, cython.sizeof(i64)))
    shares.lengths, shares.gains = new_ints(owner, tree.size), new_doubles(owner, tree.size)
    total = make_room(tree, cython.address(shares))
    shares.labels, shares.values = new_ints(owner, total), new_doubles(owner, total)
    with cython.nogil:
        for node in range(tree.size - 1, -1, -1):
            if is_split(tree.nodes + node):
                fill_split(tree, node, cython.address(shares))
            else:
                fill_leaf(tree, node, cython.address(shares))
    return shares


def sparse_gains(trees: object, index: i32) -> np.ndarray | None:
    """Those of split_gains, or None if that is the way to get them."""
    tree = tree_of(trees, index)
    if not are_sparse(cython.address(tree)):
        return None
    owner: list = []
    shares, gains = shares_of(cython.address(tree), owner), np.empty(tree.size)
    memcpy(doubles(gains), shares.gains, tree.size * cython.sizeof(f64))
    return gains


def listed_shares(trees: object, index: i32) -> tuple | None:
    """The nodes, classes and shares that node_values would hold among its zeros, in its order.

    None if node_values is the way to get them.
    """
    tree = tree_of(trees, index)
    if not are_sparse(cython.address(tree)):
        return None
    owner: list = []
    shares, lengths = shares_of(cython.address(tree), owner), np.empty(tree.size, np.int32)
    memcpy(ints(lengths), shares.lengths, tree.size * cython.sizeof(i32))
    nodes = np.repeat(np.arange(tree.size), lengths)
    labels, values = np.empty(len(nodes), np.int32), np.empty(len(nodes))
    next_label: cython.pointer[i32] = ints(labels)
    next_value: cython.pointer[f64] = doubles(values)
    for node in range(tree.size):
        start, length = shares.starts[node], shares.lengths[node]
        memcpy(next_label, shares.labels + start, length * cython.sizeof(i32))
        memcpy(next_value, shares.values + start, length * cython.sizeof(f64))
        next_label += length
        next_value += length
    return nodes, labels, values
