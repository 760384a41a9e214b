"""Number a column's distinct values."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.bits import bits_of
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, u64
from cython.cimports.forestcli.kernels.checks import long_indices, shaped

SLOT_BITS = cython.declare(i32, 13)
MOST_HASHED = cython.declare(i32, 2048)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def slot_of(value: f64, slots: cython.pointer[i32], distinct: cython.pointer[f64]) -> u64:
    """Where the value is in an open hash table, or where it belongs."""
    bits: u64 = bits_of(value)
    slot: u64 = ((bits ^ (bits >> 32)) * cython.cast(u64, 0x2545F4914F6CDD1D)) >> (64 - SLOT_BITS)
    while slots[slot] and distinct[slots[slot] - 1] != value:
        slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
    return slot


def codes_by_hashing(column: np.ndarray) -> tuple | None:
    """Codes from 1 by first appearance (0 for gaps) and the distinct values, unless many."""
    result = np.empty(len(column), np.int32)
    found = np.empty(MOST_HASHED)
    table = np.zeros(1 << SLOT_BITS, np.int32)
    shaped(column, result.shape)
    values, codes, distinct, slots = doubles(column), ints(result), doubles(found), ints(table)
    n: i64 = len(column)
    count: i32 = 0
    with cython.nogil:
        for i in range(n):
            value: f64 = values[i] + 0.0  # -0.0 becomes 0.0
            codes[i] = 0
            if value == value:
                slot = slot_of(value, slots, distinct)
                if slots[slot] == 0:
                    distinct[count] = value
                    count += 1
                    slots[slot] = count
                    if count == MOST_HASHED:
                        break
                codes[i] = slots[slot]
    return None if count == MOST_HASHED else (result, found[:count])


def ranks_by_order(sorted_values: np.ndarray, order: np.ndarray) -> tuple:
    """Ranks from 1, and the distinct values. Gaps are given as -inf, and get rank 0."""
    result, found = np.empty(len(order), np.int32), np.empty(len(order) + 1)
    n: i32 = len(order)
    values, rows = doubles(shaped(sorted_values, (n,))), long_indices(order, n, n, "row")
    ranks, distinct = ints(result), doubles(found)
    count: i32 = 0
    previous: f64 = -np.inf
    with cython.nogil:
        for i in range(n):
            distinct[count] = values[i]
            count += values[i] != previous
            previous = values[i]
            ranks[rows[i]] = count
    return result, found[:count]
