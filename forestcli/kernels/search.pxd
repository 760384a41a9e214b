# The state of a split search at one node, shared by the forest and CART.
#
# Searches compare scores; a score times Search.scale is the drop in impurity.

from libc.math cimport log

from forestcli.kernels.buffers cimport f64, i32, i64, u8, u32, u64

cdef enum:
    MISSING_KEY = 0  # present values rank from 1
    NO_KEY = 0x7FFFFFFF  # above them all
    KEY_BITS = 26  # the sorts and the pairwise search keep other things above a rank
    MAX_BUCKETS = 4096
    MAX_CELLS = 65536  # of a class histogram
    RADIX_BITS = 11

cdef struct Columns:
    # Rank-encoded features; see learn/ranks.py.
    u8* ranks
    i64* offsets
    u8* shifts
    i32* n_levels
    f64* distinct
    i64* distinct_starts
    i32 n_features
    i32 n_rows
    i64 n_bytes

cdef struct Sample:
    f64 weight
    f64 target
    i32 row
    i32 draws

cdef struct Item:
    f64 weight
    f64 gradient  # weight * (target - mean); with two classes, target is 1 for the first

cdef struct Bucket:
    f64 weight
    f64 gradient
    f64 spread  # sum of |gradient|
    i32 head  # 1 + the last row put in it
    i32 draws

cdef struct Keys:
    i32* of_row
    i32 low
    i32 high

cdef struct Spacing:
    # Of buckets of neighbouring ranks, which are numbered from 0 to last.
    i32 origin
    i32 shift
    i32 last

cdef struct Cut:
    f64 score
    i32 limit  # keys up to this go left

cdef struct Search:
    # Settings.
    i32 n_classes
    i32 min_leaf
    i32 exhaustive_levels
    bint information
    bint like_rpart  # break ties as rpart does, at some cost in speed
    bint whole_weights  # whose sums are exact, and so the same in any order
    # The node.
    Sample* samples
    i32 n
    i64 draws
    f64 weight
    f64 lightest
    f64 mean
    f64 offset  # of the mean from the first target
    f64 scale
    f64 impurity  # squared error or Gini, as a score: that of a split that leaves none
    bint pure
    bint scalar  # one gradient per row says all: regression, or Gini with two classes present
    Item* items
    i32 n_present
    i32* present  # the classes at this node; a class's position here is its slot
    i32* slot_of_class
    i32* slots
    i32* row_draws
    i32* class_draws  # by class; all zero between uses
    f64* totals
    f64* shares
    # Scratch.
    i32* keys
    i32* links
    u64* ordered
    u64* spare
    f64* scores
    f64* left
    f64* cells  # all zero between uses
    i32* class_counts
    Bucket* buckets
    # Level searches; the result is levels[:n_levels], ascending, with their sides.
    Bucket* level_totals
    f64* level_classes
    i32* levels
    u8* sides
    i32 n_levels


cdef void open_search(Search* search, list owner, i64 n_rows, i64 most_levels) except *
cdef void load_totals(Search* search, Sample* samples, i32 n) noexcept nogil
cdef void load_rows(Search* search) noexcept nogil
cdef Columns columns_of(object table) except *


cdef inline void load_node(Search* search, Sample* samples, i32 n) noexcept nogil:
    """Take n > 0 samples of positive weight as the node to search."""
    load_totals(search, samples, n)
    load_rows(search)


cdef inline f64 value_of_key(Columns* columns, i32 feature, i32 key) noexcept nogil:
    return columns.distinct[columns.distinct_starts[feature] + key - 1]


cdef inline i32 key_at(u8* column, u8 shift, i32 row) noexcept nogil:
    if shift == 0:
        return column[row]
    return (<unsigned short*>column)[row] if shift == 1 else (<i32*>column)[row]


cdef inline void gather_width(u8* column, u8 shift, Sample* samples, i64 n, i32* out) noexcept nogil:
    cdef i64 i
    for i in range(n):
        out[i] = key_at(column, shift, samples[i].row)


