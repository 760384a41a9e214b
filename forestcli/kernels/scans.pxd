from forestcli.kernels.buffers cimport f64, i32, u64
from forestcli.kernels.search cimport Cut, Keys, Search, exceeds

cdef enum:
    NO_CUT = -2  # below any score

cdef struct Entries:
    u64* items
    i32 n

cdef u64* sorted_rows(Search* search, Keys keys) noexcept nogil
cdef void search_sorted(Search* search, Keys keys, Cut* cut) noexcept nogil
cdef void scan_sorted_gradients(Search* search, u64* entries, i32 n, f64 weight, f64 gradient, Cut* cut) noexcept nogil
cdef void scan_sorted_gini(Search* search, u64* entries, i32 n, Cut* cut) noexcept nogil


cdef inline void offer(Cut* cut, f64 score, i32 limit) noexcept nogil:
    """Keep the better cut, or of two equal ones the lower."""
    if exceeds(score, cut.score) or (limit < cut.limit and not exceeds(cut.score, score)):
        cut.score, cut.limit = score, limit


cdef inline i32 earliest(f64* scores, f64 top) noexcept nogil:
    cdef i32 i = 0
    cdef f64 bar = top - 1e-12 * abs(top)
    while scores[i] < bar:
        i += 1
    return i
