"""Number a column's distinct values."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.bits import bits_of
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, u64
from cython.cimports.forestcli.kernels.checks import long_indices, require, shaped

SLOT_BITS = cython.declare(i32, 13)
MOST_HASHED = cython.declare(i32, 2048)
# Evenly spaced points. Each holds the value nearest to it, or NaN; point 0 is for gaps.
Grid = cython.struct(low=f64, scale=f64, size=i32, values=cython.pointer[f64])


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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def place_on_grid(
    values: cython.pointer[f64], n: i64, grid: Grid, points: cython.pointer[i32]
) -> cython.bint:
    """Note each value's point, from 1, and each point's value.

    False if two values share one, or if a value lies below the grid.
    """
    clashes: i32 = 0
    for i in range(n):
        value: f64 = values[i] + 0.0  # -0.0 becomes 0.0
        place: f64 = (value - grid.low) * grid.scale + 1.5
        points[i] = cython.cast(i32, min(place, grid.size)) if place >= 1 else 0
        earlier = grid.values[points[i]]
        clashes |= (earlier < value) | (earlier > value) | ((points[i] == 0) & (value == value))
        grid.values[points[i]] = value
    return not clashes


def ranks_on_grid(column: np.ndarray, low: f64, step: f64, size: i32) -> tuple | None:
    """Ranks from 1 (0 for gaps) and the distinct values, if each is nearest a point of its own."""
    require(0 < size < 1 << 30 and step > 0, "a grid of ascending points")
    result = np.empty(len(column), np.int32)
    found, table = np.full(size + 1, np.nan), np.zeros(size + 1, np.int32)
    values, ranks, rank_of_point = doubles(shaped(column, result.shape)), ints(result), ints(table)
    grid: Grid = Grid(low, 1 / step, size, doubles(found))
    n: i64 = len(column)
    count: i32 = 0
    with cython.nogil:
        fits: cython.bint = place_on_grid(values, n, grid, ranks)
        for point in range(1, size + 1):
            value = grid.values[count] = grid.values[point]
            count += value == value
            rank_of_point[point] = count
        for i in range(n):
            ranks[i] = rank_of_point[ranks[i]]
    return (result, found[:count].copy()) if fits else None
