"""The exact best cut of one ordered feature at one node.

Most rows are never sorted. They go into buckets of neighbouring ranks, the cuts between buckets
are scored, and a bucket is opened only if a bound says that a cut inside it could win.
"""

import cython
from cython.cimports.forestcli.kernels.bits import bit_length, exponent_of
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, squared, u64
from cython.cimports.forestcli.kernels.class_counts import (
    count_classes,
    line_of,
    mark_hopeful,
    score_counts,
)
from cython.cimports.forestcli.kernels.ordering import (
    FEW,
    entry_key,
    entry_of,
    entry_position,
    sort_entries,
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
)
from cython.cimports.libc.math import ldexp
from cython.cimports.libc.string import memset

NO_CUT = cython.declare(f64, -2.0)
Entries = cython.struct(items=cython.pointer[u64], n=i32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def offer(cut: cython.pointer[Cut], score: f64, limit: i32) -> cython.void:
    """Keep the better cut, or of two equal ones the lower."""
    if exceeds(score, cut.score) or (limit < cut.limit and not exceeds(cut.score, score)):
        cut.score, cut.limit = score, limit


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def earliest(scores: cython.pointer[f64], top: f64) -> i32:
    i: i32 = 0
    bar = top - 1e-12 * abs(top)
    while scores[i] < bar:
        i += 1
    return i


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
@cython.inline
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
@cython.inline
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
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sorted_rows(search: cython.pointer[Search], keys: Keys) -> cython.pointer[u64]:
    for i in range(search.n):
        search.ordered[i] = entry_of(keys.of_row[i], i)
    return sort_entries(search.ordered, search.n, search.spare, keys.low, keys.high)


@cython.cfunc
@cython.inline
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
def spaced(keys: Keys, shift: i32) -> Spacing:
    # The lowest key, often a heap of zeros or gaps, gets bucket 0 to itself.
    origin = keys.low - (1 << shift) + 1
    return Spacing(origin, shift, (keys.high - origin) >> shift)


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
        first: i32 = search.present[1] < search.present[0]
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
@cython.inline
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
