# A histogram of each class's draws, for rows without weights. Whole numbers add up sooner.
#
# Each class has a line of running totals, one for each bucket of ranks, so that the cuts between
# buckets are scored side by side.

from libc.string cimport memset

from forestcli.kernels.buffers cimport f64, i32, i64
from forestcli.kernels.search cimport Keys, Search, Spacing, side_product


cdef inline i32* line_of(Search* search, Spacing spacing, i64 slot) noexcept nogil:
    return search.class_counts + slot * (spacing.last + 1)


cdef inline void add_draws(Search* search, Keys keys, i64 origin, i32 shift, i64 length) noexcept nogil:
    cdef i32* counts = search.class_counts
    cdef i32* slots = search.slots
    cdef i32* draws = search.row_draws
    cdef i64 i, n = search.n
    for i in range(n):
        counts[slots[i] * length + ((keys.of_row[i] - origin) >> shift)] += draws[i]


cdef inline void count_classes(Search* search, Keys keys, Spacing spacing) noexcept nogil:
    """Fill the lines, and one more for all classes together."""
    cdef i64 slot, b, length = spacing.last + 1
    cdef i32* all_classes = line_of(search, spacing, search.n_present)
    cdef i32* line
    cdef i32 total
    memset(search.class_counts, 0, (search.n_present + 1) * length * sizeof(i32))
    if spacing.shift == 0:
        add_draws(search, keys, spacing.origin, 0, length)
    else:
        add_draws(search, keys, spacing.origin, spacing.shift, length)
    for slot in range(search.n_present):
        line, total = line_of(search, spacing, slot), 0
        for b in range(length):
            total += line[b]
            line[b] = total
        for b in range(length):
            all_classes[b] += line[b]


cdef inline i64 scored_slots(Search* search) noexcept nogil:
    """Of two classes, one says all."""
    return 1 if search.scalar else search.n_present


cdef inline f64 score_counts(Search* search, Spacing spacing) noexcept nogil:
    """Score the cut after each bucket but the last. Returns the top score."""
    cdef i32* all_classes = line_of(search, spacing, search.n_present)
    cdef f64* scores = search.scores
    cdef i32* line
    cdef f64 excess, share, weight = search.weight, top = 0
    cdef i64 slot, b, last = spacing.last
    memset(scores, 0, last * sizeof(f64))
    for slot in range(scored_slots(search)):
        line, share = line_of(search, spacing, slot), search.shares[slot]
        for b in range(last):
            excess = line[b] - all_classes[b] * share
            scores[b] += excess * excess
    for b in range(last):
        scores[b] /= all_classes[b] * (weight - all_classes[b])
    for b in range(last):
        top = max(top, scores[b])
    return top


cdef inline bint mark_hopeful(Search* search, Spacing spacing, f64 bar, i32* hopeful) noexcept nogil:
    """Mark the buckets whose rows, in the most favourable order for each class, could reach bar."""
    cdef i32* all_classes = line_of(search, spacing, search.n_present)
    cdef f64* reaches = search.scores
    cdef i32* line
    cdef f64 share, excess, spread
    cdef i64 slot, b, length = spacing.last + 1
    cdef i32 found = 0
    memset(reaches, 0, length * sizeof(f64))
    for slot in range(scored_slots(search)):
        line, share = line_of(search, spacing, slot), search.shares[slot]
        for b in range(1, length):
            excess = (line[b - 1] + <f64>line[b]) - (all_classes[b - 1] + <f64>all_classes[b]) * share
            spread = (line[b] - line[b - 1]) * (1 - 2 * share) + (all_classes[b] - all_classes[b - 1]) * share
            reaches[b] += (abs(excess) + spread) * (abs(excess) + spread)
    hopeful[0] = False  # it holds one rank
    for b in range(1, length):
        hopeful[b] = reaches[b] >= 4 * bar * min(side_product(search, all_classes[b - 1]), side_product(search, all_classes[b] - 1))
        hopeful[b] &= all_classes[b] - all_classes[b - 1] > 1
        found |= hopeful[b]
    return found
