"""One tree's rise in loss when each group of features is shuffled among some rows."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    new_ints,
    scratch,
    squared,
    u32,
    u64,
)
from cython.cimports.forestcli.kernels.checks import indices, is_target, optional, require, shaped
from cython.cimports.forestcli.kernels.random import random_below, stream
from cython.cimports.forestcli.kernels.route import (
    LANES,
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    Lane,
    Tree,
    feature_of,
    forest_side,
    is_split,
    rows_for,
    tree_of,
    walk_lanes,
)

BATCH = cython.declare(i32, 4 * LANES)  # permuted rows that wait before they are walked
# A row that has left its own path because one group's values now come from a donor row.
PermutedRow = cython.struct(
    sources=cython.pointer[f64][2],  # the row itself, then its donor
    group=i32,
    node=u32,
    target=f64,
    weight=f64,
    own_loss=f64,
)
Shuffle = cython.struct(
    tree=Tree,
    groups=cython.pointer[i32],
    outputs=cython.pointer[f64],
    rises=cython.pointer[f64],
    queue=cython.pointer[PermutedRow],
    ends=cython.pointer[i32],
    waiting=i32,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def loss_at(shuffle: cython.pointer[Shuffle], node: i32, target: f64) -> f64:
    if shuffle.tree.n_classes:
        return shuffle.outputs[node] != target
    return squared(shuffle.outputs[node] - target)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step(
    shuffle: cython.pointer[Shuffle], lanes: cython.pointer[Lane], n: i64, possible: u32
) -> cython.void:
    nodes, groups, queue = shuffle.tree.nodes, shuffle.groups, shuffle.queue
    for i in range(n):
        node, permuted = nodes + lanes[i].node, queue + lanes[i].number
        feature = feature_of(node)
        is_shuffled: i64 = groups[feature] == permuted.group
        x = permuted.sources[is_shuffled][feature]
        lanes[i].node = node.child + forest_side(node, shuffle.tree.pool, x, possible)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def advance(
    tree: cython.pointer[Tree], lanes: cython.pointer[Lane], n: i64, job: cython.p_void
) -> cython.void:
    shuffle = cython.cast(cython.pointer[Shuffle], job)
    for _ in range(2):
        if tree.flags & (LEVEL_MASK | LEVEL_LIST):
            step(shuffle, lanes, n, MISSING_RIGHT | LEVEL_MASK | LEVEL_LIST)
        else:
            step(shuffle, lanes, n, MISSING_RIGHT)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def score_permuted(shuffle: cython.pointer[Shuffle]) -> cython.void:
    lanes = cython.declare(Lane[LANES])
    first: i32 = 0
    while first < shuffle.waiting:
        n: i32 = min(LANES, shuffle.waiting - first)
        for i in range(n):
            lanes[i] = Lane(cython.NULL, shuffle.queue[first + i].node, first + i)
        walk_lanes(cython.address(shuffle.tree), lanes, n, advance, shuffle, shuffle.ends)
        first += LANES
    width: i64 = max(shuffle.tree.n_classes, 1)
    for i in range(shuffle.waiting):
        permuted = shuffle.queue + i
        column: i64 = cython.cast(i32, permuted.target) if shuffle.tree.n_classes else 0
        rise: f64 = loss_at(shuffle, shuffle.ends[i], permuted.target) - permuted.own_loss
        shuffle.rises[permuted.group * width + column] += permuted.weight * rise
    shuffle.waiting = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_permuted(
    shuffle: cython.pointer[Shuffle],
    permuted: PermutedRow,
    stamp: i32,
    left_at: cython.pointer[i32],
) -> cython.void:
    """Follow a row's own path, and note where each group would first take it elsewhere."""
    tree, first = cython.address(shuffle.tree), shuffle.waiting
    at: i32 = 0
    while is_split(tree.nodes + at):
        node = tree.nodes + at
        feature = feature_of(node)
        own = forest_side(node, tree.pool, permuted.sources[0][feature], tree.flags | MISSING_RIGHT)
        other = forest_side(
            node, tree.pool, permuted.sources[1][feature], tree.flags | MISSING_RIGHT
        )
        permuted.group, permuted.node = shuffle.groups[feature], node.child + other
        leaves: i32 = (own != other) & (left_at[permuted.group] != stamp)
        shuffle.queue[shuffle.waiting] = permuted
        shuffle.waiting += leaves
        left_at[permuted.group] += leaves * (stamp - left_at[permuted.group])
        at = node.child + own
    for i in range(first, shuffle.waiting):
        shuffle.queue[i].own_loss = loss_at(shuffle, at, permuted.target)


def shuffled(rows: np.ndarray, seed: u64, tree: u64) -> np.ndarray:
    n: i32 = len(rows)
    result = shaped(rows, (n,)).copy()
    order = ints(result)
    state: u64 = stream(seed, tree, 1 << 20)
    for i in range(n - 1, 0, -1):
        other = random_below(cython.address(state), i + 1)
        order[i], order[other] = order[other], order[i]
    return result


def loss_rises(
    trees: object,
    index: i32,
    outputs: np.ndarray,
    data: object,
    rows: np.ndarray,
    donors: np.ndarray,
    groups: np.ndarray,
    n_groups: i32,
) -> np.ndarray:
    """Weighted sums, as (groups, true classes). outputs holds each node's mean or class."""
    tree = tree_of(trees, index)
    x = rows_for(cython.address(tree), data.values)
    n: i32 = len(rows)
    n_rows: i64 = len(data.values)
    width: i64 = data.values.shape[1]
    targets = doubles(shaped(data.targets, (n_rows,)))
    weights = doubles(optional(data.weights, (n_rows,)))
    own, other = indices(rows, (n,), n_rows, "row"), indices(donors, (n,), n_rows, "row")
    for i in range(n if tree.n_classes else 0):
        require(is_target(targets[own[i]], tree.n_classes), "classes that the trees know")
    require(outputs.size == tree.size, "one output for each node")
    group_of = indices(groups, (width,), n_groups, "group")
    result = np.zeros((n_groups, trees.n_outputs))
    owner: list = []
    room: i64 = len(result) + BATCH + 1
    queue = cython.cast(
        cython.pointer[PermutedRow], scratch(owner, room, cython.sizeof(PermutedRow))
    )
    ends, left_at = new_ints(owner, room), new_ints(owner, n_groups)
    shuffle = Shuffle(tree, group_of, doubles(outputs), doubles(result), queue, ends, 0)
    permuted = cython.declare(PermutedRow)
    permuted.group, permuted.node, permuted.own_loss = 0, 0, 0
    with cython.nogil:
        for i in range(n):
            permuted.sources[0], permuted.sources[1] = x + own[i] * width, x + other[i] * width
            permuted.target = targets[own[i]]
            permuted.weight = weights[own[i]] if weights != cython.NULL else 1.0
            find_permuted(cython.address(shuffle), permuted, i + 1, left_at)
            if shuffle.waiting >= BATCH or i == n - 1:
                score_permuted(cython.address(shuffle))
    return result