cdef inline Keys gather(Columns* columns, i32 feature, Sample* samples, i64 n, i32* out) noexcept nogil:
    """One feature's ranks at a node's rows. Each width gets a loop of its own."""
    cdef u8* column = columns.ranks + columns.offsets[feature]
    cdef i32 low = NO_KEY, high = 0
    cdef i64 i
    if columns.shifts[feature] == 0:
        gather_width(column, 0, samples, n, out)
    elif columns.shifts[feature] == 1:
        gather_width(column, 1, samples, n, out)
    else:
        gather_width(column, 2, samples, n, out)
    for i in range(n):
        low, high = min(low, out[i]), max(high, out[i])
    return Keys(out, low, high)


cdef inline void copy_rows(Columns* source, Sample* samples, i32 n, Columns* copy) noexcept nogil:
    """Give these samples a table of their own, and renumber them to match."""
    cdef u8* column
    cdef u8* out
    cdef i64 i, offset = 0
    for feature in range(source.n_features):
        column, out = source.ranks + source.offsets[feature], copy.ranks + offset
        copy.offsets[feature] = offset
        offset += ((<i64>n << source.shifts[feature]) + 3) & ~3
        if source.shifts[feature] == 0:
            for i in range(n):
                out[i] = column[samples[i].row]
        elif source.shifts[feature] == 1:
            for i in range(n):
                (<unsigned short*>out)[i] = (<unsigned short*>column)[samples[i].row]
        else:
            for i in range(n):
                (<i32*>out)[i] = (<i32*>column)[samples[i].row]
    for i in range(n):
        samples[i].row = <i32>i
    copy.n_rows, copy.n_bytes = n, offset


cdef inline Keys keys_around(i32* keys, i32 n, i32 limit) noexcept nogil:
    """The largest key up to limit, and the smallest one above it."""
    cdef i32 below = 0, above = NO_KEY, over
    cdef i64 i
    for i in range(n):
        over = -(keys[i] > limit)
        below = max(below, keys[i] & ~over)
        above = min(above, (keys[i] | ~over) & NO_KEY)
    return Keys(keys, below, above)


cdef inline Spacing spaced(Keys keys, i32 shift) noexcept nogil:
    # The lowest key, often a heap of zeros or gaps, gets bucket 0 to itself.
    cdef i32 origin = keys.low - (1 << shift) + 1
    return Spacing(origin, shift, (keys.high - origin) >> shift)


cdef inline i32 bucket_of(Spacing spacing, i32 key) noexcept nogil:
    return (key - spacing.origin) >> spacing.shift


cdef inline i32 first_slot(Search* search) noexcept nogil:
    """Of two classes, that of the lower, which gradients speak of."""
    return search.present[1] < search.present[0]


cdef inline bint exceeds(f64 a, f64 b) noexcept nogil:
    """a > b by more than rounding, so that candidates equal on paper keep their order."""
    return a - b > 1e-12 * (abs(a) if abs(a) > abs(b) else abs(b))


cdef inline f64 side_product(Search* search, f64 left_weight) noexcept nogil:
    # The floor keeps a right side that rounding has emptied from scoring infinitely well.
    return left_weight * max(search.weight - left_weight, search.lightest)


cdef inline f64 gradient_score(Search* search, f64 left_weight, f64 left_gradient) noexcept nogil:
    return left_gradient * left_gradient / side_product(search, left_weight)


cdef inline f64 relative_entropy(f64 found, f64 expected) noexcept nogil:
    return found * log(found / expected) if found > 0 and expected > 0 else 0


cdef inline f64 class_score(Search* search, f64 left_weight, f64* left, i64 width) noexcept nogil:
    """The score of a split whose left side holds these class weights.

    width is n_present. Hot loops pass small ones as constants, which unrolls their inner loops.
    """
    cdef f64 total = 0, excess
    cdef i64 slot
    if search.information:
        for slot in range(width):
            total += relative_entropy(left[slot], left_weight * search.shares[slot])
            total += relative_entropy(search.totals[slot] - left[slot], (search.weight - left_weight) * search.shares[slot])
        return total / search.weight
    for slot in range(width):
        excess = left[slot] - left_weight * search.shares[slot]
        total += excess * excess
    return total / side_product(search, left_weight)
