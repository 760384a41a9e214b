"""What shuffling each group of features does to one tree's loss, or to the sum of all trees.

A row walks its own path once. It walks again only from where a donor's value would turn it aside.
"""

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
    squared,
    u8,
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
    add_value,
    feature_of,
    forest_of,
    forest_side,
    is_split,
    n_outputs,
    rows_for,
    tree_at,
    tree_of,
    walk_lanes,
)

BATCH = cython.declare(i32, 4 * LANES)  # permuted rows that wait before they are walked
# A row that has left its own path because one group's values now come from a donor row.
PermutedRow = cython.struct(
    sources=cython.pointer[f64][2],  # the row itself, then its donor
    group=i32,
    node=u32,
    place=i32,  # among the chosen rows
    own_end=i32,
)
Shuffle = cython.struct(
    tree=Tree,
    table=cython.pointer[f64],
    width=i64,
    rows=cython.pointer[i32],
    donors=cython.pointer[i32],
    groups=cython.pointer[i32],
    n_groups=i64,
    queue=cython.pointer[PermutedRow],
    ends=cython.pointer[i32],
    waiting=i32,
    walks=u32,
    left_in=cython.pointer[u32],  # by group, the last walk in which it turned a row aside
)
# Only the pairs of a row and a group that some tree turns aside get a slot, numbered from 1.
Changes = cython.struct(slots=cython.pointer[i32], used=i32, sums=cython.pointer[f64])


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
def walk_permuted(shuffle: cython.pointer[Shuffle]) -> i32:
    """Find where the waiting rows end. Returns how many they were."""
    lanes = cython.declare(Lane[LANES])
    first: i32 = 0
    count, shuffle.waiting = shuffle.waiting, 0
    while first < count:
        n: i32 = min(LANES, count - first)
        for i in range(n):
            lanes[i] = Lane(cython.NULL, shuffle.queue[first + i].node, first + i)
        walk_lanes(cython.address(shuffle.tree), lanes, n, advance, shuffle, shuffle.ends)
        first += LANES
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_permuted(shuffle: cython.pointer[Shuffle], place: i32) -> i32:
    """Follow a row's own path to its end, and queue it where each group would first leave it."""
    tree, first, left_in = cython.address(shuffle.tree), shuffle.waiting, shuffle.left_in
    row = shuffle.table + shuffle.rows[place] * shuffle.width
    donor = shuffle.table + shuffle.donors[place] * shuffle.width
    shuffle.walks += 1
    walk, waiting, queue = shuffle.walks, first, shuffle.queue
    at: i32 = 0
    while is_split(tree.nodes + at):
        node = tree.nodes + at
        feature = feature_of(node)
        own = forest_side(node, tree.pool, row[feature], tree.flags | MISSING_RIGHT)
        other = forest_side(node, tree.pool, donor[feature], tree.flags | MISSING_RIGHT)
        group = shuffle.groups[feature]
        # No branch, because whether a row leaves is a toss of a coin.
        leaves: u32 = (own != other) & (left_in[group] != walk)
        queue[waiting].group, queue[waiting].node = group, node.child + other
        waiting += leaves
        left_in[group] += leaves * (walk - left_in[group])
        at = node.child + own
    for i in range(first, waiting):
        queue[i].sources[0], queue[i].sources[1] = row, donor
        queue[i].place, queue[i].own_end = place, at
    shuffle.waiting = waiting
    return at


@cython.cfunc
def new_shuffle(
    tree: Tree,
    table: np.ndarray,
    rows: np.ndarray,
    donors: np.ndarray,
    groups: np.ndarray,
    n_groups: i32,
    owner: list,
) -> Shuffle:
    require(tree.values == cython.NULL, "trees without surrogates")
    shuffle = cython.declare(Shuffle)
    shuffle.tree, shuffle.table = tree, rows_for(cython.address(tree), table)
    shuffle.width, shuffle.n_groups = table.shape[1], n_groups
    shuffle.rows = indices(rows, (len(rows),), len(table), "row")
    shuffle.donors = indices(donors, (len(rows),), len(table), "row")
    shuffle.groups = indices(groups, (shuffle.width,), n_groups, "group")
    require(0 < n_groups <= shuffle.width, "no more groups than features")
    room: i64 = n_groups + BATCH + 1
    shuffle.queue = cython.cast(
        cython.pointer[PermutedRow], scratch(owner, room, cython.sizeof(PermutedRow))
    )
    shuffle.ends = new_ints(owner, room)
    shuffle.left_in = cython.cast(cython.pointer[u32], new_ints(owner, n_groups))
    shuffle.waiting, shuffle.walks = 0, 0
    return shuffle


