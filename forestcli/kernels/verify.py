# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Check loaded nodes, so that no file can send a kernel outside its arrays."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, ints, longs, scratch, u8
from cython.cimports.forestcli.kernels.route import (
    LEVEL_LIST,
    LEVEL_MASK,
    LIST_AS_BITS,
    Node,
    Tree,
    feature_of,
    forest_of,
    is_split,
    tree_at,
)
from cython.cimports.libc.string import memset

Bounds = cython.struct(n_levels=cython.pointer[i32], n_features=i32, pool_size=i64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def span_fits(node: cython.pointer[Node], bounds: cython.pointer[Bounds]) -> cython.bint:
    span = node.payload.span
    return (
        span.start >= 0
        and span.length >= 0
        and cython.cast(i64, span.start) + span.length <= bounds.pool_size
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def split_is_sound(node: cython.pointer[Node], bounds: cython.pointer[Bounds]) -> cython.bint:
    if feature_of(node) >= bounds.n_features:
        return False
    by_level: cython.bint = (node.code & (LEVEL_LIST | LEVEL_MASK)) != 0
    if by_level != (bounds.n_levels[feature_of(node)] > 0):
        return False
    if node.code & LIST_AS_BITS:
        n_words: i32 = bounds.n_levels[feature_of(node)] // 64 + 1
        if not node.code & LEVEL_LIST or node.payload.span.length != n_words:
            return False
    return not node.code & LEVEL_LIST or span_fits(node, bounds)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def shares_are_sound(
    tree: cython.pointer[Tree], node: cython.pointer[Node], bounds: cython.pointer[Bounds]
) -> cython.bint:
    span = node.payload.span
    if span.length == 0:
        return 0 <= span.start < tree.n_classes
    if not span_fits(node, bounds) or span.length % 2:
        return False
    for item in range(span.start, span.start + span.length, 2):
        label: f64 = tree.pool[item]
        if not 0 <= label < tree.n_classes:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def tree_is_sound(
    tree: cython.pointer[Tree], bounds: cython.pointer[Bounds], has_parent: cython.pointer[u8]
) -> cython.bint:
    memset(has_parent, 0, tree.size)
    has_parent[0] = True
    for index in range(tree.size):
        node = tree.nodes + index
        if not has_parent[index] or node.code & 0xFF & ~tree.flags:
            return False
        if is_split(node):
            if not index < node.child < tree.size - 1 or not split_is_sound(node, bounds):
                return False
            if has_parent[node.child] or has_parent[node.child + 1]:
                return False
            has_parent[node.child] = has_parent[node.child + 1] = True
        elif node.code or node.child != index:
            return False
        elif (
            tree.n_classes
            and tree.values == cython.NULL
            and not shares_are_sound(tree, node, bounds)
        ):
            return False
    return True


def trees_are_sound(trees: object, n_levels: np.ndarray) -> bool:
    """Whether every index in the nodes is in range. The arrays' lengths must already agree."""
    forest = forest_of(trees)
    bounds = Bounds(ints(n_levels), len(n_levels), 0)
    owner: list = []
    has_parent = cython.cast(cython.pointer[u8], scratch(owner, np.diff(trees.starts).max(), 1))
    for index in range(forest.n_trees):
        tree = tree_at(cython.address(forest), index)
        bounds.pool_size = forest.pool_starts[index + 1] - forest.pool_starts[index]
        if not tree_is_sound(cython.address(tree), cython.address(bounds), has_parent):
            return False
    return True


def splits_are_sound(splits: np.ndarray, n_levels: np.ndarray, pool_size: i64) -> bool:
    """The same for a list of surrogates or competitors."""
    nodes = cython.cast(cython.pointer[Node], longs(splits))
    bounds = Bounds(ints(n_levels), len(n_levels), pool_size)
    index: i64
    for index in range(len(splits)):
        if not split_is_sound(nodes + index, cython.address(bounds)):
            return False
    return True
