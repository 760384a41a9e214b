"""Score many rows with small trees, by putting each split to a whole block of rows at once.

Rows are bytes here, so the compiler handles 16 of them in an instruction. model/sweep.py makes the
plan: which byte columns to derive from the features, and the steps that read them.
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
    u8,
)
from cython.cimports.forestcli.kernels.checks import indices, require, shaped
from cython.cimports.forestcli.kernels.route import (
    Forest,
    Tree,
    add_value,
    forest_of,
    n_outputs,
    rows_for,
    tree_at,
)
from cython.cimports.libc.string import memset

BLOCK = cython.declare(i64, 512)
# Rows at node move to if_true or to if_false, by a test of their byte in the column.
Step = cython.struct(column=i32, node=i32, test=i32, if_false=i32, if_true=i32)
# Rank columns come first. Each has 255 sorted thresholds, and a code for gaps. A level column's
# code is the first of the eight levels that it has a bit for, where level -1 is a gap.
Plan = cython.struct(
    features=cython.pointer[i32],
    codes=cython.pointer[i32],
    thresholds=cython.pointer[f64],
    n_ranked=i64,
    n_columns=i64,
    steps=cython.pointer[Step],
    starts=cython.pointer[i64],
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
    return 1 << cython.cast(i32, place) if 0 <= place < 8 else 0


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
def moved(at: u8, rank: i8, node: u8, jump: u8, limit: i8) -> u8:
    is_here: u8 = -cython.cast(u8, at == node)
    is_above: u8 = -cython.cast(u8, rank > limit)
    return at + (is_here & cython.cast(u8, jump - is_above))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def compare_ranks(
    steps: cython.pointer[Step], count: i32, columns: cython.pointer[u8], at: cython.pointer[u8]
) -> cython.void:
    """count is a constant of up to four, so that rows stay in registers from step to step."""
    nodes = cython.declare(u8[4])
    jumps = cython.declare(u8[4])
    limits = cython.declare(i8[4])
    starts = cython.declare(i64[4])
    for k in range(count):
        nodes[k], jumps[k] = steps[k].node, steps[k].if_false - steps[k].node
        limits[k], starts[k] = steps[k].test - 128, BLOCK * steps[k].column
    for i in range(BLOCK):
        place: u8 = at[i]
        for k in range(count):
            place = moved(place, columns[starts[k] + i], nodes[k], jumps[k], limits[k])
        at[i] = place


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def match_levels(step: Step, bits: cython.pointer[u8], at: cython.pointer[u8]) -> cython.void:
    node: u8 = step.node
    listed: u8 = step.test
    jump: u8 = step.if_true - step.node
    correction: u8 = step.if_false - step.if_true
    for i in range(BLOCK):
        is_here: u8 = -cython.cast(u8, at[i] == node)
        is_unlisted: u8 = -cython.cast(u8, cython.cast(u8, bits[i] & listed) == 0)
        at[i] += is_here & cython.cast(u8, jump + (is_unlisted & correction))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_leaves(
    tree: cython.pointer[Tree], at: cython.pointer[u8], n: i64, sums: cython.pointer[f64]
) -> cython.void:
    nodes, width = tree.nodes, n_outputs(tree)
    four = cython.declare(f64[4])
    if tree.n_classes == 0:
        # Four are read before any is written, so that the compiler may pair them.
        for block in range(n // 4):
            for k in range(4):
                four[k] = nodes[at[4 * block + k]].payload.value
            for k in range(4):
                sums[4 * block + k] += four[k]
        for i in range(n - n % 4, n):
            sums[i] += nodes[at[i]].payload.value
    else:
        for i in range(n):
            add_value(tree, at[i], sums + i * width)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_block(
    forest: cython.pointer[Forest],
    plan: cython.pointer[Plan],
    columns: cython.pointer[u8],
    n: i64,
    sums: cython.pointer[f64],
) -> cython.void:
    at = cython.declare(u8[512])
    for index in range(forest.n_trees):
        memset(at, 0, BLOCK)
        step, end = plan.steps + plan.starts[index], plan.steps + plan.starts[index + 1]
        while step < end:
            count: i32 = 0
            while count < 4 and step + count < end and step[count].column < plan.n_ranked:
                count += 1
            if count == 4:
                compare_ranks(step, 4, columns, at)
                step += 3
            elif count:
                compare_ranks(step, 1, columns, at)
            else:
                match_levels(step[0], columns + BLOCK * step.column, at)
            step += 1
        tree = tree_at(forest, index)
        add_leaves(cython.address(tree), at, n, sums)


@cython.cfunc
def check_steps(
    forest: cython.pointer[Forest], plan: cython.pointer[Plan], n_steps: i64
) -> cython.void:
    """Every row must end at a leaf: each split's last step moves all its rows to its children."""
    require(plan.starts[0] == 0, "steps from the first tree on")
    for index in range(forest.n_trees):
        tree = tree_at(forest, index)
        position, end = plan.starts[index], plan.starts[index + 1]
        require(position <= end <= n_steps and tree.size <= 256, "small trees, each with its steps")
        for node in range(tree.size):
            child: i32 = tree.nodes[node].child
            is_done: cython.bint = child == node
            while not is_done:
                require(position < end, "a step for every split")
                step = plan.steps[position]
                is_done = child <= step.if_false <= child + 1
                sound: cython.bint = step.node == node and 0 <= step.column < plan.n_columns
                if step.column < plan.n_ranked:
                    sound &= step.if_false == child
                else:
                    sound &= child <= step.if_true <= child + 1 and (
                        is_done or step.if_false == node
                    )
                require(sound, "steps that follow the tree")
                position += 1
        require(position == end, "no step without a split")


def swept_values(trees: object, sweep: object, table: np.ndarray) -> np.ndarray:
    """The trees' values for each row, added in tree order."""
    forest, owner = forest_of(trees), []
    rows = rows_for(cython.address(forest.all), table)
    n: i64 = len(table)
    width: i64 = table.shape[1]
    n_columns, n_ranked, n_steps = len(sweep.features), len(sweep.thresholds), len(sweep.steps)
    require(forest.all.fallback == cython.NULL and n_ranked <= n_columns, "a forest and its plan")
    plan = Plan(
        indices(sweep.features, (n_columns,), width, "feature"),
        ints(shaped(sweep.codes, (n_columns,))),
        doubles(shaped(sweep.thresholds, (n_ranked, 255))),
        n_ranked,
        n_columns,
        cython.cast(cython.pointer[Step], ints(shaped(sweep.steps, (n_steps, 5)))),
        longs(shaped(sweep.starts, (forest.n_trees + 1,))),
    )
    check_steps(cython.address(forest), cython.address(plan), n_steps)
    outputs: i64 = n_outputs(cython.address(forest.all))
    totals = np.zeros((n, outputs))
    sums, columns = doubles(totals), new_octets(owner, BLOCK * (n_columns + 1))
    start: i64 = 0
    with cython.nogil:
        while start < n:
            count = min(BLOCK, n - start)
            fill_columns(cython.address(plan), rows + start * width, width, count, columns)
            add_block(
                cython.address(forest), cython.address(plan), columns, count, sums + start * outputs
            )
            start += BLOCK
    return totals
