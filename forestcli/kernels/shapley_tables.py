"""The SHAP values of shapley.py for small trees, whose leaves treat many rows alike.

What a leaf gives a row depends only on which of its path's features the row strays on. With eight
features at most, that pattern is a byte, so each pattern is worked out once and then looked up.
"""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    new_doubles,
    new_octets,
    scratch,
    u8,
)
from cython.cimports.forestcli.kernels.checks import require, require_index, shaped, writable
from cython.cimports.forestcli.kernels.route import (
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    Tree,
    feature_of,
    forest_side,
    is_split,
    n_outputs,
    tree_of,
    weight_of,
)
from cython.cimports.forestcli.kernels.values import fill_values
from cython.cimports.libc.string import memset

POINTS, MOST_NODES = 4, 1024
# From the root to a node: its distinct features, and the share of cover that survives each.
Path = cython.struct(length=i32, slot=i32, features=i32[8], shares=f64[8], cover=f64)
Points = cython.struct(at=f64[4])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def trace_paths(tree: cython.pointer[Tree], paths: cython.pointer[Path]) -> cython.bint:
    """False if one has too many features. slot is the place of the last split's feature."""
    paths[0].length, paths[0].cover = 0, 1
    for index in range(tree.size):
        node = tree.nodes + index
        if not is_split(node):
            continue
        path = paths[index]
        slot: i32 = 0
        while slot < path.length and path.features[slot] != feature_of(node):
            slot += 1
        if slot == 8:
            return False
        if slot == path.length:
            path.features[slot], path.shares[slot], path.length = feature_of(node), 1, slot + 1
        path.slot = slot
        total: f64 = weight_of(tree, node.child) + weight_of(tree, node.child + 1)
        for child in range(node.child, node.child + 2):
            paths[child] = path
            paths[child].shares[slot] *= weight_of(tree, child) / total
            paths[child].cover *= weight_of(tree, child) / total
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def pass_down(
    tree: cython.pointer[Tree],
    index: i64,
    bit: u8,
    column: cython.pointer[f64],
    n: i64,
    patterns: cython.pointer[u8],
) -> cython.void:
    """A row strays from the child that it does not go to."""
    node = tree.nodes[index]
    own, left = patterns + index * n, patterns + node.child * n
    right, threshold = left + n, node.payload.threshold
    if node.code & (LEVEL_LIST | LEVEL_MASK):
        for row in range(n):
            right[row] = forest_side(cython.address(node), tree.pool, column[row], 0xFF)
    elif node.code & MISSING_RIGHT:
        for row in range(n):
            right[row] = not column[row] <= threshold
    else:
        for row in range(n):
            right[row] = column[row] > threshold
    for row in range(n):
        strays: u8 = bit & -right[row]
        left[row] = own[row] | strays
        right[row] = own[row] | (strays ^ bit)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def tabulate(
    path: cython.pointer[Path],
    value: f64,
    t: Points,
    weights: Points,
    wanted: cython.pointer[u8],
    table: cython.pointer[f64],
) -> cython.void:
    """table[256 * slot + pattern] is what the leaf gives that slot's feature."""
    g, h = cython.declare(Points[16]), cython.declare(Points[16])
    for slot in range(path.length):
        share: f64 = path.shares[slot]
        for q in range(4):
            rest: f64 = 1 - t.at[q]
            g[2 * slot].at[q], g[2 * slot + 1].at[q] = share * rest + t.at[q], share * rest
            h[2 * slot].at[q], h[2 * slot + 1].at[q] = (1 - share) / g[2 * slot].at[q], -1 / rest
    pattern: i32
    for pattern in range(1 << path.length):
        if not wanted[pattern]:
            continue
        product = weights
        for slot in range(path.length):
            factor = g[2 * slot + ((pattern >> slot) & 1)]
            for q in range(4):
                product.at[q] *= factor.at[q]
        for slot in range(path.length):
            factor = h[2 * slot + ((pattern >> slot) & 1)]
            even: f64 = product.at[0] * factor.at[0] + product.at[2] * factor.at[2]
            odd: f64 = product.at[1] * factor.at[1] + product.at[3] * factor.at[3]
            table[256 * slot + pattern] = value * (even + odd)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def look_up(
    table: cython.pointer[f64], patterns: cython.pointer[u8], n: i64, out: cython.pointer[f64]
) -> cython.void:
    """Four rows are read before any is written, so that the compiler may pair them."""
    four = cython.declare(Points)
    for block in range(n // 4):
        for k in range(4):
            four.at[k] = table[patterns[4 * block + k]]
        for k in range(4):
            out[4 * block + k] += four.at[k]
    for row in range(n - n % 4, n):
        out[row] += table[patterns[row]]


def add_tabulated(
    trees: object,
    index: i32,
    columns: np.ndarray,
    output: i32,
    points: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> bool:
    """Add one output's baseline and values to totals, which is (1 + features, rows).

    Returns False, and adds nothing, unless the tree is small enough.
    """
    whole, owner = tree_of(trees, index), []
    tree = cython.address(whole)
    width: i64 = columns.shape[0]
    n: i64 = columns.shape[1]
    require(width >= tree.n_columns, "a column for each feature")
    require_index(output, n_outputs(tree), "output")
    x, sums = doubles(shaped(columns, (width, n))), doubles(writable(totals, (width + 1, n)))
    t = cython.cast(cython.pointer[Points], doubles(shaped(points, (4,))))[0]
    w = cython.cast(cython.pointer[Points], doubles(shaped(weights, (4,))))[0]
    if tree.size > MOST_NODES or tree.fallback != cython.NULL:
        return False
    paths = cython.cast(cython.pointer[Path], scratch(owner, tree.size, cython.sizeof(Path)))
    if not trace_paths(tree, paths):
        return False
    stride: i64 = n_outputs(tree)
    values, table = new_doubles(owner, tree.size * stride), new_doubles(owner, 8 * 256)
    patterns, wanted = new_octets(owner, tree.size * n + 1), cython.declare(u8[256])
    node: i64
    with cython.nogil:
        fill_values(tree, values)
        values += output
        # Measuring from the baseline keeps sums small, and changes no SHAP value.
        origin: f64 = 0 if tree.n_classes else values[0]
        baseline: f64 = 0
        memset(patterns, 0, n)
        for node in range(tree.size):
            path, own = paths + node, patterns + node * n
            value: f64 = values[node * stride] - origin
            if is_split(tree.nodes + node):
                bit: u8 = 1 << paths[tree.nodes[node].child].slot
                pass_down(tree, node, bit, x + feature_of(tree.nodes + node) * n, n, patterns)
            elif value != 0:
                baseline += path.cover * value
                memset(wanted, n >= 256, 256)
                for row in range(n if n < 256 else 0):
                    wanted[own[row]] = True
                tabulate(path, value, t, w, wanted, table)
                for slot in range(path.length):
                    look_up(table + 256 * slot, own, n, sums + (1 + path.features[slot]) * n)
        for row in range(n):
            sums[row] += origin + baseline
    return True
