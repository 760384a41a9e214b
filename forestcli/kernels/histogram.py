"""Sum a node's gradients by bin, and find its best split from those sums."""

import cython
from cython.cimports.forestcli.kernels.buffers import (
    f64,
    i32,
    i64,
    new_doubles,
    new_ints,
    new_octets,
    octets,
    scratch,
    squared,
    u8,
    u64,
)
from cython.cimports.forestcli.kernels.cache import prefetch
from cython.cimports.forestcli.kernels.checks import require, shaped
from cython.cimports.forestcli.kernels.histogram import (
    BYTE_BINS,
    Binned,
    Finder,
    Rows,
    Split,
    Sums,
    count_of,
    hessian_of,
    newton_step,
    plus,
    right_is_larger,
)
from cython.cimports.forestcli.kernels.ordering import insertion_sort
from cython.cimports.forestcli.kernels.random import next_random, random_below
from cython.cimports.forestcli.kernels.search import MISSING_KEY, columns_of, key_at
from cython.cimports.libc.math import sqrt
from cython.cimports.libc.string import memset

# So many features' bins stay in the first cache, and so many rows in the second.
GROUP = cython.declare(i32, 5)
TILE = cython.declare(i32, 1024)
CACHED_BYTES = cython.declare(i64, 1_000_000)
SORTED_LEVELS = cython.declare(i32, 16)  # more than this are pooled by their values instead
LEVEL_POOLS = cython.declare(i32, 64)


