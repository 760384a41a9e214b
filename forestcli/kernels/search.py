# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""Prepare a node's rows for the split searches."""

import cython
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, scratch, u8, u64
from cython.cimports.forestcli.kernels.search import (
    MAX_BUCKETS,
    MAX_CELLS,
    Bucket,
    Item,
    Sample,
    Search,
)


@cython.cfunc
@cython.exceptval(check=True)
def open_search(
    search: cython.pointer[Search], owner: list, n_rows: i64, most_levels: i64
) -> cython.void:
    """Allocate for nodes of up to n_rows. n_classes must be set."""
    classes: i64 = search.n_classes + 1
    levels: i64 = most_levels + 2
    longest: i64 = max(n_rows, levels) + 64
    search.items = cython.cast(cython.pointer[Item], scratch(owner, n_rows, cython.sizeof(Item)))
    search.present = cython.cast(cython.pointer[i32], scratch(owner, classes, 4))
    search.slot_of_class = cython.cast(cython.pointer[i32], scratch(owner, classes, 4))
    search.slots = cython.cast(cython.pointer[i32], scratch(owner, n_rows, 4))
    search.totals = cython.cast(cython.pointer[f64], scratch(owner, classes, 8))
    search.shares = cython.cast(cython.pointer[f64], scratch(owner, classes, 8))
    search.keys = cython.cast(cython.pointer[i32], scratch(owner, longest, 4))
    search.links = cython.cast(cython.pointer[i32], scratch(owner, longest, 4))
    search.ordered = cython.cast(cython.pointer[u64], scratch(owner, longest, 8))
    search.spare = cython.cast(cython.pointer[u64], scratch(owner, longest, 8))
    search.scores = cython.cast(cython.pointer[f64], scratch(owner, longest + MAX_CELLS, 8))
    search.left = cython.cast(cython.pointer[f64], scratch(owner, 2 * classes, 8))
    search.cells = cython.cast(cython.pointer[f64], scratch(owner, MAX_CELLS, 8))
    search.buckets = cython.cast(
        cython.pointer[Bucket], scratch(owner, MAX_BUCKETS + 2, cython.sizeof(Bucket))
    )
    search.level_totals = cython.cast(
        cython.pointer[Bucket], scratch(owner, levels, cython.sizeof(Bucket))
    )
    search.level_classes = cython.cast(cython.pointer[f64], scratch(owner, levels * classes, 8))
    search.levels = cython.cast(cython.pointer[i32], scratch(owner, levels, 4))
    search.sides = cython.cast(cython.pointer[u8], scratch(owner, levels, 1))
    search.n_present = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_targets(search: cython.pointer[Search]) -> cython.void:
    samples = search.samples
    # Measuring from one of the targets keeps their differences when all are far from zero.
    origin = samples[0].target
    weight: f64 = 0.0
    total: f64 = 0.0
    spread: f64 = 0.0
    lightest = samples[0].weight
    draws: i64 = 0
    for i in range(search.n):
        weight += samples[i].weight
        total += samples[i].weight * (samples[i].target - origin)
        spread = max(spread, abs(samples[i].target - origin))
        lightest = min(lightest, samples[i].weight)
        draws += samples[i].draws
    offset = total / weight
    squares: f64 = 0.0
    for i in range(search.n):
        deviation: f64 = samples[i].target - origin - offset
        search.items[i] = Item(samples[i].weight, samples[i].weight * deviation)
        squares += search.items[i].pull * deviation
    search.impurity = squares / weight
    search.weight, search.lightest, search.draws = weight, lightest, draws
    search.mean = origin + offset
    search.pure = spread == 0
    search.scalar = True
    search.scale = weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def tally_classes(search: cython.pointer[Search]) -> cython.void:
    """Number the classes present, so that deep nodes never pay for the absent ones."""
    samples = search.samples
    for slot in range(search.n_present):
        search.slot_of_class[search.present[slot]] = 0
    n_present: i32 = 0
    lightest = samples[0].weight
    draws: i64 = 0
    for i in range(search.n):
        label = cython.cast(i32, samples[i].target)
        if search.slot_of_class[label] == 0:
            search.present[n_present] = label
            search.totals[n_present] = 0
            n_present += 1
            search.slot_of_class[label] = n_present
        slot = search.slot_of_class[label] - 1
        search.slots[i] = slot
        search.totals[slot] += samples[i].weight
        search.items[i].weight = samples[i].weight
        lightest = min(lightest, samples[i].weight)
        draws += samples[i].draws
    search.n_present, search.lightest, search.draws = n_present, lightest, draws


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_classes(search: cython.pointer[Search]) -> cython.void:
    tally_classes(search)
    weight: f64 = 0.0
    for slot in range(search.n_present):
        weight += search.totals[slot]
    gini: f64 = 1.0
    for slot in range(search.n_present):
        search.shares[slot] = search.totals[slot] / weight
        gini -= search.shares[slot] * search.shares[slot]
    search.weight = weight
    search.pure = search.n_present == 1
    search.scalar = search.n_present == 2 and not search.information
    # With two classes, the Gini index is twice the variance of either's indicator.
    search.scale = 2 * weight if search.scalar else weight
    search.impurity = gini / 2 if search.scalar else gini
    if search.n_present == 2:
        first: i32 = search.present[1] < search.present[0]
        deviation = cython.declare(f64[2])
        deviation[first] = search.shares[1 - first]
        deviation[1 - first] = -search.shares[first]
        for i in range(search.n):
            search.items[i].pull = search.items[i].weight * deviation[search.slots[i]]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def load_node(
    search: cython.pointer[Search], samples: cython.pointer[Sample], n: i32
) -> cython.void:
    """Take n > 0 samples of positive weight as the node to search."""
    search.samples, search.n = samples, n
    if search.n_classes:
        load_classes(search)
    else:
        load_targets(search)
