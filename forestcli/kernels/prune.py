"""Weakest-link complexities of a forest's nodes, and its predictions at many cp levels at once."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    new_ints,
    octets,
    scratch,
    u8,
)
from cython.cimports.forestcli.kernels.checks import indices, shaped, writable
from cython.cimports.forestcli.kernels.route import Tree, is_split, n_outputs, tree_of
from cython.cimports.forestcli.kernels.shares import Shares, are_sparse, share_of, shares_of
from cython.cimports.forestcli.kernels.values import fill_values

# A split, with the splits below it that would be pruned at the same time. Groups form skew heaps.
Group = cython.struct(gain=f64, splits=f64, left=i32, right=i32)
EMPTY = cython.declare(i32, -1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def strength(group: cython.pointer[Group]) -> f64:
    return group.gain / group.splits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def merge(groups: cython.pointer[Group], first: i32, second: i32) -> i32:
    """Join two heaps, the strongest group on top."""
    top: i32 = EMPTY
    link: cython.pointer[i32] = cython.address(top)
    while first != EMPTY and second != EMPTY:
        if strength(groups + second) > strength(groups + first):
            first, second = second, first
        link[0] = first
        group = groups + first
        first, group.right = group.right, group.left
        link = cython.address(group.left)
    link[0] = second if first == EMPTY else first
    return top


def complexities(trees: object, index: i32, gains_by_node: np.ndarray) -> np.ndarray:
    """The gain per split at which each node is pruned to a leaf; 0 at leaves."""
    tree = tree_of(trees, index)
    result = np.zeros(tree.size)
    owner: list = []
    groups = cython.cast(cython.pointer[Group], scratch(owner, tree.size, cython.sizeof(Group)))
    heaps = new_ints(owner, tree.size)
    gains, kappa = doubles(shaped(gains_by_node, (tree.size,))), doubles(result)
    with cython.nogil:
        for node in range(tree.size - 1, -1, -1):
            heaps[node] = EMPTY
            if is_split(tree.nodes + node):
                groups[node] = Group(gains[node], 1, EMPTY, EMPTY)
                child = tree.nodes[node].child
                below = merge(groups, heaps[child], heaps[child + 1])
                # A stronger group below cannot outlast this split, so holds it up instead.
                while below != EMPTY and strength(groups + below) > strength(groups + node):
                    groups[node].gain += groups[below].gain
                    groups[node].splits += groups[below].splits
                    below = merge(groups, groups[below].left, groups[below].right)
                kappa[node] = strength(groups + node)
                heaps[node] = merge(groups, node, below)
        for node in range(tree.size):
            if is_split(tree.nodes + node):
                child = tree.nodes[node].child
                kappa[child], kappa[child + 1] = (
                    min(kappa[child], kappa[node]),
                    min(kappa[child + 1], kappa[node]),
                )
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fill_stops(
    tree: cython.pointer[Tree],
    split_from: cython.pointer[u8],
    n_levels: i64,
    stops: cython.pointer[i32],
) -> cython.void:
    """For each node and level, where a row on its way to that node would stop."""
    for level in range(n_levels):
        stops[level] = 0
    for node in range(tree.size):
        if is_split(tree.nodes + node):
            child, first, own = tree.nodes[node].child, split_from[node], stops + node * n_levels
            left = stops + child * n_levels
            for level in range(n_levels):
                left[level] = own[level] if level < first else child
                left[n_levels + level] = own[level] if level < first else child + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_stops(
    stops: cython.pointer[i32],
    n_levels: i64,
    values: cython.pointer[f64],
    outputs: i64,
    sums: cython.pointer[f64],
) -> cython.void:
    for level in range(n_levels):
        value = values + stops[level] * outputs
        for output in range(outputs):
            sums[level * outputs + output] += value[output]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_sparse_stops(
    stops: cython.pointer[i32],
    n_levels: i64,
    shares: cython.pointer[Shares],
    root: cython.pointer[f64],
    outputs: i64,
    sums: cython.pointer[f64],
) -> cython.void:
    """The root has nearly every class, so it is quicker to add its whole row of shares."""
    for level in range(n_levels):
        if stops[level] == 0:
            add_stops(stops + level, 1, root, outputs, sums + level * outputs)
            continue
        start = shares.starts[stops[level]]
        for item in range(start, start + shares.lengths[stops[level]]):
            sums[level * outputs + shares.labels[item]] += shares.values[item]


def add_pruned_predictions(
    single: object,
    first_levels: np.ndarray,
    leaves: np.ndarray,
    in_bag: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add one tree to totals[row, in_bag[row], level]. A node is split from its first level on."""
    tree = tree_of(single, 0)
    n: i64 = len(leaves)
    n_levels: i64 = totals.shape[2]
    outputs: i64 = n_outputs(cython.address(tree))
    owner: list = []
    shares = cython.declare(Shares)
    is_sparse = are_sparse(cython.address(tree))
    if is_sparse:
        shares = shares_of(cython.address(tree), owner)
    all_values = np.empty((1 if is_sparse else tree.size, outputs))
    all_stops = np.empty((tree.size, n_levels), np.int32)
    values, stops = doubles(all_values), ints(all_stops)
    split_from = octets(shaped(first_levels, (tree.size,)))
    ends, bagged = indices(leaves, (n,), tree.size, "node"), octets(shaped(in_bag, (n,)))
    sums = doubles(writable(totals, (n, 2, n_levels, outputs)))
    with cython.nogil:
        if is_sparse:
            for label in range(outputs):
                values[label] = share_of(cython.address(shares), 0, label)
        else:
            fill_values(cython.address(tree), values)
        fill_stops(cython.address(tree), split_from, n_levels, stops)
        for row in range(n):
            own_stops = stops + ends[row] * n_levels
            own_sums: cython.pointer[f64] = (
                sums + (2 * row + (bagged[row] != 0)) * n_levels * outputs
            )
            if is_sparse:
                add_sparse_stops(
                    own_stops, n_levels, cython.address(shares), values, outputs, own_sums
                )
            elif outputs == 1:  # as a constant, which spares regression the inner loop
                add_stops(own_stops, n_levels, values, 1, own_sums)
            else:
                add_stops(own_stops, n_levels, values, outputs, own_sums)
