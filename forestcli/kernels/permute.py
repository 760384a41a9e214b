# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""One tree's rise in loss when each group of features is shuffled among some rows."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    scratch,
    squared,
    u32,
    u64,
)
from cython.cimports.forestcli.kernels.random import random_below, stream
from cython.cimports.forestcli.kernels.route import (
    LEVEL_LIST,
    LEVEL_MASK,
    MISSING_RIGHT,
    SPLIT,
    Node,
    Tree,
    feature_of,
    forest_side,
    is_split,
    tree_of,
)
from cython.cimports.libc.string import memcpy

LANES = cython.declare(i32, 128)  # detours that step together
# A row that has left its own path because one group's values now come from a donor row.
Detour = cython.struct(
    row=cython.pointer[f64],
    donor=cython.pointer[f64],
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
    detours=cython.pointer[Detour],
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
def step_detour(
    shuffle: cython.pointer[Shuffle], detour: cython.pointer[Detour], possible: u32
) -> cython.void:
    node: cython.pointer[Node] = shuffle.tree.nodes + detour.node
    feature = feature_of(node)
    is_shuffled: i64 = shuffle.groups[feature] == detour.group
    source: cython.pointer[f64] = detour.row + (detour.donor - detour.row) * is_shuffled
    detour.node = node.child + forest_side(node, shuffle.tree.pool, source[feature], possible)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk_detours(
    shuffle: cython.pointer[Shuffle], first: i32, n: i32, possible: u32
) -> cython.void:
    """Step up to LANES together, so that their cache misses overlap."""
    lanes = cython.declare(cython.pointer[Detour][128])
    moving = cython.declare(u32[128])
    for lane in range(n):
        lanes[lane] = shuffle.detours + first + lane
    while n:
        for _ in range(2):
            for lane in range(n):
                step_detour(shuffle, lanes[lane], possible)
        for lane in range(n):
            moving[lane] = shuffle.tree.nodes[lanes[lane].node].code & SPLIT
        kept: i32 = 0
        for lane in range(n):
            lanes[kept] = lanes[lane]
            kept += moving[lane]
        n = kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def finish_detours(shuffle: cython.pointer[Shuffle]) -> cython.void:
    first: i32 = 0
    while first < shuffle.waiting:
        n = min(LANES, shuffle.waiting - first)
        if shuffle.tree.flags & (LEVEL_MASK | LEVEL_LIST):
            walk_detours(shuffle, first, n, MISSING_RIGHT | LEVEL_MASK | LEVEL_LIST)
        else:
            walk_detours(shuffle, first, n, MISSING_RIGHT)
        first += LANES
    width: i64 = max(shuffle.tree.n_classes, 1)
    for i in range(shuffle.waiting):
        detour = shuffle.detours + i
        column: i64 = cython.cast(i32, detour.target) if shuffle.tree.n_classes else 0
        rise: f64 = loss_at(shuffle, detour.node, detour.target) - detour.own_loss
        shuffle.rises[detour.group * width + column] += detour.weight * rise
    shuffle.waiting = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_detours(
    shuffle: cython.pointer[Shuffle], detour: Detour, stamp: i32, left_at: cython.pointer[i32]
) -> cython.void:
    """Follow a row's own path, and note where each group would first take it elsewhere."""
    tree, first = cython.address(shuffle.tree), shuffle.waiting
    at: i32 = 0
    while is_split(tree.nodes + at):
        node = tree.nodes + at
        feature = feature_of(node)
        own = forest_side(node, tree.pool, detour.row[feature], tree.flags | MISSING_RIGHT)
        other = forest_side(node, tree.pool, detour.donor[feature], tree.flags | MISSING_RIGHT)
        detour.group, detour.node = shuffle.groups[feature], node.child + other
        leaves: i32 = (own != other) & (left_at[detour.group] != stamp)
        shuffle.detours[shuffle.waiting] = detour
        shuffle.waiting += leaves
        left_at[detour.group] += leaves * (stamp - left_at[detour.group])
        at = node.child + own
    for i in range(first, shuffle.waiting):
        shuffle.detours[i].own_loss = loss_at(shuffle, at, detour.target)


def shuffled(rows: np.ndarray, seed: u64, tree: u64) -> np.ndarray:
    result = np.empty_like(rows)
    order = ints(result)
    n: i32 = len(rows)
    memcpy(order, ints(rows), n * cython.sizeof(i32))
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
    result = np.zeros((n_groups, trees.n_outputs))
    owner: list = []
    detours = cython.cast(
        cython.pointer[Detour], scratch(owner, n_groups + LANES + 1, cython.sizeof(Detour))
    )
    left_at = cython.cast(cython.pointer[i32], scratch(owner, n_groups, 4))
    shuffle = Shuffle(
        tree_of(trees, index), ints(groups), doubles(outputs), doubles(result), detours, 0
    )
    x, targets, weights = doubles(data.values), doubles(data.targets), doubles(data.weights)
    own, other = ints(rows), ints(donors)
    n: i32 = len(rows)
    width: i64 = data.values.shape[1]
    with cython.nogil:
        for i in range(n):
            weight: f64 = weights[own[i]] if weights != cython.NULL else 1.0
            find_detours(
                cython.address(shuffle),
                Detour(x + own[i] * width, x + other[i] * width, 0, 0, targets[own[i]], weight, 0),
                i + 1,
                left_at,
            )
            if shuffle.waiting >= LANES or i == n - 1:
                finish_detours(cython.address(shuffle))
    return result
