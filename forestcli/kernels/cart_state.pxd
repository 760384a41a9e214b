# What the parts of the CART grower share.

from libc.math cimport INFINITY, nextafter

from forestcli.kernels.buffers cimport Pool, f64, i32, i64, reserve, u8
from forestcli.kernels.route cimport FEATURE_SHIFT, SPLIT, Node, midpoint
from forestcli.kernels.search cimport Columns, Keys, Sample, Search, exceeds, value_of_key

cdef enum:
    CANDIDATE_ITEMS = 6  # a Candidate's size in pool items

cdef struct Candidate:
    Node split  # its child field counts the rows that it used or routed
    f64 score  # gain, or a surrogate's agreement
    f64 adjusted
    f64 below  # the values on either side of a threshold
    f64 above

cdef struct Cart:
    Columns columns
    Search search
    f64* values
    f64* targets
    f64* weights
    f64* altered_priors  # NULL for regression
    f64* exposures  # NULL unless the targets are rates
    f64 prior_exposure  # a node's rate is shrunk as if it had one more event, in this exposure
    u8* has_gaps
    i32 max_compete
    i32 max_surrogate
    i32 surrogate_style
    f64 largest_improve
    # The node at hand.
    i32* rows
    i32 n
    u8* sides
    f64 sent[2]  # the weight that the primary split sends each way
    Sample* samples
    Sample* subset
    i32* keys
    f64* feature_scores
    # Results.
    Pool levels
    Pool candidates


cdef inline Candidate* new_candidate(Cart* cart, i32 feature) noexcept nogil:
    """Also makes room for its levels. NULL if memory has run out."""
    cdef Candidate* candidate
    if not (reserve(&cart.candidates, CANDIDATE_ITEMS) and reserve(&cart.levels, min(cart.columns.n_levels[feature], cart.n))):
        return NULL
    candidate = <Candidate*>(cart.candidates.items + cart.candidates.size)
    cart.candidates.size += CANDIDATE_ITEMS
    candidate.split.code = SPLIT | (feature << FEATURE_SHIFT)
    candidate.split.child = 0
    candidate.adjusted = candidate.below = candidate.above = 0
    return candidate


cdef inline void set_threshold(Cart* cart, Candidate* candidate, i32 feature, i32 low, i32 high) noexcept nogil:
    """rpart's x < t is stored as x <= the float before t."""
    candidate.below = value_of_key(&cart.columns, feature, low)
    candidate.above = value_of_key(&cart.columns, feature, high)
    candidate.split.payload.threshold = max(
        nextafter(midpoint(candidate.below, candidate.above), -INFINITY), candidate.below
    )


cdef inline i32 take_best_feature(Cart* cart) noexcept nogil:
    """The earliest feature with the top score above 0, which is then struck out; -1 if none."""
    cdef i32 feature, best = -1
    cdef f64 top = 0
    for feature in range(cart.columns.n_features):
        if exceeds(cart.feature_scores[feature], top):
            best, top = feature, cart.feature_scores[feature]
    if best >= 0:
        cart.feature_scores[best] = 0
    return best
