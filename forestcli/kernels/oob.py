"""Keep out-of-bag predictions and their error up to date as trees arrive."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, squared, u32
from cython.cimports.forestcli.kernels.cache import prefetch
from cython.cimports.forestcli.kernels.checks import (
    indices,
    is_target,
    optional,
    require,
    shaped,
    writable,
)
from cython.cimports.forestcli.kernels.route import Tree, add_value, is_split, n_outputs, tree_of
from cython.cimports.libc.stdint import INT32_MAX

AHEAD = cython.declare(i64, 64)  # rows between asking for memory and using it


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def leader_after(
    tree: cython.pointer[Tree],
    leaf: i32,
    votes: cython.pointer[f64],
    class_weights: cython.pointer[f64],
    leader: i32,
) -> i32:
    """Votes only rise, so only the classes in this leaf can overtake the leader."""
    span = tree.nodes[leaf].payload.span
    for item in range(0, max(span.length, 1), 2):
        rival = cython.cast(i32, tree.pool[span.start + item]) if span.length else span.start
        if rival != leader:
            lead = votes[rival] * class_weights[rival] - votes[leader] * class_weights[leader]
            if lead > 0 or (lead == 0 and rival < leader):
                leader = rival
    return leader


def add_tree(
    tally: object, trees: object, index: i32, rows: np.ndarray, leaves: np.ndarray
) -> None:
    """Count one tree's leaves at its out-of-bag rows into a learn.oob.Tally."""
    tree = tree_of(trees, index)
    require(tree.values == cython.NULL, "a forest's tree")
    n: i64 = len(rows)
    n_rows: i64 = len(tally.targets)
    outputs: i32 = n_outputs(cython.address(tree))
    chosen, ends = indices(rows, (n,), n_rows, "row"), indices(leaves, (n,), tree.size, "node")
    targets = doubles(shaped(tally.targets, (n_rows,)))
    weights = doubles(optional(tally.weights, (n_rows,)))
    class_weights = doubles(shaped(tally.class_weights, (outputs,)))
    sums = doubles(writable(tally.sums, (n_rows, outputs)))
    voters = ints(writable(tally.voters, (n_rows,)))
    leaders = ints(writable(tally.leaders, (n_rows,)))
    loss = doubles(writable(tally.loss, (outputs,)))
    covered = doubles(writable(tally.covered, (outputs,)))
    with cython.nogil:
        for i in range(n):
            row: i64 = chosen[i]
            if i + AHEAD < n:
                later: i64 = chosen[i + AHEAD]
                prefetch(tree.nodes + ends[i + AHEAD])
                prefetch(
                    sums + later * outputs + min(cython.cast(u32, leaders[later]), outputs - 1)
                )
            if is_split(tree.nodes + ends[i]):
                raise ValueError("a kernel needs leaves, not splits")
            if tree.n_classes and not (
                is_target(targets[row], outputs) and 0 <= leaders[row] < outputs
            ):
                raise ValueError("a kernel needs classes that the trees know")
            if voters[row] == INT32_MAX:
                raise OverflowError("too many votes")
            votes = sums + row * outputs
            weight = weights[row] if weights != cython.NULL else 1.0
            group = cython.cast(i32, targets[row]) if tree.n_classes else 0
            before: f64 = 0.0
            if voters[row] == 0:
                covered[group] += weight
            elif tree.n_classes:
                before = leaders[row] != group
            else:
                before = squared(votes[0] / voters[row] - targets[row])
            add_value(cython.address(tree), ends[i], votes)
            voters[row] += 1
            if tree.n_classes:
                leaders[row] = leader_after(
                    cython.address(tree), ends[i], votes, class_weights, leaders[row]
                )
                after: f64 = leaders[row] != group
            else:
                after = squared(votes[0] / voters[row] - targets[row])
            if after != before:
                loss[group] += weight * (after - before)
