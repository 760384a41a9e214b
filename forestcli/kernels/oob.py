# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Keep out-of-bag predictions and their error up to date as trees arrive."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, squared
from cython.cimports.forestcli.kernels.route import Tree, add_value, n_outputs, tree_of


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def leader_after(
    tree: cython.pointer[Tree],
    leaf: i32,
    votes: cython.pointer[f64],
    emphasis: cython.pointer[f64],
    leader: i32,
) -> i32:
    """Votes only rise, so only the classes in this leaf can overtake the leader."""
    span = tree.nodes[leaf].payload.span
    for item in range(0, max(span.length, 1), 2):
        rival = cython.cast(i32, tree.pool[span.start + item]) if span.length else span.start
        if rival != leader:
            lead = votes[rival] * emphasis[rival] - votes[leader] * emphasis[leader]
            if lead > 0 or (lead == 0 and rival < leader):
                leader = rival
    return leader


def add_tree(
    tally: object, trees: object, index: i32, rows: np.ndarray, leaves: np.ndarray
) -> None:
    """Count one tree's leaves at its out-of-bag rows into a learn.oob.Tally."""
    tree = tree_of(trees, index)
    chosen, ends = ints(rows), ints(leaves)
    targets = doubles(tally.targets)
    weights = doubles(tally.weights)
    emphasis = doubles(tally.emphasis)
    sums, voters, leaders = doubles(tally.sums), ints(tally.voters), ints(tally.leaders)
    loss, covered = doubles(tally.loss), doubles(tally.covered)
    n: i64 = len(rows)
    with cython.nogil:
        for i in range(n):
            row: i64 = chosen[i]
            votes = sums + row * n_outputs(cython.address(tree))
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
                    cython.address(tree), ends[i], votes, emphasis, leaders[row]
                )
                after: f64 = leaders[row] != group
            else:
                after = squared(votes[0] / voters[row] - targets[row])
            if after != before:
                loss[group] += weight * (after - before)
