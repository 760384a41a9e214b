"""Derive what forests do not store: the values of inner nodes, and the gains of splits."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    longs,
    octets,
    squared,
)
from cython.cimports.forestcli.kernels.checks import require, require_index, shaped, writable
from cython.cimports.forestcli.kernels.route import (
    Node,
    Tree,
    add_value,
    feature_of,
    is_split,
    n_outputs,
    tree_of,
    weight_of,
)
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fill_values(tree: cython.pointer[Tree], values: cython.pointer[f64]) -> cython.void:
    """Write each node's mean or class shares. Children come after their parent."""
    width: i64 = n_outputs(tree)
    memset(values, 0, tree.size * width * cython.sizeof(f64))
    for index in range(tree.size - 1, -1, -1):
        if tree.values != cython.NULL or not is_split(tree.nodes + index):
            add_value(tree, index, values + index * width)
            continue
        child = tree.nodes[index].child
        right_share = weight_of(tree, child + 1) / (
            weight_of(tree, child) + weight_of(tree, child + 1)
        )
        left = values + child * width
        for output in range(width):
            values[index * width + output] = left[output] + right_share * (
                left[width + output] - left[output]
            )


def node_values(trees: object, index: i32) -> np.ndarray:
    """One tree's values, as (nodes, outputs)."""
    tree = tree_of(trees, index)
    result = np.empty((tree.size, n_outputs(cython.address(tree))))
    values = doubles(result)
    with cython.nogil:
        fill_values(cython.address(tree), values)
    return result


def split_gains(trees: object, index: i32, values_by_node: np.ndarray) -> np.ndarray:
    """Each node's in-bag drop in squared error or Gini impurity; 0 at leaves."""
    tree = tree_of(trees, index)
    result = np.zeros(tree.size)
    width: i64 = n_outputs(cython.address(tree))
    gains, values = doubles(result), doubles(shaped(values_by_node, (tree.size, width)))
    with cython.nogil:
        for node in range(tree.size):
            if is_split(tree.nodes + node):
                child = tree.nodes[node].child
                distance: f64 = 0.0
                for output in range(width):
                    distance += squared(
                        values[child * width + output] - values[(child + 1) * width + output]
                    )
                left = weight_of(cython.address(tree), child)
                right = weight_of(cython.address(tree), child + 1)
                gains[node] = distance * left * right / (left + right)
    return result


def sum_upwards(trees: object, index: i32, amounts: np.ndarray) -> None:
    """Add each node's amount to all its ancestors."""
    tree = tree_of(trees, index)
    sums = doubles(writable(amounts, (tree.size,)))
    with cython.nogil:
        for node in range(tree.size - 1, -1, -1):
            if is_split(tree.nodes + node):
                sums[node] += sums[tree.nodes[node].child] + sums[tree.nodes[node].child + 1]


def node_depths(trees: object, index: i32) -> np.ndarray:
    tree = tree_of(trees, index)
    result = np.zeros(tree.size, np.int32)
    depths = ints(result)
    for node in range(tree.size):
        if is_split(tree.nodes + node):
            child = tree.nodes[node].child
            depths[child] = depths[child + 1] = depths[node] + 1
    return result


def reachable(tree_arrays: object, stays_split: np.ndarray) -> np.ndarray:
    """Which nodes of a single tree a row can reach if only these splits remain."""
    size: i32 = len(stays_split)
    require(size > 0, "a root")
    nodes = cython.cast(cython.pointer[Node], longs(shaped(tree_arrays.nodes, (size, 2))))
    result = np.zeros(size, bool)
    reached, open_ = octets(result), octets(shaped(stays_split, (size,)))
    reached[0] = True
    for node in range(size):
        if reached[node] and open_[node]:
            require_index(nodes[node].child, size - 1, "child")
            reached[nodes[node].child] = reached[nodes[node].child + 1] = True
    return result


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fill_parents(tree: cython.pointer[Tree], parents: cython.pointer[i32]) -> cython.void:
    for node in range(tree.size):
        if is_split(tree.nodes + node):
            parents[tree.nodes[node].child] = parents[tree.nodes[node].child + 1] = node


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def edge_above(
    tree: cython.pointer[Tree], parents: cython.pointer[i32], node: i32, feature: i32, other: i32
) -> i32:
    """The lowest node on this path whose parent splits on either feature; else the root."""
    while node:
        above = feature_of(tree.nodes + parents[node])
        if above == feature or above == other:
            break
        node = parents[node]
    return node
