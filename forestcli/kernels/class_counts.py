"""The best cut of one ordered feature for classes without weights, whose draws add up sooner.

Each class has a line of running totals, one for each bucket of ranks, so that the cuts between
buckets are scored side by side. Only buckets that could hold a better cut are sorted.
"""

import cython
from cython.cimports.forestcli.kernels.bits import bit_length
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, squared
from cython.cimports.forestcli.kernels.ordering import entry_key, entry_of, sort_entries
from cython.cimports.forestcli.kernels.scans import (
    Entries,
    earliest,
    offer,
    scan_sorted_gini,
    scan_sorted_gradients,
    search_sorted,
)
from cython.cimports.forestcli.kernels.search import (
    MAX_CELLS,
    Cut,
    Keys,
    Search,
    Spacing,
    bucket_of,
    exceeds,
    first_slot,
    side_product,
    spaced,
)
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def line_of(search: cython.pointer[Search], spacing: Spacing, slot: i64) -> cython.pointer[i32]:
    """After the classes' lines comes one for all of them together."""
    return search.class_counts + slot * (spacing.last + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_draws(
    search: cython.pointer[Search], keys: Keys, spacing: Spacing, shift: i32
) -> cython.void:
    counts, slots, draws = search.class_counts, search.slots, search.row_draws
    origin: i64 = spacing.origin
    length: i64 = spacing.last + 1
    n: i64 = search.n
    for i in range(n):
        counts[slots[i] * length + ((keys.of_row[i] - origin) >> shift)] += draws[i]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_classes(search: cython.pointer[Search], keys: Keys, spacing: Spacing) -> cython.void:
    length: i64 = spacing.last + 1
    memset(search.class_counts, 0, (search.n_present + 1) * length * cython.sizeof(i32))
    if spacing.shift == 0:  # as a constant, it compiles away
        add_draws(search, keys, spacing, 0)
    else:
        add_draws(search, keys, spacing, spacing.shift)
    all_classes = line_of(search, spacing, search.n_present)
    for slot in range(search.n_present):
        line = line_of(search, spacing, slot)
        total: i32 = 0
        for b in range(length):
            total += line[b]
            line[b] = total
        for b in range(length):
            all_classes[b] += line[b]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def scored_slots(search: cython.pointer[Search]) -> i64:
    """Of two classes, one says all."""
    return 1 if search.scalar else search.n_present


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def score_counts(search: cython.pointer[Search], spacing: Spacing) -> f64:
    """Score the cut after each bucket but the last. Returns the top score."""
    all_classes, scores = line_of(search, spacing, search.n_present), search.scores
    last: i64 = spacing.last
    memset(scores, 0, last * cython.sizeof(f64))
    for slot in range(scored_slots(search)):
        line, share = line_of(search, spacing, slot), search.shares[slot]
        for b in range(last):
            scores[b] += squared(line[b] - all_classes[b] * share)
    weight = search.weight
    for b in range(last):
        scores[b] /= all_classes[b] * (weight - all_classes[b])
    top: f64 = 0.0
    for b in range(last):
        top = max(top, scores[b])
    return top


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sum_reaches(
    search: cython.pointer[Search], spacing: Spacing, reaches: cython.pointer[f64]
) -> cython.void:
    """How far each class can stray from its share inside a bucket: doubled, squared and summed."""
    all_classes = line_of(search, spacing, search.n_present)
    length: i64 = spacing.last + 1
    memset(reaches, 0, length * cython.sizeof(f64))
    for slot in range(scored_slots(search)):
        line, share = line_of(search, spacing, slot), search.shares[slot]
        for b in range(1, length):
            own: f64 = line[b] - line[b - 1]
            others: f64 = all_classes[b] - all_classes[b - 1] - own
            before: f64 = line[b - 1] - all_classes[b - 1] * share
            rise, fall = own * (1 - share), others * share
            reaches[b] += squared(abs(2 * before + rise - fall) + rise + fall)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mark_hopeful(
    search: cython.pointer[Search], spacing: Spacing, bar: f64, hopeful: cython.pointer[i32]
) -> cython.bint:
    """Mark the buckets whose rows, in the most favourable order, could score above bar."""
    all_classes, reaches = line_of(search, spacing, search.n_present), search.scores
    sum_reaches(search, spacing, reaches)
    hopeful[0] = False  # it holds one rank
    found: i32 = 0
    for b in range(1, spacing.last + 1):
        before, after = all_classes[b - 1], all_classes[b]
        least = min(side_product(search, before), side_product(search, after - 1))
        hopeful[b] = (reaches[b] >= 4 * bar * least) & (after - before > 1)
        found |= hopeful[b]
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def scan_counted_buckets(
    search: cython.pointer[Search],
    spacing: Spacing,
    b: i32,
    rows: Entries,
    cut: cython.pointer[Cut],
) -> cython.void:
    left = search.left
    for slot in range(search.n_present):
        left[slot] = line_of(search, spacing, slot)[b - 1]
    if search.scalar:
        first: i32 = first_slot(search)
        weight = left[0] + left[1]
        gradient = left[first] - weight * search.shares[first]
        scan_sorted_gradients(search, rows.items, rows.n, weight, gradient, cut)
    else:
        scan_sorted_gini(search, rows.items, rows.n, cut)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def end_of_run(spacing: Spacing, rows: Entries, start: i64) -> i64:
    """Where sorted rows next skip a bucket."""
    b = bucket_of(spacing, entry_key(rows.items[start]))
    for i in range(start + 1, rows.n):
        following = bucket_of(spacing, entry_key(rows.items[i]))
        if following > b + 1:
            return i
        b = following
    return rows.n


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def open_hopeful(
    search: cython.pointer[Search], keys: Keys, spacing: Spacing, cut: cython.pointer[Cut]
) -> cython.void:
    hopeful, entries = search.links, search.ordered
    if not mark_hopeful(search, spacing, cut.score * (1 - 1e-9), hopeful):
        return
    n: i64 = 0
    for i in range(search.n):
        entries[n] = i
        n += hopeful[bucket_of(spacing, keys.of_row[i])]
    low, high = keys.high, keys.low
    for i in range(n):
        key = keys.of_row[entries[i]]
        entries[i] = entry_of(key, entries[i])
        low, high = min(low, key), max(high, key)
    entries = sort_entries(entries, n, search.spare, low, high)
    start: i64 = 0
    while start < n:
        end = end_of_run(spacing, Entries(entries, n), start)
        b = bucket_of(spacing, entry_key(entries[start]))
        scan_counted_buckets(search, spacing, b, Entries(entries + start, end - start), cut)
        start = end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_unweighted_classes(
    search: cython.pointer[Search], keys: Keys, cut: cython.pointer[Cut]
) -> cython.void:
    n: i64 = search.n
    span: i64 = keys.high - keys.low + 1
    shift: i32 = 0
    if span * search.n_present > min(6 * n, MAX_CELLS):
        bucket_bits = min((bit_length(n) - bit_length(search.n_present)) // 2 + 3, 10)
        if search.n_present << bucket_bits > min(2 * n, MAX_CELLS // 2):
            search_sorted(search, keys, cut)
            return
        shift = bit_length(span) - bucket_bits
    spacing = spaced(keys, shift)
    count_classes(search, keys, spacing)
    top = score_counts(search, spacing)
    if not exceeds(cut.score, top):
        offer(cut, top, keys.low + (earliest(search.scores, top) << shift))
    if shift:
        open_hopeful(search, keys, spacing, cut)
