# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Draw the rows that a tree is grown on."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.buffers import i32, ints, u64
from cython.cimports.forestcli.kernels.random import random_below, stream


def draw_bag(
    seed: u64, tree: u64, attempt: u64, n_rows: i32, size: i32, replace: cython.bint
) -> np.ndarray:
    """How many times each row is drawn."""
    result = np.zeros(n_rows, np.int32)
    draws = ints(result)
    state: u64 = stream(seed, tree, 2 * attempt)
    with cython.nogil:
        if replace:
            for _ in range(size):
                draws[random_below(cython.address(state), n_rows)] += 1
        else:
            for row in range(n_rows):
                draws[row] = (
                    cython.cast(i32, random_below(cython.address(state), n_rows - row)) < size
                )
                size -= draws[row]
    return result
