"""The split that lowers Poisson deviance most. A target is a rate, and its weight an exposure.

The other searches skip cuts by bounds that hold only for squared error, so these try every one.
"""

import cython
from cython.cimports.forestcli.kernels.buffers import f64, i32
from cython.cimports.forestcli.kernels.ordering import entry_key, entry_position, order_by_score
from cython.cimports.forestcli.kernels.scans import sorted_rows
from cython.cimports.forestcli.kernels.search import (
    Bucket,
    Cut,
    Keys,
    Search,
    exceeds,
    relative_entropy,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gain_of(search: cython.pointer[Search], left: Bucket) -> f64:
    """left.gradient holds the events on one side. 0 if either side has too few rows."""
    if min(left.draws, search.n - left.draws) < search.min_leaf:
        return 0
    events: f64 = search.mean * search.weight
    expected: f64 = search.mean * left.weight
    gain: f64 = 2 * (
        relative_entropy(left.gradient, expected)
        + relative_entropy(events - left.gradient, events - expected)
    )
    # Less is the rounding error of a split that changes nothing.
    return gain if gain > 1e-13 * events else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_row(
    search: cython.pointer[Search], bucket: cython.pointer[Bucket], row: i32
) -> cython.void:
    bucket.weight += search.samples[row].weight
    bucket.gradient += search.samples[row].weight * search.samples[row].target
    bucket.draws += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_rates(search: cython.pointer[Search], keys: Keys, cut: cython.pointer[Cut]) -> f64:
    """The best gain of an ordered feature, with its place in cut."""
    entries = sorted_rows(search, keys)
    left = Bucket(0, 0, 0, 0, 0)
    best: f64 = 0.0
    for i in range(search.n - 1):
        add_row(search, cython.address(left), entry_position(entries[i]))
        if entry_key(entries[i]) < entry_key(entries[i + 1]):
            gain = gain_of(search, left)
            if exceeds(gain, best):
                best, cut.limit = gain, entry_key(entries[i])
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_level_rates(search: cython.pointer[Search], keys: Keys) -> f64:
    """The best gain of a category, with its division in levels and sides."""
    entries, totals, order = sorted_rows(search, keys), search.level_totals, search.links
    n: i32 = 0
    for i in range(search.n):
        if n == 0 or search.levels[n - 1] != entry_key(entries[i]):
            search.levels[n], totals[n] = entry_key(entries[i]), Bucket(0, 0, 0, 0, 0)
            n += 1
        add_row(search, totals + n - 1, entry_position(entries[i]))
    for i in range(n):
        order[i], search.scores[i] = i, -totals[i].gradient / totals[i].weight
    order_by_score(search.scores, n, order, cython.cast(cython.pointer[i32], search.spare))
    left = Bucket(0, 0, 0, 0, 0)
    best: f64 = 0.0
    n_first: i32 = 0
    for i in range(n - 1):
        left.weight += totals[order[i]].weight
        left.gradient += totals[order[i]].gradient
        left.draws += totals[order[i]].draws
        gain = gain_of(search, left)
        if exceeds(gain, best):
            best, n_first = gain, i + 1
    for i in range(n):
        search.sides[order[i]] = i >= n_first
    search.n_levels = n
    return best
