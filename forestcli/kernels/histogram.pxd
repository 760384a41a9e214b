# The split search of boosted trees, over at most 255 bins of each ordered feature.
#
# Sums are integers, so a child's histogram is exactly its parent's less its sibling's.

from forestcli.kernels.buffers cimport f64, i32, i64, u8, u64
from forestcli.kernels.search cimport Columns

cdef enum:
    AHEAD = 48  # rows between asking for one's memory and using it
    COUNT_BITS = 27
    BYTE_BINS = 256

cdef struct Sums:
    i64 gradient
    i64 mass  # the hessian, above COUNT_BITS bits that count the rows

cdef struct Rows:
    i32* numbers
    Sums* sums  # one for each row
    i32 n

cdef struct Split:
    f64 gain
    i32 feature  # -1 if none of those drawn can split
    i32 limit  # ordered bins up to this go left
    bint missing_right
    Sums left

cdef struct Binned:
    Columns columns
    u8* by_row  # the same bins as (rows, features); 0 for a feature that needs more than a byte
    i32* starts  # of each feature's bins in a histogram

cdef struct Finder:
    Binned table
    u64 state
    # Settings, in the units of the sums.
    i32 min_leaf
    i32 cuts  # how many to try on an ordered feature; 0 for all
    f64 l2
    f64 level_l2
    f64 level_cost
    f64 noise
    f64 level_noise
    # The node.
    Sums total
    f64 value  # towards which its children are shrunk
    u64 salt  # so that its levels get the same noise each time that they are ordered
    # Scratch.
    Sums* running
    Sums* ordered
    f64* scores
    i32* order
    i32* places
    # After mark_sides: the node's keys.
    i32* keys
    i32 n_keys
    u8* side_of_key


cdef void open_finder(Finder* finder, list owner, object table, object by_row) except *
cdef void fill_histogram(Binned* table, Rows rows, i32* features, i32 n_features, Sums* histogram) noexcept nogil
cdef Split best_split(Finder* finder, Sums* histogram, i32* features, i32 n_features) noexcept nogil
cdef void mark_sides(Finder* finder, Sums* histogram, Split split) noexcept nogil


cdef inline i32 count_of(Sums sums) noexcept nogil:
    return <i32>(sums.mass & ((1 << COUNT_BITS) - 1))


cdef inline f64 hessian_of(Sums sums) noexcept nogil:
    return <f64>(sums.mass >> COUNT_BITS)


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient + b.gradient, a.mass + b.mass)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient - b.gradient, a.mass - b.mass)


cdef inline f64 newton_step(Sums sums, f64 start, f64 l2) noexcept nogil:
    """From start to the best value for these rows, under a penalty on the distance."""
    return (sums.gradient - start * hessian_of(sums)) / (hessian_of(sums) + l2)


cdef inline bint right_is_larger(Finder* finder, Split split) noexcept nogil:
    return 2 * count_of(split.left) < count_of(finder.total)
