"""The splits on other features that best mimic a CART node's primary split."""

import cython
from cython.cimports.forestcli.kernels.buffers import f64, i32, push, u64
from cython.cimports.forestcli.kernels.cart_state import (
    Candidate,
    Cart,
    new_candidate,
    set_threshold,
    take_best_feature,
)
from cython.cimports.forestcli.kernels.ordering import (
    entry_key,
    entry_of,
    entry_position,
    sort_entries,
)
from cython.cimports.forestcli.kernels.route import FLIPPED, LEFT, LEVEL_LIST, RIGHT, STAY
from cython.cimports.forestcli.kernels.search import MISSING_KEY, exceeds, key_at

# Of some rows, by the side that the primary split gives them. Rows count only if they have weight.
Sides = cython.struct(weight=f64[3], rows=i32[3])
Sorted = cython.struct(entries=cython.pointer[u64], n=i32, total=Sides)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def no_rows() -> Sides:
    sides = cython.declare(Sides)
    for side in range(3):
        sides.weight[side], sides.rows[side] = 0, 0
    return sides


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def count_row(
    cart: cython.pointer[Cart], position: i32, sides: cython.pointer[Sides]
) -> cython.void:
    weight: f64 = cart.search.items[position].weight
    sides.weight[cart.sides[position]] += weight
    sides.rows[cart.sides[position]] += weight > 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sort_rows(cart: cython.pointer[Cart], feature: i32) -> Sorted:
    """The node's rows that have this feature, in its order."""
    column, shift = cart.columns.ranks + cart.columns.offsets[feature], cart.columns.shifts[feature]
    found = Sorted(cart.search.ordered, 0, no_rows())
    highest: i32 = 0
    for i in range(cart.n):
        key = key_at(column, shift, cart.rows[i])
        if key != MISSING_KEY:
            found.entries[found.n] = entry_of(key, i)
            found.n += 1
            highest = max(highest, key)
            count_row(cart, i, cython.address(found.total))
    found.entries = sort_entries(found.entries, found.n, cart.search.spare, 0, highest)
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mimic_by_threshold(
    cart: cython.pointer[Cart],
    feature: i32,
    rows: cython.pointer[Sorted],
    out: cython.pointer[Candidate],
) -> f64:
    """The weight sent the primary's way, or 0 if no cut beats sending all one way."""
    total, below = rows.total, no_rows()
    best: f64 = max(total.weight[LEFT], total.weight[RIGHT])
    chosen: i32 = -1
    flipped: cython.bint = False
    for i in range(rows.n - 1):
        count_row(cart, entry_position(rows.entries[i]), cython.address(below))
        lead: f64 = below.weight[LEFT] - below.weight[RIGHT]
        if max(total.weight[LEFT] - lead, total.weight[RIGHT] + lead) <= best:
            continue
        n_below = below.rows[LEFT] + below.rows[RIGHT]
        if entry_key(rows.entries[i]) == entry_key(rows.entries[i + 1]):
            continue
        if min(n_below, total.rows[LEFT] + total.rows[RIGHT] - n_below) < 2:
            continue
        if exceeds(total.weight[LEFT] - lead, best):
            best, chosen, flipped = total.weight[LEFT] - lead, i, True
        if exceeds(total.weight[RIGHT] + lead, best):
            best, chosen, flipped = total.weight[RIGHT] + lead, i, False
    if chosen < 0:
        return 0
    if out != cython.NULL:
        set_threshold(
            cart, out, feature, entry_key(rows.entries[chosen]), entry_key(rows.entries[chosen + 1])
        )
        out.split.code |= FLIPPED * flipped
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def side_of_level(level: cython.pointer[Sides], total: cython.pointer[Sides]) -> i32:
    if level.rows[LEFT] + level.rows[RIGHT] == 0:
        return STAY
    if exceeds(level.weight[RIGHT], level.weight[LEFT]):
        return RIGHT
    if exceeds(level.weight[LEFT], level.weight[RIGHT]) or exceeds(
        total.weight[LEFT], total.weight[RIGHT]
    ):
        return LEFT
    return RIGHT


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def mimic_by_levels(
    cart: cython.pointer[Cart], rows: cython.pointer[Sorted], out: cython.pointer[Candidate]
) -> f64:
    first_item = cart.levels.size
    agreed: f64 = 0.0
    agreeing: i32 = 0
    level = no_rows()
    for i in range(rows.n):
        count_row(cart, entry_position(rows.entries[i]), cython.address(level))
        key = entry_key(rows.entries[i])
        if i + 1 < rows.n and entry_key(rows.entries[i + 1]) == key:
            continue
        side = side_of_level(cython.address(level), cython.address(rows.total))
        if side != STAY:
            agreed += level.weight[side]
            agreeing += level.rows[side]
            if out != cython.NULL:
                push(cython.address(cart.levels), 2 * (key - 1) + side)
        level = no_rows()
    if out != cython.NULL:
        out.split.code |= LEVEL_LIST
        out.split.payload.span.start = first_item
        out.split.payload.span.length = cart.levels.size - first_item
    # rpart's rule, odd as it is: a perfect mimic is thrown away.
    disagreeing = rows.total.rows[LEFT] + rows.total.rows[RIGHT] - agreeing
    return agreed if min(agreeing, disagreeing) >= 2 else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def agreement(cart: cython.pointer[Cart], feature: i32, out: cython.pointer[Candidate]) -> f64:
    """0 for a useless surrogate. Writes the split to out, unless that is cython.NULL."""
    rows = sort_rows(cart, feature)
    agreed: f64 = (
        mimic_by_levels(cart, cython.address(rows), out)
        if cart.columns.n_levels[feature]
        else mimic_by_threshold(cart, feature, cython.address(rows), out)
    )
    if agreed == 0:
        return 0
    basis: cython.pointer[f64] = rows.total.weight
    if cart.surrogate_style == 0:
        basis = cart.sent
    agree: f64 = agreed / (basis[LEFT] + basis[RIGHT])
    majority: f64 = max(basis[LEFT], basis[RIGHT]) / (basis[LEFT] + basis[RIGHT])
    adjusted: f64 = (agree - majority) / (1 - majority) if majority < 1 else 0
    if out != cython.NULL:
        out.score, out.adjusted = agree, adjusted
    return agree if adjusted > 1e-10 else 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_surrogates(cart: cython.pointer[Cart], primary: i32) -> i32:
    """Append the best surrogates, best first, and return how many. sides and sent must be set."""
    for i in range(cart.n):
        cart.search.items[i].weight = cart.weights[cart.rows[i]]
    for feature in range(cart.columns.n_features):
        cart.feature_scores[feature] = (
            0 if feature == primary else agreement(cart, feature, cython.NULL)
        )
    added: i32 = 0
    while added < cart.max_surrogate:
        feature = take_best_feature(cart)
        candidate: cython.pointer[Candidate] = (
            new_candidate(cart, feature) if feature >= 0 else cython.NULL
        )
        if candidate == cython.NULL:
            break
        agreement(cart, feature, candidate)
        added += 1
    return added
