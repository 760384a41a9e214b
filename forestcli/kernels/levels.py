"""The best division of one unordered feature's levels at one node.

Throughout, width is the number of class weights that a level has; 0 if one gradient says all.
"""

import cython
from cython.cimports.forestcli.kernels.bits import bit_length, lowest_bit
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, squared, u32, u64
from cython.cimports.forestcli.kernels.ordering import (
    entry_key,
    entry_of,
    entry_position,
    order_by_score,
    sort_entries,
)
from cython.cimports.forestcli.kernels.route import LEFT, RIGHT
from cython.cimports.forestcli.kernels.search import (
    Bucket,
    Keys,
    Search,
    class_score,
    exceeds,
    first_slot,
    gradient_score,
)
from cython.cimports.libc.string import memset

POWER_ITERATIONS = cython.declare(i32, 3)
# The totals of the levels on the left, apart from their class weights, which are in search.left.
Side = cython.struct(weight=f64, gradient=f64, draws=i64)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def classes_of(search: cython.pointer[Search], level: i64, width: i64) -> cython.pointer[f64]:
    return search.level_classes + level * width


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def tally_rows(search: cython.pointer[Search], keys: Keys, width: i64) -> cython.void:
    totals, cells = search.level_totals, search.level_classes
    items, slots, levels = search.items, search.slots, keys.of_row
    n: i64 = search.n
    # Where rows outnumber cells, a level's weight is found sooner from its classes' weights.
    from_cells: cython.bint = search.whole_weights and 0 < (keys.high - keys.low + 1) * width < n
    for i in range(n):
        item, level = items[i], levels[i]
        if not from_cells:
            totals[level].weight += item.weight
        if width:
            cells[level * width + slots[i]] += item.weight
        else:
            totals[level].gradient += item.gradient
    if from_cells:
        for level in range(keys.low, keys.high + 1):
            for slot in range(width):
                totals[level].weight += cells[level * width + slot]
    if search.min_leaf > 1:
        for i in range(n):
            totals[levels[i]].draws += search.samples[i].draws


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def list_levels(search: cython.pointer[Search], keys: Keys) -> cython.void:
    """Those present, in ascending order."""
    totals = search.level_totals
    found: i32 = 0
    if keys.high - keys.low <= 8 * search.n:
        for level in range(keys.low, keys.high + 1):
            search.levels[found] = level
            found += totals[level].weight > 0
    else:
        for i in range(search.n):
            search.ordered[found] = entry_of(keys.of_row[i], 0)
            found += totals[keys.of_row[i]].head == 0
            totals[keys.of_row[i]].head = 1
        entries = sort_entries(search.ordered, found, search.spare, keys.low, keys.high)
        for i in range(found):
            search.levels[i] = entry_key(entries[i])
    search.n_levels = found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def clear_levels(search: cython.pointer[Search], width: i64) -> cython.void:
    for i in range(search.n_levels):
        search.level_totals[search.levels[i]] = Bucket(0, 0, 0, 0, 0)
        if width:
            memset(classes_of(search, search.levels[i], width), 0, width * cython.sizeof(f64))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def score_each_level(search: cython.pointer[Search], width: i64) -> f64:
    """Score a branch for each level. Returns their sum, which no division in two can beat."""
    total: f64 = 0.0
    for i in range(search.n_levels):
        level = search.level_totals + search.levels[i]
        classes = classes_of(search, search.levels[i], width)
        squares: f64 = squared(level.gradient)
        for slot in range(width):
            squares += squared(classes[slot] - level.weight * search.shares[slot])
        search.scores[i] = squares / level.weight
        total += search.scores[i]
    return total / search.weight


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def project_levels(
    search: cython.pointer[Search], direction: cython.pointer[f64], width: i64
) -> cython.void:
    """Score each level by how far its class shares lie from the node's, along direction."""
    centre: f64 = 0.0
    for slot in range(width):
        centre += search.shares[slot] * direction[slot]
    for i in range(search.n_levels):
        classes = classes_of(search, search.levels[i], width)
        along: f64 = 0.0
        for slot in range(width):
            along += classes[slot] * direction[slot]
        search.scores[i] = along / search.level_totals[search.levels[i]].weight - centre


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def score_by_first_component(search: cython.pointer[Search], width: i64) -> cython.void:
    """Power iteration on the levels' class shares, from the best level of score_each_level."""
    direction = search.left
    first: i32 = 0
    for i in range(search.n_levels):
        first = i if search.scores[i] > search.scores[first] else first
    level = search.levels[first]
    for slot in range(width):
        share: f64 = classes_of(search, level, width)[slot] / search.level_totals[level].weight
        # The uneven nudge is one that no symmetry among the classes can cancel.
        direction[slot] = (share - search.shares[slot]) * (1 + 0.1 / (search.present[slot] + 1.5))
    for _ in range(POWER_ITERATIONS):
        project_levels(search, direction, width)
        for slot in range(width):
            along: f64 = 0.0
            for i in range(search.n_levels):
                along += search.scores[i] * classes_of(search, search.levels[i], width)[slot]
            direction[slot] = along / search.weight
    project_levels(search, direction, width)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def start_order(search: cython.pointer[Search], order: cython.pointer[i32]) -> cython.void:
    """Nearly in order of score, from a sort without branches. rpart's ties need the levels' own."""
    n, scores = search.n_levels, search.scores
    low, high = scores[0], scores[0]
    for i in range(n):
        order[i] = i
        low, high = min(low, scores[i]), max(high, scores[i])
    if search.like_rpart or n < 4 or not high - low > 1e-200:
        return
    top: i32 = 1 << min(bit_length(n) * 2 + 1, 22)
    scale: f64 = (top - 1) / (high - low)
    for i in range(n):
        search.ordered[i] = entry_of(cython.cast(i32, (scores[i] - low) * scale), i)
    entries = sort_entries(search.ordered, n, search.spare, 0, top - 1)
    for i in range(n):
        order[i] = entry_position(entries[i])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def empty_side(search: cython.pointer[Search], width: i64) -> Side:
    memset(search.left, 0, width * cython.sizeof(f64))
    return Side(0, 0, 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def move_level(
    search: cython.pointer[Search], left: cython.pointer[Side], level: i32, sign: i32, width: i64
) -> f64:
    """Move a level to the left (sign 1) or back (sign -1), and score the result."""
    total = search.level_totals + level
    left.weight += sign * total.weight
    left.draws += sign * total.draws
    if width == 0:
        left.gradient += sign * total.gradient
        return gradient_score(search, left.weight, left.gradient)
    for slot in range(width):
        search.left[slot] += sign * classes_of(search, level, width)[slot]
    return class_score(search, left.weight, search.left, width)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def wins(
    search: cython.pointer[Search], left: cython.pointer[Side], score: f64, bar: f64
) -> cython.bint:
    if not (score > bar and exceeds(score, bar)):
        return False
    return search.min_leaf == 1 or min(left.draws, search.draws - left.draws) >= search.min_leaf


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_ordered(search: cython.pointer[Search], bar: f64, width: i64) -> f64:
    """Sort the levels, and try each cut of that order."""
    if width > 2:
        score_by_first_component(search, width)
    else:
        for i in range(search.n_levels):
            level = search.levels[i]
            gradient: f64 = (
                first_class_gradient(search, level)
                if width
                else search.level_totals[level].gradient
            )
            search.scores[i] = gradient / search.level_totals[level].weight
    order, left = search.links, empty_side(search, width)
    start_order(search, order)
    order_by_score(
        search.scores, search.n_levels, order, cython.cast(cython.pointer[i32], search.spare)
    )
    n_left: i32 = 0
    for i in range(search.n_levels - 1):
        score = move_level(search, cython.address(left), search.levels[order[i]], 1, width)
        if wins(search, cython.address(left), score, bar):
            bar, n_left = score, i + 1
    for i in range(search.n_levels):
        search.sides[order[i]] = i >= n_left
    return bar


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def first_class_gradient(search: cython.pointer[Search], level: i32) -> f64:
    slot: i32 = first_slot(search)
    return (
        classes_of(search, level, 2)[slot] - search.level_totals[level].weight * search.shares[slot]
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_subsets(search: cython.pointer[Search], bar: f64, width: i64) -> f64:
    """Try every subset in Gray-code order, which moves one level at a time."""
    left = empty_side(search, width)
    subset: u32 = 0
    chosen: u32 = 0
    step: u32
    for step in range(1, cython.cast(u64, 1) << (search.n_levels - 1)):
        moved = lowest_bit(step)
        subset ^= 1 << moved
        sign: i32 = 2 * cython.cast(i32, (subset >> moved) & 1) - 1
        score = move_level(search, cython.address(left), search.levels[moved], sign, width)
        if wins(search, cython.address(left), score, bar):
            bar, chosen = score, subset
    for i in range(search.n_levels):
        search.sides[i] = LEFT if (chosen >> i) & 1 else RIGHT
    return bar


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def search_at_width(
    search: cython.pointer[Search], keys: Keys, bar: f64, level_cost: f64, width: i64
) -> f64:
    tally_rows(search, keys, width)
    list_levels(search, keys)
    cost: f64 = level_cost * (search.n_levels - 2)
    needed: f64 = bar + cost if bar >= 0 else bar
    classes = search.n_classes if search.like_rpart else search.n_present
    if score_each_level(search, width) * (1 + 1e-9) < needed and not search.information:
        score = needed
    elif classes > 2 and search.n_levels <= search.exhaustive_levels:
        score = search_subsets(search, needed, width)
    else:
        score = search_ordered(search, needed, width)
    clear_levels(search, width)
    return max(score - cost, 0) if score > needed else bar


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def search_levels(search: cython.pointer[Search], keys: Keys, bar: f64, level_cost: f64) -> f64:
    """The best score above bar, with its division in levels and sides; bar if there is none.

    Each level after the second takes level_cost off the score, down to 0.
    """
    if keys.low >= keys.high:
        return bar
    # The commonest widths are passed as constants, so that each gets its own loops.
    if search.scalar:
        return search_at_width(search, keys, bar, level_cost, 0)
    if search.n_present == 3:
        return search_at_width(search, keys, bar, level_cost, 3)
    return search_at_width(search, keys, bar, level_cost, search.n_present)
