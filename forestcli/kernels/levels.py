# cython: language_level=3, cdivision=True, infer_types=True, auto_pickle=False
"""The best division of one unordered feature's levels at one node."""

import cython
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, u32, u64
from cython.cimports.forestcli.kernels.ordering import bit_length, entry_key, entry_of, sort_entries
from cython.cimports.forestcli.kernels.route import LEFT, RIGHT
from cython.cimports.forestcli.kernels.search import (
    Bucket,
    Keys,
    Search,
    class_score,
    exceeds,
    pull_score,
)
from cython.cimports.libc.string import memcpy, memset

POWER_ITERATIONS = cython.declare(i32, 8)
SORTED_RUN = cython.declare(i32, 16)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def classes_of(search: cython.pointer[Search], level: i64) -> cython.pointer[f64]:
    return search.level_classes + level * search.n_present


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def tally_levels(search: cython.pointer[Search], keys: Keys, by_class: cython.bint) -> cython.void:
    """Total each level, and list the levels present in ascending order."""
    found: i32 = 0
    sparse: cython.bint = keys.high - keys.low > 2 * search.n
    for i in range(search.n):
        total = search.level_totals + keys.of_row[i]
        if sparse:
            search.ordered[found] = entry_of(keys.of_row[i], 0)
            found += total.draws == 0
        item = search.items[i]
        total.weight += item.weight
        total.pull += item.pull
        total.draws += search.samples[i].draws
        if by_class:
            classes_of(search, keys.of_row[i])[search.slots[i]] += item.weight
    if sparse:
        entries = sort_entries(search.ordered, found, search.spare, keys.low, keys.high)
        for i in range(found):
            search.levels[i] = entry_key(entries[i])
    else:
        for level in range(keys.low, keys.high + 1):
            search.levels[found] = level
            found += search.level_totals[level].draws > 0
    search.n_levels = found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def clear_levels(search: cython.pointer[Search], by_class: cython.bint) -> cython.void:
    for i in range(search.n_levels):
        memset(search.level_totals + search.levels[i], 0, cython.sizeof(Bucket))
        if by_class:
            memset(classes_of(search, search.levels[i]), 0, search.n_present * cython.sizeof(f64))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def insertion_sort(order: cython.pointer[i32], n: i32, scores: cython.pointer[f64]) -> cython.void:
    for i in range(1, n):
        moved = order[i]
        hole = i
        while hole and exceeds(scores[order[hole - 1]], scores[moved]):
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = moved


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def merge_runs(
    order: cython.pointer[i32],
    middle: i32,
    n: i32,
    scores: cython.pointer[f64],
    spare: cython.pointer[i32],
) -> cython.void:
    memcpy(spare, order, middle * cython.sizeof(i32))
    first: i32 = 0
    second = middle
    while first < middle:
        if second < n and exceeds(scores[spare[first]], scores[order[second]]):
            order[first + second - middle] = order[second]
            second += 1
        else:
            order[first + second - middle] = spare[first]
            first += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def order_by_score(search: cython.pointer[Search]) -> cython.pointer[i32]:
    """Positions in levels, sorted stably by scores."""
    order, n = search.links, search.n_levels
    for i in range(n):
        order[i] = i
    start: i32 = 0
    while start < n:
        insertion_sort(order + start, min(SORTED_RUN, n - start), search.scores)
        start += SORTED_RUN
    run = SORTED_RUN
    while run < n:
        start = 0
        while start + run < n:
            merge_runs(
                order + start,
                run,
                min(2 * run, n - start),
                search.scores,
                cython.cast(cython.pointer[i32], search.spare),
            )
            start += 2 * run
        run *= 2
    return order


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def project_levels(search: cython.pointer[Search], direction: cython.pointer[f64]) -> cython.void:
    """Score each level by how far its class shares lie from the node's, along direction."""
    centre: f64 = 0.0
    for slot in range(search.n_present):
        centre += search.shares[slot] * direction[slot]
    for i in range(search.n_levels):
        classes = classes_of(search, search.levels[i])
        along: f64 = 0.0
        for slot in range(search.n_present):
            along += classes[slot] * direction[slot]
        search.scores[i] = along / search.level_totals[search.levels[i]].weight - centre


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def score_by_first_component(search: cython.pointer[Search]) -> cython.void:
    """Power iteration on the weighted covariance of the levels' class shares."""
    direction = search.left
    for slot in range(search.n_present):
        # An uneven start, which no symmetry among the classes can cancel.
        direction[slot] = search.shares[slot] + 0.1 / (search.present[slot] + 1.5)
    for _ in range(POWER_ITERATIONS):
        project_levels(search, direction)
        memset(direction, 0, search.n_present * cython.sizeof(f64))
        for i in range(search.n_levels):
            classes = classes_of(search, search.levels[i])
            for slot in range(search.n_present):
                direction[slot] += search.scores[i] * classes[slot]
        largest: f64 = 1e-300
        for slot in range(search.n_present):
            largest = max(largest, abs(direction[slot]))
        for slot in range(search.n_present):
            direction[slot] /= largest
    project_levels(search, direction)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def allowed(search: cython.pointer[Search], left_draws: i64) -> cython.bint:
    return min(left_draws, search.draws - left_draws) >= search.min_leaf


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_ordered(search: cython.pointer[Search], bar: f64) -> f64:
    """Sort the levels, and try each cut of that order."""
    if search.n_present > 2:
        score_by_first_component(search)
    else:
        for i in range(search.n_levels):
            total = search.level_totals + search.levels[i]
            search.scores[i] = total.pull / total.weight
    order = order_by_score(search)
    memset(search.left, 0, search.n_present * cython.sizeof(f64))
    weight: f64 = 0.0
    pull: f64 = 0.0
    draws: i64 = 0
    n_left: i32 = 0
    for i in range(search.n_levels - 1):
        level = search.levels[order[i]]
        weight += search.level_totals[level].weight
        draws += search.level_totals[level].draws
        if search.scalar:
            pull += search.level_totals[level].pull
            score = pull_score(search, weight, pull)
        else:
            for slot in range(search.n_present):
                search.left[slot] += classes_of(search, level)[slot]
            score = class_score(search, weight, search.left)
        if exceeds(score, bar) and allowed(search, draws):
            bar, n_left = score, i + 1
    for i in range(search.n_levels):
        search.sides[order[i]] = i >= n_left
    return bar


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_subsets(search: cython.pointer[Search], bar: f64) -> f64:
    """Try every subset in Gray-code order, which moves one level at a time."""
    memset(search.left, 0, search.n_present * cython.sizeof(f64))
    weight: f64 = 0.0
    pull: f64 = 0.0
    draws: i64 = 0
    subset: u32 = 0
    chosen: u32 = 0
    step: u32
    for step in range(1, cython.cast(u64, 1) << (search.n_levels - 1)):
        moved = bit_length(step & (~step + 1)) - 1
        subset ^= 1 << moved
        sign: i32 = 2 * cython.cast(i32, (subset >> moved) & 1) - 1
        total = search.level_totals + search.levels[moved]
        weight += sign * total.weight
        draws += sign * total.draws
        if search.scalar:
            pull += sign * total.pull
            score = pull_score(search, weight, pull)
        else:
            classes = classes_of(search, search.levels[moved])
            for slot in range(search.n_present):
                search.left[slot] += sign * classes[slot]
            score = class_score(search, weight, search.left)
        if score > bar and exceeds(score, bar) and allowed(search, draws):
            bar, chosen = score, subset
    for i in range(search.n_levels):
        search.sides[i] = LEFT if (chosen >> i) & 1 else RIGHT
    return bar


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_levels(search: cython.pointer[Search], keys: Keys, bar: f64) -> f64:
    """The best score above bar, with its division in levels and sides; bar if there is none."""
    if keys.low >= keys.high:
        return bar
    by_class: cython.bint = not search.scalar
    tally_levels(search, keys, by_class)
    classes = search.n_classes if search.like_rpart else search.n_present
    if classes > 2 and search.n_levels <= search.exhaustive_levels:
        bar = search_subsets(search, bar)
    else:
        bar = search_ordered(search, bar)
    clear_levels(search, by_class)
    return bar