@cython.cfunc
@cython.exceptval(check=True)
def open_finder(
    finder: cython.pointer[Finder], owner: list, table: object, by_row: object
) -> cython.void:
    columns = finder.table.columns = columns_of(table)
    finder.table.by_row = octets(shaped(by_row, (columns.n_rows, columns.n_features)))
    starts = finder.table.starts = new_ints(owner, columns.n_features + 1)
    most: i64 = BYTE_BINS
    for feature in range(columns.n_features):
        n_bins: i64 = 1 + columns.n_levels[feature]
        if n_bins == 1:
            n_bins += columns.distinct_starts[feature + 1] - columns.distinct_starts[feature]
        require(starts[feature] + n_bins < 1 << 30, "fewer bins")
        starts[feature + 1], most = starts[feature] + n_bins, max(most, n_bins)
    bins = finder.table.by_row
    differs: i32 = 0
    with cython.nogil:
        for row in range(columns.n_rows):
            for feature in range(columns.n_features):
                key: u8 = columns.ranks[columns.offsets[feature] + row]
                differs |= bins[feature] ^ (0 if columns.shifts[feature] else key)
            bins += columns.n_features
    require(not differs, "the same bins by row as by column")
    finder.running = cython.cast(cython.pointer[Sums], scratch(owner, most, cython.sizeof(Sums)))
    finder.ordered = cython.cast(cython.pointer[Sums], scratch(owner, most, cython.sizeof(Sums)))
    finder.scores, finder.side_of_key = new_doubles(owner, most), new_octets(owner, most)
    finder.order, finder.places = new_ints(owner, most), new_ints(owner, most)
    finder.keys = new_ints(owner, most + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def add_rows(
    table: cython.pointer[Binned],
    rows: Rows,
    features: cython.pointer[i32],
    width: i32,
    histogram: cython.pointer[Sums],
    coming: Rows,
) -> cython.void:
    """For up to GROUP features, quickest for a constant. The coming rows are fetched meanwhile."""
    places, bins = cython.declare(i64[5]), cython.declare(cython.pointer[Sums][5])
    for k in range(width):
        places[k], bins[k] = features[k], histogram + table.starts[features[k]]
    by_row = table.by_row
    stride: i64 = table.columns.n_features
    for i in range(rows.n):
        row: cython.pointer[u8] = by_row + rows.numbers[i] * stride
        sums = rows.sums[i]
        if i < coming.n:
            prefetch(by_row + coming.numbers[i] * stride)
            prefetch(by_row + coming.numbers[i] * stride + stride - 1)
        for k in range(width):
            found = bins[k] + row[places[k]]
            found[0] = plus(found[0], sums)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fill_histogram(
    table: cython.pointer[Binned],
    rows: Rows,
    features: cython.pointer[i32],
    n_features: i32,
    histogram: cython.pointer[Sums],
) -> cython.void:
    """The bins of these features; others are left as they were."""
    starts, columns = table.starts, cython.address(table.columns)
    for k in range(n_features):
        n_bins = starts[features[k] + 1] - starts[features[k]]
        memset(histogram + starts[features[k]], 0, n_bins * cython.sizeof(Sums))
    n_groups: i32 = (n_features + GROUP - 1) // GROUP
    for tile in range((rows.n + TILE - 1) // TILE):
        first: i32 = tile * TILE
        some = Rows(rows.numbers + first, rows.sums + first, min(TILE, rows.n - first))
        n_coming: i32 = min(TILE, rows.n - first - some.n) if columns.n_bytes > CACHED_BYTES else 0
        done: i32 = 0
        for group in range(n_groups):
            width: i32 = (n_features - done) // (n_groups - group)
            skipped: i32 = n_coming * group // n_groups
            share: i32 = n_coming * (group + 1) // n_groups - skipped
            coming = Rows(some.numbers + some.n + skipped, cython.NULL, share)
            if width == 5:
                add_rows(table, some, features + done, 5, histogram, coming)
            elif width == 4:
                add_rows(table, some, features + done, 4, histogram, coming)
            elif width == 3:
                add_rows(table, some, features + done, 3, histogram, coming)
            else:
                add_rows(table, some, features + done, width, histogram, coming)
            done += width
    for k in range(n_features):
        feature = features[k]
        if columns.shifts[feature]:
            bins, column = histogram + starts[feature], columns.ranks + columns.offsets[feature]
            bins[0] = Sums(0, 0)
            for i in range(rows.n):
                key = key_at(column, columns.shifts[feature], rows.numbers[i])
                bins[key] = plus(bins[key], rows.sums[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def accumulate(finder: cython.pointer[Finder], bins: cython.pointer[Sums], n: i32) -> cython.void:
    running, total = finder.running, Sums(0, 0)
    for i in range(n):
        total = plus(total, bins[i])
        running[i] = total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def first_with(running: cython.pointer[Sums], n: i32, rows: i32) -> i32:
    """The first running total that holds this many rows; n if none does."""
    low: i32 = 0
    while n > 1:
        half: i32 = n >> 1
        low += half * (count_of(running[low + half - 1]) < rows)
        n -= half
    return low + (count_of(running[low]) < rows)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def best_cut(finder: cython.pointer[Finder], n: i32, extra: Sums, cuts: i32) -> Split:
    """Among the first n running totals. extra goes left at every cut."""
    running, total, value, l2 = finder.running, finder.total, finder.value, finder.l2
    cut: i32 = first_with(running, n, max(finder.min_leaf - count_of(extra), 1))
    end = first_with(running, n, count_of(total) - count_of(extra) - finder.min_leaf + 1)
    stride: i32 = 1
    if 0 < cuts < end - cut:
        stride = (end - cut + cuts - 1) // cuts
        cut += random_below(cython.address(finder.state), stride)
    hessian = hessian_of(total)
    gradient: f64 = total.gradient - value * hessian
    best: f64 = -1.0
    chosen: i32 = -1
    while cut < end:
        left = plus(running[cut], extra)
        left_gradient: f64 = left.gradient - value * hessian_of(left)
        left_weight: f64 = hessian_of(left) + l2
        right_weight: f64 = hessian - hessian_of(left) + l2
        gain: f64 = squared(left_gradient) * right_weight
        gain += squared(gradient - left_gradient) * left_weight
        gain /= left_weight * right_weight
        chosen += (cut - chosen) * (gain > best)
        best = max(gain, best)
        cut += stride
    if chosen < 0:
        return Split(0, -1, 0, False, extra)
    gain = best - squared(gradient) / (hessian + l2)
    return Split(gain, -1, chosen, False, plus(running[chosen], extra))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def split_numbers(finder: cython.pointer[Finder], bins: cython.pointer[Sums], n: i32) -> Split:
    """Bin 0 holds the gaps, which are tried on each side."""
    if n == 1:
        return Split(0, -1, 0, False, bins[0])
    accumulate(finder, bins + 1, n - 1)
    split = best_cut(finder, n - 1, Sums(0, 0), finder.cuts)
    split.missing_right = True
    if count_of(bins[MISSING_KEY]) == 0:
        split.missing_right = right_is_larger(finder, split)
    else:
        other = best_cut(finder, n - 1, bins[MISSING_KEY], finder.cuts)
        if other.gain > split.gain:
            split = other
    split.limit += 1
    return split


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def order_levels(finder: cython.pointer[Finder], bins: cython.pointer[Sums], n: i32) -> i32:
    """Give each level at the node a place, by its value, and return the number of places.

    Values are shrunk, so that a level of few rows lies in the middle, with the ordinary ones. They
    also get noise in proportion to their standard error, so that no order of chance persists.
    """
    keys, scores, places = finder.keys, finder.scores, finder.places
    found: i32 = 0
    for key in range(n):
        keys[found] = key
        found += bins[key].mass != 0
    finder.n_keys = found
    mean = newton_step(finder.total, 0, 0)
    low: f64 = 0.0
    high: f64 = 0.0
    for i in range(found):
        scores[i] = newton_step(bins[keys[i]], mean, finder.level_l2)
        state: u64 = finder.salt + keys[i]
        spread: f64 = sqrt(finder.level_noise / (hessian_of(bins[keys[i]]) + finder.level_l2))
        scores[i] += spread * (random_below(cython.address(state), 1024) / 511.5 - 1)
        low, high = min(low, scores[i]), max(high, scores[i])
        finder.order[i] = i
    if found <= SORTED_LEVELS:
        insertion_sort(scores, finder.order, found)
        for i in range(found):
            places[finder.order[i]] = i
        return found
    scale: f64 = (LEVEL_POOLS - 1) / max(high - low, 1e-200)
    for i in range(found):
        places[i] = cython.cast(i32, (scores[i] - low) * scale)
    return LEVEL_POOLS


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def split_levels(finder: cython.pointer[Finder], bins: cython.pointer[Sums], n: i32) -> Split:
    n_places, ordered = order_levels(finder, bins, n), finder.ordered
    memset(ordered, 0, n_places * cython.sizeof(Sums))
    for i in range(finder.n_keys):
        ordered[finder.places[i]] = plus(ordered[finder.places[i]], bins[finder.keys[i]])
    accumulate(finder, ordered, n_places)
    split = best_cut(finder, n_places, Sums(0, 0), 0)
    # Each level adds to the gain by chance. Uncharged, many levels would crowd out real features.
    if split.gain > 0:
        charged: f64 = split.gain - finder.level_cost * (finder.n_keys - 2)
        split.gain = max(charged, split.gain / 1000)
    return split


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def best_split(
    finder: cython.pointer[Finder],
    histogram: cython.pointer[Sums],
    features: cython.pointer[i32],
    n_features: i32,
) -> Split:
    best, starts = Split(0, -1, 0, False, finder.total), finder.table.starts
    finder.salt = next_random(cython.address(finder.state))
    for k in range(n_features):
        feature = features[k]
        bins, n = histogram + starts[feature], starts[feature + 1] - starts[feature]
        if finder.table.columns.n_levels[feature]:
            split = split_levels(finder, bins, n)
        else:
            split = split_numbers(finder, bins, n)
        if split.gain > 0:
            split.gain += finder.noise * random_below(cython.address(finder.state), 1024) / 1024
        if split.gain > best.gain:
            best, best.feature = split, feature
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def mark_sides(
    finder: cython.pointer[Finder], histogram: cython.pointer[Sums], split: Split
) -> cython.void:
    """Say where each of the feature's bins goes, also those that the node has no rows in."""
    starts, sides = finder.table.starts, finder.side_of_key
    n: i32 = starts[split.feature + 1] - starts[split.feature]
    if finder.table.columns.n_levels[split.feature]:
        order_levels(finder, histogram + starts[split.feature], n)
        memset(sides, right_is_larger(finder, split), n)
        for i in range(finder.n_keys):
            sides[finder.keys[i]] = finder.places[i] > split.limit
    else:
        memset(sides, 0, split.limit + 1)
        memset(sides + split.limit + 1, 1, n - split.limit - 1)
        sides[MISSING_KEY] = split.missing_right
