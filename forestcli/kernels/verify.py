"""Check nodes, so that no file or caller can send a kernel outside its arrays."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, ints, longs, octets, u8
from cython.cimports.forestcli.kernels.checks import require, shaped
from cython.cimports.forestcli.kernels.route import (
    LEFT,
    LEVEL_LIST,
    LEVEL_MASK,
    LIST_AS_BITS,
    MASK_BITS,
    STAY,
    Node,
    Tree,
    feature_of,
    is_split,
    n_outputs,
    tree_at,
    unverified_forest,
)
from cython.cimports.libc.string import memset

# Without n_levels, a split may be of any kind. n_columns is one past the last feature met so far.
Bounds = cython.struct(n_levels=cython.pointer[i32], n_features=i32, pool_size=i64, n_columns=i32)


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
    feature, length = feature_of(node), node.payload.span.length
    bounds.n_columns = max(bounds.n_columns, feature + 1)
    if node.code & LIST_AS_BITS and not (node.code & LEVEL_LIST and length > 0):
        return False
    if bounds.n_levels != cython.NULL:
        by_level: cython.bint = (node.code & (LEVEL_LIST | LEVEL_MASK)) != 0
        if feature >= bounds.n_features or by_level != (bounds.n_levels[feature] > 0):
            return False
        if node.code & LIST_AS_BITS and length != bounds.n_levels[feature] // MASK_BITS + 1:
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


@cython.cfunc
def longest_part(starts: cython.pointer[i64], parts: i64, total: i64, least: i64) -> i64:
    """Offsets must run from 0 to total, in steps of at least least."""
    require(starts[0] == 0 and starts[parts] == total, "offsets that span their array")
    longest: i64 = 0
    for i in range(parts):
        require(starts[i] + least <= starts[i + 1] <= total, "rising offsets")
        longest = max(longest, starts[i + 1] - starts[i])
    return longest


@cython.cfunc
def check_splits(splits: object, bounds: cython.pointer[Bounds]) -> cython.void:
    n: i64 = len(splits)
    nodes = cython.cast(cython.pointer[Node], longs(shaped(splits, (n, 2))))
    for index in range(n):
        require(split_is_sound(nodes + index, bounds), "splits whose indices are in range")


@cython.cfunc
def check_cart(trees: object, tree: cython.pointer[Tree], size: i32) -> cython.void:
    require(len(trees.flags) == 1, "one CART tree at a time")
    shaped(trees.values, (size, n_outputs(tree)))
    shaped(trees.fallback, (size,))
    for index in range(size):
        require(LEFT <= tree.fallback[index] <= STAY, "a side for each fallback")
    starts = shaped(trees.surrogate_starts, (size + 1,)).astype(np.int64)
    longest_part(longs(starts), size, len(trees.surrogates), 0)


@cython.cfunc
def bounds_for(n_levels: object, pool_size: i64) -> Bounds:
    if n_levels is None:
        return Bounds(cython.NULL, 0, pool_size, 1)  # even a leaf reads the first column
    require(len(n_levels) > 0, "a feature")
    return Bounds(ints(shaped(n_levels, (len(n_levels),))), len(n_levels), pool_size, 1)


def columns_read(trees: object, n_levels: np.ndarray | None = None) -> int:
    """One past the last feature that the trees use. Raises unless every index is in range."""
    forest, size = unverified_forest(trees), len(trees.nodes)
    bounds = bounds_for(n_levels, trees.pool.size)
    require(forest.n_trees > 0 and forest.all.n_classes >= 0, "a tree, and a count of classes")
    shaped(trees.nodes, (size, 2))
    shaped(trees.counts, (size,))
    shaped(trees.flags, (forest.n_trees,))
    if trees.weights is None or trees.weights.size:
        shaped(trees.weights, (size,))
    shaped(trees.starts, (forest.n_trees + 1,))
    shaped(trees.pool_starts, (forest.n_trees + 1,))
    largest: i32 = int(longest_part(forest.starts, forest.n_trees, size, 1))
    longest_part(forest.pool_starts, forest.n_trees, bounds.pool_size, 0)
    if forest.all.values != cython.NULL or forest.all.fallback != cython.NULL:
        check_cart(trees, cython.address(forest.all), size)
        check_splits(trees.surrogates, cython.address(bounds))
    seen = np.empty(largest, np.uint8)
    has_parent = octets(seen)
    with cython.nogil:
        for index in range(forest.n_trees):
            tree = tree_at(cython.address(forest), index)
            bounds.pool_size = forest.pool_starts[index + 1] - forest.pool_starts[index]
            if not tree_is_sound(cython.address(tree), cython.address(bounds), has_parent):
                raise ValueError("a kernel needs nodes whose indices are in range")
    return bounds.n_columns


def trees_are_sound(trees: object, n_levels: np.ndarray) -> bool:
    """Whether every index is in range, and every split suits its feature."""
    try:
        # Filling the cached property spares a loaded forest a second pass over its nodes.
        vars(trees)["n_columns"] = columns_read(trees, n_levels)
    except ValueError:
        return False
    return True


def splits_are_sound(splits: np.ndarray, n_levels: np.ndarray, pool_size: i64) -> bool:
    """The same for a list of surrogates or competitors."""
    bounds = bounds_for(n_levels, pool_size)
    try:
        check_splits(splits, cython.address(bounds))
    except ValueError:
        return False
    return True
