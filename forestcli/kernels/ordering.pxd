# Stable sorts: of scores, and of entries, each a key in the high half and a position in the low half.

from libc.string cimport memcpy, memset

from forestcli.kernels.bits cimport bit_length
from forestcli.kernels.buffers cimport f64, i32, u32, u64
from forestcli.kernels.search cimport RADIX_BITS, exceeds

cdef enum:
    FEW = 32  # up to this many entries are sorted by counting smaller ones
    FEW_BITS = 5
    SORTED_RUN = 16  # scores are merged from runs of this length


cdef inline u64 entry_of(i32 key, i32 position) noexcept nogil:
    return (<u64>key << 32) | <u32>position


cdef inline i32 entry_key(u64 entry) noexcept nogil:
    return <i32>(entry >> 32)


cdef inline i32 entry_position(u64 entry) noexcept nogil:
    return <i32>entry


cdef inline void rank_sort(u64* entries, i32 n, u64* out, i32 lanes) noexcept nogil:
    """No branch depends on the data, and a constant number of lanes vectorises."""
    cdef i32[FEW] unique
    cdef i32[FEW] smaller
    cdef i32 i, lane, key
    for lane in range(lanes):
        # Lanes past n read stale entries, and their counts go unused.
        unique[lane] = <i32>((<u32>(entries[lane] >> 32) << FEW_BITS) | lane)
        smaller[lane] = 0
    for i in range(n):
        key = unique[i]
        for lane in range(lanes):
            smaller[lane] += key < unique[lane]
    for i in range(n):
        out[smaller[i]] = entries[i]


cdef inline void radix_pass(u64* entries, i32 n, u64* out, i32 low, i32 shift, i32 bits) noexcept nogil:
    cdef i32[1 << RADIX_BITS] starts
    cdef u32 mask = (1 << bits) - 1, digit
    cdef i32 i, count, total = 0
    memset(starts, 0, sizeof(i32) << bits)
    for i in range(n):
        starts[((entry_key(entries[i]) - low) >> shift) & mask] += 1
    for digit in range(mask + 1):
        count = starts[digit]
        starts[digit] = total
        total += count
    for i in range(n):
        digit = ((entry_key(entries[i]) - low) >> shift) & mask
        out[starts[digit]] = entries[i]
        starts[digit] += 1


cdef inline u64* sort_entries(u64* entries, i32 n, u64* spare, i32 low, i32 high) noexcept nogil:
    """Sort keys in [low, high], below 2**26. Returns whichever buffer holds the result."""
    cdef i32 needed, passes, bits, step
    if n <= 8:
        rank_sort(entries, n, spare, 8)
        return spare
    if n <= 16:
        rank_sort(entries, n, spare, 16)
        return spare
    if n <= FEW:
        rank_sort(entries, n, spare, FEW)
        return spare
    needed = max(bit_length(high - low), 1)
    bits = min(bit_length(n) + 1, <i32>RADIX_BITS)
    passes = (needed + bits - 1) // bits
    bits = (needed + passes - 1) // passes
    for step in range(passes):
        radix_pass(entries, n, spare, low, step * bits, bits)
        entries, spare = spare, entries
    return entries


cdef inline void insertion_sort(f64* scores, i32* order, i32 n) noexcept nogil:
    cdef i32 i, moved, hole
    for i in range(1, n):
        moved, hole = order[i], i
        while hole and exceeds(scores[order[hole - 1]], scores[moved]):
            order[hole] = order[hole - 1]
            hole -= 1
        order[hole] = moved


cdef inline void merge_runs(f64* scores, i32* order, i32 middle, i32 n, i32* spare) noexcept nogil:
    cdef i32 first = 0, second = middle
    if not exceeds(scores[order[middle - 1]], scores[order[middle]]):
        return
    memcpy(spare, order, middle * sizeof(i32))
    while first < middle:
        if second < n and exceeds(scores[spare[first]], scores[order[second]]):
            order[first + second - middle] = order[second]
            second += 1
        else:
            order[first + second - middle] = spare[first]
            first += 1


cdef inline void order_by_score(f64* scores, i32 n, i32* order, i32* spare) noexcept nogil:
    """Sort positions in scores. Those that differ only by rounding keep their order."""
    cdef i32 start = 0, run = SORTED_RUN
    while start < n:
        insertion_sort(scores, order + start, min(run, n - start))
        start += run
    while run < n:
        start = 0
        while start + run < n:
            merge_runs(scores, order + start, run, min(2 * run, n - start), spare)
            start += 2 * run
        run *= 2
