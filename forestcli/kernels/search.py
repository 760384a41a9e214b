"""Prepare a node's rows for the split searches."""

import cython
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    longs,
    new_doubles,
    new_ints,
    new_octets,
    octets,
    scratch,
    u32,
    u64,
)
from cython.cimports.forestcli.kernels.checks import is_target, require, shaped
from cython.cimports.forestcli.kernels.search import (
    KEY_BITS,
    MAX_BUCKETS,
    MAX_CELLS,
    Bucket,
    Columns,
    Item,
    Sample,
    Search,
    first_slot,
    key_at,
)

MOST_RANKS = cython.declare(i64, 1 << KEY_BITS)


@cython.cfunc
def check_ranks(columns: cython.pointer[Columns], feature: i32, n_distinct: i64) -> cython.void:
    offset, shift = columns.offsets[feature], columns.shifts[feature]
    n: i64 = columns.n_rows
    require(shift <= 2 and offset % 4 == 0, "aligned ranks of 1, 2 or 4 bytes")
    require(0 <= offset <= columns.n_bytes - (n << shift), "a rank for every row")
    start, end = columns.distinct_starts[feature], columns.distinct_starts[feature + 1]
    require(0 <= start <= end <= n_distinct, "the distinct values of every feature")
    limit: i64 = columns.n_levels[feature] or end - start
    highest: u32 = 0
    with cython.nogil:
        for row in range(n):
            highest = max(highest, cython.cast(u32, key_at(columns.ranks + offset, shift, row)))
    require(highest <= limit < MOST_RANKS, "level codes and ranks within their feature's range")