def shuffled(rows: np.ndarray, seed: u64, tree: u64) -> np.ndarray:
    n: i32 = len(rows)
    result = shaped(rows, (n,)).copy()
    order = ints(result)
    state: u64 = stream(seed, tree, 1 << 20)
    for i in range(n - 1, 0, -1):
        other = random_below(cython.address(state), i + 1)
        order[i], order[other] = order[other], order[i]
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def loss_of(tree: cython.pointer[Tree], output: f64, target: f64) -> f64:
    if tree.n_classes:
        return output != target
    return squared(output - target)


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
    owner: list = []
    shuffle = new_shuffle(tree, data.values, rows, donors, groups, n_groups, owner)
    n: i32 = len(rows)
    targets = doubles(shaped(data.targets, (len(data.values),)))
    weights = doubles(optional(data.weights, (len(data.values),)))
    for i in range(n if tree.n_classes else 0):
        require(is_target(targets[shuffle.rows[i]], tree.n_classes), "classes that the trees know")
    require(outputs.size == tree.size, "one output for each node")
    width: i64 = n_outputs(cython.address(tree))
    result = np.zeros((n_groups, width))
    answers, rises = doubles(outputs), doubles(result)
    with cython.nogil:
        for i in range(n):
            find_permuted(cython.address(shuffle), i)
            if shuffle.waiting < BATCH and i < n - 1:
                continue
            for k in range(walk_permuted(cython.address(shuffle))):
                permuted = shuffle.queue + k
                row = shuffle.rows[permuted.place]
                before = loss_of(cython.address(tree), answers[permuted.own_end], targets[row])
                after = loss_of(cython.address(tree), answers[shuffle.ends[k]], targets[row])
                weight = weights[row] if weights != cython.NULL else 1.0
                column: i64 = cython.cast(i32, targets[row]) if tree.n_classes else 0
                rises[permuted.group * width + column] += weight * (after - before)
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_changes(shuffle: cython.pointer[Shuffle], changes: cython.pointer[Changes]) -> cython.void:
    tree = cython.address(shuffle.tree)
    width: i64 = n_outputs(tree)
    for k in range(walk_permuted(shuffle)):
        permuted = shuffle.queue + k
        slot = changes.slots + permuted.place * shuffle.n_groups + permuted.group
        if slot[0] == 0:
            changes.used += 1
            slot[0] = changes.used
        sums = changes.sums + 2 * width * slot[0]
        add_value(tree, permuted.own_end, sums)
        add_value(tree, shuffle.ends[k], sums + width)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def holds(bag: cython.pointer[u8], row: i32) -> i32:
    return (bag[row >> 3] >> (row & 7)) & 1


def shuffled_sums(
    trees: object,
    bags: object,
    table: np.ndarray,
    rows: np.ndarray,
    donors: np.ndarray,
    groups: np.ndarray,
    n_groups: i32,
) -> tuple:
    """Sum each row's values over the trees whose packed bags lack both it and its donor.

    Each bag serves a run of trees. With no bags, every tree counts.
    Returns those sums, each row's count of trees, and for each pair of a row and a group whose
    donated values move it: the row's place, the group, and the change in the sums.
    """
    forest = forest_of(trees)
    owner: list = []
    shuffle = new_shuffle(forest.all, table, rows, donors, groups, n_groups, owner)
    n: i32 = len(rows)
    require(n * shuffle.n_groups < 1 << 30, "fewer rows at a time")
    bag_size: i64 = (len(table) + 7) // 8
    n_bags: i32 = 1 if bags is None else len(bags)
    require(n_bags > 0 and forest.n_trees % n_bags == 0, "as many trees for each bag")
    packed = octets(optional(bags, (n_bags, bag_size)))
    trees_per_bag: i32 = forest.n_trees // n_bags
    chosen: i32 = 0
    width: i64 = n_outputs(cython.address(forest.all))
    totals, counts = np.zeros((n, width)), np.zeros(n, np.int32)
    slots = np.zeros((n, n_groups), np.int32)
    lost_and_gained = np.zeros((slots.size + 1, 2, width))  # untouched pages cost nothing
    changes = Changes(ints(slots), 0, doubles(lost_and_gained))
    sums, voters, places = doubles(totals), ints(counts), new_ints(owner, n + 1)
    with cython.nogil:
        for index in range(forest.n_trees):
            shuffle.tree = tree_at(cython.address(forest), index)
            if index % trees_per_bag == 0:
                bag, chosen = index // trees_per_bag * bag_size, 0
                for i in range(n):
                    places[chosen] = i
                    chosen += 1
                    if packed != cython.NULL:
                        row, donor = shuffle.rows[i], shuffle.donors[i]
                        chosen -= holds(packed + bag, row) | holds(packed + bag, donor)
            for i in range(chosen):
                end = find_permuted(cython.address(shuffle), places[i])
                add_value(cython.address(shuffle.tree), end, sums + places[i] * width)
                voters[places[i]] += 1
                if shuffle.waiting >= BATCH or i == chosen - 1:
                    add_changes(cython.address(shuffle), cython.address(changes))
    moved = np.flatnonzero(slots != 0)
    used = lost_and_gained[: changes.used + 1]
    differences = (used[:, 1] - used[:, 0]).take(slots.take(moved), axis=0)
    return totals, counts, *np.divmod(moved, n_groups), differences
