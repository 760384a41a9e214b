"""A CART node's primary split and its competitors."""

import cython
from cython.cimports.forestcli.kernels.buffers import f64, i32, push
from cython.cimports.forestcli.kernels.cart_state import (
    Candidate,
    Cart,
    new_candidate,
    set_threshold,
    take_best_feature,
)
from cython.cimports.forestcli.kernels.levels import search_levels
from cython.cimports.forestcli.kernels.numeric import search_numeric
from cython.cimports.forestcli.kernels.rates import search_level_rates, search_rates
from cython.cimports.forestcli.kernels.route import FLIPPED, LEVEL_LIST
from cython.cimports.forestcli.kernels.search import (
    MISSING_KEY,
    Cut,
    Keys,
    Sample,
    Search,
    exceeds,
    gather,
    keys_around,
    load_node,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def weighted_samples(cart: cython.pointer[Cart]) -> i32:
    n: i32 = 0
    for i in range(cart.n):
        row = cart.rows[i]
        weight: f64 = cart.weights[row]
        if cart.altered_priors != cython.NULL:
            weight *= cart.altered_priors[cython.cast(i32, cart.targets[row])]
        if cart.exposures != cython.NULL:
            weight *= cart.exposures[row]
        cart.samples[n] = Sample(weight, cart.targets[row], row, 1)
        n += weight > 0
    return n


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def load_feature(cart: cython.pointer[Cart], feature: i32, n: i32) -> Keys:
    """Load the rows that have this feature, and return their keys."""
    keys = gather(cython.address(cart.columns), feature, cart.samples, n, cart.keys)
    if keys.low != MISSING_KEY:
        if cart.search.samples != cart.samples:
            load_node(cython.address(cart.search), cart.samples, n)
    elif keys.high != MISSING_KEY:
        kept: i32 = 0
        for i in range(n):
            cart.subset[kept] = cart.samples[i]
            kept += cart.keys[i] != MISSING_KEY
        load_node(cython.address(cart.search), cart.subset, kept)
        return gather(cython.address(cart.columns), feature, cart.subset, kept, cart.keys)
    return keys


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def best_gain(cart: cython.pointer[Cart], feature: i32, n: i32, cut: cython.pointer[Cut]) -> f64:
    keys = load_feature(cart, feature, n)
    if keys.low == keys.high or cart.search.pure:
        return 0
    if cart.exposures != cython.NULL:
        if cart.columns.n_levels[feature]:
            return search_level_rates(cython.address(cart.search), keys)
        return search_rates(cython.address(cart.search), keys, cut)
    cut.score = 0
    if cart.columns.n_levels[feature]:
        cut.score = search_levels(cython.address(cart.search), keys, 0, 0)
    else:
        search_numeric(cython.address(cart.search), keys, cut)
    return cut.score * cart.search.scale


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def first_is_lower(search: cython.pointer[Search], sides: cython.pointer[i32]) -> cython.bint:
    """Whether side 0 has the lower mean target, or mean class number."""
    weights = cython.declare(f64[2])
    totals = cython.declare(f64[2])
    weights[0] = weights[1] = totals[0] = totals[1] = 0
    for i in range(search.n):
        sample = search.samples[i]
        weights[sides[i]] += sample.weight
        totals[sides[i]] += (
            sample.weight * sample.target if search.n_classes else search.items[i].gradient
        )
    return exceeds(totals[1] / weights[1], totals[0] / weights[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_threshold(
    cart: cython.pointer[Cart], candidate: cython.pointer[Candidate], feature: i32, limit: i32
) -> cython.void:
    neighbours = keys_around(cart.keys, cart.search.n, limit)
    set_threshold(cart, candidate, feature, neighbours.low, neighbours.high)
    for i in range(cart.search.n):
        cart.keys[i] = cart.keys[i] > limit
    if not first_is_lower(cython.address(cart.search), cart.keys):
        candidate.split.code |= FLIPPED


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_levels(cart: cython.pointer[Cart], candidate: cython.pointer[Candidate]) -> cython.void:
    search = cython.address(cart.search)
    side_of_level = search.links
    for i in range(search.n_levels):
        side_of_level[search.levels[i]] = search.sides[i]
    for i in range(search.n):
        cart.keys[i] = side_of_level[cart.keys[i]]
    swapped: i32 = not first_is_lower(search, cart.keys)
    candidate.split.code |= LEVEL_LIST
    candidate.split.payload.span.start = cart.levels.size
    candidate.split.payload.span.length = search.n_levels
    for i in range(search.n_levels):
        push(cython.address(cart.levels), 2 * (search.levels[i] - 1) + (search.sides[i] ^ swapped))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_primaries(cart: cython.pointer[Cart], gain_unit: f64) -> i32:
    """Append the best splits, best first, and return how many.

    rpart's improve is gain / gain_unit.
    """
    n = weighted_samples(cart)
    if n == 0:
        return 0
    load_node(cython.address(cart.search), cart.samples, n)
    cut = Cut(0, 0)
    for feature in range(cart.columns.n_features):
        improve: f64 = best_gain(cart, feature, n, cython.address(cut)) / gain_unit
        # Below this, a gain is only the rounding error of a split that changes nothing.
        improve *= improve > 1e-20 * (cart.search.weight if cart.search.n_classes else 1.0)
        cart.largest_improve = max(cart.largest_improve, improve)
        cart.feature_scores[feature] = improve if improve > 1e-10 * cart.largest_improve else 0
    added: i32 = 0
    while added <= cart.max_compete:
        feature = take_best_feature(cart)
        candidate: cython.pointer[Candidate] = (
            new_candidate(cart, feature) if feature >= 0 else cython.NULL
        )
        if candidate == cython.NULL:
            break
        # Searching again is cheaper than keeping every feature's level list.
        candidate.score = best_gain(cart, feature, n, cython.address(cut))
        candidate.split.child = cart.search.n
        if cart.columns.n_levels[feature]:
            write_levels(cart, candidate)
        else:
            write_threshold(cart, candidate, feature, cut.limit)
        added += 1
    return added
