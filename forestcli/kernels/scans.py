"""Score every cut between rows that are sorted by a feature."""

import cython
from cython.cimports.forestcli.kernels.bits import exponent_of
from cython.cimports.forestcli.kernels.buffers import f64, i32, squared, u64
from cython.cimports.forestcli.kernels.ordering import (
    entry_key,
    entry_of,
    entry_position,
    sort_entries,
)
from cython.cimports.forestcli.kernels.scans import NO_CUT, earliest, offer
from cython.cimports.forestcli.kernels.search import (
    Cut,
    Keys,
    Search,
    class_score,
    exceeds,
    gradient_score,
    side_product,
)
from cython.cimports.libc.math import ldexp
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def offer_sorted(
    search: cython.pointer[Search], entries: cython.pointer[u64], top: f64, cut: cython.pointer[Cut]
) -> cython.void:
    if top > NO_CUT and not exceeds(cut.score, top):
        offer(cut, top, entry_key(entries[earliest(search.scores, top)]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def scan_sorted_gradients(
    search: cython.pointer[Search],
    entries: cython.pointer[u64],
    n: i32,
    weight: f64,
    gradient: f64,
    cut: cython.pointer[Cut],
) -> cython.void:
    """Score the cuts between sorted rows, given the totals of all that lies before them."""
    top: f64 = NO_CUT
    penalty = cython.declare(f64[2])
    penalty[0], penalty[1] = 0.0, -1e300
    for i in range(n - 1):
        item = search.items + entry_position(entries[i])
        weight += item.weight
        gradient += item.gradient
        tied: i32 = entry_key(entries[i]) == entry_key(entries[i + 1])
        score = gradient_score(search, weight, gradient) + penalty[tied]
        search.scores[i] = score
        top = max(top, score)
    offer_sorted(search, entries, top, cut)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def scan_sorted_classes(
    search: cython.pointer[Search], entries: cython.pointer[u64], cut: cython.pointer[Cut]
) -> cython.void:
    left = search.left
    memset(left, 0, search.n_present * cython.sizeof(f64))
    top: f64 = NO_CUT
    weight: f64 = 0.0
    for i in range(search.n - 1):
        position = entry_position(entries[i])
        weight += search.items[position].weight
        left[search.slots[position]] += search.items[position].weight
        tied: cython.bint = entry_key(entries[i]) == entry_key(entries[i + 1])
        search.scores[i] = NO_CUT if tied else class_score(search, weight, left, search.n_present)
        top = max(top, search.scores[i])
    offer_sorted(search, entries, top, cut)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def scan_sorted_gini(
    search: cython.pointer[Search], entries: cython.pointer[u64], n: i32, cut: cython.pointer[Cut]
) -> cython.void:
    """As scan_sorted_classes, in constant time per row, from running sums of squares.

    search.left holds the class weights of all that lies before these rows.
    """
    left, totals = search.left, search.totals
    # Shares in units of a power of two keep whole weights exact, so that equal cuts score alike.
    unit: f64 = ldexp(1.0, -exponent_of(search.weight))
    whole: f64 = search.weight * unit
    share_squares: f64 = 0.0
    weight: f64 = 0.0
    squares: f64 = 0.0
    overlap: f64 = 0.0
    for slot in range(search.n_present):
        share_squares += squared(totals[slot] * unit)
        weight += left[slot]
        squares += left[slot] * left[slot]
        overlap += left[slot] * (totals[slot] * unit)
    top: f64 = NO_CUT
    penalty = cython.declare(f64[2])
    penalty[0], penalty[1] = 0.0, -1e300
    for i in range(n - 1):
        position = entry_position(entries[i])
        slot = search.slots[position]
        moved = search.items[position].weight
        weight += moved
        squares += moved * (2 * left[slot] + moved)
        overlap += moved * (totals[slot] * unit)
        left[slot] += moved
        excess = whole * whole * squares + weight * (weight * share_squares - 2 * whole * overlap)
        tied: i32 = entry_key(entries[i]) == entry_key(entries[i + 1])
        score = excess / (whole * whole * side_product(search, weight)) + penalty[tied]
        search.scores[i] = score
        top = max(top, score)
    offer_sorted(search, entries, top, cut)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sorted_rows(search: cython.pointer[Search], keys: Keys) -> cython.pointer[u64]:
    for i in range(search.n):
        search.ordered[i] = entry_of(keys.of_row[i], i)
    return sort_entries(search.ordered, search.n, search.spare, keys.low, keys.high)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_sorted(
    search: cython.pointer[Search], keys: Keys, cut: cython.pointer[Cut]
) -> cython.void:
    entries = sorted_rows(search, keys)
    if search.scalar:
        scan_sorted_gradients(search, entries, search.n, 0.0, 0.0, cut)
    elif search.like_rpart:
        scan_sorted_classes(search, entries, cut)
    else:
        memset(search.left, 0, search.n_present * cython.sizeof(f64))
        scan_sorted_gini(search, entries, search.n, cut)
