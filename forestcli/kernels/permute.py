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
    n_outputs,
    rows_for,
    tree_at,
    tree_of,
    walk_lanes,
)

# A row that has left its own path because one group's values now come from a donor row.
PermutedRow = cython.struct(
    sources=cython.pointer[f64][2],  # the row itself, then its donor
    group=i32,
    node=u32,
    lane=i32,  # in which the row itself walked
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
    own_rows=cython.pointer[f64][LANES],
    donor_rows=cython.pointer[f64][LANES],
    own_ends=i32[LANES],
    left=cython.pointer[u64],  # by group, a bit for each lane that it has turned aside
)
# Only the pairs of a row and a group that some tree turns aside get a slot, numbered from 1.
Changes = cython.struct(
    totals=cython.pointer[f64],
    voters=cython.pointer[i32],
    slots=cython.pointer[i32],
    used=i32,
    sums=cython.pointer[f64],
)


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
def own_step(
    shuffle: cython.pointer[Shuffle], lanes: cython.pointer[Lane], n: i64, possible: u32
) -> cython.void:
    """Without branches, because whether a donor turns a row aside is the toss of a coin."""
    nodes, pool, groups = shuffle.tree.nodes, shuffle.tree.pool, shuffle.groups
    queue, waiting, left = shuffle.queue, shuffle.waiting, shuffle.left
    for i in range(n):
        node, lane = nodes + lanes[i].node, lanes[i].number
        feature, child = feature_of(node), node.child
        own = forest_side(node, pool, lanes[i].row[feature], possible)
        other = forest_side(node, pool, shuffle.donor_rows[lane][feature], possible)
        group = groups[feature]
        leaves: u64 = (own ^ other) & ~(left[group] >> lane) & 1
        left[group] |= leaves << lane
        queue[waiting].group, queue[waiting].node, queue[waiting].lane = group, child + other, lane
        waiting += leaves
        lanes[i].node = child + own
    shuffle.waiting = waiting


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def own_advance(
    tree: cython.pointer[Tree], lanes: cython.pointer[Lane], n: i64, job: cython.p_void
) -> cython.void:
    shuffle = cython.cast(cython.pointer[Shuffle], job)
    for _ in range(3):
        if tree.flags & (LEVEL_MASK | LEVEL_LIST):
            own_step(shuffle, lanes, n, MISSING_RIGHT | LEVEL_MASK | LEVEL_LIST)
        else:
            own_step(shuffle, lanes, n, MISSING_RIGHT)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk_rows(shuffle: cython.pointer[Shuffle], places: cython.pointer[i32], n: i32) -> i32:
    """Find the ends of up to LANES rows, and of the permuted rows, whose number is returned."""
    lanes = cython.declare(Lane[LANES])
    tree, queue = cython.address(shuffle.tree), shuffle.queue
    for i in range(n):
        shuffle.own_rows[i] = shuffle.table + shuffle.rows[places[i]] * shuffle.width
        shuffle.donor_rows[i] = shuffle.table + shuffle.donors[places[i]] * shuffle.width
        lanes[i] = Lane(shuffle.own_rows[i], 0, i)
    shuffle.waiting = 0
    walk_lanes(tree, lanes, n, own_advance, shuffle, shuffle.own_ends)
    first: i32 = 0
    while first < shuffle.waiting:
        n = min(LANES, shuffle.waiting - first)
        for i in range(n):
            permuted = queue + first + i
            permuted.sources[0] = shuffle.own_rows[permuted.lane]
            permuted.sources[1] = shuffle.donor_rows[permuted.lane]
            shuffle.left[permuted.group] = 0
            lanes[i] = Lane(cython.NULL, permuted.node, first + i)
        walk_lanes(tree, lanes, n, advance, shuffle, shuffle.ends)
        first += LANES
    return shuffle.waiting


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
    shuffle.groups = indices(groups, (shuffle.width,), n_groups + 1, "group")
    require(0 < n_groups <= shuffle.width, "no more groups than features")
    room: i64 = shuffle.n_groups * LANES + 1
    shuffle.queue = cython.cast(
        cython.pointer[PermutedRow], scratch(owner, room, cython.sizeof(PermutedRow))
    )
    shuffle.ends = new_ints(owner, room)
    shuffle.left = cython.cast(cython.pointer[u64], scratch(owner, n_groups + 1, 8))
    shuffle.left[n_groups] = ~cython.cast(
        u64, 0
    )  # so features past the last group stay as they are
    shuffle.waiting = 0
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
    every_place = np.arange(n, dtype=np.int32)
    places = ints(every_place)
    first: i32 = 0
    with cython.nogil:
        while first < n:
            for k in range(
                walk_rows(cython.address(shuffle), places + first, min(LANES, n - first))
            ):
                permuted = shuffle.queue + k
                row, own_end = shuffle.rows[first + permuted.lane], shuffle.own_ends[permuted.lane]
                before = loss_of(cython.address(tree), answers[own_end], targets[row])
                after = loss_of(cython.address(tree), answers[shuffle.ends[k]], targets[row])
                weight = weights[row] if weights != cython.NULL else 1.0
                column: i64 = cython.cast(i32, targets[row]) if tree.n_classes else 0
                rises[permuted.group * width + column] += weight * (after - before)
            first += LANES
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_rows(
    shuffle: cython.pointer[Shuffle],
    places: cython.pointer[i32],
    n: i32,
    changes: cython.pointer[Changes],
) -> cython.void:
    tree = cython.address(shuffle.tree)
    width: i64 = n_outputs(tree)
    for k in range(walk_rows(shuffle, places, n)):
        permuted = shuffle.queue + k
        slot = changes.slots + places[permuted.lane] * shuffle.n_groups + permuted.group
        if slot[0] == 0:
            changes.used += 1
            slot[0] = changes.used
        sums = changes.sums + 2 * width * slot[0]
        add_value(tree, shuffle.own_ends[permuted.lane], sums)
        add_value(tree, shuffle.ends[k], sums + width)
    for lane in range(n):
        add_value(tree, shuffle.own_ends[lane], changes.totals + places[lane] * width)
        changes.voters[places[lane]] += 1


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
    changes = Changes(doubles(totals), ints(counts), ints(slots), 0, doubles(lost_and_gained))
    places = new_ints(owner, n + 1)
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
            first: i32 = 0
            while first < chosen:
                count: i32 = min(LANES, chosen - first)
                add_rows(cython.address(shuffle), places + first, count, cython.address(changes))
                first += LANES
    moved = np.flatnonzero(slots != 0)
    used = lost_and_gained[: changes.used + 1]
    differences = (used[:, 1] - used[:, 0]).take(slots.take(moved), axis=0)
    return totals, counts, *np.divmod(moved, n_groups), differences
