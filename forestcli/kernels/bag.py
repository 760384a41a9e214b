"""Draw the rows that a tree is grown on."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import i32, ints, u64
from cython.cimports.forestcli.kernels.checks import require
from cython.cimports.forestcli.kernels.random import random_below, stream


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def draw_with_replacement(
    state: u64, n_rows: i32, size: i32, draws: cython.pointer[i32]
) -> cython.void:
    # Drawn in batches, because a store whose address comes late holds up the loads after it.
    rows = cython.declare(i32[256])
    while size:
        count = min(size, 256)
        for i in range(count):
            rows[i] = random_below(cython.address(state), n_rows)
        for i in range(count):
            draws[rows[i]] += 1
        size -= count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def draw_without_replacement(
    state: u64, n_rows: i32, size: i32, draws: cython.pointer[i32]
) -> cython.void:
    for row in range(n_rows):
        draws[row] = cython.cast(i32, random_below(cython.address(state), n_rows - row)) < size
        size -= draws[row]


def draw_bag(
    seed: u64, tree: u64, attempt: u64, n_rows: i32, size: i32, replace: cython.bint
) -> np.ndarray:
    """How many times each row is drawn."""
    require(0 < n_rows <= 1 << 27 and size >= 0, "from 1 to 2**27 rows, and a count of draws")
    result = np.zeros(n_rows, np.int32)
    draws = ints(result)
    state: u64 = stream(seed, tree, 2 * attempt)
    with cython.nogil:
        if replace:
            draw_with_replacement(state, n_rows, size, draws)
        else:
            draw_without_replacement(state, n_rows, size, draws)
    return result
