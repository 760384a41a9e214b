"""The exact best cut of one ordered feature at one node.

Most rows are never sorted. They go into buckets of neighbouring ranks, the cuts between buckets
are scored, and a bucket is opened only if a bound says that a cut inside it could win.
"""

import cython
from cython.cimports.forestcli.kernels.bits import bit_length
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, u64
from cython.cimports.forestcli.kernels.class_counts import search_unweighted_classes
from cython.cimports.forestcli.kernels.ordering import (
    FEW,
    entry_key,
    entry_of,
    entry_position,
    sort_entries,
)
from cython.cimports.forestcli.kernels.scans import (
    NO_CUT,
    Entries,
    earliest,
    offer,
    scan_sorted_gradients,
    search_sorted,
    sorted_rows,
)
from cython.cimports.forestcli.kernels.search import (
    MAX_BUCKETS,
    MAX_CELLS,
    Bucket,
    Cut,
    Keys,
    Search,
    Spacing,
    bucket_of,
    class_score,
    exceeds,
    gradient_score,
    side_product,
    spaced,
)
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def scan_buckets(
    search: cython.pointer[Search], last: i32, low: i32, shift: i32, cut: cython.pointer[Cut]
) -> cython.void:
    """Score the cut after each bucket, and leave running totals in the buckets."""
    top: f64 = NO_CUT
    weight: f64 = 0.0
    gradient: f64 = 0.0
    buckets = search.buckets
    for b in range(last):
        weight += buckets[b].weight
        gradient += buckets[b].gradient
        buckets[b].weight, buckets[b].gradient = weight, gradient
        score = gradient_score(search, weight, gradient)
        search.scores[b] = score
        top = max(top, score)
    buckets[last].weight, buckets[last].gradient = search.weight - search.lightest, 0.0
    if not exceeds(cut.score, top):
        offer(cut, top, low + (earliest(search.scores, top) << shift))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_each_rank(
    search: cython.pointer[Search], keys: Keys, cut: cython.pointer[Cut]
) -> cython.void:
    last = keys.high - keys.low
    memset(search.buckets, 0, (last + 1) * cython.sizeof(Bucket))
    buckets, items = search.buckets - keys.low, search.items
    for i in range(search.n):
        bucket = buckets + keys.of_row[i]
        item = items[i]
        bucket.weight += item.weight
        bucket.gradient += item.gradient
    scan_buckets(search, last, keys.low, 0, cut)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def empty_buckets(search: cython.pointer[Search], keys: Keys, shift: i32) -> Spacing:
    spacing = spaced(keys, shift)
    memset(search.buckets, 0, (spacing.last + 1) * cython.sizeof(Bucket))
    return spacing


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fill_buckets(search: cython.pointer[Search], keys: Keys, spacing: Spacing) -> cython.void:
    buckets, items, links = search.buckets, search.items, search.links
    n: i32 = search.n
    for i in range(n):
        bucket = buckets + bucket_of(spacing, keys.of_row[i])
        item = items[i]
        bucket.weight += item.weight
        bucket.gradient += item.gradient
        bucket.spread += abs(item.gradient)
        links[i] = bucket.head
        bucket.head = i + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def could_win(
    search: cython.pointer[Search], bucket: cython.pointer[Bucket], bar: f64
) -> cython.bint:
    """Whether the rows of a bucket, in the most favourable order, could score above bar."""
    before = bucket - 1
    reach = abs(before.gradient + bucket.gradient) + bucket.spread
    return reach * reach >= 4 * bar * min(
        side_product(search, before.weight), side_product(search, bucket.weight)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sorted_bucket(search: cython.pointer[Search], keys: Keys, spacing: Spacing, b: i32) -> Entries:
    n: i32 = 0
    link = search.buckets[b].head
    while link:
        search.ordered[n] = entry_of(keys.of_row[link - 1], link - 1)
        n += 1
        link = search.links[link - 1]
    if n < 2:
        return Entries(search.ordered, n)
    low, high = spacing.origin + (b << spacing.shift), keys.low + (b << spacing.shift)
    return Entries(sort_entries(search.ordered, n, search.spare, low, high), n)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_buckets(
    search: cython.pointer[Search], keys: Keys, cut: cython.pointer[Cut]
) -> cython.void:
    size_bits = bit_length(search.n)
    bucket_bits = min(size_bits - 2, size_bits // 2 + 2, 10)
    spacing = empty_buckets(search, keys, max(bit_length(keys.high - keys.low) - bucket_bits, 1))
    fill_buckets(search, keys, spacing)
    scan_buckets(search, spacing.last, keys.low, spacing.shift, cut)
    bar = cut.score * (1 - 1e-9)
    for b in range(1, spacing.last + 1):
        if could_win(search, search.buckets + b, bar):
            rows, before = sorted_bucket(search, keys, spacing, b), search.buckets + b - 1
            scan_sorted_gradients(search, rows.items, rows.n, before.weight, before.gradient, cut)
            bar = cut.score * (1 - 1e-9)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def fill_cells(search: cython.pointer[Search], keys: Keys) -> cython.void:
    """Add up the weight of each class at each rank."""
    cells, items, slots = search.cells, search.items, search.slots
    width: i64 = search.n_present
    start: i64 = keys.low * width
    for i in range(search.n):
        cells[keys.of_row[i] * width + slots[i] - start] += items[i].weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def scan_cells(
    search: cython.pointer[Search], last: i32, left: cython.pointer[f64], width: i64
) -> f64:
    """Score the cut after each rank, and leave the cells empty. Returns the top score."""
    cells, scores = search.cells, search.scores
    for slot in range(width):
        left[slot] = cells[last * width + slot] = 0
    top: f64 = NO_CUT
    for rank in range(last):
        weight: f64 = 0.0
        for slot in range(width):
            left[slot] += cells[rank * width + slot]
            cells[rank * width + slot] = 0
            weight += left[slot]
        scores[rank] = class_score(search, weight, left, width)
        top = max(top, scores[rank])
    return top


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_class_histogram(
    search: cython.pointer[Search], keys: Keys, cut: cython.pointer[Cut]
) -> cython.void:
    fill_cells(search, keys)
    last, width = keys.high - keys.low, search.n_present
    # The commonest widths are passed as constants, so that their totals stay in registers.
    few = cython.declare(f64[6])
    if width == 3:
        top = scan_cells(search, last, few, 3)
    elif width == 4:
        top = scan_cells(search, last, few, 4)
    elif width == 5:
        top = scan_cells(search, last, few, 5)
    elif width == 6:
        top = scan_cells(search, last, few, 6)
    else:
        top = scan_cells(search, last, search.left, width)
    if not exceeds(cut.score, top):
        offer(cut, top, keys.low + earliest(search.scores, top))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def nth_sorted_key(search: cython.pointer[Search], rows: Entries, step: i32, draws: i32) -> i32:
    """The key that this many draws reach, from the bottom (step 1) or the top (step -1)."""
    entry: cython.pointer[u64] = rows.items if step > 0 else rows.items + rows.n - 1
    reached: cython.pointer[u64] = entry
    # Each row has a draw at least. A fixed number of turns is easier to predict than an exit.
    for _ in range(min(rows.n, search.min_leaf) - 1):
        draws -= search.samples[entry_position(entry[0])].draws
        reached += step * (draws > 0)
        entry += step
    return entry_key(reached[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_draws(search: cython.pointer[Search], keys: Keys) -> Spacing:
    bucket_bits = min(max(bit_length(search.n) - 1, 5), 10)
    spacing = empty_buckets(search, keys, max(bit_length(keys.high - keys.low) - bucket_bits, 0))
    buckets, samples, links = search.buckets, search.samples, search.links
    n: i32 = search.n
    for i in range(n):
        bucket = buckets + bucket_of(spacing, keys.of_row[i])
        bucket.draws += samples[i].draws
        links[i] = bucket.head
        bucket.head = i + 1
    return spacing


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def nth_counted_key(search: cython.pointer[Search], keys: Keys, spacing: Spacing, step: i32) -> i32:
    """The key that min_leaf draws reach. Only the bucket where they end is sorted."""
    b: i32 = 0 if step > 0 else spacing.last
    draws = search.min_leaf
    while search.buckets[b].draws < draws:
        draws -= search.buckets[b].draws
        b += step
    if b == 0 or spacing.shift == 0:
        return keys.low + b
    return nth_sorted_key(search, sorted_bucket(search, keys, spacing, b), step, draws)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def merge_ends(search: cython.pointer[Search], keys: Keys) -> Keys:
    """Tie the outermost min_leaf draws at each end, so that no search need count rows."""
    if search.n <= FEW and keys.high - keys.low >= search.n:
        rows = Entries(sorted_rows(search, keys), search.n)
        low = nth_sorted_key(search, rows, 1, search.min_leaf)
        high = nth_sorted_key(search, rows, -1, search.min_leaf)
    else:
        spacing = count_draws(search, keys)
        low = nth_counted_key(search, keys, spacing, 1)
        high = nth_counted_key(search, keys, spacing, -1)
    for i in range(search.n):
        keys.of_row[i] = min(max(keys.of_row[i], low), high)
    return Keys(keys.of_row, low, high)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_numeric(
    search: cython.pointer[Search], keys: Keys, best: cython.pointer[Cut]
) -> cython.bint:
    """Replace best if a cut of these keys beats it. May alter the keys."""
    if search.min_leaf > 1:
        if search.draws < 2 * cython.cast(i64, search.min_leaf):
            return False
        keys = merge_ends(search, keys)
    if keys.low >= keys.high:
        return False
    # No limit is lower than -1, so an equal score cannot displace an earlier feature.
    cut = Cut(best.score, -1)
    n: i64 = search.n
    span: i64 = keys.high - keys.low + 1
    if search.n_classes and search.whole_weights:
        search_unweighted_classes(search, keys, cython.address(cut))
    elif search.scalar:
        if span <= min(n + 4, MAX_BUCKETS):
            search_each_rank(search, keys, cython.address(cut))
        elif n <= 24:
            search_sorted(search, keys, cython.address(cut))
        else:
            search_buckets(search, keys, cython.address(cut))
    elif span * search.n_present <= min(6 * n, MAX_CELLS):
        search_class_histogram(search, keys, cython.address(cut))
    else:
        search_sorted(search, keys, cython.address(cut))
    if cut.limit < 0:
        return False
    best[0] = cut
    return True