@cython.cfunc
@cython.exceptval(check=True)
def columns_of(table: object) -> Columns:
    """Checks a RankedTable's ranks and targets."""
    columns = cython.declare(Columns)
    n, width = len(table.targets), len(table.n_levels)
    require(0 < n < MOST_RANKS and 0 < width < 1 << 23, "a table that is neither empty nor vast")
    columns.n_rows, columns.n_features, columns.n_bytes = n, width, table.ranks.size
    columns.ranks, columns.distinct = octets(table.ranks), doubles(table.distinct)
    require(cython.cast(cython.size_t, columns.ranks) % 4 == 0, "aligned ranks")
    columns.offsets = longs(shaped(table.offsets, (width + 1,)))
    columns.shifts = octets(shaped(table.shifts, (width,)))
    columns.n_levels = ints(shaped(table.n_levels, (width,)))
    columns.distinct_starts = longs(shaped(table.distinct_starts, (width + 1,)))
    n_distinct: i64 = table.distinct.size
    for feature in range(columns.n_features):
        check_ranks(cython.address(columns), feature, n_distinct)
    targets = doubles(shaped(table.targets, (n,)))
    n_classes: i32 = table.n_classes
    require(0 <= n_classes <= MAX_CELLS // 2, "fewer classes")
    for row in range(columns.n_rows):
        require(is_target(targets[row], n_classes), "known classes or finite targets")
    return columns


@cython.cfunc
@cython.exceptval(check=True)
def open_search(
    search: cython.pointer[Search], owner: list, n_rows: i64, most_levels: i64
) -> cython.void:
    """Allocate for nodes of up to n_rows. n_classes and min_leaf must be set."""
    require(search.min_leaf > 0, "a positive leaf size")
    classes: i64 = search.n_classes + 1
    levels: i64 = most_levels + 2
    longest: i64 = max(n_rows, levels, MAX_BUCKETS) + 64
    search.items = cython.cast(cython.pointer[Item], scratch(owner, n_rows, cython.sizeof(Item)))
    search.present = new_ints(owner, classes)
    search.slot_of_class = new_ints(owner, classes)
    search.slots = new_ints(owner, n_rows)
    search.totals = new_doubles(owner, classes)
    search.class_draws = new_ints(owner, classes)
    search.row_draws = new_ints(owner, n_rows)
    search.class_counts = new_ints(owner, 2 * MAX_CELLS)
    search.shares = new_doubles(owner, classes)
    search.keys = new_ints(owner, longest)
    search.links = new_ints(owner, longest)
    search.ordered = cython.cast(cython.pointer[u64], scratch(owner, longest, 8))
    search.spare = cython.cast(cython.pointer[u64], scratch(owner, longest, 8))
    search.scores = new_doubles(owner, longest + MAX_CELLS)
    search.left = new_doubles(owner, 2 * classes)
    search.cells = new_doubles(owner, MAX_CELLS)
    search.buckets = cython.cast(
        cython.pointer[Bucket], scratch(owner, MAX_BUCKETS + 2, cython.sizeof(Bucket))
    )
    search.level_totals = cython.cast(
        cython.pointer[Bucket], scratch(owner, levels, cython.sizeof(Bucket))
    )
    search.level_classes = new_doubles(owner, levels * classes)
    search.levels = new_ints(owner, levels)
    search.sides = new_octets(owner, levels)
    search.n_present = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def total_targets(search: cython.pointer[Search]) -> cython.void:
    samples = search.samples
    # Measuring from one of the targets keeps their differences when all are far from zero.
    origin = samples[0].target
    weight: f64 = 0.0
    total: f64 = 0.0
    spread: f64 = 0.0
    draws: i64 = 0
    n: i64 = search.n
    for i in range(n):
        weight += samples[i].weight
        total += samples[i].weight * (samples[i].target - origin)
        spread = max(spread, abs(samples[i].target - origin))
        draws += samples[i].draws
    search.weight, search.draws, search.offset = weight, draws, total / weight
    search.mean = origin + search.offset
    search.pure = spread == 0
    search.scalar = True
    search.scale = weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_targets(search: cython.pointer[Search]) -> cython.void:
    samples, items = search.samples, search.items
    origin, offset = samples[0].target, search.offset
    squares: f64 = 0.0
    n: i64 = search.n
    for i in range(n):
        weight = samples[i].weight
        deviation: f64 = samples[i].target - origin - offset
        items[i] = Item(weight, weight * deviation)
        squares += weight * deviation * deviation
    search.impurity = squares / search.weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def tally_classes(search: cython.pointer[Search]) -> cython.void:
    """Number the classes present, so that deep nodes never pay for the absent ones."""
    samples, class_draws, present = search.samples, search.class_draws, search.present
    n_present: i64 = 0
    n: i64 = search.n
    for i in range(n):
        label, draws = cython.cast(i64, samples[i].target), samples[i].draws
        earlier = class_draws[label]
        class_draws[label] = earlier + draws
        present[n_present] = label
        n_present += earlier == 0
    search.n_present, search.draws = n_present, 0
    for slot in range(n_present):
        label = present[slot]
        search.slot_of_class[label] = slot
        search.totals[slot] = class_draws[label] if search.whole_weights else 0
        search.draws += class_draws[label]
        class_draws[label] = 0
    if not search.whole_weights:
        for i in range(n):
            label = cython.cast(i64, samples[i].target)
            search.totals[search.slot_of_class[label]] += samples[i].weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def total_classes(search: cython.pointer[Search]) -> cython.void:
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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_classes(search: cython.pointer[Search]) -> cython.void:
    samples, items, slots, row_draws = search.samples, search.items, search.slots, search.row_draws
    slot_of_class = search.slot_of_class
    n: i64 = search.n
    for i in range(n):
        slots[i] = slot_of_class[cython.cast(i64, samples[i].target)]
        row_draws[i] = samples[i].draws
        items[i].weight = samples[i].weight
    if search.n_present == 2:
        first: i32 = first_slot(search)
        deviation = cython.declare(f64[2])
        deviation[first] = search.shares[1 - first]
        deviation[1 - first] = -search.shares[first]
        for i in range(n):
            items[i].gradient = items[i].weight * deviation[slots[i]]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def load_totals(
    search: cython.pointer[Search], samples: cython.pointer[Sample], n: i32
) -> cython.void:
    """All that a leaf needs."""
    search.samples, search.n = samples, n
    if search.n_classes:
        total_classes(search)
    else:
        total_targets(search)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def load_rows(search: cython.pointer[Search]) -> cython.void:
    """What a search needs besides."""
    if search.n_classes:
        load_classes(search)
    else:
        load_targets(search)
    search.lightest = 1
    if not search.whole_weights:
        lightest = search.samples[0].weight
        for i in range(search.n):
            lightest = min(lightest, search.samples[i].weight)
        search.lightest = lightest
