"""Score many rows with small trees, by putting each split to a whole block of rows at once.

Rows are bytes here, so the compiler handles 16 to 64 of them in an instruction: setup.py builds
this file once for each width. model/sweep.py makes the plan: which byte columns to derive from the
features, and the steps that read them.

A row's place in a tree is a label. At a split, one child keeps its parent's label and the other
gets a new one, so that a byte serves 256 leaves. Pure leaves of one class share a new label, which
about doubles that.
"""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i8,
    i32,
    i64,
    ints,
    longs,
    new_octets,
    octets,
    u8,
)
from cython.cimports.forestcli.kernels.checks import indices, require, shaped
from cython.cimports.forestcli.kernels.route import (
    LEVEL_LIST,
    LEVEL_MASK,
    UNSEEN_RIGHT,
    Forest,
    Tree,
    add_value,
    forest_of,
    is_split,
    n_outputs,
    rows_for,
    tree_at,
)
from cython.cimports.libc.string import memset

BLOCK = cython.declare(i64, 1024)
# Rows with this label add jump to it, if their byte in the column, masked, is above the limit.
Test = cython.struct(label=u8, jump=u8, mask=i8, limit=i8)
# Rank columns come first. Each has 255 sorted thresholds, and a code for gaps. A level column's
# code is the first of the seven levels that it has a bit for, where level -1 is a gap.
Plan = cython.struct(
    features=cython.pointer[i32],
    codes=cython.pointer[i32],
    thresholds=cython.pointer[f64],
    n_ranked=i64,
    n_columns=i64,
    columns=cython.pointer[i32],
    tests=cython.pointer[Test],
    starts=cython.pointer[i64],
    leaves=cython.pointer[i32],
    values=cython.pointer[f64],
    width=i64,
    margins=cython.pointer[i32],  # the one that each tree adds to; NULL if leaves hold class shares
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def rank_byte(x: f64, thresholds: cython.pointer[f64], gap: i32) -> u8:
    """The number of thresholds below x, shifted so that it compares as a signed byte."""
    rank: i64 = 0
    for power in range(7, -1, -1):
        rank += cython.cast(i64, thresholds[rank + (1 << power) - 1] < x) << power
    return (gap if x != x else rank) ^ 128


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def level_byte(x: f64, first: i32) -> u8:
    place: f64 = (-1 if x != x else x) - first
    return 1 << cython.cast(i32, place) if 0 <= place < 7 else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fill_columns(
    plan: cython.pointer[Plan],
    rows: cython.pointer[f64],
    width: i64,
    n: i64,
    out: cython.pointer[u8],
) -> cython.void:
    for column in range(plan.n_columns):
        values, code = rows + plan.features[column], plan.codes[column]
        if column < plan.n_ranked:
            for i in range(n):
                out[i] = rank_byte(values[i * width], plan.thresholds + 255 * column, code)
        else:
            for i in range(n):
                out[i] = level_byte(values[i * width], code)
        out += BLOCK


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def take_steps(
    plan: cython.pointer[Plan],
    first: i64,
    count: i32,
    block: cython.pointer[u8],
    at: cython.pointer[u8],
) -> cython.void:
    """count is a constant of up to four, so that rows stay in registers from step to step."""
    tests, columns = cython.declare(Test[4]), cython.declare(cython.pointer[i8][4])
    for k in range(count):
        tests[k] = plan.tests[first + k]
        columns[k] = cython.cast(cython.pointer[i8], block + BLOCK * plan.columns[first + k])
    for i in range(BLOCK):
        label: u8 = at[i]
        for k in range(count):
            byte: i8 = columns[k][i] & tests[k].mask
            # Only the last line waits for the step before.
            moved: u8 = tests[k].label + tests[k].jump
            moved = moved if byte > tests[k].limit else tests[k].label
            label = moved if label == tests[k].label else label
        at[i] = label


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def find_labels(
    plan: cython.pointer[Plan], tree: i64, block: cython.pointer[u8], at: cython.pointer[u8]
) -> cython.void:
    memset(at, 0, BLOCK)
    step, end = plan.starts[tree], plan.starts[tree + 1]
    while step + 4 <= end:
        take_steps(plan, step, 4, block, at)
        step += 4
    while step < end:
        take_steps(plan, step, 1, block, at)
        step += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_values(
    values: cython.pointer[f64],
    width: i64,
    count: i32,
    at: cython.pointer[u8],
    n: i64,
    sums: cython.pointer[f64],
) -> cython.void:
    """Of count trees, a constant."""
    for i in range(n):
        total = sums[i]
        for k in range(count):
            total += values[k * width + at[k * BLOCK + i]]
        sums[i] = total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def pure_class(tree: cython.pointer[Tree], index: i32) -> i32:
    """-1 unless the node is a leaf of one class."""
    span = tree.nodes[index].payload.span
    if tree.n_classes == 0 or is_split(tree.nodes + index) or span.length:
        return -1
    return span.start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_shares(
    tree: cython.pointer[Tree],
    leaves: cython.pointer[i32],
    n_labels: i64,
    at: cython.pointer[u8],
    n: i64,
    sums: cython.pointer[f64],
) -> cython.void:
    classes = cython.declare(i32[256])
    outputs: i64 = n_outputs(tree)
    for label in range(n_labels):
        classes[label] = pure_class(tree, leaves[label])
    for i in range(n):
        if classes[at[i]] >= 0:
            sums[i * outputs + classes[at[i]]] += 1
        else:
            add_value(tree, leaves[at[i]], sums + i * outputs)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_block(
    forest: cython.pointer[Forest],
    plan: cython.pointer[Plan],
    block: cython.pointer[u8],
    n: i64,
    sums: cython.pointer[f64],
    margin_stride: i64,
) -> cython.void:
    at = block + BLOCK * plan.n_columns
    index: i64 = 0
    while index < forest.n_trees:
        count: i64 = 4 if index + 4 <= forest.n_trees and not forest.all.n_classes else 1
        for k in range(count):
            find_labels(plan, index + k, block, at + k * BLOCK)
        values = plan.values + index * plan.width
        if plan.margins == cython.NULL:
            tree, leaves = tree_at(forest, index), plan.leaves + index * plan.width
            add_shares(cython.address(tree), leaves, plan.width, at, n, sums)
        elif count == 4:
            add_values(values, plan.width, 4, at, n, sums)
        else:
            add_values(values, plan.width, 1, at, n, sums + plan.margins[index] * margin_stride)
        index += count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_sound(
    forest: cython.pointer[Forest], plan: cython.pointer[Plan], n_steps: i64
) -> cython.bint:
    """Whether every label that a row can get stands for a leaf."""
    for index in range(forest.n_trees):
        tree, start, end = tree_at(forest, index), plan.starts[index], plan.starts[index + 1]
        if not 0 <= start <= end <= n_steps:
            return False
        last: u8 = 0
        for step in range(start, end):
            last = max(last, cython.cast(u8, plan.tests[step].label + plan.tests[step].jump))
        if last >= plan.width:
            return False
        for label in range(plan.width if plan.margins == cython.NULL else 0):
            leaf = plan.leaves[index * plan.width + label]
            if not 0 <= leaf < tree.size or (label <= last and is_split(tree.nodes + leaf)):
                return False
    return True


def label_nodes(trees: object, width: i64) -> tuple | None:
    """Each split's label and jump, the leaves and their values by tree and label, and margins.

    Those are the one output that each tree adds to, or None if some tree adds to several.
    The child that keeps the label is the one for unseen levels, or else the left.
    The result is None if a tree needs more than width labels.
    """
    forest, owner = forest_of(trees), []
    require(0 < width <= 256, "labels that fit a byte")
    moves = np.zeros((len(trees.nodes), 2), np.uint8)
    leaves, values = np.zeros((len(trees), width), np.int32), np.zeros((len(trees), width))
    margins = np.zeros(len(trees), np.int32)
    leaf_at, value_at, margin_at = ints(leaves), doubles(values), ints(margins)
    class_labels = new_octets(owner, forest.all.n_classes)  # 0 until a class has one
    is_mixed: cython.bint = False
    for index in range(forest.n_trees):
        tree = tree_at(cython.address(forest), index)
        move = cython.cast(cython.pointer[u8], octets(moves)) + 2 * forest.starts[index]
        memset(class_labels, 0, tree.n_classes)
        last: i64 = 0
        margin: i32 = -1
        for node in range(tree.size):
            label, code, child = move[2 * node], tree.nodes[node].code, tree.nodes[node].child
            if is_split(tree.nodes + node):
                kept: i32 = code & (LEVEL_MASK | LEVEL_LIST) != 0 and code & UNSEEN_RIGHT != 0
                voted = pure_class(cython.address(tree), child + 1 - kept)
                new: i64 = class_labels[voted] if voted >= 0 else 0
                if not new:
                    new = last = last + 1
                if last >= width:
                    return None
                if voted >= 0:
                    class_labels[voted] = new
                move[2 * (child + kept)], move[2 * (child + 1 - kept)] = label, new
                move[2 * node + 1] = new - label
            else:
                leaf_at[index * width + label] = node
                payload = tree.nodes[node].payload
                if not tree.n_classes:
                    value_at[index * width + label] = payload.value
                elif payload.span.length == 2:
                    pair = tree.pool + payload.span.start
                    is_mixed |= margin >= 0 and margin != pair[0]
                    margin = margin_at[index] = cython.cast(i32, pair[0])
                    value_at[index * width + label] = pair[1]
                else:
                    is_mixed = True
    return moves, leaves, values, None if is_mixed else margins


def swept_values(trees: object, sweep: object, table: np.ndarray) -> np.ndarray:
    """The trees' values for each row, added in tree order."""
    forest, owner = forest_of(trees), []
    rows = rows_for(cython.address(forest.all), table)
    n: i64 = len(table)
    width: i64 = table.shape[1]
    n_steps: i64 = len(sweep.tests)
    n_columns, n_ranked, n_labels = (
        len(sweep.features),
        len(sweep.thresholds),
        sweep.leaves.shape[1],
    )
    require(n_labels <= 256, "labels that fit a byte")
    require(forest.all.fallback == cython.NULL and n_ranked <= n_columns, "a forest and its plan")
    plan = Plan(
        indices(sweep.features, (n_columns,), width, "feature"),
        ints(shaped(sweep.codes, (n_columns,))),
        doubles(shaped(sweep.thresholds, (n_ranked, 255))),
        n_ranked,
        n_columns,
        indices(sweep.columns, (n_steps,), n_columns, "column"),
        cython.cast(cython.pointer[Test], octets(shaped(sweep.tests, (n_steps, 4)))),
        longs(shaped(sweep.starts, (forest.n_trees + 1,))),
        ints(shaped(sweep.leaves, (forest.n_trees, n_labels))),
        doubles(shaped(sweep.values, (forest.n_trees, n_labels))),
        n_labels,
        cython.NULL,
    )
    outputs: i64 = n_outputs(cython.address(forest.all))
    row_stride: i64 = outputs
    if sweep.margins is not None:
        plan.margins, row_stride = indices(sweep.margins, (forest.n_trees,), outputs, "margin"), 1
    require(
        is_sound(cython.address(forest), cython.address(plan), n_steps), "steps that end at leaves"
    )
    totals = np.zeros(n * outputs)
    sums, block = doubles(totals), new_octets(owner, BLOCK * (n_columns + 5))
    block += -cython.cast(cython.size_t, block) & 63  # so that no load spans two cache lines
    start: i64 = 0
    with cython.nogil:
        while start < n:
            count = min(BLOCK, n - start)
            fill_columns(cython.address(plan), rows + start * width, width, count, block)
            add_block(
                cython.address(forest),
                cython.address(plan),
                block,
                count,
                sums + start * row_stride,
                n,
            )
            start += BLOCK
    return np.ascontiguousarray(totals.reshape((n, outputs), order="F" if row_stride == 1 else "C"))
