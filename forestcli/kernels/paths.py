"""Credit each step down a tree to the feature that was split on."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, u32
from cython.cimports.forestcli.kernels.checks import indices, require, writable
from cython.cimports.forestcli.kernels.route import (
    LANES,
    STAY,
    Lane,
    Tree,
    feature_of,
    forest_of,
    is_split,
    n_outputs,
    route,
    rows_for,
    tree_at,
    walk_lanes,
)
from cython.cimports.forestcli.kernels.shares import (
    Shares,
    are_sparse,
    place_of,
    share_of,
    shares_of,
)
from cython.cimports.forestcli.kernels.values import fill_values

_VALUES_PER_ROW = 300  # filling so many of the nodes' values costs as much as one row's look-ups

# Row r explains the outputs from first_outputs[r] on. Its sums are (outputs, 1 + features).
# Both arrays start at the row in the first lane.
Job = cython.struct(
    width=i64,
    first_outputs=cython.pointer[i32],
    outputs=i64,
    values=cython.pointer[f64],  # NULL if shares holds them
    shares=Shares,
    sums=cython.pointer[f64],
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def credit(job: cython.pointer[Job], row: i64, column: i64, start: i64, end: i64) -> cython.void:
    """Add the change between two positions in the nodes' values."""
    values = job.values + job.first_outputs[row]
    sums = job.sums + row * job.outputs * (job.width + 1) + column
    sums[0] += values[end] - values[start]
    for output in range(1, job.outputs):
        sums[output * (job.width + 1)] += values[end + output] - values[start + output]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def credit_listed(
    job: cython.pointer[Job], row: i64, column: i64, parent: i64, child: i64
) -> cython.void:
    """The same from lists of classes. A child has none that its parent lacks."""
    shares, first = cython.address(job.shares), job.first_outputs[row]
    sums = job.sums + row * job.outputs * (job.width + 1) + column
    below, below_end = place_of(shares, child, first), shares.starts[child] + shares.lengths[child]
    end: i64 = shares.starts[parent] + shares.lengths[parent]
    for above in range(place_of(shares, parent, first), end):
        label = shares.labels[above]
        if label >= first + job.outputs:
            break
        value: f64 = 0
        if below < below_end and shares.labels[below] == label:
            value = shares.values[below]
            below += 1
        sums[(label - first) * (job.width + 1)] += value - shares.values[above]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def advance(
    tree: cython.pointer[Tree], lanes: cython.pointer[Lane], n: i64, context: cython.p_void
) -> cython.void:
    """In separate loops, because a store whose address comes late holds up the loads after it."""
    job = cython.cast(cython.pointer[Job], context)[0]
    stride: i64 = n_outputs(tree)
    before = cython.declare(u32[LANES])
    for _ in range(3):
        for i in range(n):
            before[i] = lanes[i].node
            node, side = tree.nodes + before[i], route(tree, before[i], lanes[i].row)
            if tree.fallback == cython.NULL or (is_split(node) and side != STAY):
                lanes[i].node = node.child + side
            else:  # it goes no further, so park it on the last node, which is always a leaf
                before[i] = lanes[i].node = tree.size - 1
        for i in range(n):
            column = 1 + feature_of(tree.nodes + before[i])
            if job.values != cython.NULL:
                start, end = before[i] * stride, lanes[i].node * stride
                credit(cython.address(job), lanes[i].number, column, start, end)
            elif before[i] != lanes[i].node:
                credit_listed(
                    cython.address(job), lanes[i].number, column, before[i], lanes[i].node
                )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk_rows(
    tree: cython.pointer[Tree], job: Job, table: cython.pointer[f64], start: i64, n: i64
) -> cython.void:
    lanes = cython.declare(Lane[LANES])
    ends = cython.declare(i32[LANES])
    job.first_outputs += start
    job.sums += start * job.outputs * (job.width + 1)
    for lane in range(n):
        lanes[lane] = Lane(table + (start + lane) * job.width, 0, lane)
        for output in range(job.outputs):
            label: i32 = job.first_outputs[lane] + output
            if job.values != cython.NULL:
                baseline = job.values[label]
            else:
                baseline = share_of(cython.address(job.shares), 0, label)
            job.sums[(lane * job.outputs + output) * (job.width + 1)] += baseline
    walk_lanes(tree, lanes, n, advance, cython.address(job), ends)


def add_path_contributions(
    trees: object, table: np.ndarray, first_outputs: np.ndarray, totals: np.ndarray
) -> None:
    forest = forest_of(trees)
    rows, available = rows_for(cython.address(forest.all), table), trees.n_outputs
    n: i64 = len(table)
    width, outputs = table.shape[1], totals.shape[1]
    require(1 <= outputs <= available, "from one output to as many as the trees have")
    firsts = indices(first_outputs, (n,), available - outputs + 1, "first output")
    n_values = int(trees.sizes.max()) * available
    is_listed: cython.bint = (
        are_sparse(cython.address(forest.all)) and n_values > _VALUES_PER_ROW * n * outputs
    )
    values, owner = np.empty(0 if is_listed else n_values), []
    job = cython.declare(Job)
    job.width, job.first_outputs, job.outputs = width, firsts, outputs
    job.values = cython.NULL if is_listed else doubles(values)
    job.sums = doubles(writable(totals, (n, outputs, width + 1)))
    with cython.nogil:
        for index in range(forest.n_trees):
            tree = tree_at(cython.address(forest), index)
            if is_listed:
                with cython.gil:
                    owner.clear()
                    job.shares = shares_of(cython.address(tree), owner)
            else:
                fill_values(cython.address(tree), job.values)
            start: i64 = 0
            while start < n:
                walk_rows(cython.address(tree), job, rows, start, min(LANES, n - start))
                start += LANES
