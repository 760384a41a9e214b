# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Credit each step down a tree to the feature that was split on."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, u32
from cython.cimports.forestcli.kernels.route import (
    STAY,
    Tree,
    feature_of,
    forest_of,
    is_split,
    n_outputs,
    route,
    tree_at,
)
from cython.cimports.forestcli.kernels.values import fill_values

LANES = cython.declare(i32, 64)  # rows that step together
# Row r explains the outputs from first_outputs[r] on. Its sums are (outputs, 1 + features).
Job = cython.struct(
    table=cython.pointer[f64],
    width=i64,
    first_outputs=cython.pointer[i32],
    outputs=i64,
    values=cython.pointer[f64],
    sums=cython.pointer[f64],
)
# A row on its way down: its last step was a split on feature, from the node before.
Walker = cython.struct(row=i64, node=i32, before=i32, feature=i32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step(
    tree: cython.pointer[Tree], job: cython.pointer[Job], walker: cython.pointer[Walker]
) -> cython.void:
    """A row that has finished stays where it is."""
    node = tree.nodes + walker.node
    side: u32 = route(tree, walker.node, job.table + walker.row * job.width)
    walker.before, walker.feature = walker.node, feature_of(node)
    if tree.fallback == cython.NULL or (is_split(node) and side != STAY):
        walker.node = node.child + side  # a leaf is its own child


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def credit(job: cython.pointer[Job], stride: i64, walker: Walker) -> cython.void:
    values: cython.pointer[f64] = job.values + job.first_outputs[walker.row]
    before, after = values + walker.before * stride, values + walker.node * stride
    sums: cython.pointer[f64] = (
        job.sums + walker.row * job.outputs * (job.width + 1) + 1 + walker.feature
    )
    sums[0] += after[0] - before[0]
    for output in range(1, job.outputs):
        sums[output * (job.width + 1)] += after[output] - before[output]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_baseline(job: cython.pointer[Job], row: i64) -> cython.void:
    for output in range(job.outputs):
        root_value = job.values[job.first_outputs[row] + output]
        job.sums[(row * job.outputs + output) * (job.width + 1)] += root_value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk_rows(
    tree: cython.pointer[Tree], job: cython.pointer[Job], start: i64, n: i32
) -> cython.void:
    """In separate loops, because a store whose address comes late holds up the loads after it."""
    walkers = cython.declare(Walker[64])
    for lane in range(n):
        walkers[lane] = Walker(start + lane, 0, 0, 0)
        add_baseline(job, start + lane)
    while n:
        for _ in range(3):
            for lane in range(n):
                step(tree, job, walkers + lane)
            for lane in range(n):
                credit(job, n_outputs(tree), walkers[lane])
        moving: i32 = 0
        for lane in range(n):
            walker = walkers[moving] = walkers[lane]
            moving += walker.node != walker.before
        n = moving


def add_path_contributions(
    trees: object, table: np.ndarray, first_outputs: np.ndarray, totals: np.ndarray
) -> None:
    forest = forest_of(trees)
    values = np.empty(int(trees.sizes.max()) * trees.n_outputs)
    job = Job(
        doubles(table),
        table.shape[1],
        ints(first_outputs),
        totals.shape[1],
        doubles(values),
        doubles(totals),
    )
    n: i64 = len(table)
    with cython.nogil:
        for index in range(forest.n_trees):
            tree = tree_at(cython.address(forest), index)
            fill_values(cython.address(tree), job.values)
            start: i64 = 0
            while start < n:
                walk_rows(cython.address(tree), cython.address(job), start, min(LANES, n - start))
                start += LANES
