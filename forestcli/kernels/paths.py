# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Credit each step down a tree to the feature that was split on."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, scratch, u32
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

LANES = cython.declare(i32, 16)  # rows that step together
# Row r explains the outputs from first_outputs[r] on; its sums are (outputs, features + 1),
# baseline first.
Job = cython.struct(
    table=cython.pointer[f64],
    width=i64,
    first_outputs=cython.pointer[i32],
    outputs=i64,
    values=cython.pointer[f64],
    sums=cython.pointer[f64],
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk_rows(
    tree: cython.pointer[Tree], job: cython.pointer[Job], start: i64, n: i32
) -> cython.void:
    at = cython.declare(i32[16])
    stride: i64 = n_outputs(tree)
    for lane in range(n):
        at[lane] = 0
        for output in range(job.outputs):
            job.sums[((start + lane) * job.outputs + output) * (job.width + 1)] += job.values[
                job.first_outputs[start + lane] + output
            ]
    moved: i32 = 1
    while moved:
        moved = 0
        for lane in range(n):
            row, node = start + lane, tree.nodes + at[lane]
            side: u32 = route(tree, at[lane], job.table + row * job.width)
            # A leaf is its own child, so a finished row adds zeros.
            following: i32 = (
                at[lane]
                if tree.fallback != cython.NULL and (side == STAY or not is_split(node))
                else node.child + side
            )
            before: cython.pointer[f64] = job.values + at[lane] * stride + job.first_outputs[row]
            after: cython.pointer[f64] = job.values + following * stride + job.first_outputs[row]
            sums: cython.pointer[f64] = (
                job.sums + row * job.outputs * (job.width + 1) + 1 + feature_of(node)
            )
            sums[0] += after[0] - before[0]
            for output in range(1, job.outputs):
                sums[output * (job.width + 1)] += after[output] - before[output]
            moved |= following - at[lane]
            at[lane] = following


def add_path_contributions(
    trees: object, table: np.ndarray, first_outputs: np.ndarray, totals: np.ndarray
) -> None:
    forest = forest_of(trees)
    owner: list = []
    values = cython.cast(
        cython.pointer[f64], scratch(owner, int(trees.sizes.max()) * trees.n_outputs, 8)
    )
    job = Job(
        doubles(table),
        table.shape[1],
        ints(first_outputs),
        totals.shape[1],
        values,
        doubles(totals),
    )
    n: i64 = len(table)
    with cython.nogil:
        for index in range(forest.n_trees):
            tree = tree_at(cython.address(forest), index)
            fill_values(cython.address(tree), values)
            start: i64 = 0
            while start < n:
                walk_rows(cython.address(tree), cython.address(job), start, min(LANES, n - start))
                start += LANES
