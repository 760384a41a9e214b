from forestcli.kernels.buffers cimport f64, i32, i64, u8, u64
from forestcli.kernels.cache cimport CACHE_LINE, prefetch
from forestcli.kernels.search cimport Columns, Cut, Keys, Search, gather

cdef enum:
    # In a table too large for the cache, a small node asks for a feature's ranks this many turns early.
    AHEAD = 3
    LARGE_TABLE_BYTES = 1 << 20
    SMALL_NODE = 4096

cdef struct Choice:
    Cut cut
    i32 feature  # -1 if none of those drawn can split
    bint has_gaps
    bint missing_right
    i32 n_levels  # 0 for an ordered feature

cdef struct Chooser:
    Search search
    i32 mtry
    u64 state
    i32* features
    u8* has_gaps  # by feature
    i32* spare_keys
    # Of the chosen feature: each row's key, and for a category the node's levels and their sides.
    i32* keys
    i32* levels
    u8* side_of_level

cdef void open_chooser(Chooser* chooser, list owner, object table, object settings) except *
cdef void try_feature(Chooser* chooser, Columns* table, i32 feature, Keys keys, Choice* choice) noexcept nogil


cdef inline Choice no_choice() noexcept nogil:
    return Choice(Cut(-1.0, 0), -1, False, False, 0)


cdef inline bint is_perfect(Search* search, f64 score) noexcept nogil:
    """Once two classes are cleanly parted, no other feature can do better."""
    return search.n_present == 2 and score >= search.shares[0] * search.shares[1] * (1 - 1e-13)


cdef inline i32 feature_at(Chooser* chooser, Columns* table, i32 drawn) noexcept nogil:
    """The prefetching stays in here, because GCC deletes a function that does nothing else."""
    cdef u8* column
    cdef i64 i, lines, shift, n = chooser.search.n
    cdef i32 later
    if table.n_bytes > LARGE_TABLE_BYTES and n <= SMALL_NODE and drawn + AHEAD < chooser.mtry:
        later = chooser.features[drawn + AHEAD]
        column, shift = table.ranks + table.offsets[later], table.shifts[later]
        lines = (table.n_rows << shift) // CACHE_LINE
        if lines < n:
            for i in range(lines):
                prefetch(column + i * CACHE_LINE)
        else:
            for i in range(n):
                prefetch(column + (chooser.search.samples[i].row << shift))
    return chooser.features[drawn]


cdef inline Keys keys_of(Chooser* chooser, Columns* table, i32 feature) noexcept nogil:
    return gather(table, feature, chooser.search.samples, chooser.search.n, chooser.spare_keys)


cdef inline Choice choose_split(Chooser* chooser, Columns* table) noexcept nogil:
    """For the node that is loaded in the chooser's search, among the features drawn."""
    cdef Choice choice = no_choice()
    cdef i32 drawn, feature
    for drawn in range(chooser.mtry):
        feature = feature_at(chooser, table, drawn)
        try_feature(chooser, table, feature, keys_of(chooser, table, feature), &choice)
        if is_perfect(&chooser.search, choice.cut.score):
            break
    return choice
