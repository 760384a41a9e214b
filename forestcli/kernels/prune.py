# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Weakest-link complexities of a forest's nodes, and its predictions at many cp levels at once."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, octets, scratch
from cython.cimports.forestcli.kernels.route import is_split, n_outputs, route, tree_of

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
    heaps = cython.cast(cython.pointer[i32], scratch(owner, tree.size, 4))
    gains, kappa = doubles(gains_by_node), doubles(result)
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


def add_pruned_predictions(
    trees: object,
    index: i32,
    values_by_node: np.ndarray,
    first_levels: np.ndarray,
    table: np.ndarray,
    in_bag: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add one tree to totals[row, in_bag[row], level]. A node is split from its first level on."""
    tree = tree_of(trees, index)
    values, split_from, x = doubles(values_by_node), ints(first_levels), doubles(table)
    bagged, sums = octets(in_bag), doubles(totals)
    n: i64 = table.shape[0]
    width: i64 = table.shape[1]
    n_levels: i32 = totals.shape[2]
    outputs: i64 = n_outputs(cython.address(tree))
    with cython.nogil:
        for row in range(n):
            out = sums + (2 * row + bagged[row]) * n_levels * outputs
            node: i32 = 0
            for level in range(n_levels):
                while split_from[node] <= level:
                    node = tree.nodes[node].child + route(
                        cython.address(tree), node, x + row * width
                    )
                for output in range(outputs):
                    out[level * outputs + output] += values[node * outputs + output]
